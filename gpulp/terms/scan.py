"""The rows of any term, for top-k and for metrics over all non-edges.

A source with few nodes within the term's reach has those listed and scored as pairs. Any other gets
a dense row. A term that is one overlap goes to its backend's own scan instead.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.adjacency import ranges
from gpulp.backends.ranking import Cut, Entries, block_entries, rounded
from gpulp.backends.scans import SOURCE_COST, Candidates, Scan
from gpulp.terms import blocks
from gpulp.terms.base import RowFunction, Term
from gpulp.terms.plan import Plan, checked_finite

# In steps, each the cost of one entry of a dense row: a pass over this many edges is one step, and
# listing and scoring the end of one path, or one given pair, is this many.
EDGES_PER_STEP = 8
STEPS_PER_PATH = 3
STEPS_PER_PAIR = 8
# A kernel at pairs visits this many entries in a step.
VISITS_PER_STEP = 3
# A term that reaches further than SFCN can is non-zero almost everywhere on most graphs.
NEAR_REACH = 6


def ceilings_of(backend: Backend, term: Term) -> Array:
    with np.errstate(all="ignore"):
        _, high = term.bounds(backend)
        # Covers the rounding of sums that were taken in another order.
        return rounded(backend.xp.where(high == high, high, np.inf) * (1 + 1e-11))


def row_steps(backend: Backend, term: Term) -> int:
    passes = sum(leaf.passes for leaf in term.leaves())
    return 1 + backend.n_nodes + passes * len(backend.adjacency.indices) // (2 * EDGES_PER_STEP)


class TermScan(Scan):
    def __init__(self, backend: Backend, term: Term) -> None:
        super().__init__(backend)
        self._term = term

    @property
    def costs(self) -> Array:
        return self._costs_and_density[0]

    def entries(self, sources: Array, candidates: Candidates) -> Entries:
        return self._collect(sources, candidates, None)

    def contenders(self, sources: Array, candidates: Candidates, cut: Cut) -> Entries:
        return self._collect(sources, candidates, cut)

    def part_cost(self) -> float:
        """At least one full block of dense rows."""
        block = blocks.block_width(self.backend) * (self.backend.n_nodes + SOURCE_COST)
        return max(super().part_cost(), block)

    @cached_property
    def ceilings(self) -> Array:
        return ceilings_of(self.backend, self._term)

    @property
    def limited_steps(self) -> int:
        is_near = self._term.reach is not None and self._term.reach <= NEAR_REACH
        return 0 if is_near or not self.is_dense else row_steps(self.backend, self._term)

    @cached_property
    def is_dense(self) -> bool:
        """Whether dense rows for all sources, which terms can share, cost little more."""
        costs, dense = self._costs_and_density
        steps = row_steps(self.backend, self._term)
        chosen = self.xp.where(dense, float(steps), costs * STEPS_PER_PATH)
        return float(chosen.sum()) > len(chosen) * steps / 4

    @cached_property
    def listing_costs(self) -> Array:
        """For each source, about the cost of listing the nodes within reach."""
        backend, reach = self.backend, self._term.reach
        paths = self.xp.full(backend.n_nodes, np.inf if reach is None else 0.0)
        for _ in range(reach or 0):
            onward = sum(way.unweighted.times(paths + 1) for way in self._ways)
            paths = self.xp.minimum(onward, 2 * backend.n_edges)
        return 2 * paths

    @property
    def _ways(self) -> list[Backend]:
        """The graphs whose edges the term's paths may take."""
        is_forward = self._term.vias <= {"paths"}
        return [self.backend] if is_forward else [self.backend, self.backend.reversed]

    @cached_property
    def _costs_and_density(self) -> tuple[Array, Array]:
        dense = self.listing_costs * STEPS_PER_PATH >= 2 * row_steps(self.backend, self._term)
        return self.xp.where(dense, float(self.backend.n_nodes), self.listing_costs), dense

    @cached_property
    def _plan(self) -> Plan:
        return Plan(self.backend, [self._term])

    @cached_property
    def _leaf_rows(self) -> dict[Term, RowFunction]:
        return {leaf: leaf.rows(self.backend) for leaf in self._term.leaves()}

    def _collect(self, sources: Array, candidates: Candidates, cut: Cut | None) -> Entries:
        xp, parts, is_far = self.xp, [], self._costs_and_density[1][sources]
        near, far = (xp.flatnonzero(mask).astype(np.int32) for mask in (~is_far, is_far))
        if len(near):
            places, targets = self.within_reach(sources[near], candidates)
            parts.append(self._scored(sources, near[places], targets))
        if len(far) and cut and (hopeful := self._hopeful_targets(sources[far], cut)) is not None:
            places, targets = xp.repeat(far, len(hopeful)), xp.tile(hopeful, len(far))
            listed = self.allowed(
                sources, candidates, Entries(places, targets, xp.ones(len(places)))
            )
            return Entries.join(xp, [*parts, self._scored(sources, *listed[:2])])
        for places, block in self._dense_blocks(sources, far, candidates):
            found = (
                block_entries(xp, block, block != 0)
                if cut is None
                else self.backend.block_contenders(block, cut)
            )
            parts.append(found._replace(places=places[found.places]))
        return Entries.join(xp, parts)

    def _scored(self, sources: Array, places: Array, targets: Array) -> Entries:
        entries = Entries(places, targets, self._plan(sources[places], targets)[:, 0])
        return entries if bool(entries.scores.all()) else entries.take(entries.scores != 0)

    def _hopeful_targets(self, sources: Array, cut: Cut) -> Array | None:
        """The nodes that can reach the floor, if scoring those costs less than a dense row.

        Without direction, a node's ceiling also holds where it is the target.
        """
        if not cut.floor or self.backend.is_directed:
            return None
        nodes = self.xp.flatnonzero(self.ceilings >= cut.floor).astype(np.int32)
        backend, n_entries = self.backend, len(self.backend.adjacency.indices)
        # The source's paths are spread, and the targets' rows read; past three steps, theirs too.
        visits = float(backend.path_counts[sources].mean() + backend.degrees[nodes].sum())
        if (self._term.reach or 0) > 3:
            visits += min(n_entries, float(backend.path_counts[nodes].sum()))
        steps = len(nodes) * STEPS_PER_PAIR + visits / VISITS_PER_STEP
        return nodes if steps < row_steps(backend, self._term) else None

    def within_reach(self, sources: Array, candidates: Candidates) -> tuple[Array, Array]:
        """The candidates that can score: each one's place in `sources`, and its target."""
        room = int(self.xp.minimum(self.listing_costs[sources], self.backend.n_nodes).sum())
        return self.backend.within(
            sources, candidates, self._term.reach or 0, len(self._ways) > 1, room
        )

    def _dense_blocks(
        self, sources: Array, far: Array, candidates: Candidates
    ) -> Iterator[tuple[Array, Array]]:
        """Some of the `far` places, with a column of scores for each. Non-candidates hold 0."""
        xp, backend = self.xp, self.backend
        for part in self.device.blocks(len(far), blocks.block_width(backend) if len(far) else 1):
            own = sources[far[part]]
            with np.errstate(all="ignore"):
                block = self._term.combine(xp, lambda leaf, own=own: self._leaf_rows[leaf](own).T)  # type: ignore[misc]
            if candidates.once or len(candidates.roles):
                nodes = xp.arange(backend.n_nodes, dtype=np.int32)
                block = xp.where(candidates.roles_allow(own, nodes[:, None]), block, 0.0)
            columns, neighbours = backend.neighbours(own)
            block[neighbours, columns] = block[own, xp.arange(len(own))] = 0.0
            if len(candidates.excluded):
                columns, entries = ranges(xp, *candidates.excluded_ranges(xp, own))
                block[candidates.excluded[entries] & 0xFFFFFFFF, columns] = 0.0
            yield far[part], checked_finite(xp, block)
