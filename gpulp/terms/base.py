"""Terms, and arithmetic on them."""

import numbers
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.backend import NearRows
from gpulp.backends.normaliser import ratio
from gpulp.backends.scans import Scan
from gpulp.errors import InputError, check_number, shown
from gpulp.graph import Graph

# Maps int32 source ids to a dense float64 array with a row for each. Rows are columns in memory
# where possible, as a sparse-times-dense product leaves them.
RowFunction = Callable[[Array], Array]
# Maps sources and a node to a contiguous column for each source, from that node on.
ColumnFunction = Callable[[Array, int], Array]


class Term:
    """A value for every pair of nodes. Terms and numbers combine with + - * and /.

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

    def rows(self, backend: Backend) -> RowFunction:
        """Prepare to compute whole rows of the term. What the diagonal holds is left open."""
        at_pairs, xp, n_nodes = self.at_pairs(backend), backend.xp, backend.n_nodes

        def values(sources: Array) -> Array:
            targets = xp.repeat(xp.arange(n_nodes, dtype=np.int32), len(sources))
            return at_pairs(xp.tile(sources, n_nodes), targets).reshape(n_nodes, -1).T

        return values

    def later_columns(self, backend: Backend) -> ColumnFunction:
        """As `rows`, but as columns, and only from a given node on."""
        rows, contiguous = self.rows(backend), backend.xp.ascontiguousarray
        # A view would keep the earlier nodes' memory.
        return lambda sources, first: (
            rows(sources).T[first:].copy() if first else contiguous(rows(sources).T)
        )

    def near_rows(self, backend: Backend) -> NearRows | None:
        """Prepare to list and score the nodes within `reach` in one go, if there is such a way."""
        return None

    def stored_bytes(self, backend: Backend) -> int:
        """What `rows` may hold beyond a few node arrays."""
        return 0

    def scan(self, backend: Backend) -> Scan | None:
        """A way through the rows that is the term's own, in place of the general one."""
        return None

    @property
    def reach(self) -> int | None:
        """The most hops between the ends of a non-zero value, or None if there is no limit."""
        return None

    @property
    def vias(self) -> frozenset[str]:
        """The patterns of `VIAS` by which the term's paths run."""
        return frozenset(["paths"])

    @property
    def crosses_sides(self) -> bool:
        """Whether it can be non-zero between the two sides of a bipartite graph."""
        return True

    @property
    def passes(self) -> int:
        """About how many passes over the graph's edges one of `rows` takes."""
        return 1

    @property
    def bytes_per_node(self) -> int:
        """About what the prepared term holds for each node, in node arrays and scratch."""
        return 96

    def bounds(self, backend: Backend) -> tuple[Array, Array]:
        """For each node, values that the non-edges in its row do not go below and above.

        Both may have two rows, of which the second holds only for the targets of higher id.
        """
        above = backend.xp.full(backend.n_nodes, np.inf)
        return -above, above

    def contributions(self, backend: Backend, u: int, v: int) -> Array | None:
        """What each node adds to the value at (u, v), or None if the value is no such sum."""
        return None

    def packed(self, sources: Array | None) -> "Term":
        """Without what is prepared for a device, for workers that will share out `sources`."""
        return self

    def unpacked(self, graph: Graph) -> "Term":
        """Undo `packed`, on a worker."""
        return self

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
        return Arithmetic.of(-1, "*", self)


@dataclass(frozen=True, eq=False)
class Constant(Term):
    value: float

    @property
    def reach(self) -> int | None:
        return None if self.value else 0

    @property
    def vias(self) -> frozenset[str]:
        return frozenset()

    @property
    def crosses_sides(self) -> bool:
        return bool(self.value)

    def bounds(self, backend: Backend) -> tuple[Array, Array]:
        return (backend.xp.full(backend.n_nodes, self.value),) * 2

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

    @property
    def reach(self) -> int | None:
        left, right = self.left.reach, self.right.reach
        if self.operator in "*/":
            return min((reach for reach in (left, right) if reach is not None), default=None)
        return None if left is None or right is None else max(left, right)

    @property
    def vias(self) -> frozenset[str]:
        return self.left.vias | self.right.vias

    @property
    def crosses_sides(self) -> bool:
        return (all if self.operator in "*/" else any)(
            side.crosses_sides for side in (self.left, self.right)
        )

    def bounds(self, backend: Backend) -> tuple[Array, Array]:
        if self.operator == "/":
            return super().bounds(backend)
        for fixed, other in ((self.left, self.right), (self.right, self.left)):
            if self.operator == "*" and isinstance(fixed, Constant) and fixed.value:
                low, high = (fixed.value * bound for bound in other.bounds(backend))
                return (low, high) if fixed.value > 0 else (high, low)
        (a, b), (c, d) = self.left.bounds(backend), self.right.bounds(backend)
        if self.operator == "*":
            return product_bounds(backend.xp, (a, b), (c, d))
        return (a + c, b + d) if self.operator == "+" else (a - d, b - c)

    def contributions(self, backend: Backend, u: int, v: int) -> Array | None:
        fixed = [isinstance(side, Constant) for side in (self.left, self.right)]
        if fixed not in _LINEAR[self.operator]:
            return None
        left, right = (
            side.value if isinstance(side, Constant) else side.contributions(backend, u, v)
            for side in (self.left, self.right)
        )
        return None if left is None or right is None else self._apply(backend.xp, left, right)

    def leaves(self) -> Iterator[Term]:
        yield from self.left.leaves()
        yield from self.right.leaves()

    def combine(self, xp: Any, value_of: Callable[[Term], Array]) -> Array:
        return self._apply(xp, self.left.combine(xp, value_of), self.right.combine(xp, value_of))

    def _apply(self, xp: Any, left: Array, right: Array) -> Array:
        if self.operator == "/":
            return ratio(xp, left, right)
        if self.operator == "*":
            return left * right
        return left + right if self.operator == "+" else left - right


# For each operator, which sides may be constants if a sum over nodes is to stay one.
_LINEAR = {
    "+": [[False, False]],
    "-": [[False, False]],
    "*": [[True, False], [False, True]],
    "/": [[False, True]],
}


def product_bounds(
    xp: Any, left: tuple[Array, Array], right: tuple[Array, Array]
) -> tuple[Array, Array]:
    """The bounds of a product, where 0 times an open bound is 0."""
    with np.errstate(all="ignore"):
        corners = xp.stack([xp.where((a == 0) | (b == 0), 0.0, a * b) for a in left for b in right])
    return corners.min(axis=0), corners.max(axis=0)


def peak_bounds(backend: Backend, peaks: Array, spread: Callable[[Array], Array]) -> Array:
    """The upper bound that `spread` makes from the largest entry in each row of a matrix.

    Without direction, no entry exceeds its target's peak either. That matters beside hubs, whose
    largest entries are with each other.
    """
    ceilings, first = spread(peaks), 1
    cap = 0.0 if backend.is_directed or not len(peaks) else float(peaks.max())
    while cap and first < len(peaks):
        if (lower := float(peaks[first:].max())) < cap / 2:
            cap, ceilings = (
                lower,
                ceilings if ceilings.ndim == 2 else backend.xp.stack([ceilings] * 2),
            )
            ceilings[1, first - 1 :] = spread(backend.xp.minimum(peaks, cap))[first - 1 :]
        first *= 4
    return ceilings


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
