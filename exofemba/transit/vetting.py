"""Signs that a signal is not a planet's, or not this star's. Each needs significance and a size that matters."""

import numpy as np
from numpy.typing import NDArray

from exofemba.records import SIGMA_PER_MAD
from exofemba.transit import regressors
from exofemba.transit.basis import Array, Indices
from exofemba.transit.compiled import median
from exofemba.transit.fold import Fold
from exofemba.transit.track import Track
from exofemba.transit.windows import Windows

DETECTED = 5.0
"""Signal-to-noise. The ephemeris is known, so this lies below what a blind search needs."""
ENOUGH_TRANSITS = 3
SIGNIFICANT = 3.3
"""Standard deviations, for tests with one trial."""
ODD_EVEN, SEGMENTS = 0.005, 0.02
"""Depths: the least scatter between odd and even transits, and between segments, that matters."""
ERRATIC = 0.08
"""Depths: more scatter from transit to transit than spots make."""
MISFIT, MISFIT_CHI2 = 0.05, 6.0
"""The rms residual, in depths, and its reduced chi-squared, from which a fold is no transit."""
PHASE_CURVE_SHARE, WIDE = 0.7, 0.08
"""A phase curve that changes by this many depths over a transit that fills this much of the orbit is the signal."""


def _groups_differ(depth: Array, weight: Array, group: Indices, smallest: float) -> bool:
    """Analysis of variance: do the groups' mean depths scatter, by more than `smallest` of the depth?"""
    group = (group - group.min(initial=0)).astype(np.int64)
    totals = np.bincount(group, weight)
    between = np.count_nonzero(totals) - 1
    within = len(group) - between - 1
    if between < 1:
        return False
    means = np.bincount(group, weight * depth) / np.maximum(totals, 1e-300)
    mean = totals @ means / totals.sum()
    if (squares := totals @ (means - mean) ** 2) < between + SIGNIFICANT:
        return False
    scale = max((weight @ (depth - means[group]) ** 2 + 2) / (within + 2), 1)
    # Wilson and Hilferty's normal approximation to chi-squared.
    spread = 2 / (9 * between)
    z = ((squares / scale / between) ** (1 / 3) - 1 + spread) / np.sqrt(spread)
    size = np.sqrt(max(squares - scale * between, 0) / totals.sum())
    return bool(z > SIGNIFICANT + 2 / (within + 1) and size > smallest * abs(mean))


def odd_differs_from_even(transits: NDArray[np.void]) -> bool:
    depth, weight = transits["depth"].astype(float), transits["depth_err"].astype(float) ** -2
    return _groups_differ(depth, weight, transits["number"] % 2, ODD_EVEN)


def depth_varies(tracks: list[Track], null_variance: float) -> bool:
    """Within one band: by segment and dataset, or by season, in which the star falls on the same pixels."""
    parts = []
    for place, track in enumerate(tracks):
        own, seasons = track.usable & (track.depth_weights > 0), track.series.dataset.seasons
        segment = track.segments[own]
        groups = segment * len(tracks) + place, segment % (seasons or 1)
        parts.append([track.depth_sums[own] / track.depth_weights[own], track.depth_weights[own], *groups])
    depth, weight, *groupings = np.concatenate(parts, axis=1)
    return any(_groups_differ(depth, weight / null_variance, group, SEGMENTS) for group in groupings)


def depth_scatter(fold: Fold, null_variance: float) -> float:
    """The relative scatter of the transits' depths beyond their noise, if it is large and plain; else 0."""
    depth, weight = fold.depths[fold.usable], fold.depth_weights[fold.usable] / null_variance
    if len(depth) < 2 * ENOUGH_TRANSITS or weight @ (depth - fold.depth) ** 2 < 3 * len(depth):
        return 0.0
    for parity in (fold.number[fold.usable] % 2 == side for side in (0, 1)):
        depth[parity] -= median(depth[parity]) if parity.any() else 0
    ratio = (SIGMA_PER_MAD * median(np.abs(depth) * np.sqrt(weight))) ** 2
    scatter = float(np.sqrt(max(ratio - 1, 0) / median(weight)) / fold.depth)
    return scatter if ratio > 3 + 20 / np.sqrt(len(depth)) and scatter > ERRATIC else 0.0


def misfits(fold: Fold, track: Track) -> bool:
    """Whether the fold's residuals, which hold all that is not symmetric or lies beside the transit, are large."""
    noise, reach = track.noise, min(1.5 * fold.duration, fold.period / 2)
    windows = Windows.around(track.series, noise.keep, fold.centres[fold.used], reach)
    means, counts = windows.folded(noise.white_part(windows.rows), reach)
    variance = noise.covariance.diagonal / noise.white_gain**2 / noise.weight.mean()
    chi2 = means**2 @ counts / len(counts) / variance
    return bool(chi2 > MISFIT_CHI2 and np.mean(means**2) * (1 - 1 / chi2) > (MISFIT * fold.depth) ** 2)


def is_mostly_phase_curve(fold: Fold, track: Track) -> bool:
    if track.harmonics is None or track.noise.regressors is None or fold.duration < WIDE * fold.period:
        return False
    amplitudes = track.noise.regressors.amplitudes[track.harmonics]
    offsets = np.linspace(-1, 1, 21) * fold.duration + fold.centres[0] - fold.predicted[0]
    curve = amplitudes @ regressors.harmonics(offsets, fold.period, 0.0, len(amplitudes) // 2)
    return bool(np.ptp(curve) > PHASE_CURVE_SHARE * fold.depth)
