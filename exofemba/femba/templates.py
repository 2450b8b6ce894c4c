"""Tweedie's formula, in closed form, for curves that are a positive multiple of one of many templates.

The prior is mu = a * template + e. The template is drawn with given weights, the amplitude `a` from an
`AmplitudeLaw`, and e ~ N(0, spread) covers whatever the templates lack, so precise curves are left as they are.
Every curve has its own noise, templates and spread. Use `FEmBa` instead to learn a prior from nothing.
"""

from dataclasses import dataclass

import numpy as np

from exofemba.femba.amplitude import AmplitudeLaw, Array


@dataclass(frozen=True)
class Components:
    """The posterior given each template, as arrays (n, M), and the templates' posterior weights."""

    weights: Array
    amplitude: Array
    amplitude_var: Array
    log_amplitude: Array
    log_amplitude_var: Array


class TemplateLikelihood:
    """How well each template explains each curve.

    Parameters
    ----------
    score, information : (n, K), (n, K, K)
        inv(S) theta and inv(S) for coefficients theta with noise covariance S. The information may be singular.
    templates : (n, M, K)
    spread : (n, K, K)
    """

    def __init__(self, score: Array, information: Array, templates: Array, spread: Array) -> None:
        self.templates, self.spread = templates, spread
        both = np.concatenate([information, score[..., None]], axis=-1)
        both = np.linalg.solve(np.eye(score.shape[-1]) + information @ spread, both)
        self._information, self._score = both[..., :-1], both[..., -1:]
        self._noise = (
            np.maximum(np.einsum("nmk,nmk->nm", templates @ self._information, templates), 1e-200) ** -0.5
        )
        self._z = (templates @ self._score)[..., 0] * self._noise

    def components(self, log_weights: Array, law: AmplitudeLaw) -> Components:
        evidence, mean, variance, log_mean, log_variance = law.posterior(self._z)
        evidence += log_weights
        weights = np.exp(evidence - evidence.max(axis=1, keepdims=True))
        weights /= weights.sum(axis=1, keepdims=True)
        noise = self._noise
        return Components(weights, mean * noise, variance * noise**2, log_mean + np.log(noise), log_variance)

    def posterior(self, components: Components) -> tuple[Array, Array]:
        """The posterior mean (n, K) and covariance (n, K, K) of the curves."""
        weights, amplitude = components.weights, components.amplitude
        mean = (weights * amplitude)[:, None] @ self.templates
        second = weights * (amplitude**2 + components.amplitude_var)
        between = (self.templates.mT * second[:, None]) @ self.templates - mean.mT @ mean
        pull = self.spread @ self._information
        keep = np.eye(mean.shape[-1]) - pull
        covariance = keep @ between @ keep.mT + keep @ self.spread
        return (keep @ mean.mT + self.spread @ self._score)[..., 0], (covariance + covariance.mT) / 2
