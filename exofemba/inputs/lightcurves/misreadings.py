"""Telling, from the data, that an ephemeris was given in another unit or from another time zero.

Each other way of reading the user's numbers is tried with a box-shaped transit. If one shows a transit that is
plain, and plainer than what was measured, it is what the user meant.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import NamedTuple

import numpy as np

from exofemba.inputs.time_zeros import COMMON_ZEROS, ZEROS
from exofemba.missions import MISSIONS
from exofemba.records import SIGMA_PER_MAD, Dataset

_PLAIN = 8.0
"""Standard deviations."""
_PLAINER = 1.5
"""Times the significance of the box on what was measured. Two readings may fall on the same transits."""
_BOX_SHARE = 0.5
"""Of a transit's signal-to-noise, which the median of boxes with short baselines keeps."""
_USUAL_ZEROS = sorted(
    {*ZEROS.values(), *COMMON_ZEROS, *(zero for mission in MISSIONS for zero in mission.published_time_zeros)}
)
_DATES = (2450000.0, 2470000.0)
"""From 1995 to 2050: no transit was observed earlier."""
_EDGES = np.array([-1.25, -0.6, -0.35, 0.0, 0.35, 0.6, 1.25])
"""In durations: the baseline before, the two halves of the box, and the baseline after."""
_SHORTEST_PERIOD, _SHORTEST_SPAN = 4, 12
"""In durations. With less, too little lies between the transits to tell the noise."""
_MOST_TRANSITS, _CONTROLS, _FEWEST_CONTROLS = 2000, 400, 20
_MEDIAN_TO_MEAN = np.sqrt(2 / np.pi)


class Reading(NamedTuple):
    """An ephemeris in days, with what it supposes. The period is NaN for a single transit."""

    period: float
    epoch: float
    duration: float
    supposing: str = ""

    def offsets(self, time: np.ndarray) -> np.ndarray:
        """Days from the nearest mid-transit."""
        since = time - self.epoch
        return since if np.isnan(self.period) else since - self.period * np.rint(since / self.period)


def clear_of(planets: Sequence[Reading], time: np.ndarray) -> np.ndarray:
    """Where none of the planets is in transit."""
    clear = np.ones(len(time), dtype=bool)
    for planet in planets:
        clear &= np.abs(planet.offsets(time)) > planet.duration / 2
    return clear


def _other_units(stated: Reading) -> Iterator[Reading]:
    period, epoch, duration, _ = stated
    if period > 0:
        for unit, in_day in (("hours", 24), ("minutes", 1440)):
            yield Reading(period / in_day, epoch, duration, f"the period is in {unit}: give it its unit")
    for factor in (24, 60):
        for length, way in ((duration / factor, "shorter"), (duration * factor, "longer")):
            yield Reading(period, epoch, length, f"the duration is {factor} times {way}: check its unit")
    yield Reading(24 * period, epoch, 24 * duration, "the times are in hours: give them their unit")


def _other_zeros(stated: Reading, first: float, last: float) -> Iterator[Reading]:
    for of_times, of_epoch in permutations(_USUAL_ZEROS, 2):
        dated = all(_DATES[0] < date < _DATES[1] for date in (first + of_times, stated.epoch + of_epoch))
        # An epoch that falls among the data is on their count, or half a day off it.
        if dated and (abs(of_epoch - of_times) < 1 or not first < stated.epoch < last):
            yield stated._replace(
                epoch=stated.epoch + of_epoch - of_times,
                supposing=f"the epoch counts from the time zero {of_epoch:.8g} and the times from {of_times:.8g}: "
                "give both in one time format",
            )


class _Boxes:
    """Mean fluxes of one dataset over any intervals of time."""

    def __init__(self, dataset: Dataset) -> None:
        self.time, self.total = dataset.time, np.append(0, np.cumsum(dataset.flux - 1))

    def dips(self, centres: np.ndarray, duration: float) -> list[np.ndarray]:
        """For each half of the box, how far it lies below the baseline, times the root of its weight."""
        rows = np.searchsorted(self.time, centres + duration * _EDGES[:, None])
        counts = np.diff(rows, axis=0).astype(float)
        counts[counts == 0] = np.nan
        means = np.diff(self.total[rows], axis=0) / counts
        baseline, variance = (means[0] + means[5]) / 2, (1 / counts[0] + 1 / counts[5]) / 4
        halves = [(baseline - means[half]) / np.sqrt(variance + 1 / counts[half]) for half in (2, 3)]
        return [half[np.isfinite(half)] for half in halves]

    def significance(self, reading: Reading, sign: int = 1) -> float:
        """Of the median transit, against the same box laid between transits; 0 if one half lacks the dip.

        With a `sign` of -1, that of a transit that points up.
        """
        time, duration = self.time, reading.duration
        if reading.period < _SHORTEST_PERIOD * duration or time[-1] - time[0] < _SHORTEST_SPAN * duration:
            return 0.0
        spread = time[:: max(1, len(time) // _CONTROLS)]
        between = spread[np.abs(reading.offsets(spread)) > (_EDGES[-1] + 0.5) * duration]
        controls = np.concatenate(self.dips(between, duration))
        some = time[:: max(1, len(time) // (10 * _MOST_TRANSITS))]
        centres = np.unique(np.round(some - reading.offsets(some), 6))[:_MOST_TRANSITS]
        halves = [sign * half for half in self.dips(centres, duration)]
        # Cut-outs around these very transits have nothing between them, and only their white noise is known.
        scatter = controls if len(controls) >= _FEWEST_CONTROLS else np.diff(self.total, 2) / np.sqrt(2)
        if not all(map(len, halves)) or not (noise := SIGMA_PER_MAD * np.median(np.abs(scatter))):
            return 0.0
        low, high = sorted(np.median(half) * np.sqrt(len(half)) * _MEDIAN_TO_MEAN / noise for half in halves)
        return (
            float((low + high) / np.sqrt(2.5)) if low > high / 3 else 0.0
        )  # the halves share their baseline


def likelier_reading(
    datasets: Sequence[Dataset], planets: Sequence[Reading], measured: Reading, snr: float
) -> tuple[Reading, float] | None:
    """Another reading of the first planet, with its significance, if it beats what was `measured` at `snr`."""
    stated, *others = planets
    first, last = min(d.time[0] for d in datasets), max(d.time[-1] for d in datasets)
    alone = (dataset[clear_of(others, dataset.time)] if others else dataset for dataset in datasets)
    boxes = [_Boxes(dataset) for dataset in alone if len(dataset.time)]

    def significance(reading: Reading, sign: int = 1) -> float:
        return max((each.significance(reading, sign) for each in boxes), default=0.0)

    readings = [*_other_units(stated), *_other_zeros(stated, first, last)]
    best, found = max(((each, significance(each)) for each in readings), key=lambda pair: pair[1])
    if found < max(_PLAIN, _BOX_SHARE * snr):
        return None
    # Beside a transit that points up, a box sees a dip.
    rival = max(significance(stated), significance(stated, -1), significance(measured))
    return (best, found) if found >= _PLAINER * rival else None
