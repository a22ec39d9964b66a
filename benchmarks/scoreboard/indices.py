"""Contests for the functions that take an index."""

import itertools
from functools import partial

import numpy as np
import pandas as pd
import scipy.sparse as sp

import gpulp
from benchmarks import peers
from benchmarks.harness import best, verify
from benchmarks.jobs.learned import clocked
from benchmarks.scoreboard import formulas
from benchmarks.scoreboard.formulas import OVERLAPS, SERIES
from benchmarks.scoreboard.timing import Contest, Peer

# These cost a pass over the graph for each source, so they get pairs from few sources.
BY_SOURCE = (*SERIES, "inverse_distance")
NETWORKX = {
    "ra": "resource_allocation_index",
    "jaccard": "jaccard_coefficient",
    "pa": "preferential_attachment",
}
TOP, EACH, SOME_NODES = 100, 10, 256


def agree(spec, found, expected):
    verify(found, expected, atol=2e-6 if spec in SERIES else 1e-9)


def cold(graph, spec, ours, rivals):
    """A contest from an empty cache. `learned` has no peer, and stands against its own model."""
    if spec != "learned":
        return Contest(ours, rivals(), graph.clear_cache)
    from sklearn.ensemble import HistGradientBoostingClassifier as Model

    spent, runs = [], []

    def watched():
        spent.clear()
        with clocked(Model, "fit", spent), clocked(Model, "predict_proba", spent):
            result = ours()
        runs.append(sum(spent))
        return result

    return Contest(watched, [], graph.clear_cache, work=("its model alone", lambda: min(runs)))


def pair_peers(case, spec, pairs, found_at=lambda found, places: np.asarray(found)[places]):
    given, places = case.labelled(pairs), np.arange(len(pairs))

    def direct(start):
        values = start()
        return lambda some: values(
            case.find_pairs(given if some is places else given.take(some, 0))
        )

    def from_rows(start, size):
        rows, (u, v) = start(), case.find_pairs(given).T
        order = np.argsort(u)
        sources = u[order]

        def batch(block):
            some = order[sources.searchsorted(block[0]) : sources.searchsorted(block[-1], "right")]
            some = some[np.isin(u[some], block)] if len(some) > len(block) else some
            return some, rows(block)[block.searchsorted(u[some]), v[some]]

        return lambda some: [*map(np.hstack, zip(*peers.in_blocks(batch, some, size), strict=True))]

    def check(found, result, some):
        agree(spec, found_at(found, some), result() if callable(result) else result)

    def check_rows(found, result, _):
        check(found, result[1], result[0])

    rivals = [
        Peer(name, partial(direct, start), check, places, 256)
        for name, start in formulas.at_pairs(case, spec).items()
    ]
    for name, (start, size) in formulas.by_rows(case, spec, case.shape).items():
        if "NumPy" not in name and spec not in OVERLAPS:
            start = partial(from_rows, start, size)
            rivals.append(Peer(name, start, check_rows, np.unique(pairs[:, 0]), 4))
    if spec in NETWORKX and len(pairs) <= 100 and case.size != "large":
        import networkx as nx

        listed, graph = case.labels.to_numpy()[pairs].tolist(), case.networkx
        index = partial(getattr(nx, NETWORKX[spec]), graph, listed)
        rivals.append(
            Peer("NetworkX", lambda: lambda _: [s for *_, s in index()], check, places, 64)
        )
    return rivals


def score(case, spec):
    pairs = case.source_pairs if spec in BY_SOURCE else case.mixed_pairs
    ours = partial(gpulp.score, case.graph, case.labelled(pairs), spec)
    return cold(case.graph, spec, ours, partial(pair_peers, case, spec, pairs))


def score_one(case, spec):
    pair = case.mixed_pairs[:1]
    ours = partial(gpulp.score, case.graph, case.labels.to_numpy()[pair].tolist(), spec)
    # A peer that has prepared the whole matrix would have nothing left to do.
    kept = ("SciPy", "NumPy", "NetworkX", "igraph")
    rivals = [peer for peer in pair_peers(case, spec, pair) if peer.name.startswith(kept)]
    return Contest(ours, rivals, is_warm=True)


def score_batches(case, spec):
    batches = [case.labelled(pairs) for pairs in np.array_split(case.mixed_pairs, 10)]
    rivals = pair_peers(case, spec, case.mixed_pairs, lambda found, some: np.hstack(found)[some])
    return Contest(
        lambda: list(gpulp.score_batches(case.graph, batches, spec)), rivals, case.graph.clear_cache
    )


def score_groups(case, spec):
    """Groups of four. The peers are given their pairs, and are not charged for the means."""
    groups = case.mixed_pairs.reshape(-1, 4)[: len(case.mixed_pairs) // 6]
    groups = groups[np.diff(np.sort(groups)).all(1)]
    pairs = groups[:, list(itertools.combinations(range(4), 2))].reshape(-1, 2)
    each = gpulp.score(case.graph, pairs if not case.is_text else case.labelled(pairs), spec)

    def found_at(found, places):
        verify(found, np.reshape(each, (-1, 6)).mean(1))
        return np.asarray(each)[places]

    ours = partial(gpulp.score_groups, case.graph, case.labels.to_numpy()[groups], spec)
    return Contest(ours, pair_peers(case, spec, pairs, found_at), case.graph.clear_cache)


def row_peers(case, graph, spec, sink, finish, check, sources):
    """`sink(rows, block)` reduces the rows of a block of sources, and `finish` joins the parts."""

    def prepared(start, size):
        rows = start()
        return lambda some: finish(peers.in_blocks(lambda b: sink(rows(b), b), some, size))

    return [
        Peer(name, partial(prepared, *way), check, sources)
        for name, way in formulas.by_rows(graph, spec, case.shape).items()
    ]


def candidates(barred, rows, block):
    """The rows with 0 at each source itself and at its `barred` pairs."""
    links = barred[block]
    if sp.issparse(rows):
        rows = rows - rows.multiply(links)
        rows.data[rows.indices == np.repeat(block, np.diff(rows.indptr))] = 0
    else:
        rows[links.nonzero()] = rows[np.arange(len(block)), block] = 0
    return rows


def later_scores(barred, rows, block):
    """The candidates' scores, each pair once, with or without the zeros."""
    rows = candidates(barred, rows, block)
    if sp.issparse(rows):
        return rows.data[rows.indices > np.repeat(block, np.diff(rows.indptr))]
    return rows[:, block[0] :][np.arange(block[0], rows.shape[1]) > block[:, None]]


def top_k(case, spec):
    """The peers need only find the scores."""

    def largest(scores):
        scores = scores[scores > 0]
        return np.sort(np.partition(scores, -TOP)[-TOP:] if len(scores) > TOP else scores)[::-1]

    def sink(rows, block):
        return largest(later_scores(case.matrix, rows, block))

    def check(found, scores, sources):
        found = found["score"].to_numpy()[: len(scores)]
        agree(spec, found, scores if sources is case.ids else np.maximum(found, scores))

    def finish(parts):
        return largest(np.concatenate(parts))

    rivals = partial(row_peers, case, case, spec, sink, finish, check, case.ids)
    return cold(case.graph, spec, partial(gpulp.top_k, case.graph, spec, TOP), rivals)


def recommend(case, spec):
    is_costly = case.n > 10_000 and spec not in (*OVERLAPS, "pa")
    few = 32 if spec in BY_SOURCE else SOME_NODES
    sources = case.ids[:: case.n // few][:few] if is_costly else case.ids
    nodes = case.labels[sources] if is_costly else None

    def sink(rows, block):
        rows = candidates(case.matrix, rows, block)
        if sp.issparse(rows):
            lengths = np.diff(rows.indptr)
            filled = np.arange(max(EACH, lengths.max())) < lengths[:, None]
            scores, targets = np.zeros(filled.shape), np.zeros(filled.shape, np.int32)
            scores[filled], targets[filled] = rows.data, rows.indices
        else:
            scores, targets = rows, np.broadcast_to(case.ids, rows.shape)
        own, best = np.arange(len(block))[:, None], np.argpartition(-scores, EACH - 1)[:, :EACH]
        best = best[own, np.argsort(-scores[own, best])]
        return np.repeat(block, EACH), targets[own, best].ravel(), scores[own, best].ravel()

    def finish(parts):
        u, v, scores = map(np.concatenate, zip(*parts, strict=True))
        return case.frame(u[scores > 0], v[scores > 0], score=scores[scores > 0])

    def check(found, frame, some):
        totals = (each.groupby("source")["score"].sum().astype(float) for each in (found, frame))
        agree(spec, *(each.reindex(case.labels[some], fill_value=0) / EACH for each in totals))

    def top_n():
        from sparse_dot_topn import sp_matmul_topn

        left, right = peers.weighted(case.matrix, formulas.weights(case, spec)), case.matrix
        left, right = sp.csr_matrix(left), sp.csr_matrix(right)
        return lambda some: sp_matmul_topn(
            left[some], right, EACH, sort=True, n_threads=peers.THREADS
        )

    def rivals():
        found = row_peers(case, case, spec, sink, finish, check, sources)
        # It neither normalises nor leaves out the edges, so its result cannot be checked.
        return found + [Peer("sparse_dot_topn", top_n, lambda *_: None, sources)] * (
            spec in OVERLAPS
        )

    ours = partial(gpulp.recommend, case.graph, spec, EACH, nodes=nodes)
    return cold(case.graph, spec, ours, rivals)


def evaluate(case, spec):
    """The exact AUC of a given split. The peers are given the test links' scores."""
    split, train = case.split, case.train
    test = np.sort(np.column_stack([case.find(end) for end in np.asarray(split.test).T]))
    n_negatives = case.n * (case.n - 1) // 2 - case.matrix.nnz // 2

    def rivals():
        links = np.sort(gpulp.score(split.train, case.labelled(test), spec))
        low, high = links - abs(links) * 1e-10, links + abs(links) * 1e-10

        def sink(rows, block):
            scores = later_scores(case.matrix, rows, block)
            scores = np.sort(scores[scores != 0]).astype(float)
            if len(scores) < len(links):
                beaten = low.searchsorted(scores, "right") + high.searchsorted(scores)
                return len(scores) * len(links) - beaten.sum() / 2, len(scores)
            return (scores.searchsorted(low) + scores.searchsorted(high, "right")).sum() / 2, len(
                scores
            )

        def finish(parts):
            wins, listed = np.sum(parts, axis=0)
            return (
                wins / len(links) + (n_negatives - listed) * (1 + np.sign(links).mean()) / 2
            ) / n_negatives

        def check(report, auc, sources):
            if sources is case.ids:
                verify(report.table["auc"].iloc[0], auc, atol=2e-2 if spec in SERIES else 1e-6)

        return row_peers(case, train, spec, sink, finish, check, case.ids)

    return cold(split.train, spec, partial(gpulp.evaluate, split, spec, "auc"), rivals)


def near_pair(case):
    return next(pair for pair in case.mixed_pairs if case.matrix[pair].toarray().prod(0).any())


def explain(case, spec):
    a, (u, v) = case.matrix, near_pair(case)
    w = formulas.weights(case, spec)
    left = peers.weighted(a, w)

    def shares():
        if spec in OVERLAPS:
            near = (a.indices[a.indptr[end] : a.indptr[end + 1]] for end in (u, v))
            nodes = np.intersect1d(*near, assume_unique=True)
            union = case.degrees[u] + case.degrees[v] - len(nodes)
            return nodes, w[nodes] / (union if spec == "jaccard" else 1)
        ends = np.array([u, v])
        near, two = a[ends], left[ends] @ a
        if spec == "l3":
            both = near.multiply(two[::-1])
            row = formulas.scaled(both[[0]] + both[[1]], w / 2)
        else:
            m = peers.similarity_rows(a, left, "ra", ends) + near
            row = m[[0]].multiply(m[[1]]) + 8 * near[[0]].multiply(near[[1]])
        return row.indices, row.data

    def table():
        nodes, values = shares()
        order = np.argsort(-values)
        return pd.DataFrame({"node": case.labels[nodes[order]], "contribution": values[order]})

    def check(found, theirs, _):
        verify(found["contribution"].sum(), theirs["contribution"].sum())

    ours = partial(gpulp.explain, case.graph, case.labels[u], case.labels[v], spec)
    return Contest(ours, [Peer("SciPy", table, check)], is_warm=True)


def training_set(case, spec):
    """Against the work in it: for each of ten folds, building a graph and scoring its rows."""
    ours = partial(gpulp.training_set, case.graph, spec)

    def work():
        _, labels = ours()
        pairs = np.resize(case.mixed_pairs, (max(1, len(labels) // 10), 2))
        kept = case.edge_ids[: len(case.edge_ids) * 9 // 10]
        return 10 * best(lambda: gpulp.score(gpulp.Graph(kept, nodes=case.n), pairs, spec))[0]

    return Contest(ours, [], case.graph.clear_cache, work=("its graphs and scores", work))
