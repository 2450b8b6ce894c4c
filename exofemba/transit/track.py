"""One planet's transits in one dataset: its model there, and the normal equations of its curve."""

from functools import cached_property

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel, ranges
from exofemba.transit.equations import COLUMNS, Equations
from exofemba.transit.noise import Noise
from exofemba.transit.windows import BasisTable, Windows, usable_transits

REWEIGHED = 0.015
"""The relative change of the noise's variance that calls for new normal equations."""


@kernel
def _centre_bins(values: Array, count: Indices, means: Array) -> None:
    """Move the mean of each bin's rows from `values` to `means`, which starts at zero."""
    start = 0
    for b in range(len(count)):
        for i in range(start, start + count[b]):
            for c in range(values.shape[1]):
                means[b, c] += values[i, c] / count[b]
        for i in range(start, start + count[b]):
            for c in range(values.shape[1]):
                values[i, c] -= means[b, c]
        start += count[b]


class Track:
    """
    Attributes
    ----------
    coefficients
        Of the curve that is taken out of the dataset's residual.
    rows, model
        The cadences that it touches, and the flux that it takes away there.
    usable
        For each transit, whether this dataset has it.
    score, information, own_information
        The normal equations, from the transits in use; and the information if the regressors were known, which is
        what the scatter from one transit to the next reflects.
    shift_share
        Of the information on a shift of all the transits together, what the regressors leave.
    terms, coupling : (transits, SIZE + 1)
        For each transit, the design times the residual, and times the change that a shift in time makes. The last
        column of the design is that change, for a shift of one duration.
    depth_weights, depth_sums
        For each transit, the inverse variance of its depth, and the depth times that.
    harmonics, eclipse, coherent
        Which of the noise's regressors are this planet's phase curve and its eclipse, and whether anything varies
        with its orbit.
    """

    def __init__(self, noise: Noise) -> None:
        self.noise, self.series = noise, noise.series
        self.coefficients = np.zeros(basis.SIZE)
        self.rows = self.points = np.empty(0, np.int64)
        self.model = self.detail_model = np.empty(0)
        self._basis: BasisTable | None = None
        self._moved = False
        self.harmonics: slice | None = None
        self.eclipse: slice | None = None
        self.coherent = False

    def place(self, centres: Array, duration: float, period: float) -> None:
        """Find the cadences around these transit times. The model follows at the next `remodel`."""
        series = self.series
        if self._basis is None or self._basis.duration != duration:
            self._basis = BasisTable(duration, (series.detail or series).exposure)
        reach = min(basis.REACH * duration + series.exposure / 2, period / 2)
        self.windows = Windows.around(series, series.observed, centres, reach)
        self.usable = usable_transits(series, centres, duration)
        self._centres, self._moved = centres, True

    def _offsets(self, rows: Indices, transit: Indices) -> tuple[Indices, Array, Indices]:
        """The points within these bins, their days from mid-transit, and their number in each bin."""
        detail = self.series.detail
        assert detail is not None
        count = detail.count[rows]
        points = ranges(detail.first[rows], count)
        return points, detail.time[points] - np.repeat(self._centres[transit], count), count

    def remodel(self, coefficients: Array) -> None:
        """Take this curve out of the residual, in place of the last one."""
        assert self._basis is not None
        noise, windows = self.noise, self.windows
        if self.series.detail:
            noise.departure[self.points] -= self.detail_model
            self.points, offset, count = self._offsets(windows.rows, windows.transit)
            self.detail_model, model = self._basis.curve(coefficients, offset), np.zeros(len(count))
            _centre_bins(self.detail_model[:, None], count, model[:, None])
            noise.departure[self.points] += self.detail_model
        else:
            model = self._basis.curve(coefficients, windows.offset)
        if self._moved and len(self.rows):
            change = np.zeros(len(self.series.time))
            change[self.rows] = -self.model
            change[windows.rows] += model
            noise.change(rows := np.flatnonzero(change != 0), change[rows])
        else:
            noise.change(windows.rows, model - self.model if len(self.rows) else model)
        self.coefficients, self.rows, self.model, self._moved = coefficients, windows.rows, model, False

    def _binned_design(self, rows: Indices, transit: Indices, *, detail: bool) -> Array:
        """Of the bins' means. With `detail`, the points within them go into the equations."""
        assert self._basis is not None
        _, offset, count = self._offsets(rows, transit)
        fine, design = self._basis.design(self.coefficients, offset), np.zeros((len(rows), COLUMNS))
        _centre_bins(fine, count, design)
        if detail:
            self._equations.add_white(fine, *self.noise.within(rows)[1:], transit.repeat(count))
        return design

    def linearise(self, used: Mask, *, detail: bool) -> None:
        """Form the normal equations: information = X' inv(C) X, and score = X' inv(C) times the flux lost.

        Without `detail`, binned data count by their bins' means alone.
        """
        assert self._basis is not None
        kept = self.noise.keep[self.windows.rows]
        rows, transit = self.windows.rows[kept], self.windows.transit[kept]
        self._equations, self._log_weight = Equations(self.noise, self.usable), self.noise.log_weight
        if self.series.detail:
            design = self._binned_design(rows, transit, detail=detail)
        else:
            design = self._basis.design(self.coefficients, self.windows.offset[kept])
        self._equations.add_cadences(design, rows, transit)
        gradient, own, left = self._equations.totals(used)
        self.own_information, self.information = own[:-1, :-1], left[:-1, :-1]
        self.shift_share = left[-1, -1] / own[-1, -1] if own[-1, -1] > 0 else 1.0
        self.score = gradient[:-1] + self.information @ self.coefficients

    def split(self, coefficients: Array, shape: Array) -> None:
        """Share out among the transits what a curve of these `coefficients` would leave.

        Depths are of this `shape`.
        """
        grams, gradients = self._equations.grams[1:], self._equations.gradients[1:]
        size, change = (len(self.usable), COLUMNS), coefficients - self.coefficients
        self.terms, self.coupling, self.depth_weights = np.zeros(size), np.zeros(size), np.zeros(size[0])
        taken, weighted = (np.array([change, shape]) @ grams[:, :-1]).swapaxes(0, 1)
        # The slope was that of the last model, so it is scaled to the new depth.
        before = max(self.coefficients @ basis.AREA, 1e-300)
        growth = min(max(coefficients @ basis.AREA, 0.3 * before), 3 * before) / before
        self.terms[self.usable], self.coupling[self.usable] = gradients - taken, growth * grams[:, -1]
        self.depth_weights[self.usable] = weighted[:, :-1] @ shape
        if self.noise.regressors:  # which give back part of what the change takes
            shares = self.depth_weights / max(self.depth_weights.sum(), 1e-300)
            self.terms[:, :-1] += np.outer(shares, (self.own_information - self.information) @ change)
        self.terms[:, -1] *= growth
        self.coupling[:, -1] *= growth
        dual = self.information @ shape
        common = dual @ coefficients / weight if (weight := dual @ shape) > 0 else 0.0
        self.depth_sums = common * self.depth_weights + self.terms[:, :-1] @ shape

    def variations(self, duration: float) -> Array:
        """Rows along the whole series: the model, and the same a little earlier, later, longer and rounder."""
        x, exposure = self.windows.offset / duration, self.series.exposure / duration
        rows = np.zeros((5, len(self.series.time)))
        for row, at in zip(rows, (x, x - 0.04, x + 0.04, x / 1.08), strict=False):
            row[self.rows] = basis.exposed(at, exposure, self.coefficients)
        rows[-1] = rows[0] ** 2 / max(rows[0].max(), 1e-300)
        rows[1:] -= rows[0]
        return rows

    @cached_property
    def segments(self) -> Indices:
        """The segment of the data nearest each transit. Like `level`, it is for a track that has settled."""
        series = self.series
        return series.segment[series.stretch.take(series.rows_at(self._centres, 0.0), mode="clip")]

    @cached_property
    def level(self) -> float:
        """The mean flux that the star would have had during the transits, against which depths count."""
        weight = np.abs(self.model) * self.noise.keep[self.rows] * self.usable[self.windows.transit]
        return 1 + float(weight @ (self.series.flux[self.rows] + self.model) / max(weight.sum(), 1e-300))

    def distance(self, coefficients: Array) -> float:
        """Chi-squared between this curve and the last model."""
        change = coefficients - self.coefficients
        return float(change @ self.information @ change)

    def reweighed(self) -> bool:
        """Whether the noise level has changed by enough to matter since the equations were formed."""
        return abs(self.noise.log_weight - self._log_weight) > REWEIGHED

    def pull(self) -> float:
        """How hard the residual pulls on the depth."""
        return float(self.model @ self.noise.weighted(self.rows))
