"""Transit times from each transit's own noisy estimate: a straight line, sinusoids and jitter.

Shifts are in durations, and a weight is one over a shift's variance.
"""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from math import log
from typing import NamedTuple

import numpy as np

from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import identity, log_sum, median

BLOCKS = 96
"""Neighbouring transits are averaged into at most this many, for all but the jitter."""
FREQUENCY_STEP = 0.25
"""Cycles over the span of the data."""
AMPLITUDES = np.geomspace(0.002, 4, 9)
"""The equally likely prior scatters of a sinusoid's two coefficients."""
TTV_ODDS = 1 / 4
"""The prior odds of timing variations. They are generous, since variations that are missed cost depth."""
SIGNIFICANT = 3.2
"""Standard deviations, taken as sqrt(2 ln B) for a Bayes factor B over a strict period. Here B is about 170."""
MOST_SINUSOIDS = 5
STEADY_RATIOS, JITTER_RATIOS = (1.0, 1.3, 1.7), (2.5, 4.0, 8.0, 30.0)
"""The times' variance over the expected one. Imperfect errors explain the first, and only jitter the second."""
_EXCESSES = np.array(STEADY_RATIOS + JITTER_RATIOS)[:, None] - 1
OUTLIER = 3.5
"""Standard deviations. No single transit says more than this for jitter."""
ERRORS_WORTH = 6
"""Degrees of freedom: what the expected errors count for against the times' own scatter."""


@dataclass(frozen=True)
class Times:
    shifts: Array
    """The posterior mean for each transit."""
    fitted: float
    """How many parameters' worth of noise the shifts have followed."""
    log_bayes_factor: float = 0.0
    """Of timing variations over a strict period."""

    @property
    def significance(self) -> float:
        return float(np.sqrt(2 * max(self.log_bayes_factor, 0)))


def block_places(blocks: int) -> Array:
    return (np.arange(blocks) + 0.5) / blocks - 0.5


class Waves(NamedTuple):
    """The sinusoids that some number of blocks resolve."""

    frequencies: Array
    log_prior: Array
    values: Array
    """(2, frequencies, blocks): cos and sin."""
    doubled: Array
    """The same at twice the frequency, from which their products follow."""


@lru_cache(maxsize=BLOCKS)
def waves(blocks: int) -> Waves:
    frequencies = np.arange(FREQUENCY_STEP, max(blocks / 2, 1), FREQUENCY_STEP)
    prior = 1 / (1 + frequencies)  # flat in log period, up to the span of the data
    turn = np.exp(2j * np.pi * np.outer(frequencies, block_places(blocks)))
    return Waves(
        frequencies, np.log(prior / prior.sum()), *(np.array([z.real, z.imag]) for z in (turn, turn**2))
    )


class Regression:
    """Bayesian linear regression of the shifts on a design that starts as a straight line.

    Parameters
    ----------
    observed, weight
        For consecutive transits.
    line_error
        The prior scatter of the line at each end.
    """

    def __init__(self, observed: Array, weight: Array, line_error: float) -> None:
        [seen] = weight.nonzero()
        first, count = (int(seen[0]), int(seen[-1] - seen[0]) + 1) if len(seen) else (0, 1)
        self._per_block = -(-count // BLOCKS)
        self.blocks = -(-count // self._per_block)
        self._number, span = np.arange(-first, len(weight) - first), self.blocks * self._per_block
        self.place = self._number / span + (0.5 / span - 0.5)
        """Of each transit, from -1/2 to 1/2 over those with data."""
        self._observed, self._weight = observed, weight
        self._design = line_error * np.array([0.5 - self.place, 0.5 + self.place])
        self._solve()

    @cached_property
    def block(self) -> Indices:
        """Of each transit."""
        return np.minimum(np.maximum(self._number // self._per_block, 0), self.blocks - 1)

    def _solve(self) -> None:
        """Each row of the design has a standard normal prior, so the posterior covariance is inv(X W X' + 1)."""
        self._weighted = self._design * self._weight
        self._covariance = np.linalg.inv(self._weighted @ self._design.T + identity(len(self._design)))
        self.shifts = self._weighted @ self._observed @ self._covariance @ self._design
        self.fitted = len(self._design) - float(self._covariance.trace())

    def add_sinusoid(self, frequency: float, amplitude: float) -> None:
        """With its derivative in frequency, which frees it from the grid."""
        angle = 2 * np.pi * frequency * self.place
        wave = amplitude * np.array([np.cos(angle), np.sin(angle)])
        self._design = np.vstack([self._design, wave, wave * (np.pi * FREQUENCY_STEP * self.place)])
        self._solve()

    def periodogram(self) -> Array:
        """The log Bayes factor (amplitudes, frequencies) for one more sinusoid.

        With b its two columns times the weighted residual, G their Gram matrix once the design is integrated out,
        and a the amplitude, that is [b' inv(G + 1 / a^2) b - log det(1 + a^2 G)] / 2. For a matrix of two rows,

            det(1 + a^2 G) = 1 + a^2 tr G + a^4 det G,    b' inv(G + 1 / a^2) b = (a^2 b'b + a^4 b' adj(G) b) / that.

        The errors are first scaled up to the scatter that the best sinusoid leaves.
        """
        rows = self._weight, self._weight * (self._observed - self.shifts), *self._weighted
        sums, grid = np.array([np.bincount(self.block, row, self.blocks) for row in rows]), waves(self.blocks)
        weight, residual, total = sums[0], sums[1], sums[0].sum()
        projected, (cos, sin) = sums[1:] @ grid.values.mT, grid.doubled @ weight
        (c, s), shared = projected[:, 0], projected[:, 1:]
        (cc, cs), (_, ss) = ((self._covariance @ shared)[:, None] * shared).sum(axis=2)
        cc, cs, ss = (total + cos) / 2 - cc, sin / 2 - cs, (total - cos) / 2 - ss
        c2, s2 = c * c, s * s
        terms = np.array([[c2 + s2, ss * c2 + cc * s2 - 2 * cs * c * s], [cc + ss, cc * ss - cs * cs]])

        def gain_and_determinant(variance: Array) -> tuple[Array, Array]:
            gain, growth = variance[:, None] ** [1, 2] @ terms
            return gain / (determinant := 1 + np.maximum(growth, 0)), determinant

        squares = (
            residual @ (residual / np.maximum(weight, 1e-300)) - gain_and_determinant(np.ones(1))[0].max()
        )
        freedom = max(np.count_nonzero(weight) - self.fitted - 3, 0)
        scale = max((squares + ERRORS_WORTH) / (freedom + ERRORS_WORTH), 1)
        gain, determinant = gain_and_determinant(AMPLITUDES**2 / scale)
        return (gain / scale - np.log(determinant)) / 2


def _jitter(squares: Array, weight: Array) -> tuple[float, float]:
    """From the squared standardised residuals: the log Bayes factor for independent jitter, and its variance."""
    typical = median(weight)
    variance = 1 + _EXCESSES * np.minimum(weight / typical, 4)
    log_likelihood = (np.minimum(squares, OUTLIER**2) / variance + np.log(variance)).sum(axis=1) / -2
    steady, loose = log_likelihood[: len(STEADY_RATIOS)], log_likelihood[len(STEADY_RATIOS) :]
    evidence = log_sum(loose)[0] - log_sum(steady)[0] + log(len(steady) / len(loose))
    capped = np.minimum(squares, OUTLIER**2 * max(median(squares), 1) * 3)
    return evidence, max(capped.sum() / len(capped) - 1, 0) / typical


def fit_times(
    observed: Array, weight: Array, misplaced: Mask, line_error: float, *, flexible: bool, singly: bool = True
) -> Times:
    """Smooth the `observed` shifts. The `misplaced` transits keep their own.

    Without `flexible` they follow a straight line. With it, sinusoids are added while each is more likely than not,
    and then jitter if that is, and if transits can be timed `singly`.
    """
    shared = weight * ~misplaced
    fit, count = Regression(observed, shared, line_error), int(np.count_nonzero(shared))
    own, evidence = misplaced * 1.0, 0.0
    if flexible and count > 2:
        frequencies, log_prior, *_ = waves(fit.blocks)
        for _ in range(min(MOST_SINUSOIDS, count // 4)):
            posterior = fit.periodogram() + log_prior
            evidence += max(gained := log_sum(posterior)[0] - log(len(AMPLITUDES)), 0)
            if gained + log(TTV_ODDS) < 0:
                break
            amplitude, frequency = divmod(int(posterior.argmax()), len(frequencies))
            fit.add_sinusoid(frequencies[frequency], AMPLITUDES[amplitude])
    if flexible and singly and count > 2:
        squares, seen = count / max(count - fit.fitted, 1) * shared * (observed - fit.shifts) ** 2, shared > 0
        gained, variance = _jitter(squares[seen], shared[seen])
        evidence += max(gained, 0)
        if gained + log(TTV_ODDS) > 0:
            own = np.maximum(own, variance * weight / (1 + variance * weight))
    left = observed - fit.shifts
    evidence += float((weight - shared) @ left**2) / 2
    return Times(fit.shifts + own * left, fit.fitted + float(own.sum()), evidence)
