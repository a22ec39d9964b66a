"""Shortening the rows of the largest hubs, through which most two-step paths run.

Nodes that are linked to the same hubs form a class, and every path through a hub treats a class's
members alike. So a hub's row lists classes in place of nodes. A row of A·W·A then has a value for
each class, plus a correction for each node that is also reached through a node that is no hub.
On a web graph this leaves one path in thirty.
"""

from typing import TYPE_CHECKING, NamedTuple

import numba
import numpy as np

from gpulp.backends.adjacency import Array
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


def fold(route: "Route[CpuBackend]", by_degree: bool) -> tuple[Folded, Array]:
    """The route's second step, with as many hubs folded as leaves the fewest paths.

    Also returns each node's count of paths. With `by_degree`, the members of a class share a degree
    too, as a normaliser needs. Weights tell all nodes apart, so they leave nothing to fold.
    """
    start = (route.last.row_lengths * by_degree).astype(np.uint32)
    return _with_hubs(route, start, 0 if route.graph.is_weighted else _best_hub_count(route, start))


def unfolded(route: "Route[CpuBackend]") -> tuple[Folded, Array]:
    return _with_hubs(route, np.zeros(route.graph.n_nodes, np.uint32), 0)


def _with_hubs(route: "Route[CpuBackend]", start: Array, n_hubs: int) -> tuple[Folded, Array]:
    rows, n_nodes = route.second.rows, route.graph.n_nodes
    groups, lengths = _split(rows, start, n_hubs)
    linked = rows.indices[: rows.indptr[n_hubs]]
    _, first, numbers = np.unique(groups[linked], return_index=True, return_inverse=True)
    classes = np.full(n_nodes, n_nodes, np.uint32)
    classes[linked] = n_nodes + 1 + numbers
    stands_for_class = np.zeros(n_nodes, bool)
    stands_for_class[linked[first]] = True
    folded = Folded(
        rows,
        Rows(
            np.append(0, lengths.cumsum()).astype(np.int32),
            classes[linked[stands_for_class[linked]]],
        ),
        n_hubs,
        classes,
        np.bincount(classes - n_nodes, minlength=1).astype(np.float64),
        np.concatenate([np.arange(n_nodes), [0] * (n_nodes > 0), linked[first]]).astype(int),
    )
    lengths = np.concatenate([lengths, route.second.row_lengths[n_hubs:]])
    return folded, route.first.unweighted.times(lengths)


def _best_hub_count(route: "Route[CpuBackend]", start: Array) -> int:
    rows, visits = route.second.rows, route.first.reversed.row_lengths
    through = visits * route.second.row_lengths
    paths = through.sum()
    best, fewest = 0, WORTHWHILE_SHARE * paths
    # With three neighbours, a hub that two ends share gives them a path that is not their own, so
    # taking the ends out of their classes cannot leave rounding noise in place of a zero.
    eligible = route.graph.nodes_above(2)
    for count in sorted({min(count, eligible) for count in HUB_COUNTS}):
        others = paths - through[:count].sum()
        if others < fewest:
            left = others + (visits[:count] * _split(rows, start, count)[1]).sum()
            if left < fewest:
                best, fewest = count, left
            elif best:
                break
    return best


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
