"""Compiled algebra of a stationary autoregression observed in separate stretches.

Its precision matrix Q is banded, and known in closed form up to the ends of a stretch (the Gohberg-Semencul
formula), provided that the stretch is longer than the order. `taps` is the whitening filter, starting with 1.
"""

import numpy as np

from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.series import Indices, Mask


@kernel
def burg(forward: Array, backward: Array, valid: Mask, run: Array, reflection: Array) -> None:
    """Fill in Burg's reflection coefficients, using only unbroken runs of `valid` values.

    `forward` and `backward` both start as the data; they and `run` are overwritten. Orders for which the runs
    are too few are left as they were.
    """
    n, length = len(forward), 0.0
    for t in range(n):
        length = length + 1 if valid[t] else 0.0
        run[t] = length
    for m in range(1, min(len(reflection) + 1, n)):
        ahead, behind, reach = forward[m:], backward[: n - m], run[m:]
        cross, power, count = 0.0, 0.0, 0.0
        for t in range(n - m):
            use = 1.0 if reach[t] > m else 0.0
            cross += use * ahead[t] * behind[t]
            power += use * (ahead[t] * ahead[t] + behind[t] * behind[t])
            count += use
        if count < 12 * m:
            return
        k = -2 * cross / power
        reflection[m - 1] = k
        for t in range(n - m):
            f, b = ahead[t], behind[t]
            ahead[t] = f + k * b
            behind[t] = b + k * f


@kernel
def levinson(reflection: Array, taps: Array) -> None:
    """Turn reflection coefficients into `taps`, which start as (1, 0, ..., 0)."""
    for m in range(1, len(reflection) + 1):
        k = reflection[m - 1]
        for i in range(m // 2 + 1):
            low, high = taps[i], taps[m - i]
            taps[i], taps[m - i] = low + k * high, high + k * low


def entry_table(taps: Array) -> Array:
    """Running sums of taps[k] * taps[k + lag] over k, a row for each lag, from which any entry of Q follows."""
    lagged = np.lib.stride_tricks.sliding_window_view(np.append(taps, np.zeros(len(taps) - 1)), len(taps))
    return np.cumsum(lagged * taps, axis=1)


@kernel
def _entry(table: Array, low: int, high: int, start: int, stop: int) -> float:
    lag, top = high - low, len(table) - 1
    return table[lag, min(low - start, top)] + table[lag, min(stop - 1 - high, top)] - table[lag, top]


@kernel
def _accumulate(out: Array, scale: float, values: Array) -> None:
    for t in range(len(out)):
        out[t] += scale * values[t]


@kernel
def _dot(a: Array, b: Array) -> float:
    total = 0.0
    for t in range(len(a)):
        total += a[t] * b[t]
    return total


@kernel
def multiply(taps: Array, bounds: Indices, values: Array, innovations: Array, out: Array) -> None:
    """Add Q times `values` to `out`, and the filtered values to `innovations`, which starts at zero."""
    order = len(taps) - 1
    for s in range(len(bounds) - 1):
        start, stop = bounds[s], bounds[s + 1]
        for k in range(order + 1):
            _accumulate(innovations[start + k : stop], taps[k], values[start : stop - k])
        for k in range(order + 1):
            _accumulate(out[start : stop - k], taps[k], innovations[start + k : stop])
        for k in range(1, order + 1):
            corner = _dot(taps[k:], values[start : start + order + 1 - k])
            _accumulate(out[start : start + order + 1 - k], -corner, taps[k:])


@kernel
def multiply_at(
    table: Array, bounds: Indices, stretch: Indices, rows: Indices, values: Array, out: Array
) -> None:
    """Set `out` to the given rows of Q times `values`."""
    order = len(table) - 1
    for i in range(len(rows)):
        t, total = rows[i], 0.0
        start, stop = bounds[stretch[t]], bounds[stretch[t] + 1]
        if start + order <= t < stop - order:
            near = values[t - order : t + order + 1]
            for k in range(order):
                total += table[order - k, order] * (near[k] + near[2 * order - k])
            total += table[0, order] * near[order]
        else:
            for j in range(max(t - order, start), min(t + order + 1, stop)):
                total += _entry(table, min(t, j), max(t, j), start, stop) * values[j]
        out[i] = total


@kernel
def multiply_sparse(
    table: Array,
    bounds: Indices,
    stretch: Indices,
    rows: Indices,
    columns: Indices,
    values: Array,
    out: Array,
) -> None:
    """Add Q[rows, columns] times the matrix `values` to `out`. Both lists of indices are sorted."""
    order, first = len(table) - 1, 0
    for i in range(len(rows)):
        t = rows[i]
        start, stop = bounds[stretch[t]], bounds[stretch[t] + 1]
        while first < len(columns) and columns[first] < max(t - order, start):
            first += 1
        j, end = first, min(t + order + 1, stop)
        while j < len(columns) and columns[j] < end:
            q = _entry(table, min(t, columns[j]), max(t, columns[j]), start, stop)
            for c in range(values.shape[1]):
                out[i, c] += q * values[j, c]
            j += 1


@kernel
def factor(
    table: Array,
    bounds: Indices,
    stretch: Indices,
    rows: Indices,
    first: Indices,
    offset: Indices,
    lower: Array,
) -> None:
    """Cholesky factor of Q[rows, rows]: entry (i, j), for j from `first[i]` to i, is `lower[offset[i] + j]`."""
    for i in range(len(rows)):
        start, stop = bounds[stretch[rows[i]]], bounds[stretch[rows[i]] + 1]
        for j in range(first[i], i + 1):
            rest = _entry(table, rows[j], rows[i], start, stop)
            for k in range(first[i], j):
                rest -= lower[offset[i] + k] * lower[offset[j] + k]
            lower[offset[i] + j] = rest / lower[offset[j] + j] if j < i else np.sqrt(max(rest, 1e-12))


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
