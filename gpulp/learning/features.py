"""The default features. All terms here are bound, so that several features can share one."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Protocol

from gpulp.backends import Normaliser
from gpulp.centralities import Clustering, Core, PageRank
from gpulp.graph import Graph
from gpulp.learning.diffusion import diffusions
from gpulp.terms import Distance, Ends, Future, Overlap, Term, Walk

# A graph with more nodes or more edges than these gets the light features.
MAX_NODES, MAX_EDGES = 30_000, 200_000

SALTON, LHN = Normaliser(root=1.0), Normaliser(product=1.0)


class Features(Protocol):
    """The columns of a model, for any graph. They can be pickled."""

    @property
    def names(self) -> Sequence[str]: ...

    def terms(self, graph: Graph) -> list[Term]: ...


@dataclass(frozen=True)
class Defaults:
    by_name: Callable[[Graph], dict[str, Term]]

    @staticmethod
    def for_size(graph: Graph) -> "Defaults":
        is_small = graph.n_nodes <= MAX_NODES and graph.n_edges <= MAX_EDGES
        return Defaults(full if is_small else light)

    @property
    def names(self) -> list[str]:
        return list(self.by_name(Graph([(0, 1)], device="cpu")))

    def terms(self, graph: Graph) -> list[Term]:
        return list(self.by_name(graph).values())


def light(graph: Graph) -> dict[str, Term]:
    """Features whose cost for a pair stays within two steps of its ends."""
    return _near(graph) | _at_ends(graph) | _diffused(graph, (4, 16))


def full(graph: Graph) -> dict[str, Term]:
    return _near(graph) | _far(graph) | _at_ends(graph) | _diffused(graph, (4, 16, 64))


def random_walks(graph: Graph) -> tuple[Term, Term]:
    """Walks of two and of three steps, each divided by the degrees of its inner nodes."""

    def bound() -> tuple[Term, Term]:
        shares = 1 / graph.xp.maximum(graph.degrees, 1.0)
        return Overlap(shares).bind(graph), Walk((0, 0, 1), shares).bind(graph)

    return graph.cached("random walks", bound)


def proposers(graph: Graph) -> list[Term]:
    """The terms whose best pairs make the shortlist: ra, salton, cn, l3 and pa."""
    ra, _ = random_walks(graph)
    return [ra, Overlap(None, SALTON), Overlap(), _l3(graph), _degree_product(graph)]


def _near(graph: Graph) -> dict[str, Term]:
    xp, degrees = graph.xp, graph.backend.degrees
    (ra, walk3), l3 = random_walks(graph), _l3(graph)
    product, root = _degree_product(graph), Ends(xp.sqrt(degrees), "product")
    return {
        "cn": Overlap(),
        "ra": ra,
        "aa": Overlap(1 / xp.log(xp.maximum(graph.degrees, 2.0))).bind(graph),
        "jaccard": Overlap(None, Normaliser(smaller=1.0, larger=1.0, overlap=1.0)),
        "hpi": Overlap(None, Normaliser(smaller=1.0)),
        "lhn": Overlap(None, LHN),
        "pa": product,
        "ra_over_root_pa": ra / root,
        "l3": l3,
        "l3_over_root_pa": l3 / root,
        "walk3": walk3,
        "walk3_over_root_pa": walk3 / root,
        "walk3_over_pa": walk3 / product,
    }


def _far(graph: Graph) -> dict[str, Term]:
    product, paths3 = _degree_product(graph), Walk((0, 0, 1)).bind(graph)
    by_ra, by_salton = Future(random_walks(graph)[0]), Future(Overlap(None, SALTON))
    return {
        "paths3": paths3,
        "paths3_over_pa": paths3 / product,
        "future_ra": by_ra,
        "future_ra_over_pa": by_ra / product,
        "future_salton": by_salton,
        "future_salton_over_pa": by_salton / product,
        "future_lhn": Future(Overlap(None, LHN)),
        "inverse_distance": 1 / Distance(),
    }


def _at_ends(graph: Graph) -> dict[str, Term]:
    backend, clustering = graph.backend, Clustering().by_rank(graph)
    shares = 1 / graph.xp.maximum(backend.degrees, 1.0)
    values = {
        "degree": backend.degrees,
        "clustering": clustering,
        "core": Core().by_rank(graph),
        # Relative to the mean, so that it carries over to a graph of another size.
        "pagerank": PageRank().by_rank(graph) * graph.n_nodes,
        "component_size": backend.searches.component_sums(),
        "neighbor_degree": backend.path_counts * shares,
        "neighbor_share": backend.times(shares) * shares,
        "neighbor_clustering": backend.times(clustering) * shares,
        "walks_from": backend.times(backend.path_counts),
    }
    return {
        f"{name}_{join}": Ends(value, join)
        for name, value in values.items()
        for join in ("min", "max")
    }


def _diffused(graph: Graph, steps: tuple[int, ...]) -> dict[str, Term]:
    return {f"diffusion_{step}": term for step, term in diffusions(graph.backend, steps).items()}


def _l3(graph: Graph) -> Term:
    return Walk((0, 0, 1), graph.xp.maximum(graph.degrees, 1.0) ** -0.5).bind(graph)


def _degree_product(graph: Graph) -> Term:
    return Ends(graph.backend.degrees, "product")
