"""Dense blocks: products with them, and rows of a similarity as one.

Holding a strip of sums in registers makes the product three times as fast as SciPy's, and it needs
no float64 copy of the graph.
"""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    Rows,
    inlined,
    kernel,
    opaque,
    row,
    row_values,
)
from gpulp.backends.cpu.legs import Legs, path_value, score_of, share_of
from gpulp.backends.cpu.vectors import QUAD, load, scaled, store

STRIP = 4 * QUAD


def times(rows: Rows, block: Array) -> Array:
    """A CSR matrix times a dense vector or matrix."""
    n_rows, width = len(rows.indptr) - 1, block.shape[1] if block.ndim == 2 else 1
    if width == 1:
        sums = np.empty(n_rows)
        _times_vector(rows, np.ascontiguousarray(block, np.float64).ravel(), sums)
        return sums[:, None] if block.ndim == 2 else sums
    if not block.size:
        return np.zeros((n_rows, width))
    if width < QUAD:
        return np.stack([times(rows, column) for column in block.T], axis=1)
    if width % STRIP:
        padded = np.hstack([block, np.zeros((len(block), -width % STRIP))])
        return times(rows, padded)[:, :width].copy()
    quads, out = (
        np.ascontiguousarray(block).reshape(len(block), -1, QUAD),
        np.empty((n_rows, width)),
    )
    _times_block(rows, quads, np.zeros((1, 1, QUAD)), out)
    return out


def similarity_columns(legs: Legs, sources: Array) -> Array:
    block = np.zeros((len(legs.weight), len(sources)))
    _add_paths(legs, sources, block)
    return block


@inlined
def _weighted(value: float, data: Array | None, entry: int) -> float:
    return value if data is None else scaled(value, data[entry])


@kernel
def _times_vector(rows: Rows, values: Array, sums: Array) -> None:
    for node in range(len(sums)):
        total, entry = 0.0, np.int64(rows.indptr[node])
        while entry < rows.indptr[node + 1]:
            total += _weighted(values[rows.indices[np.uint64(entry)]], rows.values, entry)
            entry = opaque(entry + 1)
        sums[node] = total


@kernel
def _times_block(rows: Rows, quads: Array, zeros: Array, out: Array) -> None:
    per_row = quads.shape[1]
    for node in range(len(out)):
        for strip in range(0, per_row, 4):
            s0 = s1 = s2 = s3 = load(zeros, 0)
            entry = np.int64(rows.indptr[node])
            while entry < rows.indptr[node + 1]:
                at = rows.indices[np.uint64(entry)] * per_row + strip
                s0 = s0 + _weighted(load(quads, at), rows.values, entry)
                s1 = s1 + _weighted(load(quads, at + 1), rows.values, entry)
                s2 = s2 + _weighted(load(quads, at + 2), rows.values, entry)
                s3 = s3 + _weighted(load(quads, at + 3), rows.values, entry)
                entry = opaque(entry + 1)
            at = node * per_row + strip
            store(out, at, s0)
            store(out, at + 1, s1)
            store(out, at + 2, s2)
            store(out, at + 3, s3)


@kernel
def _add_paths(legs: Legs, sources: Array, block: Array) -> None:
    for column in range(len(sources)):
        inner, edges = row(legs.first, sources[column]), row_values(legs.first, sources[column])
        for i, z in enumerate(inner):
            share, values = (
                share_of(legs.weight[z], legs.minima, edges, i),
                row_values(legs.second, z),
            )
            for j, node in enumerate(row(legs.second, z)):
                block[node, column] += path_value(share, values, j)
    for node in range(len(block) if legs.divided else 0):
        for column in range(len(sources)):
            if block[node, column]:
                block[node, column] = score_of(legs, sources[column], node, block[node, column])
