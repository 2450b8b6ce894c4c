"""The other phases of an orbit: the scatter of depths where there is no transit, and secondary eclipses."""

from collections.abc import Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np

from exofemba.records import SIGMA_PER_MAD
from exofemba.transit.basis import Array
from exofemba.transit.compiled import median
from exofemba.transit.correlation import STEPS, correlate_all
from exofemba.transit.fold import Fold
from exofemba.transit.track import Track

MOST_STEPS = 50_000
CLEARANCE = 1.5
"""Durations from the transit."""
WELL_COVERED = 0.15
"""A phase counts if it has this share of the best one's weight."""
TRIALS_PER_DURATION = 1.5
"""How many of the scan's overlapping trials are independent."""
ECLIPSE_PHASES = 0.475
"""From phase 0.5. Only an eccentricity over 0.9 could put an eclipse nearer the transit."""
SIGNIFICANT_DIP = 5.0
"""Standard deviations, or one fewer at phase 0.5. Artefacts reach more, and only repeats average them away."""


class Scan(NamedTuple):
    """The product and the weight of the planet's own shape, at each phase."""

    phase: Array
    product: Array
    weight: Array

    def covered(self) -> "Scan":
        """The phases that have enough data to count."""
        enough = self.weight > max(WELL_COVERED * self.weight.max(initial=0), 1)
        return Scan(*(values[enough] for values in self))


class Dip(NamedTuple):
    phase: float
    depth: float
    z: float
    """Its signal-to-noise under the noise model."""
    needed: float
    scatter: float
    """Of z over all phases. It is raised by real noise, and by a phase curve that was fitted across the dip."""

    @property
    def significant(self) -> bool:
        return self.z > self.needed * self.scatter


NO_DIP = Dip(np.nan, np.nan, 0.0, SIGNIFICANT_DIP, 1.0)


def scan_phases(fold: Fold, track: Track) -> Scan:
    """Around the whole orbit or, if there is only one transit, along the whole light curve."""
    period, duration, shape = fold.period, fold.duration, fold.template / fold.depth
    if len(fold.centres) > 1:
        centres, half = np.append(fold.centres[0] - period, fold.centres) + period / 2, period / 2
    else:
        first, last = (
            pick(noise.series.time[end] for noise in fold.noises) for pick, end in ((min, 0), (max, -1))
        )
        centres, half = np.array([(first + last) / 2]), (last - first) / 2
    reach = min(max(int((half / duration - CLEARANCE) * STEPS), 0), MOST_STEPS)
    phase = (centres[0] - fold.centres[0]) / period + np.arange(-reach, reach + 1) * (
        duration / STEPS / period
    )
    phase -= np.floor(phase)

    def folded(centres: Array, reach: int) -> Array:
        return correlate_all([track.noise], centres, shape, duration, period, reach)

    product, weight = folded(centres, reach)
    if track.series.long and (own := fold.centres[fold.used & track.usable]).size:
        # The scan's own weight is approximate. The regressors of an eclipse take much from the transit's alone.
        information = track.own_information if track.eclipse else track.information
        weight *= shape @ information @ shape / folded(own, 0)[1, 0]
    clear = np.abs(phase - 0.5) < 0.5 - (CLEARANCE - 0.3) * duration / period
    return Scan(phase, product * clear, weight * clear)


def null_scatter(scan: Scan) -> tuple[float, int]:
    """The variance of the depths fitted where there is no transit, over the noise model's, and how many count."""
    _, product, weight = scan.covered()
    size = np.abs(product) / np.sqrt(weight)
    trials = int(len(size) / STEPS * TRIALS_PER_DURATION)
    if not trials:
        return 1.0, 0
    size = np.minimum(size, 3.5 * max(SIGMA_PER_MAD * median(size), 1))
    return float(size @ size / len(size)), trials


def strongest_dip(scans: Sequence[Scan], n_transits: int) -> Dip:
    """The best candidate for a secondary eclipse in all the datasets, judged against the scatter over all phases."""
    phase, product, weight = reduce(
        lambda a, b: Scan(a.phase, a.product + b.product, a.weight + b.weight), scans
    ).covered()
    if len(phase) < STEPS / 2:
        return NO_DIP
    z = product / np.sqrt(weight)
    scale = max(SIGMA_PER_MAD * median(np.abs(z)), 1)
    best = int((z := z * (np.abs(phase - 0.5) < ECLIPSE_PHASES)).argmax())
    needed = SIGNIFICANT_DIP + 12 / max(n_transits, 1) - (abs(phase[best] - 0.5) < 0.01)
    return Dip(float(phase[best]), float(product[best] / weight[best]), float(z[best]), needed, scale)
