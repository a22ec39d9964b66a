"""Centralities that are found by iterating with the adjacency matrix."""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.normaliser import ratio
from gpulp.centralities.base import Centrality
from gpulp.graph import Graph
from gpulp.progress import Progress

if TYPE_CHECKING:
    from gpulp.centralities.strong import StrongComponents

DAMPING = 0.85
# A bound on the relative error of every node's PageRank.
PAGERANK_TOLERANCE = 1e-10
# Conjugate gradients lose digits where strengths are further apart than this.
MAX_STRENGTH_RATIO = 1e8
# How far BiCGSTAB's uneven residual may fall behind that of power steps.
SLACK = 100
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
        eigenvalue = _dot(vector, image) / _dot(vector, vector)
        # How far each component's own eigenvalue is above that, summed from terms near 0.
        excess = ratio(xp, over_component(vector * (image - eigenvalue * vector)), squares)
        leads = excess >= -EIGENVALUE_TIE * eigenvalue
        projected = vector * leads * ratio(xp, over_component(vector), squares)
        return projected / math.sqrt(_dot(projected, projected))


@dataclass(frozen=True)
class PageRank(Centrality, names=("pagerank",)):
    """The share of time that a walker spends at a node, if 15% of its steps jump anywhere.

    It picks among the outgoing edges by weight, and always jumps from a node that has none.
    """

    def compute(self, graph: Graph) -> Array:
        """Solves x - damping·Aᵀ·D⁻¹·x = jumps.

        The system's inverse is not negative, so residual / jumps bounds every relative error.
        """
        if not graph.n_nodes:
            return graph.xp.zeros(0)
        backend = graph.backend
        shares = ratio(graph.xp, 1.0, backend.row_sums)
        is_lopsided = backend.is_weighted and bool(
            backend.row_sums.max() * shares.max() > MAX_STRENGTH_RATIO
        )
        method = (
            _without_symmetry if backend.is_directed or is_lopsided else _by_conjugate_gradients
        )
        with _Convergence("pagerank", PAGERANK_TOLERANCE) as convergence:
            return method(backend, shares, convergence)


def leading_eigenvalue(graph: Graph) -> float:
    """The spectral radius of A. It is exactly 0 with no edges, or with direction and no cycle."""

    def compute() -> float:
        backend = graph.backend
        if backend.is_directed and graph.n_edges:
            return _strong_components(backend).eigenvalue
        vector = Eigenvector().by_rank(graph)
        return _dot(vector, backend.times(vector))

    with graph.labels.device.activate():
        return graph.cached("leading eigenvalue", compute)


def _strong_components(backend: Backend) -> "StrongComponents":
    from gpulp.centralities.strong import StrongComponents  # It imports SciPy.

    return StrongComponents(backend)


def _by_conjugate_gradients(backend: Backend, shares: Array, convergence: "_Convergence") -> Array:
    """PageRank in the inner product of D⁻¹, in which an undirected graph's system is symmetric."""
    xp, n_nodes, isolated = backend.xp, backend.n_nodes, shares == 0
    jumps = (1 - DAMPING) / (n_nodes - DAMPING * int(isolated.sum()))
    shares = xp.where(isolated, float(shares.max()) or 1.0, shares)
    ranks = backend.searches.pagerank_guess(DAMPING)
    residual = jumps - ranks + DAMPING * backend.times(ranks * shares)
    direction, size = xp.zeros(n_nodes), 1.0
    while not convergence.is_reached(float(abs(residual).max()) / jumps):
        size, earlier = _dot(residual, residual * shares), size
        direction = residual + size / earlier * direction
        spread = direction * shares
        image = direction - DAMPING * backend.times(spread)
        step = size / _dot(spread, image)
        ranks += step * direction
        residual -= step * image
    return ranks


def _without_symmetry(backend: Backend, shares: Array, convergence: "_Convergence") -> Array:
    """PageRank by BiCGSTAB while that keeps ahead of power steps, and then by those.

    Both update the residual, which unlike one that is computed anew has no floor of rounding noise.
    """
    n_nodes, shares = backend.n_nodes, DAMPING * shares

    def stepped(values: Array, total: float) -> Array:
        """Whatever does not follow an edge jumps, which keeps the values' sum at `total`."""
        following = backend.reversed.times(values * shares)
        following += (total - following.sum()) / n_nodes
        return following

    def error(residual: Array) -> float:
        """An error in the jumps from nodes without edges counts as much again as the residual."""
        return 2 * float(abs(residual).max()) * n_nodes / (1 - DAMPING)

    ranks = backend.xp.full(n_nodes, 1 / n_nodes)
    residual = stepped(ranks, 1.0) - ranks
    least = first = error(residual)
    for number, (better, rest) in enumerate(
        _bicgstab(lambda x: x - stepped(x, 0.0), ranks, residual)
    ):
        if (found := error(rest)) < least:
            ranks, residual, least = better, rest, found
        is_on_course = found <= SLACK * first * DAMPING ** (2 * number)
        if convergence.is_reached(least) or not is_on_course:
            break
    while not convergence.is_reached(error(residual)):
        ranks += residual
        residual = stepped(residual, 0.0)
    return ranks


def _bicgstab(
    system: Callable[[Array], Array], solution: Array, residual: Array
) -> Iterator[tuple[Array, Array]]:
    """Each solution and its residual, until the method breaks down."""
    shadow = direction = residual
    size = _dot(shadow, residual)
    with contextlib.suppress(ZeroDivisionError):
        while True:
            image = system(direction)
            step = size / _dot(shadow, image)
            halfway = residual - step * image
            turned = system(halfway)
            turn = _dot(turned, halfway) / _dot(turned, turned)
            solution, residual = (
                solution + step * direction + turn * halfway,
                halfway - turn * turned,
            )
            yield solution, residual
            size, earlier = _dot(shadow, residual), size
            direction = residual + size / earlier * step / turn * (direction - turn * image)


class _Convergence(Progress):
    """Progress as the share of the wanted digits that an iteration has reached."""

    def __init__(self, label: str, tolerance: float) -> None:
        super().__init__(label, 100)
        self._tolerance, self._least = tolerance, 1.0

    def is_reached(self, error: float) -> bool:
        self._least = max(self._tolerance, min(self._least, error))
        self.reach(int(100 * math.log(self._least, self._tolerance)))
        return error <= self._tolerance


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
    with _Convergence("eigenvector", tolerance) as convergence:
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
    vector, earlier, beta = start / math.sqrt(_dot(start, start)), start, 0.0
    while True:
        following = backend.times(vector)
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
