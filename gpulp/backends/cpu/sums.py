"""Adding up one row of A·W·A in a dense array, and listing the nodes that it reaches."""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import bits_of, inlined, opaque
from gpulp.backends.cpu.legs import Share, path_value

# A cell that nothing has been added to. No sum gives -0, not even one that cancels.
UNTOUCHED = -0.0
# Cells that are no candidates: the source's neighbours, and any others. They count as touched, and
# stay as they are.
NEIGHBOUR, BARRED = -np.inf, np.inf
# A source with this many paths for each node of the graph reaches most nodes many times, so it is
# cheaper to find them afterwards than to list them on the way.
DENSE_PATHS = 4


def untouched_cells(n_nodes: int) -> Array:
    return np.full(n_nodes, UNTOUCHED)


@inlined
def is_untouched(value: float) -> bool:
    return bits_of(value) == -(1 << 63)


@inlined
def set_cells(sums: Array, nodes: Array, value: float) -> None:
    i = 0
    while i < len(nodes):
        sums[nodes[np.uint64(i)]] = value
        i = opaque(i + 1)


@inlined
def add_row(
    sums: Array,
    nodes: Array,
    values: Array | None,
    share: Share,
    listing: bool,
    touched: Array,
    count: int,
) -> int:
    """Add the paths to some nodes, and append the new ones to `touched` if `listing`."""
    if not listing:
        for i in range(len(nodes)):
            sums[nodes[np.uint64(i)]] += path_value(share, values, i)
        return count
    i = 0
    while i < len(nodes):
        node = nodes[np.uint64(i)]
        before = sums[node]
        touched[np.uint64(count)] = node
        count += is_untouched(before)
        sums[node] = before + path_value(share, values, i)
        i = opaque(i + 1)
    return count


@inlined
def list_touched(sums: Array, stop: int, touched: Array) -> int:
    """List the touched cells before `stop` that are candidates."""
    count = 0
    for node in range(stop):
        touched[np.uint64(count)] = node
        count += ~is_untouched(sums[node]) & (abs(sums[node]) < np.inf)
    return count
