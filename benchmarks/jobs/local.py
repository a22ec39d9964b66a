"""Local indices at pairs, and building a graph."""

import subprocess
import sys
import timeit
from functools import partial

import numpy as np
import scipy.sparse as sp

import gpulp
from benchmarks import inputs, peers
from benchmarks.harness import ROOT, Row, best, job, peak_mib, verify

TEN = ["cn", "jaccard", "salton", "sorensen", "hpi", "hdi", "aa", "ra"]
TEN += ["sac:degree", "sac:clustering"]


def masked_product(left, right, masked):
    import graphblas

    return graphblas.semiring.plus_first(left @ right.T).new(mask=masked.mask()).wait()


@job("adamic-adar", each=2.5, mean=6, headline="Adamic-Adar at 1M pairs, vs python-graphblas")
def adamic_adar():
    """`aa` at 1M pairs, against `(A·W) @ A.T` masked by the pairs, building the mask included.
    Both sides start with the graph and its weights."""
    for name in inputs.GRAPHS:
        matrix = inputs.adjacency(name)
        graph = gpulp.Graph(matrix)
        left = peers.to_graphblas(peers.weighted(matrix, peers.weights(matrix, "aa")))
        right = peers.to_graphblas(matrix)
        for workload in inputs.WORKLOADS:
            pairs = inputs.pairs(matrix, workload)
            masked, ours = (
                peers.Masked(pairs, graph.n_nodes),
                partial(gpulp.score, graph, pairs, "aa"),
            )
            seconds, found = best(ours)
            theirs, product = best(partial(masked_product, left, right, masked))
            verify(found, masked.values(product))
            yield Row(
                f"{name}, {workload}", seconds, "python-graphblas", theirs, peak_mib=peak_mib(ours)
            )


@job("ten-indices", each=1 / 3)
def ten_indices():
    """Eight local indices and two of SAC in one call on 1M two-hop pairs, centralities cached,
    against `aa` alone. Two-hop pairs are the worst case: each has ten scores to write."""
    for name in inputs.GRAPHS:
        matrix = inputs.adjacency(name)
        graph, pairs = gpulp.Graph(matrix), inputs.pairs(matrix, "two-hop")
        seconds, found = best(partial(gpulp.score, graph, pairs, TEN), repeats=5)
        one, expected = best(partial(gpulp.score, graph, pairs, "aa"), repeats=5)
        verify(found[:, TEN.index("aa")], expected)
        yield Row(name, seconds, "one index", one)


@job("one-pair", each=1 / 5)
def one_pair():
    """`aa` for one pair on a warm graph, as a mean over 2,000 uniform pairs."""
    import networkx as nx

    for name in ("facebook-large", "road-ny"):
        matrix = inputs.adjacency(name)
        pairs = [[(u, v)] for u, v in inputs.pairs(matrix, "uniform", 2000).tolist() if u != v]
        graph, theirs = gpulp.Graph(matrix), nx.from_scipy_sparse_array(matrix)

        def per_pair(call, pairs=pairs):
            return min(timeit.repeat(lambda: list(map(call, pairs)), number=1, repeat=7)) / len(
                pairs
            )

        ours = lambda pair, graph=graph: gpulp.score(graph, pair, "aa")[0]  # noqa: E731
        peer = lambda pair, graph=theirs: next(nx.adamic_adar_index(graph, pair))[2]  # noqa: E731
        verify(list(map(ours, pairs)), list(map(peer, pairs)))
        yield Row(name, per_pair(ours), "NetworkX", per_pair(peer))


def symmetric_csr(edges):
    u, v = edges.T.astype(np.int32)
    size = int(edges.max()) + 1
    half = sp.coo_array((np.ones(len(u), bool), (u, v)), shape=(size, size)).tocsr()
    return half + half.T


@job("build", each=2, headline="Building from 10M edges, vs SciPy")
def build():
    """A graph from 10M shuffled integer edges, against SciPy's boolean COO to CSR and A + Aᵀ."""
    uniform = np.random.default_rng(0).integers(1_000_000, size=(10_000_000, 2))
    for name, edges in (
        ("uniform, 1M nodes", uniform),
        ("rmat-20", inputs.rmat(20, 10)[:10_000_000]),
    ):
        ours = partial(gpulp.Graph, edges)
        seconds, graph = best(ours)
        theirs, matrix = best(partial(symmetric_csr, edges))
        verify(graph.degrees, (peers.degrees(matrix) - matrix.diagonal())[graph.nodes])
        yield Row(name, seconds, "SciPy", theirs, peak_mib=peak_mib(ours))


@job("first-call")
def first_call():
    """A new process that imports gpulp, builds a small graph and scores 1,000 pairs, with the
    kernels already in Numba's cache."""
    code = "import gpulp; gpulp.score(gpulp.Graph([(0, 1), (1, 2)]), [(0, 2)] * 1000, 'aa')"
    seconds, _ = best(partial(subprocess.run, [sys.executable, "-c", code], check=True, cwd=ROOT))
    yield Row("aa", seconds)
