"""The backend whose operations are CUDA kernels. This side bins and orders the work for them."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import Backend, PairFunction
from gpulp.backends.cuda.scans import CudaOverlapScan
from gpulp.backends.cuda.searches import CudaSearches
from gpulp.backends.cuda.sources import BLOCK
from gpulp.backends.normaliser import Normaliser, Similarity
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cuda.device import CudaDevice

# The longest rows that one thread and one warp take, as the shorter row of a pair.
THREAD_ROW = 16
WARP_ROW = 2048
PAIRS_PER_BLOCK = 64
# 32 KiB of shared memory for a hub's row, within the 48 KiB that every GPU allows.
HUB_WORDS = 8192

# Rows longer than this are split over a block when paths are spread.
SPLIT_ROW = 256
# The most two-step paths that one warp walks.
WARP_PATHS = 8192.0
# A source's pairs are cut into items of about this many steps.
ITEM_STEPS = 1 << 20
# About this many steps go into a launch, so that Ctrl-C and the progress bar get their turn.
LAUNCH_STEPS = 1 << 34
BLOCKS_PER_MULTIPROCESSOR = 4


class CudaBackend(Backend):
    device: "CudaDevice"

    @cached_property
    def searches(self) -> CudaSearches:
        return CudaSearches(self)

    def row_overlaps(self, similarities: Sequence[Similarity]) -> PairFunction:
        xp, launch = self.xp, self.device.launch
        weights, chosen = self.weight_table(similarities)
        width = 1 if weights.shape[1] == 1 else 4
        padded = xp.concatenate([weights, xp.zeros((self.n_nodes, -weights.shape[1] % width))], 1)
        tables = [padded[:, k : k + width].copy() for k in range(0, padded.shape[1], width)]
        n_long, n_longest = self.nodes_above(THREAD_ROW), self.nodes_above(WARP_ROW)
        n_words = min(HUB_WORDS, -(-self.n_nodes // 32))

        def values(u: Array, v: Array) -> Array:
            hubs, others = xp.minimum(u, v), xp.maximum(u, v)
            heavy = xp.flatnonzero((others < n_long) & (hubs != others))
            heaviest = others[heavy] < n_longest
            by_block, by_warp = heavy[heaviest], heavy[~heaviest]
            by_warp = by_warp[xp.argsort(hubs[by_warp])]
            sums = xp.zeros((len(tables), len(u), width))
            for table, out in zip(tables, sums, strict=True):
                given = (
                    *self.adjacency,
                    self.weights,
                    int(similarities[0].minima),
                    table,
                    hubs,
                    others,
                )
                launch(
                    f"thread_overlaps<{width}>", -(-len(u) // BLOCK), *given, len(u), n_long, out
                )
                launch(
                    f"warp_overlaps<{width}>",
                    -(-len(by_warp) // PAIRS_PER_BLOCK),
                    *(*given, by_warp, len(by_warp), PAIRS_PER_BLOCK, n_words, out),
                    shared_bytes=4 * n_words,
                )
                launch(f"block_overlaps<{width}>", len(by_block), *given, by_block, out)
            joined = sums[0] if len(tables) == 1 else xp.concatenate(list(sums), axis=1)
            return self.normalised(similarities, chosen, joined, u, v)

        return values

    def walks(self, weight: Array | None, two: float, three: float) -> PairFunction:
        def prepare(near: Route[Any], far: Route[Any]) -> PairFunction:
            costs, arguments = far.graph.row_lengths, (float(two), float(three))
            return self._by_source("walks", 1, near, far, costs, arguments)

        return self._from_costlier_end(Route(self, Similarity(weight)), prepare)

    def futures(self, similarity: Similarity) -> PairFunction:
        kernel = "futures<true>" if similarity.normaliser.overlap else "futures<false>"

        def prepare(near: Route[Any], far: Route[Any]) -> PairFunction:
            arguments = (self.coefficients(near.normaliser), far.costs, WARP_PATHS)
            return self._by_source(kernel, 3, near, far, far.costs, arguments)

        return self._from_costlier_end(Route(self, similarity), prepare)

    def overlap_scan(self, similarity: Similarity) -> CudaOverlapScan:
        return CudaOverlapScan(self, similarity)

    def route_arguments(self, route: Route[Any]) -> tuple[Any, ...]:
        """ROUTE_PARAMETERS in common.cuh. CuPy passes None as a null pointer."""
        legs = (route.graph, route.first, route.second)
        arrays = (array for leg in legs for array in (*leg.adjacency, leg.weights))
        return *arrays, route.weight, route.source_sizes, self._n_split, int(route.minima)

    @cached_property
    def _n_split(self) -> int:
        return self.nodes_above(SPLIT_ROW)

    def coefficients(self, normaliser: Normaliser) -> Array:
        return self.device.upload(np.array(normaliser, np.float64))

    def blocks_with_scratch(self, n_items: int, bytes_per_block: int) -> int:
        """How many blocks to launch: enough to fill the GPU, if their scratch fits the budget."""
        fitting = max(1, self.device.task_budget() // max(1, bytes_per_block))
        return min(n_items, fitting, BLOCKS_PER_MULTIPROCESSOR * self.device.multiprocessors)

    def _from_costlier_end(
        self, route: Route[Any], prepare: Callable[[Route[Any], Route[Any]], PairFunction]
    ) -> PairFunction:
        """A pair function from one that spreads the first ends along the first of two routes."""
        xp, back = self.xp, route.reversed
        forward, backward = prepare(route, back), prepare(back, route)

        def values(u: Array, v: Array) -> Array:
            swap = back.costs[v] > route.costs[u]
            if not self.is_directed:
                return forward(xp.where(swap, v, u), xp.where(swap, u, v))
            # A node paired with itself costs nothing and scores 0.
            return forward(u, xp.where(swap, u, v)) + backward(v, xp.where(swap, u, v))

        return values

    def _by_source(
        self,
        kernel: str,
        arrays: int,
        near: Route[Any],
        far: Route[Any],
        walk_costs: Array,
        arguments: tuple[Any, ...],
    ) -> PairFunction:
        """Prepare a kernel that spreads each pair's first end, using `arrays` dense arrays."""
        xp, device, paths = self.xp, self.device, near.costs
        routes = (*self.route_arguments(near), *self.route_arguments(far), self.n_nodes)

        def values(u: Array, v: Array) -> Array:
            result = xp.zeros(len(u))
            places = xp.flatnonzero(u != v)
            if not len(places):
                return result
            sources, targets = u[places], v[places]
            order = xp.argsort(sources)
            sources, targets, places = sources[order], targets[order], places[order]
            new_source = device.run_starts(sources)
            spent = xp.cumsum(1 + walk_costs[targets] + new_source * paths[sources])
            starts = xp.flatnonzero(new_source | device.run_starts(spent // ITEM_STEPS))
            launches = device.download(
                xp.flatnonzero(device.run_starts(spent[starts] // LAUNCH_STEPS))
            )
            cuts = [*launches.tolist(), len(starts)]
            starts = xp.concatenate([starts, xp.full(1, len(places), np.int64)])
            blocks = self.blocks_with_scratch(cuts[-1], 8 * arrays * self.n_nodes)
            scratch, out = xp.zeros((blocks, arrays, self.n_nodes)), xp.empty(len(places))

            def launch(number: int) -> None:
                first, stop = cuts[number : number + 2]
                counter = xp.zeros(1, np.int32)
                work = (sources, targets, starts[first:], stop - first, counter, scratch, out)
                device.launch(kernel, blocks, *routes, *work, *arguments)
                int(counter[0])  # Waits for the kernel.

            device.map(launch, range(len(launches)), "scoring")
            result[places] = out
            return result

        return values
