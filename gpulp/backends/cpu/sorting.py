"""Sorting inside kernels. Unlike NumPy's, it carries values along and has no cost for each call."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    Rows,
    address_of,
    compiled,
    inlined,
    kernel,
    lowest_bit,
    opaque,
    row,
    row_values,
    span,
)
from gpulp.backends.cpu.vectors import count_bits

# Ids that are compared at once.
LANES = 8
# A word has a bit for each id of a short row.
SHORT_ROW = 64
MAX_DIGIT_BITS = 11


def digit_counts() -> Array:
    """Scratch for `by_digits`."""
    return np.empty(1 << MAX_DIGIT_BITS, np.uint64)


def sort_rows(rows: Rows, first: int, last: int, n_columns: int) -> None:
    """Sort some rows in place."""
    start, stop = int(rows.indptr[first]), int(rows.indptr[last])
    ids = np.empty(stop - start + LANES, np.uint32)
    ids[:-LANES] = rows.indices[start:stop]
    values = None if rows.values is None else rows.values[start:stop].copy()
    varying = np.uint64((1 << (n_columns - 1).bit_length()) - 1)
    _sort_rows(rows, first, last, varying, ids, values, digit_counts())


@kernel
def _sort_rows(
    rows: Rows, first: int, last: int, varying: int, ids: Array, values: Array, counts: Array
) -> None:
    stop = 0
    for node in range(first, last):
        to_ids, to_values = row(rows, node), row_values(rows, node)
        start, stop = stop, stop + len(to_ids)
        own_ids, own_values = span(ids, start, stop), span(values, start, stop)
        if len(to_ids) > SHORT_ROW:
            by_digits(to_ids, to_values, varying, own_ids, own_values, counts)
        else:
            _by_places(own_ids, own_values, to_ids, to_values)


@inlined
def _by_places(ids: Array, values: Array | None, to_ids: Array, to_values: Array | None) -> None:
    """Each id's place is the count of those below it, which takes no branch."""
    free, i = ~np.uint64(0), 0
    while i < len(ids):
        key = ids[np.uint64(i)]
        below, start = _below(ids, 0, key), LANES
        while start < len(ids):
            below |= _below(ids, start, key) << np.uint64(start)
            start = opaque(start + LANES)
        count = count_bits(below << np.uint64(SHORT_ROW - len(ids)))
        places = free & ~np.uint64(0) << np.uint64(count)  # An equal id may have come before.
        free ^= places & ~(places - np.uint64(1))
        _put(to_ids, lowest_bit(places), key)
        _put(to_values, lowest_bit(places), _get(values, i))
        i = opaque(i + 1)


@compiled
def by_digits(
    keys: Array, values: Array, varying: int, other_keys: Array, other_values: Array, counts: Array
) -> None:
    """A radix sort of unsigned keys that differ only in the `varying` bits.

    The other arrays are scratch of the same length.
    """
    widest, bits = 4, count_bits(varying)
    while widest < MAX_DIGIT_BITS and len(keys) >> widest:
        widest += 1
    passes = max(1, (bits + widest - 1) // widest)
    counts, is_moved = span(counts, 0, 1 << (bits + passes - 1) // passes), False
    while varying:
        shift = np.uint64(lowest_bit(varying))
        _deal(keys, values, shift, counts, other_keys, other_values)
        keys, other_keys = other_keys, keys
        values, other_values = other_values, values
        varying &= ~(np.uint64(len(counts) - 1) << shift)
        is_moved = not is_moved
    for i in range(len(keys) if is_moved else 0):
        other_keys[i] = keys[i]
        _put(other_values, i, _get(values, i))


@inlined
def _deal(
    keys: Array, values: Array | None, shift: int, counts: Array, to_keys: Array, to_values: Array
) -> None:
    mask, total = np.uint64(len(counts) - 1), np.uint64(0)
    for digit in range(len(counts)):
        counts[digit] = 0
    for i in range(len(keys)):
        counts[keys[i] >> shift & mask] += np.uint64(1)
    for digit in range(len(counts)):
        counts[digit], total = total, total + counts[digit]
    for i in range(len(keys)):
        key = keys[i]
        place = counts[key >> shift & mask]
        counts[key >> shift & mask], to_keys[place] = place + np.uint64(1), key
        _put(to_values, place, _get(values, i))


@inlined
def _get(values: Array | None, place: int) -> float:
    return 0 if values is None else values[np.uint64(place)]


@inlined
def _put(values: Array | None, place: int, value: float) -> None:
    if values is not None:
        values[np.uint64(place)] = value


@intrinsic
def _below(typing: Any, ids: Any, start: Any, key: Any) -> Any:
    """Which of LANES ids from `start` are less than the key, as bits."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(word := ir.IntType(32), LANES)
        address = address_of(context, builder, ids, *arguments[:2])
        found = builder.load(builder.bitcast(address, vector.as_pointer()), align=4)
        first = builder.insert_element(vector(None), arguments[2], word(0))
        flags = builder.icmp_signed("<", found, builder.shuffle_vector(first, first, vector(None)))
        return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))

    return types.uint64(ids, types.intp, types.uint32), generate
