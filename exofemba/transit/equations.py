"""The normal equations of one dataset's transits, summed transit by transit.

The design X holds the basis, and as its last column the change that a shift in time makes. Sums are kept in slots:
the first for all the transits that cannot be used, and then one for each that can.
"""

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import kernel
from exofemba.transit.noise import Noise

COLUMNS = basis.SIZE + 1
REWEIGHED = 0.015
"""The relative change of the noise's variance that calls for new normal equations."""
MANY_CADENCES, FEW_CADENCES, SMALL_MOVE = 4000, 0.01, 0.1
"""Over so many cadences, the information stays as it was if this share of them come or go, or if the times move by
this many cadences."""


@kernel
def add_by_slot(left: Array, right: Array, slot: Indices, out: Array) -> None:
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


class Curvature:
    """The costly part of the normal equations, with what it was worked out for.

    Attributes
    ----------
    coefficients
        Of the curve whose slope is the last column of X.
    grams, overlaps
        For each slot, X' inv(C) X, and R' inv(C) X for the noise's regressors R.
    """

    def __init__(
        self, noise: Noise, coefficients: Array, centres: Array, usable: Mask, duration: float
    ) -> None:
        self.noise, self.coefficients, self._centres, self._usable = noise, coefficients, centres, usable
        self._inputs, self._log_weight = (duration, noise.covariance, noise.regressors), noise.log_weight
        slots, self._cadences = 1 + np.count_nonzero(usable), 0
        self.grams = np.zeros((slots, COLUMNS, COLUMNS))
        self.overlaps = np.zeros((slots, len(noise.regressors.columns) if noise.regressors else 0, COLUMNS))

    def add(self, rows: Indices, design: Array, slot: Indices) -> None:
        self._cadences = len(rows)
        add_by_slot(self.noise.weigh(rows, design, regressed=False), design, slot, self.grams)
        if regressors := self.noise.regressors:
            add_by_slot(regressors.weighted.take(rows, axis=1).T.copy(), design, slot, self.overlaps)

    @property
    def reweighed(self) -> bool:
        """Whether the noise level has changed by enough to matter."""
        return abs(self.noise.log_weight - self._log_weight) > REWEIGHED

    def holds_for(self, centres: Array, usable: Mask, duration: float, cadences: int) -> bool:
        """Whether the cadences are many, and they and their noise have changed too little to tell in the sum."""
        noise = self.noise
        return bool(
            cadences >= MANY_CADENCES
            and self._inputs == (duration, noise.covariance, noise.regressors)
            and not self.reweighed
            and abs(cadences - self._cadences) < FEW_CADENCES * cadences
            and np.array_equal(usable, self._usable)
            and np.abs(centres - self._centres).max() < SMALL_MOVE * noise.series.cadence
        )

    def totals(self, counted: Array) -> tuple[Array, Array]:
        """The information of the `counted` slots: if the regressors were known, and with them integrated out."""
        own = left = (counted @ self.grams.reshape(len(counted), -1)).reshape(COLUMNS, COLUMNS)
        if regressors := self.noise.regressors:
            overlap = np.tensordot(counted, self.overlaps, 1)
            left = own - overlap.T @ regressors.covariance @ self.overlaps.sum(axis=0)
        return (own + own.T) / 2, (left + left.T) / 2
