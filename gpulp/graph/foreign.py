"""The edges and nodes of sparse matrices, and of other libraries' graphs."""

import numbers
from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np

from gpulp.backends import choose_device, device_holding
from gpulp.backends.adjacency import MAX_NODES
from gpulp.errors import InputError, check_integer, closest, shown
from gpulp.graph import columns
from gpulp.graph.columns import Column
from gpulp.graph.frames import from_frame
from gpulp.graph.pairs import Pairs

# Peak bytes for each node while a graph is built.
BYTES_PER_NODE = 64


class Whole(NamedTuple):
    """A graph that knows its nodes, those without edges too."""

    edges: Pairs
    nodes: Any  # labels, or a count
    # Whether the source holds edges in both directions by nature, which is not worth a report.
    mirrored: bool = False


class AttributedEdges(Pairs):
    """Edges whose `attributes` are a dictionary each, fetched only when one is asked for."""

    def __init__(self, first: Column, second: Column, attributes: Callable[[], list[Any]]) -> None:
        super().__init__(first, second)
        self._attributes = attributes

    def attribute(self, name: Hashable, option: str) -> Any:
        rows = self._attributes()
        if rows and name not in (known := set().union(*rows)):
            hint = closest(str(name), map(str, known))
            raise InputError(f"{option}: the edges have no attribute {shown(name)}{hint}")
        return [row.get(name) for row in rows]

    def place(self, row: int, what: str) -> str:
        ends = columns.label_at(self.first, row), columns.label_at(self.second, row)
        return f"edge {shown(ends)}"


def as_whole(value: Any) -> Whole | None:
    """None for anything but a matrix or a graph."""
    if isinstance(value, Whole):
        return value
    if hasattr(value, "nnz") and hasattr(value, "tocoo"):
        return Whole(matrix_entries(value), value.shape[0], mirrored=True)
    for library, read, remedy in (
        ("networkx", _from_networkx, "graph.to_undirected()"),
        ("igraph", _from_igraph, "graph.as_undirected()"),
        ("cugraph", _from_cugraph, "graph.to_undirected()"),
    ):
        if columns.is_instance(value, library, "Graph"):
            if value.is_directed():
                raise InputError(f"gpulp's graphs are undirected and this is not; pass {remedy}")
            return read(value)
    return None


def _from_networkx(graph: Any) -> Whole:
    edges = list(graph.edges())
    first, second = (columns.from_list([edge[end] for edge in edges], "edges") for end in (0, 1))
    rows = AttributedEdges(first, second, lambda: [data for *_, data in graph.edges(data=True)])
    return Whole(rows, list(graph))


def _from_igraph(graph: Any) -> Whole:
    """Vertices go by their `name` attribute if they have one, and otherwise by number."""
    first, second = np.array(graph.get_edgelist(), np.int64).reshape(-1, 2).T
    nodes = graph.vcount()
    if "name" in graph.vs.attributes():
        nodes = graph.vs["name"]
        if len(set(columns.as_list(columns.from_list(nodes, "vertex names")))) < len(nodes):
            raise InputError('two vertices have the same name; rename one, or del graph.vs["name"]')
        first, second = (
            columns.from_list([nodes[vertex] for vertex in end.tolist()], "edges")
            for end in (first, second)
        )
    return Whole(AttributedEdges(first, second, lambda: [e.attributes() for e in graph.es]), nodes)


def _from_cugraph(graph: Any) -> Whole:
    frame = graph.view_edge_list()
    ends = [graph.source_columns, graph.destination_columns]
    source, target = (end[0] if isinstance(end, list) and len(end) == 1 else end for end in ends)
    if isinstance(source, list):
        raise InputError("this graph's vertices span several columns; give each a single id")
    if source not in frame.columns:
        source, target = "src", "dst"
    if (edges := from_frame(frame, source, target, "edges")) is None:
        raise InputError("this graph is spread over several GPUs, and gpulp needs it on one")
    return Whole(edges, graph.nodes(), mirrored=True)


def node_column(nodes: Any) -> Column:
    """The labels in a collection, or 0..n-1 for a count."""
    if not isinstance(nodes, numbers.Number):
        return columns.from_any(nodes, "nodes")
    count = check_integer("nodes", nodes, minimum=0)
    if count > MAX_NODES:
        raise InputError(f"{count:,} nodes are too many; the limit is {MAX_NODES:,}")
    if count * BYTES_PER_NODE > (free := choose_device("cpu").free_bytes()):
        raise InputError(f"{count:,} nodes do not fit in the {free / 2**30:.1f} GiB that are free")
    return np.arange(count)


def matrix_entries(matrix: Any) -> Pairs:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    entries = matrix.tocoo()
    home = device_holding(entries.data)
    with home.activate():
        if bool((entries.data != entries.data).any()):
            raise InputError("the adjacency matrix holds NaN; an entry must be 0 or mark an edge")
        present = entries.data != 0
        ends = (end[present].astype(np.int64) for end in (entries.row, entries.col))
        return Pairs(next(ends), next(ends), home)
