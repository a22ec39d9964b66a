"""SFCN's future common neighbours."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from gpulp.backends import Array, Backend, PairFunction
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.terms import blocks
from gpulp.terms.base import Term
from gpulp.terms.overlap import Overlap
from gpulp.terms.walk import Walk

# What is left of a sum, as a share of the part taken out of it, when the two were equal.
ROUNDING_NOISE = 1e-13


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
        assert isinstance(self.similarity, Walk)
        return blocks.at_pairs(backend, _product(backend, self.similarity))


def _product(backend: Backend, walk: Walk) -> Callable[[Array], Array]:
    """The future term times a dense block, where S counts walks."""
    diagonal = walk.diagonal(backend)[:, None]

    def similar(block: Array) -> Array:
        closed = diagonal * block
        product = walk.apply(backend, block) - closed
        return backend.xp.where(abs(product) <= ROUNDING_NOISE * abs(closed), 0.0, product)

    def product(block: Array) -> Array:
        once = similar(block)
        return backend.times(once) + similar(backend.times(block) + once)

    return product
