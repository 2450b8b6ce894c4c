"""A light curve laid on a regular grid of cadences, in unbroken stretches."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from exofemba.errors import UnmeasurableError
from exofemba.transit.basis import Array

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

LONGEST_GAP = 16
"""Cadences. A longer gap, like a new quarter, starts a stretch with a baseline and a noise level of its own."""
SHORTEST_STRETCH = 5
CADENCES_PER_TRANSIT = 24
"""Finer data are binned towards this, which keeps the noise model's memory long against the transit."""


@dataclass(frozen=True)
class Series:
    """Where a cadence was not observed, `time` and `flux` repeat the value before it."""

    time: Array
    flux: Array
    observed: Mask
    bounds: Indices
    """Stretch `s` covers the cadences `bounds[s]:bounds[s + 1]`."""
    stretch: Indices
    quarter: Indices
    """Of each stretch."""
    exposure: float
    order: int
    """The order of autoregression that the stretches are padded for."""
    every_time: Array
    """With the scraps that were too short to keep."""

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.bounds[:-1])

    def spread(self, per_stretch: Array) -> Array:
        return np.repeat(per_stretch, np.diff(self.bounds))


def _binned(
    time: Array, flux: Array, quarter: Indices, exposure: Array, width: float
) -> tuple[Array, Array, Indices]:
    """Average the exposures shorter than `width` into bins of it. Bins under half full are dropped."""
    new_run = np.append(
        True, (np.diff(quarter) != 0) | (np.diff(exposure) != 0) | (np.diff(time) > 4 * width)
    )
    # Counting cadences, not days, keeps bins whole while barycentric time drifts against the spacecraft's clock.
    elapsed = np.cumsum(np.append(0, np.rint(np.diff(time) / exposure[1:])) * exposure * ~new_run)
    origin = np.maximum.accumulate(np.where(new_run, elapsed, 0))
    index = np.floor((elapsed - origin + exposure / 2) / width)
    starts = np.flatnonzero(new_run | np.append(True, np.diff(index) != 0))
    count = np.diff(np.append(starts, len(time)))
    full = count * exposure[starts] > width / 2
    time, flux = (np.add.reduceat(values, starts)[full] / count[full] for values in (time, flux))
    return time, flux, quarter[starts][full]


def regular_series(
    time: Array, flux: Array, quarter: Indices, exposure: Array, durations: list[float]
) -> Series:
    """Lay sorted, finite data on a grid that suits transits of the given durations."""
    cadence = float(exposure.max())
    cadence *= max(1, int(min(durations) / CADENCES_PER_TRANSIT / cadence))
    if exposure.min() < 0.6 * cadence:
        time, flux, quarter = _binned(time, flux, quarter, exposure, cadence)
    order = 4 * int(np.clip(3 * max(durations) / cadence, 16, 32))

    steps = np.maximum(np.rint(np.diff(time, append=time[-1:]) / cadence), 1).astype(np.int64)
    ends = np.append(
        np.flatnonzero((steps[:-1] > LONGEST_GAP) | (quarter[1:] != quarter[:-1])), len(time) - 1
    )
    counts = np.diff(ends, prepend=-1)
    long_enough = counts >= SHORTEST_STRETCH
    if not long_enough.any():
        raise UnmeasurableError(f"no stretch of {SHORTEST_STRETCH} or more cadences in the light curve")
    every_time = time
    steps[ends] = 1
    lengths = np.add.reduceat(steps, ends - counts + 1)
    padding = np.maximum(order + 1 - lengths, 0)
    steps[ends] += padding
    if not long_enough.all():
        kept = np.repeat(long_enough, counts)
        time, flux, steps = time[kept], flux[kept], steps[kept]
    lengths = (lengths + padding)[long_enough]

    observed = np.zeros(lengths.sum(), dtype=bool)
    observed[np.cumsum(steps) - steps] = True
    source = np.cumsum(observed) - 1
    return Series(
        time=time[source],
        flux=flux[source] - 1,
        observed=observed,
        bounds=np.append(0, np.cumsum(lengths)),
        stretch=np.repeat(np.arange(len(lengths)), lengths),
        quarter=quarter[ends[long_enough]].astype(np.int64),
        exposure=cadence,
        order=order,
        every_time=every_time,
    )
