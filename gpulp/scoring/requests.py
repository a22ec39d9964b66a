"""Checks on the arguments that the scoring calls share."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.indices import Index
from gpulp.terms import Plan

IndexLike: TypeAlias = Index | str


class Request(NamedTuple):
    """The indices that a call asked for."""

    indices: tuple[Index, ...]
    names: tuple[str, ...]  # as typed
    single: bool

    @staticmethod
    def of(given: IndexLike | Iterable[IndexLike]) -> "Request":
        if isinstance(given, str) or not isinstance(given, Iterable):
            return Request((Index.of(given),), (str(given),), True)
        if isinstance(given, set | frozenset | dict):
            raise InputError(
                f"indices must be a list, to fix their order, not a {type(given).__name__}"
            )
        if not (listed := list(given)):
            raise InputError('give at least one index, such as "aa"')
        return Request(tuple(map(Index.of, listed)), tuple(map(str, listed)), False)

    def plan(self, graph: Graph) -> Plan:
        def prepare() -> Plan:
            return Plan(graph.backend, [index.term(graph) for index in self.indices])

        for index in self.indices:
            if not index.is_constant:
                return prepare()
        return graph.cached(self.indices, prepare)


def check_graph(graph: Any) -> None:
    if not isinstance(graph, Graph):
        raise InputError(
            f"graph must be a gpulp.Graph, not a {type(graph).__name__}; build one with "
            "gpulp.Graph(edges) or gpulp.read_graph(path)"
        )
