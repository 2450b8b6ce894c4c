"""What the archive hands to the rest of the package. A missing number is NaN, never 0."""

from dataclasses import dataclass
from math import nan
from pathlib import Path

import numpy as np

BKJD_ZERO = 2454833.0
"""Kepler's times count days from this barycentric Julian date."""


def to_bkjd(times: np.ndarray) -> np.ndarray:
    """Times in BKJD, from BKJD or full BJD: the two cannot be mistaken for each other."""
    return np.where(times > 2.4e6, times - BKJD_ZERO, times)


@dataclass(frozen=True, slots=True)
class Koi:
    """One row of the KOI table. `period` and `duration` are in days, `epoch` in BKJD."""

    name: str
    kepid: int
    kepler_name: str = ""
    disposition: str = ""
    period: float = nan
    epoch: float = nan
    duration: float = nan
    insolation: float = nan
    catalog_depth: float = nan
    """ppm"""
    catalog_radius: float = nan
    """Earth radii"""


@dataclass(frozen=True)
class Star:
    """A host star in solar units, with symmetric errors and quadratic limb darkening."""

    kepid: int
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
    dilution: float = 0.0
    """A companion's share of the light."""
    dilution_err: float = 0.0
    source: str = ""
    """Where the radius came from: `koi`, `berger2020`, a file's name or `table`; empty without a radius."""


@dataclass(frozen=True)
class StarFiles:
    """A star's light-curve files on this machine."""

    kepid: int
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    problem: str | None = None
    """Why the star cannot be had, or cannot be had whole."""


@dataclass(frozen=True, eq=False)
class Photometry:
    """A star's usable PDCSAP flux, in order of time, each stretch of time once."""

    time: np.ndarray
    """BKJD"""
    flux: np.ndarray
    """Each file has a median of 1."""
    quarter: np.ndarray
    exposure: np.ndarray
    """days"""
    paths: tuple[Path, ...] = ()
    notes: tuple[str, ...] = ()
    dropped: int = 0
    """Rows left out for a missing value or a quality flag."""
    damaged: tuple[Path, ...] = ()
    """Files that could not be read, so that the star is not whole."""
