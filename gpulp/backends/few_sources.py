"""Values at many pairs from few sources, read from a table of whole rows with no sorting."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.device import Device

if TYPE_CHECKING:
    from gpulp.backends.backend import Backend

# Fewer pairs are sorted in no time.
LEAST_PAIRS = 4096
# A table has at most this many rows, and this many cells for each pair.
MOST_SOURCES, CELLS_PER_PAIR = 64, 8


def few_distinct(device: Device, nodes: Array, most: int) -> Array | None:
    """The distinct nodes, or None if there are more than `most`, which a sample often shows."""
    sample = nodes[:: 1 + len(nodes) // (8 * most + 8)]
    if len(sample) < len(nodes) and len(device.distinct(sample)) > most:
        return None
    return found if len(found := device.distinct(nodes)) <= most else None


def values_by_table(
    backend: "Backend",
    u: Array,
    v: Array,
    rows_on: Callable[["Backend"], Callable[[Array], Array]],
    width: Callable[["Backend"], int] = lambda _: MOST_SOURCES,
) -> Array | None:
    """None unless either end has few nodes. Their rows are made `width` at a time.

    The rows on the reversed graph must be the columns. A node paired with itself gets 0.
    """
    if len(u) < LEAST_PAIRS:
        return None
    xp, device, n_nodes = backend.xp, backend.device, backend.n_nodes
    most = min(MOST_SOURCES, min(CELLS_PER_PAIR * len(u), device.budget() // 64) // n_nodes)
    for graph, starts, ends in (backend, u, v), (backend.reversed, v, u):
        if (sources := few_distinct(device, starts, most)) is not None:
            table = _table(graph, rows_on(graph), sources, width(graph))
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
