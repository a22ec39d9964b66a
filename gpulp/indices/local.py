"""The classic local indices. Z is the set of common neighbours of u and v, and d the degree."""

from dataclasses import dataclass

from gpulp.backends import Normaliser
from gpulp.graph import Graph
from gpulp.indices.base import Index
from gpulp.terms import Ends, Overlap, Term


@dataclass(frozen=True)
class CommonNeighbors(Index, names=("cn", "common_neighbors")):
    """|Z|, the number of common neighbours."""

    def formula(self, graph: Graph) -> Term:
        return Overlap()


@dataclass(frozen=True)
class Jaccard(Index):
    """|Z| / (d_u + d_v - |Z|)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(smaller=1, larger=1, overlap=1))


@dataclass(frozen=True)
class Salton(Index, names=("salton", "cosine")):
    """|Z| / sqrt(d_u d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(root=1))


@dataclass(frozen=True)
class Sorensen(Index):
    """2 |Z| / (d_u + d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(smaller=0.5, larger=0.5))


@dataclass(frozen=True)
class HubPromoted(Index, names=("hpi", "hub_promoted")):
    """|Z| / min(d_u, d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(smaller=1))


@dataclass(frozen=True)
class HubDepressed(Index, names=("hdi", "hub_depressed")):
    """|Z| / max(d_u, d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(larger=1))


@dataclass(frozen=True)
class LeichtHolmeNewman(Index, names=("lhn", "leicht_holme_newman")):
    """|Z| / (d_u d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(product=1))


@dataclass(frozen=True)
class PreferentialAttachment(Index, names=("pa", "preferential_attachment")):
    """d_u d_v."""

    def formula(self, graph: Graph) -> Term:
        return Ends(graph.degrees, "product")


@dataclass(frozen=True)
class TotalNeighbors(Index):
    """d_u + d_v - |Z|."""

    def formula(self, graph: Graph) -> Term:
        return Ends(graph.degrees, "sum") - Overlap()


@dataclass(frozen=True)
class AdamicAdar(Index, names=("aa", "adamic_adar")):
    """The sum over Z of 1 / ln d_z."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(weight=1 / graph.xp.log(graph.degrees))


@dataclass(frozen=True)
class ResourceAllocation(Index, names=("ra", "resource_allocation")):
    """The sum over Z of 1 / d_z."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(weight=1 / graph.degrees)
