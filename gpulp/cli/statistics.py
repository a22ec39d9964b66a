"""The figures by which papers describe a graph."""

import math

import numpy as np

from gpulp.centralities import Clustering
from gpulp.graph import Graph

MAX_SOURCES = 64


def structure(graph: Graph) -> dict[str, float | None]:
    """None stands for a figure that the graph leaves undefined."""
    degrees, n = graph.backend.degrees, graph.n_nodes
    if not n:
        return {}
    mean, mean_square = float(degrees.mean()), float((degrees * degrees).mean())
    searches = graph.backend.searches
    return {
        "isolated nodes": n - graph.backend.nodes_above(0),
        "min degree": int(degrees.min()),
        "mean degree": mean,
        "max degree": int(degrees.max()),
        "density": mean / (n - 1) if n > 1 else None,
        "heterogeneity": mean_square / mean**2 if mean else None,
        "clustering": float(Clustering().by_rank(graph).mean()),
        "assortativity": _assortativity(graph),
        "components": int((searches.components == graph.xp.arange(n)).sum()),
        "largest component": int(searches.component_sums().max()),
    }


def distances(graph: Graph) -> dict[str, float | None]:
    """Over the pairs of nodes that a path joins."""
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
