"""Lengths of shortest paths."""

from dataclasses import dataclass

from gpulp.backends import Backend, PairFunction
from gpulp.terms.base import RowFunction, Term


@dataclass(frozen=True, eq=False)
class Distance(Term):
    """The hops between the two ends, or 0 if no path joins them. Dividing by 0 gives 0."""

    def at_pairs(self, backend: Backend) -> PairFunction:
        return backend.searches.distances

    def rows(self, backend: Backend) -> RowFunction:
        return backend.searches.hops
