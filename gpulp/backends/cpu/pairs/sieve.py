"""Dropping the pairs that cannot have a common neighbour, before any row is read.

A node's signature has one of 128 bits set for each neighbour. Most pairs of far-apart nodes share
no bit, and a pair with a common neighbour always shares one.
"""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, degree, inlined, kernel, prefetch, row
from gpulp.backends.cpu.pairs.grouping import put_pair
from gpulp.backends.device import Device

# A longer row would set nearly every bit anyway.
FULL_DEGREE = 256
# Signatures are compared unless this share of the first few pairs passes.
SAMPLE, FUTILE_SHARE = 64, 0.9
AHEAD = 16


def signatures(device: Device, rows: Rows) -> Array:
    table = np.zeros((len(rows.indptr) - 1, 2), np.uint64)
    parts = device.blocks(len(table), device.block_elements // 8)
    device.map(lambda part: _sign(rows, part.start, part.stop, table), parts)
    return table


def sift(table: Array, u: Array, v: Array, offset: int, n_hubs: int) -> tuple[Array, Array]:
    """The pairs that are left, as rows of (lower id, higher id, place): without a hub, and with."""
    pairs = np.empty((len(u) + 1, 3), np.uint32)
    n_light, first_heavy = _sift(table, u, v, offset, n_hubs, pairs)
    return pairs[:n_light], pairs[first_heavy:].copy()


@kernel
def _sign(rows: Rows, start: int, stop: int, table: Array) -> None:
    for node in range(start, stop):
        if degree(rows, node) > FULL_DEGREE:
            table[node, 0] = table[node, 1] = ~np.uint64(0)
            continue
        low = high = np.uint64(0)
        for z in row(rows, node):
            place = np.uint64(z) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(57)
            upper = place & np.uint64(1)
            low |= (upper ^ np.uint64(1)) << (place >> np.uint64(1))
            high |= upper << (place >> np.uint64(1))
        table[node, 0], table[node, 1] = low, high


@inlined
def _may_meet(table: Array, a: int, b: int) -> bool:
    return (table[a, 0] & table[b, 0] | table[a, 1] & table[b, 1]) != 0


@kernel
def _sift(
    table: Array, u: Array, v: Array, offset: int, n_hubs: int, pairs: Array
) -> tuple[int, int]:
    """Fill `pairs` from both ends. Each pair is written to both, and kept by moving on."""
    passed = 0
    for i in range(min(SAMPLE, len(u))):
        passed += _may_meet(table, np.uint32(u[i]), np.uint32(v[i]))
    compare = passed < FUTILE_SHARE * SAMPLE
    light, heavy = 0, len(pairs) - 1
    for i in range(len(u)):
        a, b = np.uint32(min(u[i], v[i])), np.uint32(max(u[i], v[i]))
        keep = a != b
        if compare:
            ahead = np.uint64(min(i + AHEAD, len(u) - 1))
            prefetch(table, 2 * u[ahead])
            prefetch(table, 2 * v[ahead])
            keep &= _may_meet(table, a, b)
        put_pair(pairs, light, a, b, offset + i)
        put_pair(pairs, heavy, a, b, offset + i)
        light += keep & (a >= n_hubs)
        heavy -= keep & (a < n_hubs)
    return light, heavy + 1
