"""The best entries in the rows of a similarity, without opening most of the hubs' rows.

A source's neighbours are taken from the last to the first, so from the shortest row to the longest.
Now and then the leaders so far are finished, which sets a bar. Once the weight that is left cannot
lift a new node over the bar, only the nodes that may still clear it are finished, from their own
rows. Rows that dwarf all before them are not added up at all, but walked. Every route adds by
falling id, so all give the same bits.
"""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    compiled,
    degree,
    inlined,
    kernel,
    opaque,
    prefetch,
    row,
    row_values,
    span,
)
from gpulp.backends.cpu.legs import path_value, share_of
from gpulp.backends.cpu.rows.candidates import set_others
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
    restart,
    settle,
)
from gpulp.backends.cpu.rows.steps import (
    Space,
    add_one,
    offer_finished,
    offer_sums,
)
from gpulp.backends.cpu.rows.walking import is_worth_walking, walk_rows
from gpulp.backends.cpu.sums import (
    BARRED,
    DENSE_PATHS,
    NEIGHBOUR,
    UNTOUCHED,
    list_touched,
    set_cells,
)

# Setting a bar is tried when this many paths are left, beyond four for each node reached.
WORTH_A_BAR = 600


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
        most = max(path_value(share_of(legs.weight[z], legs.minima, edges, i), job.peaks, z), 0.0)
        gain, space.own_gains[np.uint64(i)] = gain + most, most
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
            offer_sums(job, source, base, span(space.touched, 0, count), sums, leaders)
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
        if job.walkable and z < HUBS and is_worth_walking(job, left, paths, reached):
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
        count = add_one(job, source, left - 1, listing, count, space)
        left -= 1
    return left, count if listing else list_touched(space.sums, n_nodes, space.touched)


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
    offer_sums(job, source, base, touched, space.sums, leaders)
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
            offer_finished(job, source, node, left, space, leaders)
    settle(leaders)
    if job.walkable:
        count = walk_rows(job, job.hub_rows, source, base, left, count, space, leaders)
    set_cells(sums, span(space.touched, 0, count), UNTOUCHED)
