"""Terms that look against the direction of a pair."""

from dataclasses import dataclass

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.ranking import Entries
from gpulp.backends.scans import Candidates, Scan
from gpulp.terms import Term


@dataclass(frozen=True, eq=False)
class Backward(Term):
    """A bound leaf from the target to the source."""

    term: Term

    def at_pairs(self, backend: Backend) -> PairFunction:
        forward = self.term.at_pairs(backend)
        return lambda u, v: forward(v, u)


@dataclass(frozen=True, eq=False)
class Reciprocal(Term):
    """The weight of the edge from the target to the source. A bound leaf can replace it."""

    value: Term | None = None

    def at_pairs(self, backend: Backend) -> PairFunction:
        if self.value is None:
            return lambda u, v: backend.entries_at(v, u)
        value = self.value.at_pairs(backend)
        return lambda u, v: value(u, v) * backend.linked(v, u)

    def scan(self, backend: Backend) -> Scan:
        return _Incoming(backend, self.at_pairs(backend))

    @property
    def bytes_per_node(self) -> int:
        return 0


class _Incoming(Scan):
    """The rows of a term that is 0 unless the target links to the source."""

    def __init__(self, backend: Backend, at_pairs: PairFunction) -> None:
        super().__init__(backend)
        self._at_pairs = at_pairs

    @property
    def costs(self) -> Array:
        return self.backend.reversed.row_lengths

    def entries(self, sources: Array, candidates: Candidates) -> Entries:
        places, targets = self.backend.reversed.neighbours(sources)
        scores = self._at_pairs(sources[places], targets)
        return self.allowed(sources, candidates, Entries(places.astype("int32"), targets, scores))
