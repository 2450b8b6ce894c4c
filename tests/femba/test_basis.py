import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.integrate import simpson

from exofemba.femba import FEmBa, SplineBasis, noise_from_repeats

BASIS = SplineBasis(6, (-1.0, 2.0))
T = np.linspace(-1, 2, 40)


def kernel(s, t):
    return 0.5 * np.exp(-np.abs(s - t))


def test_gram_matrix_against_quadrature():
    t = np.linspace(-1, 2, 3001)
    assert_allclose(BASIS.gram, simpson(BASIS(t)[:, :, None] * BASIS(t)[:, None], x=t, axis=0), atol=1e-9)


def test_projection_recovers_coefficients_on_any_grid():
    rng = np.random.default_rng(0)
    theta = rng.normal(size=(3, 6))
    assert_allclose(BASIS.project(T, BASIS.curves(theta, T)), theta)
    grids = [rng.uniform(-1, 2, count) for count in (20, 31, 45)]
    assert_allclose(BASIS.project(grids, list(map(BASIS.curves, theta, grids))), theta)
    assert_allclose(BASIS.noise_cov(grids, kernel)[1], BASIS.noise_cov(grids[1], kernel))


def test_noise_from_a_kernel_and_from_repeats_agree():
    rng = np.random.default_rng(1)
    noise = rng.multivariate_normal(np.zeros(40), kernel(T[:, None], T) + 0.3 * np.eye(40), (4000, 4))
    truth = rng.normal(size=(4000, 1, 6))
    theta, pooled = noise_from_repeats(BASIS.project(T, BASIS.curves(truth, T) + noise))
    expected = BASIS.noise_cov(T, kernel, error_var=0.3) / 4
    assert_allclose(pooled, expected, atol=0.01)
    assert_allclose(np.cov((theta - truth[:, 0]).T), expected, atol=0.02)


def test_unequal_repeats_give_a_covariance_per_curve():
    rng = np.random.default_rng(2)
    repeats = [rng.normal(size=(count, 2)) for count in (4, 8, 40)]
    pooled, own = (noise_from_repeats(repeats, pooled=flag)[1] for flag in (True, False))
    assert_allclose(pooled[0], 10 * pooled[2])
    assert_allclose(own[2], np.cov(repeats[2].T) / 40)


def test_from_irregular_curves_to_curves():
    rng = np.random.default_rng(3)
    truth = rng.choice([0.0, 1.0], (300, 1)) * np.array([0, 1, 2, 2, 1, 0])
    grids = [np.linspace(-1, 2, count) for count in rng.integers(10, 40, 300)]
    values = [BASIS.curves(row, t) + rng.normal(size=len(t)) for row, t in zip(truth, grids, strict=True)]
    theta = BASIS.project(grids, values)
    shrunk = FEmBa().fit_transform(theta, BASIS.noise_cov(grids, error_var=1.0), BASIS.gram)
    assert np.mean(BASIS.curves(shrunk - truth, T) ** 2) < 0.1 * np.mean(BASIS.curves(theta - truth, T) ** 2)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: SplineBasis(3), "degree < size"),
        (lambda: SplineBasis(5, (1, 1)), "start < end"),
        (lambda: BASIS([3.0]), "outside the domain"),
        (lambda: BASIS.project(T[:12], np.ones(12)), "cannot fix 6 coefficients"),
        (lambda: BASIS.project([T, T[:3]], [T, T[:3]]), "of curve 1"),
        (lambda: BASIS.project(T, np.ones((2, 39))), "must have 40 points"),
        (lambda: BASIS.project(T, np.full(40, np.nan)), "finite"),
        (lambda: BASIS.noise_cov(T, error_var=-1), "non-negative"),
        (lambda: BASIS.noise_cov(T, lambda s, t: s + 0 * t), "not symmetric"),
        (lambda: noise_from_repeats(np.ones((5, 1, 2))), "too few repeats"),
        (lambda: noise_from_repeats(np.ones((5, 2))), r"one \(R, K\) array"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
