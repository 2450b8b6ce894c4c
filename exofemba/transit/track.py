"""One planet's transits in one dataset: its model there, and the normal equations of its curve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel, ranges
from exofemba.transit.noise import Noise
from exofemba.transit.windows import BasisTable, Windows, usable_transits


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


@kernel
def _sum_by_transit(
    design: Array, pulled: Array, gradient: Array, change: Array, shape: Array, transit: Indices,
    terms: Array, coupling: Array, depth_weights: Array,
) -> None:  # fmt: skip
    size = len(shape)
    for i in range(len(transit)):
        n, left, plain, weighted = np.uint64(transit[i]), gradient[i], 0.0, 0.0
        for c in range(size):
            left -= pulled[i, c] * change[c]
            plain += design[i, c] * shape[c]
            weighted += pulled[i, c] * shape[c]
        for c in range(size + 1):
            terms[n, c] += design[i, c] * left
            coupling[n, c] += design[i, c] * pulled[i, size]
        depth_weights[n] += plain * weighted


@dataclass(frozen=True)
class _Rows:
    """Rows of a linear model: the design X, inv(C) X, -inv(C) times the residual, and each row's transit."""

    design: Array
    pulled: Array
    gradient: Array
    transit: Indices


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
    score, information
        The normal equations, from the transits in use.
    terms, coupling : (transits, SIZE + 1)
        For each transit, the design times the residual, and times the change that a shift in time makes. The last
        column of the design is that change, for a shift of one duration.
    depth_weights, depth_sums
        For each transit, the inverse variance of its depth, and the depth times that.
    harmonics, coherent
        Which of the noise's regressors are this planet's phase curve, and whether anything varies with its orbit.
    """

    def __init__(self, noise: Noise) -> None:
        self.noise, self.series = noise, noise.series
        self.coefficients = np.zeros(basis.SIZE)
        self.rows = self.points = np.empty(0, np.int64)
        self.model = self.detail_model = np.empty(0)
        self._basis: BasisTable | None = None
        self._parts: list[_Rows] = []
        self._moved = False
        self.harmonics: slice | None = None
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

    def linearise(self, used: Mask, *, detail: bool) -> None:
        """Form the normal equations: information = X' inv(C) X, and score = X' inv(C) times the flux lost.

        Without `detail`, binned data count by their bins' means alone.
        """
        assert self._basis is not None
        noise, windows = self.noise, self.windows
        kept = noise.keep[windows.rows] & self.usable[windows.transit]
        rows, transit = windows.rows[kept], windows.transit[kept]
        self._parts, self._log_weight = [], noise.log_weight
        if self.series.detail:
            _, offset, count = self._offsets(rows, transit)
            fine, design = (
                self._basis.design(self.coefficients, offset),
                np.zeros((len(rows), basis.SIZE + 1)),
            )
            _centre_bins(fine, count, design)
            if detail:
                _, departure, weight = noise.within(rows)
                self._parts.append(
                    _Rows(fine, fine * weight[:, None], -departure * weight, np.repeat(transit, count))
                )
        else:
            design = self._basis.design(self.coefficients, windows.offset[kept])
        pulled, weighted = noise.weigh(rows, design)
        self._parts.append(_Rows(design, pulled, -weighted, transit))

        information, gradient = np.zeros((basis.SIZE + 1,) * 2), np.zeros(basis.SIZE + 1)
        every = used[self.usable].all()
        for part in self._parts:
            counted = part.design if every else part.design * used[part.transit, None]
            information += counted.T @ part.pulled
            gradient += part.gradient @ counted
        self.information = (information + information.T)[:-1, :-1] / 2
        self.score = gradient[:-1] + self.information @ self.coefficients

    def split(self, coefficients: Array, shape: Array) -> None:
        """Share out among the transits what a curve of these `coefficients` would leave.

        Depths are of this `shape`.
        """
        size, change = (len(self.usable), basis.SIZE + 1), coefficients - self.coefficients
        self.terms, self.coupling, self.depth_weights = np.zeros(size), np.zeros(size), np.zeros(size[0])
        for part in self._parts:
            _sum_by_transit(
                part.design, part.pulled, part.gradient, change, shape, part.transit,
                self.terms, self.coupling, self.depth_weights,
            )  # fmt: skip
        self._parts = []
        # The slope was that of the last model, so it is scaled to the new depth.
        growth = min(max(coefficients @ basis.AREA / max(self.coefficients @ basis.AREA, 1e-300), 0.3), 3)
        self.terms[:, -1] *= growth
        self.coupling *= growth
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
        return abs(self.noise.log_weight - self._log_weight) > 0.015

    def pull(self) -> float:
        """How hard the residual pulls on the depth."""
        return float(self.model @ self.noise.weighted(self.rows))
