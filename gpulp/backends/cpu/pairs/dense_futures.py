"""SFCN's future term as a whole matrix, for many pairs of a small dense graph."""

from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu import blas
from gpulp.backends.cpu.jit import Rows, kernel, row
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
    nodes, is_plain = np.arange(graph.n_nodes, dtype=np.int32), _is_plain(graph)
    is_mirrored = not graph.is_directed
    similar = np.empty((graph.n_nodes, graph.n_nodes))  # Transposed, as `edges` is.

    def fill(part: slice) -> None:
        first = part.start * is_mirrored
        block = similar[first:, part] = graph.similarity_columns(route, nodes[part], first)
        if is_mirrored:
            similar[part, part.stop :] = block[part.stop - first :].T

    graph.device.map(fill, graph.device.blocks(graph.n_nodes, 4 * STRIP), "scoring")
    np.fill_diagonal(similar, 0.0)
    if not is_plain:
        edges = graph.neighbour_columns(nodes)
        total = blas.product(similar, edges + similar)
        total += blas.product(edges, similar)
        return total[v, u] * (u != v)
    # A·A holds whole numbers, so taking it out of M·M leaves exact zeros.
    _add_edges(graph.rows, similar)
    total = blas.product(similar, similar.T, symmetric=True)
    found = total.take(u.astype(np.int64) * graph.n_nodes + v)
    return (found - graph.overlaps([Similarity()])(u, v)[:, 0]) * (u != v)


@kernel
def _add_edges(rows: Rows, matrix: Array) -> None:
    for node in range(len(matrix)):
        for other in row(rows, node):
            matrix[node, other] += 1.0


def _is_plain(graph: "CpuBackend") -> bool:
    return not (graph.is_weighted or graph.is_directed)
