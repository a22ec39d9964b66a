"""Lengths of shortest paths."""

from dataclasses import dataclass

from gpulp.backends import Backend, PairFunction
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.terms.base import RowFunction, Term


@dataclass(frozen=True, eq=False)
class Distance(Term):
    """The hops from the first end to the second, or 0 with no path. Dividing by 0 gives 0."""

    def bind(self, graph: Graph) -> Term:
        if graph.backend.is_weighted:
            raise InputError(
                "Distance counts hops, and has no meaning on a weighted graph; use Overlap or "
                "Walk, or build the graph without weight="
            )
        return self

    def at_pairs(self, backend: Backend) -> PairFunction:
        return backend.searches.distances

    def rows(self, backend: Backend) -> RowFunction:
        return backend.searches.hops
