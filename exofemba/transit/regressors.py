"""Variability that follows a known clock or cause: phase curves, and the star's motion on the detector."""

import numpy as np

from exofemba.transit.autoregression import Singles
from exofemba.transit.basis import Array, Mask
from exofemba.transit.correlation import histogram
from exofemba.transit.noise import Noise

LEAST_DUTY = 0.008
"""Duration over period. On wider orbits, a phase curve is too slow to be told from, or to harm, a baseline."""
JOINT_DUTY = 0.03
"""Below this, a transit shares so little with the harmonics that they are fitted once, after it, and subtracted."""
USUAL_HARMONICS, MOST_HARMONICS = 2, 4
"""Reflection, beaming and tides fill the first two harmonics of the orbit. Close binaries need more."""
HARMONIC_DUTY = 0.4
"""A harmonic beyond the usual ones is fitted only if the transit fills less than this share of its cycle."""
PHASE_BINS, CHUNKS = 32, 24
COHERENT = 3.5
"""Standard deviations of a harmonic's amplitude, by its scatter over chunks. Noise passes once in 500 stars."""
BIASED_FROM = 20.0
"""The signal-to-noise from which a transit could be biased by a phase curve too weak to show between two cadences."""
UNSEEN_PHASE_CURVE = 0.04
"""Depths: the prior scatter of each harmonic where the stretches are too short to show a phase curve."""
FREE = 1.0
"""A prior scatter, in relative flux, that leaves an amplitude free."""

ROLL_DEGREE = 4
ROLL_DRIFT = 12.0
"""Days over which the flux's response to the spacecraft's roll may change."""
FARTHEST_CENTROID = 3.5
"""Standard deviations."""

_PHASES = 2 * np.pi * (np.arange(PHASE_BINS) + 0.5) / PHASE_BINS
_WAVES = np.exp(1j * np.outer(_PHASES, np.arange(1, MOST_HARMONICS + 1))).view(float)


def coherent_harmonics(
    noise: Noise, values: Array, valid: Mask, centres: Array, period: float, duration: float
) -> int:
    """How many harmonics of the orbit to fit: 0 unless some have the same amplitude and phase throughout `values`.

    Those are zero where they are not `valid`.
    """
    if (duty := duration / period) < LEAST_DUTY:
        return 0
    orbits = centres[noise.series.rows_at(centres, period / 2) > noise.series.rows_at(centres, -period / 2)]
    if len(orbits) < 4:
        return 0
    chunk = np.arange(len(orbits)) * min(CHUNKS, len(orbits)) // len(orbits)
    sums, weights = histogram(
        noise, values, valid.astype(np.float32), orbits, chunk, period / PHASE_BINS, PHASE_BINS
    )
    if np.count_nonzero(weights.sum(axis=0)) < PHASE_BINS / 2:  # cut-outs
        return 0
    amplitudes = sums @ _WAVES
    freedom, common = len(amplitudes) - 1, amplitudes.sum(axis=0) ** 2 / len(amplitudes)
    ratio = common / np.maximum(
        (amplitudes**2).sum(axis=0) - common, 1e-12 * common + 1e-300
    )  # Student's t^2 / freedom
    z = (freedom - 1) * np.sqrt(np.log1p(ratio) / (freedom - 1.5))  # as a normal deviate
    coherent = np.flatnonzero(z > COHERENT) // 2 + 1
    if not len(coherent) or coherent[0] > USUAL_HARMONICS:
        return 0
    return int(coherent[coherent * duty < HARMONIC_DUTY].max(initial=USUAL_HARMONICS))


def harmonics(time: Array, period: float, epoch: float, count: int) -> Singles:
    """Rows cos(phi), sin(phi), cos(2 phi) and so on, where phi is the orbital phase from mid-transit."""
    orbits, rows = (time - epoch) / period, np.empty((count, 2, len(time)), np.float32)
    angle = (2 * np.pi * (orbits - np.rint(orbits))).astype(np.float32)
    for multiple, (cos, sin) in enumerate(rows, 1):
        np.cos(multiple * angle, out=cos)
        np.sin(multiple * angle, out=sin)
    return rows.reshape(2 * count, -1)


def pointing(time: Array, centroids: Array, observed: Mask) -> Array | None:
    """Rows that span the flux's response to the star's place: a polynomial along its main motion, a line across it.

    Each is multiplied by triangular windows in time, since the response drifts.
    """
    known = observed & np.isfinite(centroids).all(axis=1)
    if known.sum() < observed.sum() / 2:
        return None
    offsets = np.where(known[:, None], centroids - np.median(centroids[known], axis=0), 0)
    variances, axes = np.linalg.eigh(np.cov(offsets[known].T))
    if not variances[0] > 0:
        return None
    across, along = np.clip((offsets @ axes / np.sqrt(variances)).T / FARTHEST_CENTROID, -1, 1)
    responses = np.vstack([np.polynomial.legendre.legvander(along, ROLL_DEGREE).T[1:], across])
    knots = np.linspace(time[0], time[-1], int((time[-1] - time[0]) / ROLL_DRIFT) + 2)
    windows = np.maximum(1 - np.abs(time - knots[:, None]) / (knots[1] - knots[0]), 0)
    windows = windows[windows.any(axis=1)]
    return (windows[:, None] * responses).reshape(-1, len(time))
