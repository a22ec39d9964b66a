"""Sums over walks of every length, by solving with I - W^½·A·W^½ in place of iterating.

A small or dense graph has its matrix inverted. One that few nodes cut apart, such as a road map or
a power grid, has sparse factors, where it would need up to hundreds of passes for each source.
"""

import math
from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu import blas, cholesky, inversion, threads
from gpulp.backends.cpu.elimination import Groups, eliminate
from gpulp.backends.cpu.jit import Rows, kernel, row, row_values, value_at
from gpulp.backends.normaliser import ratio
from gpulp.backends.searches import MAX_SPAN
from gpulp.backends.solver import Solved, Solver

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# The inverse and the factors may cost as much as iterating from this many sources.
MOST_SOURCES, MOST_SOURCES_FOR_FACTORS = 512, 64
# Inverting takes no time to speak of up to the first size, and seconds from the second.
DENSE_NODES = (256, 6000)
# The rest of a pass over a dense block costs as much as this many entries for each node.
STEPS_PER_NODE = 8
# The squared sizes of a search's levels add up to about n^1.5 in a planar graph, and to n² / 5 in a
# social one. Up to this many times the former, the factors' size is worth finding out.
PLANAR_FILL = 12
# Finding it takes up to this much scratch for each entry and step of a pass.
ORDERING_BYTES = 16
# An inverse is quicker than factors that fill more than this share of the matrix.
MOST_FILL = 0.05


def choose(backend: "CpuBackend", passes: int) -> Solver | None:
    """Implements `Device.solver`."""
    n_nodes, room = backend.n_nodes, backend.device.budget() // 2
    one_pass = len(backend.rows.indices) + STEPS_PER_NODE * n_nodes
    can_invert = 0 < n_nodes <= DENSE_NODES[1] and 16 * n_nodes**2 <= room
    if can_invert and n_nodes <= DENSE_NODES[0]:
        return Solver(_inverse, 8 * n_nodes**2, 0)
    widths, depth = _level_widths(backend.rows)
    steps = max(passes, min(depth, MAX_SPAN)) * one_pass
    # Ordering reads a hub's row again for each of its neighbours.
    is_thin = (widths**2).sum() <= PLANAR_FILL * n_nodes**1.5 and (
        np.square(backend.degrees).sum() <= min(steps, MOST_FILL * n_nodes**2)
    )
    if n_nodes and is_thin and ORDERING_BYTES * one_pass <= room:
        groups = eliminate(backend.unweighted.rows)
        entries, products, nbytes = cholesky.costs(groups)
        most = min(steps / 2, MOST_FILL * n_nodes**2 if can_invert else math.inf)
        if entries <= most and products <= MOST_SOURCES_FOR_FACTORS * steps and nbytes <= room:
            return Solver(_factors, nbytes, math.ceil(entries / one_pass), more=(groups,))
    if can_invert and (worth := n_nodes**3 / 2 / blas.PRODUCTS_PER_STEP / steps) <= MOST_SOURCES:
        return Solver(_inverse, 8 * n_nodes**2, 0, int(worth))
    return None


def _factors(backend: "CpuBackend", weight: Array, groups: Groups) -> Solved:
    root = np.sqrt(weight)
    factor, scale = cholesky.factorise(backend.rows, groups, root), ratio(np, 1.0, root)
    return Solved(lambda sources, first: cholesky.inverse_columns(factor, scale, sources, first))


def _inverse(backend: "CpuBackend", weight: Array) -> Solved:
    root, matrix = np.sqrt(weight), np.zeros((backend.n_nodes,) * 2)
    _fill_system(backend.rows, root, matrix)
    with threads.all_threads():  # A task may be the first to need the inverse.
        inversion.invert(matrix)
    scale = ratio(np, 1.0, root)

    def columns(sources: Array, first: int) -> Array:
        out = np.empty((len(matrix) - first, len(sources)))
        _copy_columns(matrix, scale, np.ascontiguousarray(sources, np.uint32), out)
        return out

    def at_pairs(u: Array, v: Array) -> Array:
        out = np.empty(len(u))
        parts = backend.device.blocks(len(u))
        threads.run(lambda part: _copy_entries(matrix, scale, u[part], v[part], out[part]), parts)
        return out

    return Solved(columns, at_pairs)


@kernel
def _fill_system(rows: Rows, root: Array, matrix: Array) -> None:
    for node in range(len(root)):
        matrix[node, node], weights = 1.0, row_values(rows, node)
        for k, other in enumerate(row(rows, node)):
            matrix[node, other] = -root[node] * root[other] * value_at(weights, k)


@kernel
def _copy_columns(matrix: Array, scale: Array, sources: Array, out: Array) -> None:
    for place in range(len(out)):
        node = np.uint64(len(matrix) - len(out) + place)
        for k, source in enumerate(sources):
            out[place, k] = matrix[source, node] * (scale[source] * scale[node])


@kernel
def _copy_entries(matrix: Array, scale: Array, u: Array, v: Array, out: Array) -> None:
    for k in range(len(u)):
        low, high = np.uint32(min(u[k], v[k])), np.uint32(max(u[k], v[k]))
        out[k] = matrix[low, high] * (scale[low] * scale[high]) * (low != high)


def _level_widths(rows: Rows) -> tuple[Array, int]:
    """Of searches from a far end of each component, and the most levels that one has."""
    n_nodes = len(rows.indptr) - 1
    order = np.arange(n_nodes + 1, dtype=np.uint32)
    for _ in range(2):
        seeds, widths = order[:n_nodes][::-1].copy(), np.zeros(n_nodes)
        depth = _search(rows, seeds, np.zeros(n_nodes, bool), order, widths)
    return widths[widths > 0], depth


@kernel
def _search(rows: Rows, seeds: Array, reached: Array, queue: Array, widths: Array) -> int:
    head = tail = deepest = 0
    for seed in seeds:
        if reached[seed]:
            continue
        queue[tail], reached[seed], tail, depth = seed, True, tail + 1, 0
        while head < tail:
            widths[head], depth, start, head = tail - head, depth + 1, head, tail
            for place in range(start, head):
                for other in row(rows, queue[place]):
                    queue[np.uint64(tail)] = other
                    tail += 1 - reached[other]
                    reached[other] = True
        deepest = max(deepest, depth)
    return deepest
