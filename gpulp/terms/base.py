"""Terms, and arithmetic on them."""

import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.normaliser import ratio
from gpulp.errors import InputError, check_choice, check_number, shown
from gpulp.graph import Graph


class Term:
    """A symmetric value for every pair of nodes. Terms and numbers combine with + - * and /.

    An index writes its terms with node arrays in the order of `graph.nodes`. `bind` checks those
    and puts them in order of rank, which is what every other method expects.
    """

    # Makes NumPy scalars defer to the operators below.
    __array_ufunc__ = None

    def bind(self, graph: Graph) -> "Term":
        return self

    def at_pairs(self, backend: Backend) -> PairFunction:
        """Prepare to compute the term at pairs. A node paired with itself gets 0."""
        raise NotImplementedError

    def leaves(self) -> Iterator["Term"]:
        """The terms under all the arithmetic."""
        yield self

    def combine(self, xp: Any, value_of: Callable[["Term"], Array]) -> Array:
        """The term's values, from those of its leaves."""
        return value_of(self)

    def __add__(self, other: "Term | float") -> "Term":
        return Arithmetic.of(self, "+", other)

    def __radd__(self, other: float) -> "Term":
        return Arithmetic.of(other, "+", self)

    def __sub__(self, other: "Term | float") -> "Term":
        return Arithmetic.of(self, "-", other)

    def __rsub__(self, other: float) -> "Term":
        return Arithmetic.of(other, "-", self)

    def __mul__(self, other: "Term | float") -> "Term":
        return Arithmetic.of(self, "*", other)

    def __rmul__(self, other: float) -> "Term":
        return Arithmetic.of(other, "*", self)

    def __truediv__(self, other: "Term | float") -> "Term":
        return Arithmetic.of(self, "/", other)

    def __rtruediv__(self, other: float) -> "Term":
        return Arithmetic.of(other, "/", self)

    def __neg__(self) -> "Term":
        return Arithmetic.of(0, "-", self)


@dataclass(frozen=True, eq=False)
class Constant(Term):
    value: float

    def leaves(self) -> Iterator[Term]:
        yield from ()

    def combine(self, xp: Any, value_of: Callable[[Term], Array]) -> Array:
        return self.value


@dataclass(frozen=True, eq=False)
class Arithmetic(Term):
    left: Term
    operator: str
    right: Term

    @staticmethod
    def of(left: Term | float, operator: str, right: Term | float) -> Term:
        return Arithmetic(_as_term(left), operator, _as_term(right))

    def bind(self, graph: Graph) -> Term:
        return replace(self, left=self.left.bind(graph), right=self.right.bind(graph))

    def leaves(self) -> Iterator[Term]:
        yield from self.left.leaves()
        yield from self.right.leaves()

    def combine(self, xp: Any, value_of: Callable[[Term], Array]) -> Array:
        left, right = self.left.combine(xp, value_of), self.right.combine(xp, value_of)
        if self.operator == "/":
            return ratio(xp, left, xp.asarray(right))
        if self.operator == "*":
            return left * right
        return left + right if self.operator == "+" else left - right


_JOINS = {"sum": "add", "product": "multiply", "min": "minimum", "max": "maximum"}


@dataclass(frozen=True, eq=False)
class Ends(Term):
    """The "sum", "product", "min" or "max" of a node value at the two ends."""

    values: Array
    join: str

    def bind(self, graph: Graph) -> Term:
        check_choice("join", self.join, _JOINS)
        return replace(self, values=node_array(graph, self.values, "values", min_degree=0))

    def at_pairs(self, backend: Backend) -> PairFunction:
        join = getattr(backend.xp, _JOINS[self.join])
        return lambda u, v: join(self.values.take(u), self.values.take(v)) * (u != v)


def node_array(graph: Graph, values: Any, what: str, min_degree: int) -> Array:
    """Check an index's node array, and put it in order of rank.

    Nodes below `min_degree` cannot take part in the term. They get 0, so that a formula is free to
    be infinite there, as 1 / ln d is at a leaf.
    """
    xp, backend = graph.xp, graph.backend
    if hasattr(values, "reindex"):
        values = values.reindex(graph.nodes).to_numpy()
    try:
        array = backend.device.upload(values).astype(np.float64)
    except (TypeError, ValueError):
        raise InputError(
            f"a term's {what} must be an array of numbers, not {shown(values)}"
        ) from None
    if array.shape != (graph.n_nodes,):
        raise InputError(f"a term's {what} must have shape ({graph.n_nodes},), not {array.shape}")
    array = graph.by_rank(array)
    array[backend.nodes_above(min_degree - 1) :] = 0.0
    if len(wrong := xp.flatnonzero(~(abs(array) <= LARGEST_NODE_VALUE))):
        raise InputError(
            f"a term's {what} must be finite and at most {LARGEST_NODE_VALUE:g} in size, but node "
            f"{shown(graph.labels.of(wrong[:1]).tolist()[0])} has {float(array[wrong[0]])}"
        )
    return array


# Sums of products of two such values cannot overflow.
LARGEST_NODE_VALUE = 1e100


def _as_term(value: Term | float) -> Term:
    if isinstance(value, Term):
        return value
    if getattr(value, "shape", None) == ():
        value = float(value)
    if not isinstance(value, numbers.Real):
        raise InputError(
            f"a term combines with terms and numbers, not {shown(value)}; put a node array in "
            "Ends(...) or Overlap(weight=...)"
        )
    return Constant(check_number("a term's coefficient", value))
