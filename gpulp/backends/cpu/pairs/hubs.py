"""Sparing the rows of the largest hubs, where weights leave no classes to fold.

A source gives each of its hubs one share. What a node gets from them is read when it is needed,
from the start of its own row, where its few hubs are.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    Rows,
    degree,
    first_from,
    inlined,
    kernel,
    opaque,
    row,
    row_values,
    span,
    value_at,
)
from gpulp.backends.cpu.pairs.grouping import TARGET
from gpulp.backends.cpu.sums import UNTOUCHED, add_row, untouched_cells
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# A hub has more edges than this.
LEAST_DEGREE = 256
# Reading a node's hubs costs this many steps of a spread, and then one for each.
STEPS_PER_READ = 3
BYTES_PER_ENTRY = 12


class Split(NamedTuple):
    """A route's second step, with its first nodes set apart as hubs."""

    n_hubs: int
    hubs_at: Array  # for each node, how many hubs lead to it
    light_paths: Array  # for each node, its paths through the other nodes

    @staticmethod
    def of(route: "Route[CpuBackend]", most: int) -> "Split":
        second, n_nodes = route.second, route.graph.n_nodes
        if not (n_hubs := min(most, route.graph.nodes_above(LEAST_DEGREE))):
            return Split(0, np.zeros(n_nodes), route.costs)
        ends = second.adjacency.indices[: second.adjacency.indptr[n_hubs]]
        lengths = second.row_lengths * (np.arange(n_nodes) >= n_hubs)
        hubs_at = second.device.count(ends, n_nodes)
        return Split(n_hubs, hubs_at, route.first.unweighted.times(lengths))


def prefixes(graph: "CpuBackend", split: Split) -> Rows:
    """The entries of the hubs in each row."""
    indptr = np.zeros(graph.n_nodes + 1, np.int32)
    np.cumsum(split.hubs_at, dtype=np.int32, out=indptr[1:])
    out = Rows(indptr, np.empty(indptr[-1], np.uint32), np.empty(indptr[-1]))
    _copy_starts(graph.rows, *out)
    return out


def two_steps(graph: "CpuBackend", scale: Array, to_hubs: Rows, n_hubs: int) -> Rows:
    """A·diag(scale)·`to_hubs`."""
    paths = graph.unweighted.times(np.diff(to_hubs.indptr).astype(np.float64))
    lengths = np.zeros(graph.n_nodes + 1, np.int32)

    def multiply(part: slice) -> tuple[Array, Array]:
        room = int(np.minimum(paths[part], n_hubs).sum()) + 1
        hubs, values, sums = np.empty(room, np.uint32), np.empty(room), untouched_cells(n_hubs)
        size = _two_steps(
            graph.rows, scale, to_hubs, part.start, part.stop, sums, lengths, hubs, values
        )
        return hubs[:size].copy(), values[:size].copy()

    parts = graph.device.map(multiply, graph.device.batches(paths + 1, graph.product_limit()))
    hubs, values = map(np.concatenate, zip(*parts, strict=True))
    return Rows(lengths.cumsum(dtype=np.int32), hubs, values)


@inlined
def hubs_to_read(inner: Array, n_hubs: int, rows: Rows, reads: Array, group: Array) -> int:
    """The source's hubs, or none if it has so many targets that spreading their rows is cheaper."""
    count, saved = first_from(inner, n_hubs) if n_hubs else 0, 0.0
    for hub in span(inner, 0, count):
        saved += 2 * degree(rows, hub)
    for i in range(len(group) if count else 0):
        saved -= reads[group[i, TARGET]]
    return count if saved > 0 else 0


@inlined
def from_hubs(rows: Rows, node: int, shares: Array) -> float:
    """The node's row times the hubs' shares."""
    total, entry, stop = 0.0, np.int64(rows.indptr[node]), rows.indptr[np.uint64(node + 1)]
    while entry < stop:
        total += shares[rows.indices[np.uint64(entry)]] * value_at(rows.values, entry)
        entry = opaque(entry + 1)
    return total


@kernel
def _copy_starts(rows: Rows, indptr: Array, indices: Array, values: Array) -> None:
    for node in range(len(indptr) - 1):
        for i in range(indptr[node + 1] - indptr[node]):
            entry, to = rows.indptr[node] + i, indptr[node] + i
            indices[to], values[to] = rows.indices[entry], value_at(rows.values, entry)


@kernel
def _two_steps(
    rows: Rows,
    scale: Array,
    to_hubs: Rows,
    start: int,
    stop: int,
    sums: Array,
    lengths: Array,
    hubs: Array,
    values: Array,
) -> int:
    count = 0
    for node in range(start, stop):
        before, edges = count, row_values(rows, node)
        for i, inner in enumerate(row(rows, node)):
            share = scale[inner] * value_at(edges, i), np.inf
            count = add_row(
                sums, row(to_hubs, inner), row_values(to_hubs, inner), share, True, hubs, count
            )
        for place in range(before, count):
            values[place], sums[hubs[place]] = sums[hubs[place]], UNTOUCHED
        lengths[node + 1] = count - before
    return count
