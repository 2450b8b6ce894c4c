"""Limb-darkened transit shapes, and their coefficients in the basis."""

from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
from exoplanet_core.numpy.ops import quad_solution_vector

from exofemba.transit import basis
from exofemba.transit.basis import Array
from exofemba.transit.compiled import kernel, log_sum

LARGEST_RATIO = 2.0
_FLOOR = np.sin(np.linspace(0, np.pi / 2, 14))[:-1]
_INGRESS = (1 - np.cos(np.linspace(0, np.pi, 15))) / 2


def _blocked(solution: Array, u1: Array | float, u2: Array | float) -> Array:
    """Share of the light lost, from the solution vector of Agol, Luger and Foreman-Mackey (2020)."""
    seen = (
        (1 - u1 - 1.5 * u2) * solution[..., 0] + (u1 + 2 * u2) * solution[..., 1] - u2 / 4 * solution[..., 2]
    )
    return 1 - seen / (np.pi * (1 - u1 / 3 - u2 / 6))


def blocked(separation: Array, ratio: Array, u1: Array | float, u2: Array | float) -> Array:
    """Share of a quadratically limb-darkened star's light that a planet hides. Lengths are in stellar radii."""
    return _blocked(quad_solution_vector(*np.broadcast_arrays(separation, ratio)), u1, u2)


def ratio_for_depth(depth: Array, impact: Array, u1: Array | float, u2: Array | float) -> tuple[Array, Array]:
    """The radius ratio that gives `depth` at each impact parameter, and d log(ratio) / d log(depth)."""
    outside = np.maximum(impact - 1, 0)
    overlap = np.sqrt(depth) + 0 * impact
    for _ in range(4):  # Newton's method in logarithms, in which the relation is nearly straight
        lost = np.maximum(blocked(impact, outside + overlap, u1, u2), 1e-14)
        more = np.maximum(blocked(impact, outside + overlap * 1.01, u1, u2), 1e-14)
        slope = np.clip(np.log(more / lost) / np.log(1.01), 0.5, 4)
        overlap = np.minimum(overlap * (depth / lost) ** (1 / slope), LARGEST_RATIO)
    return outside + overlap, overlap / (outside + overlap) / slope


@dataclass(frozen=True)
class Profiles:
    """Half transits from the middle to last contact, for any array of geometries; the last axis is time."""

    x: Array
    solution: Array

    @classmethod
    def of(cls, ratio: Array, impact: Array, arc: Array | float) -> "Profiles":
        """`arc` is the angle that the planet sweeps from mid-transit to last contact."""
        k, b, angle = ratio[..., None], impact[..., None], np.asarray(arc)[..., None]
        chord = (1 + k) ** 2 - b**2
        inner = np.sqrt(np.maximum(np.maximum(1 - k, 0) ** 2 - b**2, 0) / chord)
        inner = np.maximum(inner, 0.3 * (inner < 0.05))  # a grazing transit has no second contact
        along = np.concatenate([inner * _FLOOR, inner + (1 - inner) * _INGRESS], axis=-1)
        separation = np.sqrt(b**2 + chord * along**2)
        x = np.arcsin(along * np.sin(angle)) / (2 * angle)
        return cls(x, quad_solution_vector(separation, np.broadcast_to(k, separation.shape)))

    def loss(self, u1: Array | float, u2: Array | float) -> Array:
        return _blocked(self.solution, np.asarray(u1)[..., None], np.asarray(u2)[..., None])


@kernel
def _cell_areas(x: Array, loss: Array, durations: Array, edges: Array, out: Array) -> None:
    last = x.shape[1] - 1
    for i in range(x.shape[0]):
        for j in range(durations.shape[1]):
            node, whole, before, shrink = 0, 0.0, 0.0, 1 / durations[i, j]
            for cell in range(len(edges) - 1):
                edge = edges[cell + 1] * shrink
                while node < last and x[i, node + 1] <= edge:
                    whole += (x[i, node + 1] - x[i, node]) * (loss[i, node] + loss[i, node + 1]) / 2
                    node += 1
                area = whole
                if node < last:
                    run = edge - x[i, node]
                    slope = (loss[i, node + 1] - loss[i, node]) / (x[i, node + 1] - x[i, node])
                    area += run * (loss[i, node] + slope * run / 2)
                out[i, j, cell] = (area - before) * durations[i, j]
                before = area


def project(x: Array, loss: Array, durations: Array) -> Array:
    """Coefficients (..., m, SIZE) of the profiles (..., nodes), each stretched to its `durations` (..., m)."""
    flat = [np.ascontiguousarray(a).reshape(-1, a.shape[-1]) for a in (x, loss, durations)]
    areas = np.empty((*flat[2].shape, len(basis.CELL_EDGES) - 1))
    _cell_areas(flat[0], flat[1], flat[2], basis.CELL_EDGES, areas)
    return (areas.reshape(-1, areas.shape[-1]) @ basis.FROM_CELLS).reshape(*durations.shape, basis.SIZE)


@dataclass(frozen=True)
class GenericShapes:
    """Transits of unit depth that suit any star, for the work that must not depend on stellar values."""

    columns: Array
    """(SIZE, shapes)"""
    log_duration: Array
    log_prior: Array
    typical: Array
    variations: Array
    """(SIZE, 3): the main ways in which the shapes differ."""
    few: tuple[Array, Array]
    """A handful that span the durations, with the log of those."""


@cache
def generic() -> GenericShapes:
    impact = np.array([0.3, 0.65, 0.85, 0.95, 0.2, 0.6, 0.8, 0.95, 1.2, 0.2, 0.2])
    ratio = np.array([0.02, 0.02, 0.02, 0.025, 0.12, 0.12, 0.12, 0.12, 0.5, 0.35, 0.7])
    share = np.array([0.4, 0.25, 0.1, 0.04, 0.1, 0.05, 0.03, 0.02, 0.01, 0.003, 0.003])
    profiles = Profiles.of(ratio, impact, 0.05)
    loss = profiles.loss(0.42, 0.25)
    log_duration = np.tile(0.03 * np.arange(-24, 17), (len(impact), 1))
    shapes = project(profiles.x, loss / loss[:, :1], np.exp(log_duration))
    typical = shapes[0, np.abs(log_duration[0]).argmin()]
    few = shapes[0, 2:-6:4], log_duration[0, 2:-6:4]
    shapes = shapes.reshape(-1, basis.SIZE)
    log_prior = (np.log(share)[:, None] - 0.5 * (log_duration / 0.2) ** 2).ravel()
    variations = np.linalg.svd((shapes - typical) * np.exp(log_prior / 2)[:, None], full_matrices=False)[2][
        :3
    ].T
    return GenericShapes(shapes.T.copy(), log_duration.ravel(), log_prior, typical, variations, few)


class Match(NamedTuple):
    template: Array
    snr: float
    log_stretch: float
    """Of its duration over the basis's unit of time."""


def match(score: Array, information: Array) -> Match:
    """Average the generic shapes by their posterior, in which each has the log likelihood z^2 / 2."""
    shapes = generic()
    error = 1 / np.sqrt(np.abs(np.einsum("km,km->m", information @ shapes.columns, shapes.columns)) + 1e-300)
    z = score @ shapes.columns * error
    posterior = log_sum(shapes.log_prior + np.maximum(z, 0) ** 2 / 2)[1]
    template = shapes.columns @ (posterior * np.maximum(z, 0.1) * error)
    return Match(template, float(posterior @ z), float(posterior @ shapes.log_duration))
