"""The steps of a top-k search in one row: adding a neighbour's row, and offering nodes."""

from typing import NamedTuple

import numba
import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    bits_of,
    first_from,
    inlined,
    is_given,
    opaque,
    row,
    row_values,
    span,
)
from gpulp.backends.cpu.legs import score_of, share_of
from gpulp.backends.cpu.rows.candidates import is_halved, is_wanted
from gpulp.backends.cpu.rows.finishing import (
    Job,
    ceiling_of,
    finished,
    linked_gain,
)
from gpulp.backends.cpu.rows.leaders import (
    Leaders,
    clears_bar,
    lowest_passing,
    offer,
)
from gpulp.backends.cpu.sums import (
    add_row,
    untouched_cells,
)


class Space(NamedTuple):
    sums: Array
    touched: Array
    # For the first i neighbours: the sums of the most that each adds, and of their degrees.
    gains: Array
    paths: Array
    own_gains: Array  # the most that each adds

    @staticmethod
    def empty(n_nodes: int, longest: int) -> "Space":
        touched = np.empty(n_nodes + 1, np.uint32)
        return Space(untouched_cells(n_nodes), touched, *np.zeros((3, longest + 1)))


@inlined
def add_one(job: Job, source: int, place: int, listing: bool, count: int, space: Space) -> int:
    """Add the row of one of the source's neighbours. Returns how many nodes have been listed."""
    legs, z = job.legs, row(job.legs.first, source)[np.uint64(place)]
    if not legs.weight[z]:
        return count
    nodes, skipped = possible_targets(job, source, z)
    values = span(row_values(legs.second, z), skipped, skipped + len(nodes))
    share = share_of(legs.weight[z], legs.minima, row_values(legs.first, source), place)
    return add_row(space.sums, nodes, values, share, listing, space.touched, count)


@numba.njit(inline="always")
def possible_targets(job: Job, source: int, z: int) -> tuple[Array, int]:
    """The nodes in z's row that may be targets, and how many come before them."""
    nodes = row(job.legs.second, z)
    start = first_from(nodes, source) if is_halved(job.candidates) else 0
    return span(nodes, start, len(nodes)), start


@inlined
def offer_sums(
    job: Job, source: int, base: int, nodes: Array, sums: Array, leaders: Leaders
) -> None:
    """Offer nodes with their sums as they stand. Most fail one comparison, once there is a bar."""
    i, lowest = 0, lowest_passing(leaders)
    while i < len(nodes):
        node, i = nodes[np.uint64(i)], opaque(i + 1)
        score = score_of(job.legs, source, node, sums[node])
        if bits_of(score) >= lowest and is_wanted(job.candidates, source, node):
            offer(leaders, score, base | node)
            lowest = lowest_passing(leaders)


@inlined
def offer_finished(
    job: Job, source: int, node: int, left: int, space: Space, leaders: Leaders
) -> None:
    pair = np.int64(source) << 32 | node
    if is_given(job.peaks):  # Finding the weights is slow, and the bits alone rule out most nodes.
        gain = linked_gain(job, node, span(row(job.legs.first, source), 0, left), space.own_gains)
        if not clears_bar(leaders, ceiling_of(job, source, node, space.sums[node] + gain), pair):
            return
    if is_wanted(job.candidates, source, node):
        offer(leaders, finished(job, source, node, left, space.sums), pair)
