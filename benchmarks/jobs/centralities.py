"""Centralities, and distances at pairs."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
import scipy.sparse as sp

import gpulp
from benchmarks import inputs
from benchmarks.harness import Row, best, best_or_once, job, peak_mib, verify
from gpulp.centralities import centrality

SEARCHED = ("ca-grqc", "power", "facebook-large", "github")
# On a graph with more nodes, a peer that can be timed on a sample of sources is.
SMALL = 10_000
SAMPLED_SOURCES = 200


class Loaded:
    """One graph in gpulp, igraph and NetworKit, with the same node ids."""

    def __init__(self, name):
        import igraph
        import networkit

        self.name, self.matrix = name, inputs.adjacency(name)
        self.n = self.matrix.shape[0]
        ends = sp.triu(self.matrix).tocoo().coords
        self.graph = gpulp.Graph(self.matrix)
        self.igraph = igraph.Graph(self.n, np.column_stack(ends))
        self.networkit = networkit.GraphFromCoo(tuple(e.astype(np.uint64) for e in ends), self.n)

    def timed(self, name):
        """The time and the values of one of gpulp's centralities, from an empty cache."""
        seconds, values = best(partial(centrality, self.graph, name), before=self.graph.clear_cache)
        return seconds, values.to_numpy()

    def row(self, name, seconds, peers, target=None, extrapolated=(), case=None):
        """A row against the fastest of the peers' times."""
        self.graph.clear_cache()
        peak, peer = peak_mib(partial(centrality, self.graph, name)), min(peers, key=peers.get)
        return Row(
            case or self.name, seconds, peer, peers[peer], peer in extrapolated, peak, target
        )

    def sources(self):
        """All nodes of a small graph, or a sample."""
        count = self.n if self.n <= SMALL else SAMPLED_SOURCES
        return np.sort(np.random.default_rng(0).choice(self.n, count, replace=False)).tolist()

    def others_reached(self):
        labels = sp.csgraph.connected_components(self.matrix)[1]
        return np.bincount(labels)[labels] - 1.0


def run_networkit(algorithm, *arguments):
    """A call that runs one of NetworKit's centralities. Reading its scores is not charged."""
    import networkit

    return lambda: getattr(networkit.centrality, algorithm)(*arguments).run()


def from_sources(call, loaded, sources):
    """The time for all nodes, and the result, of a call that searches from `sources`."""
    seconds, result = best(call, warm_up=False)
    return seconds * loaded.n / len(sources), result


@job("closeness", headline="Exact closeness, vs igraph or NetworKit")
def closeness():
    """Exact closeness from an empty cache, against the faster of igraph, which uses one thread, and
    NetworKit. On the two larger graphs igraph is timed on 200 sources, and NetworKit runs once."""
    from networkit.centrality import ClosenessVariant

    for loaded in map(Loaded, SEARCHED):
        seconds, found = loaded.timed("closeness")
        sources, peers = loaded.sources(), {}
        peers["igraph"], sampled = from_sources(
            partial(loaded.igraph.closeness, sources), loaded, sources
        )
        peers["NetworKit"], theirs = best_or_once(
            run_networkit("Closeness", loaded.networkit, True, ClosenessVariant.GENERALIZED)
        )
        share_reached = loaded.others_reached() / (loaded.n - 1)
        verify(found[sources], np.nan_to_num(sampled) * share_reached[sources], atol=0)
        verify(found, theirs.scores(), atol=0)
        sampled_peers = ["igraph"] if loaded.n > SMALL else []
        yield loaded.row("closeness", seconds, peers, _target(loaded, 50), sampled_peers)


@job("betweenness", headline="Exact betweenness, vs igraph or NetworKit")
def betweenness():
    """Exact betweenness from an empty cache, against the faster of igraph, which uses one thread,
    and NetworKit. On the two larger graphs both are timed on 200 sources. There, gpulp's sums from
    those sources are checked against igraph's, and its total against the total of the hops."""
    for loaded in map(Loaded, SEARCHED):
        seconds, found = loaded.timed("betweenness")
        sources, peers, n = loaded.sources(), {}, loaded.n
        peers["igraph"], halved = from_sources(
            partial(loaded.igraph.betweenness, sources=sources), loaded, sources
        )
        through = found * (n - 1) * (n - 2)
        if n <= SMALL:
            call = run_networkit("Betweenness", loaded.networkit)
            peers["NetworKit"], theirs = from_sources(call, loaded, sources)
            verify(through, theirs.scores())
            verify(through, 2 * np.array(halved))
        else:
            call = run_networkit("EstimateBetweenness", loaded.networkit, len(sources), False, True)
            peers["NetworKit"], _ = from_sources(call, loaded, sources)
            _verify_in_part(loaded, through, sources, 2 * np.array(halved))
        sampled_peers = peers if n > SMALL else []
        yield loaded.row("betweenness", seconds, peers, _target(loaded, 7), sampled_peers)


def _target(loaded, usual):
    return 12 if loaded.name == "power" else usual


def _verify_in_part(loaded, through, sources, from_those):
    graph, searches = loaded.graph, loaded.graph.backend.searches
    verify(graph.by_label(searches.dependencies(graph.labels.ids[sources])), from_those)
    verify(through.sum(), searches.hop_sums(None, False).sum() - loaded.others_reached().sum())


@job("other-centralities", each=1)
def other_centralities():
    """Clustering, eigenvector, PageRank and core from an empty cache, against the faster of igraph
    and NetworKit. gpulp's iterations go to 1e-10 of the largest value or better, as igraph's do.
    NetworKit's PageRank need only reach 1e-6. Its eigenvector is left out: with a tolerance of
    1e-9 it is still outside 1e-6 on com-dblp, and on web-stanford it is slower than igraph before
    it has two digits."""
    warnings.filterwarnings("ignore", "Some eigenvector centralities are nearly zero")
    for loaded in map(Loaded, ("com-dblp", "web-stanford")):
        for name, calls in _other_peers(loaded).items():
            (seconds, found), peers = loaded.timed(name), {}
            for peer, call in calls.items():
                peers[peer], result = best(call)
                theirs = np.array(result if peer == "igraph" else result.scores())
                scale = np.linalg.norm(theirs) if name == "eigenvector" else 1
                accuracy = 1e-10 if peer == "igraph" else 1e-6
                verify(found, theirs / scale, rtol=0, atol=accuracy * found.max())
            yield loaded.row(name, seconds, peers, case=f"{loaded.name}, {name}")


def _other_peers(loaded):
    # The loosest power of ten with which NetworKit's PageRank comes within 1e-6.
    tolerance = {"com-dblp": 1e-10, "web-stanford": 1e-8}[loaded.name]
    return {
        "clustering": {
            "igraph": partial(loaded.igraph.transitivity_local_undirected, mode="zero"),
            "NetworKit": run_networkit("LocalClusteringCoefficient", loaded.networkit, True),
        },
        "eigenvector": {"igraph": loaded.igraph.eigenvector_centrality},
        "pagerank": {
            "igraph": loaded.igraph.pagerank,
            "NetworKit": run_networkit("PageRank", loaded.networkit, 0.85, tolerance),
        },
        "core": {
            "igraph": loaded.igraph.coreness,
            "NetworKit": run_networkit("CoreDecomposition", loaded.networkit),
        },
    }


def bidirectional_hops(loaded, pairs):
    """NetworKit's search in its fastest form: keeping no predecessors, and on every core."""
    from networkit.distance import BidirectionalBFS

    def search(part):
        return [
            BidirectionalBFS(loaded.networkit, u, v, False).run().getDistance() for u, v in part
        ]

    threads = loaded.graph.backend.device.workers()
    with ThreadPoolExecutor(threads) as pool:
        parts = [part.tolist() for part in np.array_split(pairs, threads)]
        return np.concatenate(list(pool.map(search, parts)))


@job("ccpa", headline="CCPA at pairs, vs NetworKit")
def ccpa():
    """`ccpa` at uniform pairs from an empty cache, against NetworKit's bidirectional search for the
    distances alone, with no predecessors kept and the pairs shared among threads. gpulp runs once
    on the million pairs of road-ny."""
    for name, count, sample, target in (
        ("loc-gowalla", inputs.MILLION, 100_000, 500),
        ("road-ny", 1000, 1000, 1),
        ("road-ny", inputs.MILLION, 1000, 1),
    ):
        loaded = Loaded(name)
        pairs, graph = inputs.pairs(loaded.matrix, "uniform", count), loaded.graph
        is_long = name == "road-ny" and count > sample
        seconds, found = best(
            partial(gpulp.score, graph, pairs, "ccpa"),
            repeats=1 if is_long else 3,
            before=graph.clear_cache,
            warm_up=not is_long,
        )
        theirs, hops = best(partial(bidirectional_hops, loaded, pairs[:sample]), warm_up=False)
        u, v = pairs[:sample].T
        shared = loaded.matrix[u].multiply(loaded.matrix[v]).sum(axis=1)
        verify(found[:sample], (0.8 * shared + 0.2 * loaded.n / np.maximum(hops, 1)) * (u != v))
        case = f"{name}, {count:,} pairs"
        yield Row(case, seconds, "NetworKit", theirs * count / sample, count > sample, None, target)
