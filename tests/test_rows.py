"""Both ways to a term's rows, near nodes and dense columns, and the ceilings that skip rows."""

import networkx as nx
import numpy as np
import pytest

import gpulp
from gpulp.backends.cpu import pushing
from gpulp.scoring.requests import term_rows
from gpulp.terms import scan
from tests import dense
from tests.graphs import build
from tests.kinds import Case
from tests.test_best import BruteForce, check
from tests.test_kinds import KINDS, check_best, check_counts

PUSHED = ["l3", "lp", "sfcn:cn:ra", "sfcn:aa:lhn", "sfcn:jaccard:salton", "sfcn:ra:cn"]


@pytest.fixture(params=["near", "dense"])
def way(request, monkeypatch):
    """Forces one way on all sources, and checks that it was taken."""
    monkeypatch.setattr(scan, "STEPS_PER_PATH", 1e-9 if request.param == "near" else 1e9)
    calls, near_rows = [], pushing._near_rows
    monkeypatch.setattr(pushing, "_near_rows", lambda *a: calls.append(1) or near_rows(*a))
    yield
    assert calls or request.param == "dense"


@pytest.mark.parametrize("kind", ["", *KINDS])
def test_rows_equal_the_dense_formulas(kind, way):
    case = Case.drawn(kind, 70, density=0.03)
    for spec in PUSHED:
        check_best(case, spec, "cpu", k=3)
        check_counts(case, [spec], "cpu")
    check_counts(case, PUSHED, "cpu")


@pytest.mark.parametrize("kind", ["weighted", "weighted directed"])
def test_a_heavy_edge_does_not_drown_the_light_ones(kind, way):
    case = Case.drawn(kind, 30)
    case.a[-1, 7] = case.a[7, -1] = 1e7
    check_best(case, "sfcn:cn:cn", "cpu", k=30)


@pytest.mark.parametrize(
    "index", ["katz:length=5", "sfcn:cn:ra:alpha=-2:beta=0.5", "sfcn:lnb_cn:lnb_ra:beta=-1"]
)
def test_rows_keep_to_the_scope(index, way):
    graph = nx.connected_watts_strogatz_graph(90, 4, 0.1, seed=0)
    excluded = [(node, (node + 5) % 90) for node in range(0, 90, 2)]
    check(graph, index, "cpu", ks=(4,), exclude=excluded)
    check(graph, index, "cpu", ks=(4,), nodes=range(0, 90, 3), among=range(20, 70))


@pytest.mark.parametrize("index", ["l3", "sfcn:cn:ra", "sfcn:cn:cn", "sfcn:cn:lp"])
def test_ceilings_leave_out_the_hubs_as_targets(index):
    graph, rng = nx.gnm_random_graph(600, 1200, seed=0), np.random.default_rng(0)
    graph.add_edges_from((hub, node) for hub in range(3) for node in rng.integers(3, 600, 400))
    ours, truth = build(graph), BruteForce(graph, index)
    anywhere, later = map(ours.by_label, term_rows(ours, gpulp.Index.of(index)).scan.ceilings)
    scores = dense.rounded(truth.scores * truth.allowed)
    assert (scores.max(axis=1) <= anywhere).all()
    assert ((scores * (truth.rank[:, None] < truth.rank)).max(axis=1) <= later).all()
    assert np.median(later) < np.median(anywhere)
    check(graph, index, "cpu", ks=(20,))
