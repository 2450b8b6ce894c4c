"""The records that the packages hand each other. A missing number is NaN, never 0.

Times are barycentric days (TDB) since `TIME_ZERO`, whatever the mission. A star is known by its catalogue's prefix
and its number there, as one string: its `host`.
"""

from dataclasses import dataclass, replace
from math import nan
from pathlib import Path

import numpy as np

TIME_ZERO = 2454833.0
"""The barycentric Julian date from which times count inside the package."""
FULL_JD = 2.4e6
"""A larger number of days can only be a Julian date."""
SIGMA_PER_MAD = 1.4826
"""A normal distribution's standard deviation over the median of its absolute values."""


def host_number(host: str) -> int:
    """The star's number in its catalogue, or 0 if its name has none."""
    number = host.rpartition(" ")[2]
    return int(number) if number.isdecimal() else 0


@dataclass(frozen=True, slots=True)
class Planet:
    """A planet or candidate as a catalogue lists it. `period`, `epoch` and `duration` are in days.

    A planet with an epoch and a duration but no period is a single transit.
    """

    name: str
    host: str
    """Planets with the same host share their star. It is empty if the star is not known."""
    planet_name: str = ""
    disposition: str = ""
    """CONFIRMED, CANDIDATE, FALSE POSITIVE, or empty."""
    period: float = nan
    epoch: float = nan
    duration: float = nan
    catalog_depth: float = nan
    """ppm"""
    catalog_radius: float = nan
    """Earth radii"""
    mission: str = ""
    """The name of the mission whose catalogue lists it, if any."""


@dataclass(frozen=True)
class Star:
    """A host star in solar units, with symmetric errors."""

    host: str
    radius: float = nan
    radius_err: float = nan
    mass: float = nan
    mass_err: float = nan
    logg: float = nan
    logg_err: float = nan
    teff: float = nan
    kepmag: float = nan
    u1: float = nan
    u2: float = nan
    """With `u1`, the quadratic limb darkening in `band`."""
    dilution: float = 0.0
    """A companion's share of the light."""
    dilution_err: float = 0.0
    source: str = ""
    """Where the radius came from: a catalogue's short name, a file's name or `table`; empty without a radius."""
    density: float = nan
    """Stated outright. It takes precedence over the mass and the gravity."""
    density_err: float = nan
    teff_err: float = nan
    band: str = ""
    """Of `u1` and `u2`. If empty, they are for the band in which the planet is best measured."""
    companion: bool = False
    """Whether the dilution is a known companion's, from a table of companions."""
    darkening: tuple[tuple[str, float, float], ...] = ()
    """A band, u1 and u2 for each of several bands. They take precedence over `u1` and `u2`."""


@dataclass(frozen=True, eq=False)
class Dataset:
    """A light curve with one exposure and one band, which gets a noise model of its own.

    `time` is sorted and finite, and holds the middle of each exposure. `flux` is near 1 in each segment.
    """

    time: np.ndarray
    flux: np.ndarray
    segment: np.ndarray
    """For each point, its quarter, sector, campaign or night."""
    exposure: float
    """Days over which light was collected. It may be shorter than the time between points."""
    band: str = ""
    """Empty if it is not known."""
    product: str = ""
    """What to call these data in a note or a plot."""
    seasons: int = 0
    """The number of segments after which the star falls on the same pixels again; 0 if it does not."""
    flux_err: np.ndarray | None = None
    """Only its changes matter: they tell noisy points from quiet ones."""
    centroids: np.ndarray | None = None
    """(points, 2), in pixels, where the star's motion is known to show in the flux."""
    depth_error: float = 0.0
    """The relative error of any depth in it, from its pipeline's handling of the background and the neighbours."""
    original: bool = False
    """Whether it comes straight from an archive's files, so that nobody can have flattened or clipped it."""

    def __getitem__(self, rows: np.ndarray | slice) -> "Dataset":
        arrays = {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}
        return replace(self, **{name: value[rows] for name, value in arrays.items()})  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Photometry:
    """A star's usable light curves, in which each instrument's stretches of time occur once."""

    datasets: tuple[Dataset, ...]
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    dropped: int = 0
    """Rows left out for a missing value or a quality flag."""
    damaged: tuple[Path, ...] = ()
    """Files that could not be read, so that the star is not whole."""


@dataclass(frozen=True)
class StarFiles:
    """A star's light-curve files on this machine."""

    host: str
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    problem: str | None = None
    """Why the star cannot be had, or cannot be had whole."""
