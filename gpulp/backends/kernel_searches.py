"""What the searches of both devices' kernels share: how distances at pairs are found.

A *sweep* is a breadth-first search from many sources at once, with a bit for each. A *meeting* is
a search from both ends of one pair, which stays clear of the hubs: paths through those are already
known from a table of every node's hops from each of them. In a directed graph the second end
searches against the edges, and the reversed graph's table has the hops to the hubs.
"""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Self, cast

import numpy as np

from gpulp.backends.adjacency import MAX_NODES, Array
from gpulp.backends.few_sources import values_by_table
from gpulp.backends.searches import Searches

HUBS = 64
# The hub table's entry for this many hops or more, or no path. Two entries add up within a byte.
FAR = 127
# How many pairs are met first, to learn what the others will cost.
TRIAL_PAIRS = 32
# A meeting this short costs less than sorting its pair for a sweep.
CHEAP_MEETING_STEPS = 256
# For this many entries of the graph, one sweep into a table costs as much as a meeting.
ENTRIES_PER_MEETING = 16


class KernelSearches(Searches, ABC):
    # Sources in one sweep, and about how many steps of meetings make a task.
    sweep_width: int
    task_steps: int

    @abstractmethod
    def write_hops(self, sources: Array, out: Array, by_node: bool, deepest: int) -> None:
        """Set out[source's number, node], or its transpose, to each hop count up to `deepest`."""

    @abstractmethod
    def meet(self, u: Array, v: Array, out: Array) -> int:
        """Write the hops at pairs, with 0 where there is no path. Returns the steps taken."""

    def hops(self, sources: Array) -> Array:
        rows = self.xp.zeros((len(sources), self.n_nodes))
        self.write_hops(sources, rows, by_node=False, deepest=MAX_NODES)
        return rows

    @cached_property
    def hub_tables(self) -> tuple[Array, Array]:
        """The hops to the hubs and from them: HUBS bytes for each node, or no rows if too many."""
        n_tables = 1 + self.backend.is_directed
        if self.n_nodes < HUBS or n_tables * self.n_nodes * HUBS > self.device.budget() // 4:
            return (self.xp.zeros((0, HUBS), np.uint8),) * 2
        from_hubs = self._hops_from_hubs()
        if not self.backend.is_directed:
            return from_hubs, from_hubs
        return cast(Self, self.backend.reversed.searches)._hops_from_hubs(), from_hubs

    def _hops_from_hubs(self) -> Array:
        table = self.xp.full((self.n_nodes, HUBS), FAR, np.uint8)
        self.write_hops(self.xp.arange(HUBS, dtype=np.int32), table, by_node=True, deepest=FAR)
        return table

    def distances(self, u: Array, v: Array) -> Array:
        """By meetings, unless a trial shows that sweeps from the pairs' sources cost less."""
        xp, result = self.xp, self.xp.empty(len(u))
        if len(u) <= TRIAL_PAIRS:
            self.meet(u, v, result)
            return result
        if ENTRIES_PER_MEETING * len(u) >= len(self.backend.adjacency.indices):
            found = values_by_table(self.backend, u, v, lambda g: g.searches.hops)
            if found is not None:
                return found
        trial = slice(0, len(u) // TRIAL_PAIRS * TRIAL_PAIRS, len(u) // TRIAL_PAIRS)
        hops = xp.empty(TRIAL_PAIRS)
        steps = self.meet(u[trial].copy(), v[trial].copy(), hops) / TRIAL_PAIRS
        if steps > CHEAP_MEETING_STEPS and self._sweep_steps(u, v, hops) < steps * len(u):
            return self.distances_by_source(u, v)
        self.device.map(
            lambda block: self.meet(u[block], v[block], result[block]),
            self.device.blocks(len(u), int(self.task_steps / max(steps, CHEAP_MEETING_STEPS))),
            "distances",
        )
        return result

    def _sweep_steps(self, u: Array, v: Array, typical_hops: Array) -> float:
        """An estimate, fitted to social and road graphs.

        A sweep visits a node once for each distinct distance from its sources, and the more sources
        there are in all, the closer together are those of one sweep.
        """
        n_sources = min(len(self.device.distinct(end)) for end in (u, v))
        n_sweeps = -(-n_sources // self.sweep_width)
        visits = min(8 + 1.5 * float(typical_hops.mean()) / n_sweeps ** (1 / 3), 2 * n_sources)
        return n_sweeps * visits * len(self.backend.adjacency.indices)
