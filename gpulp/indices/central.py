"""Indices that judge nodes by a centrality."""

from dataclasses import dataclass

from gpulp.backends import Array
from gpulp.centralities import Centrality, NodeValues
from gpulp.graph import Graph
from gpulp.indices.base import Index
from gpulp.terms import Overlap, Term

# A value this close to the mean, relatively, counts as reaching it.
MEAN_TOLERANCE = 1e-9


@dataclass(frozen=True)
class SAC(Index):
    """How many common neighbours have a centrality that reaches the graph's mean.

    Similarity based on average centrality (Nandini et al., Entropy 26(6):433, 2024). The centrality
    is a name, a mapping or Series by label, or a function from a graph to one.

    >>> from gpulp import Graph, score
    >>> score(Graph([(0, 1), (1, 2)]), [(0, 2)], SAC("degree"))
    array([1.])
    """

    centrality: Centrality | str | NodeValues

    def formula(self, graph: Graph) -> Term:
        return Overlap(weight=at_least_mean(Centrality.of(self.centrality).values(graph)))


def at_least_mean(values: Array) -> Array:
    mean = float((values / max(1, len(values))).sum())
    return values >= mean - MEAN_TOLERANCE * abs(mean)
