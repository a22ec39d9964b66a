"""PageRank, as the solution of a linear system."""

import contextlib
import math
from collections.abc import Callable, Iterator

from gpulp.backends import Array, Backend
from gpulp.backends.normaliser import ratio
from gpulp.centralities.base import Centrality
from gpulp.centralities.iteration import Convergence
from gpulp.graph import Graph

DAMPING = 0.85
# A bound on the relative error of every node's PageRank.
PAGERANK_TOLERANCE = 1e-10
# Conjugate gradients lose digits where strengths are further apart than this.
MAX_STRENGTH_RATIO = 1e8
# How far BiCGSTAB's uneven residual may fall behind that of power steps.
SLACK = 100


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
        with Convergence("pagerank", PAGERANK_TOLERANCE) as convergence:
            return method(backend, shares, convergence)


def _by_conjugate_gradients(backend: Backend, shares: Array, convergence: Convergence) -> Array:
    """PageRank in the inner product of D⁻¹, in which an undirected graph's system is symmetric."""
    xp, n_nodes, isolated = backend.xp, backend.n_nodes, shares == 0
    jumps = (1 - DAMPING) / (n_nodes - DAMPING * int(isolated.sum()))
    shares = xp.where(isolated, float(shares.max()) or 1.0, shares)
    ranks = backend.searches.pagerank_guess(DAMPING)
    residual = jumps - ranks + DAMPING * backend.times(ranks * shares)
    dot, mix, total_share = backend.dot, backend.mix, float(shares.sum())
    (direction, spread), size = xp.zeros((2, n_nodes)), 1.0
    while True:
        size, earlier = dot(residual, xp.multiply(residual, shares, out=spread)), size
        # The residual's weighted mean is known already, and is at most its peak.
        if (error := math.sqrt(size / total_share) / jumps) <= PAGERANK_TOLERANCE:
            error = _peak(residual) / jumps
        if convergence.is_reached(error):
            return ranks
        mix(direction, size / earlier, residual, 1.0)
        image = backend.times(xp.multiply(direction, shares, out=spread))
        mix(image, -DAMPING, direction, 1.0)
        step = size / dot(spread, image)
        mix(ranks, 1.0, direction, step)
        mix(residual, 1.0, image, -step)


def _peak(values: Array) -> float:
    return max(float(values.max()), -float(values.min()))


def _without_symmetry(backend: Backend, shares: Array, convergence: Convergence) -> Array:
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
        return 2 * _peak(residual) * n_nodes / (1 - DAMPING)

    ranks = backend.xp.full(n_nodes, 1 / n_nodes)
    residual = stepped(ranks, 1.0) - ranks
    least = first = error(residual)
    for number, (better, rest) in enumerate(
        _bicgstab(backend, lambda x: stepped(x, 0.0), ranks, residual)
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
    backend: Backend, stepped: Callable[[Array], Array], solution: Array, residual: Array
) -> Iterator[tuple[Array, Array]]:
    """Each solution for x - stepped(x) and its residual, until the method breaks down."""
    dot, mix = backend.dot, backend.mix
    shadow, direction = residual.copy(), residual.copy()
    size = dot(shadow, residual)
    with contextlib.suppress(ZeroDivisionError):
        while True:
            mix(image := stepped(direction), -1.0, direction, 1.0)
            step = size / dot(shadow, image)
            mix(halfway := residual.copy(), 1.0, image, -step)
            mix(turned := stepped(halfway), -1.0, halfway, 1.0)
            turn = dot(turned, halfway) / dot(turned, turned)
            mix(turned, -turn, halfway, 1.0)
            mix(halfway, turn, direction, step)
            mix(halfway, 1.0, solution, 1.0)
            solution, residual = halfway, turned
            yield solution, residual
            size, earlier = dot(shadow, residual), size
            mix(direction, 1.0, image, -turn)
            mix(direction, size / earlier * step / turn, residual, 1.0)
