"""One planet's transits in one dataset: its model there, and the normal equations of its curve."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel, ranges
from exofemba.transit.noise import Noise
from exofemba.transit.windows import BasisTable, Windows, usable_transits

REWEIGHED = 0.015
"""The relative change of the noise's variance that calls for new normal equations."""
MANY_CADENCES, FEW_CADENCES, SMALL_MOVE = 4000, 0.01, 0.1
"""Over so many cadences, the information stays as it was if this share of them come or go, or if the times
move by this many cadences."""
SAME_CURVE, SAME_CURVE_SHARE = 12.0, 0.002
"""Its slope stays, if the curve changes by this chi-squared plus this share of its own."""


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
def _add_by_transit(left: Array, right: Array, transit: Indices, out: Array) -> None:
    """Add each row's outer product to its transit's matrix. Up to four rows of one transit are taken at a time."""
    a, last = 0, len(transit) - 1
    while a <= last:
        n = transit[a]
        b = a + (a < last and transit[a + 1] == n)
        c = b + (b < last and transit[b + 1] == n)
        d = c + (c < last and transit[c + 1] == n)
        for j in range(left.shape[1]):
            p, q, r, s = left[a, j], left[b, j] * (b - a), left[c, j] * (c - b), left[d, j] * (d - c)
            for k in range(right.shape[1]):
                out[n, j, k] += p * right[a, k] + q * right[b, k] + r * right[c, k] + s * right[d, k]
        a = d + 1


@dataclass(frozen=True)
class _Curvature:
    """Each usable transit's X' inv(C) X, which is most of the cost of a fit, and all that it depends on."""

    grams: Array
    coefficients: Array
    """Of the curve whose slope is the last column of X."""
    centres: Array
    usable: Mask
    count: int
    """Of the cadences in use."""
    log_weight: float
    inputs: tuple[object, ...]
    """The basis, the filter and the regressors."""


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
        self._curvature: _Curvature | None = None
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

    def _inputs(self) -> tuple[object, ...]:
        return self._basis, self.noise.covariance, self.noise.regressors

    def _still_holds(self, known: _Curvature, count: int) -> bool:
        """Whether the transits are many, and they and their noise have changed too little to tell in the sum."""
        if self.series.detail or count < MANY_CADENCES or known.inputs != self._inputs():
            return False
        signal = known.coefficients @ self.information @ known.coefficients
        return bool(
            not self.reweighed()
            and abs(count - known.count) < FEW_CADENCES * count
            and np.array_equal(known.usable, self.usable)
            and np.abs(known.centres - self._centres).max() < SMALL_MOVE * self.series.cadence
            and self.distance(known.coefficients) < SAME_CURVE + SAME_CURVE_SHARE * signal
        )

    def linearise(self, used: Mask, *, detail: bool) -> None:
        """Form the normal equations: information = X' inv(C) X, and score = X' inv(C) times the flux lost.

        Without `detail`, binned data count by their bins' means alone.
        """
        assert self._basis is not None
        noise, windows, known = self.noise, self.windows, self._curvature
        kept = noise.keep[windows.rows] & self.usable[windows.transit]
        rows, transit = windows.rows[kept], windows.transit[kept]
        slot, size = (self.usable.cumsum() - 1)[transit], (np.count_nonzero(self.usable), basis.SIZE + 1)
        if afresh := not (known and self._still_holds(known, len(rows))):
            state = self.coefficients, self._centres, self.usable, len(rows), noise.log_weight, self._inputs()
            known = self._curvature = _Curvature(np.zeros((*size, size[1])), *state)
        assert known is not None
        gradients = np.zeros((size[0], 1, size[1]))
        if self.series.detail:
            _, offset, count = self._offsets(rows, transit)
            fine, design = self._basis.design(known.coefficients, offset), np.zeros((len(rows), size[1]))
            _centre_bins(fine, count, design)
            if detail:
                (_, departure, weight), own = noise.within(rows), slot.repeat(count)
                _add_by_transit(fine * weight[:, None], fine, own, known.grams)
                _add_by_transit((departure * weight)[:, None], fine, own, gradients)
        else:
            design = self._basis.design(known.coefficients, windows.offset[kept])
        if afresh:
            _add_by_transit(noise.weigh(rows, design), design, slot, known.grams)
        _add_by_transit(noise.levelled(rows)[:, None], design, slot, gradients)

        counted, self._gradients = used[self.usable] * 1.0, -gradients[:, 0]
        information = (counted @ known.grams.reshape(size[0], size[1] ** 2)).reshape(size[1], size[1])
        self.information = (information + information.T)[:-1, :-1] / 2
        self.score = (counted @ self._gradients)[:-1] + self.information @ self.coefficients

    def split(self, coefficients: Array, shape: Array) -> None:
        """Share out among the transits what a curve of these `coefficients` would leave.

        Depths are of this `shape`.
        """
        assert self._curvature is not None
        grams, size = self._curvature.grams, (len(self.usable), basis.SIZE + 1)
        self.terms, self.coupling, self.depth_weights = np.zeros(size), np.zeros(size), np.zeros(size[0])
        taken, weighted = (np.array([coefficients - self.coefficients, shape]) @ grams[:, :-1]).swapaxes(0, 1)
        # The slope was that of an earlier model, so it is scaled to the new depth.
        before = max(self._curvature.coefficients @ basis.AREA, 1e-300)
        growth = min(max(coefficients @ basis.AREA / before, 0.3), 3)
        self.terms[self.usable], self.coupling[self.usable] = self._gradients - taken, growth * grams[:, -1]
        self.depth_weights[self.usable] = weighted[:, :-1] @ shape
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
        return not self._curvature or abs(self.noise.log_weight - self._curvature.log_weight) > REWEIGHED

    def pull(self) -> float:
        """How hard the residual pulls on the depth."""
        return float(self.model @ self.noise.weighted(self.rows))
