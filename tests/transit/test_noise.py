"""The banded algebra against dense matrices."""

import numpy as np
import pytest
from scipy.linalg import block_diag, toeplitz
from scipy.signal import lfilter

from exofemba.transit.noise import Noise, fit_filter
from exofemba.transit.series import regular_series

TRUE_TAPS = np.array([1, -1.2, 0.4])


def series_of(time, flux):
    return regular_series(time, 1 + flux, np.zeros(len(time), int), np.ones(len(time)), [3.0])


@pytest.fixture
def case():
    rng = np.random.default_rng(0)
    time = np.concatenate([np.arange(260), np.arange(300, 320), np.arange(400, 490)])
    time = time[rng.random(len(time)) > 0.15].astype(float)
    series = series_of(time, rng.standard_normal(len(time)))
    long = lfilter([1], TRUE_TAPS, rng.standard_normal(3000)) + rng.standard_normal(3000)
    taps = fit_filter(series_of(np.arange(3000.0), long), long, np.ones(3000, bool))[0]
    weight = np.array([1.0, 2.0, 0.5])
    autocovariance = np.fft.irfft(np.abs(np.fft.rfft(taps, 1 << 16)) ** -2)
    blocks = [toeplitz(autocovariance[:n]) / w for n, w in zip(np.diff(series.bounds), weight, strict=True)]
    seen = np.ix_(series.observed, series.observed)
    precision = np.zeros((len(series.time),) * 2)
    precision[seen] = np.linalg.inv(block_diag(*blocks)[seen])
    noise = Noise(series, series.flux.copy(), taps)
    noise.weight = weight
    return series, noise, precision


def test_weighing_a_light_curve_is_exact_with_gaps_and_short_stretches(case):
    series, noise, precision = case
    everywhere, rows = np.arange(len(series.time)), np.flatnonzero(series.observed)[::7]
    np.testing.assert_allclose(noise.weighted(everywhere), precision @ series.flux, atol=1e-8)

    noise.use(series.observed & (everywhere % 5 > 0))
    noise.change(rows, np.sin(rows) + 3)
    noise.relevel()
    noise.use(series.observed)
    assert np.ptp((noise.residual - series.flux)[rows] - np.sin(rows)) < 1
    np.testing.assert_allclose(noise.weighted(everywhere), precision @ noise.residual, atol=1e-8)


def test_weighing_a_design_is_exact(case):
    series, noise, precision = case
    rows = np.flatnonzero(series.observed & (np.arange(len(series.time)) % 37 < 9))
    columns = np.random.default_rng(1).standard_normal((len(rows), 4))
    np.testing.assert_allclose(
        noise.weigh_columns(rows, columns), precision[np.ix_(rows, rows)] @ columns, atol=1e-8
    )


def test_the_filter_is_learned_from_valid_cadences_alone():
    rng = np.random.default_rng(2)
    flux = lfilter([1], TRUE_TAPS, rng.standard_normal(40_000))
    valid = np.arange(len(flux)) % 500 > 20
    flux[~valid] = 1e3
    taps = fit_filter(series_of(np.arange(40_000.0), flux), flux, valid)[0]
    np.testing.assert_allclose(taps, np.append(TRUE_TAPS, np.zeros(len(taps) - 3)), atol=0.05)
