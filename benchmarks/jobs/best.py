"""Exact top-k, for each node and over the whole graph."""

import functools
from functools import partial

import numpy as np
import scipy.sparse as sp

import gpulp
from benchmarks import inputs, peers
from benchmarks.harness import Row, best, best_or_once, job, process_peak_mib, verify

BUDGET = "1GiB"
# A peer gets a sample of the sources where the whole job has more scalar products than this.
PEER_PRODUCTS = 400_000_000


def sampled_sources(costs, limit):
    """Sources evenly spread in order of cost, and how many times more the whole job costs."""
    stride = int(np.ceil(costs.sum() / limit))
    sources = np.sort(np.argsort(costs)[stride // 2 :: stride])
    return sources, costs.sum() / costs[sources].sum()


def index_weights(graph, matrix, spec):
    if spec != "sac:clustering":
        return peers.weights(matrix, spec)
    clustering = gpulp.centrality(graph, "clustering").to_numpy()
    return (clustering >= clustering.mean()).astype(float)


def new_links(matrix, rows, sources):
    """Some sparse rows without the entries that are edges."""
    return rows - rows.multiply(matrix[sources])


def verify_recommendations(matrix, left, spec, frame):
    sources = np.random.default_rng(0).choice(matrix.shape[0], 100, replace=False)
    rows = new_links(matrix, peers.similarity_rows(matrix, left, spec, sources), sources)
    chosen = frame[frame["source"].isin(sources)]
    for place, source in enumerate(sources):
        row, own = rows[[place]].toarray()[0], chosen[chosen["source"] == source]
        verify(own["score"], np.sort(row[row > 0])[::-1][:10])
        verify(own["score"], row[own["target"]])


@functools.cache
def sparse_dot_topn_seconds(name, weighting):
    from sparse_dot_topn import sp_matmul_topn

    matrix = inputs.adjacency(name)
    sources, factor = sampled_sources(matrix @ peers.degrees(matrix), PEER_PRODUCTS)
    left = peers.weighted(matrix, peers.weights(matrix, weighting))[sources]
    left, matrix = sp.csr_matrix(left), sp.csr_matrix(matrix)
    seconds, _ = best(partial(sp_matmul_topn, left, matrix, 10, sort=True, n_threads=peers.THREADS))
    return seconds * factor, len(sources) < matrix.shape[0]


def per_node(specs):
    for name in inputs.GRAPHS:
        matrix = inputs.adjacency(name)
        graph = gpulp.Graph(matrix)
        for spec in specs:
            with gpulp.config_context(memory=BUDGET):
                seconds, frame = best_or_once(partial(gpulp.recommend, graph, spec, 10))
            left = peers.weighted(matrix, index_weights(graph, matrix, spec))
            verify_recommendations(matrix, left, spec, frame)
            theirs = sparse_dot_topn_seconds(name, spec if spec in ("aa", "ra") else "cn")
            yield Row(f"`{spec}`, {name}", seconds, "sparse_dot_topn", *theirs)


@job("recommend", each=1.5, mean=5, headline="Ten per node, vs sparse_dot_topn")
def recommend():
    """Ten per node for every node, as a DataFrame of labels. Both sides start with the weights. The
    peer leaves existing edges in, and returns a sparse matrix."""
    return per_node(["ra", "aa"])


@job("recommend-ties", mean=2.5)
def recommend_ties():
    """The same for indices with many ties or a normaliser, against the peer's plain product A·A."""
    return per_node(["cn", "jaccard", "sac:clustering"])


def scipy_top(matrix, make_rows, sources, block_size):
    """The best 1,000 scores of some sources, each pair once."""

    def batch(block):
        rows = new_links(matrix, make_rows(block), block)
        scores = rows.data[rows.indices > np.repeat(block, np.diff(rows.indptr))]
        return (
            scores[np.argpartition(scores, -min(1000, len(scores)))[-1000:]]
            if len(scores)
            else scores
        )

    return np.sort(np.concatenate(peers.in_blocks(batch, sources, block_size)))[::-1][:1000]


def against_row_blocks(name, spec, make_rows, costs, prepare_seconds=0.0):
    matrix = inputs.adjacency(name)
    graph = gpulp.Graph(matrix)
    with gpulp.config_context(memory=BUDGET):
        seconds, frame = best(partial(gpulp.top_k, graph, spec, 1000), before=graph.clear_cache)
    sources, factor = sampled_sources(costs, PEER_PRODUCTS / 2)
    size = max(1, int(2e6 / costs.mean()))
    theirs, sample = best_or_once(partial(scipy_top, matrix, make_rows, sources, size))
    # No sample may beat the top, and the top's own rows must give the top again.
    assert (sample <= frame["score"].to_numpy() * (1 + 1e-9)).all()
    own = np.unique(frame[["source", "target"]].min(axis=1))
    verify(frame["score"], scipy_top(matrix, make_rows, own, 16))
    return Row(
        f"`{spec}`, {name}",
        seconds,
        "SciPy row blocks",
        theirs * factor + prepare_seconds,
        bool(factor > 1.001),
    )


@job("top", each=20, headline="The global top 1,000, vs SciPy row blocks")
def top():
    """The global top 1,000, preparation included, against SciPy row blocks with `argpartition`."""
    for name in ("github", "loc-gowalla", "web-stanford"):
        matrix = inputs.adjacency(name)
        for spec in ("ra", "cn", "jaccard"):
            left = peers.weighted(matrix, peers.weights(matrix, spec))
            make_rows = partial(peers.similarity_rows, matrix, left, spec)
            yield against_row_blocks(name, spec, make_rows, matrix @ peers.degrees(matrix))


@job("top-sfcn", each=10)
def top_sfcn():
    """The same for `sfcn:cn:ra`. The peer builds M = A + S once, and multiplies its row blocks."""
    matrix = inputs.adjacency("facebook-large")
    left, nodes = peers.weighted(matrix, peers.weights(matrix, "ra")), np.arange(matrix.shape[0])
    building, m = best(lambda: peers.similarity_rows(matrix, left, "ra", nodes) + matrix)
    costs = (m != 0) @ peers.degrees(m)
    yield against_row_blocks(
        "facebook-large",
        "sfcn:cn:ra",
        lambda block: m[block] @ m + 8 * (matrix[block] @ matrix),
        costs,
        building,
    )


PROCESS = """
import gpulp
from benchmarks import inputs
graph = gpulp.Graph(inputs.adjacency({!r}))
with gpulp.config_context(memory={!r}):
    {}
"""


@job("top-memory")
def top_memory():
    """The peak of a whole process that loads a graph and runs the jobs above with
    `memory="1GiB"`. The target is 2 GiB."""
    both = "gpulp.top_k(graph, spec, 1000), gpulp.recommend(graph, spec)"
    local = f"for spec in ('ra', 'cn', 'jaccard'): {both}"
    for name, code in (
        ("web-stanford", local),
        ("rmat-19", "gpulp.recommend(graph, 'ra')"),
        ("facebook-large", "gpulp.top_k(graph, 'sfcn:cn:ra', 1000)"),
    ):
        seconds, peak = best(
            partial(process_peak_mib, PROCESS.format(name, BUDGET, code)), repeats=1, warm_up=False
        )
        yield Row(name, seconds, peak_mib=peak)


@job("recommend-one")
def recommend_one():
    """Ten for one node of a warm square grid. Every node has the same neighbourhood, so the time
    should not depend on the size."""
    for side in (100, 2000):
        ids = np.arange(side * side).reshape(side, side)
        edges = [np.column_stack([a[:-1].ravel(), a[1:].ravel()]) for a in (ids, ids.T)]
        graph = gpulp.Graph(np.concatenate(edges))
        for spec in ("ra", "sfcn:cn:ra"):
            call = partial(gpulp.recommend, graph, spec, 10, nodes=[int(ids[50, 50])])
            yield Row(f"`{spec}`, {side * side:,} nodes", best(call, repeats=20)[0])
