"""Choosing the whitening filter: from the data's own spectrum, or for short stretches from a family of baselines."""

from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np

from exofemba.transit import autoregression as ar
from exofemba.transit.basis import Array, Mask
from exofemba.transit.covariance import Covariance
from exofemba.transit.gridding import HIGHEST_ORDER
from exofemba.transit.series import Series

FIT_CADENCES = 24_576
"""The filter is fitted to this many, spread over the light curve: enough to lose under 1% of the information."""
FIT_BLOCK = 1024
NOISE_FLOOR = 1e-6
"""White noise added for the fit alone, so that a noiseless simulation still has a covariance."""

TREND_SCALE, TREND_AMPLITUDE = 200.0, 2000.0
"""Durations and white standard deviations: a process so slow and large that each stretch's level and slope are free."""
CURVATURES = 10 ** np.arange(-1, 4.1, 0.5)
"""The baseline's rms second derivative, in white standard deviations for each squared duration."""
FREE_PARABOLA = 10.0
"""The prior is flat in curvature up to here, where one transit's parabola is as good as free, and then in its log."""
BASELINE_SCALES = {12.0: 0.6, 4.0: 0.25, 1.5: 0.1, 0.6: 0.05}
"""Durations over which the baseline stays smooth, with their prior probabilities."""
RED_AMPLITUDES = {0.0: 0.8, 0.4: 0.12, 1.0: 0.06, 2.5: 0.02}
"""The rms of rough correlated noise, such as granulation, over the white noise's, with prior probabilities."""
RED_SCALE = 0.4
"""Durations."""
LARGEST_BASELINE = 2e5
"""White standard deviations. Beyond this the filter would be lost to rounding."""
WHITE_WORTH = 30
HOPELESS = 10.0
"""How far the log evidence may fall below the best before larger curvatures are given up."""


@cache
def _dither() -> ar.Singles:
    return np.random.default_rng(0).normal(0, NOISE_FLOOR, FIT_CADENCES).astype(np.float32)


def _unit_taps(order: int) -> Array:
    return np.eye(1, order + 1)[0]


class Filter(NamedTuple):
    taps: Array
    scatter: float
    """Of the innovations."""
    optimism: float
    """The share of their variance by which the filter suits its own data better than the truth does."""


def fit_filter(series: Series, values: Array, valid: Mask, order: int = HIGHEST_ORDER) -> Filter:
    """The filter that whitens `values`, learned where they are `valid`."""
    valid = valid.copy()
    valid[series.bounds[:-1]] = False
    if len(values) > FIT_CADENCES:
        count = FIT_CADENCES // FIT_BLOCK
        starts = (block * (len(values) - FIT_BLOCK) // (count - 1) for block in range(count))
        blocks = [slice(start, start + FIT_BLOCK) for start in starts]
        values = np.concatenate([values[block] for block in blocks])
        valid = np.concatenate([valid[block] for block in blocks])
        valid[::FIT_BLOCK] = False
    singles = values.astype(np.float32)
    singles += _dither()[: len(values)]
    singles[~valid] = 0
    taps = _unit_taps(min(series.order, 4 * -(-order // 4)))
    variance, fitted = ar.burg(singles, singles.copy(), valid, np.empty_like(singles), taps[: order + 1])
    return Filter(taps, variance**0.5, fitted)


class Baseline(NamedTuple):
    taps: Array
    log_det: float
    """Of a stretch's covariance, for innovations of unit variance."""
    innovation: float
    """Their variance over the white noise's."""


def baseline_filter(
    series: Series, duration: float, curvature: float = 30.0, scale: float = 4.0, red: float = 0.0
) -> Baseline:
    """The filter for white noise on a smooth baseline.

    At a lag of t durations the autocovariance is

        delta(t) + A^2 exp(-t^2 / 2 L^2) + a^2 exp(-t^2 / 2 scale^2) + red^2 exp(-t / RED_SCALE),

    where A and L are the trend's, and a = curvature scale^2 / sqrt(3). The defaults leave a parabola free.
    """
    lag = np.arange(series.order + 1) * (series.cadence / duration)
    autocovariance = TREND_AMPLITUDE**2 * np.exp(-((lag / TREND_SCALE) ** 2) / 2)
    autocovariance += curvature**2 * scale**4 / 3 * np.exp(-((lag / scale) ** 2) / 2)
    autocovariance += red**2 * np.exp(-lag / RED_SCALE)
    autocovariance[0] += 1
    taps = _unit_taps(series.order)
    # Levels and slopes are meant to be free, so what the baseline adds to their prior variance must cost no evidence.
    added = (curvature * scale) ** 2 / 3 / (1 + (lag[-1] / scale / 3) ** 2)
    level, slope = (
        2 / 3 * added * (scale / TREND_AMPLITUDE) ** 2,
        added * (TREND_SCALE / TREND_AMPLITUDE) ** 2,
    )
    log_det = ar.durbin(autocovariance, taps) - np.log1p(level) - np.log1p(slope)
    return Baseline(taps, log_det, max(float(autocovariance @ taps), 1))


class _Candidate(NamedTuple):
    log_evidence: float
    estimate: float
    variance: float
    taps: Array


def _judged(series: Series, vectors: Array, keep: Mask, baseline: Baseline) -> _Candidate:
    """The restricted likelihood, with the coefficients of a design X and the white variance integrated out:

    -2 log L = (n - q + m) log(r' P r + m w) + log det C + log det(X' inv(C) X),

    where the `vectors` are X's rows and then r, and P is inv(C) with X projected out.
    The scatter within bins tells w, with the weight of m points.
    """
    covariance = Covariance(series, baseline.taps)
    covariance.loosen(keep, series.noisy, series.noisiness)
    gram, size = covariance.gram(vectors), len(vectors) - 1
    information = gram[:-1, :-1] + 1e-9 * np.diag(gram.diagonal()[:-1] + 1e-100)
    inverse = np.linalg.inv(information)
    fitted = inverse @ gram[:-1, -1]
    worth = WHITE_WORTH if series.detail else 0
    freedom = max(int(np.count_nonzero(keep)) - size, 1) + worth
    squares = gram[-1, -1] - fitted @ gram[:-1, -1] + worth * series.white_scatter**2 * baseline.innovation
    variance = max(squares / freedom, NOISE_FLOOR**2)
    log_det = (
        len(series.segment) * baseline.log_det
        + covariance.log_determinant
        + np.linalg.slogdet(information)[1]
    )
    log_evidence = (worth * np.log(baseline.innovation) - freedom * np.log(variance) - log_det) / 2
    return _Candidate(log_evidence, fitted[0], variance * abs(inverse[0, 0]), baseline.taps)


def choose_baseline(series: Series, values: Array, keep: Mask, design: Array, duration: float) -> Array:
    """The `baseline_filter` that best stands for the posterior over all of them.

    The rows of `design` are the ways in which the transits may differ from the models that `values` lack; the
    first is a depth. A few short stretches hardly tell the baseline's curvature, and the likeliest filter would
    understate the depth's error. So the one is taken whose posterior for that depth is nearest, in
    Kullback-Leibler divergence, to their average.
    """
    candidates, best, vectors = [], -np.inf, np.vstack([design, values])
    for (red, red_prior), (scale, scale_prior) in product(RED_AMPLITUDES.items(), BASELINE_SCALES.items()):
        last = -np.inf
        for curvature in CURVATURES[CURVATURES * scale**2 < LARGEST_BASELINE]:
            found = _judged(series, vectors, keep, baseline_filter(series, duration, curvature, scale, red))
            evidence = found.log_evidence + np.log(red_prior * scale_prior * min(curvature, FREE_PARABOLA))
            candidates.append(found._replace(log_evidence=evidence))
            best = max(best, evidence)
            if evidence < min(last, best - HOPELESS):
                break
            last = evidence
    evidence, estimate, variance = np.array([candidate[:3] for candidate in candidates]).T
    posterior = np.nan_to_num(np.exp(evidence - best))
    posterior /= posterior.sum()
    mean = posterior @ estimate
    spread = posterior @ (variance + (estimate - mean) ** 2)
    divergence = np.log(variance) + (spread + (estimate - mean) ** 2) / variance
    return candidates[np.argmin(np.where(evidence > best - HOPELESS / 2, divergence, np.inf))].taps
