"""Products of a dense graph without weights and a dense block.

The block goes by bands of rows that fit the first-level cache. The graph is stored again to match:
band by band, a byte for each entry, and two rows side by side, which keeps both adders busy. The
additions are those of `products.times`, in the same order.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, inlined, kernel, opaque
from gpulp.backends.cpu.products import STRIP
from gpulp.backends.cpu.searches.lanes import aligned_empty, aligned_zeros
from gpulp.backends.cpu.vectors import QUAD, load, store
from gpulp.stopping import checkpoint

# The rows in a band. One more holds zeros, and pads the shorter of two rows of the graph.
BAND = 192
# A graph is dense if its mean row has this many entries in a band.
LEAST_ENTRIES = 6
# A narrower block goes faster column by column.
LEAST_WIDTH = 4


class Bands(NamedTuple):
    starts: Array  # by band and couple of rows, and one more: where their entries start
    entries: Array  # uint16: a byte for either row

    @staticmethod
    def of(rows: Rows) -> "Bands | None":
        n_nodes = len(rows.indptr) - 1
        if rows.values is not None or len(rows.indices) * BAND <= LEAST_ENTRIES * n_nodes**2:
            return None
        starts = np.empty((-(-n_nodes // BAND), -(-n_nodes // 2) + 1), np.int64)
        entries = np.empty((len(rows.indices), 2), np.uint8)
        _lay_out(rows, rows.indptr[:-1].copy(), starts, entries)
        return Bands(starts, entries.view("<u2")[: starts[-1, -1], 0].astype(np.uint16))

    def times(self, block: Array, first: int) -> Array:
        """Implements `Backend.times`."""
        checkpoint()
        width, skipped = block.shape[1], first // 2
        if width % STRIP:
            padded = np.hstack([block, np.zeros((len(block), -width % STRIP))])
            return self.times(padded, first)[:, :width].copy()
        shape = -1, width // QUAD, QUAD
        out = aligned_empty((2 * (self.starts.shape[1] - 1 - skipped), width), np.float64)
        band = aligned_zeros((BAND + 1, STRIP // QUAD, QUAD), np.float64)
        _times(self, np.ascontiguousarray(block).reshape(shape), skipped, band, out.reshape(shape))
        return out[first % 2 :][: len(block) - first]


@kernel
def _lay_out(rows: Rows, cursors: Array, starts: Array, entries: Array) -> None:
    count = 0
    for band in range(len(starts)):
        for couple in range(starts.shape[1] - 1):
            starts[band, couple] = start = count
            left = _copy_band(rows, cursors, 2 * couple, band * BAND, entries, start)
            right = _copy_band(rows, cursors, 2 * couple + 1, band * BAND, entries, start)
            count = max(left, right)
            for place in range(min(left, right), count):
                entries[place, np.int64(right < left)] = BAND
        starts[band, -1] = count


@inlined
def _copy_band(rows: Rows, cursors: Array, node: int, low: int, entries: Array, to: int) -> int:
    if node < len(cursors):
        entry, stop = np.int64(cursors[node]), rows.indptr[node + 1]
        while entry < stop and rows.indices[np.uint64(entry)] < low + BAND:
            entries[np.uint64(to), np.uint64(node & 1)] = rows.indices[np.uint64(entry)] - low
            entry, to = entry + 1, to + 1
        cursors[node] = entry
    return to


@kernel
def _times(bands: Bands, quads: Array, skipped: int, band: Array, out: Array) -> None:
    per_row, entries, zero = quads.shape[1], bands.entries, load(band, 4 * BAND)
    for strip in range(0, per_row, 4):
        for number in range(len(bands.starts)):
            low = number * BAND
            for at in range(4 * min(BAND, len(quads) - low)):
                store(band, at, load(quads, (low + (at >> 2)) * per_row + strip + (at & 3)))
            for couple in range(len(out) // 2):
                a, b = 2 * couple * per_row + strip, (2 * couple + 1) * per_row + strip
                left = _strip_at(out, a) if number else (zero, zero, zero, zero)
                right = _strip_at(out, b) if number else (zero, zero, zero, zero)
                place = bands.starts[number, np.uint64(skipped + couple)]
                stop = bands.starts[number, np.uint64(skipped + couple + 1)]
                while place < stop:
                    both, place = entries[np.uint64(place)], opaque(place + 1)
                    left = _plus(left, _strip_at(band, 4 * (both & 0xFF)))
                    right = _plus(right, _strip_at(band, 4 * (both >> 8)))
                _put_strip(out, a, left)
                _put_strip(out, b, right)


@inlined
def _strip_at(quads: Array, at: int) -> tuple[float, ...]:
    return load(quads, at), load(quads, at + 1), load(quads, at + 2), load(quads, at + 3)


@inlined
def _plus(a: tuple[float, ...], b: tuple[float, ...]) -> tuple[float, ...]:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@inlined
def _put_strip(quads: Array, at: int, strip: tuple[float, ...]) -> None:
    store(quads, at, strip[0])
    store(quads, at + 1, strip[1])
    store(quads, at + 2, strip[2])
    store(quads, at + 3, strip[3])
