"""From an edge list to ranked CSR, without a random write for each entry.

Entries are dealt into buckets of consecutive rows, each as one integer that packs its row within
the bucket and its column. A bucket fits the cache, and NumPy's vectorised sort orders it. One round
merges repeats and finds the degrees; a second lays out both directions under the new ids.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Adjacency, Array
from gpulp.backends.cpu.grouping import counts_to_cursors
from gpulp.backends.cpu.jit import inlined, kernel
from gpulp.backends.device import Device

BUCKET_BITS = 9
# Keys of 32 bits sort twice as fast, and are worth up to this many bits' worth of buckets.
NARROW_BUCKET_BITS = 12
# Each thread counts degrees in an array of its own.
MAX_PARTS = 8


class Packing(NamedTuple):
    row_bits: int
    column_bits: int


def build(device: Device, u: Array, v: Array, n_nodes: int) -> tuple[Adjacency, Array, int]:
    """Implements `Device.build`, overwriting `u` and `v`."""
    size = -(-len(u) // min(device.workers(), MAX_PARTS))
    u, v = u.view(np.uint32), v.view(np.uint32)
    packing = _packing(n_nodes)
    keys, starts = _sorted_buckets(device, u, v, device.blocks(len(u), size), packing, False)
    loops = len(u) - len(keys)

    def merge(buckets: slice) -> tuple[slice, Array]:
        degrees = np.zeros(n_nodes, np.int32)
        stop = _merge_repeats(keys, starts, buckets.start, buckets.stop, packing, u, v, degrees)
        return slice(starts[buckets.start], stop), degrees

    parts, degrees = zip(*device.map(merge, device.batches(np.diff(starts), size)), strict=True)
    keys = None
    ranks, indptr = device.rank(sum(degrees))
    device.map(lambda part: _renumber(ranks, u[part], v[part]), parts)
    keys, _ = _sorted_buckets(device, u, v, list(parts), packing, True)
    indices = keys if keys.dtype == np.uint32 else np.empty(len(keys), np.uint32)
    mask = keys.dtype.type((1 << packing.column_bits) - 1)
    device.map(
        lambda part: np.bitwise_and(keys[part], mask, out=indices[part], casting="unsafe"),
        device.blocks(len(keys)),
    )
    return Adjacency(indptr, indices.view(np.int32)), ranks, loops


def _packing(n_nodes: int) -> Packing:
    bits = (n_nodes - 1).bit_length()
    row_bits = max(0, bits - BUCKET_BITS)
    if 2 * bits - 32 <= NARROW_BUCKET_BITS:
        row_bits = min(row_bits, 32 - bits)
    return Packing(row_bits, bits)


def _sorted_buckets(
    device: Device, u: Array, v: Array, parts: list[slice], packing: Packing, mirrored: bool
) -> tuple[Array, Array]:
    """The sorted keys of the edges in `parts`, and where each bucket starts."""
    cursors = np.zeros((len(parts), 1 << packing.column_bits - packing.row_bits), np.int64)
    tasks = list(zip(parts, cursors, strict=True))
    device.map(lambda task: _count(u[task[0]], v[task[0]], packing, mirrored, task[1]), tasks)
    starts = counts_to_cursors(cursors)
    keys = np.empty(starts[-1], np.uint32 if sum(packing) <= 32 else np.uint64)
    device.map(lambda task: _deal(u[task[0]], v[task[0]], packing, mirrored, task[1], keys), tasks)
    device.map(np.ndarray.sort, np.split(keys, starts[1:-1]))
    return keys, starts


@kernel
def _count(u: Array, v: Array, packing: Packing, mirrored: bool, counts: Array) -> None:
    for i in range(len(u)):
        if u[i] != v[i]:
            counts[min(u[i], v[i]) >> packing.row_bits] += 1
            if mirrored:
                counts[max(u[i], v[i]) >> packing.row_bits] += 1


@inlined
def _put(row: int, column: int, packing: Packing, cursors: Array, keys: Array) -> None:
    bucket = row >> packing.row_bits
    place = cursors[bucket]
    keys[place] = (row - (bucket << packing.row_bits)) << packing.column_bits | column
    cursors[bucket] = place + 1


@kernel
def _deal(
    u: Array, v: Array, packing: Packing, mirrored: bool, cursors: Array, keys: Array
) -> None:
    for i in range(len(u)):
        low, high = np.int64(min(u[i], v[i])), np.int64(max(u[i], v[i]))
        if low != high:
            _put(low, high, packing, cursors, keys)
            if mirrored:
                _put(high, low, packing, cursors, keys)


@kernel
def _merge_repeats(
    keys: Array,
    starts: Array,
    first: int,
    last: int,
    packing: Packing,
    u: Array,
    v: Array,
    degrees: Array,
) -> int:
    """Unpack each distinct key of some buckets into u and v. Returns where they end."""
    place = starts[first]
    for bucket in range(first, last):
        previous = np.int64(-1)
        for packed in keys[starts[bucket] : starts[bucket + 1]]:
            key = np.int64(packed)
            if key != previous:
                low = bucket << packing.row_bits | key >> packing.column_bits
                high = key & ((1 << packing.column_bits) - 1)
                u[place], v[place] = low, high
                degrees[low] += 1
                degrees[high] += 1
                place += 1
            previous = key
    return place


@kernel
def _renumber(ranks: Array, u: Array, v: Array) -> None:
    for i in range(len(u)):
        u[i], v[i] = ranks[u[i]], ranks[v[i]]
