"""Graphs for tests, as NetworkX graphs on the nodes 0..n-1."""

import os
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import gpulp

DATA = Path(os.environ.get("GPULP_DATA", Path(__file__).parents[2] / "shared" / "data"))

# The worked example of the SAC paper.
EIGHT_NODES = [
    *((1, 3), (1, 4), (1, 7), (2, 4), (2, 5), (2, 7)),
    *((3, 4), (4, 5), (4, 6), (5, 6), (5, 8), (6, 8)),
]


def hubs(n, seed):
    """A few large hubs over a sparse graph, with a separate path, a lone edge and a lone node."""
    rng = np.random.default_rng(seed)
    graph = nx.gnm_random_graph(n - 7, n, seed=seed)
    for hub, share in enumerate((0.9, 0.7, 0.5, 0.3)):
        graph.add_edges_from((hub, v) for v in range(hub + 1, n - 7) if rng.random() < share)
    graph.add_nodes_from(range(n))
    nx.add_path(graph, range(n - 7, n - 3))
    graph.add_edge(n - 3, n - 2)
    return graph


SHAPES = {
    "hubs": hubs(48, seed=1),
    "sparse": nx.gnm_random_graph(36, 40, seed=2),
    "dense": nx.gnm_random_graph(32, 400, seed=3),
    "star": nx.star_graph(30),
    "bipartite": nx.complete_bipartite_graph(3, 14),
    "cycle": nx.cycle_graph(9),
    "complete": nx.complete_graph(6),
    "edgeless": nx.empty_graph(4),
}


def data_file(relative):
    if not (DATA / relative).exists():
        pytest.skip(f"{relative} is not in GPULP_DATA")
    return DATA / relative


def published(name):
    edges = np.loadtxt(data_file(f"graphs/{name}.tsv.gz"), np.int64)
    graph = nx.empty_graph(edges.max() + 1)
    graph.add_edges_from(edges.tolist())
    return graph


def build(graph, device="cpu"):
    return gpulp.Graph(list(graph.edges), nodes=list(graph), device=device)


def all_pairs(n):
    """Every ordered pair, so that the scores reshape to an (n, n) matrix."""
    return np.indices((n, n)).reshape(2, -1).T
