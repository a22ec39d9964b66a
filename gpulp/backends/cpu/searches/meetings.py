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
    outgoing: Rows,
    incoming: Rows,
    roots: Array,
    to_hubs: Array,
    from_hubs: Array,
    u: Array,
    v: Array,
    space: Space,
    out: Array,
) -> int:
    """Implements `KernelSearches.meet`."""
    steps, last = 0, len(u) - 1
    for pair in range(len(u)):
        soon, later = min(pair + LOOKAHEAD, last), min(pair + 2 * LOOKAHEAD, last)
        _look_ahead(outgoing, to_hubs, u[soon], u[later])
        _look_ahead(incoming, from_hubs, v[soon], v[later])
        first, second = np.uint32(u[pair]), np.uint32(v[pair])
        bound = _through_hubs(to_hubs, from_hubs, first, second)
        if first == second or (bound >= FAR and roots[first] != roots[second]):
            out[pair] = 0
        elif bound < FAR and min(first, second) < HUBS:
            out[pair] = bound
        else:
            n_closed = HUBS if bound < FAR else 0
            space.marks[:n_closed] = CLOSED
            bound = bound if bound < FAR else MAX_NODES
            hops, taken = _search(outgoing, incoming, first, second, bound, space)
            space.marks[:n_closed] = 0
            out[pair] = hops if hops < MAX_NODES else 0
            steps += taken
    return steps


@inlined
def _look_ahead(rows: Rows, table: Array, soon: int, later: int) -> None:
    prefetch(table, later * HUBS)
    prefetch(rows.indptr, later)
    prefetch(rows.indices, rows.indptr[np.uint64(soon)])


@inlined
def _through_hubs(to_hubs: Array, from_hubs: Array, first: int, second: int) -> int:
    bound = np.uint8(FAR)
    if len(to_hubs):
        for hub in range(HUBS):
            bound = min(bound, np.uint8(to_hubs[first, hub] + from_hubs[second, hub]))
    return np.int64(bound)


@inlined
def _search(
    outgoing: Rows, incoming: Rows, first: int, second: int, bound: int, space: Space
) -> tuple[int, int]:
    """The hops if they are below `bound`, or else that; and the steps taken.

    The side whose frontier has fewer entries moves. It is `near`, and the sides swap to keep it so.
    """
    marks, near, far = space
    near[0], far[0], marks[first], marks[second] = first, second, 1, 2
    head, tail, work = 0, 1, np.int64(degree(outgoing, first))
    far_head, far_tail, far_work = 0, 1, np.int64(degree(incoming, second))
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
        frontier, rows = span(near, head, tail), outgoing if mark == 1 else incoming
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
