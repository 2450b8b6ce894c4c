"""Sliding a transit past the data: its depth and weight at each trial shift."""

from dataclasses import dataclass

import numpy as np

from exofemba.transit import basis
from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel
from exofemba.transit.noise import Noise
from exofemba.transit.series import Indices, Mask

STEPS = 12
"""Trial shifts for each duration."""
LONGEST = 1.5
"""Durations: the longest transit that can be tried."""


@kernel
def _histogram(
    time: Array, values: Array, keep: Mask, stretch: Indices, weight: Array,
    first: Indices, last: Indices, origins: Array, row: Indices, width: float, out: Array,
) -> None:  # fmt: skip
    scale, top = 1 / width, out.shape[2] - 1.0
    for j in range(len(origins)):
        origin, sums, weights = origins[j], out[0, row[j]], out[1, row[j]]
        for t in range(np.uint64(first[j]), np.uint64(last[j])):
            column = np.uint32(min((time[t] - origin) * scale, top))
            own = weight[np.uint64(stretch[t])] * keep[t]
            sums[column] -= values[t] * own
            weights[column] += own


@kernel
def _expose(area: Array, first: float, step: float, exposure: float, out: Array) -> None:
    """At evenly spaced times, the mean over an exposure of a curve, from its `area` up to each `basis.STEP`."""
    for i in range(len(out)):
        out[i] = 0.0
        for side in (-1, 1):
            x = first + i * step + side * exposure / 2
            at = min(abs(x) / basis.STEP, len(area) - 1.000001)
            below = int(at)
            part = (area[below] + (at - below) * (area[below + 1] - area[below])) / exposure
            out[i] += part if side * x > 0 else -part


@kernel
def _slide(sums: Array, template: Array, gain: float, start: int, out: Array) -> None:
    for row in range(sums.shape[1]):
        product, weight = out[0, row], out[1, row]
        for k in range(len(template)):
            values, counts = sums[0, row, start + k :], sums[1, row, start + k :]
            for shift in range(len(product)):
                product[shift] += template[k] * values[shift]
                weight[shift] += gain * template[k] ** 2 * counts[shift]


@dataclass(frozen=True)
class Bins:
    """The weighted residual around some times, in bins of a step, and summed into rows."""

    sums: Array
    reach: int
    exposure: float
    taps: Array
    """The whitening filter, for two samples a cadence."""

    @classmethod
    def around(cls, noise: Noise, centres: Array, row: Indices, duration: float, reach: int) -> "Bins":
        """For trials up to `reach` steps each side of the `centres`."""
        series, width = noise.series, duration / STEPS
        exposure = series.exposure / duration
        columns = 2 * (reach + int((0.55 * LONGEST + exposure / 2) * STEPS + 1)) + 1
        origins = centres - columns * width / 2
        first, last = np.searchsorted(series.time, [origins, origins + columns * width])
        sums = np.zeros((2, row.max() + 1, columns))
        _histogram(
            series.time,
            noise.product,
            noise.keep,
            series.stretch,
            noise.weight,
            first,
            last,
            origins,
            row,
            width,
            sums,
        )
        taps = np.zeros(2 * len(noise.taps))
        taps[::2] = noise.taps
        return cls(sums, reach, exposure, taps)

    def merged(self, starts: Indices, reach: int) -> "Bins":
        """With the rows from each of `starts` added together, for trials up to a shorter `reach`."""
        cut = self.reach - reach
        sums = np.add.reduceat(self.sums[:, :, cut : self.sums.shape[2] - cut], starts, axis=1)
        return Bins(np.ascontiguousarray(sums), reach, self.exposure, self.taps)

    def correlate(self, shape: Array, stretch: float = 1.0) -> tuple[Array, Array]:
        """For each row and shift, the stretched `shape` times the weighted flux, and its information.

        Their ratio is the depth. The information allows for missing cadences only by their count.
        """
        half = int((0.55 * stretch + self.exposure / 2) * STEPS + 1)
        count = int(0.55 * stretch / self.exposure) + 2
        area, exposure = basis.INTEGRAL @ shape, self.exposure / stretch
        template, sampled = np.empty(2 * half + 1), np.empty(4 * count)
        _expose(area, -half / STEPS / stretch, 1 / STEPS / stretch, exposure, template)
        _expose(area, -count * exposure, exposure / 2, exposure, sampled)
        passed = np.convolve(sampled, self.taps)
        out = np.zeros((2, self.sums.shape[1], 2 * self.reach + 1))
        _slide(
            self.sums,
            template,
            float(passed @ passed / (sampled @ sampled)),
            self.sums.shape[2] // 2 - self.reach - half,
            out,
        )
        return out[0], out[1] + 1e-12 * out[1].max() + 1e-30
