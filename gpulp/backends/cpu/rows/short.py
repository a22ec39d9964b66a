"""The best entries in rows with few paths, where bounds would cost more than they save.

The time goes into loops that end unforeseeably, so there are few: a source's paths are copied into
one list, by vectors, and added up from there. They add by falling id, as in `best`.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    inlined,
    kernel,
    lowest_bit,
    normalised,
    opaque,
    prefetch,
    row,
    row_values,
    span,
)
from gpulp.backends.cpu.legs import Legs, Share, path_value, share_of, source_size, target_size
from gpulp.backends.cpu.rows.candidates import is_wanted, may_pass, set_others
from gpulp.backends.cpu.rows.leaders import Leaders, drain, key_of, offer, restart
from gpulp.backends.cpu.sums import NEIGHBOUR, UNTOUCHED, set_cells, untouched_cells
from gpulp.backends.cpu.vectors import (
    LANES,
    put_vector,
    repeated,
    scaled,
    vector_at,
    widened,
)
from gpulp.backends.ranking import DROPPED_BITS, round_bits
from gpulp.backends.scans import Candidates

# A row with more paths is not short.
MOST_PATHS = 384
# Ids up to this fit into the bits that rounding drops, so that one integer orders an entry.
LAST_ID = (1 << DROPPED_BITS) - 1
# Keys that are compared at once.
KEYS = 16


class Space(NamedTuple):
    """A sum for each node, and the rest for each path of a source."""

    sums: Array
    ends: Array
    values: Array
    value_bits: Array
    sizes: Array  # of the ends
    keys: Array
    ranks: Array

    @staticmethod
    def empty(n_nodes: int) -> "Space":
        ends = np.zeros(MOST_PATHS + 2 * KEYS, np.uint32)
        (values, sizes), integers = np.ones((2, len(ends))), np.zeros((2, len(ends)), np.int64)
        return Space(
            untouched_cells(n_nodes), ends, values, values.view(np.int64), sizes, *integers
        )


_round_bits = inlined(round_bits)


@kernel
def select_overall(
    legs: Legs,
    candidates: Candidates,
    sources: Array,
    floor: float,
    floor_source: int,
    space: Space,
    leaders: Leaders,
    pairs: Array,
    score_bits: Array,
) -> int:
    """Write the best entries of all the rows, and return their number."""
    restart(leaders, key_of(floor), (floor_source + 1) << 32)
    for place in range(len(sources)):
        source = _next_source(legs, sources, place)
        for start in range(0, _list_scores(legs, candidates, source, space), KEYS):
            passing = may_pass(leaders, vector_at(space.values, start, KEYS))
            while passing:
                i, passing = start + lowest_bit(passing), passing & passing - np.uint64(1)
                if is_wanted(candidates, source, space.ends[i]):
                    offer(leaders, space.values[i], np.int64(source) << 32 | space.ends[i])
    return drain(leaders, pairs, score_bits, 0)


@kernel
def select_each(
    legs: Legs,
    candidates: Candidates,
    sources: Array,
    k: int,
    space: Space,
    known_pairs: Array,
    known_scores: Array,
    counts: Array,
    targets: Array,
    scores: Array,
) -> int:
    """Write each row's best entries and their `counts`, and return how many there are in all.

    A row whose count is not negative has been selected already, and is copied from the known ones.
    """
    size = copied = 0
    for place in range(len(sources)):
        source, count = _next_source(legs, sources, place), counts[place]
        if count < 0:
            count = _list_scores(legs, candidates, source, space)
            if candidates.once or len(candidates.roles):
                for i in range(count):
                    if not is_wanted(candidates, source, space.ends[i]):
                        space.values[i] = 0.0
            count = _contenders(space, count, k)
            _put_in_order(space, count, k, targets, scores, size)
            counts[place] = count = min(count, k)
        else:
            for i in range(count):
                to, known = np.uint64(size + opaque(i)), np.uint64(copied + i)
                targets[to], scores[to] = known_pairs[known], known_scores[known]
            copied += count
        size += count
    return size


@inlined
def _next_source(legs: Legs, sources: Array, place: int) -> int:
    rows, last = legs.first, len(sources) - 1
    prefetch(rows.indptr, sources[np.uint64(min(place + 4, last))])
    prefetch(rows.indices, rows.indptr[np.uint32(sources[np.uint64(min(place + 2, last))])])
    return np.uint32(sources[np.uint64(place)])


@inlined
def _list_scores(legs: Legs, candidates: Candidates, source: int, space: Space) -> int:
    """List the source's paths, and return their number.

    The first path to each candidate gets its score as the value. The others get 0 or less.
    """
    inner, edges, second = row(legs.first, source), row_values(legs.first, source), legs.second
    sums, i, size = space.sums, len(inner), 0
    while i:
        i = opaque(i - 1)
        z = inner[np.uint64(i)]
        share = share_of(legs.weight[z], legs.minima, edges, i)
        start, stop = np.int64(second.indptr[z]), np.int64(second.indptr[np.uint64(z + 1)])
        _copy_paths(second.indices, second.values, start, stop, share, space, size)
        size += (stop - start) * (share[0] != 0)
    set_cells(sums, row(legs.edges, source), NEIGHBOUR)
    set_others(candidates, source, sums, NEIGHBOUR)
    ends, values = space.ends, space.values
    while i < size:
        sums[ends[np.uint64(i)]] += values[np.uint64(i)]
        i = opaque(i + 1)
    i = 0
    while i < size:
        node = ends[np.uint64(i)]
        values[np.uint64(i)], sums[node], i = sums[node], UNTOUCHED, opaque(i + 1)
    put_vector(values, size, repeated(0.0, KEYS))
    set_others(candidates, source, sums, UNTOUCHED)
    set_cells(sums, row(legs.edges, source), UNTOUCHED)
    if legs.divided:
        i = 0
        while i < size:
            space.sizes[np.uint64(i)], i = target_size(legs, ends[np.uint64(i)]), opaque(i + 1)
        own = source_size(legs, source)
        for i in range(np.uint64(size + KEYS - 1 & -KEYS)):
            values[i] = normalised(legs.normaliser, max(values[i], 0.0), own, space.sizes[i])
    return size


@inlined
def _copy_paths(
    nodes: Array, values: Array | None, start: int, stop: int, share: Share, space: Space, to: int
) -> None:
    if stop + LANES > len(nodes):  # A vector could reach past the end of the array.
        while start < stop:
            space.ends[to], space.values[to] = nodes[start], path_value(share, values, start)
            start, to = opaque(start + 1), to + 1
    while start < stop:
        put_vector(space.ends, to, vector_at(nodes, start, LANES))
        if values is None:
            put_vector(space.values, to, repeated(share[0], LANES))
        else:
            capped = min(vector_at(values, start, LANES), share[1])
            put_vector(space.values, to, scaled(capped, share[0]))
        start, to = opaque(start + LANES), to + LANES


@inlined
def _contenders(space: Space, count: int, k: int) -> int:
    """Move the entries that may be among the best k to the front, with keys. Returns how many.

    Each lane's highest key is noted on the way, and the k-th of those is a bar.
    """
    keys, maxima, i = space.keys, repeated(0, KEYS), 0
    while i < count:
        bits = vector_at(space.value_bits, i, KEYS)
        own = _round_bits(bits) | widened(vector_at(space.ends, i, KEYS)) & LAST_ID ^ LAST_ID
        put_vector(keys, i, own)
        maxima, i = max(maxima, own), opaque(i + KEYS)
    least = LAST_ID + 1
    if k < KEYS < count:
        highest = span(keys, i, i + KEYS)
        put_vector(highest, 0, maxima)
        _rank(highest, 0, space.ranks)
        _rank(highest, LANES, space.ranks)
        for lane in range(KEYS):
            least = max(least, highest[lane] * (space.ranks[lane] == k - 1))
    kept = i = 0
    while i < count:
        key = keys[np.uint64(kept)] = keys[np.uint64(i)]
        space.values[np.uint64(kept)] = space.values[np.uint64(i)]
        kept, i = kept + (key >= least), opaque(i + 1)
    put_vector(keys, kept, repeated(0, LANES))
    return kept


@inlined
def _put_in_order(space: Space, count: int, k: int, targets: Array, scores: Array, at: int) -> None:
    """Write the best k entries. The rest, and the padding, go into the cell after them."""
    start = 0
    while start < count:
        _rank(span(space.keys, 0, count), start, space.ranks)
        for lane in range(LANES):
            i = np.uint64(start + lane)
            to = np.uint64(at + min(space.ranks[i], k))
            targets[to], scores[to] = ~space.keys[i] & LAST_ID, space.values[i]
        start = opaque(start + LANES)


@inlined
def _rank(keys: Array, start: int, ranks: Array) -> None:
    """For LANES keys from `start`, count the keys that are higher."""
    own, higher, i = vector_at(keys, start, LANES), repeated(0, LANES), 0
    while i < len(keys):
        for lane in range(LANES):
            higher = higher + (own - keys[np.uint64(i + lane)] >> 63)
        i = opaque(i + LANES)
    put_vector(ranks, start, higher)
