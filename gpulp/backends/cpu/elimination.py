"""An order in which to eliminate a graph's nodes so that its Cholesky factor stays sparse.

This is approximate minimum degree (Amestoy, Davis and Duff 1996). An eliminated node stands for the
*clique* that it leaves among its neighbours, and takes in the cliques that lie within it. Nodes
with the same neighbours merge, and are eliminated as one *group*, whose columns share their rows.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, inlined, kernel, span
from gpulp.stopping import checkpoint

PIVOTS_PER_CALL = 1 << 16
SLOTS = 1 << 12
NONE = -1

_NODE = np.dtype(
    [
        # Its list: of a waiting node, its neighbours and cliques; of a clique, its members.
        ("start", np.int64),
        ("length", np.int32),
        ("size", np.int32),  # how many nodes wait in it; 0 once it is merged or eliminated
        ("members", np.int32),  # how many a clique has
        ("outside", np.int32),  # how many of either are not in the newest clique
        ("parent", np.int32),  # the last clique that met it, or what it merged with
        ("degree", np.int32),
    ]
)


class Groups(NamedTuple):
    """Numbered in the order of elimination, in which each subtree is a run."""

    places: Array  # of the nodes in that order
    widths: Array  # how many nodes a group has
    heights: Array  # how many later ones are left linked to it
    parents: Array  # a later group that has all of those, among its own or its later ones


class _State(NamedTuple):
    nodes: Array
    # Rings of the nodes of each degree. Their heads follow the nodes.
    before: Array
    after: Array
    # By a hash of its list, the last node seen.
    hashes: Array
    hashed: Array
    # The pivots so far, with their groups' widths and heights.
    found: Array


def eliminate(rows: Rows) -> Groups:
    n_nodes, used = len(rows.indptr) - 1, len(rows.indices)
    nodes, lists = np.zeros(n_nodes, _NODE), np.empty(2 * used + 4 * n_nodes, np.uint32)
    lists[:used] = rows.indices
    before, after = np.tile(np.arange(2 * n_nodes + 1, dtype=np.uint32), (2, 1))
    table = np.zeros(SLOTS, np.uint64), np.zeros(SLOTS, np.uint32)
    state = _State(nodes, before, after, *table, np.empty((n_nodes, 3), np.int32))
    count, left = 0, n_nodes
    while left:
        checkpoint()
        if used + left > len(lists):
            lists = np.concatenate([lists, np.empty_like(lists)])
        count, left, used = _eliminate_some(rows.indptr, state, lists, count, left, used)
    groups = Groups(np.full(n_nodes, NONE, np.int32), *np.empty((3, count), np.int32))
    _arrange(nodes, state.found[:count], *np.zeros((2, n_nodes + 1), np.int32), groups)
    return groups


@kernel
def _eliminate_some(
    indptr: Array, state: _State, lists: Array, count: int, left: int, used: int
) -> tuple[int, int, int]:
    nodes, lowest, last = state.nodes, 0, count + PIVOTS_PER_CALL
    for node in range(0 if count else len(nodes)):
        own = nodes[node]
        own.start, own.length = indptr[node], indptr[node + 1] - indptr[node]
        own.size, own.outside, own.parent, own.degree = 1, 1, NONE, own.length
        _link(state, np.uint32(node))
    while left and count < last and used + left <= len(lists):
        while state.after[len(nodes) + lowest] >= len(nodes):
            lowest += 1
        pivot = state.after[len(nodes) + lowest]
        own = nodes[pivot]
        width, end, height = own.size, used, 0
        _unlink(state, pivot)
        own.size, own.outside, own.parent = 0, 0, NONE
        for entry in span(lists, own.start, own.start + own.length):
            met = nodes[entry]
            if met.members:
                met.members, met.outside, met.parent = 0, 0, pivot
                for node in span(lists, met.start, met.start + met.length):
                    end = _take(state, node, lists, end)
            else:
                end = _take(state, entry, lists, end)
        clique = span(lists, used, end)
        for node in clique:
            height += nodes[node].size
            _count_inside(nodes, nodes[node], lists, pivot)
        for node in clique:
            joined = _shorten(state, node, lists, pivot)
            width, height = width + joined, height - joined
        left, own.start, own.members = left - width, used, height
        for node in clique:
            met = nodes[node]
            if met.size:
                met.degree, met.outside = min(met.degree + height, left) - met.size, met.size
                _link(state, node)
                lists[np.uint64(used)], used, lowest = node, used + 1, min(lowest, met.degree)
        own.length = used - own.start
        state.found[count, 0], state.found[count, 1], state.found[count, 2] = pivot, width, height
        count += 1
    return count, left, used


@inlined
def _link(state: _State, node: int) -> None:
    head = np.uint32(len(state.nodes) + state.nodes[node].degree)
    first = state.after[head]
    state.before[node], state.after[node] = head, first
    state.before[first] = state.after[head] = node


@inlined
def _unlink(state: _State, node: int) -> None:
    before, after = state.before[node], state.after[node]
    state.after[before], state.before[after] = after, before


@inlined
def _take(state: _State, node: int, lists: Array, end: int) -> int:
    """Add a node to the newest clique, if it waits and is not there yet."""
    own = state.nodes[node]
    if own.size == 0 or own.outside == 0:
        return end
    _unlink(state, node)
    lists[np.uint64(end)], own.outside = node, 0
    return end + 1


@inlined
def _count_inside(nodes: Array, own: Array, lists: Array, pivot: int) -> None:
    for entry in span(lists, own.start, own.start + own.length):
        met = nodes[entry]
        if met.members:
            met.outside = (met.outside if met.parent == pivot else met.members) - own.size
            met.parent = pivot


@inlined
def _shorten(state: _State, node: int, lists: Array, pivot: int) -> int:
    """Put the newest clique in a member's list, in place of all that lies within it.

    Returns the member's size if nothing else is left, so that it goes with the pivot.
    """
    own, degree, key = state.nodes[node], 0, _scrambled(pivot)
    end = own.start
    for entry in span(lists, own.start, own.start + own.length):
        outside = state.nodes[entry].outside
        lists[np.uint64(end)], end, degree = entry, end + (outside > 0), degree + outside
        key += _scrambled(entry) * np.uint64(outside > 0)
    lists[np.uint64(end)], own.length = pivot, end + 1 - own.start
    size, slot, own.degree = own.size, key % np.uint64(SLOTS), min(own.degree, degree)
    if degree == 0:
        own.size, own.parent = 0, pivot
        return size
    if state.hashes[slot] == key and _are_twins(own, state.nodes[state.hashed[slot]], lists):
        own.size, own.parent = 0, state.hashed[slot]
        state.nodes[state.hashed[slot]].size += size
    else:
        state.hashes[slot], state.hashed[slot] = key, node
    return 0


@inlined
def _scrambled(node: int) -> int:
    word = np.uint64(node + 1) * np.uint64(0x9E3779B97F4A7C15)
    return word ^ (word >> np.uint64(32))


@inlined
def _are_twins(first: Array, second: Array, lists: Array) -> bool:
    """Lists keep their order: neighbours by id, then cliques by age."""
    same = first.length == second.length and second.size > 0
    for k in range(first.length * same):
        same &= lists[first.start + k] == lists[second.start + k]
    return same


@kernel
def _arrange(nodes: Array, found: Array, counts: Array, ends: Array, groups: Groups) -> None:
    """Number the groups so that each follows its subtree, and the nodes group by group."""
    numbers = groups.places
    for k in range(len(found)):
        counts[found[k, 0]] += 1
        counts[nodes[found[k, 0]].parent] += counts[found[k, 0]]
    ends[NONE] = len(found)
    for k in range(len(found) - 1, -1, -1):
        pivot, parent = found[k, 0], nodes[found[k, 0]].parent
        number = numbers[pivot] = ends[pivot] = ends[parent] - 1
        ends[parent] -= counts[pivot]
        groups.widths[number], groups.heights[number] = found[k, 1], found[k, 2]
        groups.parents[number] = NONE if parent == NONE else numbers[parent]
    for node in range(len(nodes)):
        pivot = later = node
        while numbers[pivot] == NONE:
            pivot = nodes[pivot].parent
        while later != pivot:
            numbers[later], later = numbers[pivot], nodes[later].parent
    place = 0
    for number in range(len(found)):
        ends[number], place = place, place + groups.widths[number]
    for node in range(len(nodes)):
        number = numbers[node]
        groups.places[node], ends[number] = ends[number], ends[number] + 1
