"""Endless walks by direct solves, on dense graphs and on long thin ones."""

import pickle

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import shortest_path

import gpulp
from gpulp.backends.cpu import cholesky, elimination, products, solving
from gpulp.backends.cpu.device import CPU
from gpulp.terms.sharing import with_shared_leaves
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


@pytest.mark.parametrize("seed", range(6))
def test_sparse_factors_of_any_graph(seed, monkeypatch):
    """Cliques and leaves make twins, and an expander outgrows the first room for cliques."""
    monkeypatch.setattr(elimination, "PIVOTS_PER_CALL", 7)
    monkeypatch.setattr(cholesky, "ENTRIES_PER_CALL", 50)
    parts = [
        nx.gnm_random_graph(300, 150 * (seed + 1), seed=seed),
        nx.connected_caveman_graph(4, 3 + seed),
        nx.complete_bipartite_graph(seed + 1, 9),
        nx.random_regular_graph(3, 60, seed=seed),
    ]
    backend = graph_of(dense.adjacency(nx.disjoint_union_all(parts))).backend
    root, nodes = np.sqrt(0.9 / np.maximum(backend.degrees, 1)), np.arange(backend.n_nodes)
    expected = np.linalg.inv(np.eye(len(root)) - root * backend.matrix.toarray() * root[:, None])
    factor = cholesky.factorise(backend.rows, groups := elimination.eliminate(backend.rows), root)
    assert cholesky.costs(groups)[0] == len(factor.values)
    found = cholesky.inverse_columns(factor, np.ones(len(root)), nodes.astype(np.int32), seed)
    np.testing.assert_allclose(found, expected[seed:], rtol=1e-11)


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("few_first", [False, True])
def test_many_pairs_from_few_sources(directed, few_first, device):
    peer = nx.gnm_random_graph(400, 600, seed=0, directed=directed)
    a, rng = nx.to_numpy_array(peer), np.random.default_rng(0)
    pairs = np.column_stack([rng.integers(400, size=5000), rng.integers(40, size=5000)])
    pairs = pairs[:, ::-1] if few_first else pairs
    with gpulp.config_context(threads=2):
        found = gpulp.score(
            gpulp.Graph(peer, device=device), pairs, ["katz:beta=0.1", "inverse_distance"]
        )
    katz = np.linalg.inv(np.eye(400) - 0.1 * a)
    closeness = 1 / np.where(np.eye(400), np.inf, shortest_path(a))
    np.fill_diagonal(katz, 0)
    np.testing.assert_allclose(found[:, 0], katz[*pairs.T], rtol=0, atol=1e-8)
    np.testing.assert_array_equal(found[:, 1], closeness[*pairs.T])


def test_long_products_with_a_vector_repeat_on_any_threads(monkeypatch):
    monkeypatch.setattr(products, "THREAD_ENTRIES", 16)
    peer, found = nx.barabasi_albert_graph(1500, 2, seed=0), []
    for threads in 1, 2, 5:
        with gpulp.config_context(threads=threads):
            found.append(gpulp.centrality(build(peer), "pagerank").to_numpy())
    assert all(np.array_equal(each, found[0]) for each in found)
    expected = nx.pagerank(peer, tol=1e-14, max_iter=1000)
    np.testing.assert_allclose(found[0], [expected[node] for node in range(1500)], rtol=1e-8)


@pytest.mark.parametrize("least", [0.0, -0.1])
def test_a_series_whose_weights_are_not_all_positive(least, device):
    weight = np.where(np.arange(34) % 3, 0.1, least)

    class Gated(gpulp.Index, names=()):
        def formula(self, graph):
            return gpulp.Series(weight, 0.7)

    peer = nx.Graph(list(nx.karate_club_graph().edges))
    a = nx.to_numpy_array(peer, range(34))
    expected = a @ np.linalg.inv(np.eye(34) - weight[:, None] * a) * (1 - np.eye(34))
    found = gpulp.score(build(peer, device), all_pairs(34), Gated())
    np.testing.assert_allclose(found, expected.ravel(), rtol=0, atol=1e-6)


def test_equal_series_share_their_factors_and_can_travel():
    graph, pairs = graph_of(lattice(False)), all_pairs(310)[::997].astype(np.int32).T.copy()
    first, second = with_shared_leaves(CPU, [gpulp.Katz().term(graph) for _ in range(2)])
    assert first.right is second.right
    sent = pickle.loads(pickle.dumps(first.right))
    np.testing.assert_array_equal(*(t.at_pairs(graph.backend)(*pairs) for t in (sent, first.right)))


@pytest.mark.parametrize("n_kept", [1, 2, 9])
def test_a_remade_krylov_basis_changes_no_bit(n_kept):
    graphs = [graph_of(lattice(True)) for _ in range(2)]
    with gpulp.config_context(memory=2 * n_kept * 8 * graphs[0].n_nodes):
        found = gpulp.centrality(graphs[0], "eigenvector")
    np.testing.assert_array_equal(found, gpulp.centrality(graphs[1], "eigenvector"))
