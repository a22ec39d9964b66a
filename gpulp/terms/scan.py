"""The rows of any term, for top-k and for metrics over all non-edges.

A source with few nodes within the term's reach has those listed and scored as pairs. Any other gets
a dense row. A term that is one overlap goes to its backend's own scan instead.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.adjacency import arc_keys, key_ends, ranges
from gpulp.backends.ranking import Cut, Entries, rounded
from gpulp.backends.scans import Candidates, Scan
from gpulp.errors import InputError
from gpulp.terms import blocks
from gpulp.terms.base import RowFunction, Term
from gpulp.terms.plan import Plan, checked_finite

# In steps, each the cost of one entry of a dense row: a pass over this many edges is one step, and
# listing and scoring the end of one path is this many.
EDGES_PER_STEP = 8
STEPS_PER_PATH = 8
# A term that reaches further than SFCN can is non-zero almost everywhere on most graphs.
NEAR_REACH = 6


class TermRows:
    """A bound term with its scan, and with what is needed to skip or refuse its rows."""

    def __init__(self, backend: Backend, term: Term) -> None:
        self._backend, self.term = backend, term
        self.scan = term.scan(backend) or TermScan(backend, term)
        held = [64 * backend.n_nodes + leaf.stored_bytes(backend) for leaf in term.leaves()]
        self.nbytes = 64 * backend.n_nodes + sum(held)

    @cached_property
    def ceilings(self) -> Array:
        """For each source, a rounded score that none in its row exceeds."""
        with np.errstate(all="ignore"):
            _, high = self.term.bounds(self._backend)
            high = self._backend.xp.where(high == high, high, np.inf)
            # Covers the rounding of sums that were taken in another order.
            return rounded(high * (1 + 1e-11))

    def is_affordable(self, n_sources: int, share: float = 1.0) -> bool:
        """Whether that many rows stay within a share of the limit on far-reaching terms."""
        limit = share * self._backend.device.dense_steps
        if (self.term.reach or 0) <= NEAR_REACH and self.term.reach is not None:
            return True
        if isinstance(self.scan, TermScan) and not self.scan.is_dense:
            return True
        return n_sources * row_steps(self._backend, self.term) <= limit

    def check_affordable(self, n_sources: int, name: str, remedy: str) -> None:
        if not self.is_affordable(n_sources):
            most = self._backend.device.dense_steps // row_steps(self._backend, self.term)
            raise InputError(
                f"{name} is non-zero for almost all pairs, so it needs a whole row for each of "
                f"{n_sources:,} nodes, and the limit on this graph is {most:,}; {remedy}, or use "
                "an index over near pairs such as ra, lp or sfcn"
            )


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

    @property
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
        xp, parts = self.xp, []
        if len(near := xp.flatnonzero(~self._costs_and_density[1][sources]).astype(np.int32)):
            places, targets = self.within_reach(sources[near], candidates)
            scores = self._plan(sources[near[places]], targets)[:, 0]
            parts.append(Entries(near[places], targets, scores).take(scores != 0))
        for places, block in self._dense_blocks(sources, candidates):
            wanted = block != 0 if cut is None else self._leading(block, sources[places], cut)
            targets, columns = xp.nonzero(wanted)
            parts.append(
                Entries(places[columns], targets.astype(np.int32), block[targets, columns])
            )
        return Entries.join(xp, parts)

    def within_reach(self, sources: Array, candidates: Candidates) -> tuple[Array, Array]:
        """The candidates that can score: each one's place in `sources`, and its target."""
        ball = self.xp.arange(len(sources)) << 32 | sources
        for _ in range(self._term.reach or 0):
            places, nodes = key_ends(ball)
            steps = (way.neighbours(nodes) for way in self._ways)
            grown = [arc_keys(places[origins], further) for origins, further in steps]
            ball = self.device.distinct(self.xp.concatenate([ball, *grown]))
        near = Entries(*key_ends(ball), self.xp.ones(len(ball)))
        return self.allowed(sources, candidates, near)[:2]

    def _dense_blocks(
        self, sources: Array, candidates: Candidates
    ) -> Iterator[tuple[Array, Array]]:
        """Places among the sources, with a column of scores for each. Non-candidates hold 0."""
        xp, backend = self.xp, self.backend
        far = xp.flatnonzero(self._costs_and_density[1][sources]).astype(np.int32)
        for part in self.device.blocks(len(far), blocks.block_width(backend) if len(far) else 1):
            own = sources[far[part]]
            with np.errstate(all="ignore"):
                block = self._term.combine(xp, lambda leaf, own=own: self._leaf_rows[leaf](own).T)  # type: ignore[misc]
            nodes = xp.arange(backend.n_nodes, dtype=np.int32)
            block = xp.where(candidates.roles_allow(own, nodes[:, None]), block, 0.0)
            columns, neighbours = backend.neighbours(own)
            block[neighbours, columns] = 0.0
            if len(excluded := candidates.excluded):
                keys = own.astype(np.int64) << 32
                starts, stops = (xp.searchsorted(excluded, keys + end) for end in (0, 1 << 32))
                columns, entries = ranges(xp, starts, stops)
                block[excluded[entries] & 0xFFFFFFFF, columns] = 0.0
            yield far[part], checked_finite(xp, block)

    def _leading(self, block: Array, sources: Array, cut: Cut) -> Array:
        """A mask of at most k scores in each column, among which its best are."""
        xp = self.xp
        # Rounding moves a score by less than this, and most blocks end here once there is a floor.
        wanted = block > cut.floor * (1 - 1e-9)
        if len(block) <= cut.k or int(xp.count_nonzero(wanted)) <= 4 * cut.k * len(sources):
            return wanted
        keys = rounded(xp.ascontiguousarray(block.T))
        last = xp.partition(keys, len(block) - cut.k, axis=1)[:, len(block) - cut.k, None]
        above, tied = keys > last, keys == last
        room = cut.k - xp.count_nonzero(above, axis=1)[:, None]
        return wanted & (above | (tied & (xp.cumsum(tied, axis=1, dtype=np.int32) <= room))).T
