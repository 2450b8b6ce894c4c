"""The detrended data around the transits, which are kept for plots."""

import numpy as np
from numpy.typing import NDArray

from exofemba.transit.basis import Array, Indices
from exofemba.transit.compiled import median
from exofemba.transit.curve import POINTS, DatasetSummary
from exofemba.transit.fold import Fold
from exofemba.transit.track import Track
from exofemba.transit.windows import Windows

KEPT_REACH = 1.5
"""Durations each side of mid-transit."""
MOST_POINTS = 30_000
"""Of a finely sampled dataset. Beyond this, neighbours are averaged."""


def _within_bins(track: Track, windows: Windows, flux: Array) -> tuple[Indices, Array, Array, int]:
    """Each point's transit, offset and flux, given those of its bin, and how many points were averaged."""
    detail = track.series.detail
    assert detail is not None
    points, departure, _ = track.noise.within(windows.rows)
    own = np.searchsorted(track.points, points).clip(max=max(len(track.points) - 1, 0))
    if len(track.points):
        departure -= track.detail_model[own] * (track.points[own] == points)
    count = detail.count[windows.rows]
    offset = detail.time[points] + np.repeat(windows.offset - track.series.time[windows.rows], count)
    flux, transit = np.repeat(flux, count) + departure, np.repeat(windows.transit, count)
    group = int(min(len(points) // MOST_POINTS + 1, count.max(initial=1)))
    if group == 1:
        return transit, offset, flux, 1
    starts = np.flatnonzero((np.arange(len(points)) - np.searchsorted(transit, transit)) % group == 0)
    sizes = np.diff(starts, append=len(points))
    return (
        transit[starts],
        np.add.reduceat(offset, starts) / sizes,
        np.add.reduceat(flux, starts) / sizes,
        group,
    )


def detrended(fold: Fold, track: Track) -> tuple[Indices, NDArray[np.void], DatasetSummary]:
    """The model plus the white part of the noise: each point's transit, the points, and what they are of."""
    series, noise, level = track.series, track.noise, track.level
    windows = Windows.around(
        series, noise.keep, fold.centres, min(KEPT_REACH * fold.duration, fold.period / 2)
    )
    shown = track.usable[windows.transit]
    windows = Windows(windows.rows[shown], windows.transit[shown], windows.offset[shown])
    model = np.zeros(len(series.time))
    model[track.rows] = track.model
    transit, offset, flux = (
        windows.transit,
        windows.offset,
        noise.white_part(windows.rows) - model[windows.rows],
    )
    exposure, scatter = series.exposure, median(noise.weight) ** -0.5
    if series.detail:
        transit, offset, flux, group = _within_bins(track, windows, flux)
        exposure, scatter = series.detail.exposure * group, (median(noise.detail_weight) * group) ** -0.5
    points = np.zeros(len(flux), POINTS)
    points["offset"], points["flux"] = offset, flux / level
    return transit, points, DatasetSummary(series.dataset.band, series.dataset.product, exposure, scatter)
