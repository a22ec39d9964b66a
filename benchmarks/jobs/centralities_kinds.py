"""Centralities and distances on weighted and directed graphs."""

import warnings
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

import gpulp
from benchmarks import inputs
from benchmarks.harness import Row, best, job, verify
from benchmarks.jobs.centralities import bidirectional_hops, run_networkit

WEIGHING = ("clustering", "eigenvector", "pagerank")
# At most twice the plain time.
AGAINST_PLAIN = 0.5
PAIRS, PEER_PAIRS = 200_000, 20_000


class Loaded:
    """One graph in gpulp, with and without its weights or direction, and in the peers."""

    def __init__(self, name, edges, weights=None):
        import igraph
        import networkit

        self.directed, self.n = weights is None, edges.max() + 1
        self.name = f"{name}, {'directed' if self.directed else 'weighted'}"
        self.graph = gpulp.Graph(edges, nodes=self.n, weight=weights, directed=self.directed)
        self.plain, self.matrix = gpulp.Graph(edges, nodes=self.n), self.graph.to_scipy()
        self.igraph = igraph.Graph(self.n, edges, directed=self.directed)
        self.weights = None if self.directed else weights.tolist()
        if self.directed:
            ends = tuple(np.ascontiguousarray(edges.T, np.uint64))
            self.networkit = networkit.GraphFromCoo(ends, self.n, directed=True)

    def rows(self, case, call, peers):
        """Against the fastest peer and the plain graph. `peers(values)` checks and times them."""
        seconds, found = best(partial(call, self.graph), before=self.graph.clear_cache, repeats=5)
        plain, _ = best(partial(call, self.plain), before=self.plain.clear_cache, repeats=5)
        times, case = peers(np.asarray(found)), f"{self.name}, {case}"
        peer = min(times, key=times.get)
        yield Row(case, seconds, peer, times[peer], case.endswith("pairs"), target=1)
        yield Row(case, seconds, "plain graph", plain, target=AGAINST_PLAIN)

    def centralities(self, names):
        for name in names:
            yield from self.rows(name, partial(gpulp.centrality, name=name), getattr(self, name))

    def clustering(self, found):
        seconds, theirs = best(partial(scipy_clustering, self.matrix, self.directed))
        verify(found, theirs)
        return {"SciPy": seconds}

    def eigenvector(self, found):
        seconds, theirs = best(partial(self.igraph.eigenvector_centrality, weights=self.weights))
        verify(found, theirs / np.linalg.norm(theirs))
        return {"igraph": seconds}

    def pagerank(self, found):
        seconds, theirs = best(partial(self.igraph.pagerank, weights=self.weights))
        verify(found, theirs, atol=1e-9 * found.max())
        return {"igraph": seconds}

    def core(self, found):
        seconds, theirs = best(self.igraph.coreness)
        verify(found, theirs)
        return {"igraph": seconds}

    def harmonic(self, found):
        seconds, theirs = best(
            partial(self.igraph.harmonic_centrality, mode="in", normalized=False)
        )
        verify(found, theirs)
        other, _ = best(run_networkit("HarmonicCloseness", self.networkit, False))
        return {"igraph": seconds, "NetworKit": other}

    def closeness(self, found):
        seconds, theirs = best(partial(self.igraph.closeness, mode="in"))
        arrivals = np.array(self.igraph.neighborhood_size(order=self.n, mode="in")) - 1
        verify(found, np.nan_to_num(theirs) * arrivals / (self.n - 1))
        other, _ = best(run_networkit("Closeness", self.networkit, True, 1))
        return {"igraph": seconds, "NetworKit": other}

    def betweenness(self, found):
        seconds, theirs = best(self.igraph.betweenness, warm_up=False)
        verify(found * (self.n - 1) * (self.n - 2), theirs)
        other, _ = best(run_networkit("Betweenness", self.networkit), warm_up=False)
        return {"igraph": seconds, "NetworKit": other}

    def distances(self):
        pairs = inputs.pairs(self.matrix, "uniform", PAIRS)

        def peers(found):
            seconds, hops = best(partial(bidirectional_hops, self, pairs[:PEER_PAIRS]))
            verify(found[:PEER_PAIRS], (hops > 0) / np.maximum(hops, 1))
            return {"NetworKit": seconds * PAIRS / PEER_PAIRS}

        call = partial(gpulp.score, pairs=pairs, index="inverse_distance")
        yield from self.rows(f"distances at {PAIRS:,} pairs", call, peers)


def scipy_clustering(matrix, directed):
    roots, pattern = (matrix / matrix.max()).power(1 / 3), (matrix > 0) * 1.0
    degrees = pattern.sum(axis=1) + directed * pattern.sum(axis=0)
    possible = degrees * (degrees - 1)
    if directed:
        roots, possible = roots + roots.T, 2 * (possible - 2 * (pattern * pattern.T).sum(axis=1))
    return ((roots @ roots) * roots).sum(axis=1) / np.maximum(possible, 1)


def published(name):
    table = pd.read_csv(inputs.graph_file(f"{name}.full"), sep="\t")
    weights = table["weight"].to_numpy() if "weight" in table else None
    return Loaded(name, table[["source", "target"]].to_numpy(), weights)


@job("centralities-by-kind")
def centralities_by_kind():
    """Each from an empty cache, against the faster peer and against gpulp on the same graph without
    weights or direction. usair and wiki-vote are as published. com-dblp gets uniform weights from
    0.1 to 3, or has each edge run one way, the other way or both, at random. Neither igraph nor
    NetworKit has these two kinds of clustering, so their peer is a SciPy expression."""
    warnings.filterwarnings("ignore", ".*([Ee]igenvector centralit|not strongly connected)")
    yield from published("usair").centralities(WEIGHING)
    votes = published("wiki-vote")
    yield from votes.centralities((*WEIGHING, "core", "closeness", "harmonic", "betweenness"))
    yield from votes.distances()
    edges = np.column_stack(sp.triu(inputs.adjacency("com-dblp")).tocoo().coords).astype(np.int64)
    rng = np.random.default_rng(0)
    yield from Loaded("com-dblp", edges, rng.uniform(0.1, 3, len(edges))).centralities(WEIGHING)
    ways = rng.integers(3, size=len(edges))
    arcs = np.vstack([edges[ways != 0], edges[ways != 1, ::-1]])
    yield from Loaded("com-dblp", arcs).centralities((*WEIGHING, "core"))
