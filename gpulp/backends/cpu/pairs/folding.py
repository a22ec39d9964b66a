"""Shortening the rows of the largest hubs, through which most two-step paths run.

Nodes that are linked to the same hubs form a class, and every path through a hub treats a class's
members alike. So a hub's row lists classes in place of nodes. A row of A·W·A then has a value for
each class, plus a correction for each node that is also reached through a node that is no hub.
On a web graph this leaves one path in thirty.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

import numba
import numpy as np

from gpulp.backends.adjacency import Array, arc_keys
from gpulp.backends.cpu.jit import Rows, kernel, row
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# The numbers of hubs to try. More hubs fold more rows, but split the classes further.
HUB_COUNTS = (2, 4, 8, 16, 32, 64, 128, 256, 512, 1024, 2048)
# Folding is used if it leaves at most this share of the paths.
WORTHWHILE_SHARE = 0.7


class Folded(NamedTuple):
    """A graph whose columns are its n nodes, followed by its classes."""

    rows: Rows
    hub_rows: Rows  # the columns of the classes that each hub is linked to
    n_hubs: int
    classes: Array  # each node's class column. Column n is for nodes with no hub, and stays 0.
    sizes: Array  # the number of nodes in each class
    members: Array  # for each column, a node that it stands for


@numba.njit(inline="always")
def folded_row(graph: Folded, node: int) -> Array:
    return row(graph.hub_rows, node) if node < graph.n_hubs else row(graph.rows, node)


Routes = Sequence["Route[CpuBackend]"]


def fold(routes: Routes, by_degree: bool, wanted: bool = True) -> list[tuple[Folded, Array]]:
    """Each route's second step, folded into the same classes, and each node's count of paths.

    If `wanted`, as many hubs are folded as leaves the fewest paths. With `by_degree`, the members
    of a class share their degrees too, as a normaliser needs. Weights tell all nodes apart, so they
    leave nothing to fold.
    """
    start = (routes[0].last.row_lengths * by_degree).astype(np.uint32)
    if by_degree and len(routes) > 1:
        both = arc_keys(start, routes[1].last.row_lengths.astype(np.int64))
        start = np.unique(both, return_inverse=True)[1].astype(np.uint32)
    graph, n_nodes = routes[0].graph, len(start)
    n_hubs = _best_hub_count(routes, start) if wanted and not graph.is_weighted else 0
    groups, all_lengths = _split_by_all(routes, start, n_hubs)
    entries = [rows.indices[: rows.indptr[n_hubs]] for rows in (r.second.rows for r in routes)]
    linked = np.concatenate(entries)
    _, first, numbers = np.unique(groups[linked], return_index=True, return_inverse=True)
    classes = np.full(n_nodes, n_nodes, np.uint32)
    classes[linked] = n_nodes + 1 + numbers
    stands_for_class = np.zeros(n_nodes, bool)
    stands_for_class[linked[first]] = True
    sizes = np.bincount(classes - n_nodes, minlength=1).astype(np.float64)
    members = np.concatenate([np.arange(n_nodes), np.zeros(min(1, n_nodes), int), linked[first]])
    found = []
    for route, own, lengths in zip(routes, entries, all_lengths, strict=True):
        starts = np.append(0, lengths.cumsum()).astype(np.int32)
        hub_rows = Rows(starts, classes[own[stands_for_class[own]]])
        steps = np.concatenate([lengths, route.second.row_lengths[n_hubs:]])
        folded = Folded(route.second.rows, hub_rows, n_hubs, classes, sizes, members)
        found.append((folded, route.first.unweighted.times(steps)))
    return found


def _best_hub_count(routes: Routes, start: Array) -> int:
    visits = [route.first.reversed.row_lengths for route in routes]
    through: Array = sum(
        each * r.second.row_lengths for each, r in zip(visits, routes, strict=True)
    )
    paths = through.sum()
    best, fewest = 0, WORTHWHILE_SHARE * paths
    # With three neighbours, a hub that two ends share gives them a path that is not their own, so
    # taking the ends out of their classes cannot leave rounding noise in place of a zero.
    eligible = routes[0].graph.nodes_above(2)
    for count in sorted({min(count, eligible) for count in HUB_COUNTS}):
        others = paths - through[:count].sum()
        if others < fewest:
            folded = zip(visits, _split_by_all(routes, start, count)[1], strict=True)
            left = others + sum((each[:count] * lengths).sum() for each, lengths in folded)
            if left < fewest:
                best, fewest = count, left
            elif best:
                break
    return best


def _split_by_all(routes: Routes, groups: Array, n_hubs: int) -> tuple[Array, list[Array]]:
    for route in routes[1:]:
        groups, _ = _split(route.second.rows, groups, n_hubs)
    groups, lengths = _split(routes[0].second.rows, groups, n_hubs)
    return groups, [lengths, *(_split(r.second.rows, groups, n_hubs)[1] for r in routes[1:])]


def _split(rows: Rows, start: Array, n_hubs: int) -> tuple[Array, Array]:
    """Refine the groups in `start` by the first hubs. Also returns how many each is linked to."""
    groups, lengths = start.copy(), np.zeros(n_hubs, np.int64)
    fresh = int(start.max(initial=0)) + 1
    stamps, offshoots = np.zeros((2, fresh + rows.indptr[n_hubs]), np.uint32)
    _refine(rows, groups, fresh, stamps, offshoots, lengths)
    return groups, lengths


@kernel
def _refine(
    rows: Rows, groups: Array, fresh: int, stamps: Array, offshoots: Array, lengths: Array
) -> None:
    n_hubs = len(lengths)
    for hub in range(n_hubs):
        for node in row(rows, hub):
            group = groups[node]
            if stamps[group] != hub + 1:
                stamps[group], offshoots[group] = hub + 1, fresh
                fresh += 1
            groups[node] = offshoots[group]
    for hub in range(n_hubs):
        for node in row(rows, hub):
            lengths[hub] += stamps[groups[node]] != n_hubs + hub + 1
            stamps[groups[node]] = n_hubs + hub + 1
