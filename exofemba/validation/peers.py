"""What astronomers do today, for comparison: the quick lightkurve recipe, and a least-squares fit with batman."""

import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from exofemba.inference.host import Host
from exofemba.records import SIGMA_PER_MAD, TIME_ZERO, Dataset, Planet
from exofemba.results.lightcurves import import_lightkurve
from exofemba.validation.stars import binned
from exofemba.validation.truth import Array

if TYPE_CHECKING:
    from lightkurve import LightCurve

_MASK = 1.2
"""Durations, around each transit, that are no baseline."""
_TRENDS = ((2, 2), (0.7, 2), (4, 2), (9, 2), (0.7, 1), (1.5, 1), (2, 4))
"""The choices for a transit's trend: the durations of baseline on each side, and the polynomial's degree."""
_SHAMS, _FEWEST_SHAMS = 200, 8
"""The places without a transit at which the trends are tried."""
_BASELINE_BINS = 10
"""In one duration. Finer data would only slow the trends down."""
_OUTLIER = 4.0
_USUAL_IMPACT, _GRAZING_GAIN = 0.9, 9.0
"""A higher impact parameter must lower chi-squared by this much."""


def offsets(time: Array, planet: Planet) -> Array:
    """Days from the nearest transit."""
    offset = time - planet.epoch
    return offset - planet.period * np.rint(offset / planet.period) if planet.period > 0 else offset


def in_transit(light: Dataset, planets: Iterable[Planet], durations: float) -> np.ndarray:
    """Which exposures reach into a window of so many durations about a transit."""
    inside = np.zeros(len(light.time), dtype=bool)
    for planet in planets:
        inside |= 2 * np.abs(offsets(light.time, planet)) < durations * planet.duration + light.exposure
    return inside


def as_light_curve(datasets: Sequence[Dataset]) -> "LightCurve":
    time, flux = np.concatenate([(light.time, light.flux) for light in datasets], axis=1)
    order = time.argsort()
    return import_lightkurve().LightCurve(time=time[order] + TIME_ZERO, flux=flux[order])


def read_light_curve(paths: Sequence[Path]) -> "LightCurve":
    lk = import_lightkurve()
    with warnings.catch_warnings(action="ignore"):
        return lk.LightCurveCollection([lk.read(str(path)) for path in paths]).stitch().remove_nans()


def lightkurve_depths(curve: "LightCurve", planets: Sequence[Planet]) -> list[float]:
    """Flatten with the transits masked, fold, and take the lowest of 75 bins."""
    zero = curve.time[0].jd - curve.time[0].value - TIME_ZERO
    periods, epochs, durations = np.array([(p.period, p.epoch - zero, p.duration) for p in planets]).T
    depths = []
    with warnings.catch_warnings(action="ignore"):
        flat = curve.flatten(mask=curve.create_transit_mask(periods, epochs, 1.5 * durations))
        for period, epoch, duration in zip(periods, epochs, durations, strict=True):
            folded = flat.fold(period, epoch_time=epoch)
            folded = folded[np.abs(folded.time.value) < duration]
            binned = folded.bin(time_bin_size=2 * duration / 75) if len(folded) else folded
            depths.append(1 - float(np.nanmin(np.asarray(binned.flux.value), initial=np.inf)))
    return [depth if np.isfinite(depth) else np.nan for depth in depths]


def _scatter(values: Array) -> float:
    return float(SIGMA_PER_MAD * np.median(np.abs(values - np.median(values))))


def _rows(time: Array, centres: Array, reach: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows within `reach` of each centre, one centre after another, and the centre of each."""
    first, last = time.searchsorted(centres - reach), time.searchsorted(centres + reach)
    owner = np.repeat(np.arange(len(centres)), last - first)
    return np.arange(len(owner)) + (last - np.cumsum(last - first))[owner], owner


def _polynomials(baseline: Dataset, centres: Array, gap: float, reach: float, degree: int) -> Array:
    """Coefficients in days from each centre, from the points between `gap` and `reach`. NaN if a side has none."""
    rows, owner = _rows(baseline.time, centres, reach)
    x, y, terms = (baseline.time[rows] - centres[owner]) / reach, baseline.flux[rows], np.arange(degree + 1)
    powers, used = np.vander(x, 2 * degree + 1, increasing=True).T, np.abs(x) > gap / reach

    def totals(values: Iterable[Array]) -> Array:
        return np.transpose([np.bincount(owner, used * each, len(centres)) for each in values])

    def fitted() -> Array:
        normal = totals(powers)[:, np.add.outer(terms, terms)] + 1e-12 * np.eye(len(terms))
        return np.linalg.solve(normal, totals(powers[terms] * y)[..., None])[..., 0].astype(float)

    if not used.any():
        return np.full((len(centres), len(terms)), np.nan)
    left = y - np.vecdot(fitted()[owner], powers[terms].T)
    used &= np.abs(left) <= _OUTLIER * _scatter(left[used])
    flanked = totals([x < 0, x > 0]).min(axis=1, keepdims=True) > degree
    return np.where(flanked, fitted() / reach**terms, np.nan)


def _over_trends(light: Dataset, trends: Array, centres: Array, reach: float) -> tuple[Array, ...]:
    """Near each centre that has a trend: the days from it, the flux over the trend, and the centre's number."""
    rows, owner = _rows(light.time, centres, reach)
    rows, owner = (values[np.isfinite(trends[owner, 0])] for values in (rows, owner))
    x = light.time[rows] - centres[owner]
    return (
        x,
        light.flux[rows] / np.vecdot(trends[owner], np.vander(x, trends.shape[1], increasing=True)),
        owner,
    )


def _best_trend(baseline: Dataset, duration: float, gap: float) -> tuple[float, int]:
    """The reach and degree of the polynomial that best foretells the mean flux where there is no transit."""
    shams = baseline.time[:: max(len(baseline.time) // _SHAMS, round(duration / baseline.exposure), 1)]
    errors = {}
    for length, degree in _TRENDS:
        trend = gap + max(length * duration, (degree + 2) * baseline.exposure), degree
        _, flux, owner = _over_trends(
            baseline, _polynomials(baseline, shams, gap, *trend), shams, duration / 2
        )
        means = np.abs(np.bincount(owner, flux - 1)[np.unique(owner)] / np.unique_counts(owner).counts)
        trimmed = np.sort(means)[: -len(means) // 20]  # the worst twentieth may be flares
        errors[trend] = trimmed.mean() if len(means) >= _FEWEST_SHAMS else np.inf
    return min(errors, key=errors.__getitem__)


@dataclass(frozen=True)
class _Folded:
    offset: Array
    time: Array
    flux: Array
    noise: float
    exposure: float
    band: str


def _folded(light: Dataset, planet: Planet, others: Sequence[Planet]) -> _Folded:
    """The points near each transit, divided by a polynomial through those on both sides of it."""
    light = light[~in_transit(light, others, _MASK)]
    baseline, gap = light[~in_transit(light, [planet], _MASK)], (_MASK * planet.duration + light.exposure) / 2
    centres = np.unique(np.rint((light.time - planet.epoch) / planet.period)) * planet.period + planet.epoch
    if len(baseline.time) and 2 * _BASELINE_BINS * light.exposure < planet.duration:
        baseline = binned(baseline, planet.duration / _BASELINE_BINS)
    trends = _polynomials(baseline, centres, gap, *_best_trend(baseline, planet.duration, gap))
    offset, flux, owner = _over_trends(light, trends, centres, min(1.6 * gap, planet.period / 2))
    noise = _scatter(np.diff(light.flux)) / np.sqrt(2) if len(flux) else np.nan
    return _Folded(offset, centres[owner], flux, noise, light.exposure, light.band)


class _BatmanModel:
    """Of Rp/Rs, impact parameter, the duration over the stated one, and the shifts of epoch and period."""

    def __init__(self, parts: Sequence[_Folded], planet: Planet, host: Host) -> None:
        self.parts, self.planet = parts, planet
        self.darkening = {part.band: host.darkening(part.band)[:2] for part in parts}
        times = np.concatenate([part.time for part in parts])
        self.middle, self.span = times.mean(), max(np.ptp(times), planet.period)
        self.grid, self.step = np.linspace(-1, 1, 801, retstep=True)

    def lost(self, p: Array, band: str) -> Array:
        """At the `grid`, which is in stated durations."""
        import batman

        period, orbit = self.planet.period, batman.TransitParams()
        ratio, impact, duration = p[0], p[1], min(p[2] * self.planet.duration, 0.45 * period)
        orbit.t0, orbit.per, orbit.ecc, orbit.w, orbit.rp = 0.0, period, 0.0, 90.0, ratio
        orbit.limb_dark, orbit.u = "quadratic", [*self.darkening[band]]
        orbit.a = np.sqrt(((1 + ratio) ** 2 - impact**2) / np.sin(np.pi * duration / period) ** 2 + impact**2)
        orbit.inc = np.degrees(np.arccos(impact / orbit.a))
        time = np.clip(self.grid * self.planet.duration, -period / 4, period / 4)
        return 1 - batman.TransitModel(orbit, time).light_curve(orbit)

    def residuals(self, p: Array, kept: np.ndarray | slice = slice(None)) -> Array:
        residuals = []
        for part in self.parts:
            lost, width = self.lost(p, part.band), part.exposure / self.planet.duration
            area = (np.cumsum(lost) - lost / 2) * self.step
            at = part.offset / self.planet.duration - p[3] - p[4] * (part.time - self.middle) / self.span
            start, end = (np.interp(at + side * width / 2, self.grid, area) for side in (-1, 1))
            residuals.append((part.flux - 1 + (end - start) / width) / part.noise)
        return np.concatenate(residuals)[kept]

    def fit(self, start: Array, highest: float, kept: np.ndarray) -> tuple[Array, float]:
        """The best parameters with an impact parameter up to `highest`, and their chi-squared."""
        from scipy.optimize import least_squares

        bounds, scale = ([1e-4, 0, 0.7, -0.25, -0.5], [1, highest, 1.4, 0.25, 0.5]), [start[0], 3, 1, 1, 1]
        best = least_squares(
            self.residuals, start, bounds=bounds, x_scale=scale, args=(kept,), max_nfev=30, ftol=1e-6
        )
        return best.x, 2 * best.cost


def batman_fit(
    datasets: Sequence[Dataset], planet: Planet, others: Sequence[Planet], host: Host
) -> tuple[float, float]:
    """The depth in the first dataset's band, and Rp/Rs, from a circular orbit with fixed limb darkening.

    The fit is made again without its outliers, and is let graze only if the data call for it.
    """
    parts = [part for light in datasets if len((part := _folded(light, planet, others)).flux)]
    inside = [flux for part in parts for flux in part.flux[np.abs(part.offset) < planet.duration / 3]]
    if len(inside) < 2:
        return np.nan, np.nan
    model = _BatmanModel(parts, planet, host)
    best = np.array([np.clip(np.sqrt(max(1 - np.mean(inside), 0)), 0.002, 0.9), 0.5, 1, 0, 0])
    best, misfit = model.fit(best, _USUAL_IMPACT, np.ones(sum(len(part.flux) for part in parts), dtype=bool))
    left = model.residuals(best)
    if not (kept := np.abs(left) <= _OUTLIER * _scatter(left)).all():
        best, misfit = model.fit(best, _USUAL_IMPACT, kept)
    if best[1] > 0.99 * _USUAL_IMPACT:
        grazing, lower = model.fit(best, 1, kept)
        best = grazing if misfit - lower > _GRAZING_GAIN * misfit / kept.sum() else best
    return float(model.lost(best, parts[0].band).max()), float(best[0])
