"""Brandes's algorithm from several nearby sources at once, with a float lane for each.

A *visit* is a node with the lanes that reach it at one level, and a *link* is an edge that lies on
a shortest path in some lanes. The search out records both, and the way back reads only those.
One array serves both ways: a lane holds its count of paths until the way back replaces that by the
dependency that each of those paths carries.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, inlined, kernel, opaque, row, span
from gpulp.backends.cpu.searches.lanes import (
    FLOATS,
    aligned_zeros,
    empty_lanes,
    lane_sum,
    lanes_at,
    over,
    plus,
    repeated,
    set_lanes,
    times,
    where,
)
from gpulp.backends.searches import ONE_PATH

# A visit or a link is one word: the node in its high half, and a bit for each lane in its low half.
HALF = np.uint64(32)


class Space(NamedTuple):
    """Scratch for `width` sources at once. Most graphs touch a small part of the lists."""

    paths: Array
    unseen: Array  # the lanes that have not reached a node
    arriving: Array
    visits: Array
    link_starts: Array  # where each visit's links start
    links: Array
    source_weights: Array

    @staticmethod
    def of(n_nodes: int, n_edges: int, width: int) -> "Space":
        return Space(
            aligned_zeros((n_nodes, FLOATS), np.float64),
            np.full(n_nodes, 0xFFFF, np.uint16),
            np.zeros(n_nodes, np.uint16),
            np.empty(width * n_nodes + 1, np.uint64),
            np.zeros(width * n_nodes + 1, np.uint64),
            np.empty(width * n_edges + 1, np.uint64),
            np.zeros((1, FLOATS)),
        )

    @staticmethod
    def bytes_for(n_nodes: int, n_edges: int, width: int) -> int:
        return n_nodes * (8 * FLOATS + 20 + 16 * width) + 8 * width * n_edges


@kernel
def add_dependencies(
    rows: Rows, weights: Array, width: int, sources: Array, space: Space, sums: Array
) -> None:
    """Add each node's shares of the paths from distinct sources, times their two ends' weights."""
    for first in range(0, len(sources), width):
        group = span(sources, first, min(first + width, len(sources)))
        for lane in range(len(group)):
            source = group[lane]
            space.visits[lane] = np.uint64(source) << HALF | np.uint64(1 << lane)
            space.paths[source, lane], space.source_weights[0, lane] = ONE_PATH, weights[source]
            space.unseen[source] ^= 1 << lane
        n_visits = _count_paths(rows, len(group), space)
        _hand_back(weights, len(group), n_visits, space, sums)
        _clean(n_visits, space)


@inlined
def _count_paths(rows: Rows, n_sources: int, space: Space) -> int:
    paths, unseen, arriving, visits, link_starts, links, _ = space
    start, n_visits, n_links = 0, n_sources, 0
    while start < n_visits:
        stop = n_visits
        for visit in range(start, stop):
            word, first_link = visits[np.uint64(visit)], n_links
            for other in row(rows, word >> HALF):
                lanes = word & np.uint64(unseen[other])
                links[np.uint64(n_links)] = np.uint64(other) << HALF | lanes
                n_links = opaque(n_links + (lanes != 0))
            link_starts[np.uint64(visit + 1)] = n_links
            counts = lanes_at(paths, word >> HALF)
            for link in span(links, first_link, n_links):
                other = link >> HALF
                sent = where(link, counts, empty_lanes(paths))
                set_lanes(paths, other, plus(lanes_at(paths, other), sent))
                visits[np.uint64(n_visits)] = other
                n_visits += arriving[other] == 0
                arriving[other] |= link
        for visit in range(stop, n_visits):
            node = visits[np.uint64(visit)]
            visits[np.uint64(visit)] = node << HALF | np.uint64(arriving[node])
            unseen[node] ^= arriving[node]
            arriving[node] = 0
        start = stop
    return n_visits


@inlined
def _hand_back(weights: Array, n_sources: int, n_visits: int, space: Space, sums: Array) -> None:
    paths, link_starts = space.paths, space.link_starts
    for visit in range(n_visits - 1, n_sources - 1, -1):
        word, onward = space.visits[np.uint64(visit)], empty_lanes(paths)
        links = span(space.links, link_starts[np.uint64(visit)], link_starts[np.uint64(visit + 1)])
        for link in links:
            onward = plus(onward, where(link, lanes_at(paths, link >> HALF), empty_lanes(paths)))
        node = word >> HALF
        counts = lanes_at(paths, node)
        sums[node] += lane_sum(times(counts, onward))
        as_target = over(times(lanes_at(space.source_weights, 0), repeated(weights[node])), counts)
        set_lanes(paths, node, where(word, plus(onward, as_target), counts))


@inlined
def _clean(n_visits: int, space: Space) -> None:
    in_order = n_visits > len(space.unseen)
    for place in range(min(n_visits, len(space.unseen))):
        node = np.uint64(place) if in_order else space.visits[place] >> HALF
        set_lanes(space.paths, node, empty_lanes(space.paths))
        space.unseen[node] = 0xFFFF
