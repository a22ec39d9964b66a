"""Listing the candidates within a term's reach, with the values of its leaves there."""

from collections.abc import Callable
from functools import cached_property

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.scans import MAX_SOURCES, Candidates
from gpulp.terms.base import Term
from gpulp.terms.plan import Plan

# Maps (sources, candidates, floor) to places, targets and each leaf's values. It may leave out the
# values up to `floor`, which must be NaN unless there is one leaf.
NearValues = Callable[[Array, Candidates, float], tuple[Array, Array, dict[Term, Array]]]


class Near:
    def __init__(self, backend: Backend, term: Term) -> None:
        self._backend, self._reach = backend, term.reach
        # The graphs whose edges the term's paths may take.
        self._ways = [backend] if term.vias <= {"paths"} else [backend, backend.reversed]

    @cached_property
    def costs(self) -> Array:
        """For each source, about the cost of listing, and at least the length of the list."""
        backend, reach = self._backend, self._reach
        paths = backend.xp.full(backend.n_nodes, np.inf if reach is None else 0.0)
        for _ in range(reach or 0):
            onward = sum(way.unweighted.times(paths + 1) for way in self._ways)
            paths = backend.xp.minimum(onward, 2 * backend.n_edges)
        return 2 * paths

    @cached_property
    def top_cost(self) -> float:
        """What `costs` would be if every node had the top degree."""
        paths, degree = 0.0, float(self._backend.degrees[:1].sum())
        for _ in range(self._reach or 0):
            paths = min(degree * (paths + 1), 2 * self._backend.n_edges)
        return np.inf if self._reach is None else 2 * paths

    def are_few(self, sources: Array) -> bool:
        """Whether they make one task that costs less than finding `costs`."""
        limit = min(2 * self._backend.n_edges, self._backend.product_limit())
        return len(sources) <= MAX_SOURCES and len(sources) * self.top_cost <= limit

    def values(self, leaves: list[Term]) -> NearValues:
        """A leaf that can list its own rows does so, and the others are scored at those pairs."""
        backend, xp, reach = self._backend, self._backend.xp, self._reach or 0
        both_ways = len(self._ways) > 1
        own = ((leaf, leaf.near_rows(backend)) for leaf in leaves if leaf.reach == reach)
        lister, rows = next((way for way in own if way[1] and not both_ways), (None, None))
        others = [leaf for leaf in leaves if leaf is not lister]
        plan = Plan(backend, others) if others else None

        def find(
            sources: Array, candidates: Candidates, floor: float
        ) -> tuple[Array, Array, dict[Term, Array]]:
            if self.are_few(sources):
                room = int(self.top_cost) * len(sources)
            else:
                room = int(xp.minimum(self.costs[sources], backend.n_nodes).sum())
            values: dict[Term, Array] = {}
            if lister and rows:
                places, targets, values[lister] = rows(sources, candidates, room, floor)
            else:
                places, targets = backend.within(sources, candidates, reach, both_ways, room)
            if plan:
                columns = xp.ascontiguousarray(plan(sources[places], targets).T)
                values.update(zip(others, columns, strict=True))
            return places, targets, values

        return find
