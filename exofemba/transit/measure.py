"""Measuring all of a star's planets together, in all its datasets."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from exofemba.errors import UnmeasurableError
from exofemba.records import Dataset
from exofemba.transit.attempt import Attempt
from exofemba.transit.basis import Array
from exofemba.transit.compiled import keep_freed_memory
from exofemba.transit.curve import Ephemeris, TransitCurve
from exofemba.transit.filtering import CLIPPED, is_clipped
from exofemba.transit.gridding import regular_series
from exofemba.transit.guess import Guess
from exofemba.transit.rivals import (
    Outcome,
    beats,
    kept_close,
    merit,
    on_a_sibling,
    on_edges,
    plainly_better,
    without_lone_dips,
)
from exofemba.transit.search import FOUND, ONE_SIDED
from exofemba.transit.series import Series
from exofemba.transit.summary import summarise

MOST_DATASETS = 255
POINTS_UP = (
    "the transit points up, at a signal-to-noise of {snr:.0f}: "
    "the flux may be in magnitudes, or have lost its sign"
)
FLARE_SHARE = 0.5
"""A brightening that lasts less than this share of the stated duration is taken for a flare."""
MOST_STRETCH = 8.0
TOO_LONG = (
    "the only dip lasts {hours:.3g} h, {factor:.0f} times the stated duration: "
    "are the times in days, and is the duration's unit right?"
)


def _series(datasets: Sequence[Dataset], guesses: Mapping[int, Guess]) -> list[Series]:
    """Those datasets that can be used at all."""
    series, problem = [], UnmeasurableError("there is no light curve")
    for dataset in datasets:
        try:
            series.append(regular_series(dataset, [guess.ephemeris.duration for guess in guesses.values()]))
        except UnmeasurableError as error:
            problem = error
    if not series:
        raise problem
    return series


def _followed(datasets: Sequence[Dataset], guesses: Mapping[int, Guess]) -> Attempt:
    """Start again whenever a transit turns up far from its guess, since the noise model has learned it by then."""
    guesses, series = dict(guesses), _series(datasets, guesses)
    while True:
        star = Attempt(series, guesses)
        if not (revised := star.locate() or star.settle()):
            return star
        stretched = any(
            guess.ephemeris.duration != guesses[i].ephemeris.duration for i, guess in revised.items()
        )
        guesses |= revised
        series = _series(datasets, guesses) if stretched else series


def _fitted(datasets: Sequence[Dataset], guesses: Mapping[int, Guess]) -> dict[int, Outcome | str]:
    """Each planet's fit. One that left its stated ephemeris must hold up as a transit, and beat the fit there."""
    star = _followed(datasets, guesses)
    outcomes = _outcomes(star)
    moved = {i: fold for i, fold in star.folds.items() if fold.guess.revisions or on_edges(fold)}
    thieves = {index for index, fold in moved.items() if on_a_sibling(fold, star.folds.values())}
    if not (doubtful := thieves | {i for i, fold in moved.items() if not plainly_better(fold, outcomes[i])}):
        return outcomes
    kept = {**guesses, **{index: fold.guess for index, fold in star.folds.items()}}
    stated = {index: kept_close(guesses[index], moved[index]) for index in doubtful}

    def retreating(indices: set[int]) -> dict[int, Outcome | str]:
        left = without_lone_dips(datasets, [moved[index] for index in indices - thieves])
        return _outcomes(_followed(left, kept | {index: stated[index] for index in indices}))

    try:
        rivals = retreating(doubtful)
    except UnmeasurableError:  # the data hold little but that dip
        return outcomes
    retreats = thieves | {index for index in doubtful if beats(rivals[index], outcomes[index])}
    if retreats and retreats != doubtful:
        rivals = retreating(retreats)
    return rivals if retreats else outcomes


def _outcomes(star: Attempt) -> dict[int, Outcome | str]:
    return {**star.failures, **{index: Outcome(fold, summarise(fold)) for index, fold in star.folds.items()}}


def _clipped_away(datasets: Sequence[Dataset], guess: Guess) -> bool:
    duration = guess.ephemeris.duration
    return any(
        is_clipped(data, guess.centres(guess.numbers(*data.time[[0, -1]])), duration) for data in datasets
    )


def _pointing_up(
    datasets: Sequence[Dataset], guesses: Mapping[int, Guess], found: Mapping[int, Outcome]
) -> dict[int, str]:
    """The planets whose signal is a better transit upside down. Users' own data are tried on any doubt."""
    own = not all(data.original for data in datasets)
    doubtful = {i for i, (fold, curve) in found.items() if fold.guess.revisions or "odd_shape" in curve.flags}
    sure = {
        i for i, (fold, curve) in found.items() if min(fold.guess.stated_snr, curve.snr) > FOUND
    } - doubtful
    suspects = {
        i
        for i, (fold, curve) in found.items()
        if i not in sure and (fold.inverted or (own and (i in doubtful or curve.snr < FOUND)))
    }
    if not suspects:
        return {}
    flipped, reasons = _followed([replace(data, flux=2 - data.flux) for data in datasets], guesses).folds, {}
    for index in suspects & set(flipped):
        fold = flipped[index]
        if fold.guess.multiple > 1 or fold.duration < FLARE_SHARE * fold.guess.stated.duration:
            continue
        snr = merit(Outcome(fold, summarise(fold)), moved=True)
        plainer = index in doubtful and not fold.guess.revisions
        if snr > max((1 / ONE_SIDED if plainer else ONE_SIDED) * found[index].curve.snr, 0):
            reasons[index] = CLIPPED if _clipped_away(datasets, guesses[index]) else POINTS_UP.format(snr=snr)
    return reasons


def _measure_together(
    datasets: Sequence[Dataset], planets: Mapping[int, Ephemeris]
) -> dict[int, TransitCurve | str]:
    guesses, results = {index: Guess.of(planet) for index, planet in planets.items()}, {}
    outcomes = _fitted(datasets, guesses)
    for index, outcome in outcomes.items():
        if isinstance(outcome, str):
            results[index] = f"{outcome}: {CLIPPED}" if _clipped_away(datasets, guesses[index]) else outcome
        elif (factor := outcome.curve.duration / planets[index].duration) > MOST_STRETCH:
            results[index] = TOO_LONG.format(hours=24 * outcome.curve.duration, factor=factor)
    found = {index: outcome for index, outcome in outcomes.items() if not isinstance(outcome, str)}
    return {
        **{index: outcome.curve for index, outcome in found.items()},
        **_pointing_up(datasets, guesses, found),
        **results,
    }


def _same_signal(a: Ephemeris, b: Ephemeris, span: Array) -> bool:
    """Whether every transit of one is a transit of the other, as when a signal is catalogued twice."""
    tolerance = min(a.duration, b.duration) / 2
    if np.isnan(a.period) or np.isnan(b.period):
        gap, period = abs(a.epoch - b.epoch), np.fmin(a.period, b.period)
        return bool(np.isnan(period) and gap < tolerance)
    fast, slow = sorted((a, b), key=lambda planet: planet.period)
    first, last = np.rint((span - slow.epoch) / slow.period)
    cycles = (slow.epoch + np.array([first, first + 1, last]) * slow.period - fast.epoch) / fast.period
    in_step = np.rint(cycles[2] - cycles[0]) == np.rint(cycles[1] - cycles[0]) * (last - first)
    return bool(in_step and np.all(np.abs(cycles - np.rint(cycles)) * fast.period < tolerance))


def measure_star(datasets: Sequence[Dataset], planets: Sequence[Ephemeris]) -> list[TransitCurve | str]:
    """Each planet's transit curve, or the reason why it has none.

    Parameters
    ----------
    datasets
        The star's light curves, on the time scale of the ephemerides. Each gets a noise model of its own.
    planets
        Everything that transits the star. All are modelled, so overlapping transits stay usable.

    Raises
    ------
    UnmeasurableError
        If no dataset can be used.
    """
    keep_freed_memory()
    datasets = [data for data in datasets if len(data.time)]
    if not 0 < len(datasets) <= MOST_DATASETS:
        raise UnmeasurableError(
            f"a star needs from 1 to {MOST_DATASETS} datasets, and this one has {len(datasets)}"
        )
    problems = {
        index: planet.problem(min(data.exposure for data in datasets)) for index, planet in enumerate(planets)
    }
    results: dict[int, TransitCurve | str] = {
        index: problem for index, problem in problems.items() if problem
    }
    wanted = {index: planet for index, planet in enumerate(planets) if index not in results}
    span = np.array([min(data.time[0] for data in datasets), max(data.time[-1] for data in datasets)])
    # Two ephemerides of one signal cannot be fitted at once, so each gets a fit without the other.
    while waiting := [index for index in wanted if index not in results]:
        group: dict[int, Ephemeris] = {}
        for index in dict.fromkeys([*waiting, *wanted]):
            if not any(_same_signal(wanted[index], other, span) for other in group.values()):
                group[index] = wanted[index]
        results = _measure_together(datasets, group) | results
    return [results[index] for index in range(len(planets))]
