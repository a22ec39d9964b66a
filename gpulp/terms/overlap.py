"""Sums over common neighbours."""

from dataclasses import dataclass, replace

from gpulp.backends import Array, Backend, Normaliser, PairFunction, Similarity
from gpulp.backends.normaliser import PLAIN, divisor, normalise, ratio
from gpulp.backends.scans import Scan
from gpulp.errors import InputError, check_number, shown
from gpulp.graph import Graph
from gpulp.terms.base import RowFunction, Term, node_array
from gpulp.terms.blocks import neighbour_flags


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

    def rows(self, backend: Backend) -> RowFunction:
        return lambda sources: backend.similarity_columns(self.similarity, sources).T

    @property
    def bytes_per_node(self) -> int:
        return 24

    def scan(self, backend: Backend) -> Scan:
        return backend.overlap_scan(self.similarity)

    @property
    def reach(self) -> int:
        return 2

    def bounds(self, backend: Backend) -> tuple[Array, Array]:
        xp, degrees = backend.xp, backend.degrees
        if self.weight is None:
            # A twin scores highest: no partner can share more, or have fewer links if it does.
            return xp.zeros_like(degrees), normalise(xp, self.normaliser, degrees, degrees, degrees)
        low, high = (backend.times(side(self.weight, 0.0)) for side in (xp.minimum, xp.maximum))
        one = xp.ones_like(degrees)
        scale = normalise(xp, self.normaliser, one, degrees, one)
        return low * scale, high * scale

    def contributions(self, backend: Backend, u: int, v: int) -> Array:
        xp, degrees = backend.xp, backend.degrees
        common = neighbour_flags(backend, u) * neighbour_flags(backend, v)
        ends = degrees[u], degrees[v]
        by = divisor(self.normaliser, xp.minimum(*ends), xp.maximum(*ends), common.sum())
        return ratio(xp, common * backend.weight_or_ones(self.weight), by)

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
