"""Finding cosmic rays and flares in what the transit models leave over."""

import numpy as np

from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.noise import Noise, Weighted
from exofemba.transit.series import Mask

THRESHOLD = 4.2
"""Standard deviations. It holds for both signs and inside transits too, so clipping leaves depths unbiased."""
LONGEST_FLARE = 16


@kernel
def _flare_length(taps: Array, window: Array, scatter: float, excess: Array, response: Array) -> int:
    """Cadences from a flare's onset until the flux is back at the forecast made before it; 0 if it never is.

    `window` holds the filter's length of history and then the flare. A rise that lasts is a step, or the egress
    of a transit, and is left alone.
    """
    order, variance, peak = len(taps) - 1, 0.0, 0.0
    for ahead in range(len(window) - order):
        innovation = 0.0
        for k in range(order + 1):
            innovation += taps[k] * window[order + ahead - k]
        excess[ahead], response[ahead] = innovation, 1.0 if ahead == 0 else 0.0
        for k in range(1, min(ahead, order) + 1):
            excess[ahead] -= taps[k] * excess[ahead - k]
            response[ahead] -= taps[k] * response[ahead - k]
        variance += response[ahead] ** 2
        peak = max(peak, excess[ahead])
        if excess[ahead] < min(scatter * np.sqrt(variance), peak / 2):
            return ahead
    return 0


def find_outliers(noise: Noise, weighted: Weighted, slack: Array) -> Mask:
    """Cadences to leave out. `slack` is how wrong the transit models may be at each one, in relative flux."""
    series, order = noise.series, noise.series.order
    root = series.spread(np.sqrt(noise.weight))
    # How far each cadence lies from what its neighbours on both sides predict.
    surprise = np.abs(weighted.values) / (root * np.sqrt(noise.diagonal))
    sample = slice(None, None, 1 + len(root) // 4000)
    scale = max(1.4826 * float(np.median(surprise[sample][noise.keep[sample]])), 0.2)

    bad = np.zeros(len(root), dtype=bool)
    at = np.flatnonzero(surprise > THRESHOLD * scale)
    stands_out = surprise[at] > THRESHOLD * scale + slack[at] * root[at] * np.sqrt(noise.diagonal)
    peak = surprise[at] >= np.maximum(surprise[at - 1], surprise[(at + 1) % len(root)])
    bad[at[stands_out & peak]] = True

    onsets = np.flatnonzero(weighted.innovations * root > THRESHOLD * scale)
    stretch = series.stretch[onsets]
    rises = weighted.innovations[onsets] > THRESHOLD * scale / root[onsets] + slack[onsets]
    onsets = onsets[rises & (onsets >= series.bounds[stretch] + order) & (weighted.values[onsets] != 0)]
    _mark_flares(
        noise.taps, weighted.filled, onsets, scale / root[onsets], np.empty((2, LONGEST_FLARE + 1)), bad
    )
    return bad & noise.keep


@kernel
def _mark_flares(taps: Array, residual: Array, onsets: Array, scatter: Array, work: Array, bad: Mask) -> None:
    order, clear = len(taps) - 1, 0
    for i in range(len(onsets)):
        t = onsets[i]
        if t >= clear:
            length = _flare_length(
                taps, residual[t - order : t + work.shape[1]], scatter[i], work[0], work[1]
            )
            for k in range(length):
                bad[t + k] = True
            clear = t + length + 1
