"""One planet's transits in a light curve: fitting their common shape and their times."""

from dataclasses import dataclass, field

import numpy as np

from exofemba.errors import UnmeasurableError
from exofemba.transit import basis, search, timing
from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.correlation import Bins
from exofemba.transit.curve import Ephemeris
from exofemba.transit.noise import Noise
from exofemba.transit.series import Indices, Mask, Series
from exofemba.transit.shapes import library
from exofemba.transit.windows import BasisTable, Windows, usable_transits

LONGEST_DURATION = 0.4
"""Periods. Longer transits would leave no baseline between them."""
STRONG = 30.0
"""Signal-to-noise at which a planet's own shape is worth searching with, and its ephemeris needs no grid."""
LONGEST_MOVE = 0.3
"""Durations in one round. The times are fitted by a linear model, which holds no farther."""


@kernel
def _sum_by_transit(
    design: Array, pulled: Array, gradient: Array, change: Array, shape: Array, transit: Indices, out: Array
) -> None:
    """For each transit: the design times what the `change` leaves of the gradient, then two weights.

    They are those of its depth, with the given `shape`, and of its time.
    """
    size = len(shape)
    for i in range(len(transit)):
        left, plain, weighted = gradient[i], 0.0, 0.0
        for c in range(size):
            left -= pulled[i, c] * change[c]
            plain += design[i, c] * shape[c]
            weighted += pulled[i, c] * shape[c]
        sums = out[transit[i]]
        for c in range(size + 1):
            sums[c] += design[i, c] * left
        sums[size + 1] += plain * weighted
        sums[size + 2] += design[i, size] * pulled[i, size]


@dataclass
class Fit:
    """The normal equations of the fold, and what each transit says by itself."""

    score: Array
    information: Array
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
        self._longest = LONGEST_DURATION * ephemeris.period
        self.duration = self.given_duration = min(ephemeris.duration, self._longest)
        margin = min(search.FARTHEST * self.duration, ephemeris.period / 2)
        span = (series.time[[0, -1]] + [-margin, margin] - ephemeris.epoch) / ephemeris.period
        self.number = np.arange(np.ceil(span[0]), np.floor(span[1]) + 1).astype(np.int64)
        self.predicted = ephemeris.epoch + self.number * ephemeris.period
        self.centres = self.predicted + ephemeris.departures(self.number)
        self.lone = np.zeros(len(self.number), dtype=bool)
        self.usable = usable_transits(self.series, self.centres, self.duration)
        if not self.usable.any():
            raise UnmeasurableError("no transit falls on usable data")
        self.used = self.usable
        self.searched = ephemeris.times is not None
        self.times_vary = False
        self.coefficients = self.template = np.zeros(basis.SIZE)
        self._harmonics = timing.harmonics(self.predicted)
        self._basis = BasisTable(self.duration, series.exposure)
        self._place()
        self.model = np.zeros(len(self.model_rows))
        self.snr = self._last_pull = self._size = 0.0
        self.fit: Fit

    @property
    def depth(self) -> float:
        return float(basis.CENTRE @ self.template)

    @property
    def sparse(self) -> bool:
        """Whether the stretches between transits are long enough to learn the noise from."""
        return self.ephemeris.period - 2 * self.duration > 1.5 * self.series.order * self.series.exposure

    def _place(self) -> None:
        """Find the cadences around the present transit times."""
        if self._basis.duration != self.duration:
            self._basis = BasisTable(self.duration, self.series.exposure)
        reach = min(self._basis.reach, self.ephemeris.period / 2)
        self._windows = Windows.around(self.series, self.series.observed, self.centres, reach)
        self.model_rows = self._windows.rows
        self._settled = False

    def _remodel(self, noise: Noise, centres: Array | None = None) -> None:
        """Bring the residual into line with the coefficients and, if given, with new transit times."""
        change = np.zeros(len(self.series.time))
        change[self.model_rows] = -self.model
        if centres is not None:
            self.centres = centres
            usable = usable_transits(self.series, self.centres, self.duration)
            if usable.any():
                self.usable, self.used = usable, usable & (self.used | ~self.usable)
            self._place()
        self.model = self._basis.curve(self.coefficients, self._windows.offset)
        change[self.model_rows] += self.model
        rows = self.model_rows if centres is None else np.flatnonzero(change != 0)
        noise.change(rows, change[rows])

    def first_look(self, noise: Noise) -> tuple[float, float]:
        """The depth and signal-to-noise of a typical transit where the ephemeris puts it, before it is modelled."""
        centres = self.centres[self.usable]
        bins = Bins.around(noise, centres, np.zeros(len(centres), dtype=np.int64), self.duration, 0)
        product, weight = (float(values[0, 0]) for values in bins.correlate(library().typical))
        return max(product / weight, 0.1 / np.sqrt(weight)), product / np.sqrt(weight)

    def start(self, noise: Noise) -> None:
        depth, self.snr = self.first_look(noise)
        # On a smooth star only a transit's edges count, and a typical transit can miss those of a huge eclipse.
        middle = self.model_rows[np.abs(self._windows.offset) < self.duration / 4]
        plain_depth = -noise.residual[middle].sum() / max(len(middle), 1)
        if max(self.snr, plain_depth * np.sqrt(noise.weight.max())) > STRONG:
            noise.relevel()
            self.update(noise, free=False)
        else:
            self.coefficients = self.template = depth * library().typical
            self._remodel(noise)

    def _pull(self, noise: Noise) -> float:
        """How hard the residual pulls on the depth."""
        return float(self.model @ noise.weighted(self.model_rows))

    def stale(self, noise: Noise) -> bool:
        """Whether the last fit no longer holds, since this planet has moved or the residual under it has changed."""
        return (
            not self._settled
            or abs(self._pull(noise) - self._last_pull) > (0.15 + 2e-4 * self.snr) * self._size
        )

    def refresh(self, noise: Noise, *, free: bool) -> None:
        if self.stale(noise):
            self.update(noise, free=free)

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

    def update(self, noise: Noise, *, free: bool) -> None:
        """Refit the shape. Only when `free` may the times, the duration and the choice of transits change."""
        windows, before = self._windows, self.coefficients
        kept = noise.keep[windows.rows] & self.usable[windows.transit]
        rows, transit = windows.rows[kept], windows.transit[kept]
        design = self._basis.design(before, windows.offset[kept])
        pulled = noise.weigh_columns(rows, design)
        gradient = -noise.weighted(rows)

        used = self.used[transit]
        counted = design if used.all() else design * used[:, None]
        information = (counted.T @ pulled)[:-1, :-1]
        # The mean of each stretch is fitted too, which matters for a star with no slow variability.
        level = (np.sqrt(noise.weight)[self.series.stretch[rows]] @ counted)[:-1] * noise.taps.sum()
        information = (information + information.T) / 2 - np.outer(level, level) / noise.counts.sum()
        if not library().typical @ information @ library().typical > 0:
            raise UnmeasurableError("no usable data in transit")
        score = (gradient @ counted)[:-1] + information @ before
        self.snr, log_duration = self._match_template(score, information)

        change, shape = self.coefficients - before, self.coefficients / self.depth
        sums = np.zeros((len(self.centres), basis.SIZE + 3))
        _sum_by_transit(design, pulled, gradient, change, shape, transit, sums)
        terms, depth_weights, shift_weights = (
            sums[:, :-3],
            np.maximum(sums[:, -2], 1e-100),
            np.maximum(sums[:, -1], 1e-100),
        )
        # The slope was that of the earlier curve, so it is scaled to the new depth.
        growth = np.clip(self.coefficients @ basis.AREA / max(before @ basis.AREA, 1e-300), 0.3, 3)
        shift_weights *= growth**2
        limit = np.clip(4 / np.sqrt(shift_weights), 0.2, 1e3)
        steps = np.clip(growth * sums[:, -3] / shift_weights, -limit, limit)
        self.fit = Fit(
            score,
            information,
            residual_terms=terms,
            depths=self.depth + terms @ shape / depth_weights,
            depth_weights=depth_weights,
            shifts=(self.centres - self.predicted) / self.duration + steps,
            shift_weights=shift_weights,
        )
        self._settled = free and change @ information @ change < 12 + 0.02 * self.snr**2
        self._remodel(noise, self._loosen(log_duration, free=free))
        self._size = np.sqrt(abs(self.coefficients @ information @ self.coefficients))
        self._last_pull = self._pull(noise)

    def _loosen(self, log_duration: float, *, free: bool) -> Array | None:
        """Change the choice of transits and the duration where it matters; return new times if any are needed."""
        fit, centres = self.fit, None
        if free and ((ordinary := self._ordinary()) != self.used).any():
            self.used, self._settled = ordinary, False
        if self.ephemeris.times is None and self.searched:
            weights = fit.shift_weights * self.used
            times = timing.refine(self._harmonics, fit.shifts, weights, self.lone & self.used)
            now = (self.centres - self.predicted) / self.duration
            gain = float(weights @ ((fit.shifts - now) ** 2 - (fit.shifts - times.shifts) ** 2))
            fit.freedom, self.times_vary = times.freedom - gain, times.vary
            if free and weights @ (times.shifts - now) ** 2 > 3 + 4e-4 * self.snr**2:
                centres = (
                    self.centres + np.clip(times.shifts - now, -LONGEST_MOVE, LONGEST_MOVE) * self.duration
                )
        if free and abs(log_duration) > 0.04 + 2.5 / max(self.snr, 1):
            longest = min(3 * self.given_duration, self._longest)
            duration = float(np.clip(self.duration * np.exp(log_duration), self.given_duration / 3, longest))
            factor = duration / self.duration
            if abs(np.log(factor)) > 0.02:
                self.coefficients = basis.rescaled(self.coefficients, factor)
                self.duration, self.template = duration, basis.rescaled(self.template, factor)
                return self.centres if centres is None else centres
        return centres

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

    def _placed(self) -> Mask:
        """The transits that are plainly where the ephemeris puts them."""
        fit = self.fit
        precise = fit.depth_weights * self.depth**2 > 10**2
        return precise & (np.abs(fit.depths / self.depth - 1) < 0.15) & (np.abs(fit.shifts) < 0.05)

    def search(self, noise: Noise) -> bool:
        """Look for the transits afresh and move there. Return whether they were far from the ephemeris."""
        strong = self.snr > STRONG
        own = self.template / self.depth if strong else None
        noise.change(self.model_rows, -self.model)
        self.model = np.zeros(len(self.model))
        placed = self._placed() if strong else np.zeros_like(self.usable)
        steady = bool(placed[self.usable].mean() > 0.9)
        found = search.search(
            noise, self.predicted, self.ephemeris.period, self.duration, own, placed, steady
        )
        self.searched, self.lone, self._settled = True, found.lone, False
        centres, far = self.predicted + found.shifts, found.drifts or bool(found.lone.any())
        off = found.duration != self.duration or np.abs(centres - self.centres).max() > 0.12 * self.duration
        if far or off or not strong:
            self.used = self.usable
            self.duration = min(found.duration, self._longest)
            self.coefficients = self.template = found.depth * found.shape
            self._remodel(noise, centres)
        else:
            self._remodel(noise)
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
