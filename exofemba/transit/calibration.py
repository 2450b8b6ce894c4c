"""From the noise model's normal equations to honest ones, by what the repeated transits show."""

from dataclasses import dataclass, replace

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array
from exofemba.transit.compiled import identity
from exofemba.transit.curve import BandFit
from exofemba.transit.fold import Fold
from exofemba.transit.lines import EPHEMERIS_ERROR
from exofemba.transit.phases import Scan, null_scatter
from exofemba.transit.shapes import generic
from exofemba.transit.spectrum import FIT_CADENCES
from exofemba.transit.track import Track

MODEL_WORTH = 30
"""The noise model counts as this many transit-free trials, and the two together as this many transits."""
OVERFIT = 3.0
"""Times the filter's optimism: once for understating the noise, once for weighing the data imperfectly, and once for
real noise that is not stationary."""
SMALL_SHIFT = 0.02
"""Durations: the least smearing that the basis resolves."""
LARGEST_DISAGREEMENT = 0.5
BASIS_ERROR = 3e-4
"""The relative error with which the splines give a depth from perfect data."""


@dataclass(frozen=True)
class Scales:
    """One dataset's variances, over its noise model's."""

    null: float
    """Of a depth where there is no transit."""
    depth: float
    shape: float


def _blend(prior: float, scatter: float, freedom: int) -> float:
    """The variance scale that `freedom` repeats support; a clear excess is believed however few they are."""
    if freedom <= 0:
        return prior
    return max(
        (MODEL_WORTH * prior + freedom * scatter) / (MODEL_WORTH + freedom),
        scatter / (1 + 4 / freedom**0.5),
    )


def variance_scales(fold: Fold, track: Track, scan: Scan) -> Scales:
    """A sandwich estimate: the scatter of the transits' residual terms, sum_n g_n g_n', over the information.

    The full matrix is noise with a few dozen transits, so it is pooled into two scales: one for the depth, and one
    for the changes of shape that are independent of it.
    """
    null = null_scatter(scan) if track.series.long else (1.0, 0)
    terms, information = track.terms[fold.used & track.usable, :-1], track.own_information
    repeats = len(terms) - 1
    if not (weight := fold.template @ information @ fold.template) > 0:
        return Scales(1.0, 1.0, 1.0)
    depth = fold.template / np.sqrt(weight)
    shapes = generic().variations - depth[:, None] * (information @ depth @ generic().variations)
    terms -= terms.sum(axis=0) / max(len(terms), 1)
    scatter = terms.T @ terms * ((repeats + 1) / max(repeats, 1))
    expected = max(float(np.vdot(shapes, information @ shapes)), 1e-9 * float(information.trace()))
    depth_scale = _blend(_blend(1.0, *null), float(depth @ scatter @ depth), repeats)
    shape_scale = _blend(1.0, float(np.vdot(shapes, scatter @ shapes)) / expected, 2 * repeats)
    # Variability in step with the orbit repeats with the transits, so only the other phases can show it.
    scales = _blend(1.0, *null), max(depth_scale, _blend(0.0, *null)), shape_scale
    # If the filter was fitted to all of these data, a scatter below its own is luck.
    least = len(track.series.time) <= FIT_CADENCES
    return Scales(*(max(scale, least) * (1 + OVERFIT * track.noise.optimism) for scale in scales))


def with_product_errors(fold: Fold, scales: list[Scales]) -> tuple[list[Scales], float]:
    """Let the best product set the depth. Return the scales for that, and that product's own relative error."""
    signal = np.array([fold.template @ track.information @ fold.template for track in fold.tracks])
    errors = np.array([track.series.dataset.depth_error for track in fold.tracks])
    least = errors[signal >= signal.max() / 20].min()
    extra = signal * np.maximum(errors**2 - least**2, 0)
    return [
        replace(scale, depth=scale.depth + more) for scale, more in zip(scales, extra, strict=True)
    ], float(least)


def _rescaled(fit: BandFit, template: Array, depth_scale: float, shape_scale: float) -> BandFit:
    """With the variance along the template raised by one factor, and all that is independent of it by another."""
    dual = fit.information @ template
    extra = (1 / depth_scale - 1 / shape_scale) / max(float(template @ dual), 1e-300)
    score = fit.score / shape_scale + extra * (template @ fit.score) * dual
    return BandFit(fit.band, score, fit.information / shape_scale + extra * dual[:, None] * dual)


def _over(part: Array, whole: Array) -> Array:
    """`part` times the inverse of `whole`. Both are symmetric, and may be singular."""
    return np.linalg.solve(whole + 1e-10 * part.trace() * identity(basis.SIZE), part).T


def _widened(fit: BandFit, variance: Array) -> BandFit:
    """With a further covariance V of the score: I -> I inv(I + V) I, and the estimate stays where it was."""
    kept = _over(fit.information, fit.information + variance)
    information = kept @ fit.information
    return BandFit(fit.band, kept @ fit.score, (information + information.T) / 2)


def _timing_terms(fold: Fold) -> tuple[Array, Array]:
    """The change of the score, and its covariance, from integrating over the transit times.

    Times fitted to noise sharpen a transit. To second order, the integral takes back half a unit of log likelihood
    for each fitted parameter, in the direction in which a curve changes when it is smeared. The straight line adds
    variance where it is coupled to the curve, as it is by a transit that lacks one side.
    """
    weights, information = fold.shift_weights * fold.used, fold.information
    total = float(weights.sum())
    gain = weights @ ((fold.shifts - fold.lateness) ** 2 - (fold.shifts - fold.times.shifts) ** 2)
    shift = min(max(np.sqrt(fold.times.fitted / total), SMALL_SHIFT), EPHEMERIS_ERROR)
    direction = information @ (basis.smeared(fold.template, np.array([shift]))[0] - fold.template)
    loss = max(abs(fold.template @ direction), total * shift**2 / 8)
    change, variance = direction * (fold.times.fitted - gain) / 2 / loss, np.zeros(information.shape)
    if not fold.fixed:
        place = np.arange(len(weights)) * (2 / max(len(weights) - 1, 1)) - 1
        line = np.array([fold.used, fold.used * place])
        coupling = line @ sum(track.coupling[:, :-1] for track in fold.tracks)
        spread = np.linalg.inv((line * weights) @ line.T + identity(2) / EPHEMERIS_ERROR**2)
        variance += coupling.T @ spread @ coupling
    if fold.average:  # a fold that follows its sinusoid already has the mean
        return change + fold.average.score_change * (not fold.varies), variance + fold.average.score_variance
    return change, variance


def disagreement(fold: Fold, tracks: list[Track], scales: list[Scales]) -> float:
    """The relative error that the depth gains when segments or datasets differ by more than chance.

    Its variance grows by the Birge ratio of the groups' depths, chi^2 / dof, less two of that ratio's deviations.
    """
    sums = []
    for track, scale in zip(tracks, scales, strict=True):
        own = fold.used & track.usable
        segment = track.segments[own] - track.segments.min()
        sums.append(
            [
                np.bincount(segment, values[own] / scale.depth)
                for values in (track.depth_sums, track.depth_weights)
            ]
        )
    product, weight = np.concatenate(sums, axis=1)
    product, weight = product[weight > 0], weight[weight > 0]
    if (freedom := len(weight) - 1) < 1:
        return BASIS_ERROR
    squares = product @ (product / weight) - product.sum() ** 2 / weight.sum()
    excess = max((squares - 2 * np.sqrt(2 * freedom)) / freedom - 1, 0)
    error = float(np.sqrt(excess * weight.sum()) / max(product.sum(), 1e-300))
    return min(max(error, BASIS_ERROR), LARGEST_DISAGREEMENT)


def band_fits(fold: Fold, scales: list[Scales]) -> list[BandFit]:
    """Each band's normal equations, the best measured first. They add over the datasets of a band."""
    change, variance = _timing_terms(fold)
    template, total = fold.template, fold.template @ fold.information @ fold.template
    fits = []
    for band in dict.fromkeys(track.series.dataset.band for track in fold.tracks):
        own = [(t, s) for t, s in zip(fold.tracks, scales, strict=True) if t.series.dataset.band == band]
        score, information = np.zeros(basis.SIZE), np.zeros((basis.SIZE, basis.SIZE))
        for track, scale in own:
            if (share := template @ track.information @ template / total) > 0:
                # A dataset takes its part of the timing terms only in the directions that it measures.
                part = _over(track.information, fold.information)
                fit = BandFit(band, track.score + part @ change, track.information)
                fit = _widened(fit, part @ variance @ part.T / share)
                fit, level = _rescaled(fit, template, scale.depth, scale.shape), track.level
                score, information = score + fit.score * level, information + fit.information * level**2
        if information.any():
            fits.append(BandFit(band, score, information))
    return sorted(fits, key=lambda fit: -template @ fit.information @ template)
