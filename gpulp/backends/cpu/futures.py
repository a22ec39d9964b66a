"""SFCN's future term at given pairs, without storing S.

With M = A + S, the term is M[u]·S[v] + S[u]·A[v]. The source's row of M is spread once, over folded
columns: its value at node y is `spread[y] + spread[class of y]`. Where the normaliser factors, the
target's part is a sum over its neighbours of values that all of the source's targets share.
Otherwise the target's row of S is made in full.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import Backend, PairFunction
from gpulp.backends.cpu.folding import Folded
from gpulp.backends.cpu.grouping import PLACE, SOURCE, TARGET, group_end
from gpulp.backends.cpu.jit import inlined, kernel, normalised, prefetch, row, span
from gpulp.backends.cpu.spreading import by_source
from gpulp.backends.cpu.sums import UNTOUCHED, add_row, set_cells, untouched_cells
from gpulp.backends.normaliser import Normaliser, Similarity, factor


class Space(NamedTuple):
    """One thread's scratch. Arrays are by column, or by node where that is all they need."""

    spread: Array  # the source's row of M, times `scale`
    class_totals: Array  # its sum over each class's members
    linked: Array  # 1 for the source's neighbours
    source_columns: Array
    sums: Array  # a row of A·W·A in the making
    target_columns: Array
    row_sums: Array  # `spread` summed over a node's neighbours...
    row_sum_sources: Array  # ...and 1 + the source for which that was done


def prepare(backend: Backend, graph: Folded, paths: Array, similarity: Similarity) -> PairFunction:
    """Implements `Backend.futures`."""
    weight, normaliser = backend.weight_or_ones(similarity.weight), similarity.normaliser
    n_nodes, width, factors = backend.n_nodes, len(graph.degrees), normaliser.factors
    scale = factor(np, normaliser, graph.degrees) if factors else np.ones(width)

    def make_space() -> Space:
        return Space(
            spread=np.zeros(width),
            class_totals=np.zeros(width - n_nodes),
            linked=np.zeros(n_nodes, np.uint8),
            source_columns=np.empty(width + 1, np.uint32),
            sums=untouched_cells(width),
            target_columns=np.empty(0 if factors else width + 1, np.uint32),
            row_sums=np.empty(n_nodes if factors else 0),
            row_sum_sources=np.zeros(n_nodes if factors else 0, np.uint32),
        )

    def score(grouped: Array, space: Space, out: Array) -> None:
        _score(graph, weight, normaliser, factors, scale, grouped, space, out)

    return by_source(backend, 6 * paths, paths if factors else 4 * paths, make_space, score)


@kernel
def _score(
    graph: Folded,
    weight: Array,
    normaliser: Normaliser,
    factors: bool,
    scale: Array,
    grouped: Array,
    space: Space,
    out: Array,
) -> None:
    rows = graph.rows
    start, last = 0, len(grouped) - 1
    while start < len(grouped):
        source, stop = grouped[start, SOURCE], group_end(grouped, start)
        count = _spread(graph, weight, normaliser, factors, scale, source, space)
        for i in range(start, stop):
            prefetch(rows.indices, rows.indptr[grouped[min(i + 4, last), TARGET]])
            target = grouped[i, TARGET]
            total = 0.0
            for z in row(rows, target):
                prefetch(rows.indices, rows.indptr[z])
                total += _spread_at(graph, space, z) / scale[z] - space.linked[z]
            if factors:
                total += _walk(graph, weight, source, target, space) * scale[target]
            else:
                total += _dot(graph, weight, normaliser, target, space)
            out[grouped[i, PLACE]] = total
        _clear(graph, source, count, space)
        start = stop


@inlined
def _spread_at(graph: Folded, space: Space, node: int) -> float:
    return space.spread[node] + space.spread[graph.classes[node]]


@inlined
def _gather(
    graph: Folded, weight: Array, node: int, space: Space, columns: Array
) -> tuple[int, int]:
    """Add the node's row of A·W·A to `sums`, and list its columns: classes, then nodes.

    Returns where each of the two ends. The node itself is always listed, first of the nodes.
    """
    neighbours, sums = row(graph.rows, node), space.sums
    count = first_light = 0
    while first_light < len(neighbours) and neighbours[first_light] < graph.n_hubs:
        hub = neighbours[first_light]
        if weight[hub]:
            count = add_row(sums, row(graph.hub_rows, hub), weight[hub], True, columns, count)
        first_light += 1
    n_classes = count
    columns[count], sums[node] = node, 0.0
    count += 1
    for z in span(neighbours, first_light, len(neighbours)):
        prefetch(graph.rows.indices, graph.rows.indptr[z])
    for z in span(neighbours, first_light, len(neighbours)):
        if weight[z]:
            count = add_row(sums, row(graph.rows, z), weight[z], True, columns, count)
    return n_classes, count


@inlined
def _spread(
    graph: Folded,
    weight: Array,
    normaliser: Normaliser,
    factors: bool,
    scale: Array,
    source: int,
    space: Space,
) -> int:
    """Fill `spread`, `class_totals` and `linked`. Returns how many columns are in use."""
    columns, sums, spread, totals = (
        space.source_columns,
        space.sums,
        space.spread,
        space.class_totals,
    )
    n_classes, count = _gather(graph, weight, source, space, columns)
    n_nodes, degrees = len(graph.classes), graph.degrees
    for column in span(columns, 0, n_classes):
        similar = normalised(normaliser, sums[column], degrees[source], degrees[column])
        spread[column] = similar * scale[column]
        totals[column - n_nodes] = spread[column] * graph.sizes[column - n_nodes]
    for y in span(columns, n_classes, count):
        group, similar = graph.classes[y], 0.0
        if y != source:
            overlap = sums[y] + sums[group]
            if factors:
                similar = overlap * scale[source] * scale[y] * scale[y]
            else:
                similar = normalised(normaliser, overlap, degrees[source], degrees[y])
        spread[y] = similar - spread[group]
        if group != n_nodes:
            totals[group - n_nodes] += spread[y]
        sums[y] = UNTOUCHED
    set_cells(sums, span(columns, 0, n_classes), UNTOUCHED)
    for y in row(graph.rows, source):
        spread[y] += scale[y]
        totals[graph.classes[y] - n_nodes] += scale[y]
        space.linked[y] = 1
    return count


@inlined
def _clear(graph: Folded, source: int, count: int, space: Space) -> None:
    n_nodes = len(graph.classes)
    few_classes = len(space.class_totals) < 16 * count
    set_cells(space.spread, span(space.source_columns, 0, count), 0.0)
    for y in row(graph.rows, source):
        space.spread[y], space.linked[y] = 0.0, 0
        space.class_totals[graph.classes[y] - n_nodes] = 0.0
    if few_classes:
        space.class_totals[:] = 0.0
    else:
        for column in space.source_columns[:count]:
            group = graph.classes[column] if column < n_nodes else column
            space.class_totals[group - n_nodes] = 0.0


@inlined
def _walk(graph: Folded, weight: Array, source: int, target: int, space: Space) -> float:
    """The sum of `spread` over the ends of the target's two-step paths, other than itself."""
    own, total = _spread_at(graph, space, target), 0.0
    neighbours = row(graph.rows, source)
    has_classes = len(neighbours) > 0 and neighbours[0] < graph.n_hubs
    for z in row(graph.rows, target):
        if space.row_sum_sources[z] != source + 1:
            row_sum = 0.0
            if z < graph.n_hubs:
                for column in row(graph.hub_rows, z):
                    row_sum += space.class_totals[column - len(graph.classes)]
            elif has_classes:
                for y in row(graph.rows, z):
                    row_sum += _spread_at(graph, space, y)
            else:
                for y in row(graph.rows, z):
                    row_sum += space.spread[y]
            space.row_sums[z], space.row_sum_sources[z] = row_sum, source + 1
        # Taken out row by row, the difference is exactly 0 where only the target contributed.
        total += weight[z] * (space.row_sums[z] - own)
    return total


@inlined
def _dot(graph: Folded, weight: Array, normaliser: Normaliser, target: int, space: Space) -> float:
    """The product of `spread` with the target's row of S."""
    columns, sums, degrees = space.target_columns, space.sums, graph.degrees
    n_classes, count = _gather(graph, weight, target, space, columns)
    own_degree, total = degrees[target], 0.0
    for y in span(columns, n_classes, count):
        value = _spread_at(graph, space, y)
        if value:
            by_hubs, similar = sums[graph.classes[y]], 0.0
            if y != target:
                similar = normalised(normaliser, sums[y] + by_hubs, own_degree, degrees[y])
            if by_hubs:
                similar -= normalised(normaliser, by_hubs, own_degree, degrees[y])
            total += value * similar
        sums[y] = UNTOUCHED
    for column in span(columns, 0, n_classes):
        similar = normalised(normaliser, sums[column], own_degree, degrees[column])
        total += space.class_totals[column - len(graph.classes)] * similar
        sums[column] = UNTOUCHED
    return total
