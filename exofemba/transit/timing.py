"""Refining transit times, with no more freedom than the data demand."""

from dataclasses import dataclass

import numpy as np

from exofemba.transit.basis import Array
from exofemba.transit.compiled import median
from exofemba.transit.search import EPHEMERIS_ERROR
from exofemba.transit.series import Mask

MOST_HARMONICS = 40
EVIDENCE = 6.0
"""The log Bayes factor over a strict period that timing variations must reach."""


@dataclass(frozen=True)
class Times:
    shifts: Array
    """Durations, from the ephemeris that was given."""
    freedom: float
    """How many parameters' worth of noise the shifts have followed."""
    vary: bool


def harmonics(centres: Array) -> Array:
    """A straight line over the transits, then ever faster waves."""
    along = (centres - centres[0]) / max(centres[-1] - centres[0], 1e-9)
    waves = np.arange(1, min(MOST_HARMONICS, len(centres) - 2) + 1)
    return np.column_stack([1 - along, along, np.sin(np.pi * along[:, None] * waves)])


def refine(design: Array, observed: Array, weight: Array, lone: Mask) -> Times:
    """Smooth each transit's own noisy estimate of its shift, `observed`, whose inverse variance is `weight`.

    Waves are admitted in order, as many as maximise the evidence, and shrunk by their fitted variance. Scatter
    that is still significant then frees each transit in part. The `lone` transits keep their own times.
    """
    shared = np.where(lone, 0, weight)
    gram = (design.T * shared) @ design
    ridge = np.full(len(gram), 1e-7 * gram.diagonal().max() + 0.1)
    ridge[:2] = EPHEMERIS_ERROR**-2
    whiten = np.linalg.inv(np.linalg.cholesky(gram + np.diag(ridge)))
    z = whiten @ (design.T @ (shared * observed))
    determined = 1 - whiten**2 @ ridge

    squares, count = np.cumsum(z[2:] ** 2), np.maximum(np.cumsum(determined[2:]), 1)
    excess = np.maximum(squares / count, 1)
    evidence = count * (excess - 1 - np.log(excess)) / 2
    kept = np.zeros(len(z))
    kept[:2] = 1
    vary = bool(evidence.max(initial=0) > EVIDENCE)
    if vary:
        best = int(evidence.argmax())
        kept[2 : best + 3] = 1 - 1 / excess[best]
    shifts = design @ (whiten.T @ (kept * z))
    freedom = float(kept @ determined)

    left = (observed - shifts)[shared > 0]
    own = np.zeros(len(shifts))
    if len(left) - freedom > 8:
        # The median keeps a few bad transits from freeing them all.
        ratio = median(left**2 * shared[shared > 0]) / 0.455
        if ratio > 1.5 + 12 / np.sqrt(len(left)):
            jitter = (ratio - 1) / median(shared[shared > 0])
            own, vary = jitter * weight / (1 + jitter * weight), True
    own[lone] = 1
    return Times(shifts + own * (observed - shifts), freedom + float(own.sum()), vary or bool(lone.any()))
