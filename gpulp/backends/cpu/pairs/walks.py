"""Walks of two and three steps at given pairs: two steps from one end, and one from the other."""

from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, kernel, prefetch, row
from gpulp.backends.cpu.pairs import weighted_walks
from gpulp.backends.cpu.pairs.folding import Folded, fold, folded_row
from gpulp.backends.cpu.pairs.grouping import PLACE, SOURCE, TARGET, group_end
from gpulp.backends.cpu.pairs.spreading import Way
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend


def prepare(route: "Route[CpuBackend]", two: float, three: float) -> Way:
    """One direction of `Backend.walks`."""
    if route.graph.is_weighted:
        return weighted_walks.prepare(route, two, three)
    [(graph, paths)] = fold([route], by_degree=False)
    job = graph, route.last.rows, route.weight, two, three
    return Way(
        2 * paths,
        route.last.row_lengths,
        lambda: (np.zeros(len(graph.members)),),
        lambda grouped, space, out: _score(*job, grouped, *space, out),
    )


@kernel
def _score(
    graph: Folded,
    incoming: Rows,
    weight: Array,
    two: float,
    three: float,
    grouped: Array,
    reached: Array,
    out: Array,
) -> None:
    rows, classes = graph.rows, graph.classes
    start, last = 0, len(grouped) - 1
    while start < len(grouped):
        source, stop = grouped[start, SOURCE], group_end(grouped, start)
        steps = 0
        for z in row(rows, source):
            share, columns = weight[z], folded_row(graph, z)
            steps += len(columns)
            for column in columns:
                reached[column] += share
        for i in range(start, stop):
            prefetch(incoming.indices, incoming.indptr[grouped[min(i + 8, last), TARGET]])
            target, total = grouped[i, TARGET], 0.0
            for y in row(incoming, target):
                total += weight[y] * (reached[y] + reached[classes[y]])
            direct = reached[target] + reached[classes[target]]
            out[grouped[i, PLACE]] = two * direct + three * total
        if steps * 8 > len(reached):
            reached[:] = 0.0
        else:
            for z in row(rows, source):
                for column in folded_row(graph, z):
                    reached[column] = 0.0
        start = stop
