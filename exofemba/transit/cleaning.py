"""Learning a dataset's noise model around the transits: its filter, outliers, noisy spells and regressors."""

from collections.abc import Iterable, Sequence

import numpy as np

from exofemba.transit import regressors, spectrum
from exofemba.transit.basis import Array, Mask
from exofemba.transit.compiled import median, sample
from exofemba.transit.fold import SHAPE_ERROR, Fold
from exofemba.transit.noise import Noise
from exofemba.transit.outliers import SPELL, find_noisy_spells, find_outliers
from exofemba.transit.search import FOUND
from exofemba.transit.series import Series
from exofemba.transit.track import Track
from exofemba.transit.windows import Windows

FIRST_ORDER = 24
"""Of a long light curve's first noise model, which only has to find the outliers and a rough depth."""
DEEP, VERY_DEEP = 1.0, 6.0
"""Transits this many times a cadence's scatter are kept out of the noise model, which would learn their misfit.
The second holds for those so close together that the model's memory is then cut short."""
OVERWHELMING = 100.0
"""A transit this many times a cadence's scatter leaves a misfit that would pass for a weak phase curve."""
LONG_SPELL, SHORT_SPELL = 4, 2
"""Blocks of high noise that are weighed down: before the search, when a shorter spell may be a transit, and after."""
TOO_NOISY = 3.0
"""Cadences with this many times the usual variance are kept out of the noise model."""
UNSEARCHED_SLACK, EDGE_SLACK, FLOOR_SLACK = 4.0, 1.0, 0.25
"""Depths by which a model may be wrong without the data being at fault: before the search, at ingress, and inside."""
POINTING_GAIN, POINTING_PRIOR = 2.5, 30.0
"""The chi-squared that each of the centroids' terms must gain, and their prior scatter over a cadence's."""

Transits = tuple[Array, float, float]
"""Centres, duration and period."""
Planets = Sequence[tuple[Fold, Track]]
"""A star's folds, each with its track in one dataset."""


def _away_from(series: Series, planets: Iterable[Transits], valid: Mask, least: float) -> Mask:
    """`valid` less the transits of each planet in turn, so long as a share `least` of it remains."""
    needed = least * np.count_nonzero(valid)
    for centres, duration, period in planets:
        reach = min(0.8 * duration, 0.55 * duration + 0.03 * period) + series.exposure / 2
        clear = valid.copy()
        clear[Windows.around(series, valid, centres, reach).rows] = False
        valid = clear if np.count_nonzero(clear) > needed else valid
    return valid


def first_noise(series: Series, planets: Sequence[Transits]) -> tuple[Noise, Mask]:
    """A noise model from the data between the transits, and where those are."""
    clear = _away_from(series, planets, series.observed, 0.2 if series.long else 0.05)
    level = series.sums(series.flux * clear) / np.maximum(series.count_without((~clear).nonzero()[0]), 1)
    flux = series.flux - series.spread(level)
    if series.long:
        order = series.order if len(flux) < spectrum.FIT_CADENCES else FIRST_ORDER
        taps, scatter, _ = spectrum.fit_filter(series, flux, clear, order)
        noise = Noise(series, flux, taps, series.observed)
        scatter = min(scatter, noise.robust_scale())  # flares inflate the first, and deep transits the second
    else:
        baseline = spectrum.baseline_filter(series, max(duration for _, duration, _ in planets))
        noise = Noise(series, flux, baseline.taps, series.observed)
        scatter = series.white_scatter * baseline.innovation**0.5
    weight = noise.weight / max(scatter, spectrum.NOISE_FLOOR) ** 2
    if series.detail:
        noise.detail_weight = weight * noise.white_gain / median(series.detail.count[series.observed])
    noise.reweigh(weight)
    return noise, clear


def _spectrum_filter(noise: Noise, keep: Mask, planets: Planets) -> Array:
    series, scatter = noise.series, median(noise.weight) ** -0.5
    valid = keep.copy()
    valid[1:-1] |= ~noise.keep[1:-1] & keep[2:] & keep[:-2]  # a lone gap has a good estimate
    valid[noise.noisy[noise.noisiness > TOO_NOISY]] = False
    memory = 1.5 * series.memory
    deep = [
        (fold.centres, fold.duration, fold.period)
        for fold, _ in planets
        if fold.depth / scatter > (DEEP if fold.period - 2 * fold.duration > memory else VERY_DEEP)
    ]
    taps, _, noise.optimism = spectrum.fit_filter(series, noise.filled, _away_from(series, deep, valid, 0.25))
    return taps


def _baseline_filter(noise: Noise, keep: Mask, planets: Planets) -> Array:
    seen = [(fold, track) for fold, track in planets if track.model.any()]
    if not seen:
        return noise.covariance.taps
    design = [track.variations(fold.duration)[: None if fold.snr > FOUND else 1] for fold, track in seen]
    return spectrum.choose_baseline(
        noise.series, noise.residual, keep, np.vstack(design), seen[0][0].duration
    )


def _parameters(fold: Fold, track: Track) -> float:
    """How many parameters' worth of noise a fit has taken from the cadences of one dataset."""
    if not fold.fitted or track.series.detail:
        return 1.0
    information = np.linalg.eigvalsh(track.information) * (SHAPE_ERROR * fold.depth) ** 2
    return 2 + float(np.sum(information / (1 + information)))


def clean(noise: Noise, planets: Planets, *, afresh: bool, spell: int = 0) -> None:
    """Drop outliers from the present residual and, if `afresh`, take back earlier ones and refit the filter.

    Spells of high noise that last `spell` blocks or more are weighed down.
    """
    series = noise.series
    if afresh and noise.keep is not series.observed:
        noise.use(series.observed)
    slack = np.zeros(len(series.time))
    for fold, track in planets:
        share = np.where(np.abs(track.windows.offset) > 0.3 * fold.duration, EDGE_SLACK, FLOOR_SLACK)
        slack[track.rows] += fold.depth * (share if fold.searched else UNSEARCHED_SLACK)
    noise.relevel()
    bad, before = find_outliers(noise, slack), noise.noisy
    keep = noise.keep & ~bad
    if spell:
        noise.noisy, noise.noisiness = find_noisy_spells(noise, spell, SHAPE_ERROR * _deepest(planets))
    if afresh:
        noise.refilter((_spectrum_filter if series.long else _baseline_filter)(noise, keep, planets), keep)
    elif bad.any() or noise.noisy is not before:
        noise.use(keep)
    noise.calibrate(0 if series.long else sum(_parameters(*planet) for planet in planets))


def _deepest(planets: Planets) -> float:
    return max((fold.depth for fold, _ in planets), default=0.0)


def _add_phase_curves(noise: Noise, planets: Planets, values: Array, valid: Mask, *, weak: bool) -> bool:
    """Regress on the harmonics of each orbit that `values` show. A `weak` phase curve takes all the data to find."""
    added = False
    for fold, track in planets:
        if track.harmonics or fold.guess.eclipse or (weak and fold.snr < regressors.BIASED_FROM):
            continue
        orbits = fold.predicted if weak else sample(fold.predicted[track.usable], 3 * regressors.CHUNKS)
        count = regressors.coherent_harmonics(noise, values, valid, orbits, fold.period, fold.duration)
        track.coherent |= count > 0
        if count and fold.duration > regressors.JOINT_DUTY * fold.period:
            columns = regressors.harmonics(noise.series.time, fold.period, fold.predicted[0], count)
            track.harmonics, added = noise.regress(columns, np.full(2 * count, regressors.FREE)), True
    return added


def subtract_phase_curves(noise: Noise, planets: Planets) -> bool:
    """Those that were seen but not regressed on, if they are still there now that any eclipse is modelled."""
    subtracted = False
    for fold, track in planets:
        if track.coherent and not track.harmonics and _is_mild(noise, planets):
            orbit = fold.predicted, fold.period, fold.duration
            if count := regressors.coherent_harmonics(noise, noise.product, noise.keep, *orbit):
                waves = regressors.harmonics(noise.series.time, fold.period, fold.predicted[0], count)
                noise.subtract_fit(waves, np.arange(1, count + 1).repeat(2) / fold.period)
                subtracted = True
    return subtracted


def _is_mild(noise: Noise, planets: Planets) -> bool:
    return bool(_deepest(planets) ** 2 * noise.weight.max() < OVERWHELMING**2)


def _add_strong_phase_curves(noise: Noise, planets: Planets, clear: Mask) -> None:
    """These hide in a noise model that has learned them, but not in the plain differences between cadences."""
    if all(fold.duration / fold.period < regressors.LEAST_DUTY for fold, _ in planets):
        return
    flux, steps, paired = noise.series.flux, np.zeros(len(clear)), clear.copy()
    paired[1:] &= clear[:-1]
    paired[noise.series.bounds[:-1]] = False
    np.subtract(flux[1:], flux[:-1], out=steps[1:], where=paired[1:])
    _add_phase_curves(noise, planets, steps, paired, weak=False)


def _add_pointing(noise: Noise) -> bool:
    """Regress on the centroids, if they explain more than their number of parameters would by chance."""
    series = noise.series
    columns = (
        None
        if series.centroids is None
        else regressors.pointing(series.time, series.centroids, series.observed)
    )
    if columns is None or noise.gain_from(columns) < POINTING_GAIN * len(columns):
        return False
    noise.regress(columns, np.full(len(columns), POINTING_PRIOR * noise.weight.max() ** -0.5))
    return True


def prepare_for_search(noise: Noise, planets: Planets, clear: Mask) -> None:
    """Learn the noise from what the rough models leave.

    Short stretches wait, since their baseline and noise level could not be told from a transit that is out of place.
    """
    if not noise.series.long:
        return
    _add_strong_phase_curves(noise, planets, clear)
    rolls = _add_pointing(noise)
    longest = max((fold.duration for fold, _ in planets), default=0)
    spell = LONG_SPELL + int(2 * longest / noise.series.cadence / SPELL)
    clean(noise, planets, afresh=True, spell=spell)
    if rolls or noise.noisiness.sum() > len(noise.keep) / 5:  # the first filter had learned all that
        clean(noise, planets, afresh=True, spell=spell)


def add_late_regressors(noise: Noise, planets: Planets) -> bool:
    """With the transits in place, allow for weak phase curves. Return whether the filter must be fitted again."""
    if noise.series.long:
        return _is_mild(noise, planets) and _add_phase_curves(
            noise, planets, noise.product, noise.keep, weak=True
        )
    for fold, _ in planets:
        # Cut-outs cannot show a phase curve, which bends every baseline alike and so does not average out.
        if fold.duration / fold.period > regressors.LEAST_DUTY:
            cosines = regressors.harmonics(noise.series.time, fold.period, fold.centres[0], 2)[::2]
            noise.regress(cosines, np.full(2, regressors.UNSEEN_PHASE_CURVE * fold.depth))
    return True
