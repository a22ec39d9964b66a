"""Indices that count walks between the two ends."""

from dataclasses import dataclass

from gpulp.graph import Graph
from gpulp.indices.base import Index
from gpulp.terms import Term, Walk


@dataclass(frozen=True)
class LocalPath(Index, names=("lp", "local_path")):
    """(A² + epsilon A³)[u, v]."""

    epsilon: float = 0.001

    def formula(self, graph: Graph) -> Term:
        return Walk((0, 1, self.epsilon))
