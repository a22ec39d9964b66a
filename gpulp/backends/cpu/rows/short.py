"""The best entries in rows with few paths, where bounds would cost more than they save.

A source's paths are copied into a list by vectors, and added up from there by falling id, as in
`best`. Each step waits for the one before, so it is taken for a whole batch of sources in turn.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    inlined,
    kernel,
    lowest_bit,
    opaque,
    prefetch,
    row,
    row_values,
    span,
)
from gpulp.backends.cpu.legs import Legs, Share, path_value, share_of, source_size, target_size
from gpulp.backends.cpu.rows.candidates import is_wanted, may_pass, normalise_all, set_others
from gpulp.backends.cpu.rows.leaders import Leaders, drain, key_of, offer, restart
from gpulp.backends.cpu.sums import set_cells
from gpulp.backends.cpu.vectors import (
    LANES,
    lanes_above,
    put_vector,
    repeated,
    scaled,
    vector_at,
    widened,
)
from gpulp.backends.ranking import DROPPED_BITS, round_bits
from gpulp.backends.scans import Candidates

# A row is short if it has few paths, or up to the most if its neighbours are not hubs.
FEW_PATHS, MOST_PATHS, PATHS_PER_NEIGHBOUR = 128, 2048, 96
# Ids up to this fit into the bits that rounding drops, so that one integer orders an entry.
LAST_ID = (1 << DROPPED_BITS) - 1
# Keys that are compared at once. Each source's list is followed by as many spare cells.
KEYS = 16
# A batch ends once its lists take this many cells.
BATCH_CELLS = 512
# How far ahead the output is asked for. The processor does not foresee writes that go by rank.
AHEAD = 256

_round_bits = inlined(round_bits)


class Space(NamedTuple):
    sums: Array  # for each node
    # For each source of the batch, where its list starts and stops.
    starts: Array
    stops: Array
    # For each path.
    ends: Array
    values: Array
    value_bits: Array
    sizes: Array  # of the ends
    keys: Array
    scratch: Array

    @staticmethod
    def empty(n_nodes: int) -> "Space":
        ends = np.zeros(BATCH_CELLS + MOST_PATHS + 2 * KEYS, np.uint32)
        values, sizes = np.ones((2, len(ends)))
        starts, stops, keys, scratch = np.zeros((4, len(ends)), np.int64)
        bits = values.view(np.int64)
        return Space(np.zeros(n_nodes), starts, stops, ends, values, bits, sizes, keys, scratch)


def suit_each(paths: Array, sources: Array, row_lengths: Array, k: int) -> Array:
    """Which sources `select_each` should take, given their paths."""
    is_short = paths <= (FEW_PATHS if len(row_lengths) <= LAST_ID else -1)
    # Past KEYS there is no bar, and every entry of a row is compared with every other.
    if k >= KEYS or len(row_lengths) > LAST_ID or is_short.all():
        return is_short
    most = FEW_PATHS + PATHS_PER_NEIGHBOUR * row_lengths.take(sources)
    return paths <= np.minimum(most, MOST_PATHS)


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
    done = 0
    while done < len(sources):
        rest = span(sources, done, len(sources))
        batch = span(rest, 0, _list_scores(legs, candidates, rest, None, space))
        for place, source in enumerate(batch):
            for start in range(space.starts[place], space.stops[place], KEYS):
                passing = may_pass(leaders, vector_at(space.values, start, KEYS))
                while passing:
                    i, passing = start + lowest_bit(passing), passing & passing - np.uint64(1)
                    if is_wanted(candidates, source, space.ends[i]):
                        offer(leaders, space.values[i], np.int64(source) << 32 | space.ends[i])
        done += len(batch)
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
    size = copied = done = 0
    while done < len(sources):
        rest, own = span(sources, done, len(sources)), span(counts, done, len(counts))
        batch = span(rest, 0, _list_scores(legs, candidates, rest, own, space))
        for place in range(len(batch) if candidates.once or len(candidates.roles) else 0):
            for i in range(space.starts[place], space.stops[place]):
                if not is_wanted(candidates, batch[place], space.ends[i]):
                    space.values[i] = 0.0
        for place in range(np.uint64(len(batch))):
            space.stops[place] = _contenders(space, space.starts[place], space.stops[place], k)
        for place in range(np.uint64(len(batch))):
            start, stop = space.starts[place], space.stops[place]
            if own[place] < 0:
                _put_in_order(space, start, stop, k, targets, scores, size)
                own[place] = min(stop - start, k)
            else:
                for i in range(own[place]):
                    to, known = np.uint64(size + opaque(i)), np.uint64(copied + i)
                    targets[to], scores[to] = known_pairs[known], known_scores[known]
                copied += own[place]
            size += own[place]
        done += len(batch)
    return size


@inlined
def _list_scores(
    legs: Legs, candidates: Candidates, sources: Array, known: Array | None, space: Space
) -> int:
    """List the paths of a batch of the first sources, and return its length.

    The first path to each non-edge gets its score as the value, and the others get 0.
    """
    rows, last, place, start = legs.first, len(sources) - 1, 0, 0
    while place <= last and start < BATCH_CELLS:
        prefetch(rows.indptr, sources[np.uint64(min(place + 4, last))])
        prefetch(rows.indices, rows.indptr[np.uint32(sources[np.uint64(min(place + 2, last))])])
        at, stop = np.uint64(place), start
        if known is None or known[at] < 0:
            stop = _list_paths(legs, np.uint32(sources[at]), space, start)
        space.starts[at], space.stops[at] = start, stop
        place, start = place + 1, stop + KEYS
    batch = span(sources, 0, place)
    for at in range(np.uint64(len(batch))):
        if space.starts[at] < space.stops[at]:
            source = np.uint32(batch[at])
            _add_up(legs, candidates, source, space, space.starts[at], space.stops[at])
    for at in range(np.uint64(len(batch) if legs.divided else 0)):
        _normalise(legs, np.uint32(batch[at]), space, space.starts[at], space.stops[at])
    return len(batch)


@inlined
def _list_paths(legs: Legs, source: int, space: Space, to: int) -> int:
    inner, edges, second = row(legs.first, source), row_values(legs.first, source), legs.second
    i = len(inner)
    while i:
        i = opaque(i - 1)
        z = inner[np.uint64(i)]
        share = share_of(legs.weight[z], legs.minima, edges, i)
        start, stop = np.int64(second.indptr[z]), np.int64(second.indptr[np.uint64(z + 1)])
        if stop + LANES <= len(second.indices):
            _copy_paths(second.indices, second.values, start, stop, share, space, to)
        else:  # A vector could reach past the end of the array.
            for entry in range(start, stop):
                at = opaque(to + entry - start)
                space.ends[at] = second.indices[entry]
                space.values[at] = path_value(share, second.values, entry)
        to += (stop - start) * (share[0] != 0)
    return to


@inlined
def _copy_paths(
    nodes: Array, values: Array | None, start: int, stop: int, share: Share, space: Space, to: int
) -> None:
    while start < stop:
        put_vector(space.ends, to, vector_at(nodes, start, LANES))
        if values is None:
            put_vector(space.values, to, repeated(share[0], LANES))
        else:
            capped = min(vector_at(values, start, LANES), share[1])
            put_vector(space.values, to, scaled(capped, share[0]))
        start, to = opaque(start + LANES), to + LANES


@inlined
def _add_up(
    legs: Legs, candidates: Candidates, source: int, space: Space, start: int, stop: int
) -> None:
    sums, ends, values, i = space.sums, space.ends, space.values, start
    while i < stop:
        sums[ends[np.uint64(i)]] += values[np.uint64(i)]
        i = opaque(i + 1)
    set_cells(sums, row(legs.edges, source), 0.0)
    set_others(candidates, source, sums, 0.0)
    while start < stop:
        node = ends[np.uint64(start)]
        if legs.divided:
            space.sizes[np.uint64(start)] = target_size(legs, node)
        values[np.uint64(start)], sums[node], start = sums[node], 0.0, opaque(start + 1)
    put_vector(values, stop, repeated(0.0, KEYS))


@inlined
def _normalise(legs: Legs, source: int, space: Space, start: int, stop: int) -> None:
    stop = start + (stop - start + KEYS - 1 & -KEYS)
    values, sizes = span(space.values, start, stop), span(space.sizes, start, stop)
    normalise_all(legs.normaliser, values, source_size(legs, source), sizes)


@inlined
def _contenders(space: Space, start: int, stop: int, k: int) -> int:
    """Move the entries that may be among the best k to the front, with keys. Returns their stop.

    The k-th of the lanes' highest keys is a bar that the best k all reach.
    """
    keys, maxima, i = space.keys, repeated(0, KEYS), start
    while i < stop:
        ties = widened(vector_at(space.ends, i, KEYS)) & LAST_ID ^ LAST_ID
        own = _round_bits(vector_at(space.value_bits, i, KEYS)) | ties
        put_vector(keys, i, own)
        maxima, i = max(maxima, own), opaque(i + KEYS)
    below, highest = LAST_ID, span(space.scratch, KEYS, 2 * KEYS)
    if k < KEYS < stop - start:
        put_vector(highest, 0, maxima)
        for lane in range(0, KEYS, LANES):
            put_vector(space.scratch, lane, _ranks(highest, lane))
        for lane in range(KEYS):
            below = max(below, (highest[lane] - 1) * (space.scratch[lane] == k - 1))
    kept = i = start
    while i < stop:
        passing = lanes_above(vector_at(keys, i, KEYS), below)
        while passing:
            at, to = np.uint64(i + lowest_bit(passing)), np.uint64(kept)
            keys[to], space.values[to] = keys[at], space.values[at]
            kept, passing = opaque(kept + 1), passing & passing - np.uint64(1)
        i = opaque(i + KEYS)
    put_vector(keys, kept, repeated(0, LANES))
    return kept


@inlined
def _put_in_order(
    space: Space, start: int, stop: int, k: int, targets: Array, scores: Array, to: int
) -> None:
    """Write the best k entries. The rest, and the padding, go into the cell after them."""
    keys, scratch, i = span(space.keys, start, stop), space.scratch, 0
    while i < len(keys):
        prefetch(targets, to + i + AHEAD)
        prefetch(scores, to + i + AHEAD)
        put_vector(scratch, 0, min(_ranks(keys, i), k) + to)
        put_vector(scratch, LANES, vector_at(keys, i, LANES) & LAST_ID ^ LAST_ID)
        for lane in range(LANES):
            at = np.uint64(scratch[lane])
            targets[at] = scratch[LANES + lane]
            scores[at] = space.values[np.uint64(start + i + lane)]
        i = opaque(i + LANES)


@inlined
def _ranks(keys: Array, start: int) -> Array:
    """For LANES keys from `start`, how many keys are higher."""
    own, higher, i = vector_at(keys, start, LANES), repeated(0, LANES), 0
    padded = span(keys, 0, len(keys) + LANES)  # Zeros follow the keys.
    while i < len(keys):
        for lane in range(LANES):
            higher = higher + (own < padded[np.uint64(i + lane)])
        i = opaque(i + LANES)
    return higher
