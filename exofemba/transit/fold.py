"""One planet's transits in all of a star's datasets: fitting their common shape and their times."""

from collections.abc import Sequence
from functools import reduce

import numpy as np

from exofemba.errors import UnmeasurableError
from exofemba.transit import basis, timing
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import identity
from exofemba.transit.faint_timing import Average, average_over_timings
from exofemba.transit.guess import LONGEST_DURATION, Guess
from exofemba.transit.lines import EPHEMERIS_ERROR, FARTHEST
from exofemba.transit.noise import Noise
from exofemba.transit.shapes import generic, match
from exofemba.transit.track import Track

NO_DATA = "no transit falls on usable data"
VISIBLE, STRONG = 4.5, 30.0
"""Signal-to-noise. Between these, timing variations are averaged over; above, they are fitted."""
SETTLED, SETTLED_SHARE = 12.0, 0.02
"""A curve has converged if it changes by less than this chi-squared, plus this share of its own."""
WORTH_MOVING, COARSE_SHARE, FINE_SHARE = 3.0, 4e-4, 3e-5
"""Times move to gain this chi-squared, plus a share of the signal's. Sharp edges allow a smaller one."""
STALE_PULL = 0.15
"""Standard deviations of the depth, by which a change of the residual calls for a new fit."""
LONGEST_MOVE = 0.3
"""Durations in one round. The times are fitted by a linear model, which holds no farther."""
SHAPE_ERROR, DILUTION_ERROR = 0.04, 0.3
"""Depths: how far a dataset's curve may be from the generic transit, coefficient by coefficient and as a whole."""
DURATION_RANGE = 3.0
"""The factor by which one attempt may change the duration."""
ALIGNING_ROUNDS, ALIGNED = 8, 0.015
"""The most rounds of rough alignment, and the mean move, in durations, that ends them."""
OUTLYING_DEPTH, CLOSE_DEPTH = 4.5, 0.1
"""A transit is left out if its depth is both this many standard deviations and this share from the median."""
LEAST_SHARE = 0.02
"""The smallest `Fold.shift_share`, which is a difference of two sums and no more precise than this."""
FEWEST_TO_COMPARE = 5
"""Transits."""


class Fold:
    """The state of one planet's fit.

    Attributes
    ----------
    number, predicted, centres
        For consecutive transits: periods from the epoch, the time on the guess's straight line, and the time in use.
    usable, used, misplaced
        Which have data, which are in the fit, and which keep a time of their own.
    template, snr, log_stretch
        The generic transit that fits best, its signal-to-noise, and the log of its duration over `duration`.
    depths, depth_weights, shifts, shift_weights
        What each transit says by itself, with inverse variances. Shifts are durations from `predicted`.
    shift_share
        As for a `Track`.
    times, average
        The smoothed shifts and, for a faint planet, the integral over timing variations.
    eclipse_phase, eclipse
        Of the secondary eclipse, if one is modelled, and its own fold, if it has one.
    searched, varies, fixed
        Whether the transits have been located, whether their times leave a straight line, and whether those are given.
    aligned, settled, converging
        Whether the times are near enough for the full fit, whether that fit holds, and whether its curve still moves.
    """

    def __init__(self, guess: Guess, number: Indices, noises: Sequence[Noise]) -> None:
        self.guess, self.number, self.noises = guess, number, noises
        ephemeris = guess.ephemeris
        self.period, self.duration = ephemeris.period, ephemeris.duration
        self.predicted = ephemeris.epoch + number * self.period
        self.tracks = [Track(noise) for noise in noises]
        self.usable = self.used = self.misplaced = np.zeros(len(number), dtype=bool)
        self.place(guess.centres(number))
        self.sharp = any(noise.series.detail or not noise.series.long for noise in noises)
        self.template = np.zeros(basis.SIZE)
        self.searched, self.varies, self.fixed = (
            not guess.search,
            bool(ephemeris.times),
            guess.times_weight == np.inf,
        )
        self.snr = self.log_stretch = self._last_pull = 0.0
        self.fitted = self.aligned = self.converging = self.inverted = self._averaged = False
        self.average: Average | None = None
        self.eclipse: Fold | None = None
        self.eclipse_phase = np.nan

    @property
    def depth(self) -> float:
        return float(basis.CENTRE @ self.template)

    @property
    def information(self) -> Array:
        return sum((track.information for track in self.tracks[1:]), self.tracks[0].information)

    @property
    def lateness(self) -> Array:
        """Durations by which the centres in use follow the predicted times."""
        return (self.centres - self.predicted) / self.duration

    def place(self, centres: Array) -> None:
        """Move the transits. The models follow at the next `remodel`."""
        self.centres, self.settled = centres, False
        for track in self.tracks:
            track.place(centres, self.duration, self.period)
        usable = reduce(np.logical_or, [track.usable for track in self.tracks])
        self.usable, self.used = usable, usable & (self.used | ~self.usable)

    def remodel(self, curves: Sequence[Array]) -> None:
        for track, coefficients in zip(self.tracks, curves, strict=True):
            track.remodel(coefficients)

    def assume(self, template: Array) -> None:
        self.template = template
        self.remodel([template] * len(self.tracks))

    def update(self, *, free: bool, rough: bool = False) -> None:
        """Refit the shape. Only when `free` may the times, the duration and the choice of transits change.

        A `rough` fit is of the generic shapes alone, to the bins' means alone.
        """
        for track in self.tracks:
            track.linearise(self.used, detail=not rough)
        self._match_template()
        curves = [self.template if rough else self._curve_of(track) for track in self.tracks]
        change = sum(track.distance(curve) for track, curve in zip(self.tracks, curves, strict=True))
        self.converging = change > SETTLED + SETTLED_SHARE * self.snr**2
        self._split(curves)
        self.fitted, self.settled = True, False
        if self.searched:
            self._fit_times()
        self.remodel(self._revised(curves) if free else curves)
        self._last_pull = self._pull()

    def refresh(self, *, free: bool) -> None:
        """Refit the transit and its eclipse, where their last fits no longer hold."""
        for one in (self, self.eclipse):
            if one and one.stale():
                one.update(free=free)

    def revise(self) -> None:
        """Do what a free `update` would have done after the last fit."""
        before, centres = [track.coefficients for track in self.tracks], self.centres
        self._fit_times()
        curves = self._revised(before)
        if curves is not before or self.centres is not centres:
            self.remodel(curves)
            self._last_pull = self._pull()

    def _pull(self) -> float:
        return sum(track.pull() for track in self.tracks)

    def stale(self) -> bool:
        """Whether the last fit no longer holds, since this planet has moved or the noise under it has changed."""
        if not self.settled or any(track.reweighed() for track in self.tracks):
            return True
        return abs(self._pull() - self._last_pull) / max(self.snr, 1) > STALE_PULL + 2e-4 * self.snr

    def align(self) -> None:
        """Bring the times and the duration near their best, by generic shapes and the bins' means.

        A free curve takes the shape of a misaligned fold, and sharp edges give tiny steps, so the full fit converges
        only from close by. It needs no such help where the exposures are long and the transits faint or in place.
        """
        if not self.sharp and (self.aligned or self.fixed or self.snr <= STRONG):
            return
        for _ in range(0 if self.aligned else ALIGNING_ROUNDS):
            centres, duration = self.centres, self.duration
            self.update(free=True, rough=True)
            if self.is_near(centres, duration):
                break
        self.update(free=True)

    def is_near(self, centres: Array, duration: float) -> bool:
        return self.duration == duration and bool(np.abs(self.centres - centres).mean() < ALIGNED * duration)

    def _match_template(self) -> None:
        score, information = sum(track.score for track in self.tracks), self.information
        if not generic().typical @ information @ generic().typical > 0:
            raise UnmeasurableError(NO_DATA)
        self.template, self.snr, self.log_stretch = match(np.asarray(score), information)

    def _curve_of(self, track: Track) -> Array:
        """The posterior mean of one dataset's curve, under a normal prior around the template."""
        spread = (SHAPE_ERROR * self.depth) ** 2 * identity(basis.SIZE)
        if len(self.tracks) > 1:
            spread += DILUTION_ERROR**2 * np.outer(self.template, self.template)
        left = track.score - track.information @ self.template
        return self.template + np.linalg.solve(
            spread @ track.information + identity(basis.SIZE), spread @ left
        )

    def _split(self, curves: Sequence[Array]) -> None:
        """Each transit's own depth and shift: one Gauss-Newton step from the common curve."""
        sums, kept = np.zeros((4, len(self.number))), 0.0
        for track, curve in zip(self.tracks, curves, strict=True):
            track.split(curve, self.template / self.depth)
            sums += track.depth_sums, track.terms[:, -1], track.depth_weights, track.coupling[:, -1]
            kept += track.shift_share * np.maximum(track.coupling[:, -1], 0).sum()
        self.depth_weights, self.shift_weights = np.maximum(sums[2:], 1e-100)
        limit = (4 / np.sqrt(self.shift_weights)).clip(0.2, 1e3)  # the linear model's reach, or four sigma
        self.depths = sums[0] / self.depth_weights
        steps = (sums[1] / self.shift_weights).clip(-limit, limit)
        self.shift_share = min(max(kept / self.shift_weights.sum(), LEAST_SHARE), 1)
        if self.shift_share < 0.99:  # the regressors have taken up the rest of any common shift
            weights = self.shift_weights * self.used
            steps += (1 / self.shift_share - 1) * (weights @ steps) / weights.sum()
        self.shifts = self.lateness + steps

    def smoothed_times(self, variance_scale: float = 1.0) -> timing.Times:
        weights, line_error = (
            self.shift_weights * self.used / variance_scale,
            FARTHEST if self.varies else EPHEMERIS_ERROR,
        )
        flexible = self.varies or (self.snr > STRONG and not self.guess.eclipse)
        # A filter that has learned something periodic leaves their weights right for a common shift alone.
        singly = not any(track.coherent and track.series.foresees(self.period) for track in self.tracks)
        return timing.fit_times(
            self.shifts, weights, self.misplaced & self.used, line_error, flexible=flexible, singly=singly
        )

    def _fit_times(self) -> None:
        # The user's times stand if they are much more precise than these data's, and so came from others.
        self.fixed = self.guess.times_weight * self.duration**2 > 4 * self.shift_weights[self.used].max()
        self.times = timing.Times(self.lateness, 0.0) if self.fixed else self.smoothed_times()

    def _revised(self, curves: Sequence[Array]) -> Sequence[Array]:
        """Change the choice of transits, their times and the duration where it matters; return the curves to go on."""
        step, duration = self.times.shifts - self.lateness, self._better_duration()
        gain, ordinary = (self.shift_weights * self.used) @ step**2, self._ordinary(step)
        self.settled, self.used = not self.converging and np.array_equal(ordinary, self.used), ordinary
        moves = gain > WORTH_MOVING + (FINE_SHARE if self.sharp else COARSE_SHARE) * self.snr**2
        if not moves and duration == self.duration:
            return curves
        centres = self.centres + moves * np.clip(step, -LONGEST_MOVE, LONGEST_MOVE) * self.duration
        if duration != self.duration:
            self.template, *curves = (
                basis.rescaled(c, duration / self.duration) for c in (self.template, *curves)
            )
            self.duration = duration
        self.place(centres)
        return curves

    def _better_duration(self) -> float:
        """The unit of time need only be near the duration, so small or doubtful changes are not made."""
        if abs(self.log_stretch) < 0.04 + 2.5 / max(self.snr, 1):
            return self.duration
        start = self.guess.ephemeris.duration
        longest = min(DURATION_RANGE * start, LONGEST_DURATION * self.period)
        duration = min(max(self.duration * float(np.exp(self.log_stretch)), start / DURATION_RANGE), longest)
        return duration if abs(np.log(duration / self.duration)) > 0.02 else self.duration

    def _ordinary(self, step: Array) -> Mask:
        """The usable transits, less the few whose depths are outliers: artefacts, or transits that were elsewhere."""
        depths, weights = self.depths[self.usable], self.depth_weights[self.usable]
        if len(depths) < FEWEST_TO_COMPARE:
            return self.usable
        cumulative = weights[order := depths.argsort()].cumsum()
        median = depths[order[cumulative.searchsorted(cumulative[-1] / 2)]]
        z = (distance := np.abs(self.depths - median)) * np.sqrt(self.depth_weights)
        if z[self.usable].max() < OUTLYING_DEPTH:
            return self.usable
        scale = np.sort(z[self.usable])[int(0.7 * len(depths))] / 1.04  # 70% of normal |z| are below 1.04
        near = (z < OUTLYING_DEPTH * max(scale, 1)) | (distance < CLOSE_DEPTH * median)
        # A transit that is still on its way to its own time is too shallow for now.
        return self.usable & (near | (self.used & (step**2 * self.shift_weights > OUTLYING_DEPTH**2)))

    def average_timings(self) -> None:
        """Once, for a faint planet: integrate over timing variations or, if one is beyond doubt, follow it."""
        faint = VISIBLE < self.snr <= STRONG and self.used.sum() >= FEWEST_TO_COMPARE
        if self._averaged or self.varies or self.fixed or not faint:
            return
        self._averaged, self.average = True, average_over_timings(self)
        if self.average and self.average.log_bayes_factor > timing.SIGNIFICANT**2 / 2:
            self.varies = True
            self.place(self.centres + self.average.shifts * self.duration)
            self.assume(self.template)
