"""Centralities that a node's neighbourhood decides."""

from dataclasses import dataclass

from gpulp.backends import Array
from gpulp.backends.normaliser import ratio
from gpulp.centralities.base import Centrality
from gpulp.graph import Graph


@dataclass(frozen=True)
class Degree(Centrality):
    """The share of the other nodes that a node is linked to."""

    def compute(self, graph: Graph) -> Array:
        if graph.n_nodes == 1:
            return graph.xp.ones(1)
        return graph.backend.degrees / (graph.n_nodes - 1)


@dataclass(frozen=True)
class Clustering(Centrality):
    """The share of pairs of a node's neighbours that are linked."""

    def compute(self, graph: Graph) -> Array:
        degrees = graph.backend.degrees
        return ratio(graph.xp, 2 * triangles(graph), degrees * (degrees - 1))


@dataclass(frozen=True)
class Core(Centrality):
    """The largest k for which a node is in a subgraph where every node has k neighbours."""

    def compute(self, graph: Graph) -> Array:
        return graph.backend.searches.cores()


def triangles(graph: Graph) -> Array:
    """The number of triangles at each node, by rank."""
    return graph.cached("triangles", graph.backend.searches.triangles)
