"""SFCN's future term at given pairs, without storing S.

With M = A + S, the term is M[u, :]·S[:, v] + S[u, :]·A[:, v]. The source's row of M is spread once,
over folded columns: its value at node y is `spread[y] + spread[class of y]`. Where the normaliser
factors, the target's part is a sum over its neighbours of values that all of the source's targets
share. Otherwise the target's row of S is made in full.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import CANCELLED
from gpulp.backends.cpu.jit import (
    Rows,
    inlined,
    is_given,
    kernel,
    normalised,
    prefetch,
    row,
    row_values,
    span,
    value_at,
)
from gpulp.backends.cpu.legs import share_of
from gpulp.backends.cpu.pairs import dense_futures, weighted_futures
from gpulp.backends.cpu.pairs.folding import Folded, fold
from gpulp.backends.cpu.pairs.grouping import PLACE, SOURCE, TARGET, group_end
from gpulp.backends.cpu.pairs.spreading import Way
from gpulp.backends.cpu.sums import UNTOUCHED, add_row, set_cells, untouched_cells
from gpulp.backends.normaliser import PLAIN, Normaliser, factor
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend


# `spread` summed over a node's neighbours, and 1 + the source for which that was done.
SUM, STAMP = 0, 1


class End(NamedTuple):
    """The steps away from one end of a pair. Without direction, the two ends' are the same."""

    edges: Rows
    first: Rows
    second: Folded
    sizes: Array  # by column, for the normaliser
    scale: Array  # by column: this end's factor of the normaliser, or 1 if it has none


class Job(NamedTuple):
    near: End  # the source's
    far: End
    both_scales: Array  # their product
    returns: Array | None  # `Route.returns`
    weight: Array
    normaliser: Normaliser
    minima: bool
    factors: bool
    scaled: bool  # whether `scale` holds anything but 1
    directed: bool


class Space(NamedTuple):
    """One thread's scratch. Arrays are by column, or by node where that is all they need."""

    spread: Array  # the source's row of M, times `near.scale`
    class_totals: Array  # its sum over each class's members
    linked: Array  # 1 for the source's neighbours
    similar: Array  # with weights, what `spread` held at those before their edges were added
    source_columns: Array
    sums: Array  # a row of A·W·A in the making
    target_columns: Array
    row_sums: Array  # a row for each node: its SUM and its STAMP, on one cache line


def prepare(route: "Route[CpuBackend]") -> Way:
    """One direction of `Backend.futures`."""
    graph, normaliser = route.graph, route.normaliser
    n_nodes, factors = graph.n_nodes, normaliser.factors and not route.minima
    if factors and graph.is_weighted:
        return weighted_futures.prepare(route)
    routes = [route, route.reversed] if graph.is_directed else [route]
    # With direction, only `_walk` can tell a zero from what taking a node out of a class leaves.
    folded = fold(routes, normaliser != PLAIN, wanted=factors or not graph.is_directed)
    ends = []
    for steps, (second, _) in zip(routes, folded, strict=True):
        sizes = steps.source_sizes[second.members]
        scale = factor(np, normaliser, sizes) if factors else np.ones(len(sizes))
        ends.append(End(steps.graph.rows, steps.first.rows, second, sizes, scale))
    near, far, near_paths, far_paths = ends[0], ends[-1], folded[0][1], folded[-1][1]
    scaled = factors and normaliser != PLAIN
    returns = route.returns() if factors else None
    flags, width = (route.minima, factors, scaled, graph.is_directed), len(near.sizes)
    job = Job(near, far, near.scale * far.scale, returns, route.weight, normaliser, *flags)

    def make_space() -> Space:
        return Space(
            spread=np.zeros(width),
            class_totals=np.zeros(width - n_nodes),
            linked=np.zeros(n_nodes, np.uint8),
            similar=np.empty(n_nodes if graph.is_weighted else 0),
            source_columns=np.empty(width + 1, np.uint32),
            sums=untouched_cells(width),
            target_columns=np.empty(0 if factors else width + 1, np.uint32),
            row_sums=np.zeros((n_nodes if factors else 0, 2)),
        )

    return Way(
        6 * near_paths,
        far_paths if factors else 4 * far_paths,
        make_space,
        lambda grouped, space, out: _score(job, grouped, space, out),
        dense_futures.shortcut(route, near_paths, far_paths),
    )


@kernel
def _score(job: Job, grouped: Array, space: Space, out: Array) -> None:
    graph, incoming, onward = job.near.second, job.far.edges, job.far.second.rows
    start, last = 0, len(grouped) - 1
    while start < len(grouped):
        source, stop = grouped[start, SOURCE], group_end(grouped, start)
        count = _spread(job, source, space)
        for i in range(start, stop):
            prefetch(incoming.indices, incoming.indptr[grouped[min(i + 4, last), TARGET]])
            target = grouped[i, TARGET]
            total, edges = 0.0, row_values(incoming, target)
            for k, z in enumerate(row(incoming, target)):
                prefetch(onward.indices, onward.indptr[z])
                prefetch(space.row_sums, 2 * z)
                if is_given(edges):  # Subtracting a heavy edge would leave too few digits.
                    similar = space.similar[z] if space.linked[z] else space.spread[z]
                    total += similar * value_at(edges, k)
                elif job.scaled:
                    total += _spread_at(graph, space, z) / job.near.scale[z] - space.linked[z]
                else:
                    total += _spread_at(graph, space, z) - space.linked[z]
            if job.factors:
                total += _walk(job, source, target, space) * job.far.scale[target]
            else:
                total += _dot(job, target, space)
            out[grouped[i, PLACE]] = total
        _clear(job.near, source, count, space)
        start = stop


@inlined
def _spread_at(graph: Folded, space: Space, node: int) -> float:
    if is_given(graph.rows.values):
        return space.spread[node]
    return space.spread[node] + space.spread[graph.classes[node]]


@inlined
def _gather(job: Job, end: End, node: int, space: Space, columns: Array) -> tuple[int, int]:
    """Add the node's row of A·W·A to `sums`, and list its columns: classes, then nodes.

    Returns where each of the two ends. The node itself is always listed, first of the nodes.
    """
    graph, weight, sums = end.second, job.weight, space.sums
    neighbours, edges = row(end.first, node), row_values(end.first, node)
    count = first_light = 0
    while first_light < len(neighbours) and neighbours[first_light] < graph.n_hubs:
        hub = neighbours[first_light]
        if weight[hub]:
            classes = row(graph.hub_rows, hub)
            count = add_row(sums, classes, None, (weight[hub], np.inf), True, columns, count)
        first_light += 1
    n_classes = count
    columns[count], sums[node] = node, 0.0
    count += 1
    for z in span(neighbours, first_light, len(neighbours)):
        prefetch(graph.rows.indices, graph.rows.indptr[z])
    for k in range(first_light, len(neighbours)):
        z = neighbours[np.uint64(k)]
        if weight[z]:
            nodes, values = row(graph.rows, z), row_values(graph.rows, z)
            share = share_of(weight[z], job.minima, edges, k)
            count = add_row(sums, nodes, values, share, True, columns, count)
    return n_classes, count


@inlined
def _scaled_similarity(job: Job, own: tuple[float, float], column: int, overlap: float) -> float:
    """An entry of S times `near.scale`, from the source's size and scale."""
    if job.scaled:
        return overlap * own[1] * job.both_scales[column]
    if job.factors:
        return overlap
    return normalised(job.normaliser, overlap, own[0], job.far.sizes[column])


@inlined
def _spread(job: Job, source: int, space: Space) -> int:
    """Fill the first four arrays of the space. Returns how many columns are in use."""
    columns, sums, spread = space.source_columns, space.sums, space.spread
    graph, scale, totals = job.near.second, job.near.scale, space.class_totals
    n_classes, count = _gather(job, job.near, source, space, columns)
    n_nodes = len(graph.classes)
    own = job.near.sizes[source], scale[source]
    for column in span(columns, 0, n_classes):
        spread[column] = _scaled_similarity(job, own, column, sums[column])
        totals[column - n_nodes] = spread[column] * graph.sizes[column - n_nodes]
    for y in span(columns, n_classes, count):
        group = graph.classes[y]
        similar = _scaled_similarity(job, own, y, sums[y] + sums[group]) if y != source else 0.0
        spread[y] = similar - spread[group]
        if group != n_nodes:
            totals[group - n_nodes] += spread[y]
        sums[y] = UNTOUCHED
    set_cells(sums, span(columns, 0, n_classes), UNTOUCHED)
    edges = row_values(job.near.edges, source)
    for k, y in enumerate(row(job.near.edges, source)):
        if is_given(edges):
            space.similar[y] = spread[y]
        edge, space.linked[y] = scale[y] * value_at(edges, k), 1
        spread[y] += edge
        totals[graph.classes[y] - n_nodes] += edge
    return count


@inlined
def _clear(near: End, source: int, count: int, space: Space) -> None:
    graph = near.second
    n_nodes = len(graph.classes)
    few_classes = len(space.class_totals) < 16 * count
    set_cells(space.spread, span(space.source_columns, 0, count), 0.0)
    for y in row(near.edges, source):
        space.spread[y], space.linked[y] = 0.0, 0
        space.class_totals[graph.classes[y] - n_nodes] = 0.0
    if few_classes:
        space.class_totals[:] = 0.0
    else:
        for column in space.source_columns[:count]:
            group = graph.classes[column] if column < n_nodes else column
            space.class_totals[group - n_nodes] = 0.0


@inlined
def _walk(job: Job, source: int, target: int, space: Space) -> float:
    """The sum of `spread` over the ends of the target's two-step paths, other than itself.

    Requires a graph without weights.
    """
    graph, first = job.far.second, job.far.first
    own, total = _spread_at(graph, space, target), 0.0
    neighbours, start = row(job.near.first, source), first.indptr[target]
    has_classes = len(neighbours) > 0 and neighbours[0] < graph.n_hubs
    for k, z in enumerate(row(first, target)):
        if space.row_sums[z, STAMP] != source + 1:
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
            space.row_sums[z, SUM], space.row_sums[z, STAMP] = row_sum, source + 1
        # Taken out row by row, the difference is exactly 0 where only the target contributed.
        returning = own * value_at(job.returns, start + k)
        others = space.row_sums[z, SUM] - returning
        if job.directed and abs(others) < CANCELLED * abs(returning):
            others = 0.0
            for y in row(graph.rows, z):
                others += _spread_at(graph, space, y) * (y != target)
        total += job.weight[z] * others
    return total


@inlined
def _dot(job: Job, target: int, space: Space) -> float:
    """The product of `spread` with the target's column of S."""
    graph, normaliser = job.far.second, job.normaliser
    columns, sums, degrees = space.target_columns, space.sums, job.near.sizes
    n_classes, count = _gather(job, job.far, target, space, columns)
    own_degree, total = job.far.sizes[target], 0.0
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
