"""Single passes that take a graph apart: into components, cores, trees and neighbourhoods."""

from typing import NamedTuple, TypeAlias

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, degree, inlined, kernel, prefetch, row, span
from gpulp.stopping import checkpoint

# A fraction of a second, for the sake of Ctrl-C.
STEPS_PER_CALL = 1 << 26
# How far `nearby_order` looks to fill a group, in steps for each of its members.
STEPS_PER_MEMBER = 64

# Rows that together hold every edge at both of its ends: outgoing, and with direction incoming too.
BothWays: TypeAlias = tuple[Rows, ...]


def components(both_ways: BothWays) -> Array:
    """The lowest id in each node's component."""
    roots = np.arange(len(both_ways[0].indptr) - 1, dtype=np.int32)
    _join_ends(both_ways, roots.view(np.uint32))
    return roots


@inlined
def _root(roots: Array, node: int) -> int:
    while roots[node] != node:
        roots[node] = roots[roots[node]]
        node = roots[node]
    return node


@kernel
def _join_ends(both_ways: BothWays, roots: Array) -> None:
    for node in range(len(roots)):
        own = np.uint32(node)
        for way in range(len(both_ways)):
            for lower in row(both_ways[way], node):
                if lower > node:
                    break
                if roots[lower] != own:
                    other = _root(roots, lower)
                    roots[max(own, other)] = min(own, other)
                    own = min(own, other)
    for node in range(len(roots)):
        roots[node] = roots[roots[node]]


def reached_from(rows: Rows, start: int) -> Array:
    reached = np.zeros(len(rows.indptr) - 1, bool)
    reached[start] = True
    _flood(rows, reached, np.full(len(reached) + 1, start, np.uint32))
    return reached


@kernel
def _flood(rows: Rows, reached: Array, queue: Array) -> None:
    head, tail = 0, 1
    while head < tail:
        prefetch(rows.indices, rows.indptr[queue[min(head + 6, tail - 1)]])
        for other in row(rows, queue[head]):
            queue[np.uint64(tail)] = other
            tail += 1 - reached[other]
            reached[other] = True
        head += 1


def cores(both_ways: BothWays) -> Array:
    left: Array = np.sum([np.diff(rows.indptr) for rows in both_ways], axis=0, dtype=np.int32)
    _peel(both_ways, left, *np.empty((2, len(left) + 1), np.uint32))
    return left.astype(np.float64)


@kernel
def _peel(both_ways: BothWays, left: Array, remaining: Array, queue: Array) -> None:
    """Lower each node's degree to its core number. A node is scanned once for each lower core."""
    n_remaining, core = len(left), 0
    for node in range(n_remaining):
        remaining[node] = node
    while n_remaining:
        kept = head = tail = 0
        for node in remaining[:n_remaining]:
            remaining[kept] = queue[tail] = node
            kept += left[node] > core
            tail += left[node] == core
        while head < tail:
            for way in range(len(both_ways)):
                rows = both_ways[way]
                prefetch(rows.indices, rows.indptr[queue[min(head + 6, tail - 1)]])
                for other in row(rows, queue[head]):
                    count = left[other]
                    left[other] = count - (count > core)
                    queue[np.uint64(tail)] = other
                    tail += count == core + 1
            head += 1
        n_remaining, core = kept, core + 1


class Trunk(NamedTuple):
    """A graph without the trees that hang off it. Its ids keep their order."""

    rows: Rows
    nodes: Array  # the ids that they have in the whole graph
    # For each node of the whole graph: how many nodes hang from it, itself included, and the sum of
    # the squares of the sizes of its branches.
    sizes: Array
    squares: Array


def without_trees(rows: Rows) -> Trunk:
    left = np.diff(rows.indptr)
    sizes, squares = np.ones(len(left)), np.zeros(len(left))
    _fold_leaves(rows, left, sizes, squares)
    kept = left > 0
    nodes = np.flatnonzero(kept)
    indptr = np.zeros(len(nodes) + 1, np.int32)
    np.cumsum(left[nodes], out=indptr[1:])
    indices = np.empty(indptr[-1] + 1, np.uint32)
    _copy_kept(rows, nodes, kept, np.cumsum(kept, dtype=np.int32) - 1, indices)
    return Trunk(Rows(indptr, indices[:-1]), nodes, sizes, squares)


@kernel
def _fold_leaves(rows: Rows, left: Array, sizes: Array, squares: Array) -> None:
    for start in range(len(left)):
        leaf = np.uint32(start)
        while left[leaf] == 1:
            parent = leaf
            for other in row(rows, leaf):
                if left[other]:
                    parent = other
            left[leaf] = 0
            left[parent] -= 1
            sizes[parent] += sizes[leaf]
            squares[parent] += sizes[leaf] ** 2
            leaf = parent


@kernel
def _copy_kept(rows: Rows, nodes: Array, kept: Array, new_ids: Array, indices: Array) -> None:
    count = 0
    for node in nodes:
        for other in row(rows, node):
            indices[count] = new_ids[other]
            count += kept[other]


def nearby_order(rows: Rows, sources: Array, width: int) -> Array:
    """Distinct sources, ordered so that those in each run of `width` are close together.

    Their searches then reach most nodes at nearly the same level, and share those visits. In a
    directed graph `rows` are the incoming ones, so that a group's searches flow together.
    """
    if len(sources) <= width:
        return sources
    n_nodes = len(rows.indptr) - 1
    waiting, order = np.zeros(n_nodes, bool), np.empty(len(sources), np.int32)
    waiting[sources] = True
    # Among few sources the nearest are far off, and looking for them is worth more steps.
    limit = STEPS_PER_MEMBER * width * (n_nodes // len(sources))
    seeds, queue = np.full(n_nodes, -1, np.int32), np.empty(n_nodes, np.uint32)
    seed = count = 0
    while seed < n_nodes:
        checkpoint()
        seed, count = _grow_groups(rows, width, limit, seed, count, waiting, seeds, queue, order)
    return order


@kernel
def _grow_groups(
    rows: Rows,
    width: int,
    limit: int,
    first: int,
    count: int,
    waiting: Array,
    seeds: Array,
    queue: Array,
    order: Array,
) -> tuple[int, int]:
    """Take the sources next to each seed, hubs first, then the nearest that complete a group.

    Returns the seed and the count to go on from.
    """
    spent = 0
    for seed in range(first, len(waiting)):
        if spent > STEPS_PER_CALL:
            return seed, count
        queue[0], seeds[seed] = seed, seed
        head, tail, steps, before = 0, 1, 0, count
        if waiting[seed]:
            order[count], waiting[seed] = seed, False
            count += 1
        while head == 0 or (head < tail and count > before and count % width and steps < limit):
            steps += degree(rows, queue[head])
            for node in row(rows, queue[head]):
                if seeds[node] < seed:
                    queue[tail], seeds[node] = node, seed
                    tail += 1
                    if waiting[node] and (head == 0 or count % width):
                        order[count], waiting[node] = node, False
                        count += 1
            head += 1
        if head == tail and count % width:  # No source is left up there, so no later seed looks.
            for node in span(queue, 0, tail):
                seeds[node] = len(waiting)
        spent += steps
    return len(waiting), count
