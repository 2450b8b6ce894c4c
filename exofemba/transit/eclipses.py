"""Modelling a secondary eclipse, which would otherwise pass into the phase curve and from there into the depth.

On a wide orbit it is a fold of its own, fitted in turn with the transit. On a tight one the transit, the eclipse and
the phase curve can nearly stand in for one another, so fitting in turn would take hundreds of rounds, and the errors
would miss most of the doubt. There the eclipse's splines are regressors, which each fit of the transit integrates out.
"""

from dataclasses import replace

import numpy as np

from exofemba.transit import basis
from exofemba.transit.fold import Fold
from exofemba.transit.guess import Guess
from exofemba.transit.phases import NO_DIP, Dip, scan_phases, strongest_dip
from exofemba.transit.regressors import BIASED_FROM
from exofemba.transit.shapes import match
from exofemba.transit.track import Track
from exofemba.transit.windows import BasisTable

TIGHT, HIDDEN = 0.07, 0.11
"""Duration over period. Beyond the second, the transit and the phase curve can take in all of an eclipse, so one is
allowed for at phase 0.5 whether it shows or not."""
SPLINES = 12
"""The first so many reach 0.62 durations from mid-eclipse. A tight orbit is round, so both last equally long."""
DEEPEST = 2.0
"""Depths of the transit: the prior scatter of each of those."""


def _sought(fold: Fold) -> Dip | None:
    """The eclipse to allow for. It is looked for if something varies with the orbit, or if that is tight."""
    coherent, duty = any(track.coherent for track in fold.tracks), fold.duration / fold.period
    if coherent and duty > HIDDEN:
        return NO_DIP._replace(phase=0.5)
    if coherent:
        fold.refresh(free=True)
    elif not (
        duty > TIGHT and fold.fitted and fold.snr > BIASED_FROM and all(t.series.long for t in fold.tracks)
    ):
        return None
    dip = strongest_dip([scan_phases(fold, track) for track in fold.tracks], int(fold.used.sum()))
    return dip if dip.z > dip.needed else None


def add_eclipse(fold: Fold) -> None:
    if (dip := _sought(fold)) is None:
        return
    epoch = float(np.mean((fold.centres - (fold.number - dip.phase) * fold.period)[fold.used]))
    if fold.duration > TIGHT * fold.period:
        fold.eclipse_phase, fold.settled = dip.phase, False
        for track in fold.tracks:
            track.eclipse = _regress(fold, track, epoch)
    else:
        _add_fold(fold, dip, epoch)
    fold.refresh(free=True)


def _add_fold(fold: Fold, dip: Dip, epoch: float) -> None:
    ephemeris = replace(fold.guess.ephemeris, epoch=epoch, duration=fold.duration, times=None)
    guess = Guess(ephemeris, ephemeris, search=False, eclipse=True)
    eclipse = Fold(guess, np.append(fold.number[0] - 1, fold.number), fold.noises)
    if eclipse.usable.any():
        eclipse.snr, fold.eclipse, fold.eclipse_phase = dip.z, eclipse, dip.phase
        eclipse.assume(dip.depth / fold.depth * fold.template)
        eclipse.align()


def _regress(fold: Fold, track: Track, epoch: float) -> slice:
    """On the splines, and on the change that a shift in time makes. Return the splines' place among the regressors."""
    duration = max(fold.duration, fold.guess.ephemeris.duration)
    orbits = (track.series.time - epoch) / fold.period
    table = BasisTable(duration, track.series.exposure)
    design = table.design(fold.template / fold.depth, (orbits - np.rint(orbits)) * fold.period)
    place = track.noise.regress(-design.T[[*range(SPLINES), -1]], np.full(SPLINES + 1, DEEPEST * fold.depth))
    return slice(place.start, place.stop - 1)


def modelled(fold: Fold, dip: Dip) -> Dip:
    """The strongest `dip` that is left or, if there is one, the eclipse that was taken out."""
    if eclipse := fold.eclipse:
        phase = float((eclipse.centres[1] - fold.centres[0]) / fold.period % 1)
        return dip._replace(phase=phase, depth=eclipse.depth, z=eclipse.snr)
    if np.isnan(fold.eclipse_phase):
        return dip
    score, information = np.zeros(basis.SIZE), np.zeros((basis.SIZE, basis.SIZE))
    for track in fold.tracks:
        assert track.noise.regressors is not None
        own = np.linalg.inv(track.noise.regressors.covariance[track.eclipse, track.eclipse])
        information[:SPLINES, :SPLINES] += own
        score[:SPLINES] += own @ track.noise.regressors.amplitudes[track.eclipse]
    best = match(score, information)
    return dip._replace(phase=fold.eclipse_phase, depth=float(basis.CENTRE @ best.template), z=best.snr)
