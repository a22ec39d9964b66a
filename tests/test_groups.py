"""Hypergraphs: graphs from groups, and scores of groups."""

import pickle
from collections import Counter
from itertools import combinations, permutations

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpulp
from gpulp import Graph, InputError, score_groups
from gpulp.backends import CPU

GROUPS = [[0, 1, 2], [1, 2, 3]]


def random_groups(seed):
    rng = np.random.default_rng(seed)
    return [rng.integers(25, size=size).tolist() for size in rng.integers(7, size=20)]


def test_members_are_linked_with_newmans_weights(device, monkeypatch):
    monkeypatch.setattr(CPU, "block_elements", 7)
    groups, expected = random_groups(0), Counter()
    for group in map(set, groups):
        expected.update({pair: 1 / (len(group) - 1) for pair in combinations(sorted(group), 2)})
    edges = sorted(expected)
    graph = Graph.from_hyperedges(groups, weighted=True, nodes=[99], device=device)
    assert graph.nodes.tolist() == sorted({99}.union(*groups))
    assert graph.edges.tolist() == list(map(list, edges))
    assert graph.weights.tolist() == pytest.approx([expected[edge] for edge in edges])
    shuffled = Graph.from_hyperedges([group[::-1] for group in groups[::-1]], weighted=True)
    assert shuffled.weights.tolist() == graph.weights.tolist()
    strong = Graph.from_hyperedges(groups, min_weight=0.4, device=device)
    assert strong.edges.tolist() == [list(edge) for edge in edges if expected[edge] >= 0.4]
    assert strong.weights is Graph.from_hyperedges(groups).weights is None


@pytest.mark.parametrize(
    "groups",
    [
        np.array(GROUPS),
        dict(zip("xy", map(set, GROUPS), strict=True)),
        pd.Series(list(map(np.array, GROUPS))),
        pa.array(GROUPS),
        map(iter, GROUPS),
    ],
)
def test_groups_come_in_any_collection(groups):
    assert Graph.from_hyperedges(groups).edges.tolist() == [[0, 1], [0, 2], [1, 2], [1, 3], [2, 3]]


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize(("by", "join"), [("mean", np.mean), ("min", np.min)])
def test_a_group_scores_by_its_pairs(device, directed, by, join):
    edges = np.random.default_rng(1).integers(25, size=(200, 2))
    graph, indices = Graph(edges, directed=directed, device=device), ["aa", "pa"]
    groups, reference = random_groups(2), graph.to("cpu")
    expected = np.zeros((len(groups), 2))
    for row, group in enumerate(map(set, groups)):
        if len(group) > 1:
            expected[row] = join(gpulp.score(reference, permutations(group, 2), indices), axis=0)
    assert score_groups(graph, groups, indices, by=by) == pytest.approx(expected)
    with gpulp.config_context(memory=4000):  # Groups then span batches.
        assert score_groups(reference, groups, "aa", by=by) == pytest.approx(expected[:, 0])


def test_unknown_members_and_no_groups():
    graph = Graph.from_hyperedges([("ann", "bob", "cy")])
    groups = [("ann", "bob"), ("ann", "cy", "bobb")]
    with pytest.raises(InputError, match=r"groups row 1: node 'bobb' .*closest: 'bob'"):
        score_groups(graph, groups, "cn")
    assert score_groups(graph, groups, "cn", unknown="nan") == pytest.approx(
        [1, np.nan], nan_ok=True
    )
    assert score_groups(graph, [], ["cn", "aa"]).shape == (0, 2)
    assert Graph.from_hyperedges([]).n_nodes == 0
    with pytest.raises(InputError, match="bipartite"):
        score_groups(Graph([(0, 1)], bipartite=True), GROUPS, "l3")
    with pytest.raises(InputError, match="by must be 'mean' or 'min'"):
        score_groups(graph, groups, "cn", by="max")


@pytest.mark.parametrize(
    ("groups", "message"),
    [
        (["ann", "bob"], "groups row 0: 'ann' is not a collection"),
        ([[1, 2, 3], [4, None]], "groups row 1: None is not a label"),
        (np.array([[1, 2, 3], [4, 5, np.nan]]), "groups row 1: nan is not a label"),
        (pd.DataFrame(GROUPS), "groupby"),
        ("groups.csv", "not a str"),
        ([[1], np.arange(50_000)], r"groups row 1 \(50,000 members\) has .* the limit is"),
        ([[1], np.arange(5_000)], r"do not fit in .* groups row 1 \(5,000 members\)"),
    ],
)
def test_bad_groups_get_one_clear_error(groups, message, monkeypatch):
    monkeypatch.setattr(CPU, "free_bytes", lambda: 2**28)
    with pytest.raises(InputError, match=message):
        Graph.from_hyperedges(groups)


@pytest.mark.parametrize("options", [{}, {"weighted": True}, {"min_weight": 0.15}])
def test_a_split_hides_whole_groups(options, device):
    rng = np.random.default_rng(0)
    groups = [rng.choice(600, 5, replace=False).tolist() for _ in range(60)]
    graph = pickle.loads(pickle.dumps(Graph.from_hyperedges(groups, device=device, **options)))
    made = gpulp.split(graph, 0.25, negatives=500)
    left = set(map(tuple, made.train.edges.tolist()))
    kept = [group for group in groups if set(combinations(sorted(group), 2)) <= left]
    expected = Graph.from_hyperedges(kept, **options)
    assert len(kept) == 45
    assert len(made.test) == graph.n_edges - expected.n_edges
    np.testing.assert_equal(
        (made.train.edges, made.train.weights), (expected.edges, expected.weights)
    )
    shuffled = Graph.from_hyperedges([groups[0][:1], *groups[::-1]], **options)
    np.testing.assert_array_equal(gpulp.split(shuffled, 0.25).test, made.test)
    assert gpulp.evaluate(made, "cn", "auc").table["auc"].iloc[0] < 0.6


def test_masked_cells_are_no_members():
    groups = np.ma.masked_equal([[1, 2, -1], [3, 4, -1]], -1)
    assert Graph.from_hyperedges(groups).edges.tolist() == [[1, 2], [3, 4]]
    with pytest.raises(InputError, match="collections of labels"):
        Graph.from_hyperedges(np.array(3))


def test_a_huge_range_is_refused():
    with pytest.raises(InputError, match="too many"):
        Graph.from_hyperedges([range(10**12)])
    with pytest.raises(InputError, match="too many"):
        gpulp.top_k(Graph([(0, 1)], nodes=range(3)), "cn", among=range(10**12))


MEMBERS = "author,paper\n1,1\n2,1\n3,1\n2,b\n3,b\n3,c\n4,c\n4,c\n5,d\n"


def test_a_command_links_the_members_of_each_group(run):
    files = {"g": MEMBERS, "p": "source,target\n1,4\n2,4\n5,1\n"}
    line = ["score", "g.csv", "p.csv", "-i", "cn", "--groups"]
    output = run(*line, **files)
    assert output.out.split()[1:] == ["1,4,1", "2,4,1", "5,1,0"]
    assert "5 nodes, 4 edges" in output.err
    assert "4 groups in the column 'paper', with members in 'author'" in output.err
    assert run(*line, "--weighted").out.split()[1:] == ["1,4,0.5", "2,4,1.5", "5,1,0"]
    assert run(*line, "--min-weight", "1").out.split()[1:] == ["1,4,0", "2,4,1", "5,1,0"]
    for option in (["--directed"], ["--bipartite"], ["--weight", "3"], ["--time", "3"]):
        assert f"{option[0]} does not apply" in run(*line, *option, status=2).err


def test_a_command_evaluates_on_whole_groups(run):
    groups = np.random.default_rng(0).integers(60, size=(90, 3))
    rows = [f"n{member},{number}\n" for number, group in enumerate(groups) for member in group]
    files = {name: "member,group\n" + "".join(rows[:end]) for name, end in [("a", 210), ("b", 270)]}
    named = np.char.add("n", groups.astype(str))
    old, new = Graph.from_hyperedges(named[:70]), Graph.from_hyperedges(named)
    for options, data in [([], old), (["--test", "b.csv"], gpulp.Split(old, new))]:
        output = run("evaluate", "a.csv", "--groups", "-i", "ra", "-m", "auc", *options, **files)
        expected = gpulp.evaluate(data, "ra", "auc").table.loc["ra", "auc"]
        assert float(output.out.split()[1].split(",")[1]) == pytest.approx(expected)
