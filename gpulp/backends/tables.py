"""Steps between a table's columns and a graph. Large ones on the CPU go to kernels."""

from collections.abc import Callable
from functools import reduce
from operator import or_

import numpy as np

from gpulp.backends.adjacency import Array, Links, arc_keys, key_ends, pair_keys
from gpulp.backends.device import Device
from gpulp.backends.structure import Structure
from gpulp.stopping import checkpoint

# Integers are counted off in a table if it has at most this many slots for each one given.
TABLE_SLACK = 4


def distinct_integers(device: Device, columns: list[Array]) -> np.ndarray:
    """The sorted values of some int64 columns, none of them empty, on the host."""
    if not columns:
        return np.zeros(0, np.int64)
    xp, count, bounds, mark = device.xp, sum(map(len, columns)), _bounds, _mark
    if device.repays_numba(count):
        from gpulp.backends.cpu import lookup

        bounds, mark = lookup.bounds, lookup.mark
    # The columns of an array share their memory, so their blocks go together.
    blocks = device.blocks(max(map(len, columns)))
    parts = [column[block] for block in blocks for column in columns if block.start < len(column)]
    lows, highs = zip(*device.map(bounds, parts), strict=True)
    lowest, span = min(lows), max(highs) - min(lows) + 1
    if span > TABLE_SLACK * count:
        found = xp.concatenate(device.map(device.distinct, columns))
        return device.download(device.distinct(found))

    def marked(column: Array) -> Array:
        present = xp.zeros(span, bool)  # Threads that shared one would wait for each other.
        for block in device.blocks(len(column)):
            checkpoint()
            mark(column[block], lowest, present)
        return present

    return device.download(xp.flatnonzero(reduce(or_, device.map(marked, columns)))) + lowest


def _bounds(values: Array) -> tuple[int, int]:
    values = values.copy()  # Reductions are several times faster without a stride.
    return int(values.min()), int(values.max())


def _mark(values: Array, lowest: int, present: Array) -> None:
    present[values - lowest] = True


def listed_edges(
    device: Device, links: Links, ids: Array, positions: Array, names: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None]:
    """Each edge once, in order of position, as two int64 `names` by position; and the weights.

    `ids` and `positions` give each other. The results are on the host.
    """
    if device.repays_numba(links.n_edges):
        from gpulp.backends.cpu import listing

        return listing.listed_edges(device, links, ids, positions, names)
    xp, graph = device.xp, Structure(device, links)
    u, v = map(positions.take, graph.edges())
    keys = arc_keys(u, v) if links.is_directed else pair_keys(xp, u, v)
    if (weights := graph.edge_weights()) is not None:
        weights = device.download(weights[xp.argsort(keys)])
    return names.take(np.stack(key_ends(device.download(xp.sort(keys))), axis=1)), weights


def listed_best(
    device: Device,
    parts: list[tuple[Array, ...]],
    sources: Array,
    n_nodes: int,
    names: Callable[[Array], Array],
) -> tuple[np.ndarray, ...]:
    """A source, target, score and rank for each entry of some results of `Scan.best_of_each`.

    `names` gives what stands for some ids in the results, which are on the host.
    """
    if device.repays_numba(sum(len(targets) for _, targets, _ in parts)):
        from gpulp.backends.cpu import listing

        return listing.listed_best(device, parts, sources, names(np.arange(n_nodes)))
    xp = device.xp
    counts, targets, scores = (
        xp.concatenate([xp.zeros(0, dtype), *(part[place] for part in parts)])
        for place, dtype in enumerate((np.int64, np.int32, np.float64))
    )
    counts = device.download(counts)
    ranks = np.arange(1, len(targets) + 1) - (counts.cumsum() - counts).repeat(counts)
    return names(sources).repeat(counts), names(targets), device.download(scores), ranks
