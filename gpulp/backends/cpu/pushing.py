"""Rows of walks and of SFCN's future term, for sources with few nodes within reach.

A source's values are pushed along the edges, a step at a time. Each node gets a slot when it is
first reached, so the sums are short arrays that stay in the cache, and the slots list the row.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import CANCELLED, NearRows
from gpulp.backends.cpu import threads
from gpulp.backends.cpu.jit import Rows, inlined, is_given, kernel, opaque, value_at
from gpulp.backends.normaliser import PLAIN
from gpulp.backends.ranking import Entries
from gpulp.backends.routes import Route
from gpulp.backends.scans import Candidates

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# Slot 0 stands for none.
SOURCE_SLOT = 1


class Space(NamedTuple):
    """One thread's scratch. All but `slots` are by slot."""

    slots: Array
    nodes: Array
    total: Array
    first: Array
    second: Array
    third: Array


class Sink(NamedTuple):
    later: bool  # whether only the targets of higher id than their source are listed
    floor: float
    places: Array
    targets: Array
    scores: Array


def walks(graph: "CpuBackend", weight: Array | None, coefficients: tuple[float, ...]) -> NearRows:
    """Implements `Backend.near_walks`."""
    job = graph.rows, graph.weight_or_ones(weight), np.array(coefficients, np.float64)
    return _near_rows(graph, _walks, job)


def futures(route: "Route[CpuBackend]", direct: Array | None) -> NearRows:
    """Implements `Backend.near_futures`."""
    graph, none = route.graph, np.zeros(0)
    scales = (none, none) if route.normaliser == PLAIN else route.factors()
    rows = graph.rows, graph.reversed.rows, route.reversed.returns()
    job = *rows, route.weight, *scales, none if direct is None else direct
    return _near_rows(graph, _futures, job)


def _near_rows(graph: "CpuBackend", push: Callable[..., int], job: tuple[Any, ...]) -> NearRows:
    size = graph.n_nodes + 2
    spaces = threads.Workspaces(
        lambda: Space(np.zeros(size, np.uint32), np.empty(size, np.uint32), *np.empty((4, size)))
    )

    def entries(sources: Array, candidates: Candidates, room: int, floor: float) -> Entries:
        places, targets = np.empty((2, room + 1), np.int32)
        found = Entries(places, targets, np.empty(room + 1))
        sink = Sink(candidates.once and not len(candidates.roles), floor, *found)
        with spaces.borrow() as space:
            found = found.take(slice(push(*job, np.ascontiguousarray(sources), space, sink)))
        if not len(candidates.roles) + len(candidates.excluded):
            return found
        return found.take(candidates.allow(graph.device, sources[found.places], found.targets))

    return entries


@kernel
def _walks(
    rows: Rows, weight: Array, coefficients: Array, sources: Array, space: Space, sink: Sink
) -> int:
    count = 0
    for place, source in enumerate(sources):
        given, sums = space.first, space.second
        unlinked = tail = _start(rows, source, space, given)
        for slot in range(tail):
            space.total[slot] = 0.0
        for length in range(1, len(coefficients)):
            known, tail = tail, _step(rows, weight, space, given, tail, sums)
            for slot in range(SOURCE_SLOT, tail):
                before = space.total[slot] if slot < known else 0.0
                space.total[slot] = before + coefficients[length] * sums[slot]
            given, sums = sums, given
        count = _list(space, unlinked, tail, place, sink, count)
    return count


@kernel
def _futures(
    rows: Rows,
    incoming: Rows,
    returns: Array | None,
    weight: Array,
    source_scale: Array,
    target_scale: Array,
    direct: Array,
    sources: Array,
    space: Space,
    sink: Sink,
) -> int:
    """With M = A + S, a row is M·S + S·A. The last steps of both go together."""
    count, is_scaled, nodes, total = 0, len(source_scale) > 0, space.nodes, space.total
    both, similar, onward = space.first, space.second, space.third
    for place, source in enumerate(sources):
        unlinked = _start(rows, source, space, both)
        n_two = _step(rows, weight, space, both, unlinked, similar)
        similar[SOURCE_SLOT] = 0.0
        for slot in range(SOURCE_SLOT, n_two):
            node, edge = nodes[slot], both[slot] if slot < unlinked else 0.0
            if is_scaled:
                similar[slot] *= source_scale[source] * target_scale[node]
            both[slot] = (edge + similar[slot]) * (source_scale[node] if is_scaled else 1.0)
            if len(direct) and slot < unlinked:
                similar[slot] += direct[node] * edge
        tail = n_three = _step(rows, None, space, both, n_two, onward)
        both[n_two] = similar[n_two] = 0.0  # What all later slots read.
        for slot in range(n_three):
            total[slot] = 0.0
        for slot in range(SOURCE_SLOT, n_three):
            z, plain = nodes[slot], similar[np.uint64(min(slot, n_two))]
            entry, stop, by, at_z = (
                np.int64(rows.indptr[z]),
                rows.indptr[z + 1],
                weight[z],
                onward[slot],
            )
            while entry < stop:
                node = rows.indices[np.uint64(entry)]
                to, tail = _reach(space, node, tail, total)
                # Taken out row by row, the difference is exactly 0 where only the target gave to z.
                returning = both[min(to, np.uint64(n_two))] * value_at(returns, entry)
                others = at_z - returning
                if is_given(rows.values) and abs(others) < CANCELLED * abs(returning):
                    others = _from_others(incoming, z, node, space, n_two)
                if is_scaled:
                    others *= target_scale[node]
                total[to] += (by * others + plain) * value_at(rows.values, entry)
                entry = opaque(entry + 1)
        count = _list(space, unlinked, tail, place, sink, count)
    return count


@inlined
def _from_others(incoming: Rows, z: int, target: int, space: Space, n_two: int) -> float:
    """What z got from all but the target, whose heavy edge would leave too few digits."""
    total = 0.0
    for entry in range(incoming.indptr[z], incoming.indptr[z + 1]):
        node = incoming.indices[entry]
        if node != target and 0 < space.slots[node] < n_two:
            total += space.first[space.slots[node]] * value_at(incoming.values, entry)
    return total


@inlined
def _start(rows: Rows, source: int, space: Space, edges: Array) -> int:
    """Give slots to the source and its neighbours. Returns the first free one, as `_step` does."""
    space.slots[source], space.nodes[SOURCE_SLOT], edges[SOURCE_SLOT] = SOURCE_SLOT, source, 0.0
    entry, tail = np.int64(rows.indptr[source]), SOURCE_SLOT + 1
    while entry < rows.indptr[source + 1]:
        node = rows.indices[np.uint64(entry)]
        space.slots[node], space.nodes[tail], edges[tail] = tail, node, value_at(rows.values, entry)
        entry, tail = opaque(entry + 1), tail + 1
    return tail


@inlined
def _reach(space: Space, node: int, tail: int, sums: Array) -> tuple[int, int]:
    """The node's slot, which if it is new holds a sum of 0; and the first free one."""
    slot = np.int64(space.slots[node])
    is_new = opaque(np.int64(slot == 0))
    slot += -is_new & tail
    space.slots[node], space.nodes[np.uint64(tail)], sums[np.uint64(tail)] = slot, node, 0.0
    return np.uint64(slot), tail + is_new


@inlined
def _step(
    rows: Rows, weight: Array | None, space: Space, given: Array, known: int, sums: Array
) -> int:
    """sums = given·W·A, from the slots before `known`."""
    tail = known
    for slot in range(known):
        sums[slot] = 0.0
    for slot in range(SOURCE_SLOT, known):
        node = space.nodes[slot]
        share, entry = given[slot] * value_at(weight, node), np.int64(rows.indptr[node])
        stop = rows.indptr[node + 1]
        while entry < stop:
            to, tail = _reach(space, rows.indices[np.uint64(entry)], tail, sums)
            sums[to] += share * value_at(rows.values, entry)
            entry = opaque(entry + 1)
    return tail


@inlined
def _list(space: Space, unlinked: int, tail: int, place: int, sink: Sink, count: int) -> int:
    """Append the candidates to the sink, and free all slots."""
    after = np.int64(space.nodes[SOURCE_SLOT]) if sink.later else -1
    slot = SOURCE_SLOT
    while slot < tail:
        node, score, to = (
            space.nodes[np.uint64(slot)],
            space.total[np.uint64(slot)],
            np.uint64(count),
        )
        sink.places[to], sink.targets[to], sink.scores[to] = place, node, score
        count += (slot >= unlinked) & (node > after) & ~(score <= sink.floor)
        space.slots[node], slot = 0, opaque(slot + 1)
    return count
