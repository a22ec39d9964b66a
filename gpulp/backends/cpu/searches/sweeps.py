"""Breadth-first search from many sources at once, with one bit for each.

A level either pushes the frontier's bits to its neighbours, or has every unfinished node pull its
neighbours' bits, whichever reads less. Bits that were passed on before do no harm, so nothing is
cleared between levels. Work stays within the sources' components. In a directed graph, a node that
some source cannot reach is never finished, which only makes pulling the dearer choice.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, degree, inlined, kernel, lowest_bit, opaque, row, span
from gpulp.backends.cpu.searches.lanes import (
    WORDS,
    aligned_zeros,
    bit_count,
    either,
    empty_lanes,
    lanes_at,
    set_lanes,
    without,
)

NARROW, WIDE = 64, 64 * WORDS
# A pushed entry costs as much as this many pulled ones.
PUSH_COST = 3


class Layout(NamedTuple):
    """A graph with a list of each component's nodes."""

    outgoing: Rows
    incoming: Rows
    roots: Array
    members: Array  # in order of root, then of id
    starts: Array  # where each root's members start

    @staticmethod
    def of(outgoing: Rows, incoming: Rows, roots: Array) -> "Layout":
        starts = np.zeros(len(roots) + 1, np.int32)
        np.cumsum(np.bincount(roots, minlength=len(roots)), out=starts[1:])
        members = np.argsort(roots, kind="stable").astype(np.uint32)
        return Layout(outgoing, incoming, roots, members, starts)


class Space(NamedTuple):
    """Scratch for one sweep."""

    seen: Array
    fresh: Array  # at a frontier node, the bits that have just reached it
    frontier: Array
    counts: Array  # how many bits each place in the frontier has
    touched: Array
    listed: Array  # whether a node is in `touched`
    unfinished: Array
    missing: Array  # how many sources have yet to reach a node
    tally: Array

    @staticmethod
    def of(n_nodes: int, width: int) -> "Space":
        shape = (n_nodes, WORDS) if width == WIDE else (n_nodes,)
        seen, fresh = (aligned_zeros(shape, np.uint64) for _ in range(2))
        frontier, counts, touched, unfinished, missing = np.zeros((5, n_nodes + width), np.uint32)
        listed, tally = np.zeros(n_nodes, bool), np.zeros(3, np.int64)
        return Space(seen, fresh, frontier, counts, touched, listed, unfinished, missing, tally)

    @staticmethod
    def bytes_for(n_nodes: int, width: int) -> int:
        """With room for the node arrays that a task fills."""
        return n_nodes * (width // 4 + 48)


# The places in `tally`. Work is counted in entries of rows.
N_UNFINISHED, UNFINISHED_WORK, FRONTIER_WORK = range(3)


@kernel
def _begin(layout: Layout, sources: Array, space: Space) -> int:
    """Make the sources the frontier, and return its size."""
    seen, fresh, _, _, touched, listed, unfinished, missing, tally = space
    n_unfinished = work = 0
    for source in sources:
        root = layout.roots[source]
        if not listed[root]:
            listed[root], missing[root] = True, 0
            for node in span(layout.members, layout.starts[root], layout.starts[root + 1]):
                unfinished[n_unfinished] = node
                n_unfinished += 1
        missing[root] += 1
    for node in span(unfinished, 0, n_unfinished):
        set_lanes(seen, node, empty_lanes(seen))
        set_lanes(fresh, node, empty_lanes(seen))
        missing[node], listed[node] = missing[layout.roots[node]], False
        work += degree(layout.incoming, node)
    tally[N_UNFINISHED], tally[UNFINISHED_WORK] = n_unfinished, work
    for lane in range(len(sources)):
        place = sources[lane] * (fresh.size // len(fresh)) + lane // 64
        fresh.flat[place] |= np.uint64(1) << np.uint64(lane % 64)
        touched[lane] = sources[lane]
    return _settle(layout, span(touched, 0, len(sources)), space)


@kernel
def _advance(layout: Layout, size: int, space: Space) -> int:
    """Move a frontier of `size` nodes on by one level, and return its new size."""
    if PUSH_COST * space.tally[FRONTIER_WORK] < space.tally[UNFINISHED_WORK]:
        return _settle(layout, span(space.touched, 0, _push(layout.outgoing, size, space)), space)
    return _settle(layout, span(space.unfinished, 0, _pull(layout.incoming, space)), space)


@inlined
def _push(rows: Rows, size: int, space: Space) -> int:
    count = 0
    for node in span(space.frontier, 0, size):
        bits = lanes_at(space.seen, node)
        for other in row(rows, node):
            set_lanes(space.fresh, other, either(lanes_at(space.fresh, other), bits))
            space.touched[np.uint64(count)] = other
            count = opaque(count + 1 - space.listed[other])
            space.listed[other] = True
    return count


@inlined
def _pull(rows: Rows, space: Space) -> int:
    count = 0
    for node in span(space.unfinished, 0, space.tally[N_UNFINISHED]):
        space.unfinished[np.uint64(count)] = node
        count += space.missing[node] > 0
    space.tally[N_UNFINISHED] = count
    for node in span(space.unfinished, 0, count):
        bits = empty_lanes(space.seen)
        for other in row(rows, node):
            bits = either(bits, lanes_at(space.seen, other))
        set_lanes(space.fresh, node, bits)
    return count


@kernel
def _settle(layout: Layout, nodes: Array, space: Space) -> int:
    """Make a frontier of those nodes that were sent a bit they had not seen."""
    size = work = finished_work = 0
    for node in nodes:
        seen = lanes_at(space.seen, node)
        fresh = without(lanes_at(space.fresh, node), seen)
        set_lanes(space.seen, node, either(seen, fresh))
        set_lanes(space.fresh, node, fresh)
        count = bit_count(fresh)
        space.frontier[np.uint64(size)], space.counts[np.uint64(size)] = node, count
        space.listed[node] = False
        space.missing[node] -= count
        size += count > 0
        work += degree(layout.outgoing, node) * (count > 0)
        finished_work += degree(layout.incoming, node) * ((count > 0) & (space.missing[node] == 0))
    space.tally[FRONTIER_WORK] = work
    space.tally[UNFINISHED_WORK] -= finished_work
    return size


@kernel
def add_hops(layout: Layout, inverse: bool, sources: Array, space: Space, sums: Array) -> None:
    """Add `Searches.swept` to `sums`, for any number of sources."""
    for first in range(0, len(sources), WIDE):
        size = _begin(layout, span(sources, first, min(first + WIDE, len(sources))), space)
        level = 0.0
        while size:
            size = _advance(layout, size, space)
            level += 1
            for line in range(len(sums)):
                worth = 1.0 if line else 1 / level if inverse else level
                for place in range(size):
                    sums[line, space.frontier[place]] += worth * space.counts[place]


@kernel
def write_hops(layout: Layout, sources: Array, deepest: int, space: Space, out: Array) -> None:
    """Set out[lane, node] for at most NARROW sources."""
    size, level = _begin(layout, sources, space), 0
    while size and level <= deepest:
        for node in span(space.frontier, 0, size):
            bits = space.fresh[node]
            while bits:
                out[np.uint64(lowest_bit(bits)), node] = level
                bits &= bits - np.uint64(1)
        size, level = _advance(layout, size, space), level + 1


def hops_to(layout: Layout, sources: Array, lanes: Array, targets: Array, space: Space) -> Array:
    """The hops from `sources[lanes]` to `targets`, with 0 where there is no path."""
    hops, heads = np.zeros(len(targets)), np.full(len(layout.roots), -1, np.int32)
    _find_targets(layout, sources, lanes, targets, heads, np.empty_like(targets), space, hops)
    return hops


@kernel
def _find_targets(
    layout: Layout,
    sources: Array,
    lanes: Array,
    targets: Array,
    heads: Array,
    following: Array,
    space: Space,
    hops: Array,
) -> None:
    for pair in range(len(targets)):  # A linked list of each target's pairs.
        following[pair], heads[targets[pair]] = heads[targets[pair]], pair
    size, level, left = _begin(layout, sources, space), 0, len(targets)
    while size and left:
        size, level = _advance(layout, size, space), level + 1
        for node in span(space.frontier, 0, size):
            pair = heads[node]
            while pair >= 0:
                if space.fresh[node, lanes[pair] // 64] & np.uint64(1 << lanes[pair] % 64):
                    hops[pair] = level
                    left -= 1
                pair = following[pair]
