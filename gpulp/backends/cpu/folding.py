"""Shortening the rows of the largest hubs, through which most two-step paths run.

Nodes that are linked to the same hubs form a class, and every path through a hub treats a class's
members alike. So a hub's row lists classes in place of nodes. A row of A·W·A then has a value for
each class, plus a correction for each node that is also reached through a node that is no hub.
On a web graph this leaves one path in thirty.
"""

from typing import NamedTuple

import numba
import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import Backend
from gpulp.backends.cpu.jit import Rows, kernel, row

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
    degrees: Array  # by column. A class has one if it was folded by degree.


@numba.njit(inline="always")
def folded_row(graph: Folded, node: int) -> Array:
    return row(graph.hub_rows, node) if node < graph.n_hubs else row(graph.rows, node)


def fold(backend: Backend, rows: Rows, by_degree: bool) -> tuple[Folded, Array]:
    """Fold as many hubs as leaves the fewest paths. Also returns each node's count of paths.

    With `by_degree`, the members of a class share a degree too, as a normaliser needs.
    """
    degrees, n_nodes = backend.degrees, backend.n_nodes
    start = degrees.astype(np.uint32) if by_degree else np.zeros(n_nodes, np.uint32)
    n_hubs = _best_hub_count(backend, rows, start)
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
        np.concatenate([degrees, [1.0], degrees[linked[first]]]),
    )
    return folded, backend.times(np.concatenate([lengths, degrees[n_hubs:]]))


def _best_hub_count(backend: Backend, rows: Rows, start: Array) -> int:
    degrees = backend.degrees
    paths = np.square(degrees).sum()
    best, fewest = 0, WORTHWHILE_SHARE * paths
    # With three neighbours, a hub that two ends share gives them a path that is not their own, so
    # taking the ends out of their classes cannot leave rounding noise in place of a zero.
    eligible = backend.nodes_above(2)
    for count in sorted({min(count, eligible) for count in HUB_COUNTS}):
        unfolded = paths - np.square(degrees[:count]).sum()
        if unfolded < fewest:
            left = unfolded + (degrees[:count] * _split(rows, start, count)[1]).sum()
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
