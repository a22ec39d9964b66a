"""Weighted counts of walks."""

from dataclasses import dataclass, replace

from gpulp.backends import Array, Backend, PairFunction
from gpulp.errors import InputError, check_number
from gpulp.graph import Graph
from gpulp.terms import blocks
from gpulp.terms.base import Term, node_array
from gpulp.terms.overlap import Overlap


@dataclass(frozen=True, eq=False)
class Walk(Term):
    """The sum over walks of `coefficients[length - 1]` times the `weight` of each inner node.

    As a matrix, c[0]·A + c[1]·A·W·A + c[2]·A·W·A·W·A + ...
    """

    coefficients: tuple[float, ...]
    weight: Array | None = None

    def bind(self, graph: Graph) -> Term:
        coefficients = tuple(check_number("a walk's coefficient", c) for c in self.coefficients)
        if not coefficients:
            raise InputError("a walk needs at least one coefficient")
        weight = None if self.weight is None else node_array(graph, self.weight, "weight", 1)
        return replace(self, coefficients=coefficients, weight=weight)

    def at_pairs(self, backend: Backend) -> PairFunction:
        match self.coefficients:
            case (0, two, three):
                return backend.walks(self.weight, two, three)
        return blocks.at_pairs(backend, lambda block: self.apply(backend, block))

    def apply(self, backend: Backend, block: Array) -> Array:
        """The product of the term's matrix, diagonal included, with a dense block."""
        total = backend.xp.zeros_like(block)
        for step, coefficient in enumerate(self.coefficients):
            if step and self.weight is not None:
                block *= self.weight[:, None]
            block = backend.times(block)
            if coefficient:
                total += coefficient * block
        return total

    def diagonal(self, backend: Backend) -> Array:
        """The closed walks at each node. Requires walks of at most three steps."""
        _, two, three = (*self.coefficients, 0.0, 0.0)[:3]
        weight = backend.weight_or_ones(self.weight)
        u, v = backend.edges()
        shared = Overlap(self.weight).at_pairs(backend)(u, v)
        closed = sum(
            backend.device.count(end, backend.n_nodes, shared * weight[other])
            for end, other in ((u, v), (v, u))
        )
        return two * backend.neighbour_sums(weight) + three * closed
