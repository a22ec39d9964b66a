"""Dealing edges into the rows of a matrix.

Each thread counts its share of the edges, which tells it where in each row to write. It fetches
those places ahead, so that writes at random do not wait for memory.
"""

from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.building import Edges
from gpulp.backends.cpu.jit import Rows, inlined, kernel, prefetch
from gpulp.backends.device import Device
from gpulp.stopping import checkpoint

# Each thread counts in an array of its own.
MAX_SHARES = 8
# A fraction of a second, for the sake of Ctrl-C.
STEP_ROWS = 1 << 23
# How many edges ahead an entry's place is fetched. Its row's cursor is fetched as far again.
AHEAD = 16

# Which rows an edge (u, v) is entered in. A weight is negated where LOWER turns its edge around.
FIRST, LOWER, BOTH = range(3)
# In place of new ids. None would compile, and load, each kernel a second time.
SAME_IDS = np.zeros(0, np.uint32)


class Counted(NamedTuple):
    edges: Edges
    ends: int
    counts: Array  # the entries that each share has for each row


def counted(device: Device, edges: Edges, ends: int) -> Counted:
    """Self-loops are left out."""
    # More shares than this would spend longer on their counts than on their edges.
    n_shares = min(device.workers(), MAX_SHARES, 1 + 2 * len(edges.u) // edges.n_nodes)
    counts = np.zeros((n_shares, edges.n_nodes), np.uint64 if len(edges.u) >> 32 else np.uint32)
    _by_share(device, edges, counts, lambda u, v, _, own: _count(u, v, ends, own))
    return Counted(edges, ends, counts)


def dealt(device: Device, tally: Counted, ranks: Array = SAME_IDS) -> Rows:
    """The entries in unsorted rows, under new ids if those are given. It uses up the counts."""
    edges, ends, counts = tally
    indptr = np.zeros(edges.n_nodes + 1, counts.dtype)
    _to_cursors(counts, ranks, indptr)
    columns = np.empty(indptr[-1], np.uint32)
    weights = None if edges.weights is None else np.empty(len(columns))
    cursors = [counts[-1], *counts[:-1]]
    _by_share(device, edges, cursors, partial(_deal, ends, ranks, columns, weights))
    return Rows(indptr, columns, weights)


def runs(device: Device, rows: Rows) -> list[tuple[int, int]]:
    """The bounds of runs of rows with about a block of entries each."""
    marks = np.arange(0, rows.indptr[-1], device.block_elements, dtype=rows.indptr.dtype)
    return list(pairwise(sorted({*rows.indptr.searchsorted(marks).tolist(), len(rows.indptr) - 1})))


@inlined
def mark_rows(indptr: Array, first: int, last: int, marks: Array) -> None:
    """Put each row's number at its first entry, and 0 at the others.

    A running maximum then spares a loop for each row, whose end would be mispredicted.
    """
    stop = np.uint64(indptr[last])
    for i in range(np.uint64(indptr[first]), stop):
        marks[i] = 0
    for node in range(np.uint64(first), np.uint64(last)):
        if indptr[node] < stop:
            marks[indptr[node]] = node


def _by_share(device: Device, edges: Edges, counts: Array, task: Callable[..., None]) -> None:
    """Call `task(u, v, weights, a share's counts)` on all the edges."""
    size = -(-len(edges.u) // len(counts))

    def share(at: int) -> None:
        own = edges.where(slice(at * size, (at + 1) * size))
        for step in map(own.where, device.blocks(len(own.u), STEP_ROWS)):
            checkpoint()
            task(step.u.view(np.uint32), step.v.view(np.uint32), step.weights, counts[at])

    device.map(share, range(len(counts)))


@inlined
def _row_of(u: int, v: int, ends: int) -> int:
    return min(u, v) if ends == LOWER else u


@inlined
def _renamed(ranks: Array, node: int) -> int:
    return ranks[np.uint64(node)] if len(ranks) else np.uint32(node)


@kernel
def _count(u: Array, v: Array, ends: int, counts: Array) -> None:
    for i in range(len(u)):
        a, b = u[i], v[i]
        counts[_row_of(a, b, ends)] += a != b
        if ends == BOTH:
            counts[b] += 1


@kernel
def _to_cursors(counts: Array, ranks: Array, indptr: Array) -> None:
    """Fill `indptr`, and turn the counts into the places where the shares start in each row.

    The first share's places take the last one's counts, and each other's those of the one before.
    """
    for share in range(1, len(counts)):
        for node in range(counts.shape[1]):
            counts[share, node] += counts[share - 1, node]
    last, total = len(counts) - 1, np.uint64(0)
    for node in range(counts.shape[1]):
        indptr[_renamed(ranks, node)] = counts[last, node]
    for row in range(len(indptr)):
        indptr[row], total = total, total + indptr[row]
    for node in range(counts.shape[1]):
        counts[last, node] = indptr[_renamed(ranks, node)]
    for share in range(last):
        for node in range(counts.shape[1]):
            counts[share, node] += counts[last, node]


@kernel
def _deal(
    ends: int,
    ranks: Array,
    columns: Array,
    weights: Array | None,
    u: Array,
    v: Array,
    given: Array,
    cursors: Array,
) -> None:
    for i in range(len(u)):
        far, near = np.uint64(min(i + 2 * AHEAD, len(u) - 1)), np.uint64(min(i + AHEAD, len(u) - 1))
        # Where both ends are entered, the edges come grouped by u.
        prefetch(cursors, v[far] if ends == BOTH else _row_of(u[far], v[far], ends))
        place = cursors[v[near] if ends == BOTH else _row_of(u[near], v[near], ends)]
        prefetch(columns, place)
        if weights is not None:
            prefetch(weights, place)
        if len(ranks):
            prefetch(ranks, v[far])
        a, b = u[i], v[i]
        if a == b:
            continue
        row, column = _row_of(a, b, ends), max(a, b) if ends == LOWER else b
        place = cursors[row]
        columns[place], cursors[row] = _renamed(ranks, column), place + 1
        if weights is not None:
            weights[place] = given[i] * (2 * (row == a) - 1)
        if ends == BOTH:
            place = cursors[b]
            columns[place], cursors[b] = _renamed(ranks, a), place + 1
            if weights is not None:
                weights[place] = given[i]
