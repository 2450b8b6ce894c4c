"""One planet's transits in a light curve: cutting them out, and fitting their common shape and their times."""

from dataclasses import dataclass, field

import numpy as np

from exofemba.errors import UnmeasurableError
from exofemba.transit import basis, search, timing
from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.curve import Ephemeris
from exofemba.transit.noise import Noise
from exofemba.transit.series import Indices, Mask, Series
from exofemba.transit.shapes import library

LONGEST_DURATION = 0.4
"""Periods. Longer transits would leave no baseline between them."""
STRONG = 30.0
"""Signal-to-noise at which a planet's own shape is worth searching with, and its ephemeris needs no grid."""
_TABLE_ROWS = 256


@kernel
def _interpolate(table: Array, position: Array, out: Array) -> None:
    """Rows of `table` at |position|. Its last column is an odd function, and the others are even."""
    for i in range(len(position)):
        at = min(abs(position[i]), len(table) - 1.000001)
        row = int(at)
        for c in range(table.shape[1]):
            out[i, c] = table[row, c] + (at - row) * (table[row + 1, c] - table[row, c])
        if position[i] < 0:
            out[i, -1] = -out[i, -1]


@dataclass(frozen=True)
class Windows:
    """The cadences around each transit, laid end to end."""

    rows: Indices
    transit: Indices
    offset: Array
    """Days from mid-transit."""

    @classmethod
    def around(cls, series: Series, keep: Mask, centres: Array, reach: float) -> "Windows":
        first, last = np.searchsorted(series.time, [centres - reach, centres + reach])
        first[1:] = np.maximum(first[1:], np.maximum.accumulate(last)[:-1])
        counts = np.maximum(last - first, 0)
        transit = np.repeat(np.arange(len(centres)), counts)
        rows = np.arange(len(transit)) + (first + counts - np.cumsum(counts))[transit]
        kept = keep[rows]
        rows, transit = rows[kept], transit[kept]
        return cls(rows, transit, series.time[rows] - centres[transit])


@dataclass
class Fit:
    """The normal equations of the fold, and what each transit says by itself."""

    score: Array
    information: Array
    snr: float
    residual_terms: Array = field(repr=False)
    """(transits, SIZE): each transit's share of the score that the fitted curve leaves over."""
    depths: Array = field(repr=False)
    depth_weights: Array = field(repr=False)
    shifts: Array = field(repr=False)
    shift_weights: Array = field(repr=False)
    freedom: float = 0.0
    """The chi-squared that fitting the times has won from noise, less what it has yet to win."""


class Fold:
    """The state of one planet's fit. `model` is the flux that it takes away at `model_rows`."""

    def __init__(self, series: Series, ephemeris: Ephemeris) -> None:
        self.series, self.ephemeris = series, ephemeris
        self.duration = self.given_duration = min(ephemeris.duration, LONGEST_DURATION * ephemeris.period)
        margin = min(search.FARTHEST * self.duration, ephemeris.period / 2)
        span = (series.time[[0, -1]] + [-margin, margin] - ephemeris.epoch) / ephemeris.period
        self.number = np.arange(np.ceil(span[0]), np.floor(span[1]) + 1).astype(np.int64)
        self.predicted = ephemeris.epoch + self.number * ephemeris.period
        self.centres = self.predicted + ephemeris.departures(self.number)
        self.lone = np.zeros(len(self.number), dtype=bool)
        self.usable = self._usable()
        if not self.usable.any():
            raise UnmeasurableError("no transit falls on usable data")
        self.used = self.usable
        self.searched = ephemeris.times is not None
        self.times_vary = False
        self.coefficients = self.template = np.zeros(basis.SIZE)
        self._harmonics = timing.harmonics(self.predicted)
        self.fit: Fit
        self._place()

    @property
    def depth(self) -> float:
        return float(basis.CENTRE @ self.template)

    @property
    def sparse(self) -> bool:
        """Whether the stretches between transits are long enough to learn the noise from."""
        return self.ephemeris.period - 2 * self.duration > 1.5 * self.series.order * self.series.exposure

    def _usable(self) -> Mask:
        """Transits with data inside and a baseline on both sides or, if there is none such, on one."""
        series, half = self.series, self.duration / 2 + self.series.exposure / 4
        inside = Windows.around(series, series.observed, self.centres, half)
        stretch = series.stretch[inside.rows]
        margin, centre = half + series.exposure, self.centres[inside.transit]
        before = series.time[series.bounds[stretch]] < centre - margin
        after = series.time[series.bounds[stretch + 1] - 1] > centre + margin
        good = before & after if (before & after).any() else before | after
        return np.bincount(inside.transit[good], minlength=len(self.centres)) > 0

    def _place(self) -> None:
        """Lay the basis, integrated over the exposure, on the cadences around the present transit times."""
        exposure = self.series.exposure / self.duration
        self._step = (basis.REACH + exposure / 2) / (_TABLE_ROWS - 1)
        self._table = np.zeros((_TABLE_ROWS, basis.SIZE + 1))
        self._table[:, :-1] = basis.exposed(np.arange(_TABLE_ROWS) * self._step, exposure)
        reach = min(self._step * (_TABLE_ROWS - 1) * self.duration, self.ephemeris.period / 2)
        self._windows = Windows.around(self.series, self.series.observed, self.centres, reach)
        self.model_rows = self._windows.rows
        self.model = self._design(self._windows.offset, self.coefficients)[:, :-1] @ self.coefficients

    def _design(self, offset: Array, curve: Array) -> Array:
        """The basis at each `offset`, then the change in `curve` as its transit moves later."""
        self._table[1:, -1] = -np.gradient(self._table[:, :-1] @ curve, self._step)[1:]
        design = np.empty((len(offset), basis.SIZE + 1))
        _interpolate(self._table, offset / (self.duration * self._step), design)
        return design

    def _move(self, centres: Array) -> None:
        self.centres = centres
        usable = self._usable()
        if usable.any():
            self.usable, self.used = usable, usable & (self.used | ~self.usable)
        self._place()

    def _match_template(self, score: Array, information: Array) -> tuple[float, float]:
        """Set the template from the library, and the model from it; return its signal-to-noise and log duration."""
        shapes = library()
        weight = np.einsum("ij,ij->i", shapes.shapes @ information, shapes.shapes) + 1e-300
        z = shapes.shapes @ score / np.sqrt(np.abs(weight))
        log_posterior = shapes.log_prior + np.maximum(z, 0) ** 2 / 2
        posterior = np.exp(log_posterior - log_posterior.max())
        posterior /= posterior.sum()
        self.template = (posterior * np.maximum(z, 0.1) / np.sqrt(np.abs(weight))) @ shapes.shapes
        stiffness = np.eye(basis.SIZE) / (0.04 * self.depth) ** 2
        self.coefficients = self.template + np.linalg.solve(
            information + stiffness, score - information @ self.template
        )
        return float(posterior @ z), float(posterior @ shapes.log_duration)

    def update(self, noise: Noise, weighted: Array, *, free: bool) -> bool:
        """Refit to the `weighted` residual of all the models. Return whether another round is needed.

        Only when `free` may the times, the duration and the choice of transits change.
        """
        windows, before = self._windows, self.coefficients
        kept = noise.keep[windows.rows] & self.usable[windows.transit]
        rows, transit = windows.rows[kept], windows.transit[kept]
        full_design = self._design(windows.offset, before)
        design = full_design if kept.all() else full_design[kept]
        pulled = noise.weigh_columns(rows, design)
        gradient = -weighted[rows]

        used = self.used[transit]
        counted = design[:, :-1] if used.all() else design[:, :-1] * used[:, None]
        information = counted.T @ pulled[:, :-1]
        # The mean of each stretch is fitted too, which matters for a star with no slow variability.
        level = np.sqrt(noise.weight[self.series.stretch[rows]]) @ counted * noise.taps.sum()
        information = (information + information.T) / 2 - np.outer(level, level) / noise.counts.sum()
        if not library().typical @ information @ library().typical > 0:
            raise UnmeasurableError("no usable data in transit")
        score = gradient @ counted + information @ before
        snr, log_duration = self._match_template(score, information)
        self.model = full_design[:, :-1] @ self.coefficients

        gradient -= pulled[:, :-1] @ (self.coefficients - before)
        shape = self.coefficients / self.depth

        def by_transit(values: Array) -> Array:
            return np.bincount(transit, values, len(self.centres))

        starts = np.flatnonzero(np.diff(transit, prepend=-1))
        terms = np.zeros((len(self.centres), basis.SIZE + 1))
        terms[transit[starts]] = np.add.reduceat(design * gradient[:, None], starts)
        depth_weights = np.maximum(by_transit((design[:, :-1] @ shape) * (pulled[:, :-1] @ shape)), 1e-100)
        shift_weights = np.maximum(by_transit(design[:, -1] * pulled[:, -1]), 1e-100)
        limit = np.maximum(4 / np.sqrt(shift_weights), 0.2)
        self.fit = Fit(
            score, information, snr,
            residual_terms=terms[:, :-1],
            depths=self.depth + terms[:, :-1] @ shape / depth_weights,
            depth_weights=depth_weights,
            shifts=(self.centres - self.predicted) / self.duration + np.clip(terms[:, -1] / shift_weights, -limit, limit),
            shift_weights=shift_weights,
        )  # fmt: skip
        change = self.coefficients - before
        tolerance = 1 + 2e-4 * snr**2
        unsettled = bool(change @ information @ change > 4 * tolerance + 0.02 * snr**2 * (snr < 100))
        return self._loosen(log_duration, tolerance, free=free) or unsettled

    def _loosen(self, log_duration: float, tolerance: float, *, free: bool) -> bool:
        """Change the choice of transits, their times and the duration where it matters; say whether any did."""
        fit, centres, changed = self.fit, self.centres, False
        if free and (ordinary := self._ordinary()).sum() != self.used.sum():
            self.used, changed = ordinary, True
        if self.ephemeris.times is None:
            weights = fit.shift_weights * self.used
            times = timing.refine(self._harmonics, fit.shifts, weights, self.lone & self.used)
            now = (self.centres - self.predicted) / self.duration
            gain = float(weights @ ((fit.shifts - now) ** 2 - (fit.shifts - times.shifts) ** 2))
            fit.freedom, self.times_vary = times.freedom - gain, times.vary
            if free and weights @ (times.shifts - now) ** 2 > 2 * tolerance:
                centres = self.predicted + times.shifts * self.duration
        if free and abs(log_duration) > 0.04 + 2.5 / max(fit.snr, 1):
            longest = min(3 * self.given_duration, LONGEST_DURATION * self.ephemeris.period)
            duration = float(np.clip(self.duration * np.exp(log_duration), self.given_duration / 3, longest))
            if abs(np.log(duration / self.duration)) > 0.02:
                self._restart(centres, duration, self.depth, library().typical)
                return True
        if centres is not self.centres:
            self._move(centres)
            return True
        return changed

    def _restart(self, centres: Array, duration: float, depth: float, shape: Array) -> None:
        self.duration = min(duration, LONGEST_DURATION * self.ephemeris.period)
        self.coefficients = self.template = depth * shape
        self._move(centres)

    def _ordinary(self) -> Mask:
        """The usable transits, less the few whose depths are wild: artefacts, or transits that were elsewhere."""
        if self.usable.sum() < 5:
            return self.usable
        depths, weights = self.fit.depths[self.usable], self.fit.depth_weights[self.usable]
        order = np.argsort(depths)
        median = depths[order][np.searchsorted(np.cumsum(weights[order]), weights.sum() / 2)]
        z = np.abs(self.fit.depths - median) * np.sqrt(self.fit.depth_weights)
        scale = max(np.sort(z[self.usable])[int(0.7 * len(depths))] / 1.04, 1)
        return self.usable & ((z < 4.5 * scale) | (np.abs(self.fit.depths - median) < 0.1 * median))

    def search(self, noise: Noise, residual: Array) -> bool:
        """Look for the transits in `residual`, from which this planet's model has been taken, and move there.

        Return whether they were far from the ephemeris.
        """
        alone = residual.copy()
        alone[self.model_rows] -= self.model
        strong = self.fit.snr > STRONG
        own = self.template / self.depth if strong else None
        weighted = noise.weigh(alone).values
        found = search.search(noise, weighted, self.predicted, self.ephemeris.period, self.duration, own)
        self.searched, self.lone = True, found.lone
        centres, far = self.predicted + found.shifts, found.drifts or bool(found.lone.any())
        if (
            far
            or found.duration != self.duration
            or np.abs(centres - self.centres).max() > 0.12 * self.duration
        ):
            self.used = self.usable
            self._restart(centres, found.duration, found.depth, found.shape)
        elif not strong:
            self._move(centres)
        return far

    def slack(self) -> Array:
        """How wrong the model may be at `model_rows` without the data being at fault."""
        edge = np.abs(self._windows.offset) > 0.3 * self.duration
        return self.depth * (np.where(edge, 1.0, 0.25) if self.searched else np.full(len(edge), 4.0))

    def vicinity(self) -> Indices:
        """The cadences that a transit may touch, were its time and duration a little off."""
        reach = min(0.8 * self.duration, 0.55 * self.duration + 0.03 * self.ephemeris.period)
        return Windows.around(
            self.series, self.series.observed, self.centres, reach + self.series.exposure / 2
        ).rows
