"""Kernels on text: reading integers, copying cells, and numbering labels.

Numbering goes through a hash table whose places are fetched ahead.
Each distinct label has a record in a pool of words: its number and length, and then its bytes,
padded with zeros. A slot holds the top of a hash above a record's place, and is 0 if empty.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import address_of, inlined, kernel, opaque, prefetch, span
from gpulp.backends.cpu.sorting import by_digits, digit_counts
from gpulp.backends.cpu.threads import interruptible

PLACE = np.uint64((1 << 40) - 1)
LENGTH = np.uint64((1 << 32) - 1)
# How many cells ahead a record is fetched. Its slot is fetched as far again.
AHEAD = 8
# Up to this many labels are sorted by insertion.
FEW_LABELS = 32
# Up to this many cells, a table starts with room for most. Growing costs more than the zeros.
FIRST_ROOM = 1 << 19


class Numbering:
    """Numbers labels in the order in which they first come."""

    def __init__(self, n_cells: int) -> None:
        self._slots = np.zeros(2 << min(n_cells, FIRST_ROOM - 1).bit_length(), np.uint64)
        self._pool = np.empty(4 * len(self._slots), np.uint64)
        self.count, self._used = 0, 1

    def add(self, offsets: Array, data: Array, numbers: Array) -> None:
        """Write each cell's number, giving a new label the next."""
        words = self._used + 2 * len(numbers) + (offsets[-1] - offsets[0]) // 8
        if words > len(self._pool):
            old, self._pool = self._pool, np.empty(2 * words, np.uint64)
            self._pool[: self._used] = old[: self._used]
        if (room := 2 * (self.count + len(numbers))) > len(self._slots):
            self._slots = np.zeros(1 << room.bit_length(), np.uint64)
            _refill(self._slots, self._pool, self._used)
        self.count, self._used = self._number(offsets, data, numbers, True)

    def find(self, offsets: Array, data: Array, numbers: Array) -> None:
        """Write each cell's number, or -1."""
        self._number(offsets, data, numbers, False)

    def _number(self, offsets: Array, data: Array, numbers: Array, adds: bool) -> tuple[int, int]:
        table = self._slots, self._pool, self.count, self._used
        return _number(*table, offsets, data, np.empty(len(numbers), np.uint64), numbers, adds)

    def in_order(self) -> tuple[Array, Array, Array]:
        """The offsets and bytes of the sorted labels, and the position of each number.

        It uses up the table.
        """
        room = self._slots if len(self._slots) >= 4 * self.count else np.empty(4 * self.count, "u8")
        del self._slots
        records, keys, *others = room[: 4 * self.count].reshape(4, -1)
        waiting = np.empty((self.count // 2 + 1, 3), np.int64)
        offsets, positions = np.zeros(self.count + 1, np.int64), np.empty(self.count, np.int32)
        data = np.empty(8 * self._used, np.uint8)
        scratch, results = (
            (records, keys, *others, digit_counts(), waiting),
            (offsets, data, positions),
        )
        interruptible(lambda: _sort(self._pool, *scratch, *results))
        return offsets, data[: offsets[-1]], positions


@inlined
def _word(data: Array, start: int, stop: int) -> int:
    """Up to eight bytes from `start`, of which there is at least one."""
    count = np.uint64(min(stop - start, 8))
    if start + 8 <= len(data):
        return _load(data, start) & ~np.uint64(0) >> np.uint64(64) - np.uint64(8) * count
    word = np.uint64(0)
    while start < stop:
        word, stop = word << np.uint64(8) | data[np.uint64(stop - 1)], opaque(stop - 1)
    return word


@inlined
def _mixed(value: int, word: int) -> int:
    value = (value ^ word) * np.uint64(0x9E3779B97F4A7C15)
    value = (value ^ value >> np.uint64(32)) * np.uint64(0xD6E8FEB86659FD93)
    return value ^ value >> np.uint64(32)


@inlined
def _n_words(header: int) -> int:
    return np.int64(header & LENGTH) + 7 >> 3


@kernel
def _number(
    slots: Array,
    pool: Array,
    count: int,
    used: int,
    offsets: Array,
    data: Array,
    hashes: Array,
    numbers: Array,
    adds: bool,
) -> tuple[int, int]:
    mask, last = np.uint64(len(slots) - 1), len(numbers) - 1
    for i in range(len(numbers)):
        start, stop = offsets[i], offsets[np.uint64(i + 1)]
        value = np.uint64(stop - start) << np.uint64(56)
        while start < stop:
            value, start = _mixed(value, _word(data, start, stop)), opaque(start + 8)
        hashes[i] = value
    for i in range(len(numbers)):
        prefetch(slots, hashes[np.uint64(min(i + 2 * AHEAD, last))] & mask)
        prefetch(pool, slots[hashes[np.uint64(min(i + AHEAD, last))] & mask] & PLACE)
        start, stop, at = offsets[i], offsets[np.uint64(i + 1)], hashes[i] & mask
        top = hashes[i] & ~PLACE
        while slots[at] and not (
            slots[at] & ~PLACE == top and _holds(pool, slots[at] & PLACE, data, start, stop)
        ):
            at = at + np.uint64(1) & mask
        if slots[at]:
            numbers[i] = pool[slots[at] & PLACE] >> np.uint64(32)
        elif adds:
            slots[at], numbers[i] = top | np.uint64(used), count
            pool[np.uint64(used)], count, used = count << 32 | stop - start, count + 1, used + 1
            while start < stop:
                pool[np.uint64(used)] = _word(data, start, stop)
                used, start = used + 1, opaque(start + 8)
        else:
            numbers[i] = -1
    return count, used


@inlined
def _holds(pool: Array, record: int, data: Array, start: int, stop: int) -> bool:
    is_same = pool[record] & LENGTH == np.uint64(stop - start)
    while is_same and start < stop:
        record += np.uint64(1)
        is_same, start = pool[record] == _word(data, start, stop), opaque(start + 8)
    return is_same


@kernel
def _refill(slots: Array, pool: Array, used: int) -> None:
    mask, record = np.uint64(len(slots) - 1), 1
    while record < used:
        value, stop = pool[record] << np.uint64(56), record + 1 + _n_words(pool[record])
        for word in span(pool, record + 1, stop):
            value = _mixed(value, word)
        at = value & mask
        while slots[at]:
            at = at + np.uint64(1) & mask
        slots[at], record = value & ~PLACE | np.uint64(record), stop


@kernel
def _sort(
    pool: Array,
    records: Array,
    keys: Array,
    other_keys: Array,
    other_records: Array,
    counts: Array,
    waiting: Array,
    offsets: Array,
    data: Array,
    positions: Array,
) -> None:
    """List the records by their first words, then those that tie by their second, and so on."""
    record = 1
    for i in range(len(records)):
        records[i], record = record, record + 1 + _n_words(pool[record])
    waiting[0, 0], waiting[0, 1], waiting[0, 2], top = 0, len(records), 1, len(records) > 1
    while top:
        top -= 1
        first, last, depth = waiting[top, 0], waiting[top, 1], waiting[top, 2]
        own, own_keys = span(records, first, last), span(keys, first, last)
        varying = _read_keys(pool, own, depth, own_keys)
        if len(own) <= FEW_LABELS:
            _by_insertion(own_keys, own)
        else:
            room = span(other_keys, 0, len(own)), span(other_records, 0, len(own))
            by_digits(own_keys, own, varying, room[0], room[1], counts)
        for i in range(first + 1, last + 1):
            if i == last or keys[np.uint64(i)] != keys[np.uint64(first)]:
                if i - first > 1:
                    waiting[top, 0], waiting[top, 1], waiting[top, 2] = first, i, depth + 1
                    top += 1
                first = i
    _unpack(pool, records, offsets, data, positions)


@inlined
def _read_keys(pool: Array, records: Array, depth: int, keys: Array) -> int:
    """Each label's word, or once all have ended its length. Returns the bits that vary."""
    goes_on, varying = False, np.uint64(0)
    for i in range(len(records)):
        has_word = depth <= _n_words(pool[records[i]])
        keys[i] = _swapped(pool[records[i] + np.uint64(depth)]) if has_word else np.uint64(0)
        goes_on |= has_word
    for i in range(len(records)):
        if not goes_on:
            keys[i] = pool[records[i]] & LENGTH
        varying |= keys[i] ^ keys[0]
    return varying


@inlined
def _by_insertion(keys: Array, values: Array) -> None:
    for i in range(1, len(keys)):
        key, value, at = keys[i], values[i], i
        while at and keys[at - 1] > key:
            keys[at], values[at], at = keys[at - 1], values[at - 1], at - 1
        keys[at], values[at] = key, value


@inlined
def _unpack(pool: Array, records: Array, offsets: Array, data: Array, positions: Array) -> None:
    start = 0
    for i in range(len(records)):
        prefetch(pool, records[np.uint64(min(i + 2 * AHEAD, len(records) - 1))])
        record, header = records[i], pool[records[i]]
        stop = start + np.int64(header & LENGTH)
        while start < stop:
            record += np.uint64(1)
            _store(data, start, pool[record])
            start = opaque(start + 8)
        positions[header >> np.uint64(32)], offsets[np.uint64(i + 1)], start = i, stop, stop


@kernel
def total_length(offsets: Array, rows: Array) -> int:
    total = 0
    for row in rows:
        total += offsets[np.uint64(row + 1)] - offsets[np.uint64(row)]
    return total


@kernel
def copy_cells(offsets: Array, data: Array, rows: Array, ends: Array, copies: Array) -> None:
    """`copies` has eight bytes to spare, and `ends` starts with its 0."""
    place = ends[0] = 0
    for i in range(len(rows)):
        start, stop = offsets[np.uint64(rows[i])], offsets[np.uint64(rows[i] + 1)]
        shift = place - start
        while start < stop:
            _store(copies, start + shift, _word(data, start, stop))
            start = opaque(start + 8)
        place = ends[np.uint64(i + 1)] = stop + shift


@kernel
def parse_integers(offsets: Array, data: Array, integers: Array) -> bool:
    """Whether each cell is an int64 as Python would write it."""
    faults = np.uint64(0)
    for i in range(len(integers)):
        start, stop = offsets[i], offsets[np.uint64(i + 1)]
        if 0 < stop - start <= 8 and start + 8 <= len(data) and data[np.uint64(start)] > ord("0"):
            integers[i], fault = _digits(_load(data, start), stop - start)
        else:
            integers[i], fault = _any_integer(data, start, stop)
        faults |= fault
    return not faults


@inlined
def _any_integer(data: Array, start: int, stop: int) -> tuple[int, int]:
    """A cell's value, and a word that is not 0 if it has none."""
    is_negative = start < stop and data[np.uint64(start)] == ord("-")
    is_short, start = stop - start == 1, start + is_negative
    size = faults = np.uint64(0)
    if not 0 < stop - start < 20 or (data[np.uint64(start)] == ord("0") and not is_short):
        return size, np.uint64(1)
    while start < stop:
        count = (stop - start - 1 & 7) + 1
        value, fault = _digits(_word(data, start, start + count), count)
        size, faults, start = size * np.uint64(10**8) + value, faults | fault, start + count
    is_beyond = size > np.uint64(2**63 - 1) + np.uint64(is_negative)
    return np.uint64(0) - size if is_negative else size, faults | np.uint64(is_beyond)


@inlined
def _digits(word: int, count: int) -> tuple[int, int]:
    """The number in a word's first bytes, and a word that is not 0 unless they are all digits."""
    word = (word ^ np.uint64(0x3030303030303030)) << np.uint64(64 - 8 * count)
    fault = (word + np.uint64(0x7676767676767676) | word) & np.uint64(0x8080808080808080)
    word = word * np.uint64(10) + (word >> np.uint64(8)) & np.uint64(0x00FF00FF00FF00FF)
    word = word * np.uint64(100) + (word >> np.uint64(16)) & np.uint64(0x0000FFFF0000FFFF)
    return word * np.uint64(10_000) + (word >> np.uint64(32)) & np.uint64(0xFFFFFFFF), fault


def _word_address(context: Any, builder: Any, data: Any, arguments: Any) -> Any:
    address = address_of(context, builder, data, *arguments[:2])
    return builder.bitcast(address, ir.IntType(64).as_pointer())


@intrinsic
def _load(typing: Any, data: Any, start: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_word_address(context, builder, data, arguments), align=1)

    return types.uint64(data, types.intp), generate


@intrinsic
def _store(typing: Any, data: Any, start: Any, word: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _word_address(context, builder, data, arguments), align=1)
        return context.get_dummy_value()

    return types.void(data, types.intp, types.uint64), generate


@intrinsic
def _swapped(typing: Any, word: Any) -> Any:
    """A word with its first byte on top, so that it sorts as text does."""
    return types.uint64(types.uint64), lambda context, builder, _, words: builder.bswap(*words)
