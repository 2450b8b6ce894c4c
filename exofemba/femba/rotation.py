"""Moving among rotations, and searching them for the axes along which a sample is most independent."""

from itertools import combinations

import numpy as np

from .checks import Array

_ANGLES = 12
_BINS = 48
_REACH = 6.0
_BANDWIDTH = 0.4
_GRID = np.linspace(-_REACH, _REACH, _BINS)
_KERNEL = np.exp(-0.5 * ((_GRID[:, None] - _GRID) / _BANDWIDTH) ** 2)
_KERNEL /= _KERNEL.sum(axis=1, keepdims=True)


def whitening(theta: Array) -> Array:
    """The symmetric inverse square root of the curves' covariance."""
    _, values, axes = np.linalg.svd(theta - theta.mean(axis=0), full_matrices=False)
    return axes.T / values @ axes * np.sqrt(len(theta))


def turn(rotation: Array, skew: Array) -> Array:
    """exp(skew) @ rotation: the end of the geodesic in SO(K) that leaves `rotation` with velocity `skew`."""
    values, vectors = np.linalg.eigh(1j * skew)
    return ((vectors * np.exp(-1j * values)) @ vectors.conj().T).real @ rotation


def proper(orthogonal: Array) -> Array:
    """The orthogonal matrix, with its first row negated if it was a reflection."""
    signs = np.ones(len(orthogonal))
    signs[0] = np.sign(np.linalg.det(orthogonal))
    return signs[:, None] * orthogonal


def random_rotation(size: int, rng: np.random.Generator) -> Array:
    """A uniform draw from SO(size)."""
    q, r = np.linalg.qr(rng.standard_normal((size, size)))
    return proper(q * np.sign(np.diag(r)))


def _entropies(directions: Array, z: Array) -> Array:
    """Entropy, up to a constant, of centred `z` along each direction, from a smoothed histogram."""
    place = directions @ z
    spread = np.sqrt(np.vecdot(place, place) / z.shape[1]) + 1e-12
    place *= (_BINS - 1) / (2 * _REACH) / spread[:, None]
    place += _BINS / 2
    cells = np.clip(place, 0, _BINS - 1, out=place).astype(np.intp)
    cells += _BINS * np.arange(len(directions))[:, None]
    counts = np.bincount(cells.ravel(), minlength=_BINS * len(directions)).reshape(-1, _BINS)
    density = counts @ _KERNEL / z.shape[1]
    return np.log(spread) - np.vecdot(density, np.log(density + 1e-300))


def _sweep(x: Array, rotation: Array, sweeps: int) -> Array:
    """Turn each pair of axes to its best angle, wherever that lies, until none moves much."""
    spacing = np.pi / 2 / _ANGLES
    angles = spacing * np.arange(2 * _ANGLES)
    directions = np.column_stack([np.cos(angles), np.sin(angles)])
    rotation = rotation.copy()
    pairs = [list(pair) for pair in combinations(range(len(rotation)), 2)]
    for _ in range(sweeps):
        largest = 0.0
        for pair in pairs:
            total = _entropies(directions, rotation[pair] @ x).reshape(2, _ANGLES).sum(axis=0)
            best = int(total.argmin())
            before, here, after = total[best - 1], total[best], total[(best + 1) % _ANGLES]
            angle = spacing * (best + (before - after) / (2 * (before + after - 2 * here) + 1e-12))
            angle = (angle + np.pi / 4) % (np.pi / 2) - np.pi / 4
            cos, sin = np.cos(angle), np.sin(angle)
            rotation[pair] = np.array([[cos, sin], [-sin, cos]]) @ rotation[pair]
            largest = max(largest, abs(angle))
        if largest < spacing:
            break
    return rotation


def search_rotations(x: Array, starts: int, rng: np.random.Generator) -> list[Array]:
    """Rotations of the (n, K) sample with low summed entropy, best first, from `starts` starting points."""
    x = np.ascontiguousarray((x - x.mean(axis=0)).T)
    variances, axes = np.linalg.eigh(x @ x.T)
    origins = [proper(axes.T)] if variances[-1] > 1.001 * variances[0] else []
    origins += [random_rotation(len(x), rng) for _ in range(starts - len(origins))]
    found = [_sweep(x, origin, 3 + len(x) // 2) for origin in origins]
    return sorted(found, key=lambda rotation: _entropies(rotation, x).sum())
