"""Integrating a faint planet's curve over the sinusoids that its transit times may follow.

Such a planet's data cannot tell a strict period from modest timing variations. Assuming the first makes the transit
too shallow if it is wrong, and fitting the second makes it too deep, so both are averaged by their posterior.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from exofemba.transit import basis, timing
from exofemba.transit.basis import Array, Indices
from exofemba.transit.correlation import histogram, sum_along
from exofemba.transit.lines import EPHEMERIS_ERROR
from exofemba.transit.shapes import generic

if TYPE_CHECKING:
    from exofemba.transit.fold import Fold

STEP = 0.05
"""Durations between trial shifts."""
AMPLITUDES = {0.1: 0.24, 0.2: 0.22, 0.3: 0.2, 0.4: 0.15, 0.55: 0.11, 0.75: 0.08}
"""Durations, with their prior probabilities. Smaller ones do not smear a transit, and larger ones are drifts."""
PHASE_STEP = 0.1
"""Durations between neighbouring sinusoids of one amplitude."""
OFFSETS = 3
"""Steps by which the whole ephemeris may shift with each sinusoid."""
FREQUENCIES = 10
"""Only those that the linear periodogram favours are tried."""
WORTH_TRYING = 1.5
"""The log Bayes factor that some one of them must reach there."""
SMEARED = 1.25
"""A fold this much longer than the stated duration may hide more than the linear periodogram shows."""
DURATION_ERROR = 0.25
"""The prior scatter of log duration. A smeared fold looks longer than its transits are."""
SNR_SLOPE = 1.5
"""Signals grow rarer as this power of their signal-to-noise."""
_REACH = int(1.3 * max(AMPLITUDES) / STEP)


@dataclass(frozen=True)
class Average:
    score_change: Array
    score_variance: Array
    """The posterior mean and covariance of the score, over the timings, less the strict period's."""
    log_bayes_factor: float
    shifts: Array
    """Durations, for each transit, on the likeliest sinusoid."""
    variance: float
    """The posterior mean of the squared shift."""


@cache
def _sinusoids() -> tuple[Array, Array]:
    """The coefficients of cosine and sine, and their log prior."""
    rings = []
    for amplitude, prior in AMPLITUDES.items():
        count = max(round(2 * np.pi * amplitude / PHASE_STEP), 6)
        phase = 2 * np.pi * np.arange(count) / count
        rings.append(
            [amplitude * np.cos(phase), amplitude * np.sin(phase), np.full(count, np.log(prior / count))]
        )
    grid = np.hstack(rings)
    return grid[:2].T, grid[2]


def _scores(fold: "Fold", block: Indices, share: Array) -> Array:
    """Each block's score (blocks, shifts, SIZE) if its transits were shifted: the model's part and the residual's."""
    shifts = STEP * np.arange(-_REACH - OFFSETS // 2, _REACH + OFFSETS // 2 + 1, dtype=float)
    curve = max(fold.tracks, key=lambda track: track.depth_weights.sum()).coefficients
    scores = share[:, None, None] * (basis.smeared(curve, shifts) @ fold.information)
    centres, width = fold.centres[fold.used], STEP * fold.duration
    for noise in fold.noises:
        exposure = noise.series.exposure / fold.duration
        half = int((basis.REACH + exposure / 2) / STEP)
        sums = histogram(
            noise, noise.product, noise.trust, centres, block[fold.used], width, len(shifts) + 2 * half
        )
        windows = np.lib.stride_tricks.sliding_window_view(sums[0], 2 * half + 1, axis=1)
        design = basis.exposed(STEP * np.arange(-half, half + 1, dtype=float), exposure)
        scores[: len(windows)] += np.ascontiguousarray(windows) @ design
    return scores


def _log_evidence(scores: Array, information: Array, stated: float) -> Array:
    """Of each score, summed over a few shapes and durations, and over the depth.

    The log duration is expected near that of the fold or near the `stated` one.
    """
    shapes, log_duration = generic().few
    unit = shapes / np.sqrt(np.vecdot(shapes @ information, shapes))[:, None]
    z = np.maximum(unit @ scores.reshape(-1, basis.SIZE).T, 1).astype(np.float32)
    distance = np.minimum(np.abs(log_duration), np.abs(log_duration - stated)) / DURATION_ERROR
    log_terms = (z * z - distance.astype(np.float32)[:, None] ** 2) / 2
    top = log_terms.max(axis=0)
    evidence = (
        top + np.log(np.exp(np.maximum(log_terms - top, -50)).sum(axis=0)) - SNR_SLOPE * np.log(z.max(axis=0))
    )
    return evidence.astype(float).reshape(scores.shape[:-1])


def _detrended_waves(frequencies: Array, place: Array, share: Array) -> Callable[[Array], Array]:
    """Cosines and sines, (2, frequencies, places), less their lines through the blocks at `place`, fitted already."""

    def waves(at: Array) -> tuple[Array, Array]:
        angle = 2 * np.pi * np.outer(frequencies, at)
        return np.array([np.cos(angle), np.sin(angle)]), np.array([np.ones(len(at)), at])

    wave, trend = waves(place)
    slopes = (wave * share) @ np.linalg.solve((trend * share) @ trend.T, trend).T
    return lambda at: (both := waves(at))[0] - slopes @ both[1]


def _columns(pairs: Array, waves: Array) -> Indices:
    """(paths, blocks): the trial shifts that the strict period takes, and then each sinusoid at each frequency."""
    steps = np.zeros((1 + len(pairs) * waves.shape[1], waves.shape[2]), np.float32)
    np.matmul(pairs / STEP, waves.reshape(2, -1), out=steps[1:].reshape(len(pairs), -1), dtype=np.float32)
    steps += _REACH + 0.5
    return steps.clip(0, 2 * _REACH, out=steps).astype(np.int64)


def average_over_timings(fold: "Fold") -> Average | None:
    """The average for a fold that has settled on a straight line, or None if no sinusoid is worth trying."""
    weight, stretch = fold.shift_weights * fold.used, fold.duration / fold.guess.stated.duration
    line = timing.Regression(fold.shifts, weight, EPHEMERIS_ERROR)
    linear, smeared = line.periodogram().max(axis=0), stretch > SMEARED
    if linear.max() < WORTH_TRYING and not smeared:
        return None
    frequencies, frequency_prior, *_ = timing.waves(line.blocks)
    tried = np.argsort(linear + frequency_prior)[-FREQUENCIES * (4 if smeared else 1) :]
    share, place = (
        np.bincount(line.block, weight, line.blocks) / weight.sum(),
        timing.block_places(line.blocks),
    )
    waves, (pairs, pair_prior) = _detrended_waves(frequencies[tried], place, share), _sinusoids()
    both = waves(place)
    scores = sum_along(_scores(fold, line.block, share), _columns(pairs, both), OFFSETS)
    evidence = _log_evidence(scores, fold.information, -np.log(stretch))
    likelihood = np.exp(evidence - evidence.max())
    strict = likelihood[0].sum()
    varying = likelihood[1:] * np.exp(pair_prior[:, None] + frequency_prior[tried]).reshape(-1, 1)
    posterior = timing.TTV_ODDS * varying / (strict + timing.TTV_ODDS * varying.sum())

    changes = (scores[1:] - scores[0, OFFSETS // 2]).reshape(-1, basis.SIZE)
    mean = posterior.ravel() @ changes
    pair, frequency = divmod(int(posterior.sum(axis=1).argmax()), len(tried))
    return Average(
        score_change=mean,
        score_variance=(changes.T * posterior.ravel()) @ changes - np.outer(mean, mean),
        log_bayes_factor=float(np.log(max(varying.sum(), 1e-300) / max(strict, 1e-300))),
        shifts=pairs[pair] @ waves(line.place)[:, frequency],
        variance=float(
            posterior.sum(axis=1)
            @ np.einsum("pi,pj,ijf->pf", pairs, pairs, both[:, None] * both @ share).ravel()
        ),
    )
