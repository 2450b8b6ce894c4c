"""A prior for a positive amplitude, in units of its own noise, and how to learn it from a sample that was cut."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

_REACH = 15.0
_NODES = 1201


@dataclass(frozen=True)
class AmplitudeLaw:
    """A broken power law, flat near zero, for rho where an observation is z ~ N(rho, 1).

    Parameters
    ----------
    slopes
        Minus the logarithmic slope of the density, on each side of the `breaks`.
    breaks
        Increasing values of rho, one fewer than the slopes.
    core
        The density levels off below this value, so that it can be normalised.
    """

    slopes: tuple[float, ...]
    breaks: tuple[float, ...] = ()
    core: float = 2.0

    def _segments(self, rho: Array) -> Array:
        """How much of log(rho) lies under each slope."""
        edges = np.log([self.core, *self.breaks, np.inf])
        return np.clip(np.log(np.hypot(rho, self.core))[..., None], edges[:-1], edges[1:]) - edges[:-1]

    def log_density(self, rho: Array) -> Array:
        """Up to a constant."""
        return -self._segments(rho) @ self.slopes

    @cached_property
    def _table(self) -> Array:
        z = np.sinh(np.linspace(-_REACH, _REACH, _NODES))[:, None]
        peak = np.maximum(z, 0)
        low = np.maximum(z - 6, 0)
        width = (peak + 6 / np.maximum(-z / 2, 1) - low) / 48
        rho = low + width * (np.arange(48) + 0.5)
        density = np.exp(self.log_density(rho) - (rho - peak) ** 2 / 2 + np.minimum(z, 0) * rho) * width
        total = density.sum(axis=1)
        density /= total[:, None]
        rows = [np.log(total)]
        for values in (rho, np.log(rho)):
            mean = (density * values).sum(axis=1)
            rows += [mean, (density * (values - mean[:, None]) ** 2).sum(axis=1)]
        rows[1] -= peak[:, 0]
        rows[3] -= np.log(np.hypot(peak[:, 0], 1))
        return np.array(rows)

    def posterior(self, z: Array) -> tuple[Array, Array, Array, Array, Array]:
        """The log Bayes factor against rho = 0, up to a constant; the mean and variance of rho; those of log(rho)."""
        position = (np.clip(np.arcsinh(z), -_REACH, _REACH - 1e-9) + _REACH) * ((_NODES - 1) / (2 * _REACH))
        index = position.astype(np.intp)
        position -= index
        evidence, shift, variance, log_shift, log_variance = (
            row.take(index) + position * np.diff(row).take(index) for row in self._table
        )
        peak = np.maximum(z, 0)
        return evidence + peak**2 / 2, peak + shift, variance, log_shift + np.log1p(peak**2) / 2, log_variance

    def updated(
        self, z: Array, *, window: tuple[float, float], spread: float, limit: float
    ) -> "AmplitudeLaw":
        """The law of the population before any cut, from the observations that fall in `window`.

        The likelihood is conditioned on falling there, so a detection threshold below the window does not bias
        it. Each slope has a normal prior of width `spread` about its present value, and moves at most `limit`.
        """
        counts, edges = np.histogram(z, bins=128, range=window)
        rho = np.linspace(0, window[1] + 6, 400)
        response = np.exp(-(((edges[1:] + edges[:-1])[:, None] / 2 - rho) ** 2) / 2)
        segments, change = self._segments(rho), np.zeros(len(self.slopes))
        for _ in range(12):  # Fisher scoring
            joint = response * np.exp(-segments @ (self.slopes + change))
            chance = joint.sum(axis=1)
            scores = -(joint @ segments) / chance[:, None]
            chance /= chance.sum()
            scores -= chance @ scores
            curvature = counts.sum() * (scores.T * chance) @ scores + np.eye(len(change)) / spread**2
            change += np.clip(np.linalg.solve(curvature, counts @ scores - change / spread**2), -1, 1)
        slopes = self.slopes + np.clip(change, -limit, limit)
        return AmplitudeLaw(tuple(slopes.tolist()), self.breaks, self.core)
