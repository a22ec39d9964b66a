"""Searches through a graph on a GPU: by cuGraph where it can be trusted, or else by our kernels."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cuda import cugraph
from gpulp.backends.cuda.sources import WARPS
from gpulp.backends.kernel_searches import FAR, HUBS, KernelSearches
from gpulp.backends.searches import ONE_PATH

if TYPE_CHECKING:
    from gpulp.backends.cuda.backend import CudaBackend
    from gpulp.backends.cuda.device import CudaDevice

# As in sweeps.cu.
SWEEP_SOURCES = 64
# A block's scratch for each node, in sweeps.cu and in brandes.cu; and a warp's in meetings.cu.
BLOCK_BYTES, WARP_BYTES = 28, 8
# A launch's items search about this many entries, so that Ctrl-C and the progress bar get a turn.
LAUNCH_ENTRIES = 1 << 31
# How far cuGraph's betweenness may be from its checksum in any component, relatively.
CHECKSUM_TOLERANCE = 1e-11


class CudaSearches(KernelSearches):
    backend: "CudaBackend"
    device: "CudaDevice"
    sweep_width = SWEEP_SOURCES
    task_steps = 1 << 32

    def from_library(self, compute: Callable[..., Array | None], *arguments: Any) -> Array | None:
        """What a function of the `cugraph` module gives, or None where it has no answer."""
        if not self.use_library or not len(self.backend.adjacency.indices):
            return None
        return cugraph.attempt(self.backend, compute, *arguments)

    def cores(self) -> Array:
        found = self.from_library(cugraph.cores)
        return super().cores() if found is None else found

    def triangles(self) -> Array:
        found = self.from_library(cugraph.triangles)
        return super().triangles() if found is None else found

    def eigenvector_guess(self) -> Array:
        found = self.from_library(cugraph.eigenvector)
        return super().eigenvector_guess() if found is None else found

    def pagerank_guess(self, damping: float) -> Array:
        found = self.from_library(cugraph.pagerank, damping)
        return super().pagerank_guess(damping) if found is None else found

    def dependencies(self, sources: Array | None) -> Array:
        found = self.from_library(cugraph.dependencies, sources)
        if found is not None and self._adds_up(found, sources):
            return found
        xp, sources, sums = self.xp, self.or_all(sources), self.xp.zeros(self.n_nodes)
        blocks = self._blocks_for(len(sources))
        scratch = xp.zeros((blocks, 2, self.n_nodes)), xp.zeros((blocks, 3, self.n_nodes), np.int32)
        arguments = (sources, *scratch, ONE_PATH, sums)
        self._run("add_dependencies", blocks, len(sources), "betweenness", arguments)
        return sums

    def _adds_up(self, dependencies: Array, sources: Array | None) -> bool:
        """Whether each path has handed out hops - 1 in all, which fails if path counts overflow.

        Components are judged apart, so that a large one cannot hide the error of a small one.
        """
        hops, arrivals = self.hops_and_arrivals(sources)
        expected = self.component_sums(hops - arrivals)
        error = abs(self.component_sums(dependencies) - expected)
        return bool(((error <= CHECKSUM_TOLERANCE * expected) & (dependencies >= 0)).all())

    def swept(self, sources: Array, inverse: bool, counting: bool) -> Array:
        sums = self.xp.zeros((1 + counting, self.n_nodes))
        self._sweep("add_hops", sources, "distances", int(inverse), int(counting), sums)
        return sums

    def write_hops(self, sources: Array, out: Array, by_node: bool, deepest: int) -> None:
        kernel = "write_hops<Byte>" if out.dtype == np.uint8 else "write_hops<double>"
        strides = (1, len(sources)) if by_node else (self.n_nodes, 1)
        self._sweep(kernel, self.xp.ascontiguousarray(sources), None, deepest, *strides, out)

    def source_blocks(self, n_sources: int) -> list[slice]:
        return self.device.blocks(n_sources, SWEEP_SOURCES * self._blocks_for(n_sources))

    def hops_to(self, sources: Array, numbers: Array, targets: Array) -> Array:
        xp = self.xp
        firsts = xp.arange(0, len(sources) + SWEEP_SOURCES, SWEEP_SOURCES, dtype=np.int32)
        hops, chain = xp.zeros(len(targets)), xp.empty_like(targets)
        starts = xp.searchsorted(numbers, firsts)
        self._sweep("find_targets", sources, None, starts, numbers, targets, chain, hops)
        return hops

    def meet(self, u: Array, v: Array, out: Array) -> int:
        xp, tables = self.xp, self.hub_tables
        block_bytes = WARPS * WARP_BYTES * self.n_nodes
        blocks = self.backend.blocks_with_scratch(-(-len(u) // WARPS), block_bytes)
        warps = min(len(u), WARPS * blocks)
        marks, queues = (make((warps, self.n_nodes), np.int32) for make in (xp.zeros, xp.empty))
        both_ways = (*self.backend.adjacency, *self.backend.reversed.adjacency)
        graph = (*both_ways, self.n_nodes, self.components)
        hubs, steps = (*tables, HUBS if len(tables[0]) else 0, FAR), xp.zeros(1)
        work = (u, v, len(u), warps, marks, queues, steps, out)
        self.device.launch("meet", blocks, *graph, *hubs, *work, shared_bytes=4 * WARPS)
        return int(steps[0])

    def _blocks_for(self, n_items: int) -> int:
        return self.backend.blocks_with_scratch(max(1, n_items), BLOCK_BYTES * self.n_nodes)

    def _sweep(self, kernel: str, sources: Array, label: str | None, *sink: Any) -> None:
        n_items = -(-len(sources) // SWEEP_SOURCES)
        blocks = self._blocks_for(n_items)
        words = self.xp.empty((blocks, 2, self.n_nodes), np.uint64)
        ints = self.xp.empty((blocks, 3, self.n_nodes), np.int32)
        self._run(kernel, blocks, n_items, label, (sources, len(sources), words, ints, *sink))

    def _run(
        self, kernel: str, blocks: int, n_items: int, label: str | None, arguments: tuple[Any, ...]
    ) -> None:
        """Launch a kernel whose blocks take items from a counter, each of which is one search."""
        adjacency = self.backend.adjacency
        rounds = max(1, LAUNCH_ENTRIES // (blocks * max(1, len(adjacency.indices))))

        def launch(items: slice) -> None:
            counter = self.xp.full(1, items.start, np.int32)
            given = (*adjacency, self.n_nodes, counter, items.stop, *arguments)
            self.device.launch(kernel, blocks, *given, shared_bytes=4)
            int(counter[0])  # Waits for the kernel.

        self.device.map(launch, self.device.blocks(n_items, rounds * blocks), label)
