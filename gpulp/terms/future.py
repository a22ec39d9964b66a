"""SFCN's future common neighbours."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.normaliser import PLAIN
from gpulp.backends.routes import Route
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.terms import blocks
from gpulp.terms.base import RowFunction, Term
from gpulp.terms.overlap import Overlap
from gpulp.terms.walk import Walk

# What is left of a sum, as a share of the part taken out of it, when the two were equal.
ROUNDING_NOISE = 1e-13
# Below this share of that part, too few digits are left, and the pair is scored by itself.
CANCELLED = 1e-4
BYTES_PER_STORED_ENTRY = 12

# Maps an array to a dense block, from a given row on.
Multiplier = Callable[[Array, int], Array]
# From columns of Sᵀ and of Mᵀ, which it may overwrite, Aᵀ times the first plus Sᵀ times the second.
# It also gives the size of what was subtracted on the way, if that matters.
Product = Callable[[Array, Array, int], tuple[Array, Array | None]]


@dataclass(frozen=True, eq=False)
class Future(Term):
    """A·S + S·A + S·S, where S is the matrix of `similarity` with a zero diagonal."""

    similarity: Any  # an Overlap, or a Walk of at most three steps

    @staticmethod
    def accepts(similarity: Term) -> bool:
        is_short_walk = isinstance(similarity, Walk) and len(similarity.coefficients) <= 3
        return is_short_walk or isinstance(similarity, Overlap)

    def bind(self, graph: Graph) -> Term:
        if not self.accepts(self.similarity):
            raise InputError("Future needs an Overlap, or a Walk of at most three steps")
        return Future(self.similarity.bind(graph))

    def at_pairs(self, backend: Backend) -> PairFunction:
        if isinstance(self.similarity, Overlap):
            return backend.futures(self.similarity.similarity)
        return blocks.at_pairs(backend, self.rows)

    def rows(self, backend: Backend) -> RowFunction:
        columns = self.later_columns(backend)
        return lambda sources: columns(sources, 0).T

    def later_columns(self, backend: Backend) -> Multiplier:
        xp, similar_rows, products = (
            backend.xp,
            self.similarity.rows(backend),
            self._multiplier(backend),
        )
        if products is None:
            by_pairs = super().rows(backend)
            return lambda sources, first: by_pairs(sources).T[first:].copy()
        at_pairs = functools.cache(lambda: self.at_pairs(backend))

        def values(sources: Array, first: int) -> Array:
            similar = similar_rows(sources).T
            similar[sources, xp.arange(len(sources))] = 0.0
            both = similar.copy()
            places, nodes, weights = backend.row_entries(sources)
            both[nodes, places] += weights
            total, taken_out = products(similar, both, first)
            if taken_out is not None:
                targets, places = xp.nonzero(abs(total) < CANCELLED * taken_out)
                found = at_pairs()(sources[places], (first + targets).astype(np.int32))
                total[targets, places] = found
            return total

        return values

    def stored_bytes(self, backend: Backend) -> int:
        """The size of S where it is no chain of products and fits the budget, and else 0."""
        if not isinstance(self.similarity, Overlap) or _is_chain(self.similarity):
            return 0
        paths = Route(backend, self.similarity.similarity).reversed.costs
        size = int(backend.xp.minimum(paths, backend.n_nodes).sum()) * BYTES_PER_STORED_ENTRY
        return size if size <= backend.device.budget() // 4 else 0

    @property
    def reach(self) -> int:
        return 2 * self.similarity.reach

    @property
    def vias(self) -> frozenset[str]:
        return super().vias | self.similarity.vias

    @property
    def crosses_sides(self) -> bool:
        # One of two factors must stay on its side.
        return isinstance(self.similarity, Overlap) or any(self.similarity.coefficients[1::2])

    @property
    def passes(self) -> int:
        return 2 + 2 * self.similarity.passes

    def bounds(self, backend: Backend) -> tuple[Array, Array]:
        # A sum over y of left[u, y]·right[y, v] takes the largest entry in y's row as a bound.
        similarity, largest = self.similarity, self.similarity.peaks(backend)
        total = backend.times(largest) + _at_least_times(backend, similarity, largest)
        if isinstance(similarity, Overlap) and similarity.via == "paths" and not similarity.minima:
            # S·A is A·W·(A·A), and reaches the diagonal of A·A only at an edge.
            route = Route(backend, similarity.similarity)
            total += (
                backend.times(abs(route.weight) * Overlap().peaks(backend)) / route.least_divisors()
            )
        else:
            total += _at_least_times(backend, similarity, backend.row_peaks)
        return -total if self.similarity.is_signed else 0 * total, total

    def contributions(self, backend: Backend, u: int, v: int) -> Array:
        def rows(similarity: Term, graph: Backend, node: int) -> tuple[Array, Array]:
            similar = similarity.rows(graph)(graph.xp.full(1, node, np.int32))[0]
            similar[node] = 0.0
            return blocks.one_row(graph, node), similar

        near_u, like_u = rows(self.similarity, backend, u)
        near_v, like_v = rows(self.similarity.transposed, backend.reversed, v)
        return near_u * like_v + like_u * near_v + like_u * like_v

    def _multiplier(self, backend: Backend) -> Product | None:
        """S goes as a chain of products with A, or else is stored if that fits."""
        if isinstance(self.similarity, Walk):
            return _walk_chain(backend.reversed, self.similarity)
        route = Route(backend, self.similarity.similarity).reversed
        if _is_chain(self.similarity):
            return _overlap_chain(route)
        return _stored(route) if self.stored_bytes(backend) else None


def _is_chain(overlap: Overlap) -> bool:
    return overlap.normaliser.factors and not overlap.minima


def _walk_chain(backend: Backend, walk: Walk) -> Product:
    diagonal = walk.diagonal(backend)[:, None]

    def times(similar: Array, block: Array, first: int) -> tuple[Array, None]:
        product = _less(walk.apply(backend, block, first), block[first:], diagonal[first:])
        product += backend.times(similar, first)
        return product, None

    return times


def _overlap_chain(route: Route[Backend]) -> Product:
    diagonal, weight = route.diagonal()[:, None], route.similarity.weight
    is_scaled = route.normaliser != PLAIN
    source_scale, target_scale = (scale[:, None] for scale in route.factors())

    shares_last_step = not is_scaled and route.first is route.graph

    def times(similar: Array, block: Array, first: int) -> tuple[Array, Array | None]:
        if is_scaled:
            block *= target_scale
        inner = route.second.times(block)
        if weight is not None:
            inner *= weight[:, None]
        if shares_last_step:
            inner += similar
        product, block = route.first.times(inner, first), block[first:]
        # One heavy edge at the target can dwarf all that is left.
        taken_out = None
        if route.graph.is_weighted:
            taken_out = abs(block * (diagonal * source_scale)[first:])
        product = _less(product, block, diagonal[first:])
        if is_scaled:
            product *= source_scale[first:]
        if not shares_last_step:
            product += route.graph.times(similar, first)
        return product, taken_out

    return times


def _less(product: Array, block: Array, diagonal: Array) -> Array:
    """product - diagonal·block, and exactly 0 where the two are equal. Overwrites both."""
    block *= diagonal
    product -= block
    block *= ROUNDING_NOISE
    product *= abs(product) > abs(block)
    return product


def _stored(route: Route[Backend]) -> Product:
    backend = route.graph
    nodes = backend.xp.arange(backend.n_nodes, dtype=np.int32)
    parts = backend.device.batches(route.costs, backend.product_limit())
    stored = backend.device.map(lambda part: route.rows(nodes[part]), parts)

    def times(similar: Array, block: Array, first: int) -> tuple[Array, None]:
        products = [
            backend.product(rows, block, max(0, first - part.start))
            for rows, part in zip(stored, parts, strict=True)
            if part.stop > first
        ]
        return backend.xp.concatenate(products) + backend.times(similar, first), None

    return times


def _at_least_times(backend: Backend, similarity: Overlap | Walk, values: Array) -> Array:
    """What |S| times some values that are not negative does not exceed."""
    weight = abs(backend.weight_or_ones(similarity.weight))
    if isinstance(similarity, Walk):
        walk = Walk(tuple(map(abs, similarity.coefficients)), weight)
        return walk.apply(backend, values[:, None])[:, 0]
    route = Route(backend, similarity.similarity)
    second = route.second.unweighted if route.minima else route.second
    return route.first.times(weight * second.times(values)) / route.least_divisors()
