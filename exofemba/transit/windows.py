"""Cutting the transits out of a light curve, and laying the basis on their cadences."""

from dataclasses import dataclass

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel
from exofemba.transit.series import Series

_TABLE_ROWS = 224
"""Five or more between the closest knots."""


@kernel
def _cut(
    time: Array,
    keep: Mask,
    centres: Array,
    first: Indices,
    last: Indices,
    rows: Indices,
    transit: Indices,
    offset: Array,
) -> int:
    """List the cadences to `keep` from each `first` to its `last`, none of them twice, and return their number."""
    count = done = 0
    for n in range(len(centres)):
        for t in range(max(first[n], done), last[n]):
            rows[count], transit[count], offset[count] = t, n, time[t] - centres[n]
            count += keep[t]
        done = max(done, last[n])
    return count


@dataclass(frozen=True)
class Windows:
    """The cadences around each transit, laid end to end."""

    rows: Indices
    transit: Indices
    offset: Array
    """Days from mid-transit."""

    @classmethod
    def around(cls, series: Series, keep: Mask, centres: Array, reach: float) -> "Windows":
        first, last = series.rows_at(centres, -reach), series.rows_at(centres, reach)
        most = (last - first).sum()
        rows, transit, offset = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
        count = _cut(series.time, keep, centres, first, last, rows, transit, offset)
        return cls(rows[:count], transit[:count], offset[:count])

    def folded(self, values: Array, reach: float, bins: int = 20) -> tuple[Array, Indices]:
        """The means of the rows' `values` in bins of offset, and how many are in each."""
        column = np.minimum((self.offset / reach + 1) * (bins / 2), bins - 1).astype(int)
        counts = np.bincount(column, minlength=bins)
        return np.bincount(column, values, bins) / np.maximum(counts, 1), counts


def usable_transits(series: Series, centres: Array, duration: float) -> Mask:
    """Those with data inside and a baseline on both sides or, if there is none such, on one.

    A long light curve has ramps at the ends of its stretches, and transits to spare. Short stretches have a free
    level and slope each, so there any transit with some baseline counts.
    """
    half = duration / 2 + series.exposure / 4
    first, last = series.rows_at(centres, -half), series.rows_at(centres, half)
    inside, stretch = last > first, series.stretch.take([first, last - 1], mode="clip")
    margin = half + series.cadence if series.long else 0.4 * duration
    begin, end = series.spans
    before, after = begin[stretch] < centres - margin, end[stretch] > centres + margin
    both = (before & after).any(axis=0) & inside
    return both if series.long and both.any() else (before | after).any(axis=0) & inside


@kernel
def _interpolate(table: Array, position: Array, parity: float, out: Array) -> None:
    """Rows of `table` at |position|. Its last column has the given `parity`, and the others are even."""
    for i in range(len(position)):
        at = min(abs(position[i]), len(table) - 1.000001)
        row = int(at)
        for c in range(table.shape[1]):
            out[i, c] = table[row, c] + (at - row) * (table[row + 1, c] - table[row, c])
        if position[i] < 0:
            out[i, -1] *= parity


class BasisTable:
    """The basis for one duration, integrated over the exposure, tabulated against days from mid-transit."""

    def __init__(self, duration: float, exposure: float) -> None:
        self.duration, self.reach = duration, basis.REACH * duration + exposure / 2
        self._step = self.reach / (_TABLE_ROWS - 1)
        self._table = np.zeros((_TABLE_ROWS, basis.SIZE + 1))
        times = np.arange(_TABLE_ROWS, dtype=float) * self._step
        self._table[:, :-1] = basis.exposed(times / duration, exposure / duration)

    def curve(self, coefficients: Array, offset: Array) -> Array:
        out = np.empty((len(offset), 1))
        _interpolate((self._table[:, :-1] @ coefficients)[:, None], offset / self._step, 1.0, out)
        return out[:, 0]

    def design(self, coefficients: Array, offset: Array) -> Array:
        """The basis, then the change in this curve as its transit moves a duration later."""
        curve = self._table[:, :-1] @ coefficients
        self._table[1:-1, -1] = (curve[:-2] - curve[2:]) * self.duration / (2 * self._step)
        design = np.empty((len(offset), basis.SIZE + 1))
        _interpolate(self._table, offset / self._step, -1.0, design)
        return design
