"""Looking for transits away from where the ephemeris puts them: a wrong ephemeris, drifts and lone shifts."""

from dataclasses import dataclass

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.noise import Noise
from exofemba.transit.series import Indices, Mask
from exofemba.transit.shapes import library

STEPS = 12
"""Trial shifts for each duration."""
FARTHEST = 6.0
"""Durations."""
BLOCKS = 64
EPHEMERIS_ERROR = 0.25
"""Durations: the prior width of the ephemeris's error at each end of the data."""
DRIFT_EVIDENCE = 7.0
"""The log Bayes factor over a strict period that a drift must reach."""
_TURNS = np.array([0.03, 0.22, 0.5, 0.22, 0.03])
_FASTEST = 7


@kernel
def _histogram(
    time: Array, values: Array, keep: Mask, stretch: Indices, weight: Array,
    first: Indices, last: Indices, origins: Array, row: Indices, width: float, out: Array,
) -> None:  # fmt: skip
    for j in range(len(origins)):
        for t in range(first[j], last[j]):
            if keep[t]:
                column = min(int((time[t] - origins[j]) / width), out.shape[2] - 1)
                out[0, row[j], column] += values[t]
                out[1, row[j], column] += weight[stretch[t]]


def _gain(noise: Noise, exposure: float) -> float:
    """The share of a typical transit's power that the whitening filter passes."""
    cadences = np.arange(-int(0.5 / exposure) - 2, int(0.5 / exposure) + 2)
    sampled = [
        basis.exposed((cadences + phase) * exposure, exposure) @ library().typical for phase in (0, 0.5)
    ]
    return float(sum(np.sum(np.convolve(x, noise.taps) ** 2) for x in sampled) / np.sum(np.square(sampled)))


def correlate(
    noise: Noise, values: Array, centres: Array, row: Indices, duration: float, reach: int
) -> tuple[Array, Array]:
    """Slide a typical transit past each of `centres`, by up to `reach` steps each way, and sum into `row`.

    Returns its product with the weighted flux `values`, and its information, which is slightly high beside gaps.
    """
    series, width = noise.series, duration / STEPS
    exposure = series.exposure / duration
    half = int((0.5 + exposure / 2) * STEPS + 0.5)
    template = basis.exposed(np.arange(-half, half + 1) / STEPS, exposure) @ library().typical
    columns = 2 * (reach + half) + 1
    origins = centres - columns * width / 2
    first, last = np.searchsorted(series.time, [origins, origins + columns * width])
    sums = np.zeros((2, row.max() + 1, columns))
    _histogram(
        series.time, values, noise.keep, series.stretch, noise.weight, first, last, origins, row, width, sums
    )
    windows = np.lib.stride_tricks.sliding_window_view(sums, len(template), axis=2)
    gain = _gain(noise, exposure)
    return -np.einsum("ijk,k->ij", windows[0], template), np.einsum(
        "ijk,k->ij", windows[1], gain * template**2
    )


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


def _straight(log_likelihood: Array, position: Array) -> tuple[float, Array]:
    """The log evidence for a strict period, and the posterior mean shift in steps at each end of the data."""
    reach = log_likelihood.shape[1] // 2
    trial = np.arange(-min(reach, 8), min(reach, 8) + 1)
    ends = np.stack([np.repeat(trial, len(trial)), np.tile(trial, len(trial))])
    columns = np.rint(np.column_stack([1 - position, position]) @ ends).astype(int) + reach
    prior = np.exp(-0.5 * (ends**2).sum(axis=0) / (EPHEMERIS_ERROR * STEPS) ** 2)
    total = np.take_along_axis(log_likelihood, columns, axis=1).sum(axis=0) + np.log(prior / prior.sum())
    posterior = np.exp(total - total.max())
    return float(total.max() + np.log(posterior.sum())), ends @ posterior / posterior.sum()


@dataclass(frozen=True)
class Found:
    shifts: Array
    """Durations, for each transit."""
    drifts: bool
    lone: Mask
    depth: float


def search(
    noise: Noise,
    values: Array,
    centres: Array,
    period: float,
    duration: float,
) -> Found:
    """Find the transits near `centres`."""
    reach = 2 * max(int(min(FARTHEST, 0.5 * period / duration - 0.5) * STEPS / 2), 2)
    number = np.rint((centres - centres[0]) / period).astype(np.int64)
    per_block = number[-1] // BLOCKS + 1
    block = number // per_block
    product, weight = correlate(noise, values, centres, block, duration, reach)
    information = float(weight.sum(axis=0).max())
    weight += 1e-12 * information
    along = number / max(number[-1], 1)
    position = np.minimum((np.arange(len(product)) * per_block + (per_block - 1) / 2) / max(number[-1], 1), 1)

    def log_likelihood(depth: float) -> Array:
        # No one block may count for much more than a transit would: an artefact must not steer the path.
        return depth * np.minimum(product, 2 * depth * weight + 3 * np.sqrt(weight)) - depth**2 * weight / 2

    def depth_along(columns: Array) -> float:
        at = (np.arange(len(product)), np.rint(columns).astype(int))
        return max(float(product[at].sum() / weight[at].sum()), 1 / np.sqrt(information))

    folded = product.sum(axis=0)[reach - 2 : reach + 3].max() / information
    ends = _straight(log_likelihood(max(folded, 4 / np.sqrt(information))), position)[1]
    shifts = (ends[0] + along * (ends[1] - ends[0])) / STEPS
    depth = depth_along(reach + ends[0] + position * (ends[1] - ends[0]))
    # A smeared fold understates the depth, so a drift is tried with one that would be worth finding.
    periodic = _straight(log_likelihood(depth), position)[0]
    trial = log_likelihood(max(depth, 11 / np.sqrt(information)))
    drifts = len(centres) > 2 and _drift(trial[:, ::2])[0] > max(periodic, 0) * 1.05 + DRIFT_EVIDENCE
    if drifts:
        depth = depth_along(2 * _drift_path(trial[:, ::2]))
        path = 2 * _drift_path(log_likelihood(depth)[:, ::2])
        depth, shifts = depth_along(path), (np.interp(along, position, path) - reach) / STEPS

    lone = np.zeros(len(centres), dtype=bool)
    if depth**2 * information / len(centres) > 5**2:
        if per_block > 1:
            product, weight = correlate(noise, values, centres, number, duration, reach)
            weight += 1e-12 * information
        lone, columns = _lone_shifts(product[number], weight[number], depth, shifts * STEPS + reach)
        shifts = np.where(lone, (columns - reach) / STEPS, shifts)
    return Found(shifts, drifts, lone, depth)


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
    return (gain > 14 + 0.1 * signal) & usual & vacated & (np.abs(best - here) > 1), best
