"""The default rule: fit priors of several kinds by likelihood, and blend them by cross-validated risk."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .ascent import merit
from .checks import Array
from .independent import IndependentFit, fit_independent, share_marginals
from .mixture_fit import MixtureFit, fit_gaussian, grow_mixture
from .oblique import ObliqueFit, fit_oblique
from .posterior import Posterior, pool
from .sample import Frame, Sample, with_background

Fit = MixtureFit | IndependentFit | ObliqueFit

_FOLDS = 5
# Up to this size the whole search is repeated in each fold: a warm start would remember its held-out curves.
_SMALL_SAMPLE = 250
# The form of the priors is chosen on a random subset; a larger one then refines their parameters.
_CHOOSING_CURVES = 8000
_REFINING_NUMBERS = 4_000_000
_MOST_OBLIQUE = 24
# A candidate this far behind the best in penalised log likelihood is not worth cross-validating.
_HOPELESS = 40.0
# Curves further than this many noise deviations from the middle are left to the background.
_FARTHEST = 1e10
# What stands in for a kind of prior that a fold gave no reason for.
_SIMPLER = {
    "mixture": "gaussian",
    "oblique": "independent",
    "exchangeable": "independent",
    "independent": "gaussian",
}


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted average of the posteriors under several priors. None stands for the background alone."""

    frame: Frame
    names: list[str]
    candidates: list[Fit | None]
    weights: Array

    def posterior(self, theta: Array, noise: Array) -> Posterior:
        sample = self.frame.standardise(theta, noise)
        return self.frame.restore(pool(self.weights[:, None], _posteriors(self.candidates, sample)))

    def mean(self, theta: Array, noise: Array) -> Array:
        return self.posterior(theta, noise).mean


def _posteriors(fits: list[Fit | None], sample: Sample) -> list[Posterior]:
    background = sample.background()

    def guarded(fit: Fit) -> Posterior:
        own, log_density = fit.update(sample)
        inlier = with_background(log_density, fit.stray, sample)[0]
        return pool(np.stack([inlier, 1 - inlier]), [own, background])

    return [background if fit is None else guarded(fit) for fit in fits]


def _spherical(gaussian: MixtureFit) -> MixtureFit:
    """The prior of the James-Stein rule, with one variance for all directions."""
    return gaussian._replace(variances=np.full_like(gaussian.variances, gaussian.variances.mean()))


def _candidates(sample: Sample, rng: np.random.Generator) -> dict[str, tuple[Fit, float]]:
    """Each kind of prior that the sample gives reason for, with its penalised log likelihood."""
    gaussian, value, inlier = fit_gaussian(sample)
    found: dict[str, tuple[Fit, float]] = {"gaussian": merit(gaussian, value)}

    def lead() -> float:
        return max(value for _, value in found.values())

    size = sample.x.shape[1]
    if len(sample) <= _SMALL_SAMPLE:
        found["spherical"] = (_spherical(gaussian), lead())
    if sample.isotropic and len(sample) >= 4 * size:
        found["independent"] = independent = fit_independent(sample, inlier, rng)
        if shared := share_marginals(independent[0], sample):
            found["exchangeable"] = shared
    mixture = grow_mixture(gaussian, value, sample, lead())
    if len(mixture[0].weights) > 1:
        found["mixture"] = mixture
    if 1 < size <= _MOST_OBLIQUE and len(sample) >= 4 * size**2:
        bar = max(found.get("independent", found["gaussian"])[1], lead() - _HOPELESS)
        oblique = fit_oblique(sample, inlier, bar, rng)
        if oblique[1] > bar:
            found["oblique"] = oblique
    return found


def _contenders(found: dict[str, tuple[Fit, float]], sample: Sample) -> dict[str, Fit | None]:
    """The candidates not far behind the likeliest. An outlier adds little risk, so it counts little."""
    likeliest = max(found.values(), key=lambda pair: pair[1])[0]

    def log_likelihood(fit: Fit) -> Array:
        return with_background(fit.update(sample)[1], fit.stray, sample)[1]

    top = log_likelihood(likeliest)
    bar = merit(likeliest, -_HOPELESS)[1]
    fits: dict[str, Fit | None] = {
        name: fit
        for name, (fit, _) in found.items()
        if fit is likeliest or merit(fit, np.maximum(log_likelihood(fit) - top, -5.0).sum())[1] > bar
    }
    if len(sample) < 20 * sample.x.shape[1] or np.sum(sample.log_background - top) > bar:
        fits["background"] = None
    return fits


def _refit(fits: dict[str, Fit | None], train: Sample, rng: np.random.Generator) -> list[Fit | None]:
    """The same kinds of prior, learned from `train` alone."""
    if len(train) > _SMALL_SAMPLE * (1 - 1 / _FOLDS):
        return [fit and fit.refit(train, 10)[0] for fit in fits.values()]
    found = _candidates(train, rng)

    def nearest(name: str) -> Fit:
        return found[name][0] if name in found else nearest(_SIMPLER[name])

    return [fit and nearest(name) for name, fit in fits.items()]


def _blend_weights(
    fits: dict[str, Fit | None], sample: Sample, gram: Array, rng: np.random.Generator
) -> Array:
    """Weights that minimise Stein's unbiased estimate of the held-out risk, which is quadratic in them."""
    quadratic, linear = np.zeros((len(fits), len(fits))), np.zeros(len(fits))
    fold = np.arange(len(sample)) % _FOLDS
    for index in range(_FOLDS):
        train, test = (sample.take(np.flatnonzero(rows)) for rows in (fold != index, fold == index))
        parts = _posteriors(_refit(fits, train, rng), test)
        shifts = np.stack([part.mean - test.x for part in parts])
        quadratic += np.tensordot(shifts @ gram, shifts, axes=((1, 2), (1, 2)))
        linear += [np.sum(part.cov.sum(axis=0) * gram) for part in parts]
    return simplex_minimum(quadratic, linear)


def simplex_minimum(quadratic: Array, linear: Array) -> Array:
    """The non-negative weights of sum 1 that minimise w'Qw + 2b'w, by trying every support."""
    count = len(linear)
    scale = np.trace(quadratic) + np.abs(linear).sum() + np.finfo(float).tiny
    quadratic, linear = quadratic / scale + 1e-10 * np.eye(count), linear / scale
    feasible = list(np.eye(count))
    for size in range(2, count + 1):
        for support in map(list, combinations(range(count), size)):
            system = np.ones((size + 1, size + 1))
            system[:size, :size], system[size, size] = quadratic[np.ix_(support, support)], 0.0
            weights = np.zeros(count)
            weights[support] = np.linalg.solve(system, np.append(-linear[support], 1.0))[:size]
            if weights.min() >= 0:
                feasible.append(weights)
    return min(feasible, key=lambda weights: weights @ quadratic @ weights + 2 * linear @ weights)


def fit_auto(theta: Array, noise: Array, gram: Array, rng: np.random.Generator) -> Blend:
    """Learn the blend from (n, K) curves with common or per-curve noise; risk is measured in `gram`."""
    size = theta.shape[1]
    rows = rng.permutation(len(theta))[: max(_CHOOSING_CURVES, _REFINING_NUMBERS // size**2)]
    theta, noise = theta[rows], noise if noise.ndim == 2 else noise[rows]
    frame = Frame.of(theta, noise)
    whole = frame.standardise(theta, noise)
    near = np.flatnonzero(np.abs(whole.x).max(axis=1) < _FARTHEST * np.sqrt(whole.level))
    if len(near) < 10:
        return Blend(frame, ["background"], [None], np.ones(1))
    whole, sample = whole.take(near), whole.take(near[:_CHOOSING_CURVES])

    fits = _contenders(_candidates(sample, rng), sample)
    weights = (
        np.ones(1) if len(fits) == 1 else _blend_weights(fits, sample, frame.root.T @ gram @ frame.root, rng)
    )
    names = [name for name, weight in zip(fits, weights, strict=True) if weight > 0]
    kept = [fits[name] for name in names]
    if len(whole) > len(sample):
        kept = [fit and fit.refit(whole, 12)[0] for fit in kept]
    return Blend(frame, names, kept, weights[weights > 0])
