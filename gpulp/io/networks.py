"""GraphML, GEXF, GML and Pajek files."""

import io
import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from gpulp.errors import InputError, shown
from gpulp.graph import arrow
from gpulp.graph.foreign import AttributedEdges, Whole, node_column
from gpulp.io import values
from gpulp.io.delimited import split
from gpulp.io.options import Options
from gpulp.io.sources import Source
from gpulp.io.table import GraphFile

PAJEK_LINKS = ("*edges", "*arcs", "*edgeslist", "*arcslist", "*matrix")


def read_graphml(source: Source, options: Options) -> GraphFile:
    import networkx as nx

    options.allow_only("a GraphML file")
    graph = nx.read_graphml(io.BytesIO(source.data))
    # igraph and yEd make up the ids n0, n1, ... and keep the names beside them.
    is_numbered = all(re.fullmatch(r"n\d+", node) for node in graph)
    names = ("name", "label") if is_numbered else ()
    return _from_networkx(graph, names, options, graph.graph.get("edge_default", {}))


def read_gexf(source: Source, options: Options) -> GraphFile:
    import networkx as nx

    options.allow_only("a GEXF file")
    # NetworkX knows GEXF by the namespace of version 1.2, whose nodes and edges are the same.
    namespace = rb"""(?<=["'])https?://(?:www\.)?gexf\.net/1\.\d(?:draft)?(?=["'/])"""
    data = re.sub(namespace, b"http://www.gexf.net/1.2draft", source.data)
    graph = nx.read_gexf(io.BytesIO(data))
    defaults = graph.graph.get("edge_default", {})
    return _from_networkx(graph, ("label",), options, _usual_weight(graph) | defaults)


def read_gml(source: Source, options: Options) -> GraphFile:
    import networkx as nx

    options.allow_only("a GML file", "encoding")
    text = source.utf8(options.encoding).decode()
    if not re.search(r"\bmultigraph\s+1", text):  # Or else NetworkX refuses a repeated edge.
        text = re.sub(r"\bgraph\s*\[", r"\g<0> multigraph 1 ", text, count=1)
    graph = nx.parse_gml(text, label=None)
    if not _usual_weight(graph):  # Newman's files call the weight "value".
        nx.set_edge_attributes(graph, nx.get_edge_attributes(graph, "value"), "weight")
    return _from_networkx(graph, ("label", "name"), options, {})


def _usual_weight(graph: Any) -> dict[str, float]:
    """What an edge without a weight has, if any other edge has one."""
    return {"weight": 1.0} if any("weight" in data for *_, data in graph.edges(data=True)) else {}


def read_pajek(source: Source, options: Options) -> GraphFile:
    """NetworkX's reader skips *Edgeslist, and merges vertices that share a name."""
    options.allow_only("a Pajek file", "encoding")
    names: dict[int, Any] = {}
    links: list[tuple[int, int, str | None]] = []
    two_way: list[bool] = []
    n_left = 0  # A network of two modes gives the size of the first.
    for line, section, row, cells in _pajek_lines(source, options):
        try:
            if section == "*vertices" and row == 0:
                names = dict.fromkeys((node_column(int(cells[1])) + 1).tolist())
                n_left = int(cells[2]) if cells[2:] and cells[2].isdecimal() else 0
            elif section == "*vertices" and int(cells[0]) in names:
                names[int(cells[0])] = next(iter(cells[1:]), None)
            elif row > 0:
                links += (found := _pajek_links(section, row, cells, n_left))
                two_way += [section.startswith("*edges")] * len(found)
                if section == "*vertices" or not all(
                    u in names and v in names for u, v, _ in found
                ):
                    raise InputError(f"it has the vertices 1 to {len(names):,} only")
        except (ValueError, IndexError) as error:
            cause = error if isinstance(error, InputError) else "expected numbers of vertices"
            raise InputError(f"{source.name} line {line}: {shown(cells)}: {cause}") from None
    has_weights = any(weight for *_, weight in links)
    edges = [(u, v, {"weight": weight or 1} if has_weights else {}) for u, v, weight in links]
    whole, notes = _labelled(list(names), [list(names.values())], edges)
    if options.bipartite:
        if not n_left:
            raise InputError("bipartite=True needs the size of the first mode, as in *Vertices 9 4")
        whole = whole.sided([number > n_left for number in names], "the mode")
    return GraphFile(whole._replace(two_way=np.array(two_way, bool)), notes, not all(two_way))


def _pajek_lines(source: Source, options: Options) -> Iterator[tuple[int, str, int, list[str]]]:
    """The line, section, row within it (0 for its heading) and cells of the network's lines."""
    section, row, has_vertices = "", 0, False
    for line, text in enumerate(source.utf8(options.encoding).splitlines(), 1):
        cells = next(split([text.decode()], " "))
        if not cells or cells[0].startswith("%"):
            continue
        row += 1
        if cells[0].startswith("*"):
            earlier, section, row = section, cells[0].lower(), 0
            if section == "*vertices" and earlier not in ("", "*network"):
                section = "values of a partition or vector"
            elif section == "*vertices" and has_vertices:
                raise InputError(f"{source.name} line {line}: a second network; keep one in a file")
            has_vertices |= section == "*vertices"
        if section == "*vertices" or section in PAJEK_LINKS:
            yield line, section, row, cells


def _pajek_links(section: str, row: int, cells: list[str], n_left: int) -> list[Any]:
    """Both ends of each link on a line, and its weight as written or None."""
    if section == "*matrix":
        return [(row, end, cell) for end, cell in enumerate(cells, n_left + 1) if float(cell)]
    if section.endswith("list"):
        return [(int(cells[0]), int(other), None) for other in cells[1:]]
    # A word followed by a value, as in `c Red`, says how to draw the link.
    has_weight = len(cells) == 3 or (len(cells) > 3 and not cells[2].isalpha())
    return [(int(cells[0]), int(cells[1]), cells[2] if has_weight else None)]


def _from_networkx(
    graph: Any, attributes: tuple[str, ...], options: Options, defaults: dict[str, Any]
) -> GraphFile:
    names = [[name for _, name in graph.nodes(data=attribute)] for attribute in attributes]
    edges = [(u, v, defaults | data) for u, v, data in graph.edges(data=True)]
    whole, notes = _labelled(list(graph), names, edges)
    if options.bipartite:
        sides = [data.get("bipartite", data.get("type")) for _, data in graph.nodes(data=True)]
        whole = whole.sided(sides, "the attribute 'bipartite' or 'type'")
    return GraphFile(whole._replace(two_way=not graph.is_directed()), notes, graph.is_directed())


def _labelled(
    ids: list[Any], namings: list[list[Any]], edges: list[Any]
) -> tuple[Whole, list[str]]:
    """Nodes go by the first naming that gives each its own name, and otherwise by their ids."""
    notes = []
    texts = ([values.tidied(name) for name in naming] for naming in [*namings, ids])
    cells = next((each for each in texts if len(set(each) - {""}) == len(ids)), None)
    if cells is None:
        raise InputError("two nodes have the same id")
    if any(map(any, namings)):
        by_id = cells == list(map(str, ids))
        notes.append(f"nodes go by their {'ids' if by_id else 'names'}")
    column = arrow.from_strings(cells)
    labels = column if (integers := values.as_integers(column)) is None else integers
    places = {node: place for place, node in enumerate(ids)}
    ends = (np.array([places[edge[end]] for edge in edges], np.int64) for end in (0, 1))
    first, second = (labels.take(end) for end in ends)
    rows = AttributedEdges(first, second, lambda: [edge[2] for edge in edges])
    return Whole(rows, labels), notes
