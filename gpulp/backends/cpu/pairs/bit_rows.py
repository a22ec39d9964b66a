"""The rows of a dense graph as bits, which count 64 common neighbours at a time."""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, inlined, kernel, row
from gpulp.backends.cpu.vectors import count_bits

# The table is made for each call, which must have this many pairs to repay it.
PAIRS_PER_NODE, LEAST_PAIRS = 4, 10_000


def suit(rows: Rows, n_pairs: int, room: int) -> bool:
    """Whether a row has fewer words than the mean row has entries, and the table is worth it."""
    n_nodes = len(rows.indptr) - 1
    n_words = n_nodes * _width(n_nodes)
    is_dense = rows.values is None and 2 * n_words <= len(rows.indices)
    return (
        is_dense and n_pairs >= max(LEAST_PAIRS, PAIRS_PER_NODE * n_nodes) and 8 * n_words <= room
    )


def of_rows(rows: Rows) -> Array:
    n_nodes = len(rows.indptr) - 1
    table = np.zeros((n_nodes, _width(n_nodes)), np.uint64)
    _fill(rows, table)
    return table


def of_weights(weights: list[Array], n_nodes: int) -> Array | None:
    """A row for each node array, or None unless they hold only 0 and 1."""
    flags = np.zeros((len(weights), 64 * _width(n_nodes)), bool)
    for own, weight in zip(flags, weights, strict=True):
        own[:n_nodes] = weight
        if (own[:n_nodes] != weight).any():
            return None
    return np.packbits(flags, axis=1, bitorder="little").view("<u8")


def _width(n_nodes: int) -> int:
    return -(-n_nodes // 64)


@inlined
def common(table: Array, a: int, b: int) -> int:
    count = 0
    for word in range(np.uint64(table.shape[1])):
        count += count_bits(table[a, word] & table[b, word])
    return count


@inlined
def common_within(table: Array, a: int, b: int, masks: Array, mask: int) -> int:
    count = 0
    for word in range(np.uint64(table.shape[1])):
        count += count_bits(table[a, word] & table[b, word] & masks[mask, word])
    return count


@kernel
def _fill(rows: Rows, table: Array) -> None:
    for node in range(len(table)):
        for other in row(rows, node):
            table[node, other >> 6] |= np.uint64(1) << np.uint64(other & 63)
