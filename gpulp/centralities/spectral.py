"""Centralities that are found by iterating with the adjacency matrix."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.normaliser import ratio
from gpulp.centralities.base import Centrality
from gpulp.graph import Graph

DAMPING = 0.85
# A bound on the relative error of every node's PageRank.
PAGERANK_TOLERANCE = 1e-10
# The residual at which the leading eigenvector is accepted, relative to its eigenvalue.
EIGENVECTOR_TOLERANCE = 1e-13
# Components whose largest eigenvalues are this close, relatively, share the top eigenspace.
EIGENVALUE_TIE = 1e-11


@dataclass(frozen=True)
class Eigenvector(Centrality):
    """The all-ones vector projected on the top eigenspace of A, at unit length.

    It is exactly 0 on components with a smaller eigenvalue, and in a graph with no edges.
    """

    def compute(self, graph: Graph) -> Array:
        xp, backend = graph.xp, graph.backend
        if not graph.n_edges:
            return xp.zeros(graph.n_nodes)
        over_component = backend.searches.component_sums
        vector = abs(_leading_vector(backend))
        image, squares = backend.neighbour_sums(vector), over_component(vector * vector)
        eigenvalue = _dot(vector, image) / _dot(vector, vector)
        # How far each component's own eigenvalue is above that, summed from terms near 0.
        excess = ratio(xp, over_component(vector * (image - eigenvalue * vector)), squares)
        leads = excess >= -EIGENVALUE_TIE * eigenvalue
        projected = vector * leads * ratio(xp, over_component(vector), squares)
        return projected / math.sqrt(_dot(projected, projected))


@dataclass(frozen=True)
class PageRank(Centrality, names=("pagerank",)):
    """The share of time that a walker spends at a node, if 15% of its steps jump anywhere."""

    def compute(self, graph: Graph) -> Array:
        """Solves x - damping·A·D⁻¹·x = jumps by conjugate gradients, in the inner product of D⁻¹.

        The system's inverse is not negative, so residual / jumps bounds every relative error.
        """
        xp, backend = graph.xp, graph.backend
        if not graph.n_nodes:
            return xp.zeros(0)
        isolated = graph.n_nodes - backend.nodes_above(0)
        jumps = (1 - DAMPING) / (graph.n_nodes - DAMPING * isolated)
        shares = 1 / xp.maximum(backend.degrees, 1.0)
        ranks = backend.searches.pagerank_guess(DAMPING)
        residual = jumps - ranks + DAMPING * backend.neighbour_sums(ranks * shares)
        direction, size = xp.zeros(graph.n_nodes), 1.0
        while float(abs(residual).max()) > PAGERANK_TOLERANCE * jumps:
            size, earlier = _dot(residual, residual * shares), size
            direction = residual + size / earlier * direction
            spread = direction * shares
            image = direction - DAMPING * backend.neighbour_sums(spread)
            step = size / _dot(spread, image)
            ranks += step * direction
            residual -= step * image
        return ranks


def leading_eigenvalue(graph: Graph) -> float:
    """The largest eigenvalue of A, which is 0 with no edges."""

    def compute() -> float:
        vector = Eigenvector().by_rank(graph)
        return _dot(vector, graph.backend.neighbour_sums(vector))

    with graph.labels.device.activate():
        return graph.cached("leading eigenvalue", compute)


def _leading_vector(backend: Backend) -> Array:
    """Lanczos's method. Where its basis does not fit the budget, a second run remakes it."""
    start = backend.searches.eigenvector_guess()
    fitting = backend.device.budget() // 2 // start.nbytes
    basis: list[Array] = []
    diagonal, beside, next_check = [], [], 1
    for vector, alpha, beta in _lanczos(backend, start):
        diagonal.append(alpha)
        beside.append(beta)
        if len(basis) < fitting:
            basis.append(vector)
        if len(diagonal) >= next_check or beta <= EIGENVECTOR_TOLERANCE * diagonal[0]:
            eigenvalue, weights = _top_of_tridiagonal(diagonal, beside[:-1])
            if beta * abs(weights[-1]) <= EIGENVECTOR_TOLERANCE * eigenvalue:
                break
            next_check = len(diagonal) + 1 + len(diagonal) // 64
    remade = (vector for vector, _, _ in _lanczos(backend, start))
    vectors = itertools.chain(basis, itertools.islice(remade, len(basis), None))
    total = backend.xp.zeros(backend.n_nodes)
    for weight, vector in zip(weights.tolist(), vectors, strict=False):
        total += weight * vector
    return total


def _lanczos(backend: Backend, start: Array) -> Iterator[tuple[Array, float, float]]:
    """Each vector of the Krylov basis, with its entries on and beside the diagonal."""
    vector, earlier, beta = start / math.sqrt(_dot(start, start)), start, 0.0
    while True:
        following = backend.neighbour_sums(vector)
        following -= beta * earlier
        alpha = _dot(following, vector)
        following -= alpha * vector
        beta = math.sqrt(_dot(following, following))
        yield vector, alpha, beta
        following /= beta
        vector, earlier = following, vector


def _top_of_tridiagonal(diagonal: list[float], beside: list[float]) -> tuple[float, np.ndarray]:
    from scipy.linalg import eigh_tridiagonal

    last = len(diagonal) - 1
    values, vectors = eigh_tridiagonal(diagonal, beside, select="i", select_range=(last, last))
    return float(values[0]), vectors[:, 0]


def _dot(first: Array, second: Array) -> float:
    """Not BLAS, whose rounding depends on its own number of threads."""
    return float((first * second).sum())
