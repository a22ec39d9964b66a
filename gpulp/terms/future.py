"""SFCN's future common neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.normaliser import PLAIN, divisor, factor, ratio
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.terms import blocks
from gpulp.terms.base import RowFunction, Term
from gpulp.terms.overlap import Overlap
from gpulp.terms.walk import Walk

# What is left of a sum, as a share of the part taken out of it, when the two were equal.
ROUNDING_NOISE = 1e-13
BYTES_PER_STORED_ENTRY = 12

# Maps an array to a dense block, from a given row on.
Multiplier = Callable[[Array, int], Array]


@dataclass(frozen=True, eq=False)
class Future(Term):
    """A·S + S·A + S·S, where S is the matrix of `similarity` with a zero diagonal."""

    similarity: Term

    @staticmethod
    def accepts(similarity: Term) -> bool:
        is_short_walk = isinstance(similarity, Walk) and len(similarity.coefficients) <= 3
        return is_short_walk or isinstance(similarity, Overlap)

    def bind(self, graph: Graph) -> Term:
        if not self.accepts(self.similarity):
            raise InputError("Future needs an Overlap, or a Walk of at most three steps")
        return replace(self, similarity=self.similarity.bind(graph))

    def at_pairs(self, backend: Backend) -> PairFunction:
        if isinstance(self.similarity, Overlap):
            return backend.futures(self.similarity.similarity)
        return blocks.at_pairs(backend, self.rows(backend))

    def rows(self, backend: Backend) -> RowFunction:
        columns = self.later_columns(backend)
        return lambda sources: columns(sources, 0).T

    def later_columns(self, backend: Backend) -> Multiplier:
        similar_rows, times_similar = self.similarity.rows(backend), self._multiplier(backend)
        if times_similar is None:
            by_pairs = super().rows(backend)
            return lambda sources, first: by_pairs(sources).T[first:].copy()

        def values(sources: Array, first: int) -> Array:
            similar = similar_rows(sources).T
            similar[sources, backend.xp.arange(len(sources))] = 0.0
            total = backend.times(similar, first)
            places, nodes = backend.neighbours(sources)
            similar[nodes, places] += 1.0
            total += times_similar(similar, first)
            return total

        return values

    def stored_bytes(self, backend: Backend) -> int:
        """The size of S where it is no chain of products and fits the budget, and else 0."""
        if not isinstance(self.similarity, Overlap) or self.similarity.normaliser.factors:
            return 0
        entries = int(backend.xp.minimum(backend.path_counts, backend.n_nodes).sum())
        size = entries * BYTES_PER_STORED_ENTRY
        return size if size <= backend.device.budget() // 4 else 0

    @property
    def reach(self) -> int:
        return 2 * (self.similarity.reach or 0)

    @property
    def passes(self) -> int:
        return 2 + 2 * self.similarity.passes

    def bounds(self, backend: Backend) -> tuple[Array, Array]:
        # |M[u]·M[v]| is at most the sum over y of |M[u, y]| times the largest entry in y's row.
        xp = backend.xp
        low, high = self.similarity.bounds(backend)
        largest = xp.maximum(-low, high)
        walk, scale = _majorant(backend, self.similarity)
        through_similar = scale * walk.apply(backend, (1 + largest)[:, None])[:, 0]
        total = backend.times(largest) + through_similar
        return -total if bool((low < 0).any()) else xp.zeros_like(total), total

    def contributions(self, backend: Backend, u: int, v: int) -> Array:
        ends = backend.xp.asarray(np.array([u, v], np.int32))
        like_u, like_v = self.similarity.rows(backend)(ends)
        like_u[u] = like_v[v] = 0.0
        near_u, near_v = backend.neighbour_columns(ends).T
        return near_u * like_v + like_u * near_v + like_u * like_v

    def _multiplier(self, backend: Backend) -> Multiplier | None:
        """S times a dense block: as a chain of products with A, or by storing S if that fits."""
        if isinstance(self.similarity, Walk):
            return _chain(backend, self.similarity, None)
        assert isinstance(self.similarity, Overlap)
        weight, normaliser = self.similarity.similarity
        if normaliser.factors:
            scale = None if normaliser == PLAIN else factor(backend.xp, normaliser, backend.degrees)
            return _chain(backend, Walk((0, 1), weight), scale)
        return _stored(backend, self.similarity) if self.stored_bytes(backend) else None


def _chain(backend: Backend, walk: Walk, scale: Array | None) -> Multiplier:
    """For S = scale·walk·scale less its diagonal. The function overwrites its argument."""
    diagonal = walk.diagonal(backend)[:, None]

    def times(block: Array, first: int) -> Array:
        if scale is not None:
            block *= scale[:, None]
        product, block = walk.apply(backend, block, first), block[first:]
        block *= diagonal[first:]
        product -= block
        block *= ROUNDING_NOISE
        product *= abs(product) > abs(block)
        if scale is not None:
            product *= scale[first:, None]
        return product

    return times


def _stored(backend: Backend, overlap: Overlap) -> Multiplier:
    xp, device, n_nodes = backend.xp, backend.device, backend.n_nodes
    nodes = xp.arange(n_nodes, dtype=np.int32)
    parts = device.batches(backend.path_counts, backend.product_limit())
    stored = device.map(
        lambda part: backend.similarity_rows(overlap.similarity, nodes[part]), parts
    )

    def times(block: Array, first: int) -> Array:
        wanted = [
            (rows, part) for rows, part in zip(stored, parts, strict=True) if part.stop > first
        ]
        return xp.concatenate(
            [backend.product(rows, block, max(0, first - part.start)) for rows, part in wanted]
        )

    return times


def _majorant(backend: Backend, similarity: Term) -> tuple[Walk, Array]:
    """A walk and a scale for its rows, whose product is at least |S| everywhere."""
    xp = backend.xp
    assert isinstance(similarity, Overlap | Walk)
    weight, one = abs(backend.weight_or_ones(similarity.weight)), xp.ones(backend.n_nodes)
    if isinstance(similarity, Walk):
        return Walk(tuple(map(abs, similarity.coefficients)), weight), one
    # The divisor is least against a partner with one link.
    by = similarity.normaliser
    return Walk((0, 1), weight), ratio(
        xp, one, divisor(by, one, xp.maximum(backend.degrees, 1), one)
    )
