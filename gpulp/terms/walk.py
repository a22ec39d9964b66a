"""Weighted counts of walks."""

from dataclasses import dataclass, replace

import numpy as np

from gpulp.backends import Array, Backend, PairFunction, Similarity
from gpulp.backends.backend import NearRows
from gpulp.backends.routes import Route
from gpulp.errors import InputError, check_number
from gpulp.graph import Graph
from gpulp.terms import blocks
from gpulp.terms.base import ColumnFunction, RowFunction, Term, node_array, peak_bounds
from gpulp.terms.overlap import Overlap


@dataclass(frozen=True, eq=False)
class Walk(Term):
    """The sum over walks of `coefficients[length - 1]` times the `weight` of each inner node.

    As a matrix, c[0]·A + c[1]·A·W·A + c[2]·A·W·A·W·A + ...
    """

    coefficients: tuple[float, ...]
    weight: Array | None = None

    def bind(self, graph: Graph) -> "Walk":
        coefficients = tuple(check_number("a walk's coefficient", c) for c in self.coefficients)
        if not coefficients:
            raise InputError("a walk needs at least one coefficient")
        weight = None if self.weight is None else node_array(graph, self.weight, "weight", 1)
        return replace(self, coefficients=coefficients, weight=weight)

    def at_pairs(self, backend: Backend) -> PairFunction:
        if self.reach > 3:
            return blocks.at_pairs(backend, self.rows)
        one, two, three = self._first_three
        longer = backend.walks(self.weight, two, three)
        return (lambda u, v: longer(u, v) + one * backend.entries_at(u, v)) if one else longer

    def rows(self, backend: Backend) -> RowFunction:
        columns = self.later_columns(backend)
        return lambda sources: columns(sources, 0).T

    def later_columns(self, backend: Backend) -> ColumnFunction:
        """The first two steps are sparse, and the rest are products with a dense block."""
        one, *longer = (*self.coefficients, 0.0)[: max(2, self.reach)]
        route, rest = Route(backend, Similarity(self.weight)), Walk(tuple(longer), self.weight)

        def values(sources: Array, first: int) -> Array:
            total = rest._continue(
                backend.reversed, backend.similarity_columns(route, sources), first
            )
            return total + one * backend.neighbour_columns(sources)[first:] if one else total

        return values

    def near_rows(self, backend: Backend) -> NearRows | None:
        return backend.near_walks(self.weight, self.coefficients)

    @property
    def transposed(self) -> "Walk":
        """The same values from the other end, on the reversed graph."""
        return self

    @property
    def crosses_sides(self) -> bool:
        return any(self.coefficients[::2])

    @property
    def reach(self) -> int:
        return len(self.coefficients)

    @property
    def passes(self) -> int:
        return len(self.coefficients) - 1

    def bounds(self, backend: Backend) -> tuple[Array, Array]:
        ceilings, sizes = self._ceilings(backend), abs(backend.weight_or_ones(self.weight))
        ceilings[0] = 0 * sizes
        if self.reach >= 3:
            # A walk that ends on its own second node is at an edge, so the diagonal is left out.
            peaks = Overlap(self.weight).peaks(backend)
            ceilings[2] = peak_bounds(backend, peaks, lambda each: backend.times(sizes * each))
        total = self._summed(ceilings)
        return -total if self.is_signed else 0 * total, total

    def peaks(self, backend: Backend) -> Array:
        """What the size of no value in each row exceeds, edges included."""
        return self._summed(self._ceilings(backend))

    @property
    def is_signed(self) -> bool:
        is_negative = self.weight is not None and bool((self.weight < 0).any())
        return is_negative or min(self.coefficients) < 0

    def _ceilings(self, backend: Backend) -> list[Array]:
        """For each length: whatever the other end is, the last step reaches it at most once."""
        ceilings, sizes = [backend.row_peaks], abs(backend.weight_or_ones(self.weight))
        for _ in range(self.passes):
            ceilings.append(backend.times(sizes * ceilings[-1]))
        return ceilings

    def _summed(self, by_length: list[Array]) -> Array:
        return sum(abs(c) * each for c, each in zip(self.coefficients, by_length, strict=True))

    def contributions(self, backend: Backend, u: int, v: int) -> Array | None:
        """A walk of three steps is shared equally by its two inner nodes."""
        one, two, three = self._first_three
        if one or self.reach > 3:
            return None
        near_u, near_v = blocks.one_row(backend, u), blocks.one_row(backend.reversed, v)
        weight = backend.weight_or_ones(self.weight)
        onward_u, onward_v = (
            Overlap(weight).rows(graph)(backend.xp.full(1, end, np.int32))[0]
            for graph, end in ((backend, u), (backend.reversed, v))
        )
        return weight * (
            two * near_u * near_v + three / 2 * (near_u * onward_v + near_v * onward_u)
        )

    def apply(self, backend: Backend, block: Array, first: int = 0) -> Array:
        """The term's matrix, diagonal included, times a dense block, from row `first` on."""
        return self._continue(backend, backend.times(block), first)

    def _continue(self, backend: Backend, block: Array, first: int = 0) -> Array:
        """Sum the walks whose first step is in `block`, which is overwritten."""
        total, wanted = None, block[first:]
        for step, coefficient in enumerate(self.coefficients):
            is_last = step == self.passes
            if step:
                if self.weight is not None:
                    backend.scale_rows(block, self.weight)
                block = backend.times(block, first if is_last else 0)
                wanted = block if is_last else block[first:]
            if coefficient:
                part = wanted if coefficient == 1 and is_last else coefficient * wanted
                total = part if total is None else backend.xp.add(total, part, out=total)
        return backend.xp.zeros_like(wanted) if total is None else total

    @property
    def _first_three(self) -> tuple[float, ...]:
        return (*self.coefficients, 0.0, 0.0)[:3]

    def diagonal(self, backend: Backend) -> Array:
        """The closed walks at each node. Requires walks of at most three steps."""
        _, two, three = self._first_three
        weight = backend.weight_or_ones(self.weight)
        closed = two * Route(backend, Similarity(weight)).diagonal()
        if three:
            u, v = backend.edges()
            shared = three * Overlap(self.weight).at_pairs(backend)(v, u)
            shared *= backend.edge_weights() if backend.is_weighted else 1.0
            for end, other in [(u, v)] if backend.is_directed else [(u, v), (v, u)]:
                closed += backend.device.count(end, backend.n_nodes, shared * weight[other])
        return closed
