"""Checks on the arguments that the scoring calls share."""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from gpulp.backends import Array
from gpulp.errors import InputError
from gpulp.graph import Graph, columns
from gpulp.graph.tables import Pairs, read_pairs
from gpulp.indices import Index
from gpulp.terms import Plan
from gpulp.terms.scan import TermRows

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


def term_rows(graph: Graph, index: Index) -> TermRows:
    def prepare() -> TermRows:
        return TermRows(graph.backend, index.term(graph))

    return graph.cached((TermRows, index), prepare) if index.is_constant else prepare()


def pair_ids(graph: Graph, pairs: Any, what: str, remedy: str = "") -> tuple[Array, Array]:
    """The ids of both ends of some pairs, which errors call `what`."""
    rows = read_pairs(pairs, what)
    u, v, complete = graph.labels.find(rows.first, rows.second)
    if not complete:
        raise InputError(graph.absent(rows, int(((u | v) < 0).argmax()), what) + remedy)
    return u, v


def node_ids(graph: Graph, labels: Any, what: str) -> Array:
    column = columns.from_any(labels, what)
    return pair_ids(graph, Pairs(column, column), what)[0]
