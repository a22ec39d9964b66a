"""Building weighted, directed and bipartite graphs."""

import math
import pickle
from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import gpulp
from gpulp import Graph, InputError
from gpulp.backends import CPU

KINDS = [{}, {"directed": True}, {"bipartite": True}]


def weight_by_edge(graph):
    return dict(zip(map(tuple, graph.edges.tolist()), graph.weights.tolist(), strict=True))


def random_rows(seed, n_nodes=12, n_rows=150):
    rng = np.random.default_rng(seed)
    weights = rng.random(n_rows) * 10.0 ** rng.integers(-3, 3, n_rows) * (rng.random(n_rows) > 0.1)
    return rng.integers(n_nodes, size=(n_rows, 2)), weights


def merged(rows, values, join, directed=False, bipartite=False):
    groups = defaultdict(list)
    for (u, v), value in zip(rows.tolist(), values, strict=True):
        if u != v or bipartite:
            groups[(u, v) if directed or bipartite else (min(u, v), max(u, v))].append(value)
    return {edge: join(group) for edge, group in sorted(groups.items())}


@pytest.fixture
def builder(backend, monkeypatch):
    """Every backend, the CPU's with the kernels that are otherwise kept for large graphs."""
    monkeypatch.setattr(CPU, "block_elements", 2)
    return backend


@pytest.mark.parametrize("kind", KINDS)
def test_rows_are_merged_as_a_dictionary_merges_them(builder, kind):
    rows, weights = random_rows(0)
    times = np.random.default_rng(1).permutation(len(rows))
    graph = Graph(rows, weight=weights, min_weight=0.5, time=times, device=builder, **kind)
    sums = {e: w for e, w in merged(rows, weights, math.fsum, **kind).items() if w >= 0.5}
    assert list(weight_by_edge(graph)) == list(sums)
    assert weight_by_edge(graph) == pytest.approx(sums, rel=1e-14)
    first = merged(rows[weights > 0], times[weights > 0], min, **kind)
    key = (lambda end, label: (("left", "right")[end], label)) if graph.is_bipartite else None
    exported, matrix = graph.to_networkx(), np.zeros((graph.n_nodes,) * 2)
    for edge, weight in weight_by_edge(graph).items():
        ends = tuple(map(key, (0, 1), edge)) if key else edge
        assert exported.edges[ends] == {"weight": weight, "time": first[edge]}
        matrix[tuple(map(graph.nodes.get_loc, ends))] = weight
    matrix = matrix if graph.is_directed else matrix + matrix.T
    assert np.array_equal(graph.to_scipy().toarray(), matrix)
    assert graph.out_strengths.tolist() == pytest.approx(matrix.sum(axis=1))
    assert graph.in_strengths.tolist() == pytest.approx(matrix.sum(axis=0))
    both = matrix + matrix.T if graph.is_directed else matrix
    assert graph.strengths.tolist() == pytest.approx(both.sum(axis=1))
    assert graph.degrees.tolist() == [exported.degree[node] for node in graph.nodes]
    with graph.labels.device.activate():
        assert np.all(np.diff(graph.backend.degrees.tolist()) <= 0)


@pytest.mark.parametrize("kind", KINDS)
def test_shuffling_changes_no_bit_of_a_weight(builder, kind):
    rows, weights = random_rows(2, n_nodes=4, n_rows=600)
    expected = weight_by_edge(Graph(rows, weight=weights, device="cpu", **kind))
    order = np.random.default_rng(0).permutation(len(rows))
    with gpulp.config_context(kernels=False):
        assert weight_by_edge(Graph(rows, weight=weights, device="cpu", **kind)) == expected
    shuffled = Graph(rows[order], weight=weights[order], device=builder, **kind)
    assert weight_by_edge(shuffled) == expected


@pytest.mark.parametrize(
    ("rows", "weight", "remark"),
    [
        ([(0, 1, 2), (1, 0, 2), (1, 1, 7), (0, 2, 0)], 2, "mirrored rows counted once"),
        ([(0, 1, 2), (1, 0, 2 + 1e-13)], 2, "mirrored rows counted once"),
        ([(0, 1, 2), (0, 1, 3), (1, 0, 3), (1, 0, 2)], 5, "once; 1 repeated edge added up"),
        ([(0, 1, 2), (1, 0, 3)], 5, "cpu; 1 repeated edge added up"),
        ([(0, 1, 2), (0, 1, 2)], 4, "cpu; 1 repeated edge added up"),
        ([(0, 1, 2), (1, 0, 2), (1, 0, 2)], 6, "cpu; 2 repeated edges added up"),
        ([(0, 1, 2), (1, 0, 2), (1, 2, 1)], 4, "cpu; 1 repeated edge added up"),
        ([(0, 1, 2), (2, 1, 2)], 2, "2 weighted edges"),
    ],
)
def test_only_a_wholly_mirrored_input_counts_once(builder, rows, weight, remark):
    graph = Graph(pd.DataFrame(rows, columns=["a", "b", "weight"]), weight=True, device=builder)
    assert weight_by_edge(graph)[0, 1] == pytest.approx(weight)
    assert remark in graph.to("cpu").summary


@pytest.mark.parametrize("kind", KINDS)
def test_a_part_of_a_graph_and_its_copies_keep_their_kind(builder, kind):
    rows, weights = random_rows(3)
    graph = Graph(rows, weight=weights, time=weights, device=builder, **kind)
    with graph.labels.device.activate():
        part = graph.keeping(graph.labels.device.download(graph.backend.edge_weights() > 1))
    expected = {edge: weight for edge, weight in weight_by_edge(graph).items() if weight > 1}
    for copy in (part, part.to("cpu"), pickle.loads(pickle.dumps(part))):
        assert weight_by_edge(copy) == expected
        assert copy.nodes.equals(graph.nodes)
        assert copy.backend.kinds == graph.backend.kinds
        assert copy.in_strengths.tolist() == pytest.approx(copy.to_scipy().sum(axis=0))
        edges = copy.to_networkx().edges
        assert all(graph.to_networkx().edges[edge] == edges[edge] for edge in list(edges)[:5])
    assert graph.keeping(np.zeros(graph.n_edges, bool)).weights.tolist() == []
    assert graph.unweighted().weights is None


@pytest.mark.parametrize("items", [[1, 2, 2], ["x", "y", "y"], [("a", 1), ("b", 2), ("b", 2)]])
def test_the_sides_are_separate_sets_of_labels(builder, items):
    frame = pd.DataFrame({"user": [1, 1, 3], "item": items})
    graph = Graph(frame, bipartite=True, nodes=[("left", 4)], device=builder)
    left, right = [("left", user) for user in (1, 3, 4)], [("right", item) for item in items[:2]]
    assert graph.nodes.tolist() == left + right
    assert graph.edges.tolist() == frame.to_numpy().tolist()
    with graph.labels.device.activate():
        u, v = graph.node_ids([3, ("left", 1)], "nodes"), graph.node_ids(items[:2], "among", 1)
        assert [end.tolist() for end in graph.labels.ends(u, v)] == [[3, 1], items[:2]]
        assert graph.labels.of(v).tolist() == right
        assert graph.labels.bare(graph.labels.ids).tolist() == [1, 3, 4, *items[:2]]
        with pytest.raises(InputError, match=r"among row 0: node 3 is not on .* right .* the left"):
            graph.node_ids([3], "among", 1)
