"""Dense blocks with a column for each source, and entries of a symmetric term through them.

Each distinct source costs a few passes over the graph, however many pairs it has. This suits terms
that are non-zero almost everywhere.
"""

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.terms.base import RowFunction

# Dense arrays that are alive at once during a product.
ARRAYS_PER_BLOCK = 8
# Past this many columns a block's rows fill whole cache lines, and gain nothing more.
CPU_COLUMNS = 32


def at_pairs(backend: Backend, rows: RowFunction) -> PairFunction:
    xp, device, n_nodes = backend.xp, backend.device, backend.n_nodes

    def values(u: Array, v: Array) -> Array:
        result = xp.zeros(len(u))
        live = xp.flatnonzero(u != v)
        u, v = u[live], v[live]
        uses = device.count(u, n_nodes) + device.count(v, n_nodes)
        # The end that more pairs share is the source. Ties go to the lower id.
        swap = (uses[v] > uses[u]) | ((uses[v] == uses[u]) & (v < u))
        sources, targets = xp.where(swap, v, u), xp.where(swap, u, v)
        order = xp.argsort(sources)
        sources, targets, live = sources[order], targets[order], live[order]
        is_first = device.run_starts(sources)
        distinct, numbers = sources[is_first], xp.cumsum(is_first) - 1
        starts = [*device.download(xp.flatnonzero(is_first)).tolist(), len(sources)]

        def fill(block: slice) -> None:
            pairs = slice(starts[block.start], starts[block.stop])
            result[live[pairs]] = rows(distinct[block])[
                numbers[pairs] - block.start, targets[pairs]
            ]

        device.map(fill, device.blocks(len(distinct), block_width(backend)), "scoring")
        return result

    return values


def block_width(backend: Backend) -> int:
    """How many sources a dense block may hold."""
    n_nodes, device = max(1, backend.n_nodes), backend.device
    fitting = device.task_budget() // (8 * ARRAYS_PER_BLOCK * n_nodes)
    return max(1, min(fitting, max(CPU_COLUMNS, device.block_elements // n_nodes)))


def neighbour_columns(backend: Backend, sources: Array) -> Array:
    """The sources' columns of A."""
    block = backend.xp.zeros((backend.n_nodes, len(sources)))
    places, nodes = backend.neighbours(sources)
    block[nodes, places] = 1.0
    return block


def neighbour_flags(backend: Backend, node: int) -> Array:
    """One node's column of A."""
    return neighbour_columns(backend, backend.xp.full(1, node, np.int32))[:, 0]
