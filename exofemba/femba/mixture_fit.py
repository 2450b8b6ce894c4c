"""Learning a Gaussian-mixture prior from noisy curves, by Fisher scoring and greedy splitting."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .ascent import Step, climb, least_variance, merit, propose_split, step_weights
from .checks import Array
from .mixture import gaussian_update, mix
from .posterior import Posterior, invert, normalise
from .sample import Sample, stray_share, with_background

_MOST_COMPONENTS = 24
_TRIAL_SPLITS = 3


class MixtureFit(NamedTuple):
    """A mixture in a sample's coordinates, and the share of curves that it leaves to the background.

    Covariances are kept as principal axes and ascending variances, which may then span 24 decades.
    """

    weights: Array
    means: Array
    axes: Array
    variances: Array
    stray: float

    def update(self, sample: Sample) -> tuple[Posterior, Array]:
        """The posterior of each curve, and its log marginal density."""

        def component(mean: Array, axes: Array, variances: Array) -> tuple[Posterior, Array]:
            noise = axes.T @ sample.noise @ axes
            part, log_density = gaussian_update(sample.x @ axes, noise, mean @ axes, np.diag(variances))
            cov = axes @ (part.cov if noise.ndim == 3 else part.cov[0]) @ axes.T
            return Posterior(part.mean @ axes.T, np.broadcast_to(cov, part.cov.shape)), log_density

        return mix(self.weights, map(component, self.means, self.axes, self.variances))

    def refit(self, sample: Sample, steps: int) -> tuple["MixtureFit", float]:
        def assess(fit: MixtureFit) -> tuple[float, Step[MixtureFit]]:
            state = _Expectation(fit, sample)
            return state.log_likelihood.sum(), state.step

        return climb(self, assess, steps)

    def parameters(self) -> float:
        """Free parameters; a direction in which a component is far narrower than the noise has none."""
        size = self.means.shape[1]
        rank = np.sum(self.variances > 0.05, axis=1)
        rank = np.minimum(rank + 1, size)
        return float(np.sum(1 + size + rank * size - rank * (rank - 1) / 2))


class _Expectation:
    """The E step. Arrays are (component, coordinate, curve), in each component's principal axes."""

    def __init__(self, fit: MixtureFit, sample: Sample) -> None:
        self.fit, self.axes, self.variances = fit, fit.axes, fit.variances
        self.level = sample.level
        offset = self.axes.mT @ (sample.x.T - fit.means[:, :, None])
        self.full: Array | None = None
        if sample.isotropic:
            self.diagonal = 1 / (self.variances[:, :, None] + sample.level)
            log_det = -np.log(self.diagonal).sum(axis=1)
        else:
            self.full, log_det = invert(self._total_covariance(sample.noise))
            self.diagonal = np.einsum("mkkn->mkn", self.full)
        self.pull = self._times_precision(offset)
        log_joint = np.log(fit.weights)[:, None] - (log_det + np.einsum("mkn,mkn->mn", offset, self.pull)) / 2
        shares, log_density = normalise(log_joint)
        self.inlier, self.log_likelihood = with_background(log_density, fit.stray, sample)
        self.shares = shares * self.inlier + 1e-30

    def _total_covariance(self, noise: Array) -> Array:
        count, size = self.variances.shape
        half = (self.axes.mT @ noise.transpose(1, 2, 0).reshape(size, -1)).reshape(count, size, size, -1)
        total = self.axes.mT[:, None] @ half
        total[:, range(size), range(size)] += self.variances[:, :, None]
        return total

    def _times_precision(self, vectors: Array) -> Array:
        if self.full is None:
            return self.diagonal * vectors
        return np.einsum("mkln,mln->mkn", self.full, np.broadcast_to(vectors, self.diagonal.shape))

    def step(self, length: float, shares: Array | None = None) -> MixtureFit:
        """A scoring step, which under common noise is the exact M step however large the noise is."""
        shares = self.shares if shares is None else shares
        counts = shares.sum(axis=1)
        weight = (shares / counts[:, None])[:, None, :]
        identity = np.eye(self.variances.shape[1])

        def average(values: Array) -> Array:
            return values[..., 0] if values.shape[-1] == 1 else np.vecdot(values, weight)

        typical = average(self.diagonal)
        if self.full is None:
            precision = typical[:, :, None] * identity
        else:
            precision = np.vecdot(self.full, weight[:, None])
        move = np.linalg.solve(precision, average(self.pull)[:, :, None])
        pull = self.pull - self._times_precision(move)
        gradient = (pull * weight) @ pull.mT - precision
        # The information on a covariance is taken as a Kronecker square. In its metric the nearest valid
        # covariance is found by clipping eigenvalues.
        uneven = (average(self.diagonal**2) / typical**2) ** 0.25
        root = uneven[:, :, None] * np.linalg.cholesky(precision)
        inverse = np.linalg.inv(root)
        moved = root.mT * self.variances[:, None, :] @ root + length * inverse @ gradient @ inverse.mT
        values, vectors = np.linalg.eigh(moved)
        factor = self.axes @ inverse.mT @ vectors * np.sqrt(np.maximum(values, 0.0))[:, None, :]
        axes, variances = _principal(factor)
        floor = least_variance(counts)[:, None] / average(1 / self.level[None, None])
        return MixtureFit(
            step_weights(self.fit.weights, counts, length),
            self.fit.means + length * (self.axes @ move)[:, :, 0],
            axes,
            np.maximum(variances, floor),
            stray_share(self.inlier),
        )

    def splits(self) -> Iterator[tuple[int, Array]]:
        """Components worth splitting, most promising first, each with the share of every curve to move."""
        z = self.pull / np.sqrt(self.diagonal)
        weighted = z * (self.shares * np.sum(z * z, axis=1))[:, None, :]
        skewed = weighted.sum(axis=2)
        skewed /= np.linalg.norm(skewed, axis=1, keepdims=True) + 1e-30
        flattest = np.linalg.eigh(weighted @ z.mT)[1][:, :, 0]
        views = np.concatenate([z[:, -3:], np.stack([skewed, flattest], axis=1) @ z], axis=1)
        promise, taken = propose_split(views, self.shares[:, None, :])
        best = promise.argmax(axis=1)
        for index in np.argsort(-promise.max(axis=1)):
            yield index, taken[index, best[index]]
            if len(promise) == 1:
                radius = np.sum(z[0] ** 2, axis=0)
                yield index, np.where(radius > 1.3 * z.shape[1], 0.99, 0.01)
                yield index, np.where(z[0, -1] > 0, 0.99, 0.01)


def _principal(factor: Array) -> tuple[Array, Array]:
    """Axes and ascending variances of factor @ factor.mT."""
    axes, spreads, _ = np.linalg.svd(factor, full_matrices=False)
    return axes[:, :, ::-1].copy(), spreads[:, ::-1] ** 2


def fit_gaussian(sample: Sample) -> tuple[MixtureFit, float, Array]:
    """The best single Gaussian, its log likelihood, and each curve's probability of belonging to it."""
    size = sample.x.shape[1]
    distance = np.sum(sample.x**2, axis=1)
    near = sample.x[distance <= 30 * np.quantile(distance, 0.75)]
    factor = np.vstack([near, np.eye(size)]).T / np.sqrt(len(near))
    start = MixtureFit(np.ones(1), np.zeros((1, size)), *_principal(factor[None]), 0.01)
    fit, value = start.refit(sample, 40)
    return fit, value, _Expectation(fit, sample).inlier


def _split(fit: MixtureFit, sample: Sample, state: _Expectation, index: int, taken: Array) -> MixtureFit:
    order = np.append(np.arange(len(fit.weights)), index)
    doubled = MixtureFit(
        fit.weights[order], fit.means[order], fit.axes[order], fit.variances[order], fit.stray
    )
    shares = state.shares[order]
    shares[index] *= 1 - taken
    shares[-1] *= taken
    return _Expectation(doubled, sample).step(1.0, shares)


def grow_mixture(fit: MixtureFit, value: float, sample: Sample, rival: float) -> tuple[MixtureFit, float]:
    """Split components while that pays, and return the best mixture with its penalised log likelihood.

    The search also ends once it has no prospect of reaching `rival`, another model's penalised likelihood.
    """
    best = last = merit(fit, value)
    misses = 0
    while len(fit.weights) < min(_MOST_COMPONENTS, len(sample) // 10):
        state = _Expectation(fit, sample)
        trials = [
            _split(fit, sample, state, *split).refit(sample, 6)
            for _, split in zip(range(_TRIAL_SPLITS), state.splits(), strict=False)
        ]
        fit, value = merit(*max(trials, key=lambda trial: trial[1])[0].refit(sample, 25))
        gain, last = value - last[1], (fit, value)
        best, misses = (last, 0) if value > best[1] else (best, misses + 1)
        if misses == 2 or value + 5 * max(gain, 0) + 10 < rival:
            break
    return merit(*best[0].refit(sample, 60))
