"""A dataset laid on a regular grid of cadences, in unbroken stretches."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exofemba.records import SIGMA_PER_MAD, Dataset
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.binning import Detail
from exofemba.transit.compiled import kernel, median, sample


@kernel
def _first_rows(time: Array, bounds: Indices, centres: Array, offset: float, out: Indices) -> None:
    """As `numpy.searchsorted`, but each search starts where even cadences would put its key. NaN sorts last."""
    s = 0
    for i in range(len(centres)):
        key = centres[i] + offset
        while s > 0 and key <= time[bounds[s] - 1]:
            s -= 1
        while s < len(bounds) - 2 and not key <= time[bounds[s + 1] - 1]:
            s += 1
        start, stop = bounds[s], bounds[s + 1]
        row = start if key <= time[start] else stop
        if time[start] < key <= time[stop - 1]:
            row = start + int(
                np.ceil((key - time[start]) / (time[stop - 1] - time[start]) * (stop - 1 - start))
            )
            while time[row - 1] >= key:
                row -= 1
            while time[row] < key:
                row += 1
        out[i] = row


@dataclass(frozen=True)
class Series:
    """Where a cadence was not observed, `time` and `flux` repeat the value before it."""

    dataset: Dataset
    time: Array
    flux: Array
    """Less 1."""
    observed: Mask
    bounds: Indices
    """Stretch `s` covers the cadences `bounds[s]:bounds[s + 1]`."""
    stretch: Indices
    segment: Indices
    """Of each stretch."""
    cadence: float
    exposure: float
    order: int
    """The order of autoregression that the stretches are padded for."""
    long: bool
    """Whether the stretches are long enough to learn the noise's spectrum from."""
    noisy: Indices
    noisiness: Array
    """The cadences whose stated variance is well above the typical one, and by what factor."""
    centroids: Array | None
    detail: Detail | None
    """If the cadences are bins."""

    def rows_at(self, centres: Array, offset: float) -> Indices:
        """For each centre, the first row that is not earlier than this many days after it."""
        rows = np.empty(len(centres), np.int64)
        _first_rows(self.time, self.bounds, np.ascontiguousarray(centres), offset, rows)
        return rows

    def sums(self, values: Array) -> Array:
        return np.add.reduceat(values, self.bounds[:-1])

    def count_without(self, rows: Indices) -> Indices:
        """How many cadences each stretch has besides these sorted `rows`."""
        before = self.bounds - rows.searchsorted(self.bounds)
        return before[1:] - before[:-1]

    @property
    def memory(self) -> float:
        """Days that the noise model looks back. It can learn, and so hide, whatever repeats within them."""
        return self.order * self.cadence

    def foresees(self, period: float) -> bool:
        """Whether the noise model looks back a whole orbit, and so may have learned what a guess left over."""
        return self.long and self.memory > period

    @cached_property
    def spans(self) -> tuple[Array, Array]:
        """The first and the last time of each stretch."""
        return self.time[self.bounds[:-1]], self.time[self.bounds[1:] - 1]

    def spread(self, per_stretch: Array) -> Array:
        return per_stretch.repeat(self.bounds[1:] - self.bounds[:-1])

    @cached_property
    def white_scatter(self) -> float:
        """Of one cadence, from second differences of the finest data, which a transit hardly changes."""
        size = median(self.detail.count[self.observed]) if self.detail else 1
        bend = np.abs(np.diff(self.dataset.flux, 2))
        points = median(sample(np.diff(self.dataset.time))) / (
            self.cadence / size
        )  # below 1 if averaged first
        return SIGMA_PER_MAD * median(sample(bend)) * np.sqrt(min(points, 1) / size / 6)
