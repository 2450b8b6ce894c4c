"""Looking for transits away from where the ephemeris puts them: a wrong ephemeris, drifts and lone shifts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.correlation import LONGEST, STEPS, Bins
from exofemba.transit.noise import Noise
from exofemba.transit.series import Indices, Mask
from exofemba.transit.shapes import library

FARTHEST = 6.0
"""Durations."""
BLOCKS = 64
EPHEMERIS_ERROR = 0.25
"""Durations: the prior width of the ephemeris's error at each end of the data."""
DRIFT_EVIDENCE = 7.0
"""The log Bayes factor over a strict period that a drift must reach."""
STRETCHES = (0.55, 0.7, 0.85, 1.16, 1.33, LONGEST)
"""Other durations to try. On a variable star a long transit shows by its edges, and a fit can settle on just one."""
MOST_FOR_LONE = 400
"""Transits. Among more, a misplaced one is likelier an artefact, and dropping it costs nothing."""
RARE = 0.02
"""If fewer of the transits seem misplaced, artefacts could explain it, and only the plainest cases count."""
_TURNS = np.array([0.03, 0.22, 0.5, 0.22, 0.03])
_FASTEST = 7


@dataclass(frozen=True)
class Found:
    shifts: Array
    """Days, for each transit."""
    shape: Array
    duration: float
    depth: float
    drifts: bool
    lone: Mask


@kernel
def _forward(likelihood: Array, turns: Array, belief: Array) -> float:
    """Filter a path whose rate of drift takes a random walk. `belief` is (block, rate, shift), its first set."""
    blocks, rates, shifts = belief.shape
    evidence = 0.0
    for b in range(blocks):
        total = 0.0
        for r in range(rates):
            move = r - rates // 2
            low, high = max(move, 0), max(min(shifts + move, shifts), 0)
            for turn in range(len(turns)):
                before = r + turn - len(turns) // 2
                if b > 0 and 0 <= before < rates and low < high:
                    to, source = belief[b, r, low:high], belief[b - 1, before, low - move : high - move]
                    for s in range(len(to)):
                        to[s] += turns[turn] * source[s]
            for s in range(shifts):
                belief[b, r, s] *= likelihood[b, s]
                total += belief[b, r, s]
        evidence += np.log(total)
        for r in range(rates):
            for s in range(shifts):
                belief[b, r, s] = belief[b, r, s] / total + 1e-200
    return evidence


def _drift(log_likelihood: Array) -> tuple[float, Array]:
    """The log evidence for a smooth drift, and the forward beliefs about it."""
    top = log_likelihood.max(axis=1, keepdims=True)
    belief = np.zeros((len(top), 2 * _FASTEST + 1, log_likelihood.shape[1]))
    belief[0] = 1 / belief[0].size
    evidence = _forward(np.exp(np.maximum(log_likelihood - top, -60)), _TURNS, belief)
    return evidence + float(top.sum()), belief


def _drift_path(log_likelihood: Array) -> Array:
    """The posterior mean column, near its mode, in each block."""
    ahead, behind = _drift(log_likelihood)[1], _drift(log_likelihood[::-1])[1][::-1, ::-1]
    counted_twice = np.maximum(log_likelihood - log_likelihood.max(axis=1, keepdims=True), -60)
    posterior = (ahead * behind).sum(axis=1) * np.exp(-counted_twice) + 1e-300
    column = np.arange(posterior.shape[1])
    posterior *= np.abs(column - posterior.argmax(axis=1)[:, None]) <= 4
    return posterior @ column / posterior.sum(axis=1)


def _straight(
    bins: Bins, position: Array, own: Array | None, stretches: Sequence[float]
) -> tuple[float, Array, Array, float, float]:
    """The best periodic transit: log evidence, shift in steps at each end of the data, shape, stretch, depth."""
    starts = np.arange(0, len(position), 4 if len(position) > 16 else 1)
    position = np.add.reduceat(position, starts) / np.diff(starts, append=len(position))
    bins = bins.merged(starts, min(bins.reach, 8))
    trial = np.arange(-bins.reach, bins.reach + 1)
    ends = np.stack([np.repeat(trial, len(trial)), np.tile(trial, len(trial))])
    cells = np.rint(np.column_stack([1 - position, position]) @ ends).astype(int) + bins.reach
    cells += len(trial) * np.arange(len(position))[:, None]
    log_prior = -0.5 * (ends**2).sum(axis=0) / (EPHEMERIS_ERROR * STEPS) ** 2
    log_prior -= np.log(np.exp(log_prior).sum())

    def fit(shape: Array, stretch: float) -> tuple[float, Array, Array, float, float]:
        product, weight = (values.take(cells).sum(axis=0) for values in bins.correlate(shape, stretch))
        total = np.maximum(product, 0) ** 2 / weight / 2 + log_prior
        posterior, best = np.exp(total - total.max()), total.argmax()
        evidence = total[best] + np.log(posterior.sum()) - 4 * (stretch != 1)
        depth = max(product[best] / weight[best], weight[best] ** -0.5)
        return evidence, ends @ posterior / posterior.sum(), shape, stretch, depth

    fits = [fit(library().typical, 1.0)]
    if fits[0][0] > 20:
        fits += [fit(library().typical, stretch) for stretch in stretches]
        if own is not None:
            fits.append(fit(own, 1.0))
    return max(fits, key=lambda found: found[0])


def _find_drift(product: Array, weight: Array, depth: float, periodic: float) -> tuple[Array, float] | None:
    """The column in each block and the depth of a drifting transit, if there is one."""
    information = weight.sum(axis=0).max()
    product, weight = product[:, ::2], weight[:, ::2]

    def log_likelihood(depth: float, sign: int = 1) -> Array:
        # No one block may count for much more than a transit would: an artefact must not steer the path.
        return (
            depth * np.minimum(sign * product, 2 * depth * weight + 3 * np.sqrt(weight))
            - depth**2 * weight / 2
        )

    # A smeared fold understates the depth, so the drift is tried with one that would be worth finding.
    depth = max(depth, 11 / np.sqrt(information))
    evidence, cost = _drift(log_likelihood(depth))[0] - DRIFT_EVIDENCE, depth**2 * information / 2
    if evidence < 1.05 * max(periodic, 0):
        return None
    # A path can also ride the troughs of a pulsation, but then its crests offer as good a one.
    if evidence + cost < 1.25 * (_drift(log_likelihood(depth, -1))[0] + cost):
        return None
    for _ in range(2):
        path = _drift_path(log_likelihood(depth))
        at = (np.arange(len(path)), np.rint(path).astype(int))
        depth = max(product[at].sum() / weight[at].sum(), depth / 2)
    return 2 * path, depth


def search(
    noise: Noise,
    centres: Array,
    period: float,
    duration: float,
    own: Array | None,
    placed: Mask,
    steady: bool,
) -> Found:
    """Find the transits near `centres`, with a typical shape or with the planet's `own`.

    Those that are `placed` have been seen at their centres. If the planet is `steady`, nearly all have.
    """
    reach = 2 * max(int(min(FARTHEST, 0.5 * period / duration - 0.5) * STEPS / 2), 2)
    number = np.rint((centres - centres[0]) / period).astype(np.int64)
    per_block, last = number[-1] // BLOCKS + 1, max(number[-1], 1)
    bins = Bins.around(noise, centres, number // per_block, duration, reach)
    position = np.minimum((np.arange(bins.sums.shape[1]) * per_block + (per_block - 1) / 2) / last, 1)

    # Close transits are within the noise model's memory of each other, which the correlation ignores.
    apart = period > 8 * duration
    periodic, ends, shape, stretch, depth = _straight(bins, position, own, STRETCHES if apart else ())
    shifts = ends[0] + number / last * (ends[1] - ends[0])
    lone = np.zeros(len(centres), dtype=bool)
    if not apart:
        return Found(shifts * duration / STEPS, shape, duration, float(depth), False, lone)

    product, weight = bins.correlate(library().typical)
    drift = None if steady or len(centres) < 3 else _find_drift(product, weight, depth, periodic)
    if drift:
        shifts, depth = np.interp(number / last, position, drift[0]) - reach, drift[1]
        shape, stretch = library().typical, 1.0

    if len(centres) <= MOST_FOR_LONE and depth**2 * weight.sum(axis=0).max() / len(centres) > 5**2:
        if per_block > 1:
            bins = Bins.around(noise, centres, number, duration, reach)
        product, weight = bins.correlate(shape, stretch)
        lone, columns = _lone_shifts(product[number], weight[number], depth, shifts + reach)
        lone &= ~placed
        shifts = np.where(lone, columns - reach, shifts)
    return Found(shifts * duration / STEPS, shape, stretch * duration, float(depth), drift is not None, lone)


def _lone_shifts(product: Array, weight: Array, depth: float, expected: Array) -> tuple[Mask, Indices]:
    """Which transits are plainly elsewhere, with the usual depth, and in which column."""
    log_likelihood = depth * product - depth**2 * weight / 2
    row, best = np.arange(len(product)), log_likelihood.argmax(axis=1)
    here = np.clip(np.rint(expected).astype(int), 0, product.shape[1] - 1)
    gain = log_likelihood[row, best] - log_likelihood[row, here]
    signal = depth**2 * weight[row, best]
    usual = np.abs(product[row, best] / weight[row, best] / depth - 1) < 0.3 + 2 / np.sqrt(signal)
    vacated = (product[row, here] < 0.7 * depth * weight[row, here]) & (
        weight[row, here] > weight[row, best] / 2
    )
    lone = (gain > 14 + 0.1 * signal) & usual & vacated & (np.abs(best - here) > 2)
    if lone.mean() < RARE:
        lone &= (signal > 10**2) & (np.abs(best - here) > 0.75 * STEPS)
    return lone, best
