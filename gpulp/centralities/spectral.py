"""The leading eigenvector and eigenvalue of the adjacency matrix."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.normaliser import ratio
from gpulp.centralities.base import Centrality
from gpulp.centralities.iteration import Convergence, dot
from gpulp.graph import Graph

if TYPE_CHECKING:
    from gpulp.centralities.strong import StrongComponents

# The residual at which the leading eigenvector is accepted, relative to its eigenvalue.
EIGENVECTOR_TOLERANCE = 1e-13
# Rounding keeps that residual above about this, times the root of the longest row.
SUM_NOISE = 3e-15
# Components whose largest eigenvalues are this close, relatively, share the top eigenspace.
EIGENVALUE_TIE = 1e-11


@dataclass(frozen=True)
class Eigenvector(Centrality):
    """The limit of (I + Aᵀ)^k·1 at unit length, which is 0 in a graph with no edges.

    Without direction, that is the all-ones vector projected on the top eigenspace of A, and exactly
    0 on components with a smaller eigenvalue. With it, values come in along the edges.
    """

    def compute(self, graph: Graph) -> Array:
        xp, backend = graph.xp, graph.backend
        if not graph.n_edges:
            return xp.zeros(graph.n_nodes)
        if backend.is_directed:
            return backend.device.upload(_strong_components(backend).eigenvector())
        over_component = backend.searches.component_sums
        vector = abs(_leading_vector(backend))
        image, squares = backend.times(vector), over_component(vector * vector)
        eigenvalue = dot(vector, image) / dot(vector, vector)
        # How far each component's own eigenvalue is above that, summed from terms near 0.
        excess = ratio(xp, over_component(vector * (image - eigenvalue * vector)), squares)
        leads = excess >= -EIGENVALUE_TIE * eigenvalue
        projected = vector * leads * ratio(xp, over_component(vector), squares)
        return projected / math.sqrt(dot(projected, projected))


def leading_eigenvalue(graph: Graph) -> float:
    """The spectral radius of A. It is exactly 0 with no edges, or with direction and no cycle."""

    def compute() -> float:
        backend = graph.backend
        if backend.is_directed and graph.n_edges:
            return _strong_components(backend).eigenvalue
        vector = Eigenvector().by_rank(graph)
        return dot(vector, backend.times(vector))

    with graph.labels.device.activate():
        return graph.cached("leading eigenvalue", compute)


def _strong_components(backend: Backend) -> "StrongComponents":
    from gpulp.centralities.strong import StrongComponents  # It imports SciPy.

    return StrongComponents(backend)


def _leading_vector(backend: Backend) -> Array:
    """Lanczos's method. Where its basis does not fit the budget, a second run remakes the rest."""
    start = backend.searches.eigenvector_guess()
    weights, kept = _leading_weights(backend, start)
    remade = (vector for vector, _, _ in _lanczos(backend, start))
    basis = itertools.chain(kept, itertools.islice(remade, len(kept), None))
    total = backend.xp.zeros(backend.n_nodes)
    for weight, vector in zip(weights.tolist(), basis, strict=False):
        total += weight * vector
    return total


def _leading_weights(backend: Backend, start: Array) -> tuple[np.ndarray, list[Array]]:
    """The leading vector's weights on the Krylov basis, and as much of that basis as fits."""
    fitting = backend.device.budget() // 2 // start.nbytes
    kept: list[Array] = []
    diagonal, beside, next_check = [], [], 1
    tolerance = max(EIGENVECTOR_TOLERANCE, SUM_NOISE * math.sqrt(float(backend.degrees[0])))
    with Convergence("eigenvector", tolerance) as convergence:
        for vector, alpha, beta in _lanczos(backend, start):
            diagonal.append(alpha)
            beside.append(beta)
            if len(kept) < fitting:
                kept.append(vector)
            # A check costs more as the basis grows, but one that has run out cannot wait for it.
            if len(diagonal) >= next_check or beta <= EIGENVECTOR_TOLERANCE * diagonal[0]:
                eigenvalue, weights = _top_of_tridiagonal(diagonal, beside[:-1])
                if convergence.is_reached(error := beta * abs(weights[-1]) / eigenvalue):
                    break
                # The residual rises again soon after its low, which sparse checks could miss.
                next_check = len(diagonal) + 1 + len(diagonal) // (8 if error > 1e-5 else 64)
    return weights, kept


def _lanczos(backend: Backend, start: Array) -> Iterator[tuple[Array, float, float]]:
    """Each vector of the Krylov basis, with its entries on and beside the diagonal."""
    vector, earlier, beta = start / math.sqrt(dot(start, start)), start, 0.0
    while True:
        following = backend.times(vector)
        following -= beta * earlier
        alpha = dot(following, vector)
        following -= alpha * vector
        beta = math.sqrt(dot(following, following))
        yield vector, alpha, beta
        following /= beta
        vector, earlier = following, vector


def _top_of_tridiagonal(diagonal: list[float], beside: list[float]) -> tuple[float, np.ndarray]:
    from scipy.linalg import eigh_tridiagonal

    last = len(diagonal) - 1
    values, vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=(last, last))
    return float(values[0]), vectors[:, 0]
