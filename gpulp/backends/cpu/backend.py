"""The backend whose operations are Numba kernels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from gpulp.backends.adjacency import Adjacency, Array
from gpulp.backends.backend import Backend, PairFunction
from gpulp.backends.cpu import futures, overlaps, sieve, walks
from gpulp.backends.cpu.folding import fold
from gpulp.backends.cpu.hub_bits import HubBits
from gpulp.backends.cpu.jit import Rows, first_from, kernel, row
from gpulp.backends.device import Device
from gpulp.backends.normaliser import PLAIN, Similarity
from gpulp.backends.scans import Scan
from gpulp.backends.searches import Searches


class CpuBackend(Backend):
    def __init__(self, device: Device, adjacency: Adjacency) -> None:
        super().__init__(device, adjacency)
        self.rows = Rows(adjacency.indptr, adjacency.indices.view(np.uint32))

    @cached_property
    def searches(self) -> Searches:
        from gpulp.backends.cpu.searches import CpuSearches

        return CpuSearches(self)

    @cached_property
    def signatures(self) -> Array:
        return sieve.signatures(self.device, self.rows)

    @cached_property
    def hub_bits(self) -> HubBits:
        return HubBits.of(self.rows)

    def neighbour_sums(self, values: Array) -> Array:
        # Unlike the sparse product, this needs no float64 copy of the graph.
        sums = np.empty(self.n_nodes)
        _neighbour_sums(self.rows, values, sums)
        return sums

    def linked(self, u: Array, v: Array) -> Array:
        found = np.empty(len(u), bool)
        parts = self.device.blocks(len(u))
        self.device.map(lambda part: _linked(self.rows, u[part], v[part], found[part]), parts)
        return found

    def overlaps(self, similarities: Sequence[Similarity]) -> PairFunction:
        return overlaps.prepare(self, self.rows, lambda: self.signatures, similarities)

    def overlap_scan(self, similarity: Similarity) -> Scan:
        from gpulp.backends.cpu.scans import CpuOverlapScan

        return CpuOverlapScan(self, similarity)

    def walks(self, weight: Array | None, two: float, three: float) -> PairFunction:
        folded = fold(self, self.rows, by_degree=False)
        return walks.prepare(self, *folded, self.weight_or_ones(weight), two, three)

    def futures(self, similarity: Similarity) -> PairFunction:
        folded = fold(self, self.rows, by_degree=similarity.normaliser != PLAIN)
        return futures.prepare(self, *folded, similarity)


@kernel
def _neighbour_sums(rows: Rows, values: Array, sums: Array) -> None:
    for node in range(len(sums)):
        total = 0.0
        for neighbour in row(rows, node):
            total += values[neighbour]
        sums[node] = total


@kernel
def _linked(rows: Rows, u: Array, v: Array, found: Array) -> None:
    for i in range(len(u)):
        shorter, other = row(rows, max(u[i], v[i])), min(u[i], v[i])
        place = first_from(shorter, other)
        found[i] = place < len(shorter) and shorter[place] == other
