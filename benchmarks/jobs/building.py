"""Building weighted and directed graphs."""

from functools import partial

import numpy as np
import scipy.sparse as sp

import gpulp
from benchmarks import inputs
from benchmarks.harness import Row, best, job, peak_mib, verify


def with_transpose(edges, values, directed):
    u, v = edges.T.astype(np.int32)
    size = int(edges.max()) + 1
    half = sp.coo_array((values, (u, v)), shape=(size, size)).tocsr()
    return (half, half.T.tocsr()) if directed else (half + half.T,)


@job("build-kinds", each=1)
def build_kinds():
    """A graph from 10M shuffled integer edges with weights, direction or both. SciPy converts
    COO to CSR, and then forms A + Aᵀ, or with direction Aᵀ in CSR."""
    rng = np.random.default_rng(0)
    weights, marks = 1 + rng.random(10_000_000), np.ones(10_000_000, bool)
    for name, edges in (
        ("uniform, 1M nodes", rng.integers(1_000_000, size=(10_000_000, 2))),
        ("rmat-20", inputs.rmat(20, 10)[:10_000_000]),
    ):
        for kind in ("weighted", "directed", "weighted and directed"):
            weighted, directed = "weighted" in kind, "directed" in kind
            ours = partial(
                gpulp.Graph, edges, weight=weights if weighted else None, directed=directed
            )
            seconds, graph = best(ours)
            values = weights if weighted else marks
            theirs, (matrix, *_) = best(partial(with_transpose, edges, values, directed), repeats=2)
            sums = matrix.sum(axis=1) - matrix.diagonal()
            verify(graph.out_strengths, sums[graph.nodes])
            yield Row(f"{name}, {kind}", seconds, "SciPy", theirs, peak_mib=peak_mib(ours))
