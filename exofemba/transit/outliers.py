"""Finding cosmic rays, flares and spells of high noise in what the transit models leave over."""

import numpy as np

from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel, median, sample_rows
from exofemba.transit.noise import Noise
from exofemba.transit.spectrum import fit_filter

THRESHOLD = 4.2
"""Standard deviations. It holds for both signs and inside transits too, so clipping leaves depths unbiased."""
SUSPECT = 2.8
"""Standard deviations from its neighbours at which a cadence is tried as the onset of a flare."""
LONGEST_FLARE = 16
"""Cadences."""
SPELL = 16
"""Cadences in a block, whose scatter is judged together."""
NOISY_SPELL = 2.4
"""Times the stretch's variance. One block of ordinary noise in 400 exceeds it."""
ROUGHER = 1.2
"""A noisy block's median step between cadences exceeds the usual one by this factor."""
LEAST_SCALE = 0.2
"""Of the expected scatter. A noiseless simulation has less, and its rounding errors are no outliers."""


@kernel
def _flare_length(
    taps: Array, window: Array, scatter: float, slack: float, excess: Array, response: Array
) -> int:
    """Cadences from a flare's onset until the flux is back at the forecast made before it; 0 if it never is.

    `window` holds the filter's length of history and then the flare. A rise that lasts is a step, or the egress
    of a transit, and is left alone.
    """
    order, variance, peak = len(taps) - 1, 0.0, 0.0
    for ahead in range(len(window) - order):
        innovation = 0.0
        for k in range(order + 1):
            innovation += taps[k] * window[order + ahead - k]
        if ahead == 0 and innovation < THRESHOLD * scatter + slack:
            return 0
        excess[ahead], response[ahead] = innovation, 1.0 if ahead == 0 else 0.0
        for k in range(1, min(ahead, order) + 1):
            excess[ahead] -= taps[k] * excess[ahead - k]
            response[ahead] -= taps[k] * response[ahead - k]
        variance += response[ahead] ** 2
        peak = max(peak, excess[ahead])
        if excess[ahead] < min(scatter * np.sqrt(variance), peak / 2):
            return ahead
    return 0


@kernel
def _mark(
    taps: Array, diagonal: float, bounds: Indices, product: Array, filled: Array, scatter: Array, slack: Array,
    work: Array, bad: Mask,
) -> None:  # fmt: skip
    """The `product` over Q's `diagonal` is how far a cadence lies from what its neighbours on both sides predict."""
    order, clear = len(taps) - 1, 0
    for s in range(len(scatter)):
        sigma = np.sqrt(diagonal) * scatter[s]
        for t in range(bounds[s], bounds[s + 1]):
            size = abs(product[np.uint64(t)])
            if not size > SUSPECT * sigma:
                continue
            peak = size >= max(abs(product[t - 1]), abs(product[(t + 1) % len(product)]))
            if peak and size > THRESHOLD * sigma + slack[t] * diagonal:
                bad[t] = True
            if t >= clear and t >= bounds[s] + order:
                window = filled[t - order : t + work.shape[1]]
                length = _flare_length(taps, window, scatter[s], slack[t], work[0], work[1])
                for k in range(length):
                    bad[t + k] = True
                clear = t + length + 1 if length else clear


def find_outliers(noise: Noise, slack: Array) -> Mask:
    """Cadences to leave out. `slack` is how wrong the transit models may be at each one, in relative flux."""
    covariance, scatter = noise.covariance, max(noise.robust_scale(), LEAST_SCALE) / np.sqrt(noise.weight)
    bad, work = np.zeros(len(slack), dtype=bool), np.empty((2, LONGEST_FLARE + 1))
    _mark(
        covariance.taps,
        covariance.diagonal,
        noise.series.bounds,
        noise.product,
        noise.filled,
        scatter,
        slack,
        work,
        bad,
    )
    return bad & noise.keep


def _block_variances(noise: Noise, slack: float) -> tuple[Array, Mask]:
    """Each block's variance over the usual one, and whether it is high, beyond the `slack` of the transit models."""
    count, diagonal = len(noise.product) // SPELL, noise.covariance.diagonal
    blocks = noise.product[: count * SPELL].reshape(count, SPELL)
    seen = np.maximum(SPELL - np.bincount(noise.missing // SPELL, minlength=count)[:count], SPELL // 2)
    squares = np.einsum("ij,ij->i", blocks, blocks) / seen
    ratio = squares * (noise.weight / diagonal)[noise.series.stretch[: count * SPELL : SPELL]]
    ordinary = seen > SPELL // 2
    ordinary[noise.noisy[noise.noisy < count * SPELL] // SPELL] = False
    ratio /= max(median(ratio[ordinary]) if np.count_nonzero(ordinary) > 4 else 1.0, LEAST_SCALE**2)
    return ratio, (ratio > NOISY_SPELL) & (squares > (slack * diagonal) ** 2)


def _spell_starts(blocks: Indices, shortest: int) -> Indices:
    """Those of the sorted `blocks` from which `shortest` follow one another."""
    firsts = blocks[: max(len(blocks) - shortest + 1, 0)]
    return firsts[blocks[shortest - 1 :] - firsts == shortest - 1]


def _rough(noise: Noise, blocks: Indices) -> Indices:
    """The edges of an unmodelled transit ring through the filter, but leave most steps between cadences small."""
    count = len(noise.filled) // SPELL
    values = noise.filled[: count * SPELL].reshape(count, SPELL)[np.append(blocks, sample_rows(count, 64))]
    typical = np.sort(np.abs(values[:, 1:] - values[:, :-1]), axis=1)[:, SPELL // 2]
    return blocks[typical[: len(blocks)] > ROUGHER * median(typical[len(blocks) :])]


def find_noisy_spells(noise: Noise, shortest: int, slack: float) -> tuple[Indices, Array]:
    """The cadences whose variance is well above their stretch's, by the data or as stated, and by what factor.

    A spell lasts at least `shortest` blocks, and its scatter exceeds the `slack` of the transit models.
    """
    if len(noise.product) < SPELL * shortest:
        return noise.noisy, noise.noisiness
    ratio, high = _block_variances(noise, slack)
    if len(starts := _spell_starts(blocks := high.nonzero()[0], shortest)):
        starts = _spell_starts(_rough(noise, blocks), shortest)
    if not len(starts):
        return noise.noisy, noise.noisiness
    spells, factor = np.unique(starts[:, None] + np.arange(shortest)), noise.variance_factors()
    factor[: len(ratio) * SPELL].reshape(-1, SPELL)[spells] *= np.convolve(ratio, [0.25, 0.5, 0.25])[
        spells + 1, None
    ]
    [rows] = ((factor > 1) & noise.series.observed).nonzero()
    return rows, factor[rows]


def naive_noise(noise: Noise, period: float) -> Noise:
    """A model of the same residual that drops no dip, and whose memory is too short to foresee a transit."""
    series = noise.series
    if not series.long:
        return noise
    residual = noise.residual + (
        noise.regressors.amplitudes @ noise.regressors.columns if noise.regressors else 0
    )
    keep = noise.keep | (series.observed & (noise.residual < noise.filled))
    taps = fit_filter(series, residual, keep, max(int(period / 3 / series.cadence), 2))[0]
    naive = Noise(series, residual, taps, keep)
    naive.calibrate()
    return naive
