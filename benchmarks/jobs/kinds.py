"""Weighted and directed graphs beside plain ones."""

from functools import partial

import numpy as np
import scipy.sparse as sp

import gpulp
from benchmarks import inputs
from benchmarks.harness import Row, best, job, verify

GRAPHS = ("facebook-large", "github", "com-dblp", "loc-gowalla", "web-stanford", "road-ny")
CHECKED_PAIRS = 200


def variants(matrix):
    """The same edges with log-normal weights, and each in a random direction."""
    rng, upper = np.random.default_rng(0), sp.triu(matrix).tocoo()
    u, v = upper.coords
    half = sp.csr_array((rng.lognormal(size=len(u)), (u, v)), matrix.shape)
    flipped = rng.random(len(u)) < 0.5
    arcs = sp.csr_array(
        (upper.data, (np.where(flipped, v, u), np.where(flipped, u, v))), matrix.shape
    )
    yield "weighted", half + half.T, {"weight": True}
    yield "directed", arcs, {"directed": True}


def reference(a, directed, spec, pairs):
    """The formula as sparse products, at distinct ends."""
    (u, v), into = pairs.T, a.T.tocsr()
    strengths = np.maximum(a.sum(1) + directed * a.sum(0), 1e-300)
    if spec == "l3":
        scaled = a.multiply(strengths**-0.5).tocsr()
        return (scaled[u] @ scaled).multiply(into[v]).sum(1)
    if spec == "jaccard":
        return a[u].minimum(into[v]).sum(1) / np.maximum(a[u].maximum(into[v]).sum(1), 1e-300)
    if spec == "ra":
        return a[u].multiply(into[v]) @ (1 / strengths)

    def similar(rows, ends):
        block = rows[ends].multiply(1 / strengths) @ rows
        return block - block.multiply(sp.eye_array(len(strengths), format="csr")[ends])

    like_u, like_v = similar(a, u), similar(into, v)
    return ((9 * a[u] + like_u).multiply(into[v]) + (a[u] + like_u).multiply(like_v)).sum(1)


def beside_plain(specs):
    for name in GRAPHS:
        matrix = inputs.adjacency(name)
        plain, pairs = gpulp.Graph(matrix), inputs.pairs(matrix, "two-hop")
        checked = np.flatnonzero(pairs[:, 0] != pairs[:, 1])[:CHECKED_PAIRS]
        graphs = [(kind, a, gpulp.Graph(a, **options)) for kind, a, options in variants(matrix)]
        for spec in specs:
            base, _ = best(partial(gpulp.score, plain, pairs, spec), before=plain.clear_cache)
            for kind, a, graph in graphs:
                seconds, found = best(
                    partial(gpulp.score, graph, pairs, spec), before=graph.clear_cache
                )
                verify(found[checked], reference(a, graph.is_directed, spec, pairs[checked]))
                yield Row(f"{name}, {kind}, {spec}", seconds, "plain", base)


@job("kinds-local", each=1 / 2)
def local():
    """`ra` and `jaccard` at 1M two-hop pairs, with caches cleared, against the plain graph. Its
    edges get log-normal weights, or each a random direction."""
    return beside_plain(["ra", "jaccard"])


@job("kinds-paths", each=1 / 2)
def paths():
    """The same for `l3` and `sfcn:cn:ra`."""
    return beside_plain(["l3", "sfcn:cn:ra"])
