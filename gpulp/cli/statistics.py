"""The figures by which papers describe a graph."""

import math

import numpy as np

from gpulp.backends import Array
from gpulp.centralities import Clustering
from gpulp.graph import Graph

MAX_SOURCES = 64

# None stands for a figure that the graph leaves undefined.
Figures = dict[str, float | None]


def counts(graph: Graph) -> Figures:
    tidying, backend = graph.tidying, graph.backend
    figures: Figures = {"nodes": graph.n_nodes}
    if backend.is_left is not None:
        n_left = int(backend.is_left.sum())
        figures |= {"left nodes": n_left, "right nodes": graph.n_nodes - n_left}
    figures |= {
        "edges": graph.n_edges,
        "self-loops dropped": tidying.loops,
        "repeated edges merged": tidying.repeats,
    }
    if tidying.summed:
        figures |= {"rows of weight 0 dropped": tidying.zeros, "weak edges dropped": tidying.weak}
    if backend.weights is not None and graph.n_edges:
        figures |= _spread("weight", backend.weights)
    return figures


def degrees(graph: Graph) -> Figures:
    if not graph.n_nodes:
        return {}
    backend, values = graph.backend, graph.backend.degrees
    mean, mean_square = float(values.mean()), float((values * values).mean())
    figures: Figures = {
        "isolated nodes": graph.n_nodes - backend.nodes_above(0),
        **_spread("degree", values),
        "density": graph.n_edges / backend.n_pairs if backend.n_pairs else None,
        "heterogeneity": mean_square / mean**2 if mean else None,
    }
    if graph.is_directed:
        returned = backend.linked(*reversed(backend.edges()))
        figures |= {
            "max out-degree": float(backend.row_lengths.max()),
            "max in-degree": float(backend.reversed.row_lengths.max()),
            "reciprocity": int(returned.sum()) / graph.n_edges if graph.n_edges else None,
        }
    return figures


def _spread(name: str, values: Array) -> Figures:
    return {f"{kind} {name}": float(getattr(values, kind)()) for kind in ("min", "mean", "max")}


def plain(graph: Graph) -> Graph:
    """The same links between the node ids, without weights, direction or sides."""
    if not graph.backend.kinds:
        return graph
    edges = graph.xp.stack(graph.backend.edges(), axis=1)
    return Graph(edges, nodes=graph.n_nodes, device=graph.device)


def structure(graph: Graph) -> Figures:
    """Of a plain graph."""
    if not (n := graph.n_nodes):
        return {}
    searches = graph.backend.searches
    return {
        "clustering": float(Clustering().by_rank(graph).mean()),
        "assortativity": _assortativity(graph),
        "components": int((searches.components == graph.xp.arange(n)).sum()),
        "largest component": int(searches.component_sums().max()),
    }


def distances(graph: Graph) -> Figures:
    """Of a plain graph, over the pairs of nodes that a path joins."""
    if not graph.n_edges:
        return {"mean distance": None, "diameter": None}
    searches = graph.backend.searches
    joined = float((searches.component_sums() - 1).sum())
    mean = float(searches.hop_sums(None, inverse=False).sum()) / joined
    return {"mean distance": mean, "diameter": _diameter(graph)}


def _assortativity(graph: Graph) -> float | None:
    """Pearson's correlation between the degrees at the two ends of an edge."""
    degrees = graph.backend.degrees
    linked = degrees[: graph.backend.nodes_above(0)]
    if not graph.n_edges or float(linked[0]) == float(linked[-1]):
        return None
    centred = degrees - float((degrees * degrees).sum()) / (2 * graph.n_edges)
    covariance = float((centred * graph.backend.times(centred)).sum())
    return covariance / float((degrees * centred * centred).sum())


def _diameter(graph: Graph) -> int:
    """A search from s shows that no path from v is longer than hops(v, s) + the longest from s.

    Only nodes whose bound beats the longest path seen are searched from, and most never are.
    """
    device, searches = graph.backend.device, graph.backend.searches
    bounds = device.download(searches.component_sums()) - 1
    most = max(2, min(MAX_SOURCES, device.task_budget() // (32 * graph.n_nodes)))
    longest, size = 0.0, 1.0
    while len(open_nodes := np.flatnonzero(bounds > longest)):
        # Hubs tighten many bounds, and the nodes with the highest bounds end long paths.
        count = math.ceil(min(size := size * 1.2, most / 2))
        remote = open_nodes[np.argsort(-bounds[open_nodes])[:count]]
        sources = np.union1d(open_nodes[:count], remote).astype(np.int32)
        hops = device.download(searches.hops(device.upload(sources)))
        furthest = hops.max(axis=1, keepdims=True)
        bounds = np.minimum(bounds, np.where(hops > 0, hops + furthest, np.inf).min(axis=0))
        bounds[sources] = 0
        longest = max(longest, furthest.max())
    return int(longest)
