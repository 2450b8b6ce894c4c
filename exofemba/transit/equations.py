"""The normal equations of one dataset's transits, summed transit by transit."""

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel
from exofemba.transit.noise import Noise

COLUMNS = basis.SIZE + 1
"""Of the design X: the basis, and then the change that a shift in time makes."""


@kernel
def _add_by_slot(left: Array, right: Array, slot: Indices, out: Array) -> None:
    """Add each row's outer product to its slot's matrix. Up to four rows of one slot are taken at a time."""
    a, last = 0, len(slot) - 1
    while a <= last:
        n = slot[a]
        b = a + (a < last and slot[a + 1] == n)
        c = b + (b < last and slot[b + 1] == n)
        d = c + (c < last and slot[c + 1] == n)
        for j in range(left.shape[1]):
            p, q, r, s = left[a, j], left[b, j] * (b - a), left[c, j] * (c - b), left[d, j] * (d - c)
            for k in range(right.shape[1]):
                out[n, j, k] += p * right[a, k] + q * right[b, k] + r * right[c, k] + s * right[d, k]
        a = d + 1


class Equations:
    """Sums in slots: the first for all the transits that cannot be used, and then one for each that can.

    Attributes
    ----------
    grams, gradients
        X' inv(C) X, and -X' inv(C) times the residual.
    """

    def __init__(self, noise: Noise, usable: Mask) -> None:
        self._noise, self._usable, self._slots = noise, usable, usable.cumsum() * usable
        slots, regressors = (
            1 + np.count_nonzero(usable),
            len(noise.regressors.columns) if noise.regressors else 0,
        )
        self.grams, self.gradients = np.zeros((slots, COLUMNS, COLUMNS)), np.zeros((slots, COLUMNS))
        self._overlaps = np.zeros((slots, regressors, COLUMNS))

    def add_cadences(self, design: Array, rows: Indices, transit: Indices) -> None:
        noise = self._noise
        self._add(design, noise.weigh(rows, design, regressed=False), noise.levelled(rows), transit)
        if noise.regressors:
            weighted = noise.regressors.weighted.take(rows, axis=1).T.copy()
            _add_by_slot(weighted, design, self._slots[transit], self._overlaps)

    def add_white(self, design: Array, residual: Array, weight: Array, transit: Indices) -> None:
        self._add(design, design * weight[:, None], residual * weight, transit)

    def _add(self, design: Array, pulled: Array, weighted: Array, transit: Indices) -> None:
        slot = self._slots[transit]
        _add_by_slot(pulled, design, slot, self.grams)
        _add_by_slot(-weighted[:, None], design, slot, self.gradients[:, None])

    def totals(self, used: Mask) -> tuple[Array, Array, Array]:
        """Over the `used` transits: the gradient, the information if the regressors R were known, and what they leave.

        With V the covariance of their amplitudes, they take (R' inv(C) X_used)' V (R' inv(C) X_all), since a new
        curve goes into the model of every transit.
        """
        counted = np.concatenate([[0.0], used[self._usable]])
        own = left = (counted @ self.grams.reshape(len(counted), -1)).reshape(COLUMNS, COLUMNS)
        if regressors := self._noise.regressors:
            overlap = np.tensordot(counted, self._overlaps, 1)
            left = own - overlap.T @ regressors.covariance @ self._overlaps.sum(axis=0)
        return counted @ self.gradients, (own + own.T) / 2, (left + left.T) / 2
