"""Contests for the functions that need no index."""

import pickle
import warnings
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh

import gpulp
from benchmarks.harness import verify
from benchmarks.jobs.centralities import run_networkit
from benchmarks.jobs.local import symmetric_csr
from benchmarks.scoreboard import formulas
from benchmarks.scoreboard.cases import DENSE_NODES
from benchmarks.scoreboard.timing import Contest, Peer


def same_matrix(found, theirs, _=None):
    found = found.to_scipy() if isinstance(found, gpulp.Graph) else found
    verify(np.sort(np.diff(found.indptr)), np.sort(np.diff(theirs.indptr)))


def scipy_graph(edges):
    if isinstance(edges, np.ndarray):
        return symmetric_csr(edges)
    if pd.api.types.is_integer_dtype(edges.source):
        return symmetric_csr(edges.to_numpy())
    return symmetric_csr(pd.factorize(pd.concat([edges.source, edges.target]))[0].reshape(2, -1).T)


def build(case):
    theirs = Peer("pandas and SciPy", partial(scipy_graph, case.edges), same_matrix)
    return Contest(partial(gpulp.Graph, case.edges), [theirs])


def read_graph(case):
    path = case.file("edges.csv", case.edge_ids)
    rivals = [
        Peer("pandas and SciPy", lambda e=e: scipy_graph(pd.read_csv(path, engine=e)), same_matrix)
        for e in ("pyarrow", "c")
    ]
    return Contest(partial(gpulp.read_graph, path), rivals)


def to_scipy(case):
    """The peer builds the matrix from the edges."""
    theirs = Peer("SciPy", lambda: symmetric_csr(case.edge_ids).astype(float), same_matrix)
    return Contest(case.graph.to_scipy, [theirs], case.graph.clear_cache)


def to_networkx(case):
    import networkx as nx

    def theirs():
        graph = nx.Graph()
        graph.add_nodes_from(case.labels.tolist())
        graph.add_edges_from(zip(*(end.tolist() for end in labels[case.ends.T]), strict=True))
        return graph

    def check(found, graph, _):
        assert dict(found.degree) == dict(graph.degree)

    labels = case.labels.to_numpy()
    return Contest(case.graph.to_networkx, [Peer("NetworkX", theirs, check)])


def edges(case):
    def theirs():
        u, v = np.repeat(case.ids, np.diff(case.matrix.indptr)), case.matrix.indices
        ends = np.column_stack([u[once := u < v], v[once]])
        return case.labels.to_numpy()[ends] if case.is_text else ends

    def check(found, result, _):
        assert (found == result).all()

    return Contest(lambda: case.graph.edges, [Peer("SciPy", theirs, check)], case.graph.clear_cache)


def pickling(case):
    def there_and_back(value):
        return pickle.loads(pickle.dumps(value, pickle.HIGHEST_PROTOCOL))

    theirs = partial(there_and_back, (case.matrix.astype(bool), case.labels))
    rival = Peer("pandas and SciPy", theirs, lambda found, result, _: same_matrix(found, result[0]))
    return Contest(partial(there_and_back, case.graph), [rival])


def split(case):
    def theirs():
        rng, ends = np.random.default_rng(0), case.edge_ids
        hidden = np.zeros(len(ends), bool)
        hidden[rng.choice(len(ends), round(len(ends) / 10), replace=False, shuffle=False)] = True
        return symmetric_csr(ends[~hidden]), case.labelled(ends[hidden])

    def check(found, result, _):
        assert (
            abs(found[0].n_edges - result[0].nnz // 2) <= 1 >= abs(len(found[1]) - len(result[1]))
        )

    def ours():
        made = gpulp.split(case.graph)
        return made.train, made.test

    return Contest(ours, [Peer("NumPy and SciPy", theirs, check)], case.graph.clear_cache)


def power_pagerank(case):
    ranks, shares = np.full(case.n, 1 / case.n), 0.85 / case.degrees
    while True:
        ranks, last = case.matrix @ (ranks * shares) + 0.15 / case.n, ranks
        if abs(ranks - last).max() < 1e-7 * ranks.max():
            return ranks


def dense_searches(case, name):
    """Every source at once, a level at a time."""
    a, n = case.dense if name == "betweenness" else case.single, case.n
    paths, levels = np.eye(n, dtype=a.dtype) + a, [a > 0]
    while not paths.all() and (more := (paths * levels[-1]) @ a.T * (paths == 0)).any():
        paths, levels = paths + more, [*levels, more > 0]
    if name == "betweenness":
        through = np.zeros((n, n))
        for k in range(len(levels) - 1, 0, -1):
            through += (
                (levels[k] * (1 + through) / np.maximum(paths, 1)) @ a * paths * levels[k - 1]
            )
        return through.sum(0) / (n - 1) / (n - 2)
    counts, hops = np.array([level.sum(1) for level in levels]), np.arange(1, len(levels) + 1)
    return (
        1 / hops @ counts if name == "harmonic" else counts.sum(0) ** 2 / (hops @ counts) / (n - 1)
    )


def centrality(case, name):
    warnings.filterwarnings("ignore", "Some eigenvector centralities are nearly zero")
    graph, n = case.igraph, case.n
    components = sp.csgraph.connected_components(case.matrix)[1]
    reached = (np.bincount(components)[components] - 1) / (n - 1)
    whole = {
        "degree": {"NumPy": lambda: pd.Series(np.diff(case.matrix.indptr) / (n - 1), case.labels)},
        "clustering": {
            "NetworKit or dense NumPy": partial(formulas.clustering, case),
            "igraph": partial(graph.transitivity_local_undirected, mode="zero"),
        },
        "core": {
            "igraph": graph.coreness,
            "NetworKit": run_networkit("CoreDecomposition", case.networkit),
        },
        "pagerank": {"SciPy": partial(power_pagerank, case), "igraph": graph.pagerank},
        "eigenvector": {
            "SciPy": lambda: eigsh(case.matrix, 1, which="LA", tol=1e-9, v0=case.degrees)[1][:, 0],
            "igraph": graph.eigenvector_centrality,
        },
    }.get(name, {"dense NumPy": partial(dense_searches, case, name)} if n <= DENSE_NODES else {})
    from_sources = {
        "closeness": lambda some: graph.closeness(some) * reached[some],
        "harmonic": lambda some: graph.harmonic_centrality(some, normalized=False),
        "betweenness": lambda some: (
            np.array(graph.betweenness(sources=some)) * 2 / (n - 1) / (n - 2)
        ),
    }

    def check(found, result, some):
        found, values = found.to_numpy(), np.abs(getattr(result, "scores", lambda: result)())
        if some is not None and name != "betweenness":
            found = found[some]
        if some is None or some is case.ids or name != "betweenness":
            scale = np.linalg.norm(values) if name == "eigenvector" else 1
            verify(found, values / scale, atol=1e-5 * found.max())

    rivals = [Peer(peer, call, check) for peer, call in whole.items()]
    if name in from_sources:
        rivals.append(Peer("igraph", lambda: from_sources[name], check, case.ids, 4))
    return Contest(partial(gpulp.centrality, case.graph, name), rivals, case.graph.clear_cache)
