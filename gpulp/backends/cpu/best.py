"""The best entries in the rows of a similarity, without opening most of the hubs' rows.

A source's neighbours are taken from the last to the first, so from the shortest row to the longest.
Now and then the leaders so far are finished, which sets a bar. Once the weight that is left cannot
lift a new node over the bar, only the nodes that may still clear it are finished, from their own
rows. Rows that dwarf all before them are not added up at all: their nodes are finished one by one,
in an order that allows an early stop. Every route adds by falling id, so all give the same bits.
"""

from typing import NamedTuple

import numba
import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    Rows,
    compiled,
    degree,
    first_from,
    inlined,
    kernel,
    normalised,
    row,
    span,
)
from gpulp.backends.cpu.leaders import (
    BAR_KEY,
    BAR_PAIR,
    SIZE,
    Leaders,
    clears_bar,
    drain,
    keep,
    key_of,
    restart,
)
from gpulp.backends.cpu.sums import (
    BARRED,
    DENSE_PATHS,
    UNTOUCHED,
    add_row,
    is_untouched,
    list_touched,
    set_cells,
    untouched_cells,
)
from gpulp.backends.normaliser import Normaliser
from gpulp.backends.scans import allowed_by_roles

# Covers the rounding in a bound, which is summed in another order than the scores.
SLACK = 1 + 1e-11
# Setting a bar is tried when this many paths are left, beyond four for each node reached.
WORTH_A_BAR = 600
# A row is giant if it has this many entries, beyond eight for each node reached.
GIANT_ROW = 256
# About the steps of one bisection, against one step for each entry of a scan.
BISECTION = 16

_allowed_by_roles = inlined(allowed_by_roles)


class Job(NamedTuple):
    rows: Rows
    weight: Array
    normaliser: Normaliser
    divided: bool  # whether the normaliser does anything
    counted: bool  # whether all weights are 1, so that an overlap is at most a degree
    degree_starts: Array  # for each node, the first id with its degree
    excluded: Array
    roles: Array
    once: bool
    per_source: bool


class Space(NamedTuple):
    sums: Array
    touched: Array
    near: Array  # 1 for the source's neighbours
    # For the first i neighbours: the sums of their weights above 0, and of their degrees.
    gains: Array
    paths: Array

    @staticmethod
    def empty(n_nodes: int, longest: int) -> "Space":
        arrays = (
            untouched_cells(n_nodes),
            np.empty(n_nodes + 1, np.uint32),
            np.zeros(n_nodes, np.uint8),
        )
        return Space(*arrays, *np.zeros((2, longest + 1)))


@kernel
def select(
    job: Job,
    sources: Array,
    floor: float,
    floor_source: int,
    space: Space,
    leaders: Leaders,
    pairs: Array,
    scores: Array,
) -> int:
    """Write the best entries and return their number.

    A pair's upper half is the source's place for a cut per source, and otherwise its id.
    """
    count = 0
    restart(leaders, key_of(floor), (floor_source + 1) << 32)
    for place in range(len(sources)):
        source = np.uint32(sources[place])
        _offer_row(
            job, source, (place if job.per_source else np.int64(source)) << 32, space, leaders
        )
        if job.per_source:
            count = drain(leaders, pairs, scores, count)
            restart(leaders, 0, 0)
    return drain(leaders, pairs, scores, count)


@inlined
def _offer_row(job: Job, source: int, base: int, space: Space, leaders: Leaders) -> None:
    neighbours, sums = row(job.rows, source), space.sums
    gain = paths = 0.0
    for i in range(len(neighbours)):
        share = job.weight[neighbours[i]]
        gain += max(share, 0.0)
        paths += degree(job.rows, neighbours[i]) * (share != 0)
        space.gains[i + 1], space.paths[i + 1] = gain, paths
    if not gain or not clears_bar(leaders, _ceiling(job, source, gain), base):
        return
    _set_barred(job, source, space, BARRED, 1)
    left, count = _add_short_rows(job, source, base, space, leaders)
    for node in span(space.touched, 0, count):
        most = sums[node] + space.gains[left]
        if left and not clears_bar(leaders, _bound(job, source, node, most), base | node):
            continue
        _offer(
            job, source, node, _finish(job, source, node, sums[node], left, space), base, leaders
        )
    while left and clears_bar(leaders, _ceiling(job, source, space.gains[left]), base):
        if job.weight[neighbours[left - 1]]:
            count = _offer_giant_row(job, source, base, left, count, space, leaders)
        left -= 1
    set_cells(sums, span(space.touched, 0, count), UNTOUCHED)
    _set_barred(job, source, space, UNTOUCHED, 0)


@inlined
def _set_barred(job: Job, source: int, space: Space, value: float, near: int) -> None:
    space.sums[source] = value
    for node in row(job.rows, source):
        space.sums[node], space.near[node] = value, near
    place = first_from(job.excluded, np.int64(source) << 32)
    while place < len(job.excluded) and job.excluded[place] >> 32 == source:
        space.sums[job.excluded[place] & 0xFFFFFFFF] = value
        place += 1


@inlined
def _add_short_rows(
    job: Job, source: int, base: int, space: Space, leaders: Leaders
) -> tuple[int, int]:
    """Add up rows until the rest can be skipped. Returns the rows left, and the nodes reached."""
    neighbours, n_nodes = row(job.rows, source), len(space.sums)
    left, count = len(neighbours), 0
    listing, next_try = space.paths[left] < DENSE_PATHS * n_nodes, space.paths[left]
    total_gain = space.gains[left]
    while left:
        z = neighbours[left - 1]
        if job.weight[z]:
            reached = count if listing else n_nodes
            if degree(job.rows, z) > GIANT_ROW + 8 * reached and min(z, BISECTION * left) <= 128:
                break
            worthwhile = (
                space.paths[left] > WORTH_A_BAR + 4 * reached and space.paths[left - 1] < next_try
            )
            if worthwhile and (space.gains[left] < 0.6 * total_gain or not job.per_source):
                count = count if listing else list_touched(space.sums, n_nodes, space.touched)
                if _can_stop(job, source, base, left, count, space, leaders):
                    return left, count
                next_try = space.paths[left] - max(
                    4 * reached, (space.paths[len(neighbours)] - space.paths[left]) / 2
                )
            nodes = _possible_targets(job, source, z)
            count = add_row(space.sums, nodes, job.weight[z], listing, space.touched, count)
        left -= 1
    return left, count if listing else list_touched(space.sums, n_nodes, space.touched)


@numba.njit(inline="always")
def _possible_targets(job: Job, source: int, z: int) -> Array:
    nodes = row(job.rows, z)
    start = first_from(nodes, source) if job.once and not len(job.roles) else 0
    return span(nodes, start, len(nodes))


@compiled
def _can_stop(
    job: Job, source: int, base: int, left: int, count: int, space: Space, leaders: Leaders
) -> bool:
    """Whether finishing the nodes reached is enough, and cheaper than the rows that are left."""
    touched, gain = span(space.touched, 0, count), space.gains[left]
    if job.per_source and count >= len(leaders.keys):
        _raise_bar(job, source, base, left, touched, space, leaders)
    if clears_bar(leaders, _ceiling(job, source, gain), base):
        return False
    steps = 0.0
    for node in touched:
        if clears_bar(leaders, _bound(job, source, node, space.sums[node] + gain), base | node):
            steps += 16 + min(degree(job.rows, node), BISECTION * left)
    return steps < 2 * space.paths[left]


@inlined
def _raise_bar(
    job: Job, source: int, base: int, left: int, touched: Array, space: Space, leaders: Leaders
) -> None:
    """Finish the k nodes that lead so far. The worst of them is a bar that the best k all reach."""
    bar_key, bar_pair = leaders.state[BAR_KEY], leaders.state[BAR_PAIR]
    restart(leaders, 0, 0)
    for node in touched:
        _offer(job, source, node, space.sums[node], base, leaders)
    if leaders.state[SIZE] == len(leaders.keys):
        worst_key, worst_pair = (1 << 63) - 2, 0
        for pair in leaders.pairs:
            node = np.uint32(pair & 0xFFFFFFFF)
            key = key_of(
                _scaled(
                    job, source, node, _finish(job, source, node, space.sums[node], left, space)
                )
            )
            if key < worst_key + (pair > worst_pair):
                worst_key, worst_pair = key, pair
        if worst_key > bar_key:
            bar_key, bar_pair = worst_key, worst_pair + 1
    restart(leaders, bar_key, bar_pair)


@compiled
def _offer_giant_row(
    job: Job, source: int, base: int, left: int, count: int, space: Space, leaders: Leaders
) -> int:
    """Finish the new nodes in the last row that is left. Returns how many have been reached.

    Nodes of equal degree share a bound, so within such a run the first that fails it ends the run.
    The runs go by rising degree, and past the overlap itself a higher degree only lowers the bound.
    """
    nodes, gain = _possible_targets(job, source, row(job.rows, source)[left - 1]), space.gains[left]
    stop = len(nodes)
    while stop:
        last = nodes[stop - 1]
        start = first_from(span(nodes, 0, stop), job.degree_starts[last]) if job.divided else 0
        bound = _bound(job, source, last, gain) if job.divided else gain * SLACK
        if not clears_bar(leaders, bound, base) and (
            not job.counted or degree(job.rows, last) >= gain
        ):
            break
        for node in span(nodes, start, stop):
            if not clears_bar(leaders, bound, base | node):
                break
            if is_untouched(space.sums[node]):
                space.sums[node], space.touched[count] = BARRED, node
                count += 1
                _offer(
                    job, source, node, _finish(job, source, node, 0.0, left, space), base, leaders
                )
        stop = start
    return count


@inlined
def _finish(job: Job, source: int, node: int, total: float, left: int, space: Space) -> float:
    """Add to `total` the node's common neighbours among the source's first `left`."""
    return _finish_rest(job, source, node, total, left, space.near) if left else total


@compiled
def _finish_rest(job: Job, source: int, node: int, total: float, left: int, near: Array) -> float:
    wanted, own = row(job.rows, source), row(job.rows, node)
    stop = first_from(own, wanted[left - 1] + 1)
    if stop > BISECTION * left:
        for i in range(left - 1, -1, -1):
            stop = first_from(span(own, 0, stop), wanted[i])
            total += job.weight[wanted[i]] * (stop < len(own) and own[stop] == wanted[i])
    else:
        for i in range(stop - 1, -1, -1):
            z = own[np.uint64(i)]
            total += job.weight[z] * near[z]
    return total


@inlined
def _offer(job: Job, source: int, node: int, overlap: float, base: int, leaders: Leaders) -> None:
    score = _scaled(job, source, node, overlap)
    if clears_bar(leaders, score, base | node) and _is_wanted(job, source, node):
        keep(leaders, score, base | node)


@inlined
def _is_wanted(job: Job, source: int, node: int) -> bool:
    if not len(job.roles):
        return True
    return _allowed_by_roles(job.roles[source], job.roles[node], job.once & (node < source))


@inlined
def _scaled(job: Job, source: int, node: int, overlap: float) -> float:
    if not job.divided:
        return overlap
    return normalised(
        job.normaliser, overlap, float(degree(job.rows, source)), float(degree(job.rows, node))
    )


@inlined
def _bound(job: Job, source: int, node: int, overlap: float) -> float:
    """The most that a node can score with at most this overlap."""
    if job.counted and job.divided:
        overlap = min(overlap, degree(job.rows, node))
    return _scaled(job, source, node, overlap) * SLACK


@inlined
def _ceiling(job: Job, source: int, overlap: float) -> float:
    """The most that any node can score with at most this overlap."""
    if not job.divided or not overlap:
        return overlap * SLACK
    fewest = overlap if job.counted else 1.0
    return normalised(job.normaliser, overlap, float(degree(job.rows, source)), fewest) * SLACK
