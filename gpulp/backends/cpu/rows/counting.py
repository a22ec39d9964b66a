"""Counting the entries of a similarity against given levels, without storing any of them."""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    first_from,
    inlined,
    is_given,
    kernel,
    opaque,
    row,
    row_values,
    span,
)
from gpulp.backends.cpu.legs import Legs, path_value, score_of, share_of
from gpulp.backends.cpu.rows.leaders import key_of
from gpulp.backends.cpu.sums import (
    DENSE_PATHS,
    NEIGHBOUR,
    UNTOUCHED,
    add_row,
    is_untouched,
    list_touched,
    set_cells,
)

# Values that are cleared of zeros at a time.
BATCH = 1024
# The table that finds a score's place among the levels has about this many cells for each level.
CELLS_PER_LEVEL = 4
# A cell with more levels than this is bisected.
NEAR = 4
# A pair's longer row is marked if it is under this many times the other, and else bisected.
MARKED_RATIO = 32


class Levels(NamedTuple):
    """Rising rounded scores as integers, with a table on their leading bits."""

    keys: Array  # ends with NEAR keys above all others
    starts: Array  # for each cell, the first level in it or after it
    lowest: int  # the key at which cell 1 starts. Cell 0 has all below, the negative ones too.
    shift: int

    @staticmethod
    def of(levels: Array) -> "Levels":
        keys = ordered(levels.view(np.int64))
        positive = keys[keys > 0]
        lowest, highest = (int(positive[0]), int(positive[-1])) if len(positive) else (1, 1)
        shift = ((highest - lowest) // (CELLS_PER_LEVEL * len(keys) + 1024)).bit_length()
        edges = lowest + (np.arange(((highest - lowest) >> shift) + 2) << shift)
        starts = np.concatenate([[0], keys.searchsorted(edges), [len(keys)]]).astype(np.uint32)
        return Levels(np.append(keys, [np.iinfo(np.int64).max] * NEAR), starts, lowest, shift)

    def slots(self, values: Array) -> Array:
        counts = np.zeros(2 * (len(self.keys) - NEAR) + 1, np.int64)
        _count_values(self, values, np.empty(BATCH), np.empty(BATCH, np.uint64), counts)
        return counts


def ordered(bits: Array) -> Array:
    """The bits of floats, changed so that negative ones also order as integers do."""
    return bits ^ (bits >> 63 & (1 << 63) - 1)


_ordered = inlined(ordered)


@kernel
def score_pairs(legs: Legs, u: Array, v: Array, marks: Array, out: Array) -> None:
    """The scores from u to v, by the very additions that `count` makes for them."""
    for i in range(len(u)):
        inner, back = row(legs.first, u[i]), row(legs.last, v[i])
        longer, shorter = (inner, back) if len(inner) > len(back) else (back, inner)
        marked, total = len(longer) < MARKED_RATIO * len(shorter), 0.0
        edges, values = row_values(legs.first, u[i]), row_values(legs.last, v[i])
        if marked:
            set_cells(marks, longer, 1)
        for k in range(len(shorter) - 1, -1, -1):
            z = shorter[k]
            hit = marks[z] if marked else longer[min(first_from(longer, z), len(longer) - 1)] == z
            if not is_given(edges):
                total += legs.weight[z] * opaque(np.int64(hit))
            elif hit:
                share = share_of(legs.weight[z], legs.minima, edges, first_from(inner, z))
                total += path_value(share, values, first_from(back, z))
        if marked:
            set_cells(marks, longer, 0)
        if total:
            out[i] = score_of(legs, u[i], v[i], total)


@kernel
def count(
    legs: Legs,
    once: bool,
    path_counts: Array,
    levels: Levels,
    start: int,
    stop: int,
    cursors: Array,
    sums: Array,
    touched: Array,
    counts: Array,
) -> None:
    """Count the non-zero scores of non-edges from the sources start..stop; if `once`, to lower ids.

    `cursors` remembers, for each row, a place that no source from `start` on comes before.
    """
    for source in range(start, stop):
        inner, edges = row(legs.first, source), row_values(legs.first, source)
        reached, n_targets = 0, source if once else len(sums)
        listing = path_counts[source] < DENSE_PATHS * n_targets
        set_cells(sums, row(legs.edges, source), NEIGHBOUR)
        sums[source] = NEIGHBOUR
        for k in range(len(inner) - 1, -1, -1):
            z = inner[k]
            if not legs.weight[z]:
                continue
            nodes, share = row(legs.second, z), share_of(legs.weight[z], legs.minima, edges, k)
            if once:
                place = np.int64(cursors[z])
                if place >= len(nodes) or nodes[place] != source:
                    place = first_from(nodes, source)
                cursors[z], nodes = place + 1, span(nodes, 0, place)
            if k or legs.divided or is_given(edges):
                values = row_values(legs.second, z)
                reached = add_row(sums, nodes, values, share, listing, touched, reached)
            else:
                counts[_slot(levels, share[0])] += _add_where_touched(sums, nodes, share[0])
        if not listing:
            reached = list_touched(sums, n_targets, touched)
        for node in span(touched, 0, reached):
            score = score_of(legs, source, node, sums[node])
            sums[node] = UNTOUCHED
            counts[np.uint64(_slot(levels, score))] += score != 0
        set_cells(sums, row(legs.edges, source), UNTOUCHED)
        sums[source] = UNTOUCHED


@inlined
def _add_where_touched(sums: Array, nodes: Array, share: float) -> int:
    """Add the last and longest row. Its other nodes all score `share`, so they are only counted."""
    others = 0
    for node in nodes:
        before = sums[node]
        others += is_untouched(before)
        sums[node] = before + (UNTOUCHED if is_untouched(before) else share)
    return others


@kernel
def _count_values(levels: Levels, values: Array, batch: Array, slots: Array, counts: Array) -> None:
    for start in range(0, len(values), len(batch)):
        size = 0
        for value in span(values, start, min(start + len(batch), len(values))):
            batch[np.uint64(size)] = value
            size += value != 0
        for i in range(size):
            slots[i] = _slot(levels, batch[i])
        for slot in span(slots, 0, size):
            counts[slot] += 1


@inlined
def _slot(levels: Levels, score: float) -> int:
    key = _ordered(key_of(score))
    cell = min(max(((max(key, 0) - levels.lowest) >> levels.shift) + 1, 0), len(levels.starts) - 2)
    place, stop = (
        np.int64(levels.starts[np.uint64(cell)]),
        np.int64(levels.starts[np.uint64(cell + 1)]),
    )
    if stop - place > NEAR:
        place += first_from(span(levels.keys, place, stop), key)
    else:
        near = span(levels.keys, place, place + NEAR)
        for i in range(NEAR):
            place += opaque(np.int64(near[i] < key))
    return 2 * place + (levels.keys[np.uint64(place)] == key)
