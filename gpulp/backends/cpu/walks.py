"""Walks of two and three steps at given pairs: two steps from one end, and one from the other."""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import Backend, PairFunction
from gpulp.backends.cpu.folding import Folded, folded_row
from gpulp.backends.cpu.grouping import PLACE, SOURCE, TARGET, group_end
from gpulp.backends.cpu.jit import kernel, prefetch, row
from gpulp.backends.cpu.spreading import by_source


def prepare(
    backend: Backend, graph: Folded, paths: Array, weight: Array, two: float, three: float
) -> PairFunction:
    """Implements `Backend.walks`."""
    return by_source(
        backend,
        2 * paths,
        backend.degrees,
        lambda: (np.zeros(len(graph.degrees)),),
        lambda grouped, space, out: _score(graph, weight, two, three, grouped, *space, out),
    )


@kernel
def _score(
    graph: Folded,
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
            prefetch(rows.indices, rows.indptr[grouped[min(i + 8, last), TARGET]])
            target, total = grouped[i, TARGET], 0.0
            for y in row(rows, target):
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
