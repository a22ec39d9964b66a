"""Indices in the form that a cluster's workers get them.

A formula is evaluated once, by the caller, and only its term travels. So no worker computes a
centrality, an eigenvalue or a model, and none needs the code of a user's index.
"""

import dataclasses
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from gpulp.backends import Array
from gpulp.graph import Graph
from gpulp.indices import Index
from gpulp.learning.prediction import Prediction
from gpulp.learning.predictor import Predictor
from gpulp.learning.proposers import proposers
from gpulp.terms import Term


@dataclass(frozen=True, eq=False)
class Detached(Index, names=()):
    """An index as its bound term on one graph, with the arrays on the host."""

    bound: Term
    # Which of a model's proposers to make again. They are prepared for a device, and stay behind.
    proposing: tuple[bool, ...] = ()

    # Its job holds what is prepared from it. In the graph's cache that would outlive the job.
    is_constant = False

    @staticmethod
    def of_term(graph: Graph, term: Term, name: str, sources: Array | None = None) -> "Detached":
        """With `sources`, any share of them gets the shortlists that all of them would."""
        device, listed = graph.labels.device, term.proposers if isinstance(term, Prediction) else []
        proposing = tuple(sources is None or each.is_affordable(sources) for each in listed)
        return Detached(_moved(term, device.xp.ndarray, device.download, {}), proposing, name=name)

    @staticmethod
    def of_each(graph: Graph, indices: Iterable[Index], names: Iterable[str]) -> list[Index]:
        with (device := graph.labels.device).activate():
            terms = device.within_memory(lambda: [index.term(graph) for index in indices])
            return [Detached.of_term(graph, *each) for each in zip(terms, names, strict=True)]

    def term(self, graph: Graph) -> Term:
        term = _moved(self.bound, np.ndarray, graph.labels.device.upload, {})
        if not self.proposing:
            return term
        return dataclasses.replace(term, proposers=list(compress(proposers(graph), self.proposing)))


def _moved(value: Any, kind: type, move: Callable[[Array], Array], done: dict[int, Any]) -> Any:
    """A copy of a term with each of its arrays moved. What it holds twice, it still holds twice."""

    def copy(part: Any) -> Any:
        return _moved(part, kind, move, done)

    if id(value) not in done:
        if dataclasses.is_dataclass(value) and not isinstance(value, Predictor | type):
            names = (field.name for field in dataclasses.fields(value) if field.init)
            parts = {name: copy(getattr(value, name)) for name in names}
            if isinstance(value, Prediction):
                parts["proposers"] = []
            done[id(value)] = dataclasses.replace(value, **parts)
        elif isinstance(value, list | tuple):
            done[id(value)] = getattr(value, "_make", type(value))(map(copy, value))
        else:
            done[id(value)] = move(value) if isinstance(value, kind) else value
    return done[id(value)]
