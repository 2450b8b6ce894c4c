"""Setting a fold on its transits: a first look, a confirmation or a search, and when to start again."""

from dataclasses import replace

import numpy as np

from exofemba.transit import basis, timing
from exofemba.transit.basis import Array, Mask
from exofemba.transit.correlation import STEPS, correlate_all
from exofemba.transit.drift import PLAIN
from exofemba.transit.fold import Fold
from exofemba.transit.guess import Guess
from exofemba.transit.lines import EPHEMERIS_ERROR, FARTHEST
from exofemba.transit.multiples import depths_agree
from exofemba.transit.search import CLOSE_DURATIONS, FOUND, WORTH_TRYING, Found, Search
from exofemba.transit.shapes import generic

SHAPED = 8.0
"""A transit this many times a cadence's scatter needs its own shape before outliers are sought."""
CLEAR = 9.0
"""The signal-to-noise from which a transit may be confirmed without a search."""
NEAR = 0.15
"""How far off it may then be, in durations or in depths."""
LEFT_OVER = 4.0
"""The signal-to-noise that its residual may hold in any case."""
HIDING = 2.0
"""Orbits. A noise model that looks back so far can hide that only some of the transits occur."""
RESTART_SHIFT, RESTART_STRETCH = 0.5, 1.45
"""Transits found this many durations away, or this much longer or shorter, have spoiled the noise model."""


def first_look(fold: Fold) -> float:
    """Set the signal-to-noise of a typical transit where the guess puts it, and return its depth."""
    if not fold.usable.any():
        return 0.0
    centres, shape = fold.centres[fold.usable], generic().typical
    product, weight = correlate_all(fold.noises, centres, shape, fold.duration, fold.period, 0)[:, 0]
    fold.snr = float(product / np.sqrt(weight))
    fold.inverted |= fold.snr < -FOUND
    if not fold.guess.revisions:
        fold.guess = replace(fold.guess, stated_snr=fold.snr)
    return max(fold.snr, 0.1) / float(np.sqrt(weight))


def start(fold: Fold, depth: float) -> None:
    """Take out a first model: the typical transit of this depth or, for a deep one, its own shape."""
    deep = False
    for track in fold.tracks:
        # On a smooth star only a transit's edges count, and a typical transit can miss those of a huge eclipse.
        middle = track.windows.rows[np.abs(track.windows.offset) < fold.duration / 4]
        plain = -track.noise.residual[middle].sum() / max(len(middle), 1)
        deep |= max(depth, plain) * track.noise.weight.max() ** 0.5 > SHAPED
    if deep and fold.usable.any():
        fold.update(free=False, rough=fold.sharp)
    else:
        fold.assume(depth * generic().typical)


def _leaves_nothing(fold: Fold) -> bool:
    """Whether the line and the duration hold, the depths agree, and the residual has no other signal nearby."""
    ends = timing.Regression(fold.shifts, fold.shift_weights * fold.usable, EPHEMERIS_ERROR).shifts[
        fold.usable
    ][[0, -1]]
    if fold.snr < CLEAR or np.abs(ends).max() > NEAR or abs(fold.log_stretch) > np.log(RESTART_STRETCH) / 2:
        return False
    if any(noise.series.memory > HIDING * fold.period for noise in fold.noises):
        return False
    if not depths_agree(fold.depths[fold.usable], fold.depth_weights[fold.usable]):
        return False
    reach = int(min(FARTHEST, fold.period / fold.duration / 2) * STEPS)
    product, weight = correlate_all(
        fold.noises, fold.centres, generic().typical, fold.duration, fold.period, reach
    )
    return bool(np.abs(product / np.sqrt(weight + weight.max() / 10)).max() < max(LEFT_OVER, NEAR * fold.snr))


def confirm(fold: Fold) -> None:
    """Fit a clear signal where it is, and spare it the search if that leaves nothing to find."""
    if fold.searched or fold.varies or fold.guess.thorough or fold.snr < CLEAR or not fold.usable.any():
        return
    fold.update(free=False, rough=fold.sharp)
    if _leaves_nothing(fold):
        centres, duration, fold.searched = fold.centres, fold.duration, True
        fold.revise()
        fold.aligned = not fold.sharp or fold.is_near(centres, duration)


def _placed(fold: Fold) -> Mask:
    """The transits that are strong enough to tell, and plainly where the guess puts them."""
    if not fold.fitted or fold.varies:
        return np.zeros(len(fold.number), dtype=bool)
    precise = fold.depth_weights * fold.depth**2 > PLAIN**2
    return precise & (np.abs(fold.depths / fold.depth - 1) < NEAR) & (np.abs(fold.shifts) < NEAR / 3)


def _find(fold: Fold) -> Found:
    own = fold.template / fold.depth if fold.fitted and not fold.varies else None
    search, placed = Search(fold.noises, fold.predicted, fold.period, fold.duration), _placed(fold)
    if fold.guess.trusts_duration:
        search, placed = replace(search, farthest=1.0, factors=CLOSE_DURATIONS), np.ones_like(placed)
    found = search.run(own, placed, thorough=fold.guess.thorough and not fold.varies)
    # The path of the last attempt may be the best there is.
    if fold.varies and not found.misplaced.any() and (z := search.z_at(fold.centres)) > found.z:
        late = fold.centres - fold.predicted
        return replace(
            found, late=late, duration=fold.duration, depth=fold.depth, z=z, drifts=True, multiple=None
        )
    return found


def search(fold: Fold) -> tuple[float, Guess | None]:
    """Look for the transits afresh and move there. Return their signal-to-noise, and a new guess if they were far."""
    before, curves = fold.centres, [track.coefficients for track in fold.tracks]
    fold.remodel([np.zeros(basis.SIZE)] * len(curves))
    found = _find(fold)
    fold.searched, fold.misplaced, fold.settled = True, found.misplaced, False
    fold.varies, fold.inverted = found.drifts or bool(found.misplaced.any()), fold.inverted or found.inverted
    centres = fold.predicted + found.late
    if (
        fold.fitted
        and found.duration == fold.duration
        and np.abs(centres - before).max() < NEAR * fold.duration
    ):
        fold.remodel(curves)
    else:
        fold.duration, fold.used, fold.snr = found.duration, fold.usable, found.z
        fold.place(centres)
        fold.assume(found.depth * generic().typical)
    return found.z, _revision(fold, found, before)


def _far_stretched(fold: Fold) -> bool:
    return bool(abs(np.log(fold.duration / fold.guess.ephemeris.duration)) > np.log(RESTART_STRETCH))


def _revision(fold: Fold, found: Found, before: Array) -> Guess | None:
    centres, guess = fold.predicted + found.late, replace(fold.guess, thorough=False)
    far = _far_stretched(fold) or np.abs(centres - before).max() > RESTART_SHIFT * fold.duration
    if not found.multiple and not (far and found.z > WORTH_TRYING):
        return None
    slope, intercept = np.polyfit(fold.number, found.late, 1) if len(centres) > 1 else (0.0, found.late[0])
    period, epoch = fold.period + float(slope), guess.ephemeris.epoch + float(intercept)
    if found.multiple:
        m, row = found.multiple
        guess, period, epoch = replace(guess, multiple=m * guess.multiple), m * period, float(centres[row])
    elif fold.varies:
        return guess.revised(times=tuple(centres.tolist()))
    return guess.revised(period=period, epoch=epoch, duration=found.duration, times=None)


def stretched(fold: Fold) -> Guess | None:
    """A guess from which to start again, if the fit has ended far from the duration with which it began."""
    if fold.snr < FOUND or not _far_stretched(fold):
        return None
    shift = 0.0 if fold.varies else float(np.median(fold.centres - fold.predicted))
    return replace(fold.guess, thorough=True).revised(
        duration=fold.duration, epoch=fold.guess.ephemeris.epoch + shift
    )
