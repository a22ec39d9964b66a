"""Sums over walks of every length."""

import math
from dataclasses import dataclass, replace

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.normaliser import ratio
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.terms import blocks
from gpulp.terms.base import RowFunction, Term, node_array

# The error allowed, relative to the value of a single edge.
TOLERANCE = 1e-8
MAX_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Series(Term):
    """A + A·W·A + A·W·A·W·A + ..., for weights above 0.

    `radius` is below 1, and at least the largest eigenvalue of W·A. The sum is taken as one fixed
    Chebyshev polynomial, which needs far fewer products than the series itself, and gives a pair
    the same value from either end.
    """

    weight: Array
    radius: float

    def bind(self, graph: Graph) -> Term:
        if not 0 <= self.radius < 1 or self.passes > MAX_STEPS:
            raise InputError(
                f"walks that shrink by a factor of {self.radius:.10g} a step need more than "
                f"{MAX_STEPS:,} steps to converge; use a smaller beta or damping"
            )
        return replace(self, weight=node_array(graph, self.weight, "weight", 1))

    @property
    def passes(self) -> int:
        error = TOLERANCE * (1 - self.radius) * self._radius
        return max(1, math.ceil(math.log(error) / math.log(self._decay)))

    def at_pairs(self, backend: Backend) -> PairFunction:
        return blocks.at_pairs(backend, self.rows(backend))

    def rows(self, backend: Backend) -> RowFunction:
        # Off the diagonal, the series is (I - A·W)^-1·W^-1. Clenshaw's recurrence sums
        # 1 / (1 - r·t) = (1 + 2·Σ decay^k·T_k(t)) / sqrt(1 - r²) at t = A·W / r.
        xp, doubled = backend.xp, 2 / self._radius * self.weight[:, None]
        # A lower degree would leave far pairs at 0, tied with those that no path joins.
        degree = max(self.passes, backend.searches.span)
        scale = ratio(xp, 1 / math.sqrt(1 - self._radius**2), self.weight)

        def values(sources: Array) -> Array:
            own, start = (sources, xp.arange(len(sources))), scale[sources]
            current, previous = xp.zeros((2, backend.n_nodes, len(sources)))
            current[own] = 2 * self._decay**degree * start
            for power in range(degree - 1, 0, -1):
                following = backend.times(doubled * current)
                following -= previous
                following[own] += 2 * self._decay**power * start
                current, previous = following, current
            total = backend.times(doubled * current)
            total *= 0.5
            total -= previous
            # The polynomial can dip just below 0 at far pairs.
            return xp.maximum(total, 0.0, out=total).T

        return values

    @property
    def _radius(self) -> float:
        return max(self.radius, 1e-6)

    @property
    def _decay(self) -> float:
        return self._radius / (1 + math.sqrt(1 - self._radius**2))
