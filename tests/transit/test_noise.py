"""The banded algebra against dense matrices, and the filters against known processes."""

import numpy as np
import pytest
from scipy.linalg import block_diag, toeplitz
from scipy.signal import lfilter

from exofemba.records import Dataset
from exofemba.transit import spectrum
from exofemba.transit.covariance import Covariance
from exofemba.transit.gridding import regular_series
from exofemba.transit.noise import Noise
from exofemba.transit.regressors import harmonics
from exofemba.transit.spectrum import baseline_filter, fit_filter

TRUE_TAPS = np.array([1, -1.2, 0.4])
WEIGHT = np.array([1.0, 2.0, 0.5])


def series_of(time, flux, duration=3.0):
    return regular_series(Dataset(time, 1 + flux, np.zeros(len(time), int), 1.0), [duration])


def inverse_on(seen, covariance):
    precision = np.zeros(covariance.shape)
    precision[np.ix_(seen, seen)] = np.linalg.inv(covariance[np.ix_(seen, seen)])
    return precision


@pytest.fixture
def case():
    """Three stretches with gaps, one of them shorter than the filter; their noise model; and its dense covariance."""
    rng = np.random.default_rng(0)
    time = np.concatenate([np.arange(260), np.arange(300, 320), np.arange(400, 490)])
    time = time[rng.random(len(time)) > 0.15].astype(float)
    series = series_of(time, rng.standard_normal(len(time)))
    long = lfilter([1], TRUE_TAPS, rng.standard_normal(3000)) + rng.standard_normal(3000)
    taps = fit_filter(series_of(np.arange(3000.0), long), long, np.ones(3000, bool)).taps
    autocovariance = np.fft.irfft(np.abs(np.fft.rfft(taps, 1 << 16)) ** -2)
    blocks = [toeplitz(autocovariance[:n]) / w for n, w in zip(np.diff(series.bounds), WEIGHT, strict=True)]
    noise = Noise(series, series.flux.copy(), taps, series.observed)
    noise.reweigh(WEIGHT)
    return series, noise, block_diag(*blocks)


def test_weighing_a_light_curve_is_exact_with_gaps_and_short_stretches(case):
    series, noise, covariance = case
    precision = inverse_on(series.observed, covariance)
    everywhere, rows = np.arange(len(series.time)), np.flatnonzero(series.observed)[::7]
    np.testing.assert_allclose(noise.weighted(everywhere), precision @ series.flux, atol=1e-8)

    noise.use(series.observed & (everywhere % 5 > 0))
    noise.change(rows, np.sin(rows) + 3)
    noise.relevel()
    noise.use(series.observed)
    assert np.ptp((noise.residual - series.flux)[rows] - np.sin(rows)) < 1
    np.testing.assert_allclose(noise.weighted(everywhere), precision @ noise.residual, atol=1e-8)


def test_weighing_a_design_is_exact_with_noisy_cadences_and_regressors(case):
    series, noise, covariance = case
    rng = np.random.default_rng(1)
    noise.noisy = np.flatnonzero(series.observed)[40:70]
    noise.noisiness = rng.uniform(2, 30, 30)
    noise.use(series.observed)
    waves, scatter = np.array([np.cos(series.time / 5), np.sin(series.time / 9)]), np.array([3.0, 0.2])
    noise.regress(waves, scatter)
    white = 1 / (noise.covariance.diagonal * WEIGHT[series.stretch])
    covariance += np.diag((noise.variance_factors() - 1) * white) + (waves.T * scatter**2) @ waves
    precision = inverse_on(series.observed, covariance)

    rows = np.flatnonzero(series.observed & (np.arange(len(series.time)) % 37 < 9))
    columns = rng.standard_normal((len(rows), 4))
    pulled, weighted = noise.weigh(rows, columns), noise.levelled(rows)
    np.testing.assert_allclose(pulled, precision[np.ix_(rows, rows)] @ columns, atol=1e-8)
    np.testing.assert_allclose(weighted, (precision @ series.flux)[rows], atol=1e-8)


def test_products_of_whole_light_curves_are_exact(case):
    series, noise, covariance = case
    vectors = np.random.default_rng(3).standard_normal((3, len(series.time)))
    precision = inverse_on(series.observed, covariance * WEIGHT[series.stretch])
    np.testing.assert_allclose(noise.covariance.gram(vectors), vectors @ precision @ vectors.T, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_rows_are_found_as_by_a_binary_search_however_uneven_the_times(seed):
    rng = np.random.default_rng(seed)
    steps = rng.choice([0, 0.6, 1, 1.4, 3, 40], 2000, p=[0.01, 0.1, 0.77, 0.1, 0.01, 0.01])
    series = series_of(steps.cumsum(), rng.standard_normal(len(steps)))
    keys = np.concatenate([series.time - 2, rng.uniform(-50, 3500, 500), [np.nan, np.inf, -np.inf, 7]])
    np.testing.assert_array_equal(series.rows_at(keys, 2.0), np.searchsorted(series.time, keys + 2))


def test_sinusoids_are_subtracted_as_by_least_squares():
    rng, time = np.random.default_rng(4), np.delete(np.arange(30_000.0), np.s_[::700])
    red = lfilter([1], TRUE_TAPS, rng.standard_normal(len(time)))
    series = series_of(time, red + 3 * np.cos(2 * np.pi * time / 410) + np.sin(4 * np.pi * time / 410))
    taps = fit_filter(series, series.flux, series.observed).taps
    waves = harmonics(series.time, 410, 0, 2)
    once, jointly = (Noise(series, series.flux.copy(), taps, series.observed) for _ in range(2))
    once.subtract_fit(waves, np.array([1, 1, 2, 2]) / 410)
    jointly.regress(waves, np.full(4, 1e3))
    assert np.std(once.residual - jointly.residual) < 0.02 * np.std(series.flux - jointly.residual)


def test_the_filter_is_learned_from_valid_cadences_alone():
    rng = np.random.default_rng(2)
    flux = lfilter([1], TRUE_TAPS, rng.standard_normal(40_000))
    valid = np.arange(len(flux)) % 500 > 20
    flux[~valid] = 1e3
    taps, scatter, optimism = fit_filter(series_of(np.arange(40_000.0), flux), flux, valid)
    np.testing.assert_allclose(taps, np.append(TRUE_TAPS, np.zeros(len(taps) - 3)), atol=0.03)
    assert scatter == pytest.approx(1, rel=0.02)
    assert optimism < 0.003


def test_a_baseline_filter_has_the_stated_covariance_and_determinant(monkeypatch):
    monkeypatch.setattr(spectrum, "TREND_AMPLITUDE", 1e-3)
    time = np.delete(np.arange(40.0), [7, 8, 21])
    series = series_of(time, np.zeros(len(time)), duration=8.0)
    baseline = baseline_filter(series, 8.0, curvature=0.0, red=1.5)
    lag = np.abs(np.subtract.outer(time, time)) / 8
    dense = (np.eye(len(time)) + 1.5**2 * np.exp(-lag / spectrum.RED_SCALE) + 1e-6) / baseline.innovation

    covariance = Covariance(series, baseline.taps)
    covariance.loosen(series.observed, series.noisy, series.noisiness)
    rows = np.flatnonzero(series.observed)
    np.testing.assert_allclose(
        covariance.solve_columns(rows, np.eye(len(rows)), np.ones(1)), np.linalg.inv(dense), atol=1e-6
    )
    assert baseline.log_det + covariance.log_determinant == pytest.approx(
        np.linalg.slogdet(dense)[1], abs=1e-5
    )


@pytest.mark.parametrize(("hours", "long"), [(2, True), (6, True), (12, True), (30, False)])
def test_one_sector_is_binned_finely_enough_to_learn_its_noise_from(hours, long):
    time = np.delete(np.arange(0, 26, 1 / 720), np.s_[9000:10_000])
    flux = 1 + 1e-4 * np.random.default_rng(5).standard_normal(len(time))
    assert regular_series(Dataset(time, flux, np.zeros(len(time), int), 1 / 720), [hours / 24]).long == long
