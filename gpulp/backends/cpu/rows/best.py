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
    bits_of,
    compiled,
    degree,
    first_from,
    inlined,
    kernel,
    opaque,
    prefetch,
    row,
    row_values,
    span,
)
from gpulp.backends.cpu.legs import path_value, score_of, share_of
from gpulp.backends.cpu.rows.candidates import is_halved, is_wanted, set_others
from gpulp.backends.cpu.rows.finishing import (
    Job,
    ceiling,
    ceiling_of,
    finished,
    finishing_steps,
)
from gpulp.backends.cpu.rows.hub_bits import HUBS
from gpulp.backends.cpu.rows.leaders import (
    BAR_KEY,
    BAR_PAIR,
    PAIRS,
    SIZE,
    Leaders,
    beats,
    clears_bar,
    drain,
    key_of,
    lowest_passing,
    offer,
    restart,
    settle,
)
from gpulp.backends.cpu.sums import (
    BARRED,
    DENSE_PATHS,
    NEIGHBOUR,
    UNTOUCHED,
    add_row,
    is_untouched,
    list_touched,
    set_cells,
    untouched_cells,
)

# Setting a bar is tried when this many paths are left, beyond four for each node reached.
WORTH_A_BAR = 600
# Hubs' rows are walked if they hold this many paths, beyond the cost of the nodes reached.
WORTH_WALKING = 64


class Space(NamedTuple):
    sums: Array
    touched: Array
    # For the first i neighbours: the sums of the most that each adds, and of their degrees.
    gains: Array
    paths: Array

    @staticmethod
    def empty(n_nodes: int, longest: int) -> "Space":
        touched = np.empty(n_nodes + 1, np.uint32)
        return Space(untouched_cells(n_nodes), touched, *np.zeros((2, longest + 1)))


@kernel
def select(
    job: Job,
    sources: Array,
    floor: float,
    floor_source: int,
    space: Space,
    leaders: Leaders,
    pairs: Array,
    score_bits: Array,
    counts: Array,
) -> int:
    """Write the best entries, and return their number. Per source, also write their `counts`."""
    count, rows = 0, job.legs.first
    restart(leaders, key_of(floor), (floor_source + 1) << 32)
    for place in range(len(sources)):
        prefetch(rows.indptr, sources[min(place + 4, len(sources) - 1)])
        prefetch(rows.indices, rows.indptr[sources[min(place + 2, len(sources) - 1)]])
        source = np.uint32(sources[place])
        _offer_row(job, source, np.int64(source) << 32, space, leaders)
        if job.per_source:
            counts[place] = drain(leaders, pairs, score_bits, count) - count
            count += counts[place]
            restart(leaders, 0, 0)
    return drain(leaders, pairs, score_bits, count)


@inlined
def _offer_row(job: Job, source: int, base: int, space: Space, leaders: Leaders) -> None:
    legs, sums = job.legs, space.sums
    inner, edges = row(legs.first, source), row_values(legs.first, source)
    gain = paths = 0.0
    i = 0
    while i < len(inner):
        z = inner[np.uint64(i)]
        prefetch(legs.second.indices, legs.second.indptr[z])
        gain += max(path_value(share_of(legs.weight[z], legs.minima, edges, i), job.peaks, z), 0.0)
        paths += degree(legs.second, z) * (legs.weight[z] != 0)
        sums[z], i = NEIGHBOUR, opaque(i + 1)
        space.gains[np.uint64(i)], space.paths[np.uint64(i)] = gain, paths
    if not job.marked:
        set_cells(sums, inner, UNTOUCHED)
        set_cells(sums, row(legs.edges, source), NEIGHBOUR)
    if gain and (job.per_source or clears_bar(leaders, ceiling(job, source, gain), base)):
        set_others(job.candidates, source, sums, BARRED)
        if len(job.candidates.excluded):  # Some may be neighbours, which must stay marked so.
            set_cells(sums, row(legs.edges, source), NEIGHBOUR)
        left, count = _add_short_rows(job, source, base, space, leaders)
        if left:
            _offer_unfinished(job, source, base, left, count, space, leaders)
        else:
            _offer_sums(job, source, base, span(space.touched, 0, count), sums, leaders)
            set_cells(sums, span(space.touched, 0, count), UNTOUCHED)
        set_others(job.candidates, source, sums, UNTOUCHED)
    set_cells(sums, row(legs.edges, source), UNTOUCHED)


@inlined
def _add_short_rows(
    job: Job, source: int, base: int, space: Space, leaders: Leaders
) -> tuple[int, int]:
    """Add up rows until the rest can be skipped. Returns the rows left, and the nodes reached."""
    neighbours, n_nodes = row(job.legs.first, source), len(space.sums)
    left, count = len(neighbours), 0
    all_paths, all_gain = space.paths[left], space.gains[left]
    listing, next_try = all_paths < DENSE_PATHS * n_nodes, all_paths
    while left:
        z, paths = neighbours[np.uint64(left - 1)], space.paths[np.uint64(left)]
        reached = count if listing else n_nodes
        if job.walkable and z < HUBS and paths > WORTH_WALKING + reached * (1 + left / 4):
            break
        if (
            paths > WORTH_A_BAR + 4 * reached
            and space.paths[left - 1] < next_try
            and (space.gains[left] < 0.6 * all_gain or not job.per_source)
        ):
            count = count if listing else list_touched(space.sums, n_nodes, space.touched)
            if _can_stop(job, source, base, left, count, space, leaders):
                return left, count
            next_try = paths - max(4 * reached, (all_paths - paths) / 2)
        if job.legs.weight[z]:
            nodes, skipped = _possible_targets(job, source, z)
            values = span(row_values(job.legs.second, z), skipped, skipped + len(nodes))
            edges = row_values(job.legs.first, source)
            share = share_of(job.legs.weight[z], job.legs.minima, edges, left - 1)
            count = add_row(space.sums, nodes, values, share, listing, space.touched, count)
        left -= 1
    return left, count if listing else list_touched(space.sums, n_nodes, space.touched)


@numba.njit(inline="always")
def _possible_targets(job: Job, source: int, z: int) -> tuple[Array, int]:
    """The nodes in z's row that may be targets, and how many come before them."""
    nodes = row(job.legs.second, z)
    start = first_from(nodes, source) if is_halved(job.candidates) else 0
    return span(nodes, start, len(nodes)), start


@compiled
def _can_stop(
    job: Job, source: int, base: int, left: int, count: int, space: Space, leaders: Leaders
) -> bool:
    """Whether finishing the nodes reached is enough, and cheaper than the rows that are left."""
    touched, gain = span(space.touched, 0, count), space.gains[left]
    if job.per_source and count >= leaders.k:
        _raise_bar(job, source, base, left, touched, space, leaders)
    if clears_bar(leaders, ceiling(job, source, gain), base):
        return False
    steps = 0.0
    for node in touched:
        if clears_bar(leaders, ceiling_of(job, source, node, space.sums[node] + gain), base | node):
            steps += finishing_steps(job, source, node, left)
    return steps < 2 * space.paths[left]


@inlined
def _raise_bar(
    job: Job, source: int, base: int, left: int, touched: Array, space: Space, leaders: Leaders
) -> None:
    """Finish the k nodes that lead so far. The worst of them is a bar that the best k all reach."""
    bar_key, bar_pair = leaders.state[BAR_KEY], leaders.state[BAR_PAIR]
    restart(leaders, 0, 0)
    _offer_sums(job, source, base, touched, space.sums, leaders)
    settle(leaders)
    if leaders.state[SIZE] == leaders.k:
        worst_key, worst_pair = (1 << 63) - 2, 0
        for i in range(leaders.k):
            pair = leaders.table[PAIRS, i]
            key = key_of(finished(job, source, np.uint32(pair & 0xFFFFFFFF), left, space.sums))
            if beats(worst_key, worst_pair, key, pair):
                worst_key, worst_pair = key, pair
        if worst_key > bar_key:
            bar_key, bar_pair = worst_key, worst_pair + 1
    restart(leaders, bar_key, bar_pair)


@compiled
def _offer_unfinished(
    job: Job, source: int, base: int, left: int, count: int, space: Space, leaders: Leaders
) -> None:
    """Finish the nodes reached that may clear the bar, then any such in the rows that are left."""
    sums, gain = space.sums, space.gains[left]
    for node in span(space.touched, 0, count):
        if clears_bar(leaders, ceiling_of(job, source, node, sums[node] + gain), base | node):
            _offer_finished(job, source, node, base, left, sums, leaders)
    settle(leaders)
    while (
        job.walkable and left and clears_bar(leaders, ceiling(job, source, space.gains[left]), base)
    ):
        if job.legs.weight[row(job.legs.first, source)[left - 1]]:
            count = _walk_row(job, source, base, left, count, space, leaders)
        left -= 1
    set_cells(sums, span(space.touched, 0, count), UNTOUCHED)


@inlined
def _walk_row(
    job: Job, source: int, base: int, left: int, count: int, space: Space, leaders: Leaders
) -> int:
    """Finish the new nodes in the last row that is left. Returns how many have been reached.

    Nodes of equal degree share a bound, so within such a run the first that fails it ends the run.
    The runs go by rising degree, and past the overlap itself a higher degree only lowers the bound.
    """
    nodes, _ = _possible_targets(job, source, row(job.legs.first, source)[left - 1])
    stop, gain = len(nodes), space.gains[left]
    while stop:
        last = nodes[stop - 1]
        start = first_from(span(nodes, 0, stop), job.degree_starts[last]) if job.legs.divided else 0
        bound = ceiling_of(job, source, last, gain)
        if not clears_bar(leaders, bound, base) and (
            not job.counted or degree(job.legs.last, last) >= gain
        ):
            break
        for node in span(nodes, start, stop):
            if not clears_bar(leaders, bound, base | node):
                break
            if is_untouched(space.sums[node]):
                size = leaders.state[SIZE]
                _offer_finished(job, source, node, base, left, space.sums, leaders)
                space.sums[node], space.touched[count] = BARRED, node
                count += 1
                # The bar must keep up here, because it is what ends the run.
                if leaders.state[SIZE] > size and (size + 1 - leaders.k) % 4 == 0:
                    settle(leaders)
        stop = start
    return count


@inlined
def _offer_sums(
    job: Job, source: int, base: int, nodes: Array, sums: Array, leaders: Leaders
) -> None:
    """Offer nodes with their sums as they stand. Most fail one comparison, once there is a bar."""
    i, lowest = 0, lowest_passing(leaders)
    while i < len(nodes):
        node, i = nodes[np.uint64(i)], opaque(i + 1)
        score = score_of(job.legs, source, node, sums[node])
        if bits_of(score) >= lowest and is_wanted(job.candidates, source, node):
            offer(leaders, score, base | node)
            lowest = lowest_passing(leaders)


@inlined
def _offer_finished(
    job: Job, source: int, node: int, base: int, left: int, sums: Array, leaders: Leaders
) -> None:
    if is_wanted(job.candidates, source, node):
        offer(leaders, finished(job, source, node, left, sums), base | node)
