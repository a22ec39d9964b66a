"""The triangles of a directed graph, each found once from its node of least degree.

Overlaps at the edges take three passes to see every way round. Here the two directions are first
merged into one row of each node's lower ids. Those are its neighbours of higher degree, so few.
"""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, first_from, kernel, opaque, row, value_at


def lower_half(outgoing: Rows, incoming: Rows) -> tuple[Rows, Array]:
    """A + Aᵀ below the diagonal, and how many two-way links each node has."""
    n_nodes, n_edges = len(outgoing.indptr) - 1, len(outgoing.indices)
    lower = Rows(np.zeros(n_nodes + 1, np.int32), np.empty(n_edges, np.uint32), np.empty(n_edges))
    mutual = np.zeros(n_nodes)
    _merge(outgoing, incoming, lower, mutual)
    return lower, mutual


@kernel
def _merge(first: Rows, second: Rows, lower: Rows, mutual: Array) -> None:
    weights: Array = lower.values
    count = 0
    for node in range(len(mutual)):
        i, j = np.int64(first.indptr[node]), np.int64(second.indptr[node])
        i_stop = i + first_from(row(first, node), node)
        j_stop = j + first_from(row(second, node), node)
        while i < i_stop or j < j_stop:
            a = np.int64(first.indices[i]) if i < i_stop else node
            b = np.int64(second.indices[j]) if j < j_stop else node
            weight = 0.0
            if a <= b:
                weight += value_at(first.values, i)
            if b <= a:
                weight += value_at(second.values, j)
            lower.indices[count], weights[count] = min(a, b), weight
            mutual[node] += a == b
            mutual[min(a, b)] += a == b
            i, j, count = i + (a <= b), j + (b <= a), count + 1
        lower.indptr[node + 1] = count


@kernel
def add_triangles(lower: Rows, nodes: Array, marks: Array, sums: Array) -> None:
    """Add to all three corners the product of the sides, for triangles whose last is in `nodes`."""
    indptr, indices, weights = lower
    for node in nodes:
        for entry in range(np.uint64(indptr[node]), np.uint64(indptr[node + 1])):
            middle, side, closed = indices[entry], value_at(weights, entry), 0.0
            onward, stop = np.int64(indptr[middle]), indptr[middle + 1]
            while onward < stop:
                first = indices[np.uint64(onward)]
                product = side * value_at(weights, onward) * marks[first]
                sums[first] += product
                closed += product
                onward = opaque(onward + 1)
            marks[middle] = side
            sums[middle] += closed
            sums[node] += closed
        for other in row(lower, node):
            marks[other] = 0.0
