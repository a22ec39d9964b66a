"""Searches through a graph, as sparse expressions for SciPy and CuPy alike.

As in `Backend`, they are the reference that each device's kernels replace, and ids are by rank.
`hop_sums` and `dependencies` are sums over their sources, so the sources can be shared out freely.
"""

import threading
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.device import Item
from gpulp.backends.normaliser import ratio

if TYPE_CHECKING:
    from gpulp.backends.backend import Backend, PairFunction

# What a source's own path count starts at. Counts only appear in ratios, and starting near the
# bottom of float64's range lets them grow by 2^1980, which a grid of 990 × 990 nodes reaches.
ONE_PATH = 2.0**-960
# Dense arrays that are alive at once during a search.
ARRAYS_PER_BLOCK = 8
MAX_BLOCK_SOURCES = 64


class Searches:
    """Distances, shortest paths, components and cores of one graph."""

    def __init__(self, backend: "Backend") -> None:
        self.backend, self.device, self.xp = backend, backend.device, backend.xp
        self.n_nodes = backend.n_nodes

    @cached_property
    def components(self) -> Array:
        """The lowest id in each node's component."""
        xp = self.xp
        roots = xp.arange(self.n_nodes, dtype=np.int32)
        u, v = self.backend.edges()
        while len(u):
            xp.minimum.at(roots, xp.maximum(u, v), xp.minimum(u, v))
            while not bool(xp.array_equal(higher := roots[roots], roots)):
                roots = higher
            apart = roots[u] != roots[v]
            u, v = roots[u[apart]], roots[v[apart]]
        return roots

    def component_sums(self, values: Array | None = None) -> Array:
        """For each node, the sum of `values` (1 by default) over its component."""
        return self.device.count(self.components, self.n_nodes, values)[self.components]

    def linked_nodes(self) -> Array:
        return self.xp.arange(self.backend.nodes_above(0), dtype=np.int32)

    def hops(self, sources: Array) -> Array:
        """A float64 row of hops for each source, with 0 where there is no path."""
        rows = self.xp.zeros((len(sources), self.n_nodes))
        for block in self._blocks(len(sources)):
            rows[block] = self._search(sources[block])[0].T
        return rows

    def distances(self) -> "PairFunction":
        """Prepare hops at pairs, with 0 where there is no path."""

        def values(u: Array, v: Array) -> Array:
            result = self.xp.zeros(len(u))
            places, sources, targets = self.shared_ends(u, v)
            is_first = self.device.run_starts(sources)
            distinct, numbers = sources[is_first], self.xp.cumsum(is_first) - 1
            starts = [*self.device.download(self.xp.flatnonzero(is_first)).tolist(), len(sources)]

            def fill(block: slice) -> None:
                pairs = slice(starts[block.start], starts[block.stop])
                rows = self.hops(distinct[block])
                result[places[pairs]] = rows[numbers[pairs] - block.start, targets[pairs]]

            self.device.map(fill, self._blocks(len(distinct)), "distances")
            return result

        return values

    def shared_ends(self, u: Array, v: Array) -> tuple[Array, Array, Array]:
        """The places, sources and targets of the pairs that a path joins, in order of source.

        A pair's source is the end that more pairs share, so that few searches serve them all.
        """
        xp, count = self.xp, self.device.count
        places = xp.flatnonzero((u != v) & (self.components[u] == self.components[v]))
        u, v = u[places], v[places]
        uses = count(u, self.n_nodes) + count(v, self.n_nodes)
        swap = uses[v] > uses[u]
        sources, targets = xp.where(swap, v, u), xp.where(swap, u, v)
        order = xp.argsort(sources)
        return places[order], sources[order], targets[order]

    def hop_sums(self, sources: Array | None, inverse: bool) -> Array:
        """For each node, the sum of its hops, or of their inverses, from distinct sources.

        None stands for every node.
        """
        sources = self.linked_nodes() if sources is None else sources

        def sums(block: slice) -> Array:
            hops = self._search(sources[block])[0]
            return (ratio(self.xp, 1.0, hops) if inverse else hops).sum(axis=1)

        return self.summed(sums, self._blocks(len(sources)), "distances")

    def dependencies(self, sources: Array | None) -> Array:
        """For each node, its shares of the shortest paths from distinct sources to all targets.

        None stands for every node. Path counts that overflow give values that are not finite.
        """
        xp, sources = self.xp, self.linked_nodes() if sources is None else sources

        def sums(block: slice) -> Array:
            with np.errstate(all="ignore"):
                hops, paths = self._search(sources[block])
                shares = xp.zeros_like(paths)
                for level in range(int(hops.max()), 1, -1):
                    onward = self.backend.times(xp.where(hops == level, (1 + shares) / paths, 0.0))
                    shares = xp.where(hops == level - 1, paths * onward, shares)
            return shares.sum(axis=1)

        return self.summed(sums, self._blocks(len(sources)), "betweenness")

    def cores(self) -> Array:
        """Each node's core number, found by peeling off all that is below it."""
        xp, left = self.xp, self.backend.degrees.copy()
        cores, core = xp.zeros(self.n_nodes), 0.0
        while self.n_nodes and (least := float(left.min())) < np.inf:
            core = max(core, least)
            peeled = left <= core
            cores = xp.where(peeled, core, cores)
            lost = self.backend.neighbour_sums(peeled.astype(np.float64))
            left = xp.where(peeled, np.inf, left - lost)
        return cores

    def triangles(self) -> Array:
        return self.backend.triangles()

    def eigenvector_guess(self) -> Array:
        """Where the search for the leading eigenvector starts. It is positive on its support."""
        return self.xp.ones(self.n_nodes)

    def pagerank_guess(self, damping: float) -> Array:
        """Where the search for PageRank starts."""
        return self.xp.full(self.n_nodes, 1 / self.n_nodes)

    def summed(self, task: Callable[[Item], Array], items: Sequence[Item], label: str) -> Array:
        """The sum of the tasks' node arrays, added in order however the threads interleave."""
        total, lock, added = self.xp.zeros(self.n_nodes), threading.Lock(), 0
        waiting: dict[int, Array] = {}

        def run(number: int) -> None:
            nonlocal total, added
            waiting[number] = task(items[number])
            with lock:
                while added in waiting:
                    total += waiting.pop(added)
                    added += 1

        self.device.map(run, range(len(items)), label)
        return total

    def _blocks(self, n_sources: int) -> list[slice]:
        # Not `task_budget`, which would make the order of a sum depend on the thread count.
        fitting = self.device.budget() // 16 // (8 * ARRAYS_PER_BLOCK * max(1, self.n_nodes))
        return self.device.blocks(n_sources, min(fitting, MAX_BLOCK_SOURCES))

    def _search(self, sources: Array) -> tuple[Array, Array]:
        """Hops and counts of shortest paths, with a column for each source."""
        xp = self.xp
        hops, paths = xp.zeros((2, self.n_nodes, len(sources)))
        paths[sources, xp.arange(len(sources))] = ONE_PATH
        frontier, level = paths, 0
        while bool((frontier := xp.where(paths > 0, 0.0, self.backend.times(frontier))).any()):
            level += 1
            hops += level * (frontier > 0)
            paths += frontier
        return hops, paths
