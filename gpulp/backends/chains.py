"""SFCN's future term as a chain of products with A, where S is a scaled A·W·A."""

from collections.abc import Callable

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import Backend
from gpulp.backends.normaliser import PLAIN, Similarity
from gpulp.backends.routes import Route

# From columns of Sᵀ and of Mᵀ, which it may overwrite, Aᵀ times the first plus Sᵀ times the second.
# It also gives the size of what was subtracted on the way, if that matters.
Product = Callable[[Array, Array, int], tuple[Array, Array | None]]


def is_chain(similarity: Similarity) -> bool:
    return similarity.normaliser.factors and not similarity.minima


def overlap_chain(route: Route[Backend]) -> Product:
    graph, diagonal, is_scaled = route.graph, route.diagonal(), route.normaliser != PLAIN
    source_scale, target_scale = route.factors()
    shares_last_step = not is_scaled and route.first is graph

    def times(similar: Array, block: Array, first: int) -> tuple[Array, Array | None]:
        if is_scaled:
            graph.scale_rows(block, target_scale)
        inner = route.second.times(block)
        graph.scale_rows(inner, route.weight, similar if shares_last_step else None)
        product, block = route.first.times(inner, first), block[first:]
        graph.take_out(product, block, diagonal[first:])
        if not shares_last_step:
            graph.scale_rows(product, source_scale[first:], graph.times(similar, first))
        # One heavy edge at the target can dwarf all that is left.
        if graph.is_weighted:
            return product, abs(block * (diagonal * source_scale)[first:, None])
        return product, None

    return times
