"""One planet's posterior, from which any number of samples can be drawn.

A draw goes from the star to the planet: the system's density; a cell of impact parameter and duration, given that
density; a point within the cell; the depth, limb darkening and radius ratio there; and the orbit that fits them all.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from exofemba.femba.amplitude import AmplitudeLaw, bilinear
from exofemba.inference import orbits, systems, variates
from exofemba.inference.host import EARTH_RADII_PER_SOLAR
from exofemba.inference.likelihood import DURATIONS, Compact, Node, TransitLikelihood
from exofemba.inference.sizes import Cells, ratio_at
from exofemba.inference.variates import Variates
from exofemba.transit.basis import Array, Indices
from exofemba.transit.compiled import kernel

SAMPLE_UNITS = {
    "radius_ratio": None,
    "impact": None,
    "duration": "h",
    "period": "d",
    "epoch": "d",
    "radius": "earthRad",
    "stellar_radius": "solRad",
    "stellar_density": None,
    "eccentricity": None,
    "omega": "deg",
    "u1": None,
    "u2": None,
}
"""The columns of a planet's samples, in order, and their units."""
_NO_MASS = 1e-15


class Constants(NamedTuple):
    """The single numbers of a posterior."""

    period: float
    period_err: float
    epoch: float
    epoch_err: float
    stellar_radius: float
    log_radius_err: float
    correlation: float
    """Between the star's log radius and its log density."""
    density_centre: float
    density_scale: float
    """With `density_centre`, they give the star's `systems.density_edges`."""
    snr_slope: float
    eccentric: float
    stray: float
    """With `eccentric`, the prior chances of those kinds of signal."""
    number: float
    """Different for each of a star's planets, so that their own draws are independent."""

    @property
    def kinds(self) -> Array:
        return np.array([1 - self.eccentric - self.stray, self.eccentric, self.stray])


@kernel
def _invert(cumulative: Array, count: int, line: Indices, level: Array, cell: Indices, terms: Array) -> None:
    """For each draw, its `cell`; and as `terms` the share of that cell below it, and the masses' ratio across it."""
    for i in range(len(line)):
        first = line[i] * count
        last, at, size = first + count - 1, first, count
        wanted = cumulative[first] + level[i] * (cumulative[last + 1] - cumulative[first])
        while size > 1:  # a binary search without branches
            at += (cumulative[at + size // 2] <= wanted) * (size // 2)
            size -= size // 2
        before, after = at - (at > first), at + (at < last)
        left = max(cumulative[before + 1] - cumulative[before], _NO_MASS)
        right = max(cumulative[after + 1] - cumulative[after], _NO_MASS)
        cell[i], terms[0, i] = (
            at,
            (wanted - cumulative[at]) / max(cumulative[at + 1] - cumulative[at], _NO_MASS),
        )
        terms[1, i] = np.sqrt(right / left) if after - before == 2 else right / left


def _draw_index(cumulative: Array, count: int, line: np.ndarray, level: Array) -> tuple[np.ndarray, Array]:
    """Draw from lines of `count` cells that lie end to end: the cell at each `level`, and the place in its line.

    `cumulative` is the mass before each cell. Within a cell the density is exponential, with the slope that its
    neighbours give, so that cells leave no steps.
    """
    cell, terms = np.empty(len(line), np.int64), np.empty((2, len(line)))
    _invert(cumulative, count, line, level, cell, terms)
    slope = np.log(terms[1]).clip(-4, 4) + 1e-7
    return cell, cell - line * count - 0.5 + np.log1p(terms[0] * np.expm1(slope)) / slope


def _between(nodes: Array, row: Array) -> Array:
    """The nodes' values at fractional rows, by parabolas, which keep to the curved ridge of a grazing transit."""
    nearest = np.minimum(np.maximum(np.rint(row).astype(np.intp), 1), nodes.shape[1] - 2)
    share, weights = row - nearest, np.zeros((len(row), nodes.shape[1]))
    flat, at = weights.ravel(), nearest + np.arange(0, weights.size, nodes.shape[1])
    flat[at - 1], flat[at], flat[at + 1] = share * (share - 1) / 2, 1 - share**2, share * (share + 1) / 2
    return nodes @ weights.T


def _physical(u1: Array, u2: Array) -> tuple[Array, Array]:
    """Reflect coefficients into the triangle in which a star is positive and darkens outwards."""
    total = 1 - np.abs(1 - np.abs(u1 + u2) % 2)
    u1 = 2 * total - np.abs(2 * total - np.abs(u1) % (4 * total))
    return u1, total - u1


@dataclass(frozen=True, eq=False)
class PlanetPosterior:
    """One planet's joint posterior: its likelihood, its priors, and its system's density."""

    likelihood: TransitLikelihood
    constants: Constants
    density_cdf: Compact
    """The distribution function of the system's log density, at its `systems.density_edges`."""

    def sample(self, n: int, rng: np.random.Generator | int | None = None) -> dict[str, Array]:
        """Independent draws from the posterior.

        Parameters
        ----------
        n : int
        rng : numpy.random.Generator or int, optional
            Given the same seed, a star's planets have the same draws of the star, row by row.

        Returns
        -------
        dict of ndarray
            An array for each of `SAMPLE_UNITS`. What is not known is NaN.
        """
        numbers = variates.random(n, np.random.default_rng(rng), int(self.constants.number))
        draws = self.draw(numbers, self.cells())[0]
        draws["u1"], draws["u2"] = _physical(draws["u1"], draws["u2"])
        for name, normal in zip(("period", "epoch"), numbers.normal[-2:], strict=True):
            value, error = getattr(self.constants, name), getattr(self.constants, f"{name}_err")
            draws[name] = value + (error if np.isfinite(error) else 0) * normal
        return {name: draws[name] for name in SAMPLE_UNITS}

    @property
    def law(self) -> AmplitudeLaw:
        return AmplitudeLaw(self.constants.snr_slope)

    def cells(self) -> Cells:
        return Cells.of(self.likelihood, self.law, self.constants.period)

    def draw(self, numbers: Variates, cells: Cells) -> tuple[dict[str, Array], Array]:
        """The draws that these numbers give, with some further quantities; and each cell's probability."""
        constants = self.constants
        edges = systems.density_edges(constants.density_centre, constants.density_scale)
        log_density = np.interp(numbers.level, self.density_cdf, edges)
        row, column, weights = self._places(cells, log_density, numbers.uniform[:2])
        draws = self._transits(row, column, numbers.normal[2:6])

        ratio, impact, duration = draws["radius_ratio"], draws["impact"], draws["duration"] / 24
        circular = orbits.log_circular_density(ratio, impact, duration, constants.period)
        orbit = np.full((2, len(ratio)), np.nan)
        if constants.period > 0:
            orbit[:] = orbits.draw_orbit(circular - log_density, constants.kinds, numbers.uniform[2:])
        correlation = constants.correlation
        radius_score = correlation * numbers.normal[0] + np.sqrt(1 - correlation**2) * numbers.normal[1]
        stellar_radius = constants.stellar_radius * np.exp(constants.log_radius_err * radius_score)
        draws |= {
            "radius": ratio * stellar_radius * EARTH_RADII_PER_SOLAR,
            "stellar_radius": stellar_radius,
            "stellar_density": np.exp(log_density),
            "circular_density": np.exp(circular),
            "eccentricity": orbit[0],
            "omega": orbit[1],
        }
        return draws, weights

    def _given_density(self, cells: Cells, bins: np.ndarray) -> Array:
        """(bins, cells): each cell's mass, times the chance that an orbit puts rho_circ in it."""
        if not self.constants.period > 0:
            return np.tile(cells.mass.ravel(), (len(bins), 1))
        width = np.rint(np.sqrt(cells.across**2 + cells.along**2 + systems.STEP**2).ravel() / orbits.FINE)
        centre = cells.log_density.ravel().clip(-systems.LIMIT, systems.LIMIT) + orbits.REACH
        low = np.rint(centre / orbits.FINE - width / 2).astype(np.intp)
        low = low - bins[:, None] * round(systems.STEP / orbits.FINE)
        cdf = self.constants.kinds @ orbits.offset_cdfs()
        chance = cdf.take(low + width.astype(np.intp), mode="clip") - cdf.take(low, mode="clip")
        return (chance + 1e-30) * (cells.mass.ravel() / width)

    def _places(self, cells: Cells, log_density: Array, uniform: Array) -> tuple[Array, Array, Array]:
        """Fractional rows and columns of the grid, given the star's densities; and each cell's probability."""
        nearest = np.rint(log_density / systems.STEP).astype(np.intp)
        first = nearest.min(initial=0)
        counts = np.bincount(nearest - first)
        bins = counts.nonzero()[0]
        table = self._given_density(cells, bins + first)
        table /= table.sum(axis=1, keepdims=True)
        cumulative = np.zeros(table.size + 1)
        table.cumsum(out=cumulative[1:])
        line = (np.cumsum(counts > 0) - 1).take(nearest - first)
        line, row = _draw_index(cumulative[::DURATIONS].copy(), len(cells.mass), line, uniform[0])
        column = _draw_index(cumulative, DURATIONS, line, uniform[1])[1]
        return row, column, counts[bins] @ table / max(len(nearest), 1)

    def _transits(self, row: Array, column: Array, normal: Array) -> dict[str, Array]:
        """The transits at these places of the grid, with draws of their depths and limb darkening."""
        nodes = _between(self.likelihood.nodes.astype(float), row)
        best, error = bilinear(self.likelihood.cells[1:].astype(float), row, column)
        error = np.abs(error)
        snr = self.law.quantile(best / error, normal[0])
        depth, stretch = snr * error, nodes[Node.REACH] * ((2 * column + 1) / DURATIONS - 1)

        nodes[Node.DEPTH], nodes[Node.OVERLAP] = np.abs(nodes[Node.DEPTH : Node.POWER])
        causes = np.array([np.ones(len(row)), depth / nodes[Node.DEPTH] - 1, stretch, *normal[1:]])
        u1, u2, excess = np.einsum("jkn,kn->jn", nodes[Node.RESPONSE :].reshape(3, 6, -1), causes)
        impact, corrected = np.abs(nodes[Node.IMPACT]), depth / np.maximum(1 + excess, 0.1)
        return {
            "radius_ratio": np.maximum(ratio_at(nodes, corrected), np.maximum(impact - 1, 0) + 1e-9),
            "impact": impact,
            "duration": 24 * np.exp(nodes[Node.LOG_DURATION] + stretch),
            "u1": u1,
            "u2": u2,
            "depth": depth,
            "snr": snr,
        }
