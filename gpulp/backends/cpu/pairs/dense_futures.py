"""SFCN's future term as a whole matrix, for many pairs of a small dense graph."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.chains import is_chain, overlap_chain
from gpulp.backends.cpu import blas
from gpulp.backends.cpu.jit import Rows, kernel, row
from gpulp.backends.cpu.products import STRIP
from gpulp.backends.normaliser import PLAIN, Similarity
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# Square arrays that are alive at once.
SQUARES = 5
# The pairs from which the cost of them all is judged.
SAMPLE = 4096
# The columns in a task.
WIDTH = 3 * STRIP
# Fewer steps than this take about as long as finding BLAS does.
LEAST_STEPS = 5e6
# A product with a dense block does this many entries in a step of a scalar kernel, and each of its
# rows costs as much as this many more.
ENTRIES_PER_SCALAR, ENTRIES_PER_NODE = 14, 40


def shortcut(
    route: "Route[CpuBackend]", near_paths: Array, far_paths: Array
) -> Callable[[Array, Array], Array | None]:
    """`Way.shortcut`, for a kernel that takes so many paths from a source and from a target."""
    graph, n_nodes = route.graph, route.graph.n_nodes

    def values(u: Array, v: Array) -> Array | None:
        if not is_cheaper(route, 2.0 * len(u) * len(graph.rows.indices)):
            return None
        # A pair's source is the end that more pairs share, and each of those pays its part.
        uses = np.bincount(u, minlength=n_nodes) + np.bincount(v, minlength=n_nodes)
        step = -(-len(u) // SAMPLE)
        a, b = u[::step], v[::step]
        shares = 2 * step / np.maximum(np.maximum(uses[a], uses[b]), 2)
        walks = step * np.minimum(far_paths[a], far_paths[b]).sum()
        if is_chain(route.similarity):
            walks = min(walks, shares.sum() * len(graph.rows.indices))
        spreads = (shares * np.maximum(near_paths[a], near_paths[b])).sum()
        if not is_cheaper(route, 2 * spreads + walks):
            return None
        return at_pairs(route, u, v)

    return values


def is_cheaper(route: "Route[CpuBackend]", steps: float) -> bool:
    """Whether the matrix fits, and costs less than that many steps of a scalar kernel."""
    graph, own = route.graph, min(_blas_steps(route), _chain_steps(route))
    if steps < max(LEAST_STEPS, own) or steps < own + route.costs.sum():
        return False
    return 8 * SQUARES * graph.n_nodes**2 <= graph.device.budget() // 3


def _blas_steps(route: "Route[CpuBackend]") -> float:
    graph = route.graph
    return graph.n_nodes**3 * (0.5 if _is_plain(graph) else 2) / blas.PRODUCTS_PER_SCALAR


def _chain_steps(route: "Route[CpuBackend]") -> float:
    """Weights rule the chain out, as it subtracts what may be most of a sum."""
    graph = route.graph
    if graph.is_weighted or not is_chain(route.similarity):
        return np.inf
    products = (2 if graph.is_directed else 1.5) + (route.normaliser != PLAIN)
    entries = len(graph.rows.indices) + ENTRIES_PER_NODE * graph.n_nodes
    return products * entries * graph.n_nodes / ENTRIES_PER_SCALAR


def at_pairs(route: "Route[CpuBackend]", u: Array, v: Array) -> Array:
    """All the matrices here are transposed. Without direction, only lower halves are made."""
    graph, nodes = route.graph, np.arange(route.graph.n_nodes, dtype=np.int32)
    parts, is_halved = graph.device.blocks(len(nodes), WIDTH), not graph.is_directed
    similar = np.empty((len(nodes), len(nodes)))

    def fill(part: slice) -> None:
        first = part.start * is_halved
        block = similar[first:, part] = graph.similarity_columns(route, nodes[part], first)
        if is_halved:
            similar[part, part.stop :] = block[part.stop - first :].T

    def multiply(part: slice) -> None:
        """The columns of S give way to those of the result."""
        first, own = part.start * is_halved, similar[:, part].copy()
        graph.add_neighbours(both := own.copy(), nodes[part])
        similar[first:, part] = times(own, both, first)[0]

    graph.device.map(fill, parts, "scoring")
    np.fill_diagonal(similar, 0.0)
    if _chain_steps(route) < _blas_steps(route):
        times, total = overlap_chain(route.reversed), similar
        graph.device.map(multiply, parts, "scoring")
    elif _is_plain(graph):
        # A·A holds whole numbers, so taking it out of M·M leaves exact zeros.
        _add_edges(graph.rows, similar)
        found = blas.product(similar, similar.T, symmetric=True)[u, v]
        return (found - graph.overlaps([Similarity()])(u, v)[:, 0]) * (u != v)
    else:
        edges = graph.neighbour_columns(nodes)
        total = blas.product(similar, edges + similar)
        total += blas.product(edges, similar)
    _gather(total, u, v, is_halved, found := np.empty(len(u)))
    return found


@kernel
def _gather(transposed: Array, u: Array, v: Array, is_halved: bool, out: Array) -> None:
    for i in range(len(u)):
        a, b = (min(u[i], v[i]), max(u[i], v[i])) if is_halved else (u[i], v[i])
        out[i] = transposed[np.uint32(b), np.uint32(a)] if a != b else 0.0


@kernel
def _add_edges(rows: Rows, matrix: Array) -> None:
    for node in range(len(matrix)):
        for other in row(rows, node):
            matrix[node, other] += 1.0


def _is_plain(graph: "CpuBackend") -> bool:
    return not (graph.is_weighted or graph.is_directed)
