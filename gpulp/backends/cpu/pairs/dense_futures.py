"""SFCN's future term as a whole matrix, for many pairs of a small dense graph."""

from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu import blas
from gpulp.backends.cpu.products import STRIP
from gpulp.backends.normaliser import Similarity
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# Square arrays that are alive at once.
SQUARES = 5
# Fewer steps than this take about as long as finding BLAS does.
LEAST_STEPS = 5e6


def is_cheaper(route: "Route[CpuBackend]", steps: float) -> bool:
    """Whether the matrix fits, and costs less than that many steps of a scalar kernel."""
    graph = route.graph
    own = graph.n_nodes**3 * (0.5 if _is_plain(graph) else 2) / blas.PRODUCTS_PER_SCALAR
    if steps < max(LEAST_STEPS, own) or steps < own + route.costs.sum():
        return False
    return 8 * SQUARES * graph.n_nodes**2 <= graph.device.budget() // 3


def at_pairs(route: "Route[CpuBackend]", u: Array, v: Array) -> Array:
    graph = route.graph
    edges, similar = graph.matrix.toarray(), np.empty((graph.n_nodes, graph.n_nodes))
    nodes = np.arange(graph.n_nodes, dtype=np.int32)

    def fill(part: slice) -> None:
        similar[part] = graph.similarity_columns(route, nodes[part]).T

    graph.device.map(fill, graph.device.blocks(graph.n_nodes, 2 * STRIP), "scoring")
    np.fill_diagonal(similar, 0.0)
    if not _is_plain(graph):
        total = blas.product(edges + similar, similar)
        total += blas.product(similar, edges)
        return total[u, v] * (u != v)
    # A·A holds whole numbers, so taking it out of M·M leaves exact zeros.
    similar += edges
    total = blas.product(similar, similar.T, symmetric=True)[u, v]
    return (total - graph.overlaps([Similarity()])(u, v)[:, 0]) * (u != v)


def _is_plain(graph: "CpuBackend") -> bool:
    return not (graph.is_weighted or graph.is_directed)
