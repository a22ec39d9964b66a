"""Exact metrics for each source."""

from functools import partial

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import ndcg_score

import gpulp
from benchmarks import inputs, peers
from benchmarks.harness import Row, best, best_or_once, job, verify

CASES = [
    ("marvel-bipartite", "l3"),
    ("com-dblp", "cn"),
    ("com-dblp", "ra"),
    ("loc-gowalla", "cn"),
    ("loc-gowalla", "ra"),
]


def factors(train, index):
    """Matrices whose product is the index."""
    if index != "l3":
        return [peers.weighted(train, peers.weights(train, index)), train]
    halved = train @ sp.diags_array(np.maximum(train.sum(1), 1) ** -0.5)
    return [halved, halved, train]


def rows(matrices, sources):
    product = matrices[0][sources]
    for matrix in matrices[1:]:
        product = product @ matrix
    return product


def links_by_source(made):
    """Positions in `nodes`, from each end that is a source."""
    links = made.train.labels.positions[made.test_ids]
    return links if made.train.is_bipartite else np.hstack([links, links[::-1]])


def reference_ndcg(made, matrices):
    (u, v), train, found = links_by_source(made), made.train.to_scipy(), []
    is_target = np.ones(train.shape[0], bool)
    if made.train.is_bipartite:
        is_target = made.train.nodes.get_level_values("side") == "right"
    for source in np.unique(u):
        is_link, is_candidate = np.zeros_like(is_target), is_target.copy()
        is_link[v[u == source]], is_candidate[[source, *train[[source]].indices]] = True, False
        scores = rows(matrices, [source]).toarray()[0].round(10)
        found.append(ndcg_score([is_link[is_candidate]], [scores[is_candidate]], k=10))
    return np.mean(found)


def load(name):
    if name.endswith("bipartite"):
        return gpulp.read_graph(inputs.graph_file(name), bipartite=True)
    return gpulp.Graph(inputs.adjacency(name))


@job("per-source")
def per_source():
    """`ndcg@10` and `hit_rate@10` over all the non-edges of each source with a test link,
    preparation included, against SciPy's product for those sources' rows alone. `ndcg@10` is
    checked against scikit-learn on 40 of the test links."""
    for name, index in CASES:
        made = gpulp.split(load(name))
        call = partial(gpulp.evaluate, made, index, ["ndcg@10", "hit_rate@10"])
        seconds, _ = best(call, before=made.train.clear_cache)
        matrices = factors(made.train.to_scipy(), index)
        sources = np.unique(links_by_source(made)[0])
        count = partial(lambda matrices, block: rows(matrices, block).nnz, matrices)
        theirs, _ = best_or_once(partial(peers.in_blocks, count, sources, 500))
        few = gpulp.Split(made.train, made.test[:40])
        found = gpulp.evaluate(few, index, "ndcg@10").table.iloc[0, 0]
        verify(found, reference_ndcg(few, matrices))
        yield Row(f"{name}, {index}", seconds, "SciPy's product", theirs)
