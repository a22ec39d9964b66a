"""`walks` for a weighted graph, whose hubs are read as `hubs` describes and not folded."""

from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import (
    Rows,
    degree,
    kernel,
    prefetch,
    row,
    row_values,
    span,
    value_at,
)
from gpulp.backends.cpu.pairs import hubs
from gpulp.backends.cpu.pairs.grouping import PLACE, SOURCE, TARGET, group_end
from gpulp.backends.cpu.pairs.hubs import (
    BYTES_PER_ENTRY,
    STEPS_PER_READ,
    Split,
    from_hubs,
    hubs_to_read,
)
from gpulp.backends.cpu.pairs.spreading import Way
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

MOST_HUBS = 256


def prepare(route: "Route[CpuBackend]", two: float, three: float) -> Way:
    """One direction of `Backend.walks`."""
    graph, last, split = route.graph, route.last, Split.of(route, MOST_HUBS)
    reads = last.unweighted.times(split.hubs_at + STEPS_PER_READ) * bool(split.n_hubs)
    job = graph.rows, last.rows, hubs.prefixes(last, split), reads, route.weight, two, three
    return Way(
        2 * split.light_paths,
        last.row_lengths,
        lambda: (np.zeros(graph.n_nodes), np.zeros(split.n_hubs)),
        lambda grouped, space, out: _score(*job, grouped, *space, out),
        nbytes=BYTES_PER_ENTRY * int(split.hubs_at.sum()),
        adapts=split.n_hubs > 0,
    )


@kernel
def _score(
    rows: Rows,
    incoming: Rows,
    to_hubs: Rows,
    reads: Array,
    weight: Array,
    two: float,
    three: float,
    grouped: Array,
    reached: Array,
    shares: Array,
    out: Array,
) -> None:
    start, last = 0, len(grouped) - 1
    while start < len(grouped):
        source, stop = grouped[start, SOURCE], group_end(grouped, start)
        inner, edges = row(rows, source), row_values(rows, source)
        n_read = hubs_to_read(inner, len(shares), rows, reads, grouped[start:stop])
        steps = 0
        for k, z in enumerate(inner):
            share, values = weight[z] * value_at(edges, k), row_values(rows, z)
            if k < n_read:
                shares[z] = share
                continue
            steps += degree(rows, z)
            for j, node in enumerate(row(rows, z)):
                reached[node] += share * value_at(values, j)
        for i in range(start, stop):
            ahead = incoming.indptr[grouped[min(i + 8, last), TARGET]]
            prefetch(incoming.indices, ahead)
            prefetch(incoming.values, ahead)
            target, total = grouped[i, TARGET], 0.0
            values = row_values(incoming, target)
            for k, y in enumerate(row(incoming, target)):
                by_hubs = from_hubs(to_hubs, y, shares) if n_read else 0.0
                total += weight[y] * value_at(values, k) * (reached[y] + by_hubs)
            direct = reached[target] + (from_hubs(to_hubs, target, shares) if n_read else 0.0)
            out[grouped[i, PLACE]] = two * direct + three * total
        for hub in span(inner, 0, n_read):
            shares[hub] = 0.0
        if steps * 8 > len(reached):
            reached[:] = 0.0
        else:
            for z in span(inner, n_read, len(inner)):
                for node in row(rows, z):
                    reached[node] = 0.0
        start = stop
