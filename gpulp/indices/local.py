"""The classic local indices. Z is the set of common neighbours of u and v, and d the degree."""

from gpulp.backends import Normaliser
from gpulp.graph import Graph
from gpulp.indices.base import LocalIndex
from gpulp.terms import Overlap, Term


class CommonNeighbors(LocalIndex, names=("cn", "common_neighbors")):
    """|Z|, the number of common neighbours."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(via=self.via)


class Jaccard(LocalIndex):
    """|Z| / (d_u + d_v - |Z|)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(
            normaliser=Normaliser(smaller=1, larger=1, overlap=1), via=self.via, minima=True
        )


class Salton(LocalIndex, names=("salton", "cosine")):
    """|Z| / sqrt(d_u d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(root=1), via=self.via, squared=True)


class Sorensen(LocalIndex):
    """2 |Z| / (d_u + d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(smaller=0.5, larger=0.5), via=self.via, minima=True)


class HubPromoted(LocalIndex, names=("hpi", "hub_promoted")):
    """|Z| / min(d_u, d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(smaller=1), via=self.via, minima=True)


class HubDepressed(LocalIndex, names=("hdi", "hub_depressed")):
    """|Z| / max(d_u, d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(larger=1), via=self.via, minima=True)


class LeichtHolmeNewman(LocalIndex, names=("lhn", "leicht_holme_newman")):
    """|Z| / (d_u d_v)."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(normaliser=Normaliser(product=1), via=self.via)


class PreferentialAttachment(LocalIndex, names=("pa", "preferential_attachment")):
    """d_u d_v."""

    zero_on = ()

    def formula(self, graph: Graph) -> Term:
        return self.end_strengths(graph, "product")


class TotalNeighbors(LocalIndex):
    """d_u + d_v - |Z|."""

    zero_on = ()

    def formula(self, graph: Graph) -> Term:
        return self.end_strengths(graph, "sum") - Overlap(via=self.via, minima=True)


class AdamicAdar(LocalIndex, names=("aa", "adamic_adar")):
    """The sum over Z of 1 / ln d_z."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(weight=1 / graph.xp.log(graph.degrees), via=self.via)


class ResourceAllocation(LocalIndex, names=("ra", "resource_allocation")):
    """The sum over Z of 1 / d_z."""

    def formula(self, graph: Graph) -> Term:
        return Overlap(weight=1 / graph.strengths, via=self.via)
