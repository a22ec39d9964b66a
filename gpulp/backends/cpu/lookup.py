"""Integer labels to node ids: through a table where they are dense, and a hash table otherwise."""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import inlined, kernel
from gpulp.backends.device import Device, Finder

# A table may have this many slots for each label.
TABLE_SLACK = 8


def finder(device: Device, labels: Array, ids: Array) -> Finder:
    lowest = int(labels[0])
    span = int(labels[-1]) - lowest + 1
    if span <= TABLE_SLACK * len(labels):
        # The extra slot answers for every label outside the span.
        table = np.full(span + 1, -1, np.int32)
        table[labels - lowest if span > len(labels) else slice(span)] = ids
        look_up, arguments = _look_up_table, (table, lowest)
    else:
        slots = np.full((2 << len(labels).bit_length(), 2), -1, np.int64)
        _fill_slots(slots, labels, ids)
        look_up, arguments = _look_up_slots, (slots,)

    def find(first: Array, second: Array) -> tuple[Array, Array, bool]:
        u, v = np.empty(len(first), np.int32), np.empty(len(first), np.int32)
        if len(u) <= device.block_elements:
            return u, v, look_up(*arguments, first, second, u, v)
        found = device.map(
            lambda part: look_up(*arguments, first[part], second[part], u[part], v[part]),
            device.blocks(len(u)),
        )
        return u, v, all(found)

    return find


@kernel
def bounds(values: Array) -> tuple[int, int]:
    low = high = values[0]
    for i in range(len(values)):
        low, high = min(low, values[i]), max(high, values[i])
    return low, high


@kernel
def mark(values: Array, lowest: int, present: Array) -> None:
    for i in range(len(values)):
        present[np.uint64(values[i] - lowest)] = True


@kernel
def _look_up_table(
    table: Array, lowest: int, first: Array, second: Array, u: Array, v: Array
) -> bool:
    outside = np.uint64(len(table) - 1)
    signs = 0
    for i in range(len(u)):
        a = table[min(np.uint64(first[i] - lowest), outside)]
        b = table[min(np.uint64(second[i] - lowest), outside)]
        u[i], v[i] = a, b
        signs |= a | b
    return signs >= 0


@inlined
def _slot_of(slots: Array, label: int) -> int:
    """The slot that holds (label, id), or the empty one where it would go."""
    mixed = np.uint64(label) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    slot = int(np.int64(mixed >> np.uint64(32))) & (len(slots) - 1)
    while slots[slot, 0] != label and slots[slot, 1] >= 0:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _fill_slots(slots: Array, labels: Array, ids: Array) -> None:
    for i in range(len(labels)):
        slot = _slot_of(slots, labels[i])
        slots[slot, 0], slots[slot, 1] = labels[i], ids[i]


@kernel
def _look_up_slots(slots: Array, first: Array, second: Array, u: Array, v: Array) -> bool:
    signs = 0
    for i in range(len(u)):
        u[i] = slots[_slot_of(slots, first[i]), 1]
        v[i] = slots[_slot_of(slots, second[i]), 1]
        signs |= u[i] | v[i]
    return signs >= 0
