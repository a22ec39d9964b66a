"""The rows of a similarity, selected from and counted by kernels that never store them."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulp.backends.adjacency import Array, key_ends
from gpulp.backends.cpu import threads
from gpulp.backends.cpu.legs import Legs
from gpulp.backends.cpu.rows import best, counting
from gpulp.backends.cpu.rows.finishing import Job
from gpulp.backends.cpu.rows.leaders import Leaders
from gpulp.backends.cpu.sums import untouched_cells
from gpulp.backends.normaliser import Similarity
from gpulp.backends.ranking import Cut, Entries, rounded
from gpulp.backends.routes import Route
from gpulp.backends.scans import Candidates, OverlapScan
from gpulp.backends.tallies import Tally

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# Paths in one task: a fraction of a second, for the sake of Ctrl-C and of an even load.
TASK_PATHS = 1 << 26


class CpuOverlapScan(OverlapScan):
    backend: "CpuBackend"
    route: "Route[Any]"

    def __init__(self, backend: "CpuBackend", similarity: Similarity) -> None:
        super().__init__(backend, similarity)
        self._legs = Legs.of(self.route)
        n_nodes, longest = backend.n_nodes, int(backend.degrees[:1].sum())
        self._spaces = threads.Workspaces(lambda: best.Space.empty(n_nodes, longest))

    def part_cost(self) -> float:
        return TASK_PATHS

    def best(self, sources: Array, candidates: Candidates, cut: Cut) -> Entries:
        k = int(min(cut.k, self.costs[sources].sum(), len(sources) * self.backend.n_nodes))
        _, pairs, scores = self._select(sources, candidates, cut._replace(k=k), k, per_source=False)
        return Entries(*key_ends(pairs), scores)

    def best_of_each(
        self, sources: Array, candidates: Candidates, k: int
    ) -> tuple[Array, Array, Array]:
        lengths = np.minimum(self.costs[sources], k)
        cut, room = Cut(int(lengths.max(initial=0))), int(lengths.sum())
        counts, pairs, scores = self._select(sources, candidates, cut, room, per_source=True)
        return counts, pairs.astype(np.int32), scores

    def _select(
        self, sources: Array, candidates: Candidates, cut: Cut, room: int, per_source: bool
    ) -> tuple[Array, Array, Array]:
        route, graph = self.route, self.backend
        job = Job(
            legs=self._legs,
            hub_bits=route.last.hub_bits,
            peaks=route.second.row_peaks if graph.is_weighted else None,
            least_size=route.least_target_size,
            counted=route.is_counted,
            marked=route.first is graph,
            walkable=not (graph.is_weighted or (graph.is_directed and self._legs.divided)),
            degree_starts=self._degree_starts,
            per_source=per_source,
            **candidates._asdict(),
        )
        pairs, scores = np.empty(room + 1, np.int64), np.empty(room + 1)
        counts, leaders = np.zeros(len(sources), np.int64), Leaders.empty(max(1, cut.k))
        with self._spaces.borrow() as space:
            floor, out = (cut.floor, cut.floor_source), (pairs, scores.view(np.int64), counts)
            size = best.select(job, sources, *floor, space, leaders, *out)
        return counts, pairs[:size], scores[:size]

    def tally(self, u: Array, v: Array) -> Tally:
        backend, device, n_nodes = self.backend, self.device, self.backend.n_nodes
        once, scores = backend.candidates.once, np.zeros(len(u))
        if once:
            u, v = np.maximum(u, v), np.minimum(u, v)
        device.map(
            lambda part: counting.score_pairs(
                self._legs, u[part], v[part], np.zeros(n_nodes, np.uint8), scores[part]
            ),
            device.blocks(len(u), 4096),
        )
        scores = rounded(scores)
        levels = device.distinct(scores)
        job = (self._legs, once, self.costs, counting.Levels.of(levels))
        spaces = threads.Workspaces(
            lambda: (
                np.zeros(n_nodes, np.uint32),
                untouched_cells(n_nodes),
                np.empty(n_nodes + 1, np.uint32),
            )
        )

        def count(part: slice) -> Array:
            counts = np.zeros(2 * len(levels) + 1, np.int64)
            with spaces.borrow() as space:
                counting.count(*job, part.start, part.stop, *space, counts)
            return counts

        parts = self.parts(np.arange(n_nodes))
        return Tally(scores, levels, device.total(count, parts, "ranking non-edges"))

    @cached_property
    def _degree_starts(self) -> Array:
        if not self._legs.divided:
            return np.zeros(0, np.uint32)
        starts = self.device.run_starts(self.backend.degrees)
        return np.flatnonzero(starts).astype(np.uint32)[starts.cumsum() - 1]
