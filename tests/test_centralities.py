"""Each centrality against NetworkX, and the indices that rest on them against dense formulas."""

import functools

import networkx as nx
import numpy as np
import pytest

import gpulp
from gpulp.centralities import Betweenness, Closeness, centrality, leading_eigenvalue
from tests.graphs import EIGHT_NODES, SHAPES, all_pairs, build

GRAPHS = SHAPES | {
    "twin components": nx.disjoint_union_all(
        [nx.cycle_graph(5), nx.star_graph(4), nx.path_graph(6), nx.complete_graph(3)]
    ),
    "regular": nx.random_regular_graph(3, 20, seed=1),
    "tree": nx.random_labeled_tree(30, seed=1),
    "tails": nx.lollipop_graph(5, 9),
    "one edge": nx.path_graph(2),
    "one node": nx.empty_graph(1),
}


def dense_eigenvector(graph):
    values, vectors = np.linalg.eigh(nx.to_numpy_array(graph, range(len(graph))))
    top = vectors[:, values > values[-1] - 1e-9]
    projected = top @ top.sum(axis=0)
    return projected / np.linalg.norm(projected) * bool(graph.edges)


REFERENCES = {
    "degree": nx.degree_centrality,
    "clustering": nx.clustering,
    "closeness": nx.closeness_centrality,
    "harmonic": nx.harmonic_centrality,
    "betweenness": nx.betweenness_centrality,
    "eigenvector": dense_eigenvector,
    "pagerank": functools.partial(nx.pagerank, tol=1e-15, max_iter=1000),
    "core": nx.core_number,
}


@functools.cache
def expected(graph, name):
    values = REFERENCES[name](graph)
    return np.array([values[node] for node in range(len(graph))], float)


@functools.cache
def dense_hops(graph):
    hops = nx.floyd_warshall_numpy(graph, range(len(graph)))
    return np.where(np.isfinite(hops), hops, 0)


def check(graph, ours, name):
    found = centrality(ours, name)
    np.testing.assert_allclose(found, expected(graph, name), rtol=1e-9, atol=1e-11, err_msg=name)


@pytest.mark.parametrize("shape", GRAPHS)
def test_every_centrality_equals_networkx(shape, backend):
    ours = build(GRAPHS[shape], backend)
    for name in REFERENCES:
        check(GRAPHS[shape], ours, name)


@pytest.mark.parametrize("shape", GRAPHS)
def test_the_leading_eigenvalue(shape, device):
    largest = np.linalg.eigvalsh(nx.to_numpy_array(GRAPHS[shape]))[-1]
    assert leading_eigenvalue(build(GRAPHS[shape], device)) == pytest.approx(largest, rel=1e-12)


@pytest.mark.parametrize("shape", ["hubs", "sparse", "twin components", "tails", "edgeless"])
def test_the_indices_equal_their_formulas(shape, backend):
    graph = GRAPHS[shape]
    n, a, hops = len(graph), nx.to_numpy_array(graph, range(len(graph))), dense_hops(graph)
    inverse = np.divide(1, hops, out=np.zeros((n, n)), where=hops > 0)
    influence, clustering = expected(graph, "eigenvector"), expected(graph, "clustering")
    formulas = {
        "inverse_distance": inverse,
        "ccpa": 0.8 * a @ a + 0.2 * n * inverse,
        "ccpa:alpha=0.25": 0.25 * a @ a + 0.75 * n * inverse,
        "knlp:epsilon=0.5": np.add.outer(influence, influence)
        / (np.add.outer(clustering, clustering) + 0.5),
    }
    for name in REFERENCES:
        values = expected(graph, name)
        formulas[f"wcn:{name}"] = a * values @ a
        formulas[f"sac:{name}"] = a * (values >= values.mean() * (1 - 1e-9)) @ a
    found = gpulp.score(build(graph, backend), all_pairs(n), list(formulas))
    for column, (spec, matrix) in zip(found.T, formulas.items(), strict=True):
        matrix = matrix * (1 - np.eye(n))
        np.testing.assert_allclose(column, matrix.ravel(), rtol=1e-9, atol=1e-10, err_msg=spec)


@pytest.mark.parametrize(
    ("spec", "values"),
    [
        ("sac:betweenness", [1, 1, 2, 1, 1, 1]),
        ("sac:closeness", [1, 1, 2, 1, 1, 1]),
        ("ccpa", [2.4, 1.6, 2.4, 2.4, 2.4, 1.6]),
    ],
)
def test_the_sac_papers_example(spec, values, backend):
    pairs = [(1, 2), (2, 3), (2, 6), (4, 7), (4, 8), (5, 7)]
    graph = gpulp.Graph(EIGHT_NODES, device=backend)
    assert gpulp.score(graph, pairs, spec) == pytest.approx(values)


def test_sampling_options_reach_the_centrality():
    graph = build(GRAPHS["hubs"])
    by_class = centrality(graph, Betweenness(samples=5, seed=2))
    assert by_class.name == "betweenness:samples=5:seed=2"
    assert by_class.equals(centrality(graph, "betweenness", samples=5, seed=2))
    assert by_class.equals(centrality(graph, by_class.name))
    assert not by_class.equals(centrality(graph, "betweenness", samples=5, seed=3))
    assert centrality(graph, Closeness(samples=48)).equals(centrality(graph, "closeness"))
