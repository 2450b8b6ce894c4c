"""Searching over linear ephemerides, near the stated one and far from it."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from exofemba.records import SIGMA_PER_MAD
from exofemba.transit.basis import Array, Indices, Mask
from exofemba.transit.compiled import log_sum, median
from exofemba.transit.correlation import STEPS, sum_along

FARTHEST = 6.5
"""Durations from the stated time."""
EPHEMERIS_ERROR = 0.25
"""Durations: the prior width of a good ephemeris's error at each end of the data."""
STALE_SHARE = 0.05
"""The prior probability that an ephemeris is worse than that. Half of those have the right period."""
THINNING = 2
"""Lines are tried at every second step, and their slopes at every second of those."""
THIN_DATA = 0.03
"""A line's weight is raised by this share of the greatest, so that none wins on a few points at the edge of a gap."""
REPEATS = 0.4
"""A far line counts only if this share of its depth remains when its strongest block is left out."""


@dataclass(frozen=True)
class Line:
    log_evidence: float
    z: float
    depth: float
    ends: Array
    """Durations late, at the first and last block."""


@dataclass(frozen=True)
class Lines:
    near: Line
    """The posterior mean under the prior of a good ephemeris."""
    far: Line
    """The best anywhere. Its evidence is minus infinity if it rests on one block."""
    inverted: float
    """The signal-to-noise of the best brightening: a measure of what else the light curve holds."""
    inverted_repeats: bool


@lru_cache(maxsize=16)
def _grid(reach: int, steepest: int) -> tuple[Indices, Array, Mask, Array, Array]:
    """Each slope, as its drift from end to end; for each slope and offset, the ends, and the two log priors."""
    drifts = 2 * np.arange(-steepest, steepest + 1)
    columns = np.arange(-reach, reach + 1) + np.multiply.outer([-0.5, 0.5], drifts)[..., None]
    inside, ends = np.abs(columns).max(axis=0) <= reach + 1, columns.astype(float) * (THINNING / STEPS)
    near = np.exp(-np.minimum((ends**2).sum(axis=0) / (2 * EPHEMERIS_ERROR**2), 500))
    parallel = np.exp(-np.minimum((ends[1] - ends[0]) ** 2 / (4 * EPHEMERIS_ERROR**2), 500))
    far = STALE_SHARE / 2 * (parallel / parallel.sum() + 1 / inside.sum())
    return drifts, ends, inside, np.log(near / near.sum()), np.log(far)


def _repeats(product: Array, weight: Array) -> bool:
    """Whether the signal of one line survives the loss of its strongest block, if there are others to tell."""
    best = product.argmax()
    rest, rest_weight = product.sum() - product[best], weight.sum() - weight[best]
    return bool(rest_weight < weight[best] / 4 or rest / rest_weight > REPEATS * product.sum() / weight.sum())


def excess_variance(table: Array) -> float:
    """The variance of the blocks' depths about their mean at each shift, over the noise model's, by the median."""
    product, weight = table[:, :, :: 1 + table[0].size // 600]
    total = weight.sum(axis=0)
    spare = weight * (1 - weight / total)
    seen = spare > weight.max() / 10
    if seen.sum() < STEPS:
        return 1.0
    size = np.abs(product - weight * (product.sum(axis=0) / total))[seen] / np.sqrt(spare[seen])
    return max(SIGMA_PER_MAD * median(size) - 2 / np.sqrt(seen.sum()), 1) ** 2


def search_lines(table: Array, position: Array, steepest: float) -> Lines:
    """Sum a `correlate` table along straight lines. The log likelihood of a line is z^2 / 2.

    `position` is each row's place from 0 to 1, and `steepest` the most durations of drift between those.
    """
    table = table[:, :, table.shape[2] // 2 % THINNING :: THINNING]
    reach = table.shape[2] // 2
    slopes = min(reach, int(steepest * STEPS / THINNING / 2)) if len(position) > 1 else 0
    drifts, ends, inside, near_prior, far_prior = _grid(reach, slopes)
    padded = np.zeros((len(position), 2 * (reach + slopes) + 1, 2))
    padded[:, slopes : slopes + 2 * reach + 1] = table.transpose(1, 2, 0)
    paths = np.rint(np.outer(drifts, position - 0.5)).astype(np.int64) + slopes
    sums = sum_along(padded, paths, 2 * reach + 1)
    product, weight = sums[..., 0], sums[..., 1]
    z = inside * product / np.sqrt((weight + THIN_DATA * weight.max()) * excess_variance(table))
    log_likelihood = np.maximum(z, 0) ** 2 / 2

    def line(at: tuple[np.intp, ...], evidence: float, where: Array) -> Line:
        error = max(weight[at], THIN_DATA * weight.max()) ** -0.5
        return Line(evidence, float(z[at]), float(error * max(product[at] * error, 1)), where)

    def repeats(at: tuple[np.intp, ...], sign: int) -> bool:
        blocks = padded[np.arange(len(position)), paths[at[0]] + at[1]]
        return _repeats(sign * blocks[:, 0], blocks[:, 1])

    close = np.nonzero(near_prior > near_prior.max() - 8)  # within four sigma
    near_evidence, shares = log_sum(log_likelihood[close] + near_prior[close])
    near = line(
        tuple(axis[shares.argmax()] for axis in close), near_evidence, ends[:, close[0], close[1]] @ shares
    )
    posterior = log_likelihood + far_prior
    best, worst = (np.unravel_index(at, z.shape) for at in (posterior.argmax(), z.argmin()))
    far_evidence = log_sum(posterior[posterior > posterior[best] - 10])[0] if repeats(best, 1) else -np.inf
    return Lines(near, line(best, far_evidence, ends[:, *best]), float(-z[worst]), repeats(worst, -1))
