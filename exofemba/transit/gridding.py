"""Laying a dataset on a grid that suits its transits: its bins, its stretches, and its noise model's order."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from exofemba.errors import UnmeasurableError
from exofemba.records import Dataset
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.binning import Detail, binned, without_spikes
from exofemba.transit.compiled import median, ranges, sample, sample_rows
from exofemba.transit.series import Series

LONGEST_GAP = 16
"""Cadences. A longer gap, like a new segment, starts a stretch with a baseline and a noise level of its own."""
SHORT_GAP, JUMP = 3, 6.0
"""So does a gap of more cadences than this, if the flux jumps across it by this many times what is usual."""
SHORTEST_STRETCH = 3
BINS_PER_TRANSIT = 8
"""Finer data are binned towards this, which keeps the noise model's memory long against the transit."""
ENOUGH_BINS, MOST_REFINED = 960, 3
"""Bins are made up to this many times finer to get so many, as one sector needs for a long transit."""
FEWEST_IN_BIN, MOST_IN_BIN = 3, 32
"""Fewer points are not worth binning. More are averaged first, since they are far finer than the basis."""
MEMORY = 12
"""Durations that the noise model should look back."""
LOWEST_ORDER, USUAL_ORDER, HIGHEST_ORDER = 32, 64, 128
POINTS_PER_ORDER = 24
"""Fitting p coefficients to N points adds about p / N to the variance of a depth."""
NOISY = 1.5
"""A stated variance this many times the typical one is worth allowing for."""


def spacing(data: Dataset) -> float:
    """Days between points, which the exposure equals unless the camera was idle between them."""
    step = max(len(data.time) // 500, 1)
    steps = data.time[1::step] - data.time[:-1:step]
    usual = median(steps) if len(steps) else data.exposure
    if (close := steps[steps > 0.45 * usual]).size:  # with many cadences missing, the median step skips one
        usual = median(close[close < 1.5 * np.partition(close, len(close) // 4)[len(close) // 4]])
    return data.exposure if abs(usual / data.exposure - 1) < 0.01 or not usual > 0 else usual


def _bin_size(data: Dataset, cadence: float, size: int) -> int:
    """Points in a bin: fewer than `size`, if the unbroken stretches then hold enough bins to learn the noise from."""
    if len(data.time) >= ENOUGH_BINS * size:
        return size
    lengths = np.diff(
        np.flatnonzero(np.diff(data.time) > SHORT_GAP * size * cadence), prepend=-1, append=len(data.time) - 1
    )
    finer = int(lengths[lengths >= HIGHEST_ORDER * size / 2].sum()) // ENOUGH_BINS
    return finer if MOST_REFINED * finer >= size else size


def _coarse(data: Dataset, durations: Sequence[float]) -> tuple[Dataset, float, Detail | None]:
    """The data at a cadence that suits the noise model of these transits, that cadence, and the finer detail."""
    cadence, shortest = spacing(data), min(durations)
    width = min(max(shortest, max(durations) / 3) / BINS_PER_TRANSIT, shortest / 3)
    size = _bin_size(data, cadence, int(width / cadence))
    if size < FEWEST_IN_BIN:
        return data, cadence, None
    data = without_spikes(data)
    if size > MOST_IN_BIN:
        group = -(-2 * size // MOST_IN_BIN)
        data, cadence, size = binned(data, cadence, group)[0], group * cadence, size // group
    coarse, detail = binned(data, cadence, size)
    return coarse, size * cadence, detail


def _jumps(flux: Array, gaps: Indices, lengths: Indices, lasting: int) -> Mask:
    """Whether the flux steps across each gap, by far more than is usual, and stays there for `lasting` cadences."""
    if not len(gaps) or len(flux) < POINTS_PER_ORDER * LOWEST_ORDER:  # too little to tell what is usual
        return np.zeros(len(gaps), dtype=bool)
    starts, lags = sample_rows(len(flux) - LONGEST_GAP, 300), np.array([SHORT_GAP, LONGEST_GAP])
    changes = np.sort(np.abs(flux[starts[:, None] + lags] - flux[starts, None]), axis=0)
    step = flux[gaps + 1] - flux[gaps]
    jumps = np.abs(step) > JUMP * np.interp(lengths, lags, changes[int(0.9 * len(changes))])
    for i in np.flatnonzero(jumps):
        before, after = (
            flux[max(gaps[i] + 1 - lasting, 0) : gaps[i] + 1],
            flux[gaps[i] + 1 : gaps[i] + 1 + lasting],
        )
        jumps[i] = (median(after) - median(before)) / step[i] > 0.3
    return jumps


def _order(runs: Indices, lengths: Indices, wanted: float) -> tuple[int, bool]:
    """The autoregression's order, a multiple of four, and whether there are enough unbroken `runs` to fit it."""
    in_long_runs = np.maximum(runs - LOWEST_ORDER // 2, 0).sum()
    in_long_stretches = lengths[lengths >= HIGHEST_ORDER].sum()
    long = min(in_long_stretches, 2 * in_long_runs) >= max(POINTS_PER_ORDER * LOWEST_ORDER, runs.sum() / 2)
    order = min(max(wanted, USUAL_ORDER), HIGHEST_ORDER)
    order = min(order, in_long_stretches / POINTS_PER_ORDER if long else lengths.max() + 2)
    return 4 * max(int(order / 4), 1), bool(long)


def _noisy(flux_err: Array | None, observed: Mask) -> tuple[Indices, Array]:
    if flux_err is None or not (typical := median(sample(flux_err))) > 0:
        return np.empty(0, np.int64), np.empty(0)
    ratio = (flux_err / typical) ** 2
    return observed.nonzero()[0][ratio > NOISY], ratio[ratio > NOISY]


def _runs(data: Dataset, cadence: float, lasting: int) -> tuple[Indices, Indices, Mask]:
    """For each unbroken run: its last point, the cadences missing after it, and whether it ends a stretch."""
    elapsed, changes = data.time[1:] - data.time[:-1], data.segment[1:] != data.segment[:-1]
    gaps = ((elapsed > 1.5 * cadence) | changes).nonzero()[0]
    steps = np.rint(elapsed[gaps] / cadence).astype(np.int64)
    ends, wide = changes[gaps] | (steps > LONGEST_GAP), steps > SHORT_GAP
    ends[wide & ~ends] = _jumps(data.flux, gaps[wide & ~ends], steps[wide & ~ends], lasting)
    return np.append(gaps, len(elapsed)), np.append((steps - 1) * ~ends, 0), np.append(ends, True)


def regular_series(dataset: Dataset, durations: Sequence[float]) -> Series:
    """Lay a dataset on a grid that suits transits of the given durations."""
    if len(dataset.time) < SHORTEST_STRETCH:
        raise UnmeasurableError(f"the light curve has under {SHORTEST_STRETCH} points")
    data, cadence, detail = _coarse(dataset, durations)
    last, missing, ends = _runs(data, cadence, int(3 * max(durations) / cadence) + 3)
    runs, stretch = np.diff(last, prepend=-1), ends.cumsum() - ends
    long_enough = np.bincount(stretch, runs) >= SHORTEST_STRETCH
    if not long_enough.any():
        raise UnmeasurableError(f"no stretch of {SHORTEST_STRETCH} or more cadences in the light curve")

    lengths = np.bincount(stretch, runs + missing).astype(np.int64)
    order, long = _order(runs, lengths, MEMORY * max(durations) / cadence)
    missing[ends] = np.maximum(order + 1 - lengths, 0)
    lengths, used = (lengths + missing[ends])[long_enough], long_enough[stretch]
    kept = slice(None) if used.all() else used.repeat(runs)
    counts = np.column_stack([runs, missing])[used].ravel()
    observed = np.tile([True, False], len(counts) // 2).repeat(counts)
    absent, before = ranges(counts.cumsum()[::2], counts[1::2]), last[used].repeat(missing[used])

    def laid(values: np.ndarray) -> np.ndarray:
        grid = np.empty((len(observed), *values.shape[1:]), values.dtype)
        grid[observed], grid[absent] = values[kept], values[before]
        return grid

    return Series(
        dataset,
        laid(data.time),
        laid(data.flux) - 1.0,
        observed,
        np.append(0, lengths.cumsum()),
        np.arange(len(lengths)).repeat(lengths),
        data.segment[last[ends][long_enough]].astype(np.int64),
        cadence,
        data.exposure,
        order,
        long,
        *_noisy(None if data.flux_err is None else data.flux_err[kept], observed),
        None if data.centroids is None else laid(data.centroids),
        detail and replace(detail, first=laid(detail.first), count=laid(detail.count) * observed),
    )
