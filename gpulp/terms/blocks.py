"""Dense blocks with a column for each source, and entries of a term through them.

Each distinct source costs a few passes over the graph, however many pairs it has. This suits terms
that are non-zero almost everywhere.
"""

from collections.abc import Callable

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.by_source import values_by_source
from gpulp.terms.base import RowFunction

# Dense arrays that are alive at once during a product.
ARRAYS_PER_BLOCK = 8
# Products are fastest on a multiple of this many columns.
COLUMNS = 16


def at_pairs(backend: Backend, rows_on: Callable[[Backend], RowFunction]) -> PairFunction:
    """For a term whose rows on the reversed graph are its columns."""
    forward = _from_sources(backend, rows_on(backend))
    if not backend.is_directed:
        return forward
    backward, distinct = (
        _from_sources(backend.reversed, rows_on(backend.reversed)),
        backend.device.distinct,
    )
    return lambda u, v: backward(v, u) if 2 * len(distinct(v)) < len(distinct(u)) else forward(u, v)


def _from_sources(backend: Backend, rows: RowFunction) -> PairFunction:
    def entries(sources: Array, places: Array, targets: Array) -> Array:
        return rows(sources)[places, targets]

    def parts(n_sources: int) -> list[slice]:
        return backend.device.blocks(n_sources, block_width(backend))

    return lambda u, v: values_by_source(backend, u, v, u != v, entries, parts, "scoring")


def block_width(backend: Backend, more_arrays: int = 0) -> int:
    """How many sources a dense block may hold."""
    n_nodes, device = max(1, backend.n_nodes), backend.device
    fitting = device.task_budget() // (8 * (ARRAYS_PER_BLOCK + more_arrays) * n_nodes)
    width = max(1, min(fitting, max(COLUMNS, device.block_elements // n_nodes), n_nodes))
    return width - width % COLUMNS or width


def one_row(backend: Backend, node: int) -> Array:
    """One node's row of A, as a dense array."""
    return backend.neighbour_columns(backend.xp.full(1, node, np.int32))[:, 0]
