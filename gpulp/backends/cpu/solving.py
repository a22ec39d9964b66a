"""Sums over walks of every length, by solving with I - W^½·A·W^½ in place of iterating.

A small or dense graph has its matrix inverted. A long thin one, such as a road map, would need
hundreds of passes for each source, and has sparse factors instead.
"""

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu import blas, threads
from gpulp.backends.cpu.jit import Rows, inlined, kernel, opaque, row, value_at
from gpulp.backends.cpu.products import STRIP
from gpulp.backends.cpu.vectors import QUAD, load, scaled, store
from gpulp.backends.normaliser import ratio
from gpulp.backends.searches import MAX_SPAN
from gpulp.backends.solver import Solver

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# Preparing may cost as much as iterating from this many sources.
MOST_SOURCES = 512
# Inverting takes no time to speak of up to the first size, and seconds from the second.
DENSE_NODES = (256, 6000)
# The rest of a pass over a dense block costs as much as this many entries for each node.
STEPS_PER_NODE = 8
# The squared levels of a planar graph add up to about n^1.5.
PLANAR_FILL = 3


def choose(backend: "CpuBackend", passes: int) -> Solver | None:
    """Implements `Device.solver`."""
    n_nodes, room = backend.n_nodes, backend.device.budget() // 2
    one_pass = len(backend.rows.indices) + STEPS_PER_NODE * n_nodes
    can_invert = 0 < n_nodes <= DENSE_NODES[1] and 16 * n_nodes**2 <= room
    if can_invert and n_nodes <= DENSE_NODES[0]:
        return Solver(_inverse, 8 * n_nodes**2, 0)
    # Taken level by level, the nodes would fill the factors this far. SuperLU's order does better.
    widths, depth = _level_widths(backend.rows)
    steps, entries = max(passes, min(depth, MAX_SPAN)) * one_pass, (widths**2).sum()
    is_thin = 0 < entries <= min(PLANAR_FILL * n_nodes**1.5, steps / 2, room // 12)
    if is_thin and (widths**3).sum() <= MOST_SOURCES * steps:
        likely = min(entries, 2 * n_nodes * math.log2(n_nodes))
        return Solver(_factors, 12 * int(likely), math.ceil(likely / one_pass))
    if can_invert and (worth := n_nodes**3 / 2 / blas.PRODUCTS_PER_STEP / steps) <= MOST_SOURCES:
        return Solver(_inverse, 8 * n_nodes**2, 0, int(worth))
    return None


def _system(backend: "CpuBackend", weight: Array) -> tuple[Any, Array]:
    """-W^½·A·W^½ as a sparse matrix, and the diagonal of W^-½."""
    root, (indptr, indices) = np.sqrt(weight), backend.adjacency
    values = np.repeat(-root, np.diff(indptr)) * root.take(indices) * backend.entry_weights
    matrix = backend.device.sparse.csr_array((values, indices, indptr), (backend.n_nodes,) * 2)
    return matrix, ratio(np, 1.0, root)


def _inverse(backend: "CpuBackend", weight: Array) -> Callable[[Array], Array]:
    system, scale = _system(backend, weight)
    np.fill_diagonal(matrix := system.toarray(), 1.0)
    blas.invert(matrix)

    def rows(sources: Array) -> Array:
        block = np.multiply(matrix[sources].T, scale[:, None], order="C")
        block *= scale[sources]
        return block.T

    return rows


def _factors(backend: "CpuBackend", weight: Array) -> Callable[[Array], Array]:
    from scipy.sparse import eye_array
    from scipy.sparse.linalg import splu

    n_nodes, (system, scale) = backend.n_nodes, _system(backend, weight)
    system = eye_array(n_nodes, format="csc") + system.T
    try:
        options = {"SymmetricMode": True, "Equil": False}
        found = threads.interruptible(
            lambda: splu(system, "MMD_AT_PLUS_A", 0, relax=1, panel_size=1, options=options)
        )
    except RuntimeError as error:
        raise np.linalg.LinAlgError from error
    pivots, places, lower = found.U.diagonal(), found.perm_c.copy(), found.L
    if (pivots <= 0).any() or (places != found.perm_r).any():
        raise np.linalg.LinAlgError
    columns = Rows(lower.indptr, lower.indices.view(np.uint32), -lower.data)
    factors = columns, 1 / pivots, places, scale

    def rows(sources: Array) -> Array:
        out = np.empty((n_nodes, len(sources)))
        for start in range(0, len(sources), STRIP):
            some = sources[start : start + STRIP]
            block = np.zeros((n_nodes, 1 if len(some) <= QUAD else STRIP // QUAD, QUAD))
            _solve(*factors, some, np.zeros(n_nodes, bool), block, out[:, start:])
        return out.T

    return rows


@kernel
def _solve(
    columns: Rows,
    inverse_pivots: Array,
    places: Array,
    scale: Array,
    sources: Array,
    reached: Array,
    block: Array,
    out: Array,
) -> None:
    """With L·D·Lᵀ, where `columns` are those of -L. The first half meets few of them."""
    width = block.shape[1]
    for k, source in enumerate(sources):
        block[places[source], k // QUAD, k % QUAD], reached[places[source]] = scale[source], True
    for node in range(len(block)):
        if reached[node]:
            _scatter(columns, node, inverse_pivots[node], reached, block)
    for node in range(len(block) - 1, -1, -1):
        if width == 1:
            _gather_quad(columns, node, block)
        else:
            _gather_strip(columns, node, block)
    for node in range(len(block)):
        for k in range(len(sources)):
            out[node, k] = block[places[node], k >> 2, k & 3] * scale[node]


@inlined
def _scatter(columns: Rows, node: int, inverse_pivot: float, reached: Array, block: Array) -> None:
    width = block.shape[1]
    for part in range(width):
        own = load(block, node * width + part)
        for entry in range(columns.indptr[node], columns.indptr[node + 1]):
            later = np.int64(columns.indices[entry])
            reached[later], at = True, later * width + part
            store(block, at, load(block, at) + scaled(own, value_at(columns.values, entry)))
        store(block, node * width + part, scaled(own, inverse_pivot))


@inlined
def _taken(block: Array, at: int) -> float:
    """A quad, which leaves zeros for the diagonal entry of its column to find."""
    quad = load(block, at)
    store(block, at, scaled(quad, 0.0))
    return quad


@inlined
def _gather_quad(columns: Rows, node: int, block: Array) -> None:
    total, entry = _taken(block, node), np.int64(columns.indptr[node])
    while entry < columns.indptr[node + 1]:
        later = load(block, columns.indices[np.uint64(entry)])
        total, entry = total + scaled(later, value_at(columns.values, entry)), opaque(entry + 1)
    store(block, node, total)


@inlined
def _gather_strip(columns: Rows, node: int, block: Array) -> None:
    own, entry = 4 * node, np.int64(columns.indptr[node])
    s0, s1 = _taken(block, own), _taken(block, own + 1)
    s2, s3 = _taken(block, own + 2), _taken(block, own + 3)
    while entry < columns.indptr[node + 1]:
        at, value = 4 * np.int64(columns.indices[np.uint64(entry)]), value_at(columns.values, entry)
        s0, s1 = s0 + scaled(load(block, at), value), s1 + scaled(load(block, at + 1), value)
        s2, s3 = s2 + scaled(load(block, at + 2), value), s3 + scaled(load(block, at + 3), value)
        entry = opaque(entry + 1)
    store(block, own, s0)
    store(block, own + 1, s1)
    store(block, own + 2, s2)
    store(block, own + 3, s3)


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
