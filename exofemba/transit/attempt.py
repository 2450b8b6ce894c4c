"""One attempt at measuring a star: its datasets' noise models and all its planets, fitted in turn."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from exofemba.errors import UnmeasurableError
from exofemba.transit import cleaning, eclipses, locating
from exofemba.transit.fold import NO_DATA, Fold
from exofemba.transit.guess import MOST_REVISIONS, Guess
from exofemba.transit.noise import Noise
from exofemba.transit.series import Series

MOST_ROUNDS = 10
"""Most stars settle in one or two. The last two leave the times alone, and the third refits the filter."""
UNLEARN = 0.02
"""The change of an eclipsed planet's depth, beyond its noise, after which the filter is fitted again."""


class Attempt:
    """Backfitting: each planet is refitted to what the others leave, under the noise that all of them leave."""

    def __init__(self, series: Sequence[Series], guesses: Mapping[int, Guess]) -> None:
        span = min(one.time[0] for one in series), max(one.time[-1] for one in series)
        numbers = {index: guess.numbers(*span) for index, guess in guesses.items()}
        self.failures = {index: NO_DATA for index, number in numbers.items() if not len(number)}
        planets = [
            (g.centres(numbers[i]), g.ephemeris.duration, g.ephemeris.period) for i, g in guesses.items()
        ]
        self.noises, self._clear = zip(*(cleaning.first_noise(one, planets) for one in series), strict=True)
        self.folds = {i: Fold(guesses[i], numbers[i], self.noises) for i in guesses if i not in self.failures}

    def _all_folds(self) -> list[Fold]:
        return [one for fold in self.folds.values() for one in (fold, fold.eclipse) if one]

    def _planets(self, noise: Noise) -> cleaning.Planets:
        return [(fold, track) for fold in self._all_folds() for track in fold.tracks if track.noise is noise]

    def _each(self, step: Callable[[Fold], object]) -> None:
        for index, fold in list(self.folds.items()):
            try:
                step(fold)
            except UnmeasurableError as error:
                self.failures[index] = str(error)
                del self.folds[index]

    def locate(self) -> dict[int, Guess]:
        """Find each planet's transits. Return a revised guess for the strongest that are far from their own."""
        self._start()
        for noise, clear in zip(self.noises, self._clear, strict=True):
            cleaning.prepare_for_search(noise, self._planets(noise), clear)
        self._each(locating.confirm)
        revisions = []
        for index, fold in self.folds.items():
            if not fold.searched:
                z, guess = locating.search(fold)
                if guess and guess.revisions <= MOST_REVISIONS:
                    revisions.append((z, index, guess))
        return {index: guess for _, index, guess in sorted(revisions)[-1:]}

    def _start(self) -> None:
        """Take out rough models, strongest first, so that no faint planet takes in the transits of a deep one."""
        depths = {fold: locating.first_look(fold) for fold in self.folds.values()}
        self.folds = dict(sorted(self.folds.items(), key=lambda item: -item[1].snr))
        first = next(iter(self.folds.values()), None)
        self._each(
            lambda fold: locating.start(fold, depths[fold] if fold is first else locating.first_look(fold))
        )

    def settle(self) -> dict[int, Guess]:
        """Refit until nothing changes. Return revised guesses for planets whose durations were far off."""
        self._each(Fold.align)
        self._refine_noise()
        for done in range(MOST_ROUNDS):
            free = done < MOST_ROUNDS - 2
            self._refresh(free=free)
            if not any(fold.stale() for fold in self._all_folds()):
                self._each(Fold.average_timings)
                if all(fold.settled for fold in self._all_folds()):
                    break
            if done and free:
                for noise in self.noises:
                    cleaning.clean(noise, self._planets(noise), afresh=done == 2)
        revisions = {index: locating.stretched(fold) for index, fold in self.folds.items()}
        return {
            index: guess for index, guess in revisions.items() if guess and guess.revisions <= MOST_REVISIONS
        }

    def _refresh(self, *, free: bool) -> None:
        """A filter that was fitted before an eclipse had its due has learned the misfit, and holds the depth back."""
        before = {fold: fold.depth for fold in self.folds.values() if fold.eclipse_phase >= 0}
        self._each(partial(Fold.refresh, free=free))
        if free and any(
            abs(fold.depth / depth - 1) > UNLEARN + 3 / max(fold.snr, 1) for fold, depth in before.items()
        ):
            for noise in self.noises:
                cleaning.clean(noise, self._planets(noise), afresh=True, spell=cleaning.SHORT_SPELL)
            for fold in self._all_folds():
                fold.settled = False

    def _refine_noise(self) -> None:
        """Now that the transits are in place: phase curves, eclipses, noisy spells, and short stretches' baselines."""
        refit = [cleaning.add_late_regressors(noise, self._planets(noise)) for noise in self.noises]
        self._each(eclipses.add_eclipse)
        refit = [
            cleaning.subtract_phase_curves(noise, self._planets(noise)) or added
            for noise, added in zip(self.noises, refit, strict=True)
        ]
        eclipsed = any(fold.eclipse_phase >= 0 for fold in self.folds.values())
        for noise, afresh in zip(self.noises, refit, strict=True):
            cleaning.clean(noise, self._planets(noise), afresh=afresh or eclipsed, spell=cleaning.SHORT_SPELL)
        for fold in self._all_folds():
            fold.settled &= not (eclipsed or any(refit))
