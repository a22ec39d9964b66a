"""The sparse Cholesky factor of I - W^½·A·W^½, and rows of the inverse from it.

Off the diagonal nothing cancels, so small entries keep their digits and zeros stay exact.
"""

from typing import NamedTuple

import numba
import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.elimination import Groups
from gpulp.backends.cpu.jit import Rows, inlined, kernel, opaque, span, value_at
from gpulp.backends.cpu.products import STRIP
from gpulp.backends.cpu.searches.lanes import aligned_empty, aligned_zeros
from gpulp.backends.cpu.vectors import QUAD, load, scaled, store
from gpulp.stopping import checkpoint

ENTRIES_PER_CALL = 1 << 20


class Factor(NamedTuple):
    """The columns of -L below the diagonal. Those of a group share the tail of one list of rows."""

    indptr: Array
    values: Array
    row_ends: Array  # where each column's rows end
    rows: Array
    inverse_diagonal: Array
    places: Array  # each node's column


class _Tree(NamedTuple):
    """The groups. Those with entries in a row lie on the paths up from the row's own entries."""

    nodes: Array  # of each column
    groups: Array  # of each column
    firsts: Array  # each group's first column
    parents: Array
    cursors: Array  # at each group's next row
    marks: Array  # the last row that met a group
    met: Array


def costs(groups: Groups) -> tuple[int, int, int]:
    """The factor's entries, about how many products make them, and the bytes that it all takes."""
    widths, heights = groups.widths.astype(np.float64), groups.heights
    lengths = heights + (widths - 1) / 2
    entries, rows = int((widths * lengths).sum()), int((widths + heights).sum())
    products = (widths * (lengths**2 + widths**2 / 12)).sum() / 2
    return entries, int(products), 8 * entries + 4 * rows + 64 * len(groups.places)


def factorise(graph: Rows, groups: Groups, root: Array) -> Factor:
    """`root` is the diagonal of W^½. Raises LinAlgError unless the matrix is positive definite."""
    n_nodes, (places, widths, heights, parents) = len(root), groups
    owners = np.arange(len(widths), dtype=np.uint32).repeat(widths)
    firsts, ends = np.append(0, widths.cumsum()), (widths + heights).cumsum()
    nodes, indptr = np.empty(n_nodes, np.uint32), np.zeros(n_nodes + 1, np.int64)
    nodes[places] = np.arange(n_nodes)
    np.cumsum((firsts[1:] + heights)[owners] - np.arange(1, n_nodes + 1), out=indptr[1:])
    rows, places = np.empty(ends[-1], np.uint32), places.view(np.uint32)
    factor = Factor(indptr, np.empty(indptr[-1]), ends[owners], rows, np.empty(n_nodes), places)

    def tree() -> _Tree:
        marks, met = np.full(len(widths), -1, np.int32), np.empty(len(widths), np.uint32)
        return _Tree(nodes, owners, firsts, parents, ends - widths - heights, marks, met)

    _list_rows(graph, tree(), factor)
    scratch, done = (tree(), *np.zeros((2, n_nodes))), 0
    while done < n_nodes:
        checkpoint()
        if (done := _fill_columns(graph, root, factor, done, *scratch)) < 0:
            raise np.linalg.LinAlgError
    return factor


def inverse_columns(factor: Factor, scale: Array, sources: Array, first: int) -> Array:
    """Of the inverse with its rows and columns scaled, from row `first` on."""
    out = aligned_empty((len(scale) - first, len(sources)), np.float64)
    for start in range(0, len(sources), STRIP):
        checkpoint()
        some = sources[start : start + STRIP]
        shape = len(scale), 1 if len(some) <= QUAD else STRIP // QUAD, QUAD
        reached, block = np.zeros(len(scale), bool), aligned_zeros(shape, np.float64)
        _solve(factor, scale, some, reached, block, out[:, start:])
    return out


@numba.njit(inline="always")
def _groups_in_row(graph: Rows, tree: _Tree, places: Array, row: int) -> Array:
    own, node, count = tree.groups[row], tree.nodes[row], 1
    tree.met[0], tree.marks[own] = own, row
    for other in span(graph.indices, graph.indptr[node], graph.indptr[node + 1]):
        group = min(tree.groups[places[other]], own)
        while tree.marks[group] != row:
            tree.met[np.uint64(count)], tree.marks[group] = group, row
            group, count = np.uint32(tree.parents[group]), count + 1
    return span(tree.met, 0, count)


@kernel
def _list_rows(graph: Rows, tree: _Tree, factor: Factor) -> None:
    for row in range(len(tree.nodes)):
        for group in _groups_in_row(graph, tree, factor.places, row):
            factor.rows[tree.cursors[group]] = row
            tree.cursors[group] += 1


@kernel
def _fill_columns(
    graph: Rows, root: Array, factor: Factor, first: int, tree: _Tree, column: Array, sums: Array
) -> int:
    """Each from the earlier ones. Returns the column to go on from, or -1 at a bad pivot."""
    for place in range(first, len(root)):
        if factor.indptr[place] > factor.indptr[first] + ENTRIES_PER_CALL:
            return place
        node = tree.nodes[place]
        for entry in range(graph.indptr[node], graph.indptr[node + 1]):
            other = graph.indices[np.uint64(entry)]
            column[factor.places[other]] = root[node] * root[other] * value_at(graph.values, entry)
        for group in _groups_in_row(graph, tree, factor.places, place):
            start, stop = tree.firsts[group], min(tree.firsts[group + 1], place)
            rows = span(factor.rows, tree.cursors[group], factor.row_ends[np.uint64(start)])
            tree.cursors[group] += 1
            _add_group(factor, start, stop, rows, span(sums, 0, len(rows)), column)
        if not column[place] < 1:
            return -1
        factor.inverse_diagonal[place] = inverse = 1 / np.sqrt(1 - column[place])
        rows, values = _column(factor, place)
        for k in range(len(rows)):
            values[k], column[rows[k]] = column[rows[k]] * inverse, 0.0
    return len(root)


@numba.njit(inline="always")
def _tail(factor: Factor, place: int, length: int) -> Array:
    end = factor.indptr[np.uint64(place + 1)]
    return span(factor.values, end - length, end)


@numba.njit(inline="always")
def _column(factor: Factor, place: int) -> tuple[Array, Array]:
    length = factor.indptr[np.uint64(place + 1)] - factor.indptr[np.uint64(place)]
    end = factor.row_ends[np.uint64(place)]
    return span(factor.rows, end - length, end), _tail(factor, place, length)


@inlined
def _add_group(
    factor: Factor, start: int, stop: int, rows: Array, sums: Array, column: Array
) -> None:
    """Add some columns at these rows, each times its entry in the first."""
    length = len(rows)
    if stop - start >= 4:
        while stop - start >= 4:
            a, b = _tail(factor, start, length), _tail(factor, start + 1, length)
            c, d = _tail(factor, start + 2, length), _tail(factor, start + 3, length)
            a0, b0, c0, d0, start = a[0], b[0], c[0], d[0], start + 4
            for k in range(length):
                sums[k] += (a[k] * a0 + b[k] * b0) + (c[k] * c0 + d[k] * d0)
        for k in range(length):
            column[rows[k]], sums[k] = column[rows[k]] + sums[k], 0.0
    for place in range(start, stop):
        a, k = _tail(factor, place, length), 0
        a0 = a[0]
        while k < length:
            column[rows[np.uint64(k)]] += a[np.uint64(k)] * a0
            k = opaque(k + 1)


@kernel
def _solve(
    factor: Factor, scale: Array, sources: Array, reached: Array, block: Array, out: Array
) -> None:
    """With L, which meets few of its columns, and then with Lᵀ."""
    places = factor.places
    for k, source in enumerate(sources):
        block[places[source], k // QUAD, k % QUAD], reached[places[source]] = scale[source], True
    for place in range(len(block)):
        if reached[place]:
            _scatter(factor, place, reached, block)
    for place in range(len(block) - 1, -1, -1):
        if block.shape[1] == 1:
            _gather_quad(factor, place, block)
        else:
            _gather_strip(factor, place, block)
    for at in range(len(out)):
        node = np.uint64(len(block) - len(out) + at)
        place, by = places[node], scale[node]
        for k in range(len(sources)):
            out[at, k] = block.flat[place * block.shape[1] * QUAD + k] * by


@inlined
def _scatter(factor: Factor, place: int, reached: Array, block: Array) -> None:
    width, (rows, values) = block.shape[1], _column(factor, place)
    for part in range(width):
        own = scaled(load(block, place * width + part), factor.inverse_diagonal[place])
        store(block, place * width + part, own)
        for k in range(len(rows)):
            reached[rows[k]], at = True, rows[k] * width + part
            store(block, at, load(block, at) + scaled(own, values[k]))


@inlined
def _gather_quad(factor: Factor, place: int, block: Array) -> None:
    total, (rows, values) = load(block, place), _column(factor, place)
    k = len(rows)
    while k:
        k = opaque(k - 1)
        total = total + scaled(load(block, rows[np.uint64(k)]), values[np.uint64(k)])
    store(block, place, scaled(total, factor.inverse_diagonal[place]))


@inlined
def _gather_strip(factor: Factor, place: int, block: Array) -> None:
    own, (rows, values) = 4 * place, _column(factor, place)
    s0, s1 = load(block, own), load(block, own + 1)
    s2, s3 = load(block, own + 2), load(block, own + 3)
    k, inverse = len(rows), factor.inverse_diagonal[place]
    while k:
        k = opaque(k - 1)
        at, value = 4 * np.int64(rows[np.uint64(k)]), values[np.uint64(k)]
        s0, s1 = s0 + scaled(load(block, at), value), s1 + scaled(load(block, at + 1), value)
        s2, s3 = s2 + scaled(load(block, at + 2), value), s3 + scaled(load(block, at + 3), value)
    store(block, own, scaled(s0, inverse))
    store(block, own + 1, scaled(s1, inverse))
    store(block, own + 2, scaled(s2, inverse))
    store(block, own + 3, scaled(s3, inverse))
