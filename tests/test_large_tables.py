"""The kernels that take over from plain Python and NumPy on long columns."""

import gc
import io

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import gpulp
from gpulp import Graph
from gpulp.backends import CPU, text


def words(rng, count, prefix=""):
    letters = ["a", "b", "é", "\0", "😀"]
    picks = (rng.choice(5, length) for length in rng.integers(13, size=count))
    return [prefix + "".join(letters[k] for k in word) for word in picks]


def in_chunks(cells):
    whole = pa.array(["unused", *cells], pa.large_string())[1:]
    return pa.chunked_array([whole[:7], whole[7:7], whole[7:]])


@pytest.fixture(params=[True, False], ids=["kernels", "arrow"])
def numbering(request, monkeypatch):
    monkeypatch.setattr(text, "beats_arrow", lambda _: request.param)


@pytest.mark.parametrize("prefix", ["", "https://example.org/é"])
def test_text_labels_are_numbered_and_found_as_python_would(numbering, prefix, monkeypatch):
    monkeypatch.setattr("gpulp.backends.cpu.text.FIRST_ROOM", 1)
    monkeypatch.setattr(text, "STEP_CELLS", 100)
    rng = np.random.default_rng(0)
    first, second, others = (words(rng, 3000, prefix) for _ in range(3))
    graph = Graph(pa.table([in_chunks(first), in_chunks(second)], ["u", "v"]), device="cpu")
    assert graph.nodes.tolist() == sorted({*first, *second})
    edges = {(min(row), max(row)) for row in zip(first, second, strict=True) if row[0] != row[1]}
    assert list(map(tuple, graph.edges)) == sorted(edges)
    ids = dict(zip(graph.nodes, graph.labels.ids, strict=True))
    expected = [ids.get(label, -1) for label in others]
    assert graph.labels.find_end(in_chunks(others), 0).tolist() == expected
    assert [graph.labels.find_end([label], 0)[0] for label in others[:200]] == expected[:200]


def test_text_labels_may_be_only_in_nodes_or_all_alike(numbering):
    names = pd.Series([f"n{number}" for number in range(3000)], dtype="string[pyarrow]")
    assert Graph([], nodes=names).nodes.tolist() == sorted(names)
    graph = Graph(pd.DataFrame({"u": names.str[:1], "v": names}), bipartite=True)
    assert graph.edges.tolist() == [["n", name] for name in sorted(names)]
    assert graph.labels.find_end([7, "zz", ""], 1).tolist() == [-1] * 3


@pytest.mark.parametrize("n_rows", [1, 3000])
def test_cells_are_integers_only_as_python_writes_them(n_rows):
    numbers = [
        sign * (10**power - less) for power in range(19) for sign in (1, -1) for less in (0, 1)
    ]
    numbers += [
        2**63 - 1,
        -(2**63),
        *np.random.default_rng(0).integers(2**62, size=n_rows).tolist(),
    ]
    assert text.integers(in_chunks(map(str, numbers))).tolist() == numbers
    wrong = ["", "-", "-0", "007", "+1", "1_0", " 1", "1:", "/1", "１", "12345678x9", "0x7", "1.0"]
    for cell in [*wrong, 2**63, -(2**63) - 1, 10**19 - 1, 2**64]:
        assert text.integers(in_chunks(map(str, [*numbers, cell]))) is None, cell


def test_a_missing_label_is_found_in_any_block_of_a_file():
    rows = "".join(f"user{n},item{n}\n" for n in range(100_000))
    with pytest.raises(gpulp.InputError, match="line 100002: a label is missing"):
        gpulp.read_graph(io.StringIO(f"source,target\n{rows}ann,\n"))


@pytest.mark.parametrize("directed", [False, True])
def test_edges_come_in_order_with_their_weights(directed, monkeypatch):
    monkeypatch.setattr(CPU, "block_elements", 500)
    rng = np.random.default_rng(0)
    rows = (rng.random((9000, 2)) ** 3 * 5000).astype(int) * 3 - 7
    frame = pd.DataFrame(rows if directed else np.sort(rows)).assign(w=rng.integers(1, 9, 9000))
    expected = frame[frame[0] != frame[1]].groupby([0, 1])["w"].sum().reset_index().to_numpy()
    graph = Graph(rows, weight=frame["w"], directed=directed, nodes=[-9, 10**5], device="cpu")
    np.testing.assert_array_equal(np.column_stack([graph.edges, graph.weights]), expected)


@pytest.mark.parametrize("kind", [nx.Graph, nx.DiGraph])
def test_the_networkx_graph_is_as_networkx_would_build_it(kind):
    expected = nx.gnm_random_graph(30, 100, seed=0, directed=kind is nx.DiGraph)
    for number, (*_, data) in enumerate(expected.edges(data=True), 1):
        data.update(weight=number / 2, time=-number)
    found = Graph(expected, weight=True, time="time").to_networkx()
    assert type(found) is kind
    assert nx.utils.graphs_equal(found, expected)
    incoming = found.pred if found.is_directed() else found.adj
    assert all(incoming[v][u] is data for u, v, data in found.edges(data=True))
    assert sum(map(len, incoming.values())) == sum(map(len, found.adj.values()))
    assert gc.isenabled()


@pytest.mark.parametrize("kind", ["integers", "text", "objects", "sides"])
def test_many_recommendations_are_listed_as_few_are(kind, monkeypatch):
    rng = np.random.default_rng(0)
    names = {"integers": np.arange(400) * 7 - 9, "objects": list(enumerate(range(400)))}
    names = pd.Series(names.get(kind, words(rng, 400)))
    frame = pd.DataFrame({end: names.take(rng.integers(400, size=500)).array for end in "uv"})
    graph = Graph(frame, bipartite=kind == "sides", device="cpu")
    nodes = frame["u"].drop_duplicates()
    expected = gpulp.recommend(graph, "l3", 4, nodes=nodes)
    by_source = expected.groupby(expected["source"].map(repr))  # pandas 2 cuts text at a NUL.
    assert expected["rank"].equals(by_source.cumcount().add(1).rename("rank"))
    assert expected["source"].nunique() < len(nodes)
    monkeypatch.setattr(CPU, "block_elements", 50)
    found = gpulp.recommend(graph, "l3", 4, nodes=nodes)
    pd.testing.assert_frame_equal(found, expected)
