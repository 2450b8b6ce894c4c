"""Finding cosmic rays and flares in what the transit models leave over."""

import numpy as np

from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.noise import Noise
from exofemba.transit.series import Indices, Mask

THRESHOLD = 4.2
"""Standard deviations. It holds for both signs and inside transits too, so clipping leaves depths unbiased."""
SUSPECT = 2.8
LONGEST_FLARE = 16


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
    taps: Array,
    filled: Array,
    at: Indices,
    earliest: Indices,
    scatter: Array,
    slack: Array,
    work: Array,
    bad: Mask,
) -> None:
    order, clear = len(taps) - 1, 0
    for i in range(len(at)):
        t = at[i]
        if t >= clear and t >= earliest[i] + order:
            length = _flare_length(
                taps, filled[t - order : t + work.shape[1]], scatter[i], slack[i], work[0], work[1]
            )
            for k in range(length):
                bad[t + k] = True
            clear = t + length + 1 if length else clear


def find_outliers(noise: Noise, slack: Array) -> Mask:
    """Cadences to leave out. `slack` is how wrong the transit models may be at each one, in relative flux."""
    series, product = noise.series, noise.product
    scatter = max(noise.robust_scale(), 0.2) / np.sqrt(noise.weight)
    at = np.flatnonzero(np.abs(product) > series.spread(SUSPECT * np.sqrt(noise.diagonal) * scatter))
    stretch = series.stretch[at]
    scatter, size = scatter[stretch], np.abs(product[at])

    # The product over Q's diagonal is how far a cadence lies from what its neighbours on both sides predict.
    stands_out = size / noise.diagonal > THRESHOLD * scatter / np.sqrt(noise.diagonal) + slack[at]
    peak = size >= np.maximum(np.abs(product[at - 1]), np.abs(product[(at + 1) % len(product)]))
    bad = np.zeros(len(product), dtype=bool)
    bad[at[stands_out & peak]] = True
    work = np.empty((2, LONGEST_FLARE + 1))
    _mark(noise.taps, noise.filled, at, series.bounds[stretch], scatter, slack[at], work, bad)
    return bad & noise.keep
