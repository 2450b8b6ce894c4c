"""The inverse covariance of an autoregression of which some cadences are missing or noisy.

With Q the inverse covariance of the whole grid, and extra variances V at the loose cadences S,

    inv(C) = Q - Q[:, S] inv(Q[S, S] + inv(V)) Q[S, :],

where a missing cadence has infinite V. Everything here is for innovations of unit variance.
"""

import numpy as np

from exofemba.transit import autoregression as ar
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.series import Series


class Covariance:
    """
    Attributes
    ----------
    taps
        The whitening filter.
    diagonal
        Of Q, away from the ends of a stretch.
    loose, stiffness
        S, and the diagonal of inv(V).
    """

    def __init__(self, series: Series, taps: Array) -> None:
        self.series, self.taps, self.diagonal = series, taps, float(taps @ taps)
        self._band, self._corners = (
            np.correlate(taps, taps, "full"),
            np.empty((2, len(taps) - 1, len(taps) - 1)),
        )
        ar.fill_corner(taps, self._corners[0])
        self._corners[1] = self._corners[0, ::-1, ::-1]
        self._matrix = self._band, self._corners, series.bounds, series.stretch

    def loosen(self, keep: Mask, noisy: Indices, noisiness: Array) -> None:
        """Leave out the cadences not to `keep`, and raise the white variance of the `noisy` by these factors."""
        series, loose = self.series, ~keep
        loose[noisy] = True
        [rows] = loose.nonzero()
        self._is_loose, self.loose = loose, rows
        self.stiffness = np.zeros(len(rows))
        self.stiffness[rows.searchsorted(noisy)] = keep[noisy] * self.diagonal / (noisiness - 1)
        earliest = np.maximum(rows - (len(self.taps) - 1), series.bounds[series.stretch[rows]])
        first, row = rows.searchsorted(earliest), np.arange(len(rows))
        ends = (row - first + 1).cumsum()
        self._factor = (first, ends - 1 - row, np.empty(ends[-1] if len(ends) else 0))
        ar.factor(*self._matrix, rows, self.stiffness, *self._factor)

    @property
    def log_determinant(self) -> float:
        """Of Q[S, S] + inv(V): what the loose cadences add to the log determinant of the covariance."""
        _, offset, lower = self._factor
        return 2 * float(np.log(lower[offset + np.arange(len(offset))]).sum())

    def multiply(self, values: Array) -> Array:
        """Q times `values`, or times each row of them."""
        order, flat, product = len(self.taps) - 1, values.ravel(), np.empty(values.size)
        size = values.shape[-1]
        bounds = np.append(
            np.add.outer(np.arange(0, values.size, size), self.series.bounds[:-1]), values.size
        )
        ar.convolve(self._band, bounds, flat, np.empty(size + 2 * order), product)
        rows = np.array([bounds[:-1], bounds[1:] - order])[..., None] + np.arange(order)
        for end, excess in zip(rows, flat[rows] @ self._corners, strict=True):
            product[end] -= excess
        return product.reshape(values.shape)

    def add(self, rows: Indices, amounts: Array, filled: Array, product: Array) -> None:
        """Add `amounts` to `filled` at `rows`, and keep `product` equal to Q times it."""
        ar.scatter(*self._matrix, rows, amounts, filled, product)

    def fill(self, values: Array, filled: Array, product: Array) -> None:
        """Give `filled` its conditional mean at the loose cadences, which makes `product` inv(C) times `values`."""
        rows = self.loose
        pull = (self.stiffness * (values[rows] - filled[rows]) - product[rows])[:, None]
        ar.solve(*self._factor, pull)
        self.add(rows, pull[:, 0], filled, product)

    def refill(self, before: Indices, values: Array, filled: Array, product: Array) -> None:
        """As `fill`, when other cadences were loose `before`."""
        firm = before[~self._is_loose[before]]
        self.add(firm, values[firm] - filled[firm], filled, product)
        self.fill(values, filled, product)

    def solve(self, values: Array) -> tuple[Array, Array]:
        """`values` filled in at the loose cadences, and inv(C) times them."""
        filled, product = values.copy(), self.multiply(values)
        self.fill(values, filled, product)
        return filled, product

    def gram(self, vectors: Array) -> Array:
        """The products of the rows of `vectors` with one another, under inv(C)."""
        product = self.multiply(vectors)
        pull = product[:, self.loose]
        ar.solve(*self._factor, solved := pull.T.copy())
        return vectors @ product.T - pull @ solved

    def solve_columns(self, rows: Indices, columns: Array, weight: Array) -> Array:
        """inv(C) times `columns`, which are zero outside `rows`, at those rows. Each stretch has its `weight`."""
        out, pull = np.zeros(columns.shape), np.zeros((len(self.loose), columns.shape[1]))
        ar.multiply_sparse(*self._matrix, rows, rows, columns, weight, out)
        ar.multiply_sparse(*self._matrix, self.loose, rows, columns, -weight, pull)
        ar.solve(*self._factor, pull)
        ar.multiply_sparse(*self._matrix, rows, self.loose, pull, np.ones(len(weight)), out)
        return out
