"""Splitting finely sampled data into the means of bins, and each point's departure from its bin's mean.

The means hold all the correlated noise, and are few enough for a noise model with a long memory. The departures are
nearly white, and independent of the means. They keep the detail of ingress and egress.
"""

from dataclasses import dataclass, replace

import numpy as np

from exofemba.records import SIGMA_PER_MAD, Dataset
from exofemba.transit.basis import Array, Indices
from exofemba.transit.compiled import median, sample

SPIKE = 5.0
"""Standard deviations from the median of five neighbouring points."""


@dataclass(frozen=True)
class Detail:
    """The points within the bins: bin `i` holds the `count[i]` from `first[i]` on."""

    time: Array
    departure: Array
    exposure: float
    first: Indices
    count: Indices


def without_spikes(data: Dataset) -> Dataset:
    """Less the lone outliers of either sign, which a bin's mean would hide. A running median follows an ingress."""
    flux = data.flux
    if len(flux) < 5:
        return data
    steps = np.diff(flux)
    bend = np.abs(np.diff(steps))
    scatter = SIGMA_PER_MAD * median(sample(bend)) / np.sqrt(6)
    suspects = np.flatnonzero(bend[1:-1] > 1.5 * SPIKE * scatter) + 2
    middle = np.sort(flux[suspects[:, None] + np.arange(-2, 3)], axis=1)[:, 2]
    spikes = suspects[np.abs(flux[suspects] - middle) > SPIKE * scatter]
    if not len(spikes) or scatter == 0:
        return data
    kept = np.ones(len(flux), dtype=bool)
    kept[spikes] = False
    return data[kept]


def _bin_starts(data: Dataset, cadence: float, width: float) -> Indices:
    """Bins are counted afresh in each segment and after each gap, so that a short stretch begins with a whole one."""
    time = data.time
    runs = np.append(0, np.flatnonzero((np.diff(time) > 4 * width) | (np.diff(data.segment) != 0)) + 1)
    origins = np.repeat(time[runs] - cadence / 2, np.diff(runs, append=len(time)))
    index = ((time - origins) * (1 / width)).astype(np.int32)
    new = np.append(True, index[1:] != index[:-1])
    new[runs] = True
    return np.flatnonzero(new)


def binned(data: Dataset, cadence: float, size: int) -> tuple[Dataset, Detail]:
    """The means of bins of `size` cadences, whose `flux_err` is relative to that of a whole bin, and their detail."""
    first = _bin_starts(data, cadence, size * cadence)
    count = np.diff(first, append=len(data.time))

    def means(values: Array) -> Array:
        return (np.add.reduceat(values, first).T / count).T

    flux = means(data.flux)
    coarse = replace(
        data,
        time=means(data.time),
        flux=flux,
        segment=data.segment[first],
        exposure=(size - 1) * cadence + data.exposure,
        flux_err=(1 if data.flux_err is None else means(data.flux_err)) / np.sqrt(count),
        centroids=None if data.centroids is None else means(data.centroids),
    )
    return coarse, Detail(data.time, data.flux - np.repeat(flux, count), data.exposure, first, count)
