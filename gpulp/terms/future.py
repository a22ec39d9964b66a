"""SFCN's future common neighbours."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.backend import CANCELLED, NearRows
from gpulp.backends.chains import Product, is_chain, overlap_chain
from gpulp.backends.normaliser import PLAIN
from gpulp.backends.routes import Route
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.terms import blocks
from gpulp.terms.base import Arithmetic, ColumnFunction, Constant, RowFunction, Term, peak_bounds
from gpulp.terms.overlap import Overlap
from gpulp.terms.walk import Walk

BYTES_PER_STORED_ENTRY = 12


@dataclass(frozen=True, eq=False)
class Future(Term):
    """A·S + S·A + S·S, where S is the matrix of `similarity` with a zero diagonal."""

    similarity: Any  # an Overlap, or a Walk of at most three steps

    @property
    def _direct(self) -> Array | None:
        """The weights of an overlap that is part of the term."""
        return None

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

    def later_columns(self, backend: Backend) -> ColumnFunction:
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
            backend.add_neighbours(both, sources)
            if self._direct is not None:
                backend.add_neighbours(similar, sources, self._direct)
            total, taken_out = products(similar, both, first)
            if taken_out is not None:
                targets, places = xp.nonzero(abs(total) < CANCELLED * taken_out)
                found = at_pairs()(sources[places], (first + targets).astype(np.int32))
                total[targets, places] = found
            return total

        return values

    def near_rows(self, backend: Backend) -> NearRows | None:
        if not isinstance(self.similarity, Overlap) or self.similarity.via != "paths":
            return None
        similarity = self.similarity.similarity
        return backend.near_futures(similarity, self._direct) if is_chain(similarity) else None

    def stored_bytes(self, backend: Backend) -> int:
        """The size of S where it is no chain of products and fits the budget, and else 0."""
        if not isinstance(self.similarity, Overlap) or is_chain(self.similarity.similarity):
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
        similarity = self.similarity
        at_least_times = _at_least_times(backend, similarity)
        total = peak_bounds(
            backend,
            similarity.peaks(backend),
            lambda peaks: backend.times(peaks) + at_least_times(peaks),
        )
        if isinstance(similarity, Overlap) and similarity.via == "paths" and not similarity.minima:
            # S·A is A·W·(A·A), and reaches the diagonal of A·A only at an edge.
            route = Route(backend, similarity.similarity)
            sizes, counts = abs(route.weight), Overlap().peaks(backend)
            walks = peak_bounds(backend, counts, lambda peaks: backend.times(sizes * peaks))
            total = total + walks / route.least_divisors()
        else:
            total += at_least_times(backend.row_peaks)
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
        if is_chain(route.similarity):
            return overlap_chain(route)
        return _stored(route) if self.stored_bytes(backend) else None


@dataclass(frozen=True, eq=False)
class _WithOverlap(Future):
    """A bound `Future` plus A·diag(weight)·A, which costs no step of its own in a row."""

    weight: Array

    @property
    def _direct(self) -> Array:
        return self.weight

    def at_pairs(self, backend: Backend) -> PairFunction:
        future, overlap = (
            term.at_pairs(backend) for term in (Future(self.similarity), Overlap(self.weight))
        )
        return lambda u, v: future(u, v) + overlap(u, v)


def merged(backend: Backend, term: Term) -> Term:
    """A bound term for rows that are not shared: SFCN becomes one leaf where its C1 is plain."""
    match term:
        case Arithmetic(
            Arithmetic(Constant(alpha), "*", Overlap(weight, by, "paths", False)),
            "+",
            Arithmetic(Constant(beta), "*", Future(similarity)),
        ) if by == PLAIN and abs(alpha) < 1e50 * abs(beta):
            whole = _WithOverlap(similarity, alpha / beta * backend.weight_or_ones(weight))
            return whole if beta == 1 else beta * whole
    return term


def _walk_chain(backend: Backend, walk: Walk) -> Product:
    diagonal = walk.diagonal(backend)

    def times(similar: Array, block: Array, first: int) -> tuple[Array, None]:
        product = walk.apply(backend, block, first)
        backend.take_out(product, block[first:], diagonal[first:])
        product += backend.times(similar, first)
        return product, None

    return times


def _stored(route: Route[Backend]) -> Product:
    backend = route.graph
    nodes = backend.xp.arange(backend.n_nodes, dtype=np.int32)
    parts = backend.device.batches(route.costs, backend.product_limit())
    stored = backend.device.map(lambda part: route.rows(nodes[part]), parts)

    def times(similar: Array, block: Array, first: int) -> tuple[Array, None]:
        products = [
            backend.device.product(rows, block, max(0, first - part.start))
            for rows, part in zip(stored, parts, strict=True)
            if part.stop > first
        ]
        return backend.xp.concatenate(products) + backend.times(similar, first), None

    return times


def _at_least_times(backend: Backend, similarity: Overlap | Walk) -> Callable[[Array], Array]:
    """From values that are not negative, what |S| times them does not exceed."""
    weight = abs(backend.weight_or_ones(similarity.weight))
    if isinstance(similarity, Walk):
        walk = Walk(tuple(map(abs, similarity.coefficients)), weight)
        return lambda values: walk.apply(backend, values[:, None])[:, 0]
    route = Route(backend, similarity.similarity)
    second = route.second.unweighted if route.minima else route.second
    divisors = route.least_divisors()
    return lambda values: route.first.times(weight * second.times(values)) / divisors
