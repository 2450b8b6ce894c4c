"""Compiled algebra of a stationary autoregression observed in separate stretches.

Its precision matrix Q is banded, and known in closed form up to the ends of a stretch (the Gohberg-Semencul
formula), provided that the stretch is longer than the order. `taps` is the whitening filter, starting with 1.
Q is given as its `band`, which is its row away from the ends, and two `corners` (2, order, order) to take from that.
Indices in the inner loops are unsigned, since the test for negative ones stops vectorisation.
"""

import numpy as np
from numpy.typing import NDArray

from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel

Singles = NDArray[np.float32]
NEGLIGIBLE = 1e-11
"""Relative flux."""
SMOOTHING, CERTAIN = 10.0, 16.0
"""A coefficient is shrunk by the chi-squared of about this many orders, unless its own exceeds the second."""
_ONE = np.uint64(1)
POINTS_PER_COEFFICIENT = 12
"""An order m is fitted only if this many times m points have m unbroken predecessors."""


@kernel
def _reflect(taps: Array, m: int, k: float) -> None:
    """Levinson's step to order m, with reflection coefficient k: a_i <- a_i + k a_(m - i)."""
    for i in range(m // 2 + 1):
        low, high = taps[i], taps[m - i]
        taps[i], taps[m - i] = low + k * high, high + k * low


@kernel
def burg(forward: Singles, backward: Singles, valid: Mask, run: Singles, taps: Array) -> tuple[float, float]:
    """Fill in the `taps` by Burg's method, from unbroken runs of `valid` values.

    At each order k = -2 sum(f b) / sum(f^2 + b^2), over the forward and backward errors of prediction.
    `forward` and `backward` both start as the data; they and `run` are overwritten. It stops at the order for
    which the runs are too few. Single precision is enough, since each order mends the last one's rounding.

    Returns the innovations' variance, and the share of it that fitting has taken from the noise.
    """
    n, length, variance, recent, fitted = len(forward), 0.0, np.inf, 0.0, 0.0
    for t in range(n):
        length = length + 1 if valid[t] else 0.0
        run[t] = length
    for m in range(1, min(len(taps), n)):
        ahead, behind, reach = forward[m:], backward[: n - m], run[m:]
        sums, differences, count, least = np.float32(0), np.float32(0), np.float32(0), np.float32(m)
        for t in range(n - m):
            use = np.float32(1) if reach[t] > least else np.float32(0)
            plus, minus = ahead[t] + behind[t], ahead[t] - behind[t]
            sums += use * plus * plus
            differences += use * minus * minus
            count += use
        if count < POINTS_PER_COEFFICIENT * m:
            break
        k = np.float32((float(differences) - sums) / (float(differences) + sums) * (1 - 1e-7))
        chi2 = float(count * k * k)
        recent += (min(chi2, 1e3) - recent) / (SMOOTHING if m > 1 else 1)
        trust = max(1 - 1 / max(recent, 1e-9), 0) if chi2 < CERTAIN else 1.0
        k = np.float32(k * trust)
        _reflect(taps, m, float(k))
        variance = float((sums * (1 + k) ** 2 + differences * (1 - k) ** 2) / 4 / count)
        fitted += trust * (2 - trust) / float(count)
        for t in range(n - m):
            f, b = ahead[t], behind[t]
            ahead[t] = f + k * b
            behind[t] = b + k * f
    return variance, fitted


@kernel
def durbin(autocovariance: Array, taps: Array) -> float:
    """Fill in the `taps`, which start as (1, 0, ..., 0), of the autoregression that has this autocovariance.

    Return the log determinant of a stretch's covariance for unit innovations: the sum over the reflection
    coefficients of -m log(1 - k_m^2).
    """
    variance, log_determinant = autocovariance[0], 0.0
    for m in range(1, len(taps)):
        k = 0.0
        for i in range(m):
            k -= taps[i] * autocovariance[m - i] / variance
        _reflect(taps, m, k)
        variance *= 1 - k * k
        log_determinant -= m * np.log(1 - k * k)
    return log_determinant


@kernel
def fill_corner(taps: Array, corner: Array) -> None:
    """What Q lacks at the start of a stretch: entry (i, j) is the sum over k > 0 of a_(i+k) a_(j+k)."""
    last = len(corner) - 1
    for i in range(last, -1, -1):
        for j in range(np.uint64(last + 1)):
            corner[i, j] = taps[i + 1] * taps[j + _ONE]
        for j in range(np.uint64(last * (i < last))):
            corner[i, j] += corner[i + 1, j + _ONE]


@kernel
def _entry(band: Array, corners: Array, i: int, j: int, start: int, stop: int) -> float:
    order = corners.shape[1]
    entry = band[np.uint64(order + i - j)]
    if i < start + order and j < start + order:
        entry -= corners[0, i - start, j - start]
    if i >= stop - order and j >= stop - order:
        entry -= corners[1, i - stop + order, j - stop + order]
    return entry


@kernel
def convolve(band: Array, bounds: Indices, values: Array, work: Array, out: Array) -> None:
    """Write to `out` each stretch of `values` convolved with the `band`. `work` has room for a stretch and the band.

    The order is a multiple of four, and so many lags are taken in one pass.
    """
    order = len(band) // 2
    for stretch in range(len(bounds) - 1):
        own, own_out = (
            values[bounds[stretch] : bounds[stretch + 1]],
            out[bounds[stretch] : bounds[stretch + 1]],
        )
        n = len(own)
        for t in range(order):
            work[t] = work[order + n + t] = 0
        for t in range(np.uint64(n)):
            work[np.uint64(order) + t], own_out[t] = own[t], band[order] * own[t]
        for k in range(1, order + 1, 4):
            p, q, r, s = band[order + k], band[order + k + 1], band[order + k + 2], band[order + k + 3]
            left, right = work[order - k - 3 :], work[order + k :]
            for t in range(n):
                own_out[t] += (
                    p * (left[t + 3] + right[t])
                    + q * (left[t + 2] + right[t + 1])
                    + r * (left[t + 1] + right[t + 2])
                    + s * (left[t] + right[t + 3])
                )


@kernel
def scatter(
    band: Array, corners: Array, bounds: Indices, stretch: Indices,
    rows: Indices, values: Array, filled: Array, out: Array,
) -> None:  # fmt: skip
    """Add `values` to `filled` at `rows`, and Q[:, rows] times them to `out`."""
    order = corners.shape[1]
    for i in range(len(rows)):
        t, value = rows[i], values[i]
        if abs(value) < NEGLIGIBLE:
            continue
        filled[t] += value
        start, stop = bounds[stretch[t]], bounds[stretch[t] + 1]
        low, high = max(t - order, start), min(t + order + 1, stop)
        shift = np.uint64(low - t + order)
        for k in range(np.uint64(high - low)):
            out[np.uint64(low) + k] += value * band[shift + k]
        for end in range(2):
            origin = stop - order if end else start
            if origin <= t < origin + order:
                for k in range(np.uint64(order)):
                    out[np.uint64(origin) + k] -= value * corners[end, t - origin, k]


@kernel
def relevel(sums: Array, bounds: Indices, keep: Mask, residual: Array, filled: Array, product: Array) -> None:
    """Take each stretch's mean from the first two arrays, and Q times it from the third.

    `sums` is the running sum of the taps, from which the sums of Q's rows follow.
    """
    order = len(sums) - 1
    for s in range(len(bounds) - 1):
        start, stop = bounds[s], bounds[s + 1]
        kept, own, own_filled, own_product = (
            keep[start:stop],
            residual[start:stop],
            filled[start:stop],
            product[start:stop],
        )
        total, count = 0.0, 1e-9
        for t in range(len(own)):
            total += own[t] * kept[t]
            count += kept[t]
        mean = total / count
        for t in range(len(own)):
            own[t] -= mean
            own_filled[t] -= mean
            own_product[t] -= mean * sums[order] ** 2
        for t in range(order):
            edge = mean * sums[order] * (sums[t] - sums[order])
            own_product[t] -= edge
            own_product[len(own) - 1 - t] -= edge


@kernel
def multiply_sparse(
    band: Array, corners: Array, bounds: Indices, stretch: Indices,
    rows: Indices, columns: Indices, values: Array, weight: Array, out: Array,
) -> None:  # fmt: skip
    """Add Q[rows, columns] times the matrix `values` to `out`, with a `weight` for each stretch.

    Both lists of indices are sorted. Four columns are taken at a time, of which the last few may count for nothing.
    """
    order, first, last = corners.shape[1], 0, 0
    for i in range(len(rows)):
        t = rows[i]
        start, stop, own = bounds[stretch[t]], bounds[stretch[t] + 1], weight[stretch[t]]
        while first < len(columns) and columns[first] < max(t - order, start):
            first += 1
        while last < len(columns) and columns[last] < min(t + order + 1, stop):
            last += 1
        for j in range(first, last, 4):
            a, b = np.uint64(j), np.uint64(min(j + 1, last - 1))
            c, d = np.uint64(min(j + 2, last - 1)), np.uint64(min(j + 3, last - 1))
            p = _entry(band, corners, t, columns[a], start, stop) * own
            q = _entry(band, corners, t, columns[b], start, stop) * own * (b > a)
            r = _entry(band, corners, t, columns[c], start, stop) * own * (c > b)
            s = _entry(band, corners, t, columns[d], start, stop) * own * (d > c)
            for k in range(values.shape[1]):
                out[i, k] += p * values[a, k] + q * values[b, k] + r * values[c, k] + s * values[d, k]


@kernel
def factor(
    band: Array,
    corners: Array,
    bounds: Indices,
    stretch: Indices,
    rows: Indices,
    diagonal: Array,
    first: Indices,
    offset: Indices,
    lower: Array,
) -> None:
    """Cholesky factor of Q[rows, rows] plus a `diagonal`.

    Entry (i, j), for j from `first[i]` to i, is `lower[offset[i] + j]`.
    """
    for i in range(len(rows)):
        start, stop = bounds[stretch[rows[i]]], bounds[stretch[rows[i]] + 1]
        for j in range(first[i], i + 1):
            rest = _entry(band, corners, rows[j], rows[i], start, stop)
            for k in range(first[i], j):
                rest -= lower[offset[i] + k] * lower[offset[j] + k]
            lower[offset[i] + j] = (
                rest / lower[offset[j] + j] if j < i else np.sqrt(max(rest + diagonal[i], 1e-12))
            )


@kernel
def solve(first: Indices, offset: Indices, lower: Array, values: Array) -> None:
    """Overwrite the matrix `values` with the solution of the factored system."""
    n, width = values.shape
    for i in range(n):
        for j in range(first[i], i):
            entry = lower[offset[i] + j]
            for c in range(width):
                values[i, c] -= entry * values[j, c]
        inverse = 1 / lower[offset[i] + i]
        for c in range(width):
            values[i, c] *= inverse
    for i in range(n - 1, -1, -1):
        inverse = 1 / lower[offset[i] + i]
        for c in range(width):
            values[i, c] *= inverse
        for j in range(first[i], i):
            entry = lower[offset[i] + j]
            for c in range(width):
                values[j, c] -= entry * values[i, c]
