"""Where the measurement of a planet starts: its stated ephemeris, or what an earlier attempt found."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from exofemba.transit import timing
from exofemba.transit.basis import Array, Indices
from exofemba.transit.curve import Ephemeris
from exofemba.transit.lines import FARTHEST

LONGEST_DURATION = 0.4
"""Periods. Longer transits would leave no baseline between them."""
MOST_REVISIONS = 3
NO_PERIOD = 1e6
"""Days: stands in for the period of a single transit."""


@dataclass(frozen=True)
class Guess:
    stated: Ephemeris
    ephemeris: Ephemeris
    """Its `times`, if it has any, are where the transits start from."""
    times_weight: float = 0.0
    """One over the squared typical error, in days, of the user's times; infinite if they are exact."""
    search: bool = True
    trusts_duration: bool = False
    """Whether to search only for a strict period, close to the stated times and duration."""
    thorough: bool = False
    """Whether to try other durations even if the present one finds a signal."""
    multiple: int = 1
    """Of the stated period."""
    revisions: int = 0
    stated_snr: float = 0.0
    """Of a revised guess: the signal-to-noise that the first attempt found at the stated ephemeris."""
    eclipse: bool = False
    """Whether it is of another planet's secondary eclipse."""

    @classmethod
    def of(cls, stated: Ephemeris) -> Self:
        period = NO_PERIOD if np.isnan(stated.period) else stated.period
        start = replace(stated, period=period, duration=min(stated.duration, LONGEST_DURATION * period))
        if not start.times:
            return cls(stated, start)
        errors = np.array(start.time_errors or [np.nan] * len(start.times))
        if not (errors > 0).any():
            return cls(stated, start, np.inf, search=False)
        return cls(stated, start)._through_times(np.where(errors > 0, errors, np.median(errors[errors > 0])))

    def _through_times(self, errors: Array) -> Self:
        """Smooth the user's times by their errors. They may hold the noise of these very data."""
        start = self.ephemeris
        cycles = (np.array(start.times) - start.epoch) / start.period
        number = np.arange(np.rint(cycles.min()), np.rint(cycles.max()) + 1)
        row, (observed, weight) = (np.rint(cycles) - number[0]).astype(int), np.zeros((2, len(number)))
        observed[row] = (cycles - np.rint(cycles)) * start.period / start.duration
        weight[row] = (start.duration / errors) ** 2
        times = timing.fit_times(observed, weight, np.zeros(len(number), bool), FARTHEST, flexible=True)
        if times.significance < timing.SIGNIFICANT:
            return replace(self, ephemeris=replace(start, times=None))
        centres = start.epoch + number * start.period + times.shifts * start.duration
        smoothed = replace(start, times=tuple(centres[row].tolist()))
        return replace(self, ephemeris=smoothed, times_weight=float(np.median(errors) ** -2), search=False)

    def numbers(self, first: float, last: float) -> Indices:
        """Periods from the epoch, of the transits that might fall between two times."""
        ephemeris = self.ephemeris
        margin = min(FARTHEST * ephemeris.duration, ephemeris.period / 2)
        span = (np.array([first - margin, last + margin]) - ephemeris.epoch) / ephemeris.period
        return np.arange(np.ceil(span[0]), np.floor(span[1]) + 1).astype(np.int64)

    def centres(self, numbers: Indices) -> Array:
        return self.ephemeris.epoch + numbers * self.ephemeris.period + self.ephemeris.departures(numbers)

    def revised(self, **changes: float | tuple[float, ...] | None) -> Self:
        """With a changed ephemeris."""
        ephemeris = replace(self.ephemeris, **changes)  # type: ignore[arg-type]
        return replace(self, ephemeris=ephemeris, revisions=self.revisions + 1)
