"""Centralities that sum over shortest paths from every node, or from a sample."""

from dataclasses import dataclass

import numpy as np

from gpulp.backends import Array
from gpulp.backends.normaliser import ratio
from gpulp.centralities.base import Centrality
from gpulp.errors import InputError, check_integer
from gpulp.graph import Graph


@dataclass(frozen=True)
class OverSources(Centrality, names=()):
    """A centrality that takes a search from every node, unless it is given `samples`.

    Then that many sources are drawn in each component, by `seed` (0 by default). This costs no more
    than as many searches of the whole graph, and leaves the small components exact.
    """

    samples: int | None = None
    seed: int | None = None

    # A weight is the strength of a tie, and says nothing certain about its length.
    undefined_for = ("weighted",)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.samples is not None:
            check_integer("samples", self.samples)
        if self.seed is not None:
            check_integer("seed", self.seed, minimum=0)
            if self.samples is None:
                raise InputError(f"seed needs samples: without them {self.names[0]} is exact")

    def summed(self, graph: Graph, sources: Array | None) -> Array:
        """For each node, the sum over the sources, or rows of such sums. None is every node."""
        raise NotImplementedError

    def totals(self, graph: Graph) -> Array:
        """For each node, the sum over all other nodes as sources, or an unbiased estimate of it."""
        if self.samples is None or self.samples >= graph.n_nodes:
            return self.summed(graph, None)
        xp, searches = graph.xp, graph.backend.searches
        sources = _sample(graph, self.samples, self.seed or 0)
        drawn = xp.zeros(graph.n_nodes)
        drawn[sources] = 1.0
        others, others_drawn = searches.component_sums() - 1, searches.component_sums(drawn) - drawn
        return self.summed(graph, sources) * ratio(xp, others, others_drawn)


@dataclass(frozen=True)
class Closeness(OverSources):
    """The inverse of the mean hops from the nodes that reach a node, times their share of all."""

    def summed(self, graph: Graph, sources: Array | None) -> Array:
        return graph.backend.searches.hops_and_arrivals(sources)

    def compute(self, graph: Graph) -> Array:
        hops, arrivals = self.totals(graph)
        return ratio(graph.xp, arrivals * arrivals, hops * (graph.n_nodes - 1))


@dataclass(frozen=True)
class Harmonic(OverSources):
    """The sum of 1 / hops from the other nodes."""

    def summed(self, graph: Graph, sources: Array | None) -> Array:
        return graph.backend.searches.hop_sums(sources, inverse=True)

    def compute(self, graph: Graph) -> Array:
        return self.totals(graph)


@dataclass(frozen=True)
class Betweenness(OverSources):
    """The share of shortest paths that pass through a node, averaged over pairs of other nodes."""

    def summed(self, graph: Graph, sources: Array | None) -> Array:
        sums = graph.backend.searches.dependencies(sources)
        if not bool(graph.xp.isfinite(sums).all()):
            raise InputError(
                "betweenness cannot be computed: two nodes are joined by more than 2^1980 "
                "shortest paths, which is beyond float64"
            )
        return sums

    def compute(self, graph: Graph) -> Array:
        return self.totals(graph) / max(1, (graph.n_nodes - 1) * (graph.n_nodes - 2))


def _sample(graph: Graph, samples: int, seed: int) -> Array:
    """Up to `samples` ids from each component. They are drawn on the host, so devices agree."""
    device, searches = graph.backend.device, graph.backend.searches
    shuffled = np.random.default_rng(seed).permutation(graph.backend.nodes_above(0))
    components = device.download(searches.components)[shuffled]
    order = np.argsort(components, kind="stable")
    components = components[order]
    places = np.arange(len(order)) - components.searchsorted(components)
    return device.upload(np.sort(shuffled[order[places < samples]]).astype(np.int32))
