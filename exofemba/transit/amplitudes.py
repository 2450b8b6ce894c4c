"""Fitting known functions of time under a noise model, along with the transits."""

import numpy as np

from exofemba.transit.basis import Array
from exofemba.transit.covariance import Covariance


class Regressors:
    """Known functions of time, R, whose amplitudes are fitted with the transits under independent normal priors."""

    def __init__(self, columns: Array, prior_scatter: Array) -> None:
        self.columns, self.prior = columns, prior_scatter**-2.0
        self.amplitudes, self.weighted = np.zeros(len(columns)), np.empty_like(columns)
        self._covariance: Covariance | None = None

    def prepare(self, covariance: Covariance, weight: Array) -> None:
        """Bring inv(C) R up to date, with no more work than the change calls for."""
        if covariance is not self._covariance:
            self._covariance, self._loose = covariance, np.empty(0, np.int64)
            self.filled, self.product = self.columns.copy(), covariance.multiply(self.columns)
        if covariance.loose is not self._loose:
            for column, filled, product in zip(self.columns, self.filled, self.product, strict=True):
                covariance.refill(self._loose, column, filled, product)
            self._loose = covariance.loose
        np.multiply(self.product, covariance.series.spread(weight), out=self.weighted)
        self.covariance = np.linalg.inv(self.weighted @ self.columns.T + np.diag(self.prior))

    def refit(self, residual: Array, filled: Array, product: Array) -> None:
        step = self.covariance @ (self.weighted @ residual - self.prior * self.amplitudes)
        self.amplitudes += step
        residual -= step @ self.columns
        filled -= step @ self.filled
        product -= step @ self.product
