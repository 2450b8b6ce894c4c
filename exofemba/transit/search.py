"""Looking for a planet's transits where its ephemeris does not put them, or of another duration or period."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from exofemba.transit.basis import Array, Mask
from exofemba.transit.correlation import STEPS, correlate, correlate_all
from exofemba.transit.drift import find_drift, find_misplaced, vacated
from exofemba.transit.lines import FARTHEST, Line, Lines, excess_variance, search_lines
from exofemba.transit.multiples import depths_scatter, true_multiple
from exofemba.transit.noise import Noise
from exofemba.transit.outliers import naive_noise
from exofemba.transit.shapes import generic

BLOCKS = 64
"""Transits are summed into at most this many blocks."""
PERIOD_ERROR = 0.05
"""The largest relative error of the period that is searched for."""
NEAREST = (0.67, 1.5)
OTHER_DURATIONS = (0.2, 0.3, 0.45, *NEAREST, 2.25, 3.4, 5.0)
"""Times the stated one. The two nearest are tried only when that finds nothing, or finds it elsewhere."""
CLOSE_DURATIONS = tuple(1.05**step for step in range(-5, 6) if step)
"""Tried in their place if the duration is trusted."""
FADED = 0.9
"""Half or twice the right duration leaves 0.7 of the signal-to-noise. Above this share, the next are tried too."""
OTHER_DURATION_COST, OTHER_DURATION_SHARE = 4.0, 0.85
"""Minus the log prior odds of each, and the share of its log evidence that counts: real noise has heavy tails."""
FOUND = 6.5
"""The signal-to-noise that a signal needs away from the stated ephemeris, where there are thousands of trials."""
WORTH_TRYING = 5.3
"""A noise model that has met a transit unawares understates it, so a start is made from this much."""
FOUND_OTHERWISE, PLAIN = 7.5, 13.0
"""What a signal of another duration needs. Short of the second it must exceed the brightenings of every duration."""
HINT = 4.5
"""At the stated ephemeris, this much shows that the times are right."""
ONE_SIDED = 1.25
"""It must also exceed every brightening by this factor. Variability offers both signs alike, and a transit does not."""
ECLIPSE_SHARE = 0.3
"""A dip at the stated time with this share of the signal-to-noise of one at another phase is the one that was meant."""
OWN_SHAPE = 1.05
"""A strong planet stays where it is if its own shape there beats a typical one elsewhere by this factor."""
APART = 8.0
"""Durations between transits, below which a drift could not be told from a hop to the next."""
MOST_FOR_MISPLACED = 400
"""Transits. Among more, a misplaced one is likelier an artefact, and dropping it costs nothing."""
TIMEABLE = 5.0
"""The signal-to-noise of one transit from which it can be found by itself."""


@dataclass(frozen=True)
class Found:
    late: Array
    """Days, for each transit."""
    duration: float
    depth: float
    z: float
    log_evidence: float
    misplaced: Mask
    """The transits that keep times of their own."""
    drifts: bool = False
    multiple: tuple[int, int] | None = None
    """If only every m-th transit occurs: m, and the row of one that does."""
    inverted: bool = False
    """Whether the strongest signal is a brightening."""


@dataclass(frozen=True)
class _Trial:
    lines: Lines
    duration: float
    place: Array
    """Of each transit, between the lines' ends."""

    def found(self, line: Line) -> Found:
        late = (line.ends[0] + self.place * (line.ends[1] - line.ends[0])) * self.duration
        return Found(
            late, self.duration, line.depth, line.z, line.log_evidence, np.zeros(len(late), dtype=bool)
        )


@dataclass(frozen=True)
class Search:
    """Around the `centres` of a planet's consecutive transits, whose model is not in the `noises`."""

    noises: Sequence[Noise]
    centres: Array
    period: float
    duration: float
    farthest: float = FARTHEST
    factors: Sequence[float] = OTHER_DURATIONS
    shape: Array = field(default_factory=lambda: generic().typical)

    @property
    def _per_block(self) -> int:
        return -(-len(self.centres) // BLOCKS)

    @property
    def _block(self) -> Array:
        """Of each transit, as a real number."""
        return (np.arange(len(self.centres)) - (self._per_block - 1) / 2) / self._per_block

    @property
    def _foresees(self) -> bool:
        return any(noise.series.foresees(self.period) for noise in self.noises)

    @cached_property
    def _naive(self) -> list[Noise]:
        return [naive_noise(noise, self.period) for noise in self.noises]

    def _table(self, per_row: int, duration: float) -> Array:
        reach = min(self.farthest * max(self.duration / duration, 1), self.period / duration / 2)
        row, reach = np.arange(len(self.centres)) // per_row, max(int(reach * STEPS), 4)
        return correlate(self.noises, self.centres, row, self.shape, duration, self.period, reach)

    def _trial(self, duration: float, table: Array | None = None) -> _Trial:
        """The lines through the blocks that have data."""
        table = self._table(self._per_block, duration) if table is None else table
        weight = table[1].max(axis=1)
        seen = np.flatnonzero(weight >= 1e-6 * weight.max())
        span = max(seen[-1] - seen[0], 1)
        steepest = min(PERIOD_ERROR * span * self._per_block * self.period / duration, 2 * self.farthest)
        lines = search_lines(table[:, seen], (seen - seen[0]) / span, steepest)
        return _Trial(lines, duration, (self._block - seen[0]) / span)

    def _exceeds(self, z: float, opposite: float, least: float = FOUND) -> bool:
        """Whether a signal is significant, and clearly stronger than the strongest of the opposite sign."""
        if any(noise.series.long for noise in self.noises):
            return z > max(least, ONE_SIDED * opposite)
        # With free baselines, a brightening beside a transit mimics most of it.
        return z > least and z**2 > opposite**2 + least**2 / 2

    def _as_stated(self, lines: Lines) -> bool:
        """Whether the times are right, so that only the duration is in doubt."""
        near, far = lines.near, lines.far
        if self._exceeds(near.z, lines.inverted):
            other_phase = np.abs(far.ends).min() > 1.5 and far.ends.prod() > 0
            return near.z > far.z * (ECLIPSE_SHARE if other_phase else 0.95)
        return near.z > max(HINT, 0.95 * far.z) and lines.inverted < FOUND

    def _trials(self, factors: Sequence[float]) -> list[_Trial]:
        """At those multiples of the duration that the cadence and the orbit allow."""
        shortest = min(noise.series.cadence for noise in self.noises) / 2
        durations = (self.duration * factor for factor in factors)
        return [self._trial(duration) for duration in durations if shortest < duration < self.period / 4]

    def _climbing(self, factors: Sequence[float], z: float) -> list[_Trial]:
        """The nearest shorter and longer trials; and the others, unless the signal plainly fades from `z` in both."""
        nearest = [max(f for f in factors if f < 1), min(f for f in factors if f > 1)]
        trials = self._trials(nearest)
        if any(max(trial.lines.near.z, trial.lines.far.z) > FADED * z for trial in trials):
            trials += self._trials([factor for factor in factors if factor not in nearest])
        return trials

    def _anywhere(self, stated: _Trial, others: Sequence[_Trial], least_otherwise: float) -> Found:
        """The likeliest strictly periodic transit, of the `stated` trial's duration or of one of the `others`."""
        brightest = max((trial.lines for trial in (stated, *others)), key=lambda lines: lines.inverted)
        finds = [stated.found(stated.lines.near)]
        if self._exceeds(stated.lines.far.z, stated.lines.inverted, WORTH_TRYING):
            finds.append(stated.found(stated.lines.far))
        least = min(max(least_otherwise, ONE_SIDED * brightest.inverted), PLAIN)
        finds += [
            replace(
                trial.found(line), log_evidence=OTHER_DURATION_SHARE * line.log_evidence - OTHER_DURATION_COST
            )
            for trial in others
            for line in (trial.lines.near, trial.lines.far)
            if self._exceeds(line.z, trial.lines.inverted, least)
        ]
        best = max(finds, key=lambda found: found.log_evidence)
        return replace(
            best, inverted=brightest.inverted_repeats and self._exceeds(brightest.inverted, best.z)
        )

    def z_at(self, centres: Array) -> float:
        """The signal-to-noise of transits at just these times."""
        product, weight = correlate_all(self.noises, centres, self.shape, self.duration, self.period, 0)[:, 0]
        return float(product / np.sqrt(weight))

    def _periodic(self, table: Array, own: Array | None, *, thorough: bool) -> Found:
        trial = self._trial(self.duration, table)
        judges, factors = [replace(self, farthest=1.0)], [f for f in self.factors if f not in NEAREST]
        if thorough or not self._as_stated(trial.lines):
            judges, factors = [self], [*self.factors]
            others = self._trials(factors)
            if any(noise.series.long for noise in self.noises):
                # The noise model may have learned transits that were not masked, or dropped them as outliers.
                judges.append(replace(self, noises=self._naive))
        else:
            others = judges[0]._climbing(factors, trial.lines.near.z)
            if self._foresees and trial.lines.near.z > PLAIN:
                judges.append(replace(judges[0], noises=self._naive))
            if trial.lines.near.z < trial.lines.far.z:  # the other eclipse of a binary is no rival
                trial = replace(trial, lines=replace(trial.lines, far=trial.lines.near))
        finds = [judges[0]._anywhere(trial, others, FOUND_OTHERWISE)]
        finds += [
            naive._anywhere(naive._trial(self.duration), naive._trials(factors), PLAIN)
            for naive in judges[1:]
        ]
        winner = int(np.argmax([found.log_evidence if found.z > WORTH_TRYING else 0 for found in finds]))
        best = replace(finds[winner], inverted=any(found.inverted for found in finds))
        # A typical transit can fit a corner of a huge eclipse better than the whole of it.
        if own is not None:
            trial = replace(judges[winner], farthest=1.0, shape=own)._trial(self.duration)
            if trial.lines.near.z > OWN_SHAPE * best.z:
                return replace(trial.found(trial.lines.near), inverted=best.inverted)
        return best

    def _misplaced(self, found: Found, blocks: Array, placed: Mask) -> Found:
        """With the transits that are plainly elsewhere, if they are strong enough to be found singly."""
        count = max(int(np.sum(blocks[1].max(axis=1) > 1)) * self._per_block, 1)
        if (
            len(self.centres) > MOST_FOR_MISPLACED
            or found.z < HINT  # or the troughs of a variable star would pass for them
            or found.depth**2 * blocks[1].sum(axis=0).max() < count * TIMEABLE**2
        ):
            return found
        table = blocks if self._per_block == 1 else self._table(1, self.duration)
        table = table / excess_variance(table)
        reach, step = table.shape[2] // 2, self.duration / STEPS
        expected = np.clip(np.rint(found.late / step).astype(int) + reach, 0, 2 * reach)
        if not vacated(table, found.depth, expected).any():
            return found
        misplaced, column = find_misplaced(table, found.depth, expected)
        misplaced &= ~placed
        return replace(
            found, late=np.where(misplaced, (column - reach) * step, found.late), misplaced=misplaced
        )

    def _multiple(self, found: Found) -> tuple[int, int] | None:
        rows, centres = np.arange(len(self.centres)), self.centres + found.late

        def singly(noises: Sequence[Noise]) -> Array:
            return correlate(noises, centres, rows, generic().typical, found.duration, self.period, 0)[..., 0]

        if not self._foresees and not (
            depths_scatter(*(table := singly(self.noises))) and true_multiple(*table)
        ):
            return None
        return true_multiple(*singly(self._naive))

    def run(self, own: Array | None, placed: Mask, *, thorough: bool) -> Found:
        """Find the transits. A strong planet has a shape of its `own`, and some transits known to be `placed`."""
        blocks = self._table(self._per_block, self.duration)
        found = self._periodic(blocks, own, thorough=thorough)
        multiple = self._multiple(found) if found.z > FOUND / 2 else None
        if self.period <= APART * self.duration or (found.inverted and found.z < FOUND):
            return replace(found, multiple=multiple)
        steady = multiple or len(self.centres) < 3 or placed.mean() > 0.8
        if not steady and (drift := find_drift(blocks, found.depth, found.log_evidence)):
            late = np.interp(self._block, np.arange(len(drift[0])), drift[0]) * self.duration
            found = Found(late, self.duration, *drift[1:], found.log_evidence, found.misplaced, drifts=True)
        if found.duration == self.duration:
            moved = self._misplaced(found, blocks, placed)
            if not multiple or moved.misplaced.mean() > 0.2:
                return moved
        return replace(found, multiple=multiple)
