"""Values at many pairs from few sources, read from a table of whole rows with no sorting."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array

if TYPE_CHECKING:
    from gpulp.backends.backend import Backend

# Fewer pairs are sorted in no time.
LEAST_PAIRS = 4096


def values_by_table(
    backend: "Backend",
    u: Array,
    v: Array,
    rows_on: Callable[["Backend"], Callable[[Array], Array]],
    most: int,
    width: int,
) -> Array | None:
    """None unless either end has at `most` so many nodes, whose rows are made `width` at a time.

    The rows on the reversed graph must be the columns. A node paired with itself gets 0.
    """
    xp, device, n_nodes = backend.xp, backend.device, backend.n_nodes
    if len(u) < LEAST_PAIRS or (most := min(most, device.budget() // (64 * n_nodes))) < 1:
        return None
    for graph, starts, ends in (backend, u, v), (backend.reversed, v, u):
        is_likely = len(device.distinct(starts[:: 1 + len(starts) // (8 * most)])) <= most
        if is_likely and len(sources := device.distinct(starts)) <= most:
            table = _table(graph, rows_on(graph), sources, width)
            offsets = xp.zeros(n_nodes, np.int64)
            offsets[sources] = xp.arange(len(sources)) * n_nodes
            places = offsets.take(starts)
            places += ends
            return table.take(places)
    return None


def _table(backend: "Backend", rows: Callable[[Array], Array], sources: Array, width: int) -> Array:
    xp, parts = backend.xp, backend.device.blocks(len(sources), width)
    if len(parts) == 1:
        table = xp.ascontiguousarray(rows(sources))
    else:
        table = xp.empty((len(sources), backend.n_nodes))
        backend.device.map(lambda own: xp.copyto(table[own], rows(sources[own])), parts, "scoring")
    table[xp.arange(len(sources)), sources] = 0.0
    return table
