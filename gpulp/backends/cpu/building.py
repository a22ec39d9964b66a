"""From an edge list to ranked CSR, without a random write for each entry.

Entries are dealt into buckets of consecutive rows, each as one integer that packs its row within
the bucket and its column. A bucket fits the cache, and NumPy's vectorised sort orders it. One round
merges repeats; a second lays out the rows under the new ids. Weights are dealt beside their keys.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Adjacency, Array, Links
from gpulp.backends.building import MIRROR_TOLERANCE, Edges, Merged, rank, row_offsets
from gpulp.backends.cpu.jit import compiled, inlined, kernel, span
from gpulp.backends.cpu.pairs.grouping import counts_to_cursors
from gpulp.backends.device import Device
from gpulp.stopping import checkpoint

BUCKET_BITS = 9
# Keys of 32 bits sort twice as fast, and are worth up to this many bits' worth of buckets.
NARROW_BUCKET_BITS = 12
# Each thread counts degrees in an array of its own.
MAX_PARTS = 8
# A fraction of a second, for the sake of Ctrl-C.
MAX_PART_ROWS = 1 << 23

# Which rows an edge (u, v) is entered in. A weight is negated where LOWER turns its edge around.
FIRST, LOWER, BOTH = range(3)


class Packing(NamedTuple):
    row_bits: int
    column_bits: int


class Buckets(NamedTuple):
    keys: Array  # sorted within each bucket
    weights: Array | None
    starts: Array


def merge(device: Device, rows: Edges) -> Merged:
    """Implements `Device.merge`."""
    packing, (u, v) = _packing(rows.n_nodes), _unsigned(rows)
    keys, weights, starts = _sorted(device, rows, packing, FIRST if rows.directed else LOWER)

    def merge_part(buckets: slice) -> tuple[int, int, bool]:
        first, last = buckets.start, buckets.stop
        return starts[first], *_merge_repeats(keys, weights, starts, first, last, packing, u, v)

    parts = device.map(merge_part, device.batches(np.diff(starts), _part_size(device, rows)))
    count = 0
    for start, stop, _ in parts:
        for array in (u, v) if weights is None else (u, v, weights):
            array[count : count + stop - start] = array[start:stop]
        count += stop - start
    mirrored = weights is not None and count > 0 and all(part[2] for part in parts)
    edges = rows._replace(weights=weights).where(slice(count))
    return Merged(edges, len(u) - len(keys), mirrored)


def lay_out(device: Device, edges: Edges) -> tuple[Links, Array]:
    """Implements `Device.lay_out`."""
    u, v = _unsigned(edges)
    parts = device.blocks(len(u), _part_size(device, edges))

    def count(part: slice) -> Array:
        counts = np.zeros((1 + edges.directed, edges.n_nodes), np.int32)
        for step in device.blocks(part.stop - part.start, MAX_PART_ROWS):
            checkpoint()
            _count_ends(u[part][step], v[part][step], counts[0], counts[-1])
        return counts

    lengths: Array = sum(device.map(count, device.blocks(len(u), _share_size(device, edges))))
    ranks = rank(device, lengths.sum(axis=0))
    device.map(lambda part: _renumber(ranks, u[part], v[part]), parts)

    def rows(entered: Edges, ends: int, row_lengths: Array) -> tuple[Adjacency, Array | None]:
        indices, weights = _columns(device, entered, ends)
        return Adjacency(row_offsets(device, row_lengths, ranks), indices), weights

    if not edges.directed:
        return Links(*rows(edges, BOTH, lengths[0])), ranks
    backwards = edges._replace(u=edges.v, v=edges.u)
    return Links(*rows(edges, FIRST, lengths[0]), *rows(backwards, FIRST, lengths[1])), ranks


def _columns(device: Device, edges: Edges, ends: int) -> tuple[Array, Array | None]:
    """The column and the weight of each entry, in CSR order."""
    packing = _packing(edges.n_nodes)
    keys, weights, _ = _sorted(device, edges, packing, ends)
    indices = keys if keys.dtype == np.uint32 else np.empty(len(keys), np.uint32)
    mask = keys.dtype.type((1 << packing.column_bits) - 1)
    device.map(
        lambda part: np.bitwise_and(keys[part], mask, out=indices[part], casting="unsafe"),
        device.blocks(len(keys)),
    )
    return indices.view(np.int32), weights


def _unsigned(edges: Edges) -> tuple[Array, Array]:
    return edges.u.view(np.uint32), edges.v.view(np.uint32)


def _part_size(device: Device, edges: Edges) -> int:
    return min(_share_size(device, edges), MAX_PART_ROWS)


def _share_size(device: Device, edges: Edges) -> int:
    return -(-len(edges.u) // min(device.workers(), MAX_PARTS))


def _packing(n_nodes: int) -> Packing:
    bits = (n_nodes - 1).bit_length()
    row_bits = max(0, bits - BUCKET_BITS)
    if 2 * bits - 32 <= NARROW_BUCKET_BITS:
        row_bits = min(row_bits, 32 - bits)
    return Packing(row_bits, bits)


def _sorted(device: Device, edges: Edges, packing: Packing, ends: int) -> Buckets:
    parts = [edges.where(part) for part in device.blocks(len(edges.u), _part_size(device, edges))]
    cursors = np.zeros((len(parts), 1 << packing.column_bits - packing.row_bits), np.int64)
    teams = range(len(parts))
    device.map(lambda at: _count(*_unsigned(parts[at]), packing, ends, cursors[at]), teams)
    starts = counts_to_cursors(cursors)
    keys = np.empty(starts[-1], np.uint32 if sum(packing) <= 32 else np.uint64)
    weights = None if edges.weights is None else np.empty(len(keys))

    def deal(at: int) -> None:
        _deal(*_unsigned(parts[at]), parts[at].weights, packing, ends, cursors[at], keys, weights)

    device.map(deal, teams)
    buckets = [slice(*bounds) for bounds in pairwise(starts.tolist())]

    def sort(run: slice) -> None:
        for part in buckets[run]:
            if weights is None:
                keys[part].sort()
            else:
                _sort_together(keys[part], weights[part], 64 - sum(packing))

    device.map(sort, device.batches(np.diff(starts), device.block_elements))
    return Buckets(keys, weights, starts)


def _sort_together(keys: Array, weights: Array, spare_bits: int) -> None:
    """Sorting keys that carry their places in the spare bits is far faster than `argsort`."""
    if len(keys) >> spare_bits:
        order = keys.argsort()
        keys[:], weights[:] = keys[order], weights[order]
        return
    tagged, shift = np.empty(len(keys), np.uint64), np.uint64(min(spare_bits, 32))
    _tag(keys, shift, tagged)
    tagged.sort()
    _untag(tagged, shift, weights.copy(), keys, weights)


@kernel
def _tag(keys: Array, shift: int, tagged: Array) -> None:
    for i in range(len(keys)):
        tagged[i] = np.uint64(keys[i]) << shift | np.uint64(i)


@kernel
def _untag(tagged: Array, shift: int, unsorted: Array, keys: Array, weights: Array) -> None:
    mask = (np.uint64(1) << shift) - np.uint64(1)
    for i in range(len(keys)):
        keys[i], weights[i] = tagged[i] >> shift, unsorted[tagged[i] & mask]


@kernel
def _count(u: Array, v: Array, packing: Packing, ends: int, counts: Array) -> None:
    for i in range(len(u)):
        if u[i] != v[i]:
            counts[(min(u[i], v[i]) if ends == LOWER else u[i]) >> packing.row_bits] += 1
            if ends == BOTH:
                counts[v[i] >> packing.row_bits] += 1


@inlined
def _put(row: int, column: int, packing: Packing, cursors: Array, keys: Array) -> int:
    bucket = row >> packing.row_bits
    place = cursors[bucket]
    keys[place] = (row - (bucket << packing.row_bits)) << packing.column_bits | column
    cursors[bucket] = place + 1
    return place


@kernel
def _deal(
    u: Array,
    v: Array,
    given: Array,
    packing: Packing,
    ends: int,
    cursors: Array,
    keys: Array,
    weights: Array | None,
) -> None:
    for i in range(len(u)):
        row, column = np.int64(u[i]), np.int64(v[i])
        if ends == LOWER:
            row, column = min(row, column), max(row, column)
        if row == column:
            continue
        place = _put(row, column, packing, cursors, keys)
        if weights is not None:
            weights[place] = given[i] * (2 * (row == u[i]) - 1)
        if ends == BOTH:
            place = _put(column, row, packing, cursors, keys)
            if weights is not None:
                weights[place] = given[i]


@kernel
def _merge_repeats(
    keys: Array,
    weights: Array | None,
    starts: Array,
    first: int,
    last: int,
    packing: Packing,
    u: Array,
    v: Array,
) -> tuple[int, bool]:
    """Unpack each distinct key of some buckets into u and v, and its weight into the same place.

    Returns where they end, and whether the weighted rows were mirrored.
    """
    place, mirrored = starts[first], True
    for bucket in range(first, last):
        run, stop = starts[bucket], starts[bucket + 1]
        for i in range(run, stop):
            if i + 1 < stop and keys[i + 1] == keys[i]:
                continue
            key = np.int64(keys[i])
            u[place] = bucket << packing.row_bits | key >> packing.column_bits
            v[place] = key & ((1 << packing.column_bits) - 1)
            if weights is not None:
                if run == i:
                    weights[place], mirrored = abs(weights[i]), False
                else:
                    weights[place], mirrored = _merged_weight(span(weights, run, i + 1), mirrored)
            place, run = place + 1, i + 1
    return place, mirrored


@compiled
def _merged_weight(weights: Array, mirrored: bool) -> tuple[float, bool]:
    """The sum of one edge's signed weights, to the same last bit as `building.merge` gives."""
    _sort_by_size(weights)
    mirrored = mirrored and _is_mirrored(weights)
    step = 1
    while step < len(weights):
        for i in range(0, len(weights) - step, 2 * step):
            weights[i] = abs(weights[i]) + abs(weights[i + step])
        step *= 2
    return weights[0], mirrored


@inlined
def _sort_by_size(weights: Array) -> None:
    """Shellsort, which needs no scratch space."""
    gap = len(weights)
    while gap > 1:
        gap = 1 if gap < 8 else gap * 5 // 11 | 1
        for i in range(gap, len(weights)):
            weight, at = weights[i], i
            while at >= gap and abs(weights[at - gap]) > abs(weight):
                weights[at] = weights[at - gap]
                at -= gap
            weights[at] = weight


@inlined
def _is_mirrored(weights: Array) -> bool:
    """Whether the negative weights match the positive ones, in order."""
    back, matched = 0, 0
    for weight in weights:
        if weight > 0:
            while back < len(weights) and weights[back] > 0:
                back += 1
            if back == len(weights) or abs(weight + weights[back]) > MIRROR_TOLERANCE * weight:
                return False
            back, matched = back + 1, matched + 2
    return matched == len(weights)


@kernel
def _count_ends(u: Array, v: Array, at_first: Array, at_second: Array) -> None:
    for i in range(len(u)):
        at_first[u[i]] += 1
        at_second[v[i]] += 1


@kernel
def _renumber(ranks: Array, u: Array, v: Array) -> None:
    for i in range(len(u)):
        u[i], v[i] = ranks[u[i]], ranks[v[i]]
