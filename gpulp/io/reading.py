"""Graph files and pair files."""

import dataclasses
from collections.abc import Sequence
from typing import Any

from gpulp.errors import InputError
from gpulp.graph import Graph, arrow, columns
from gpulp.io import formats, sources, values
from gpulp.io.options import Options
from gpulp.io.table import FilePairs, GraphFile


def read_graph_with_notes(path: Any, options: Options, **arguments: Any) -> tuple[Graph, list[str]]:
    """The graph, and what was made of the file. `arguments` are those of `Graph`."""
    source = sources.load(path)
    content = formats.read(source, options)
    edges = content.whole if isinstance(content, GraphFile) else FilePairs(content)
    if isinstance(edges, FilePairs) and not len(edges) and arguments.get("nodes") is None:
        raise InputError(f"{source.name} holds no edges")
    notes = edges.notes if isinstance(edges, FilePairs) else content.notes
    return Graph(edges, **arguments), source.notes + notes


class HoldsGraph(InputError):
    """A file that should hold pairs is in a format for whole graphs."""


def read_pair_file(
    path: Any, graph: Graph, options: Options, graph_columns: Sequence[Any] = ()
) -> FilePairs:
    """The rows of a table, with labels of the kind that the graph has.

    Columns with the names that were given for the graph's file are the default here too.
    """

    def is_node(cell: str) -> bool:
        label, known = typed_label(graph, cell), graph.labels.values
        if columns.is_text(known):
            return arrow.positions(known, arrow.from_strings([str(label)])).max(initial=-1) == 0
        return isinstance(label, int) and label in known

    source = dataclasses.replace(sources.load(path), is_node=is_node)
    table = formats.read(source, options)
    if isinstance(table, GraphFile):
        raise HoldsGraph(f"{source.name} holds a whole graph; pairs must be rows of a table")
    if options.source is None and options.target is None:
        table.prefer(graph_columns)
    table.notes += source.notes
    return FilePairs(table, graph)


def typed_label(graph: Graph, text: str) -> int | str:
    """The label that some text stands for in a graph from a file, whose labels are of one kind."""
    text = values.tidied(text)
    return text if columns.is_text(graph.labels.values) else values.as_label(text)
