"""Turning a caller's arguments into finite float arrays, or into an error that names the fault."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[np.floating[Any]]
Seed = int | np.random.Generator | None

_ASYMMETRY = 1e-6
_SINGULAR = 1e-13
_MOST_DEVIATIONS = 1e60


def finite(values: ArrayLike, name: str, *, missing: bool = False) -> Array:
    """`values` as real numbers. Masked entries count as NaN, which passes only if `missing` is set."""
    try:
        if np.iscomplexobj(values):
            raise TypeError("they are complex")
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of real numbers: {error}") from None
    if np.ma.is_masked(values):
        array = np.where(np.ma.asarray(values).mask, np.nan, array)
    bad = np.isinf(array) if missing else ~np.isfinite(array)
    if bad.any():
        where = f", the first at index {np.argwhere(bad)[0].tolist()}" if array.ndim else ""
        kind = "infinite" if missing else "NaN, masked or infinite"
        raise ValueError(f"{name} must be finite, but has {bad.sum()} {kind} value(s){where}")
    return array


def coefficients(theta: ArrayLike, size: int | None = None) -> Array:
    """`theta` as an (n, K) array, with K equal to `size` if that is given."""
    array = finite(theta, "theta")
    if array.ndim != 2 or array.shape[1] == 0:
        raise ValueError(f"theta must have shape (n, K), one row per curve; got shape {array.shape}")
    if size is not None and array.shape[1] != size:
        raise ValueError(f"theta must have {size} columns, as the model has; got shape {array.shape}")
    return array


def covariance(
    matrix: ArrayLike, name: str, size: int, count: int | None = None, *, singular: bool = False
) -> Array:
    """`matrix` as one symmetric positive definite (size, size) matrix, or as `count` of them."""
    array = finite(matrix, name)
    shapes = [(size, size)] if count is None else [(size, size), (count, size, size)]
    if array.shape not in shapes:
        raise ValueError(f"{name} must have shape {' or '.join(map(str, shapes))}; got shape {array.shape}")

    def refuse(bad: NDArray[np.bool] | np.bool, fault: str) -> None:
        if bad.any():
            raise ValueError(f"{name}{f'[{np.argmax(bad)}]' if array.ndim == 3 else ''} {fault}")

    # Correlations are tested, so that the verdict does not depend on the units of each coefficient.
    scale = np.sqrt(np.abs(np.diagonal(array, axis1=-2, axis2=-1)))
    scale = np.where(scale > 0, scale, 1.0)
    correlation = array / scale[..., :, None] / scale[..., None, :]
    refuse((np.abs(correlation - correlation.mT) > _ASYMMETRY).any(axis=(-2, -1)), "is not symmetric")
    lowest = np.linalg.eigvalsh(correlation)[..., 0]
    refuse(lowest < -_ASYMMETRY, "is not positive definite: it has a negative eigenvalue")
    if not singular:
        refuse(lowest < _SINGULAR, "is singular: it must be positive definite")
    return (array + array.mT) / 2


def noise_covariance(noise_cov: ArrayLike, theta: Array) -> Array:
    """The noise of `theta`: (K, K) if every curve has the same, else (n, K, K)."""
    noise = covariance(noise_cov, "noise_cov", theta.shape[1], len(theta))
    if np.any(np.abs(theta) / _MOST_DEVIATIONS > np.sqrt(np.diagonal(noise, axis1=-2, axis2=-1))):
        raise ValueError(f"theta is over {_MOST_DEVIATIONS:g} times its noise: are both in the same units?")
    return noise[0] if noise.ndim == 3 and len(noise) and (noise == noise[0]).all() else noise
