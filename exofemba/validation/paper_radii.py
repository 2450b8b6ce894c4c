"""Section 6.1 of the paper: add smooth noise to known transit curves, and recover the planets' radii."""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq

from exofemba.femba import FEmBa, SplineBasis
from exofemba.femba.checks import Array, Seed, finite
from exofemba.femba.posterior import normalise

from .paper_model import ar1

SNRS = (2, 4, 6, 8)
METHODS = ("smoothed", "nt", "t", "fastica", "jointica", "auto")

_SOLAR_RADIUS_KM = 695_700.0
_BASIS = SplineBasis(7, (-1.0, 1.0))
# The paper does not state its noise's size. It is set so that unshrunk curves have this RMSE at SNR 2.
_SMOOTHED_RMSE_KM = 35_587.0


def _radius(curves: Array, star_km: Array) -> Array:
    return star_km * np.sqrt(np.maximum(-curves.min(axis=-1), 0.0))


def _rms(errors: Array) -> float:
    return float(np.sqrt(np.mean(errors**2)))


def _posterior_mean(values: Array, population: Array, theta: Array, noise_cov: Array) -> Array:
    """The mean of `values` given each row of `theta`, if it is a noisy draw from the rows of `population`."""
    pull = np.linalg.solve(noise_cov, population.T)
    offset = np.vecdot(population, pull.T) / 2
    batches = np.array_split(theta, 1 + len(theta) // 200)
    return np.concatenate([normalise(batch @ pull - offset, axis=1)[0] @ values for batch in batches])


def _unit_noise(count: int, rng: np.random.Generator) -> Array:
    return rng.standard_normal((count, _BASIS.size)) @ np.linalg.cholesky(ar1(_BASIS.size)).T


def _noise_scale(truth: Array, star_km: Array, design: Array, rng: np.random.Generator) -> float:
    """The standard deviation of a noise coefficient at SNR 1."""
    rows = np.arange(max(len(truth), 20_000)) % len(truth)
    truth, star_km, noise = (
        truth[rows],
        star_km[rows],
        _unit_noise(len(rows), rng) @ design.T / SNRS[0] ** 0.25,
    )

    def excess(log_scale: float) -> float:
        return (
            _rms(_radius(truth + np.exp(log_scale) * noise, star_km) - _radius(truth, star_km))
            - _SMOOTHED_RMSE_KM
        )

    return float(np.exp(brentq(excess, -40, 20, xtol=1e-3)))


def noise_experiment(
    curves: ArrayLike,
    stellar_radius: ArrayLike,
    *,
    datasets: int = 50,
    n_curves: int = 2313,
    rng: Seed = 0,
    limit: bool = False,
) -> list[dict[str, Any]]:
    """Radius RMSE of each estimator at each signal-to-noise ratio, as in the paper's Table 8.

    The noise lies in 7 cubic B-splines, with AR(1) coefficients of variance proportional to 1 / sqrt(SNR).
    Every estimator gets the same noisy coefficients in that basis and the true noise covariance, and its
    curve gives the radius r_s sqrt(depth). The basis is too coarse for a transit, so the true curves are the
    given ones projected on it; otherwise what lies outside it would reveal each depth free of noise.

    Parameters
    ----------
    curves : array_like, shape (n, T)
        Relative flux minus 1, at evenly spaced times from -1 to 1 transit durations.
    stellar_radius : float or array_like, shape (n,)
        Solar radii.
    datasets : int
        Noise draws at each signal-to-noise ratio.
    n_curves : int
        Curves in a data set. The given ones are used equally often, as nearly as possible.
    rng : int or Generator
    limit : bool
        Add the method "limit": each radius's posterior mean given the true population, which none can beat.

    Returns
    -------
    list of dict
        `snr`, `method`, `rmse_km` and its standard error `rmse_err_km` (NaN for a single data set).
    """
    curves, stars = finite(curves, "curves"), finite(stellar_radius, "stellar_radius")
    if curves.ndim != 2 or len(curves) == 0:
        raise ValueError(f"curves must have shape (n, T); got shape {curves.shape}")
    if stars.shape not in ((), (len(curves),)) or stars.min() <= 0:
        raise ValueError(
            f"stellar_radius must be one positive number, or one for each of {len(curves)} curves"
        )
    if datasets < 1 or n_curves < 10:
        raise ValueError(
            f"datasets must be at least 1 and n_curves at least 10; got {datasets} and {n_curves}"
        )
    rng = np.random.default_rng(rng)
    times = np.linspace(-1, 1, curves.shape[1])
    rows = np.resize(rng.permutation(len(curves)), n_curves)
    design, coefficients = _BASIS(times), _BASIS.project(times, curves[rows])
    truth, star_km = coefficients @ design.T, _SOLAR_RADIUS_KM * np.broadcast_to(stars, len(curves))[rows]
    scale = _noise_scale(truth, star_km, design, rng)

    radii, results = _radius(truth, star_km), []
    for snr in SNRS:
        spread = scale / snr**0.25
        noise_cov = spread**2 * ar1(_BASIS.size)
        errors = defaultdict(list)
        for _ in range(datasets):
            theta = coefficients + spread * _unit_noise(n_curves, rng)
            for method in METHODS:
                shrunk = FEmBa(method, rng=rng).fit_transform(theta, noise_cov, _BASIS.gram)
                errors[method].append(_rms(_radius(shrunk @ design.T, star_km) - radii))
            if limit:
                best = star_km * _posterior_mean(radii / star_km, coefficients, theta, noise_cov)
                errors["limit"].append(_rms(best - radii))
        for method, values in errors.items():
            error = float(np.std(values, ddof=1) / np.sqrt(datasets)) if datasets > 1 else np.nan
            results.append(
                {"snr": snr, "method": method, "rmse_km": float(np.mean(values)), "rmse_err_km": error}
            )
    return results
