"""`futures` for a weighted graph, where the normaliser factors.

The paths through the source's hubs are not spread. What they add to a node is read as `hubs`
describes, and what they add to all of a node's neighbours, from a table of A·A at the hubs.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import CANCELLED
from gpulp.backends.cpu.jit import (
    Rows,
    compiled,
    degree,
    inlined,
    kernel,
    prefetch,
    row,
    row_values,
    span,
    value_at,
)
from gpulp.backends.cpu.pairs import dense_futures, hubs
from gpulp.backends.cpu.pairs.grouping import PLACE, SOURCE, TARGET, group_end
from gpulp.backends.cpu.pairs.hubs import (
    BYTES_PER_ENTRY,
    STEPS_PER_READ,
    Split,
    from_hubs,
    hubs_to_read,
)
from gpulp.backends.cpu.pairs.spreading import Way
from gpulp.backends.cpu.sums import UNTOUCHED, add_row, untouched_cells
from gpulp.backends.normaliser import PLAIN
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# The numbers of hubs to try.
HUB_COUNTS = (16, 64, 256)
# Hubs are set apart if that leaves at most this share of the steps.
WORTHWHILE_SHARE = 0.7
# A spread costs this many times a walk's.
SPREAD_PASSES = 3
# A node's cells: `spread` summed over its neighbours, and the turn in which that was done.
SUM, STAMP = 0, 1


class Job(NamedTuple):
    """S is F·first·W·second·G less its diagonal, where F and G hold the scales."""

    edges: Rows
    incoming: Rows
    first: Rows
    second: Rows
    last: Rows  # `second` transposed
    back: Rows  # `first` transposed
    returns: Array  # `Route.returns`
    last_hubs: Rows  # the hubs in the rows of `last`
    first_hubs: Rows
    via_hubs: Rows  # back·F·G·last_hubs
    reads: Array  # for each target, what reading the source's hubs costs
    weight: Array
    source_scale: Array | None
    target_scale: Array | None


class Space(NamedTuple):
    """One thread's scratch."""

    spread: Array  # F times the source's row of M, less the paths through hubs
    similar: Array  # the source's row of S without those, and UNTOUCHED where it has no entry
    nodes: Array  # where those two have entries
    cells: Array
    turn: Array  # counts the sources
    own: Array  # the part of a node's SUM that is the source's entry with itself
    shares: Array  # by hub: what the source gives it
    hub_sums: Array  # by hub: `spread` summed over its neighbours, and how many of them have any


def prepare(route: "Route[CpuBackend]") -> Way:
    """One direction of `Backend.futures`."""
    graph, back, n_nodes = route.graph, route.reversed, route.graph.n_nodes
    near, far = _best_splits(route)
    scales = (None, None) if route.normaliser == PLAIN else route.factors()
    via_hubs = last_hubs = hubs.prefixes(route.last, near)
    first_hubs = last_hubs if far is near else hubs.prefixes(route.first, far)
    reads = near.hubs_at
    if near.n_hubs:
        via_hubs = hubs.two_steps(
            back.second, np.multiply(*route.factors()), last_hubs, near.n_hubs
        )
        lengths = np.diff(via_hubs.indptr) + near.hubs_at + 2 * STEPS_PER_READ
        reads = route.last.unweighted.times(lengths) / SPREAD_PASSES
    job = Job(
        edges=graph.rows,
        incoming=graph.reversed.rows,
        first=route.first.rows,
        second=route.second.rows,
        last=route.last.rows,
        back=back.second.rows,
        returns=route.returns(),
        last_hubs=last_hubs,
        first_hubs=first_hubs,
        via_hubs=via_hubs,
        reads=reads,
        weight=route.weight,
        source_scale=scales[0],
        target_scale=scales[1],
    )

    def make_space() -> Space:
        return Space(
            spread=np.zeros(n_nodes),
            similar=untouched_cells(n_nodes),
            nodes=np.empty(n_nodes + 1, np.uint32),
            cells=np.zeros((n_nodes, 2)),
            turn=np.zeros(1),
            own=np.zeros(n_nodes),
            shares=np.zeros(near.n_hubs),
            hub_sums=np.zeros((near.n_hubs, 2)),
        )

    return Way(
        2 * SPREAD_PASSES * near.light_paths,
        far.light_paths,
        make_space,
        lambda grouped, space, out: _score(job, grouped, space, out),
        dense_futures.shortcut(route, near.light_paths, far.light_paths),
        BYTES_PER_ENTRY * sum(len(each.indices) for each in (last_hubs, first_hubs, via_hubs)),
        adapts=near.n_hubs > 0,
    )


def _best_splits(route: "Route[CpuBackend]") -> tuple[Split, Split]:
    """For the route and for its reverse."""
    graph, back = route.graph, route.reversed
    best, fewest = (Split.of(route, 0), Split.of(back, 0)), np.inf
    for most in HUB_COUNTS:
        if not (near := Split.of(route, most)).n_hubs:
            break
        far = Split.of(back, most) if graph.is_directed else near
        lengths = np.minimum(back.second.unweighted.times(near.hubs_at), near.n_hubs)
        if BYTES_PER_ENTRY * lengths.sum() > min(graph.device.budget() // 8, 2**31):
            break
        steps = 2 * far.light_paths.sum() + (lengths * route.second.row_lengths).sum()
        if steps < min(fewest, WORTHWHILE_SHARE * route.costs.sum()):
            best, fewest = (near, far), steps
        if near.n_hubs < most:
            break
    return best


@kernel
def _score(job: Job, grouped: Array, space: Space, out: Array) -> None:
    start, last, incoming = 0, len(grouped) - 1, job.incoming
    while start < len(grouped):
        source, stop = grouped[start, SOURCE], group_end(grouped, start)
        inner, group = row(job.first, source), grouped[start:stop]
        n_hubs = hubs_to_read(inner, len(space.shares), job.second, job.reads, group)
        count, is_summed = _spread(job, source, n_hubs, space), False
        for i in range(start, stop):
            prefetch(incoming.indices, incoming.indptr[grouped[min(i + 4, last), TARGET]])
            target = grouped[i, TARGET]
            total, edges = 0.0, row_values(incoming, target)
            for k, y in enumerate(row(incoming, target)):
                prefetch(job.back.indices, job.back.indptr[y])
                prefetch(job.back.values, job.back.indptr[y])
                prefetch(space.cells, 2 * y)
                similar = space.similar[y]
                if n_hubs:
                    similar += from_hubs(job.last_hubs, y, space.shares) * value_at(
                        job.target_scale, y
                    )
                total += similar * value_at(edges, k) * (y != source)
            if len(space.shares) and not is_summed and degree(job.last_hubs, target):
                _sum_at_hubs(job, count, space)
                is_summed = True
            onward = _walk(job, source, target, n_hubs > 0, space)
            out[grouped[i, PLACE]] = total + onward * value_at(job.target_scale, target)
        for y in span(space.nodes, 0, count):
            space.spread[y], space.similar[y] = 0.0, UNTOUCHED
        for z in span(inner, 0, len(inner) if n_hubs else 0):
            space.own[z] = 0.0
        for hub in span(inner, 0, n_hubs):
            space.shares[hub] = 0.0
        if is_summed:
            space.hub_sums[:] = 0.0
        start = stop


@inlined
def _spread(job: Job, source: int, n_hubs: int, space: Space) -> int:
    """Returns how many nodes are listed."""
    inner, edges, similar = row(job.first, source), row_values(job.first, source), space.similar
    space.nodes[0], similar[source], count = source, 0.0, 1
    space.turn[0] += 1
    for k, z in enumerate(inner):
        share = value_at(job.source_scale, source) * job.weight[z] * value_at(edges, k)
        if k < n_hubs:
            space.shares[z] = share
        elif share:
            nodes, values = row(job.second, z), row_values(job.second, z)
            count = add_row(similar, nodes, values, (share, np.inf), True, space.nodes, count)
    count = add_row(similar, row(job.edges, source), None, (0.0, np.inf), True, space.nodes, count)
    similar[source] = 0.0
    for y in span(space.nodes, 0, count):
        similar[y] *= value_at(job.target_scale, y)
        space.spread[y] = similar[y] * value_at(job.source_scale, y)
    values = row_values(job.edges, source)
    for k, y in enumerate(row(job.edges, source)):
        space.spread[y] += value_at(job.source_scale, y) * value_at(values, k)
    if n_hubs:
        own = _by_hubs(job, source, space)
        for k, z in enumerate(inner):
            space.own[z] = own * value_at(edges, k)
    return count


@inlined
def _by_hubs(job: Job, node: int, space: Space) -> float:
    """What `spread` lacks at a node."""
    scale = value_at(job.source_scale, node) * value_at(job.target_scale, node)
    return scale * from_hubs(job.last_hubs, node, space.shares)


@inlined
def _sum_at_hubs(job: Job, count: int, space: Space) -> None:
    for y in span(space.nodes, 1, count):
        value, values = space.spread[y], row_values(job.first_hubs, y)
        for k, hub in enumerate(row(job.first_hubs, y)):
            space.hub_sums[hub, 0] += value * value_at(values, k)
            space.hub_sums[hub, 1] += value != 0


@inlined
def _walk(job: Job, source: int, target: int, has_hubs: bool, space: Space) -> float:
    """The sum of F·M over the ends of the target's two-step paths, other than itself."""
    cells, start, total = space.cells, job.last.indptr[target], 0.0
    own = space.spread[target] + (_by_hubs(job, target, space) if has_hubs else 0.0)
    for k, z in enumerate(row(job.last, target)):
        is_hub = z < len(space.shares)
        if cells[z, STAMP] != space.turn[0]:
            row_sum, values = 0.0, row_values(job.back, z)
            if is_hub:
                row_sum = space.hub_sums[z, 0]
            else:
                for j, y in enumerate(row(job.back, z)):
                    row_sum += space.spread[y] * value_at(values, j)
            if has_hubs:
                row_sum += from_hubs(job.via_hubs, z, space.shares)
            cells[z, SUM], cells[z, STAMP] = row_sum, space.turn[0]
        returning, staying = own * job.returns[start + k], space.own[z] if has_hubs else 0.0
        others = cells[z, SUM] - returning - staying
        # A heavy edge at either end would leave too few digits.
        if abs(others) < CANCELLED * (abs(returning) + abs(staying)):
            others = _from_others(job, source, target, z, space)
        total += job.weight[z] * value_at(job.last.values, start + k) * others
    return total


@compiled
def _from_others(job: Job, source: int, target: int, z: int, space: Space) -> float:
    """The sum of F·M over the neighbours of z, made without the two ends."""
    has_hubs = False
    for hub in row(job.via_hubs, z):
        has_hubs |= space.shares[hub] != 0
    if z < len(space.shares) and not has_hubs and space.hub_sums[z, 1] == 1:
        return 0.0  # The one is the target.
    total, values = 0.0, row_values(job.back, z)
    for j, y in enumerate(row(job.back, z)):
        if y != source and y != target:
            by_hubs = _by_hubs(job, y, space) if has_hubs else 0.0
            total += (space.spread[y] + by_hubs) * value_at(values, j)
    return total
