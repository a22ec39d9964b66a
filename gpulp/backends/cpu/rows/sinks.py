"""Listing and selecting for the rows of any term, in place of sorts."""

import numpy as np

from gpulp.backends.adjacency import Array, key_ends
from gpulp.backends.cpu.jit import Rows, bits_of, inlined, kernel, opaque, row, span
from gpulp.backends.cpu.rows.leaders import Leaders, drain, key_of, lowest_passing, offer, restart
from gpulp.backends.cpu.sums import set_cells
from gpulp.backends.ranking import Cut, Entries


def within(
    ways: tuple[Rows, Rows, bool], sources: Array, later: bool, hops: int, room: int
) -> tuple[Array, Array]:
    """`Backend.within` for all non-edges, or for those to a `later` id."""
    n_nodes = len(ways[0].indptr) - 1
    places, targets = np.empty((2, room + 1), np.int32)
    space = np.zeros(n_nodes, np.uint8), np.empty(n_nodes + 1, np.uint32)
    count = _within(*ways, sources, later, hops, *space, places, targets)
    return places[:count], targets[:count]


@kernel
def _within(
    outgoing: Rows,
    incoming: Rows,
    both_ways: bool,
    sources: Array,
    later: bool,
    hops: int,
    seen: Array,
    queue: Array,
    places: Array,
    targets: Array,
) -> int:
    count = 0
    for place, source in enumerate(sources):
        seen[source], queue[0] = 1, source
        head, tail = 0, _enqueue(row(outgoing, source), seen, queue, 1)
        first_unlinked, level_end = tail, 1
        for _ in range(hops):
            for node in span(queue, head, level_end):
                tail = _enqueue(row(outgoing, node), seen, queue, tail)
                if both_ways:
                    tail = _enqueue(row(incoming, node), seen, queue, tail)
            head, level_end = level_end, tail
        for node in span(queue, first_unlinked, tail):
            places[np.uint64(count)], targets[np.uint64(count)] = place, node
            count += (node > source) | (not later)
        set_cells(seen, span(queue, 0, tail), 0)
    return count


@inlined
def _enqueue(nodes: Array, seen: Array, queue: Array, tail: int) -> int:
    i = 0
    while i < len(nodes):
        node = queue[np.uint64(tail)] = nodes[np.uint64(i)]
        tail += 1 - seen[node]
        seen[node], i = 1, opaque(i + 1)
    return tail


def best_per_source(entries: Entries, k: int) -> Entries:
    """Implements `Backend.best_per_source`."""
    if (np.diff(entries.places) < 0).any():
        entries = entries.take(np.argsort(entries.places, kind="stable"))
    pairs, scores = np.empty(len(entries.places) + 1, np.int64), np.empty(len(entries.places) + 1)
    leaders = Leaders.empty(max(1, min(k, len(entries.places))))
    places, targets = (np.ascontiguousarray(each, np.int32) for each in entries[:2])
    given = places, targets, np.ascontiguousarray(entries.scores)
    count = _best_per_source(*given, leaders, pairs, scores.view(np.int64))
    return Entries(*key_ends(pairs[:count]), scores[:count])


@kernel
def _best_per_source(
    places: Array, targets: Array, scores: Array, leaders: Leaders, pairs: Array, score_bits: Array
) -> int:
    count = i = 0
    while i < len(places):
        place = places[i]
        restart(leaders, 0, 0)
        while i < len(places) and places[i] == place:
            if bits_of(scores[i]) >= lowest_passing(leaders):
                offer(leaders, scores[i], np.int64(place) << 32 | targets[i])
            i += 1
        count = drain(leaders, pairs, score_bits, count)
    return count


def block_contenders(block: Array, cut: Cut) -> Entries:
    """Implements `Backend.block_contenders`."""
    block = np.ascontiguousarray(block)
    heaps = np.zeros((block.shape[1], min(cut.k, len(block))), np.int64)
    out = Entries(
        np.empty(block.size, np.int32), np.empty(block.size, np.int32), np.empty(block.size)
    )
    bars = np.full(block.shape[1], cut.floor * (1 - 1e-9))
    return out.take(np.arange(_block_contenders(block, heaps, bars, *out)))


@kernel
def _block_contenders(
    block: Array, heaps: Array, bars: Array, places: Array, targets: Array, scores: Array
) -> int:
    """Emit each score that beats the k-th best before it. A tie loses, having the higher id."""
    count = 0
    for node in range(len(block)):
        passing = 0
        for column in range(block.shape[1]):
            passing += block[node, column] > bars[column]
        for column in range(block.shape[1] if passing else 0):
            score, heap = block[node, column], heaps[column]
            if score > bars[column] and key_of(score) > heap[0]:
                _replace_least(heap, key_of(score))
                bars[column] = max(bars[column], heap[:1].view(np.float64)[0])
                places[count], targets[count], scores[count] = column, node, score
                count += 1
    return count


@inlined
def _replace_least(heap: Array, key: int) -> None:
    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += child + 1 < len(heap) and heap[child + 1] < heap[child]
        if heap[child] >= key:
            break
        heap[place], place = heap[child], child
    heap[place] = key
