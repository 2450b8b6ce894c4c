"""Drawing planetary systems like a mission's candidates, and the imperfect catalogue rows that describe them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from exofemba.inference.host import EARTH_RADII_PER_SOLAR, SOLAR_LOGG, SOLAR_TEFF
from exofemba.missions import Mission
from exofemba.missions.bands import limb_darkening
from exofemba.missions.survey import LEVELS, Survey
from exofemba.records import SIGMA_PER_MAD, Dataset, Planet, Star
from exofemba.validation.truth import Array, Sinusoid, TruePlanet

_SOLAR_ORBIT = 4.2083
"""a / Rs for a period of one day about the Sun."""
_SNR, _SNR_BREAK, _STRONG_SLOPE = np.geomspace(1, 1500, 400), 35, 1.15
_TRIAL_RATIO, _LARGEST_RATIO = 0.02, 0.17
_MASS_ERROR, _TEFF_ERROR, _DARKENING_ERROR = 0.06, 100, 0.04
_LEAST_SPACING = 0.2
"""Between the logarithms of two siblings' periods."""
_DUTY_CYCLE = 0.85


@dataclass(frozen=True)
class Sizes:
    """A log-normal distribution of radii, less a Gaussian trough along the line R = radius (P / 10 d)^slope."""

    trough: float
    """The share of the planets on that line that are missing."""
    radius: float = 1.8
    slope: float = -0.1
    width: float = 0.15
    spread: float = 0.4
    """With `width`, the standard deviations in ln R of the whole and of the trough. These put the peaks near 1.35
    and 2.4 Earth radii, as in the observed distribution."""

    def density(self, radius: Array, period: float = 10) -> Array:
        """Per unit of ln R, up to a factor."""
        y = np.log(radius / self.radius)
        missing = self.trough * np.exp(-0.5 * ((y - self.slope * np.log(period / 10)) / self.width) ** 2)
        return np.exp(-0.5 * (y / self.spread) ** 2) * (1 - missing)

    @property
    def radii(self) -> Array:
        return self.radius * np.exp(np.linspace(-4, 4, 801) * self.spread)

    @property
    def filled(self) -> float:
        """The density on the line over that of the peaks, at 10 days."""
        return float((1 - self.trough) / self.density(self.radii).max())


@dataclass(frozen=True)
class Population:
    """What to inject. By default it is like the mission's candidates, on stars whose radii are known to about 4%.

    The number of planets per logarithmic interval of signal-to-noise falls as a power law, which is steeper above 35.
    """

    faintest: float = 4.0
    faint_slope: float | None = None
    snr: float | None = None
    """Instead, every planet has about this signal-to-noise in its star's first dataset."""
    sizes: Sizes | None = None
    """Instead, radii are drawn."""
    planets: int | None = None
    periods: tuple[float, float] | None = None
    """The range of a log-uniform distribution."""
    impacts: Literal["below 1", "any", "above 1"] = "below 1"
    """Unless they are below 1, the signal-to-noise is what the planet would have at 0.5."""
    eccentricity: float | None = None
    """By default Rayleigh-distributed with scale 0.08, and 0 for periods under two days."""
    radius_err: float | None = None
    density_error: float = 1.0
    """The catalogue's density is wrong by this factor, up or down, beyond its stated error."""
    power: float | None = None
    """The exponent of a power-2 law of limb darkening, to use in place of the quadratic one."""
    ttv: float = 0.0
    """The semi-amplitude of timing variations, in durations."""
    phase_curve: float = 0.0
    """The largest semi-amplitude of the reflected light and of the ellipsoidal term, in depths."""


@dataclass(frozen=True)
class TrueStar:
    radius: float
    density: float
    darkening: Mapping[str, tuple[float, float]]
    """By band."""


@dataclass(frozen=True)
class TrueSystem:
    truth: TrueStar
    planets: tuple[TruePlanet, ...]
    star: Star
    listed: tuple[Planet, ...]
    """With `star`, as a catalogue would have them: with errors, and with no size, impact or limb darkening."""

    def seen_in(self, band: str, planet: TruePlanet) -> TruePlanet:
        u1, u2 = self.truth.darkening[band]
        return replace(planet, u1=u1, u2=u2)

    def inject(self, light: Dataset) -> Dataset:
        flux = light.flux.astype(float)
        for planet in self.planets:
            flux *= self.seen_in(light.band, planet).flux(light.time, light.exposure)
        return replace(light, flux=flux)


def _draw_star(
    rng: np.random.Generator, host: str, survey: Survey, bands: Sequence[str], population: Population
) -> tuple[TrueStar, Star]:
    rank = rng.random()
    teff = float(np.interp(rank, LEVELS, survey.teff))
    radius = float(np.interp(rank + rng.normal(0, 0.3) * rank * (1 - rank), LEVELS, survey.radii))
    mass = min((teff / SOLAR_TEFF) ** 1.7, 1.1 * radius) * rng.lognormal(0, 0.05)
    darkening = {}
    for band in dict.fromkeys(bands):
        law = limb_darkening(band, teff, SOLAR_LOGG + np.log10(mass / radius**2))
        darkening[band] = (law.u1 + rng.normal(0, _DARKENING_ERROR), law.u2 + rng.normal(0, _DARKENING_ERROR))

    radius_err = population.radius_err or 0.04 * rng.lognormal(0, 0.5)
    stated_radius = radius * rng.lognormal(0, radius_err)
    stated_mass = mass * rng.lognormal(0, _MASS_ERROR) * population.density_error ** rng.choice([-1.0, 1.0])
    stated = Star(
        host,
        stated_radius,
        stated_radius * radius_err,
        stated_mass,
        stated_mass * _MASS_ERROR,
        teff=teff + rng.normal(0, _TEFF_ERROR),
        source="simulated",
    )
    return TrueStar(radius, mass / radius**3, darkening), stated


def _span(datasets: Sequence[Dataset]) -> tuple[float, float]:
    """The first time, and the days from it to the last."""
    first = min(light.time[0] for light in datasets)
    return first, max(light.time[-1] for light in datasets) - first


def _draw_periods(
    rng: np.random.Generator, survey: Survey, datasets: Sequence[Dataset], population: Population
) -> Array:
    """Short enough for two or three transits to be seen."""
    observed = sum(len(light.time) * light.exposure for light in datasets) / _DUTY_CYCLE
    longest = min(_span(datasets)[1], observed) / 2.5
    quantiles = ((0, 1), population.periods) if population.periods else (LEVELS, survey.periods)
    levels = rng.random(population.planets or rng.integers(1, survey.most_planets + 1))
    periods = np.sort(np.exp(np.interp(levels, quantiles[0], np.log(quantiles[1]))))
    periods = np.minimum(periods, longest * rng.uniform(0.7, 1))
    if population.planets:  # crowded ones move inwards, so that none is lost
        steps = 1.01 * _LEAST_SPACING * np.arange(len(periods))
        periods = np.exp(np.minimum.accumulate((np.log(periods) - steps)[::-1])[::-1] + steps)
    return periods[np.diff(np.log(periods), prepend=-np.inf) > _LEAST_SPACING]


def _depth_error(datasets: Sequence[Dataset], planet: TruePlanet) -> float:
    """Roughly, from the scatter of a box of one duration against the boxes on each side of it."""
    information = 0.0
    for light in datasets:
        width = max(round(planet.duration / light.exposure), 1)
        boxes = light.flux[: len(light.flux) // width * width].reshape(-1, width).mean(axis=1)
        if len(boxes) > 4:
            scatter = (
                SIGMA_PER_MAD * np.median(np.abs(np.diff(boxes, 4))) / np.sqrt(70)
            )  # 70 = sum of C(4, k)^2
            information += len(light.time) * light.exposure / planet.period / scatter**2
    return float(1 / np.sqrt(information) / 0.85)  # a transit's mean depth is about 0.85 of its greatest


def _draw_from(rng: np.random.Generator, values: Array, density: Array) -> float:
    cumulative = np.cumsum(density)
    return float(np.interp(rng.uniform(1e-9, 1) * cumulative[-1], cumulative, values))


def _draw_orbit(rng: np.random.Generator, period: float, population: Population) -> tuple[float, float]:
    """The eccentricity, and the argument of periastron w, weighted by the chance of a transit: 1 + e sin w."""
    e = rng.rayleigh(0.08) * (period > 2) if population.eccentricity is None else population.eccentricity
    angles = np.linspace(-np.pi, np.pi, 361)
    return e, _draw_from(rng, angles, 1 + e * np.sin(angles))


def _draw_snr(rng: np.random.Generator, mission: Mission, population: Population) -> float:
    faint = mission.snr_slope - 1 if population.faint_slope is None else population.faint_slope
    slope = np.where(_SNR < _SNR_BREAK, faint, _STRONG_SLOPE)
    return _draw_from(rng, _SNR, (_SNR / _SNR_BREAK) ** -slope * (population.faintest <= _SNR))


def _with_oddities(rng: np.random.Generator, planet: TruePlanet, population: Population) -> TruePlanet:
    if population.impacts != "below 1":
        least = 1 if population.impacts == "above 1" else 0
        planet = replace(planet, impact=rng.uniform(least, 1 + 0.95 * planet.ratio))
    if population.ttv:
        ttv = Sinusoid(population.ttv * planet.duration, rng.uniform(8, 60), rng.uniform(0, 2 * np.pi))
        planet = replace(planet, ttv=ttv)
    if population.phase_curve:
        reflected, ellipsoidal = -population.phase_curve * planet.depth * rng.random(2)
        planet = replace(planet, phase_curve=(Sinusoid(reflected, 1), Sinusoid(ellipsoidal, 1 / 2)))
    return planet


def _as_listed(rng: np.random.Generator, planet: TruePlanet, snr: float, span: float) -> dict[str, float]:
    """The ephemeris, with errors that scale with the signal-to-noise as a catalogue's stated ones do."""
    slip = rng.standard_normal(3) / max(snr, 7)
    return {
        "period": planet.period * (1 + 1.2 * slip[0] * planet.duration / span),
        "epoch": planet.epoch + 0.7 * slip[1] * planet.duration,
        "duration": planet.duration * np.exp(slip[2]),
    }


def draw_system(
    rng: np.random.Generator,
    datasets: Sequence[Dataset],
    number: int,
    mission: Mission,
    population: Population,
) -> TrueSystem:
    """A star and its planets, to be injected into these datasets."""
    bands, (start, span) = [light.band for light in datasets], _span(datasets)
    truth, star = _draw_star(rng, f"simulated {number}", mission.survey, bands, population)
    reference = datasets[:1] if population.snr else datasets
    planets, listed = [], []
    for period in _draw_periods(rng, mission.survey, reference, population):
        distance = _SOLAR_ORBIT * np.cbrt(truth.density * period**2)
        e, periastron = _draw_orbit(rng, period, population)
        if distance * (1 - e) < 2:
            continue
        epoch = start + rng.uniform(0, period)
        impact = rng.random() if population.impacts == "below 1" else 0.5
        u1, u2 = truth.darkening[bands[0]]
        planet = TruePlanet(
            period, epoch, _TRIAL_RATIO, impact, distance, u1, u2, e, periastron, population.power
        )

        error = _depth_error(reference, planet)
        if sizes := population.sizes:
            radius = _draw_from(rng, sizes.radii, sizes.density(sizes.radii, period))
            ratio = radius / (truth.radius * EARTH_RADII_PER_SOLAR)
        else:
            snr = population.snr or _draw_snr(rng, mission, population)
            ratio = _TRIAL_RATIO * np.sqrt(snr * error / planet.depth)
        planet = _with_oddities(rng, replace(planet, ratio=float(min(ratio, _LARGEST_RATIO))), population)
        planets.append(planet)
        row = Planet(f"S{number:05d}.{len(planets):02d}", star.host, mission=mission.name)
        listed.append(replace(row, **_as_listed(rng, planet, planet.depth / error, span)))  # type: ignore[arg-type]
    return TrueSystem(truth, tuple(planets), star, tuple(listed))
