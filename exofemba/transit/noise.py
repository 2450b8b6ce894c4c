"""The star's own noise: an autoregression, with a level for each stretch and missing cadences integrated out.

Fitting under it is what removes the star's variability. No baseline is drawn, so none can bite into a transit.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np

from exofemba.transit import autoregression as ar
from exofemba.transit.basis import Array
from exofemba.transit.series import Indices, Mask, Series

FIT_CADENCES = 24_576
"""The filter is fitted to this many, spread over the light curve: enough to lose under 1% of the information."""
FIT_BLOCK = 1024
NOISE_FLOOR = 1e-6
"""White noise added for the fit alone, so that a noiseless simulation still has a covariance."""


@cache
def _dither() -> Array:
    return np.random.default_rng(0).normal(0, NOISE_FLOOR, FIT_CADENCES)


def fit_filter(series: Series, values: Array, valid: Mask) -> Array:
    """The filter that whitens `values`, learned where they are `valid`."""
    valid = valid.copy()
    valid[series.bounds[:-1]] = False
    if len(values) > FIT_CADENCES:
        starts = np.linspace(0, len(values) - FIT_BLOCK, FIT_CADENCES // FIT_BLOCK).astype(int)
        chosen = (starts[:, None] + np.arange(FIT_BLOCK)).ravel()
        values, valid = values[chosen], valid[chosen]
        valid[::FIT_BLOCK] = False
    values = np.where(valid, values + _dither()[: len(values)], 0)
    reflection, taps = np.zeros(series.order), np.zeros(series.order + 1)
    taps[0] = 1
    ar.burg(values, values.copy(), valid, np.empty(len(values)), reflection)
    ar.levinson(reflection, taps)
    return taps


@dataclass(frozen=True)
class Weighted:
    """A residual light curve seen through the noise model."""

    filled: Array
    """The residual, with its conditional mean where cadences are missing."""
    innovations: Array
    values: Array
    """The inverse covariance times the residual; zero where cadences are missing."""


class Noise:
    """The inverse covariance of the cadences in `keep`."""

    def __init__(self, series: Series, taps: Array, keep: Mask, weight: Array) -> None:
        self.series, self.taps, self.keep = series, taps, keep
        self.weight = weight
        """For each stretch, one over the variance of its innovations."""
        self.counts = np.add.reduceat(keep, series.bounds[:-1], dtype=np.int64)
        self._matrix = (ar.entry_table(taps), series.bounds, series.stretch)
        self._missing = missing = np.flatnonzero(~keep)
        earliest = np.maximum(missing - series.order, series.bounds[series.stretch[missing]])
        first, row = np.searchsorted(missing, earliest), np.arange(len(missing))
        ends = np.cumsum(row - first + 1)
        self._factor = (first, ends - 1 - row, np.empty(ends[-1] if len(ends) else 0))
        ar.factor(*self._matrix, missing, *self._factor)

    @property
    def diagonal(self) -> float:
        """Q's diagonal: a lone cadence's weight, relative to its stretch's."""
        return float(self.taps @ self.taps)

    def weigh(self, residual: Array) -> Weighted:
        filled = residual.copy()
        filled[self._missing] = 0
        pull = np.empty((len(self._missing), 1))
        ar.multiply_at(*self._matrix, self._missing, filled, pull[:, 0])
        ar.solve(*self._factor, pull)
        filled[self._missing] = -pull[:, 0]
        innovations, values = np.zeros(len(filled)), np.zeros(len(filled))
        ar.multiply(self.taps, self.series.bounds, filled, innovations, values)
        values[self._missing] = 0
        values *= self.series.spread(self.weight)
        return Weighted(filled, innovations, values)

    def weigh_columns(self, rows: Indices, columns: Array) -> Array:
        """The inverse covariance times `columns`, which are zero outside `rows`; only those rows are returned."""
        out, pull = np.zeros_like(columns), np.zeros((len(self._missing), columns.shape[1]))
        ar.multiply_sparse(*self._matrix, rows, rows, columns, out)
        ar.multiply_sparse(*self._matrix, self._missing, rows, columns, pull)
        ar.solve(*self._factor, pull)
        ar.multiply_sparse(*self._matrix, rows, self._missing, -pull, out)
        out *= self.weight[self.series.stretch[rows], None]
        return out

    def calibrate(self, weighted: Weighted) -> None:
        """Set each stretch's weight from its own scatter, and bring `weighted` into line with it."""
        squares = self.series.sums(weighted.filled * weighted.values) / self.weight
        typical = max(
            float(np.median(np.repeat(squares / np.maximum(self.counts, 1), self.counts // 64 + 1))), 0
        )
        variance = (np.maximum(squares, 0) + 50 * typical) / (self.counts + 50)
        weight = 1 / np.maximum(variance, NOISE_FLOOR**2)
        weighted.values[:] *= self.series.spread(weight / self.weight)
        self.weight = weight

    def white_part(self, weighted: Weighted, rows: Indices) -> Array:
        """What is left of the residual at `rows` once the correlated noise is taken out."""
        floor = 1 / np.quantile(np.abs(np.fft.rfft(self.taps, 256)) ** 2, 0.8)
        return floor * weighted.values[rows] / self.weight[self.series.stretch[rows]]
