"""Judging a fit that has left its stated ephemeris against one that has not."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from exofemba.records import Dataset
from exofemba.transit.basis import Array
from exofemba.transit.curve import Ephemeris, TransitCurve
from exofemba.transit.fold import DURATION_RANGE, Fold
from exofemba.transit.guess import MOST_REVISIONS, NO_PERIOD, Guess
from exofemba.transit.locating import RESTART_STRETCH
from exofemba.transit.search import FOUND, PLAIN
from exofemba.transit.vetting import DETECTED

SHALLOWER, SIGNIFICANT = 0.5, 4.0
"""Transits with less than this share of another's depth, by so many standard deviations, are not of its planet."""
FEW, GROWN = 12, 1.2
"""A fit of so few transits may have followed the star's variability, as when its duration has grown by this factor."""


class Outcome(NamedTuple):
    fold: Fold
    curve: TransitCurve


def _gaps(times: Array, stated: Ephemeris) -> Array:
    """Days from the nearest stated transit."""
    period = NO_PERIOD if np.isnan(stated.period) else stated.period
    return np.abs((times - stated.epoch + period / 2) % period - period / 2)


def on_a_sibling(fold: Fold, folds: Iterable[Fold]) -> bool:
    """Whether most of its transits are now where another planet's were stated to be."""
    others, times = (other.guess.stated for other in folds if other is not fold), fold.centres[fold.used]
    shared = (np.mean(_gaps(times, other) < np.fmin(other.duration, other.period / 8)) for other in others)
    return any(share > 0.6 for share in shared)


def _elsewhere(fold: Fold, time: float) -> bool:
    return bool(_gaps(np.array(time), fold.guess.stated) > max(fold.guess.stated.duration, fold.duration))


def lone_dip(fold: Fold) -> float | None:
    """The time of the single dip that has drawn it from the stated times or period, if one has.

    That may be an artefact, or an unlisted planet. The fold's other transits, if it has any, are then far shallower.
    """
    depths, weights = fold.depths[fold.used], fold.depth_weights[fold.used]
    time = fold.centres[fold.used][best := (depths * np.sqrt(weights)).argmax()]
    if not _elsewhere(fold, time) and not (fold.guess.multiple > 1 and len(depths) == 1):
        return None
    if (others := np.arange(len(depths)) != best).any():
        weight = weights[others].sum()
        depth, error = weights[others] @ depths[others] / weight, np.sqrt(1 / weight + 1 / weights[best])
        if depth > min(SHALLOWER * depths[best], depths[best] - SIGNIFICANT * error):
            return None
    return float(time)


def without_lone_dips(datasets: Sequence[Dataset], folds: Iterable[Fold]) -> Sequence[Dataset]:
    """So that the noise model of a rival fit does not learn them."""
    for fold in folds:
        if (time := lone_dip(fold)) is not None:
            datasets = [
                data[np.abs(data.time - time) > 0.6 * fold.duration + data.exposure / 2] for data in datasets
            ]
    return datasets


def merit(outcome: Outcome | str, *, moved: bool) -> float:
    """The signal-to-noise. Away from the stated ephemeris, only that of a sure and transit-like signal counts."""
    if isinstance(outcome, str):
        return 0.0
    snr, flags = outcome.curve.snr, outcome.curve.flags
    # A modest dip with another like it in the same orbit is more likely a trough of the star's own variability.
    sound = snr > (PLAIN if "secondary" in flags else FOUND) and "odd_shape" not in flags
    return max(snr, 0) if sound or not moved else 0.0


def _outvotes(stated: TransitCurve, moved: Outcome) -> bool:
    """However strong, a lone dip loses to transits that repeat at the stated times without it.

    At another time, it counts only if it is the one transit that the data could hold at the stated period.
    """
    if (time := lone_dip(moved.fold)) is None:
        return False
    if stated.n_transits > 1 and stated.snr > DETECTED and "odd_shape" not in stated.flags:
        return True
    return _elsewhere(moved.fold, time) and (moved.curve.n_transits > 1 or moved.fold.guess.multiple > 1)


def beats(stated: Outcome | str, moved: Outcome | str) -> bool:
    """A fit at the stated ephemeris is no rival if its own duration has gone as far as it may towards the other's."""
    if not isinstance(stated, str) and not isinstance(moved, str):
        if _outvotes(stated.curve, moved):
            return True
        own, other = (np.log(one.fold.duration / one.fold.guess.stated.duration) for one in (stated, moved))
        if abs(own) > 0.95 * np.log(DURATION_RANGE) and own * other > 0 and merit(moved, moved=True):
            return False
    return merit(stated, moved=False) >= merit(moved, moved=True)


def on_edges(fold: Fold) -> bool:
    """On a pulsating star only a transit's edges show. One alone can pass for a short dip or, of a few, a long one."""
    stretch = fold.duration / fold.guess.stated.duration
    return RESTART_STRETCH * stretch < 1 or (stretch > GROWN and _few(fold) and fold.snr > DETECTED)


def _few(fold: Fold) -> bool:
    return bool(np.count_nonzero(fold.used) <= FEW)


def _scattered(fold: Fold) -> bool:
    """Whether a few transits keep times of their own. On a pulsating star they may have gone to its troughs."""
    return fold.varies and not fold.fixed and _few(fold)


def kept_close(guess: Guess, moved: Fold) -> Guess:
    search = guess.search and (on_edges(moved) or _scattered(moved))
    return replace(guess, search=search, trusts_duration=search, revisions=MOST_REVISIONS)


def plainly_better(fold: Fold, outcome: Outcome | str) -> bool:
    doubtful = on_edges(fold) or _scattered(fold) or lone_dip(fold) is not None
    return not doubtful and merit(outcome, moved=True) > 3 * max(fold.guess.stated_snr, 1)
