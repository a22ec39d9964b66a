"""Graph files and pair files."""

from typing import Any

from gpulp.errors import InputError
from gpulp.graph import Graph, columns
from gpulp.io import edgelist, sources, values
from gpulp.io.options import Options
from gpulp.io.table import FilePairs


def read_graph(
    path: Any,
    *,
    source: str | int | None = None,
    target: str | int | None = None,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
    nodes: Any = None,
    time: Any = None,
    device: str = "auto",
) -> Graph:
    """Read an undirected graph from a file.

    The file may be an edge list in text, Parquet, Arrow, JSON Lines or xlsx; a Matrix Market,
    NumPy or MATLAB file; or GraphML, GML, GEXF or Pajek. It may be compressed. Labels in text are
    integers if all of them are, and otherwise text. What cannot be read with confidence is refused.

    Parameters
    ----------
    path
        A path, an open file, or "-" for standard input.
    source, target
        The two columns of labels, by name or by number from 1.
    header
        Whether the table has a row of column names. By default its content decides.
    separator, encoding
        Those of a text file, where the ones detected are wrong.
    sheet
        The sheet of a workbook, or the variable of a NumPy or MATLAB file, where there are several.
    nodes, time, device
        As for `Graph`. `time` may also be the number of a column.

    Examples
    --------
    >>> import io
    >>> read_graph(io.StringIO("from;to\\nann;bob\\nbob;cy\\n"), device="cpu")
    Graph(3 nodes, 2 edges, on cpu)
    """
    options = Options(source, target, header, separator, encoding, sheet)
    return read_graph_with_notes(path, options, nodes=nodes, time=time, device=device)[0]


def read_graph_with_notes(path: Any, options: Options, **arguments: Any) -> tuple[Graph, list[str]]:
    """The graph, and what was made of the file. `arguments` are those of `Graph`."""
    source = sources.load(path)
    edges = FilePairs(edgelist.read(source, options, lambda cell: False))
    if not len(edges) and arguments.get("nodes") is None:
        raise InputError(f"{source.name} holds no edges")
    return Graph(edges, **arguments), edges.notes


def read_pair_file(path: Any, graph: Graph, options: Options) -> FilePairs:
    """The rows of a table, with labels of the kind that the graph has."""

    def is_node(cell: str) -> bool:
        label = [typed_label(graph, cell)]
        with graph.labels.device.activate():
            return graph.labels.find(label, label)[2]

    return FilePairs(edgelist.read(sources.load(path), options, is_node), graph)


def typed_label(graph: Graph, text: str) -> int | str:
    """The label that some text stands for in a graph from a file, whose labels are of one kind."""
    text = values.composed(text.encode(errors="replace")).decode()
    return text if columns.is_text(graph.labels.values) else values.as_label(text)
