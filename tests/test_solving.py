"""Endless walks by direct solves, on dense graphs and on long thin ones."""

import networkx as nx
import numpy as np
import pytest

import gpulp
from gpulp.backends.cpu import solving
from tests import dense
from tests.graphs import all_pairs, build


def solver_of(graph):
    return getattr(gpulp.Katz().term(graph).right, "solver", None)


def lattice(weighted):
    """With two more components, one of them a lone node."""
    parts = nx.grid_2d_graph(12, 25), nx.path_graph(9), nx.empty_graph(1)
    upper = np.triu(dense.adjacency(nx.disjoint_union_all(parts)))
    upper *= np.random.default_rng(0).uniform(0.1, 5, upper.shape) if weighted else 1
    return upper + upper.T


def graph_of(a):
    u, v = np.nonzero(np.triu(a))
    weight = None if a.max() == 1 else a[u, v]
    return gpulp.Graph(np.column_stack([u, v]), weight=weight, nodes=len(a), device="cpu")


def check_series(a, graph, pairs):
    """Each score to its own digits, however far apart its ends are."""
    found = gpulp.score(graph, pairs, ["katz", "rooted_pagerank"])
    dense.assert_close(found[:, 1], dense.rooted_pagerank(a, 0.85)[*pairs.T])
    expected = dense.katz(a, 0.5 / np.linalg.eigvalsh(a)[-1])[*pairs.T]
    np.testing.assert_allclose(found[:, 0], expected, rtol=1e-8)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("step", [1, 40_001])
def test_series_on_a_lattice_by_sparse_factors(weighted, step):
    graph = graph_of(a := lattice(weighted))
    assert solver_of(graph).prepare is solving._factors
    check_series(a, graph, all_pairs(len(a))[::step])


@pytest.mark.parametrize("step", [1, 50_001])
def test_series_on_a_dense_graph_from_many_sources_and_few(step):
    graph = graph_of(a := dense.adjacency(nx.gnp_random_graph(330, 0.2, seed=0)))
    assert solver_of(graph).prepare is solving._inverse
    assert solver_of(graph).worth > 6
    check_series(a, graph, all_pairs(len(a))[::step])


def test_series_are_iterated_where_no_solver_fits_the_budget():
    graph, pairs = graph_of(a := lattice(False)), all_pairs(310)[::9973]
    with gpulp.config_context(memory="60KiB"):
        assert solver_of(graph) is None
        found = gpulp.score(graph, pairs, "rooted_pagerank")
    np.testing.assert_allclose(found, dense.rooted_pagerank(a, 0.85)[*pairs.T], rtol=0, atol=1e-8)


@pytest.mark.parametrize("n_nodes", [20, 400])
def test_a_series_with_a_false_radius_is_refused(n_nodes):
    class Overgrown(gpulp.Index, names=()):
        def formula(self, graph):
            return gpulp.Series(np.full(graph.n_nodes, 0.7), 0.5)

    with pytest.raises(gpulp.InputError, match="diverges"):
        gpulp.score(build(nx.cycle_graph(n_nodes)), [(0, 2)], Overgrown())
