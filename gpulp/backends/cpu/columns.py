"""Steps on a dense block with a column for each source, each in one pass and in place."""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import ROUNDING_NOISE
from gpulp.backends.cpu.jit import Rows, kernel, row, row_values, value_at


@kernel
def add_neighbours(rows: Rows, block: Array, sources: Array, weight: Array | None) -> None:
    for column, source in enumerate(sources):
        edges = row_values(rows, source)
        for i, node in enumerate(row(rows, source)):
            block[node, np.uint64(column)] += value_at(weight, node) * value_at(edges, i)


@kernel
def clear_neighbours(rows: Rows, block: Array, sources: Array, first: int, later: bool) -> None:
    last = first
    for column, source in enumerate(sources):
        block[source - first, column], last = 0.0, max(last, source)
        for node in row(rows, source):
            if node >= first:
                block[np.uint64(node - first), np.uint64(column)] = 0.0
    for place in range(last - first if later else 0):
        for column in range(len(sources)):
            block[place, column] = 0.0 if first + place < sources[column] else block[place, column]


@kernel
def scale_rows(block: Array, weight: Array, plus: Array | None) -> None:
    for node in range(len(block)):
        by = weight[node]
        for column in range(block.shape[1]):
            scaled = block[node, column] * by
            block[node, column] = scaled if plus is None else scaled + plus[node, column]


@kernel
def take_out(product: Array, block: Array, diagonal: Array) -> None:
    for node in range(len(block)):
        by = diagonal[node]
        for column in range(block.shape[1]):
            part = block[node, column] * by
            left = product[node, column] - part
            product[node, column] = left * (abs(left) > abs(part) * ROUNDING_NOISE)
