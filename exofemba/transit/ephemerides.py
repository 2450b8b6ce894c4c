"""A settled fold's straight line with its errors, its timing variations, and how it differs from the stated one."""

from dataclasses import dataclass

import numpy as np

from exofemba.transit import timing
from exofemba.transit.fold import Fold
from exofemba.transit.locating import RESTART_SHIFT, RESTART_STRETCH

GIVEN_TTV = 0.01
"""Durations rms. Times that were given count as varying from here, whatever these data could tell."""
ROUGH_LIKELIHOOD = 50.0
"""Noise roughens the likelihood of a faint transit's time: its variance is 1 + this / snr^2 times Fisher's."""


@dataclass(frozen=True)
class Solution:
    """In days. The epoch is that of the transit `number`, at which its error and the period's are independent."""

    number: int
    period: float
    period_err: float
    epoch: float
    epoch_err: float
    ttv_amplitude: float
    ttv_significance: float
    varies: bool


def _variations(fold: Fold, variance_scale: float) -> tuple[np.ndarray, float, float]:
    """The shifts, the variance that is left in them about a straight line, and the significance of that."""
    times = fold.times
    if times.significance > 0 and not fold.fixed:  # the errors are known better now
        times = fold.smoothed_times(variance_scale)
    number, wander = (v - v.sum() / len(v) for v in (fold.number[fold.used], times.shifts[fold.used]))
    wander -= number * (number @ wander) / max(number @ number, 1)
    variance, significance = float(wander @ wander / len(wander)), times.significance
    if fold.fixed:
        significance = float(np.sqrt(fold.shift_weights[fold.used] @ wander**2 / variance_scale))
    elif fold.average:
        variance += 0 if fold.varies else fold.average.variance
        significance = timing.Times(wander, 0.0, fold.average.log_bayes_factor / variance_scale).significance
    return times.shifts, variance, min(significance, max(fold.snr, 0) / np.sqrt(variance_scale))


def solve_ephemeris(fold: Fold, variance_scale: float) -> Solution:
    """Weighted least squares through the transits' times, whose variations count as scatter."""
    shifts, variance, significance = _variations(fold, variance_scale)
    varies = variance > GIVEN_TTV**2 if fold.fixed else significance > timing.SIGNIFICANT
    number, shifts = fold.number[fold.used], shifts[fold.used]
    weights = fold.shift_weights[fold.used] / variance_scale / (1 + ROUGH_LIKELIHOOD / max(fold.snr, 3) ** 2)
    weights = 1 / (1 / weights + (variance if varies else 0))
    middle = weights @ number / weights.sum()
    spread = weights @ (number - middle) ** 2
    slope = weights @ ((number - middle) * shifts) / spread if len(number) > 1 else 0.0
    nearest = int(np.rint(middle))
    shift = weights @ shifts / weights.sum() + slope * (nearest - middle)
    slope_variance = 1 / spread if len(number) > 1 else 0.0
    return Solution(
        nearest,
        period=float(fold.period + slope * fold.duration),
        period_err=float(np.sqrt(slope_variance or np.nan) * fold.duration),
        epoch=float(fold.guess.ephemeris.epoch + nearest * fold.period + shift * fold.duration),
        epoch_err=float(
            np.sqrt(1 / (weights.sum() * fold.shift_share) + slope_variance * (nearest - middle) ** 2)
            * fold.duration
        ),
        ttv_amplitude=round((2 * variance) ** 0.5, 9) * fold.duration if len(number) > 2 else np.nan,
        ttv_significance=significance if len(number) > 2 else np.nan,
        varies=bool(varies and len(number) > 2),
    )


def _hours(days: float) -> str:
    return f"{24 * abs(days):.2f} h {'later' if days > 0 else 'earlier'}"


def departures(fold: Fold, solution: Solution) -> list[str]:
    """In words, how the transits that were found differ from the stated ephemeris."""
    stated, notes = fold.guess.stated, []
    if (multiple := fold.guess.multiple) > 1:
        notes.append(
            f"only one in {multiple} of the stated transits occurs: it was measured with a period of "
            f"{solution.period:.6f} d, {multiple} times the stated one"
        )
    first, last = ends = fold.number[fold.used][[0, -1]]
    late = solution.epoch - stated.epoch + (ends - solution.number) * solution.period
    if np.isfinite(stated.period):
        cycles = (last - first) * multiple
        late -= (round((late.sum() / stated.period - cycles) / 2) + np.array([0, cycles])) * stated.period
    if stated.times is None and not solution.varies and np.abs(late).max() > RESTART_SHIFT * fold.duration:
        steady = np.ptp(late) < RESTART_SHIFT * fold.duration
        shift = (
            f"{_hours(late.mean())} ({abs(late.mean()) / fold.duration:.1f} durations)"
            if steady
            else f"from {_hours(late[0])} to {_hours(late[1])}"
        )
        notes.append(f"the ephemeris is stale: the transits were found {shift} than it predicts")
    if abs(np.log(fold.duration / stated.duration)) > np.log(RESTART_STRETCH):
        notes.append(
            f"the transits last about {24 * fold.duration:.1f} h, not the stated {24 * stated.duration:.1f} h"
        )
    return notes
