"""The hops at pairs, by searching from both ends for a path shorter than the best through a hub."""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import MAX_NODES, Array
from gpulp.backends.cpu.jit import Rows, degree, inlined, kernel, opaque, prefetch, row, span
from gpulp.backends.kernel_searches import FAR, HUBS

# Marks. The two ends' searches are 1 and 2, and no search enters a node marked CLOSED.
CLOSED = 4
# How many pairs ahead the table and the rows are fetched.
LOOKAHEAD = 8


class Space(NamedTuple):
    marks: Array
    first_queue: Array
    second_queue: Array

    @staticmethod
    def of(n_nodes: int) -> "Space":
        return Space(np.zeros(n_nodes, np.uint8), *np.empty((2, n_nodes + 1), np.uint32))


@kernel
def meet(
    rows: Rows, roots: Array, table: Array, u: Array, v: Array, space: Space, out: Array
) -> int:
    """Implements `KernelSearches.meet`."""
    steps, last = 0, len(u) - 1
    for pair in range(len(u)):
        for end in (u[min(pair + 2 * LOOKAHEAD, last)], v[min(pair + 2 * LOOKAHEAD, last)]):
            prefetch(table, end * HUBS)
            prefetch(rows.indptr, end)
        for end in (u[min(pair + LOOKAHEAD, last)], v[min(pair + LOOKAHEAD, last)]):
            prefetch(rows.indices, rows.indptr[np.uint64(end)])
        first, second = np.uint32(u[pair]), np.uint32(v[pair])
        bound = _through_hubs(table, first, second)
        if first == second or (bound >= FAR and roots[first] != roots[second]):
            out[pair] = 0
        elif bound < FAR and min(first, second) < HUBS:
            out[pair] = bound
        else:
            n_closed = HUBS if bound < FAR else 0
            space.marks[:n_closed] = CLOSED
            hops, taken = _search(rows, first, second, bound if bound < FAR else MAX_NODES, space)
            space.marks[:n_closed] = 0
            out[pair] = hops
            steps += taken
    return steps


@inlined
def _through_hubs(table: Array, first: int, second: int) -> int:
    bound = np.uint8(FAR)
    if len(table):
        for hub in range(HUBS):
            bound = min(bound, np.uint8(table[first, hub] + table[second, hub]))
    return np.int64(bound)


@inlined
def _search(rows: Rows, first: int, second: int, bound: int, space: Space) -> tuple[int, int]:
    """The hops if they are below `bound`, or else that; and the steps taken.

    The side whose frontier has fewer entries moves. It is `near`, and the sides swap to keep it so.
    """
    marks, near, far = space
    near[0], far[0], marks[first], marks[second] = first, second, 1, 2
    head, tail, work = 0, 1, np.int64(degree(rows, first))
    far_head, far_tail, far_work = 0, 1, np.int64(degree(rows, second))
    mark, hops, steps = 1, 1, 0
    while hops < bound and head < tail:
        if far_work < work:
            near, head, tail, work, far, far_head, far_tail, far_work = (
                far,
                far_head,
                far_tail,
                far_work,
                near,
                head,
                tail,
                work,
            )
            mark ^= 3
        steps += work
        frontier = span(near, head, tail)
        if hops + 1 == bound:  # The last level that matters need only be looked at.
            met = _touches(rows, frontier, marks, mark ^ 3)
        else:
            head = tail
            met, tail = _spread(rows, frontier, marks, mark, near, tail)
            work = _fetch(rows, span(near, head, tail))
        bound = hops if met else bound
        hops += 1
    for node in span(near, 0, tail):
        marks[node] = 0
    for node in span(far, 0, far_tail):
        marks[node] = 0
    return bound, steps


@inlined
def _touches(rows: Rows, frontier: Array, marks: Array, mark: int) -> bool:
    for node in frontier:
        for other in row(rows, node):
            if marks[other] == mark:
                return True
    return False


@inlined
def _spread(
    rows: Rows, frontier: Array, marks: Array, mark: int, queue: Array, tail: int
) -> tuple[bool, int]:
    """Mark and queue the next level. Returns whether it met the other side, and the new tail."""
    for node in frontier:
        for other in row(rows, node):
            found = marks[other]
            if found == mark ^ 3:
                return True, tail
            marks[other] = found | mark * (found == 0)
            queue[np.uint64(tail)] = other
            tail = opaque(tail + (found == 0))
    return False, tail


@inlined
def _fetch(rows: Rows, nodes: Array) -> int:
    """Start loading the nodes' rows, and count their entries."""
    entries = 0
    for node in nodes:
        entries += degree(rows, node)
        prefetch(rows.indices, rows.indptr[node])
    return entries
