"""The default rule: fit priors of several kinds by likelihood, and blend them by cross-validated risk."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from .ascent import PRICE
from .checks import Array
from .independent import IndependentFit, fit_independent, share_marginals
from .mixture_fit import MixtureFit, fit_gaussian, grow_mixture
from .posterior import Posterior, pool
from .sample import Frame, Sample, with_background

Fit = MixtureFit | IndependentFit

_FOLDS = 4
# The form of the priors is chosen on a random subset; a larger one then refines their parameters.
_CHOOSING_CURVES = 8000
_REFINING_NUMBERS = 2_000_000
# A candidate this far behind the best in penalised log likelihood is not worth cross-validating.
_HOPELESS = 40.0


@dataclass(frozen=True, eq=False)
class Blend:
    """A weighted average of the posteriors under several priors.

    `fallback` stands in for a prior with independent coordinates on new curves whose noise is of another
    shape than in the fit. A candidate that is None is the background alone.
    """

    frame: Frame
    names: list[str]
    candidates: list[Fit | None]
    weights: Array
    fallback: MixtureFit

    def posterior(self, theta: Array, noise: Array) -> Posterior:
        sample = self.frame.standardise(theta, noise)
        background = sample.background()
        parts = []
        for fit in self.candidates:
            part = _posterior(fit, sample, background)
            if isinstance(fit, IndependentFit) and not sample.isotropic.all():
                shares = np.stack([sample.isotropic, ~sample.isotropic]).astype(float)
                part = pool(shares, [part, _posterior(self.fallback, sample, background)])
            parts.append(part)
        return self.frame.restore(pool(self.weights[:, None], parts))

    def mean(self, theta: Array, noise: Array) -> Array:
        return self.posterior(theta, noise).mean


def _posterior(fit: Fit | None, sample: Sample, background: Posterior) -> Posterior:
    if fit is None:
        return background
    if isinstance(fit, IndependentFit):
        own, log_density = fit.update(sample)
    else:
        own, log_density = fit.prior().update(sample.x, sample.noise)
    inlier = with_background(log_density, fit.stray, sample)[0]
    return pool(np.stack([inlier, 1 - inlier]), [own, background])


def _candidates(sample: Sample, rng: np.random.Generator) -> dict[str, tuple[Fit, float]]:
    """Each kind of prior at its best, with its penalised log likelihood."""
    gaussian, value, inlier = fit_gaussian(sample)
    found: dict[str, tuple[Fit, float]] = {"gaussian": (gaussian, value - PRICE * gaussian.parameters())}
    if sample.isotropic.all():
        found["independent"] = independent = fit_independent(sample, inlier, rng)
        if shared := share_marginals(independent[0], sample):
            found["exchangeable"] = shared
    mixture = grow_mixture(gaussian, value, sample, max(merit for _, merit in found.values()))
    if len(mixture[0].weights) > 1:
        found["mixture"] = mixture
    return found


def _held_out_risk(fits: list[Fit | None], sample: Sample, gram: Array) -> tuple[Array, Array]:
    """Q and b such that Stein's unbiased estimate of a blend's risk is w'Qw + 2b'w plus a constant."""
    quadratic, linear = np.zeros((len(fits), len(fits))), np.zeros(len(fits))
    folds = _FOLDS if len(sample) > 100 else 10
    fold = np.arange(len(sample)) % folds
    for index in range(folds):
        train, test = (sample.take(np.flatnonzero(rows)) for rows in (fold != index, fold == index))
        background = test.background()
        parts = [_posterior(fit and fit.refit(train, 10)[0], test, background) for fit in fits]
        shifts = np.stack([part.mean - test.x for part in parts])
        quadratic += np.tensordot(shifts @ gram, shifts, axes=((1, 2), (1, 2)))
        linear += [np.sum(part.cov.sum(axis=0) * gram) for part in parts]
    return quadratic, linear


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
    rows = rng.permutation(len(theta))[: _REFINING_NUMBERS // size ** (noise.ndim - 1)]
    theta, noise = theta[rows], noise if noise.ndim == 2 else noise[rows]
    frame = Frame.of(theta, noise)
    whole = frame.standardise(theta, noise)
    sample = whole.take(np.arange(min(len(whole), _CHOOSING_CURVES)))

    found = _candidates(sample, rng)
    fallback = found.get("mixture", found["gaussian"])[0]
    assert isinstance(fallback, MixtureFit)
    bar = max(merit for _, merit in found.values()) - _HOPELESS
    fits: dict[str, Fit | None] = {name: fit for name, (fit, merit) in found.items() if merit > bar}
    if len(sample) < 20 * size or sample.log_background.sum() > bar:
        fits["background"] = None
    weights = np.ones(1)
    if len(fits) > 1:
        weights = simplex_minimum(*_held_out_risk([*fits.values()], sample, frame.root.T @ gram @ frame.root))
    names = [name for name, weight in zip(fits, weights, strict=True) if weight > 0]
    kept = [fits[name] for name in names]
    if len(whole) > len(sample):
        kept = [fit and fit.refit(whole, 12)[0] for fit in kept]
    return Blend(frame, names, kept, weights[weights > 0], fallback)
