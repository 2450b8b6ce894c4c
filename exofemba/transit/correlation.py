"""Sliding a transit past the data: its depth and weight at each trial shift."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from exofemba.transit import basis
from exofemba.transit.autoregression import Singles
from exofemba.transit.basis import Array, Indices
from exofemba.transit.compiled import kernel
from exofemba.transit.noise import Noise
from exofemba.transit.windows import BasisTable, Windows

STEPS = 12
"""Trial shifts for each duration."""
_TRIALS_AT_ONCE = 32


@kernel
def _histogram(
    time: Array, values: Array, trust: Singles, bounds: Indices, stretch: Indices, weight: Array,
    first: Indices, last: Indices, origins: Array, row: Indices, width: float, out: Array,
) -> None:  # fmt: skip
    scale, top = 1 / width, out.shape[2] - 1.0
    for j in range(len(origins)):
        origin, start, at = origins[j], first[j], np.uint64(row[j])
        while start < last[j]:
            own, stop = weight[stretch[start]], min(last[j], bounds[stretch[start] + 1])
            for t in range(np.uint64(start), np.uint64(stop)):
                column = np.uint32(min((time[t] - origin) * scale, top))
                out[0, at, column] -= values[t] * own
                out[1, at, column] += trust[t] * own
            start = stop


@kernel
def _slide(sums: Array, template: Array, gain: float, out: Array) -> None:
    for row in range(sums.shape[1]):
        for k in range(np.uint64(len(template))):
            height = template[k]
            for shift in range(np.uint64(out.shape[2])):
                out[0, row, shift] += height * sums[0, row, k + shift]
                out[1, row, shift] += gain * height * height * sums[1, row, k + shift]


@kernel
def _sum_along(table: Array, starts: Indices, out: Array) -> None:
    for path in range(len(starts)):
        total = out[path]
        for row in range(len(table)):
            values = table[row, starts[path, row] :]
            for i in range(len(total)):
                total[i] += values[i]


def sum_along(table: Array, paths: Indices, offsets: int) -> Array:
    """Sums (paths, offsets, m) over the rows of `table` (rows, columns, m), at each path's columns plus each offset."""
    depth = table.shape[2]
    out = np.zeros((len(paths), offsets * depth))
    _sum_along(np.ascontiguousarray(table).reshape(len(table), -1), paths * depth, out)
    return out.reshape(len(paths), offsets, depth)


def histogram(
    noise: Noise, values: Array, trust: Singles, centres: Array, row: Indices, width: float, columns: int
) -> Array:
    """Sums (2, rows, columns) of minus the weighted `values`, and of the weights, in bins around the `centres`.

    The `values` are zero where the `trust` is.
    """
    series, origins = noise.series, centres - columns * width / 2
    first, last = series.rows_at(origins, 0.0), series.rows_at(origins, columns * width)
    sums = np.zeros((2, row[-1] + 1, columns))
    _histogram(
        series.time,
        values,
        trust,
        series.bounds,
        series.stretch,
        noise.weight,
        first,
        last,
        origins,
        row,
        width,
        sums,
    )
    return sums


@lru_cache(maxsize=64)
def _sampled(shape: bytes, exposure: float, step: float) -> tuple[Array, Array]:
    """A transit at each trial shift, and at each `step`, as far as it reaches. Lengths are in durations."""
    coefficients = np.frombuffer(shape)
    reach = basis.half_width(coefficients) + exposure / 2
    shifts, steps = int(reach * STEPS + 0.5), int(reach / step) + 1
    x = np.concatenate(
        [np.arange(-shifts, shifts + 1) / STEPS, np.arange(-steps, steps + 1) * step], dtype=float
    )
    values = basis.exposed(x, exposure, coefficients)
    return values[: 2 * shifts + 1], values[2 * shifts + 1 :]


def _gain(noise: Noise, sampled: Array, orbit: float) -> float:
    """The information in a train of transits, over what it would be under white noise: |H f|^2 / |f|^2.

    H is the whitening filter. The transit f is `sampled` twice a cadence, to average over its phase, and the
    `orbit` is in those steps.
    """
    taps = np.zeros(2 * len(noise.covariance.taps))
    taps[::2] = noise.covariance.taps
    passed = np.convolve(sampled, taps)
    power = passed @ passed
    if orbit < len(passed):  # the next transits are within the filter's memory
        overlap = np.correlate(passed, passed, "full")[len(passed) - 1 :]
        neighbours = np.interp(np.arange(orbit, len(passed), orbit), np.arange(len(passed)), overlap)
        power = max(power + 2 * neighbours.sum(), power / 10)
    return float(power / (sampled @ sampled))


def _add_stationary(
    noise: Noise, centres: Array, row: Indices, shape: Array, duration: float, period: float, out: Array
) -> None:
    """For long stretches, where it is enough to allow for missing cadences by their count."""
    step = noise.series.cadence / 2
    template, sampled = _sampled(shape.tobytes(), noise.series.exposure / duration, step / duration)
    columns = out.shape[2] + len(template) - 1
    sums = histogram(noise, noise.product, noise.trust, centres, row, duration / STEPS, columns)
    _slide(sums, template, _gain(noise, sampled, period / step), out)


def _add_exact(
    noise: Noise, centres: Array, row: Indices, shape: Array, duration: float, period: float, out: Array
) -> None:
    """For short stretches, where the information depends on how much baseline a trial leaves."""
    series, shifts = noise.series, (np.arange(out.shape[2]) - out.shape[2] // 2) * (duration / STEPS)
    table, half = (
        BasisTable(duration, series.exposure),
        basis.half_width(shape) * duration + series.exposure / 2,
    )
    for start in range(0, len(shifts), _TRIALS_AT_ONCE):
        trials = shifts[start : start + _TRIALS_AT_ONCE]
        middle, reach = (trials[-1] + trials[0]) / 2, (trials[-1] - trials[0]) / 2 + half
        windows = Windows.around(series, noise.keep, centres + middle, min(reach, period / 2))
        if len(windows.rows):
            offsets = windows.offset[:, None] + (middle - trials)
            columns = table.curve(shape, offsets.ravel()).reshape(offsets.shape)
            pulled, weighted = noise.weigh(windows.rows, columns), noise.levelled(windows.rows)
            seen, first = np.unique(row[windows.transit], return_index=True)
            own = out[:, :, start : start + _TRIALS_AT_ONCE]
            own[0, seen] -= np.add.reduceat(columns * weighted[:, None], first)
            own[1, seen] += np.add.reduceat(columns * pulled, first)


def correlate(
    noises: Sequence[Noise],
    centres: Array,
    row: Indices,
    shape: Array,
    duration: float,
    period: float,
    reach: int,
) -> Array:
    """A transit f of this `shape` against the residual r, at up to `reach` steps each side of the `centres`.

    Returns
    -------
    (2, rows, 2 reach + 1)
        The product -f' inv(C) r and the weight f' inv(C) f, whose ratio is the depth. Each transit is added to its
        `row`, and so is each dataset.
    """
    out = np.zeros((2, row[-1] + 1, 2 * reach + 1))
    for noise in noises:
        add = _add_stationary if noise.series.long else _add_exact
        add(noise, centres, row, shape, duration, period, out)
    np.maximum(out[1], 1e-12 * out[1].max() + 1e-30, out=out[1])
    return out


def correlate_all(
    noises: Sequence[Noise], centres: Array, shape: Array, duration: float, period: float, reach: int
) -> Array:
    """As `correlate`, with all the transits added together: (2, 2 reach + 1)."""
    return correlate(noises, centres, np.zeros(len(centres), dtype=np.int64), shape, duration, period, reach)[
        :, 0
    ]
