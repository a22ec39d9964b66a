"""A graph's edges in the order of its labels: rows are gathered in that order, and each sorted."""

import numpy as np

from gpulp.backends.adjacency import Array, Links
from gpulp.backends.cpu.dealing import AHEAD, mark_rows
from gpulp.backends.cpu.jit import Rows, kernel, opaque, prefetch, value_at
from gpulp.backends.cpu.sorting import sort_rows
from gpulp.backends.device import Device


def listed_edges(
    device: Device, links: Links, ids: Array, positions: Array, names: Array
) -> tuple[Array, Array | None]:
    """Implements `tables.listed_edges`."""
    (indptr, indices), ids = links.outgoing, ids.view(np.uint32)
    graph = Rows(indptr, indices.view(np.uint32), links.weights), ids, positions.view(np.uint32)
    blocks = device.blocks(len(ids), device.block_elements * len(ids) // len(indices))

    def gather(block: slice) -> Rows:
        room = _count_entries(indptr, ids[block]) + 1
        starts = np.zeros(block.stop - block.start + 1, np.uint32)
        part = Rows(
            starts, np.empty(room, np.uint32), np.empty(room) if links.is_weighted else None
        )
        _gather(*graph, links.is_directed, block.start, *part)
        sort_rows(part, 0, len(starts) - 1, len(ids))
        return part

    parts = device.map(gather, blocks)
    offsets = np.cumsum([0, *(int(part.indptr[-1]) for part in parts)])
    ends = np.empty((links.n_edges, 2), np.int64)
    weights = np.empty(len(ends)) if links.is_weighted else None

    def write(at: int) -> None:
        (starts, targets, values), own = parts[at], slice(offsets[at], offsets[at + 1])
        _name(starts, targets, names[blocks[at]], names, ends[own])
        if weights is not None and values is not None:
            weights[own] = values[: starts[-1]]

    device.map(write, range(len(parts)))
    return ends, weights


@kernel
def _count_entries(indptr: Array, ids: Array) -> int:
    total = 0
    for node in ids:
        total += indptr[np.uint64(node + 1)] - indptr[node]
    return total


@kernel
def _gather(
    rows: Rows,
    ids: Array,
    positions: Array,
    directed: bool,
    first: int,
    starts: Array,
    targets: Array,
    weights: Array | None,
) -> None:
    count = np.uint64(0)
    for source in range(first, first + len(starts) - 1):
        prefetch(rows.indices, rows.indptr[ids[np.uint64(min(source + AHEAD, len(ids) - 1))]])
        node, least = ids[np.uint64(source)], 0 if directed else source
        entry, stop = np.int64(rows.indptr[node]), rows.indptr[np.uint64(node + 1)]
        while entry < stop:
            targets[count] = target = positions[rows.indices[np.uint64(entry)]]
            if weights is not None:
                weights[count] = value_at(rows.values, entry)
            count, entry = count + np.uint64(target >= least), opaque(entry + 1)
        starts[np.uint64(source - first + 1)] = count


@kernel
def _name(starts: Array, targets: Array, of_rows: Array, names: Array, ends: Array) -> None:
    row = 0
    mark_rows(starts, 0, len(of_rows), ends[:, 0])
    for i in range(len(ends)):
        row = max(row, ends[i, 0])
        ends[i, 0], ends[i, 1] = of_rows[np.uint64(row)], names[targets[i]]


def listed_best(
    device: Device, parts: list[tuple[Array, ...]], sources: Array, names: Array
) -> tuple[Array, ...]:
    """Implements `tables.listed_best`, with `names` by id."""
    firsts, starts = (np.cumsum([0, *(len(part[k]) for part in parts)]) for k in (0, 1))
    kinds = names.dtype, names.dtype, np.float64, np.int64
    columns = tuple(np.empty(starts[-1], kind) for kind in kinds)

    def fill(at: int) -> None:
        rows = (column[starts[at] : starts[at + 1]] for column in columns)
        _spread(sources[firsts[at] : firsts[at + 1]], *parts[at], names, *rows)

    device.map(fill, range(len(parts)))
    return columns


@kernel
def _spread(
    sources: Array,
    counts: Array,
    targets: Array,
    scores: Array,
    names: Array,
    source_names: Array,
    target_names: Array,
    all_scores: Array,
    ranks: Array,
) -> None:
    for i in range(len(targets)):
        target_names[i], all_scores[i], ranks[i] = names[np.uint32(targets[i])], scores[i], 0
    # Marking each source's first row spares a loop whose length cannot be predicted.
    start = 0
    for k in range(len(sources)):
        if counts[k]:
            source_names[np.uint64(start)] = names[np.uint32(sources[k])]
            ranks[np.uint64(start)], start = 1, start + counts[k]
    first = np.uint64(0)
    for i in range(np.uint64(len(ranks))):
        first = max(first, i * np.uint64(ranks[i]))
        source_names[i], ranks[i] = source_names[first], i - first + np.uint64(1)
