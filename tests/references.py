"""Centralities and distances by NetworkX and dense formulas, and graphs to try them on."""

import functools

import networkx as nx
import numpy as np
from scipy.sparse.csgraph import shortest_path

from gpulp.centralities import centrality
from tests.graphs import SHAPES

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


def grid(side):
    return nx.convert_node_labels_to_integers(nx.grid_2d_graph(side, side))


def directed(graph, seed=0):
    """Each edge runs one way, the other way, or both."""
    arcs, rng = nx.empty_graph(graph, nx.DiGraph), np.random.default_rng(seed)
    for (u, v), way in zip(graph.edges, rng.integers(3, size=len(graph.edges)), strict=True):
        arcs.add_edges_from([[(u, v)], [(v, u)], [(u, v), (v, u)]][way])
    return arcs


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
    hops = shortest_path(nx.to_numpy_array(graph, range(len(graph))), "D", unweighted=True)
    return np.where(np.isfinite(hops), hops, 0)


def check(graph, ours, name):
    found = centrality(ours, name)
    np.testing.assert_allclose(found, expected(graph, name), rtol=1e-9, atol=1e-11, err_msg=name)
