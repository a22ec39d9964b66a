"""PageRank, as the solution of a linear system."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from gpulp.backends import Array, Backend
from gpulp.backends.normaliser import ratio
from gpulp.centralities.base import Centrality
from gpulp.centralities.iteration import Convergence, dot
from gpulp.graph import Graph

DAMPING = 0.85
# A bound on the relative error of every node's PageRank.
PAGERANK_TOLERANCE = 1e-10
# Conjugate gradients lose digits where strengths are further apart than this.
MAX_STRENGTH_RATIO = 1e8
# How far BiCGSTAB's uneven residual may fall behind that of power steps.
SLACK = 100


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
        with Convergence("pagerank", PAGERANK_TOLERANCE) as convergence:
            return method(backend, shares, convergence)


def _by_conjugate_gradients(backend: Backend, shares: Array, convergence: Convergence) -> Array:
    """PageRank in the inner product of D⁻¹, in which an undirected graph's system is symmetric."""
    xp, n_nodes, isolated = backend.xp, backend.n_nodes, shares == 0
    jumps = (1 - DAMPING) / (n_nodes - DAMPING * int(isolated.sum()))
    shares = xp.where(isolated, float(shares.max()) or 1.0, shares)
    ranks = backend.searches.pagerank_guess(DAMPING)
    residual = jumps - ranks + DAMPING * backend.times(ranks * shares)
    direction, size = xp.zeros(n_nodes), 1.0
    while not convergence.is_reached(float(abs(residual).max()) / jumps):
        size, earlier = dot(residual, residual * shares), size
        direction = residual + size / earlier * direction
        spread = direction * shares
        image = direction - DAMPING * backend.times(spread)
        step = size / dot(spread, image)
        ranks += step * direction
        residual -= step * image
    return ranks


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
    size = dot(shadow, residual)
    with contextlib.suppress(ZeroDivisionError):
        while True:
            image = system(direction)
            step = size / dot(shadow, image)
            halfway = residual - step * image
            turned = system(halfway)
            turn = dot(turned, halfway) / dot(turned, turned)
            solution, residual = (
                solution + step * direction + turn * halfway,
                halfway - turn * turned,
            )
            yield solution, residual
            size, earlier = dot(shadow, residual), size
            direction = residual + size / earlier * step / turn * (direction - turn * image)
