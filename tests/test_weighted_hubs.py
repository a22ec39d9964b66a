"""Walks and SFCN at pairs of a weighted graph, with its hubs set apart."""

import numpy as np
import pytest

import gpulp
from gpulp.backends.cpu.pairs import (
    dense_futures,
    hubs,
    spreading,
    weighted_futures,
    weighted_walks,
)
from tests import dense
from tests.kinds import Case
from tests.test_kinds import FUTURES, specs_for


@pytest.mark.parametrize("kind", ["weighted", "weighted directed", "weighted bipartite"])
@pytest.mark.parametrize("n_hubs", [1, 4, 40])
@pytest.mark.parametrize("heavy", [1, 1e7])
def test_scores_equal_the_dense_formulas(kind, n_hubs, heavy, monkeypatch):
    monkeypatch.setattr(hubs, "LEAST_DEGREE", 0)
    monkeypatch.setattr(weighted_futures, "HUB_COUNTS", (n_hubs,))
    monkeypatch.setattr(weighted_walks, "MOST_HUBS", n_hubs)
    monkeypatch.setattr(weighted_futures, "WORTHWHILE_SHARE", 1e9)
    monkeypatch.setattr(dense_futures, "is_cheaper", lambda *_: False)
    calls, two_steps = [], hubs.two_steps
    monkeypatch.setattr(hubs, "two_steps", lambda *a: calls.append(1) or two_steps(*a))
    for seed in range(3):
        case, rng = Case.drawn(kind, seed=seed, density=0.015 * seed), np.random.default_rng(seed)
        for u, v in rng.choice(np.argwhere(case.a), 2):
            case.a[u, v] *= heavy
            case.a[v, u] *= heavy
        graph, pairs = case.build(), np.argwhere(case.possible)
        for spec in specs_for(kind, [], [*FUTURES[:3], "sfcn:cn:cn"], ["l3", "lp"]):
            expected = case.scores(spec)
            # A source with few targets takes another way than one with many.
            for some in (pairs, pairs[rng.random(len(pairs)) < 0.02]):
                dense.assert_close(gpulp.score(graph, some, spec), expected[*some.T])
    assert calls


@pytest.mark.parametrize("spec", ["l3", "sfcn:cn:ra"])
def test_any_number_of_threads_gives_the_same_bits(spec, monkeypatch):
    monkeypatch.setattr(spreading, "LIGHTEST_TASK", 1)
    rng, found = np.random.default_rng(0), []
    edges = np.vstack([rng.integers(2000, size=(3000, 2)), rng.integers([4, 2000], size=(3000, 2))])
    graph = gpulp.Graph(edges, nodes=2000, weight=rng.lognormal(size=len(edges)), device="cpu")
    pairs = rng.integers([40, 2000], size=(8000, 2))
    for threads in (1, 3):
        with gpulp.config_context(threads=threads):
            found.append(gpulp.score(graph, pairs, spec))
    np.testing.assert_array_equal(*found)


def test_the_top_of_some_nodes_needs_no_ceilings(monkeypatch):
    rng, leaves = np.random.default_rng(0), np.arange(3, 400)
    edges = np.vstack([np.column_stack([np.full(397, hub), leaves]) for hub in range(3)])
    edges = np.vstack([edges, rng.integers(400, size=(200, 2))])
    graph = gpulp.Graph(edges, weight=rng.random(len(edges)), device="cpu")
    monkeypatch.delattr("gpulp.terms.scan.ceilings_of")
    found = gpulp.top_k(graph, "l3", 10, nodes=range(100, 120), among=range(120, 400))
    expected = gpulp.recommend(graph, "l3", 10, nodes=range(100, 120), among=range(120, 400))
    np.testing.assert_allclose(found["score"], expected["score"].nlargest(10))
