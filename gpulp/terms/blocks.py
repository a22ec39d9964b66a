"""Dense blocks with a column for each source, and entries of a term through them.

Each distinct source costs a few passes over the graph, however many pairs it has. This suits terms
that are non-zero almost everywhere.
"""

from collections.abc import Callable

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.adjacency import ranges
from gpulp.backends.by_source import values_by_source
from gpulp.backends.scans import Candidates
from gpulp.terms.base import RowFunction

# Dense arrays that are alive at once during a product.
ARRAYS_PER_BLOCK = 8
# Products are fastest on a multiple of this many columns.
COLUMNS = 16
# So that threads finish together, a graph's rows make this many blocks for each, if the blocks
# still have this share of the device's elements.
BLOCKS_PER_WORKER, LEAST_SHARE = 5, 2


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
    width = device.block_elements // n_nodes
    if (workers := device.workers()) > 1:
        width = min(width, max(width // LEAST_SHARE, n_nodes // (BLOCKS_PER_WORKER * workers)))
    width = max(1, min(fitting, max(COLUMNS, width), n_nodes))
    return width - width % COLUMNS or width


def first_target(sources: Array, candidates: Candidates) -> int:
    """Where the sources' columns may start."""
    return int(sources.min()) if candidates.once and not len(candidates.roles) else 0


def keep_candidates(backend: Backend, block: Array, sources: Array, candidates: Candidates) -> None:
    """Put 0 at all other pairs, in a block that starts at `first_target`."""
    xp, first = backend.xp, backend.n_nodes - len(block)
    backend.clear_neighbours(block, sources, first, candidates.once and not len(candidates.roles))
    if len(candidates.roles):
        nodes = xp.arange(backend.n_nodes, dtype=np.int32)
        block[~candidates.roles_allow(sources, nodes[:, None])] = 0.0
    if len(candidates.excluded):
        columns, entries = ranges(xp, *candidates.excluded_ranges(xp, sources))
        targets = candidates.excluded[entries] & 0xFFFFFFFF
        block[xp.where(targets < first, sources[columns], targets) - first, columns] = 0.0


def one_row(backend: Backend, node: int) -> Array:
    """One node's row of A, as a dense array."""
    return backend.neighbour_columns(backend.xp.full(1, node, np.int32))[:, 0]
