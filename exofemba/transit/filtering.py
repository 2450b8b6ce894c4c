"""Signs that a light curve was flattened or clipped before it reached us. Either makes transits too shallow."""

import numpy as np

from exofemba.records import Dataset
from exofemba.transit.basis import Array
from exofemba.transit.compiled import median
from exofemba.transit.fold import Fold
from exofemba.transit.gridding import spacing
from exofemba.transit.noise import Noise
from exofemba.transit.track import Track

FLATTENED = (
    "the light curve seems to have been flattened, which makes a transit too shallow unless it was masked: "
    "give it as it was before flatten()"
)
CLIPPED = (
    "points are missing from the transits and not from beside them, as if they were clipped as outliers: "
    "give the light curve as it was before remove_outliers()"
)
SIGNIFICANT = 4.0
"""Standard deviations."""
SCALES = (8, 16, 32, 64, 128, 256)
"""Cadences."""
MEDIAN_CHI2, MEDIAN_CHI2_ERROR = 0.455, 2.5
"""The median of chi-squared with one degree of freedom, and its relative error times the root of the sample's size."""
DEFICIT, MILD_NOISE = 0.4, 10.0
"""A filter leaves this share of the power at shorter scales. Above this many times white noise, that is pulsation."""
SHOULDER = 0.02
"""Depths."""
MISSING = 0.02
"""The share of a transit's points."""
LOOSEST_CLIP = 6.5
"""Standard deviations of the whole light curve. A deeper point shows that it was not clipped."""


def _lacks_slow_noise(noise: Noise) -> bool:
    """Whether the power falls towards long time scales, to below the white noise's. A star's does not."""
    values, white, reference = noise.residual * noise.keep, 1 / median(noise.weight) / noise.white_gain, 1.0
    for scale in SCALES:
        blocks, kept = (a[: len(values) // scale * scale].reshape(-1, scale) for a in (values, noise.keep))
        rise, whole = np.sin(np.pi / 2 * (np.arange(scale) + 0.5) / scale) ** 2, kept.mean(axis=1) > 0.8
        means = (blocks[:-1] @ rise + blocks[1:] @ rise[::-1])[whole[:-1] & whole[1:]]  # under Hann windows
        if len(means) < 10:
            break
        power = max(median(means**2) / (MEDIAN_CHI2 * 2 * (rise @ rise) * white), 1e-3)
        z = np.log(reference / power) * np.sqrt(len(means)) / MEDIAN_CHI2_ERROR
        if power < min(DEFICIT * reference, 0.9) and z > SIGNIFICANT:
            return True
        reference = max(reference, power) if power < MILD_NOISE else 1.0
    return False


def _sums(time: Array, values: Array, centres: Array, near: float, far: float) -> tuple[Array, Array]:
    """The counts and sums, (2, transits), of the points from `near` to `far` days before each centre, and after it."""
    edges = np.searchsorted(time, centres + np.array([[-far], [-near], [near], [far]]))
    return np.diff(edges, axis=0)[::2], np.diff(np.append(0, np.cumsum(values))[edges], axis=0)[::2]


def _exceeds(differences: Array, size: float, least_error: float) -> bool:
    """Whether the transits' mean is above `size`, and significant by their scatter."""
    if not len(differences):
        return False
    error = np.sqrt((differences.var() * len(differences) + least_error**2) / max(len(differences) - 1, 1))
    return bool(
        differences.mean() > max(size, SIGNIFICANT * max(error, least_error) / np.sqrt(len(differences)))
    )


def _has_shoulders(fold: Fold, track: Track) -> bool:
    """Whether the flux is raised just beside the transits: a filter that sags into a transit lifts its surroundings."""
    data, duration, centres = track.series.dataset, fold.duration, fold.centres[fold.used & track.usable]
    if fold.period < 7 * duration or len(centres) < 3:
        return False
    (near, near_sum), (far, far_sum) = (
        _sums(data.time, data.flux - 1.0, centres, start * duration + data.exposure / 2, end * duration)
        for start, end in ((0.55, 1.3), (2.0, 3.4))
    )
    seen = (near > 0).all(axis=0) & (far > 0).all(axis=0)
    lift = (near_sum[:, seen] / near[:, seen] - far_sum[:, seen] / far[:, seen]).mean(axis=0)
    return _exceeds(lift, SHOULDER * fold.depth, track.series.white_scatter / 2)


def is_clipped(data: Dataset, centres: Array, duration: float) -> bool:
    """Whether points are missing from the transits and not beside them, and none is left that a clip would take."""
    if data.original:
        return False
    step = spacing(data)
    core = (
        max(round(0.6 * duration / step), 1) * step
    )  # a whole number of cadences holds as many points anywhere
    inside = np.diff(np.searchsorted(data.time, [centres - core / 2, centres + core / 2]), axis=0)[0]
    beside = _sums(data.time, data.flux, centres, 0.55 * duration, 0.55 * duration + core)[0]
    seen = beside.min(axis=0) > 0.5 * core / step
    missing = (beside.mean(axis=0) - inside)[seen] * step / core
    plausible = np.median(data.flux) - data.flux.min() < LOOSEST_CLIP * data.flux.std()
    return bool(plausible and len(missing) > 1 and _exceeds(missing, MISSING, 0.05))


def earlier_filtering(fold: Fold) -> list[str]:
    """What seems to have been done to the user's own light curves, in words."""
    tracks = [track for track in fold.tracks if not track.series.dataset.original]
    if not tracks:
        return []
    stated = fold.guess.stated
    number = np.unique(np.rint((fold.centres - stated.epoch) / stated.period))
    places = [(fold.centres, fold.duration), (stated.epoch + number * stated.period, stated.duration)]
    if any(is_clipped(track.series.dataset, *place) for track in tracks for place in places):
        return [CLIPPED]
    flattened = any(t.series.long and (_lacks_slow_noise(t.noise) or _has_shoulders(fold, t)) for t in tracks)
    return [FLATTENED] * flattened


def erratic_depths(fold: Fold, scatter: float) -> list[str]:
    """A filter that clips the transits first takes a different share out of each, and leaves no other trace."""
    if not scatter or all(track.series.dataset.original for track in fold.tracks):
        return []
    return [
        f"the transits' depths scatter by {scatter:.0%} beyond their noise: flatten() does that, if it was used"
    ]
