"""Sums over common neighbours."""

from dataclasses import dataclass, replace

from gpulp.backends import Array, Backend, Normaliser, PairFunction, Similarity
from gpulp.backends.normaliser import PLAIN
from gpulp.errors import InputError, check_number, shown
from gpulp.graph import Graph
from gpulp.terms.base import Term, node_array


@dataclass(frozen=True, eq=False)
class Overlap(Term):
    """The sum of `weight` (1 by default) over the common neighbours, divided by `normaliser`."""

    weight: Array | None = None
    normaliser: Normaliser = PLAIN

    @property
    def similarity(self) -> Similarity:
        return Similarity(self.weight, self.normaliser)

    def bind(self, graph: Graph) -> Term:
        weight = None if self.weight is None else node_array(graph, self.weight, "weight", 2)
        return replace(self, weight=weight, normaliser=self._checked_normaliser())

    def at_pairs(self, backend: Backend) -> PairFunction:
        overlaps = backend.overlaps([self.similarity])
        return lambda u, v: overlaps(u, v)[:, 0]

    def _checked_normaliser(self) -> Normaliser:
        """Kernels rely on a divisor that is above 0 wherever there is a common neighbour."""
        if not isinstance(self.normaliser, Normaliser):
            raise InputError(f"normaliser must be a gpulp.Normaliser, not {shown(self.normaliser)}")
        by = Normaliser(*(check_number("a normaliser's coefficient", x) for x in self.normaliser))
        if by.overlap and self.weight is not None:
            raise InputError("a normaliser can subtract the overlap only where there is no weight")
        if min(by) < 0 or sum(by) - by.overlap <= by.overlap or by.overlap > sum(by[1:-1]):
            raise InputError(
                f"{by} can reach 0: no coefficient may be negative, and those of the degrees must "
                "outweigh that of the overlap"
            )
        return by
