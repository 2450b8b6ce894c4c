"""The star's own noise: an autoregression, with a level for each stretch and missing cadences integrated out.

Fitting under it is what removes the star's variability. No baseline is drawn, so none can bite into a transit.
"""

from functools import cache

import numpy as np

from exofemba.transit import autoregression as ar
from exofemba.transit.basis import Array
from exofemba.transit.compiled import median
from exofemba.transit.series import Indices, Mask, Series

FIT_CADENCES = 24_576
"""The filter is fitted to this many, spread over the light curve: enough to lose under 1% of the information."""
FIT_BLOCK = 1024
NOISE_FLOOR = 1e-6
"""White noise added for the fit alone, so that a noiseless simulation still has a covariance."""


@cache
def _dither() -> Array:
    return np.random.default_rng(0).normal(0, NOISE_FLOOR, FIT_CADENCES)


def fit_filter(series: Series, values: Array, valid: Mask) -> tuple[Array, float]:
    """The filter that whitens `values`, learned where they are `valid`, and the scatter that it leaves there."""
    valid = valid.copy()
    valid[series.bounds[:-1]] = False
    if len(values) > FIT_CADENCES:
        starts = np.linspace(0, len(values) - FIT_BLOCK, FIT_CADENCES // FIT_BLOCK).astype(int)
        chosen = (starts[:, None] + np.arange(FIT_BLOCK)).ravel()
        values, valid = values[chosen], valid[chosen]
        valid[::FIT_BLOCK] = False
    singles = np.where(valid, values + _dither()[: len(values)], 0).astype(np.float32)
    reflection, taps = np.zeros(series.order), np.zeros(series.order + 1)
    taps[0] = 1
    variance = ar.burg(singles, singles.copy(), valid, np.empty_like(singles), reflection)
    ar.levinson(reflection, taps)
    return taps, variance**0.5


class Noise:
    """A residual light curve under the noise model, kept up to date as models and outliers come and go.

    Attributes
    ----------
    residual
        The flux less the transit models and each stretch's mean.
    keep
        The cadences in use. The others are integrated out.
    filled
        The residual, with its conditional mean at those others.
    product
        Q times `filled`: the inverse covariance times the residual, but for each stretch's `weight`.
    weight
        For each stretch, one over the variance of its innovations.
    """

    def __init__(self, series: Series, residual: Array, taps: Array) -> None:
        self.series, self.residual, self.keep = series, residual, series.observed
        self.filled = residual.copy()
        self.weight = np.ones(len(series.quarter))
        self.refilter(taps, self.keep)

    def refilter(self, taps: Array, keep: Mask) -> None:
        self.taps, self.diagonal = taps, float(taps @ taps)
        self._matrix = (*ar.precision(taps), self.series.bounds, self.series.stretch)
        self.product = np.zeros(len(self.filled))
        ar.multiply(*self._matrix[:3], self.filled, np.empty(len(self.filled) + 2 * len(taps)), self.product)
        self.use(keep)

    def use(self, keep: Mask) -> None:
        back = np.flatnonzero(keep & ~self.keep)
        self._add(back, self.residual[back] - self.filled[back])
        self.keep = keep
        self._missing = missing = np.flatnonzero(~keep)
        self.counts = np.diff(self.series.bounds - np.searchsorted(missing, self.series.bounds))
        earliest = np.maximum(missing - self.series.order, self.series.bounds[self.series.stretch[missing]])
        first, row = np.searchsorted(missing, earliest), np.arange(len(missing))
        ends = np.cumsum(row - first + 1)
        self._factor = (first, ends - 1 - row, np.empty(ends[-1] if len(ends) else 0))
        ar.factor(*self._matrix, missing, *self._factor)
        self._fill()

    def change(self, rows: Indices, amounts: Array) -> None:
        """Add `amounts` to the residual at `rows`, which are distinct."""
        self.residual[rows] += amounts
        self._add(rows, amounts)
        self._fill()

    def relevel(self) -> None:
        ar.relevel(
            np.cumsum(self.taps), self.series.bounds, self.keep, self.residual, self.filled, self.product
        )
        self._fill()

    def _add(self, rows: Indices, amounts: Array) -> None:
        self.filled[rows] += amounts
        ar.scatter(*self._matrix, rows, amounts, self.product)

    def _fill(self) -> None:
        pull = self.product[self._missing, None]
        ar.solve(*self._factor, pull)
        self._add(self._missing, -pull[:, 0])

    def weighted(self, rows: Indices) -> Array:
        """The inverse covariance times the residual, at `rows`."""
        return self.product[rows] * self.weight[self.series.stretch[rows]]

    def weigh_columns(self, rows: Indices, columns: Array) -> Array:
        """The inverse covariance times `columns`, which are zero outside `rows`, at those rows."""
        out, pull = np.zeros(columns.shape), np.zeros((len(self._missing), columns.shape[1]))
        ar.multiply_sparse(*self._matrix, rows, rows, columns, 1.0, out)
        ar.multiply_sparse(*self._matrix, self._missing, rows, columns, 1.0, pull)
        ar.solve(*self._factor, pull)
        ar.multiply_sparse(*self._matrix, rows, self._missing, pull, -1.0, out)
        out *= self.weight[self.series.stretch[rows], None]
        return out

    def robust_scale(self) -> float:
        """The scatter over what the weights predict, by the median, which transits and flares do not move."""
        rows = np.arange(0, len(self.keep), 1 + len(self.keep) // 3000)
        rows = rows[self.keep[rows]] if self.keep[rows].any() else np.flatnonzero(self.keep)
        z = np.abs(self.product[rows]) * np.sqrt(self.weight[self.series.stretch[rows]] / self.diagonal)
        return 1.4826 * median(z)

    def calibrate(self) -> None:
        """Set each stretch's weight from its own scatter, leaning on the others' where it is short."""
        squares = np.maximum(self.series.sums(self.filled * self.product), 0)
        typical = median(np.repeat(squares / np.maximum(self.counts, 1), self.counts // 64 + 1))
        self.weight = 1 / np.maximum((squares + 50 * typical) / (self.counts + 50), NOISE_FLOOR**2)

    def white_part(self, rows: Indices) -> Array:
        """What is left of the residual at `rows` once the correlated noise is taken out."""
        return self.product[rows] / np.sort(np.abs(np.fft.rfft(self.taps, 256)))[103] ** 2
