"""Other libraries' graphs, frames and tensors. Those that need a GPU are played by stand-ins."""

import subprocess
import sys
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from gpulp import Graph, InputError, score
from tests.emulator import cupy

EDGES = {"source": ["a", "b", "c"], "target": ["b", "c", "d"]}
P4 = np.array([(0, 1), (1, 2), (2, 3)])


def test_a_networkx_graph_keeps_its_lone_nodes():
    original = nx.MultiGraph([("a", "b"), ("a", "b"), ("b", (1, 2))])
    original.add_node("lone")
    graph = Graph(original)
    assert (set(graph.nodes), graph.n_edges) == (set(original), 2)


def test_an_igraph_graph_goes_by_names_or_numbers():
    original = pytest.importorskip("igraph").Graph(4, [(0, 1), (1, 2)], edge_attrs={"t": [2, 1]})
    assert Graph(original).nodes.tolist() == [0, 1, 2, 3]
    original.vs["name"] = list("dcba")
    assert Graph(original).edges.tolist() == [["b", "c"], ["c", "d"]]
    assert sorted(Graph(original, time="t").edge_times) == [1, 2]
    original.vs["name"] = list("aabb")
    with pytest.raises(InputError, match="same name"):
        Graph(original)


def test_an_arrow_table_gives_an_arrow_table():
    graph = Graph(pa.record_batch(EDGES | {"t": [1, 2, 3]}), time="t")
    pairs = pa.table({"source": ["a", "a"], "target": ["c", "d"]})
    assert score(graph, pairs, ["cn", "ra"]).to_pydict() == {"cn": [1, 0], "ra": [0.5, 0]}
    assert score(graph, pairs, "cn").to_pylist() == [1, 0]


def test_a_polars_frame_gives_a_polars_frame():
    pl = pytest.importorskip("polars")
    graph = Graph(pl.DataFrame(EDGES).cast(pl.Categorical), time=pl.Series([1, 2, 3]))
    pairs = pl.DataFrame({"source": ["a"], "target": ["c"]})
    assert score(graph, pairs, ["cn", "ra"]).equals(pl.DataFrame({"cn": [1.0], "ra": [0.5]}))
    assert isinstance(score(Graph(pl.DataFrame(P4)), pl.DataFrame(P4), "cn"), pl.Series)
    with pytest.raises(InputError, match="collect"):
        score(graph, pairs.lazy(), "cn")
    with pytest.raises(InputError, match="row 1"):
        Graph(pl.DataFrame({"a": [1, None], "b": [1, 2]}))


def test_a_tensor_on_the_cpu_is_an_array():
    torch = pytest.importorskip("torch")
    graph = Graph(torch.tensor(P4), nodes=torch.arange(5))
    assert score(graph, torch.tensor([[0, 4], [2, 0]]).T, "cn").tolist() == [1, 0]


class Tensor(SimpleNamespace):
    is_cuda, device = True, SimpleNamespace(index=0)

    def detach(self):
        return self


def test_a_tensor_on_a_gpu_stays_there(emulated, monkeypatch):
    torch = SimpleNamespace(Tensor=Tensor, from_dlpack=lambda array: Tensor(array=array))
    monkeypatch.setitem(sys.modules, "torch", torch)
    monkeypatch.setattr(cupy, "from_dlpack", lambda tensor: tensor.array, raising=False)
    graph = Graph(Tensor(array=cupy.asarray(P4)))
    assert graph.device == "cuda"
    assert score(graph, Tensor(array=cupy.asarray([[0, 2]])), "cn").array.get().tolist() == [1]


class Series:
    """What gpulp calls of cuDF's class, which refuses to be iterated."""

    def __init__(self, data, index=None, name=None, copy=False):
        self.data, self.index, self.dtype = data, index, data.dtype

    def __iter__(self):
        raise TypeError("Series object is not iterable")

    def isna(self):
        return pd.isna(self.data)

    def to_cupy(self):
        return cupy.asarray(self.data)

    def to_arrow(self):
        return pa.array(self.data)


class DataFrame:
    def __init__(self, data, index=None, columns=None):
        self.data, self.index, self.columns, self.iloc = data, index, columns, self

    def __getitem__(self, key):
        return Series(self.data[key])


@pytest.fixture
def cudf(emulated, monkeypatch):
    library = SimpleNamespace(__name__="cudf", DataFrame=DataFrame, Series=Series)
    monkeypatch.setitem(sys.modules, "cudf", library)


def test_a_cudf_frame_stays_on_the_gpu(cudf):
    graph = Graph(DataFrame(P4, columns=["a", "b"]))
    found = score(graph, DataFrame(np.array([[0, 2]]), [7], ["a", "b"]), ["cn", "ra"])
    assert (graph.device, found.index, found.columns) == ("cuda", [7], ["cn", "ra"])
    assert found.data.get().tolist() == [[1, 0.5]]
    assert Graph(DataFrame(P4.astype(str), columns=["a", "b"])).nodes.tolist() == list("0123")


@pytest.mark.parametrize("names", [("a", "b"), (["a"], ["b"]), (None, None)])
def test_a_cugraph_graph_stays_on_the_gpu(names, cudf, monkeypatch):
    class CuGraph(SimpleNamespace):
        pass

    monkeypatch.setitem(sys.modules, "cugraph", SimpleNamespace(Graph=CuGraph))
    original = CuGraph(
        is_directed=lambda: False,
        source_columns=names[0],
        destination_columns=names[1],
        view_edge_list=lambda: DataFrame(P4, columns=["a", "b"] if names[0] else ["src", "dst"]),
        nodes=lambda: Series(np.arange(5)),
    )
    assert Graph(original).summary == "5 nodes, 3 edges, on cuda"


def test_no_other_library_is_imported_unasked():
    code = (
        "import sys, gpulp; gpulp.Graph(iter([('a', 'b')])); print(*set(sys.modules) & {'cupy', "
        "'cudf', 'igraph', 'narwhals', 'networkx', 'pandas', 'polars', 'pyarrow', 'torch'})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
