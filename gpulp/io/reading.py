"""Graph files and pair files."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

from gpulp.errors import InputError
from gpulp.graph import Graph, arrow, columns
from gpulp.graph.foreign import Whole
from gpulp.io import formats, sources, values
from gpulp.io.options import Options
from gpulp.io.table import FilePairs, GraphFile, Table


class Reading(NamedTuple):
    graph: Graph
    notes: list[str]  # what was made of the file
    end_names: list[str]  # those of a table's two columns of labels


def read_graph_with_notes(path: Any, options: Options, **arguments: Any) -> Reading:
    """`arguments` are those of `Graph`."""
    source = sources.load(path)
    content = formats.read(source, options)
    bipartite, end_names = options.bipartite, []
    if isinstance(content, Table):
        end_names = [content.names[end] for end in content.ends]
        bipartite = bipartite or content.is_bipartite
        rows = FilePairs(content, sided=bipartite)
        if not len(rows) and arguments.get("nodes") is None:
            raise InputError(f"{source.name} holds no edges")
        two_way = bool(arguments.get("directed")) and content.two_way()
        content = GraphFile(Whole(rows, two_way=two_way), rows.notes)
    graph = Graph(content.whole, bipartite=bipartite, **arguments)
    ignored = ["directions ignored"] * (content.has_directions and not graph.is_directed)
    return Reading(graph, source.notes + ignored + content.notes, end_names)


class HoldsGraph(InputError):
    """A file that should hold pairs is in a format for whole graphs."""


def read_pair_file(
    path: Any, graph: Graph, options: Options, graph_columns: Sequence[Any] = ()
) -> FilePairs:
    """The rows of a table, with labels of the kind that the graph has.

    Columns with the names of the graph's own two are the default here too.
    """

    def is_at(end: int, cell: str) -> bool:
        label, known = typed_label(graph, cell, end), graph.labels.side(end).values
        if columns.is_text(known):
            return arrow.positions(known, arrow.from_strings([str(label)])).max(initial=-1) == 0
        return isinstance(label, int) and label in known

    def is_node(cell: str) -> bool:
        return is_at(0, cell) or (graph.is_bipartite and is_at(1, cell))

    source = dataclasses.replace(sources.load(path), is_node=is_node)
    table = formats.read(source, options)
    if isinstance(table, GraphFile):
        raise HoldsGraph(f"{source.name} holds a whole graph; pairs must be rows of a table")
    if table.is_bipartite and not graph.is_bipartite:
        raise InputError(f"{source.name} is marked bipartite, and the graph needs bipartite=True")
    if options.source is None and options.target is None:
        table.prefer(graph_columns)
    table.notes += source.notes
    return FilePairs(table, graph)


def typed_label(graph: Graph, text: str, end: int = 0) -> int | str:
    """The label that some text stands for as a source (0) or a target (1).

    The labels of a graph from a file, or those of each of its sides, are all integers or all text.
    """
    text = values.tidied(text)
    return text if columns.is_text(graph.labels.side(end).values) else values.as_label(text)
