"""The backend whose operations are Numba kernels."""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpulp.backends.adjacency import Array, Links
from gpulp.backends.backend import Backend, PairFunction
from gpulp.backends.cpu import futures, overlaps, products, sieve, walks
from gpulp.backends.cpu.folding import fold
from gpulp.backends.cpu.hub_bits import HubBits
from gpulp.backends.cpu.jit import Rows, first_from, kernel, row
from gpulp.backends.device import Device
from gpulp.backends.normaliser import PLAIN, Similarity
from gpulp.backends.scans import Scan
from gpulp.backends.searches import Searches


class CpuBackend(Backend):
    def __init__(self, device: Device, links: Links) -> None:
        super().__init__(device, links)
        self.rows = Rows(self.adjacency.indptr, self.adjacency.indices.view(np.uint32))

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

    def times(self, block: Array, first: int = 0) -> Array:
        rows = self.rows._replace(indptr=self.rows.indptr[first:])
        return products.times(rows, self.weights, block)

    def product(self, matrix: Any, block: Array, first: int = 0) -> Array:
        indptr, indices = (a.astype(np.int32, copy=False) for a in (matrix.indptr, matrix.indices))
        return products.times(Rows(indptr[first:], indices.view(np.uint32)), matrix.data, block)

    def similarity_columns(self, similarity: Similarity, sources: Array) -> Array:
        weight = self.weight_or_ones(similarity.weight)
        return products.similarity_columns(self.rows, weight, similarity.normaliser, sources)

    def slot_counter(self, levels: Array) -> Callable[[Array], Array]:
        from gpulp.backends.cpu import counting

        return counting.Levels.of(levels).slots

    def linked(self, u: Array, v: Array) -> Array:
        found = np.empty(len(u), bool)
        parts, rows = self.device.blocks(len(u)), (self.rows, self.reversed.rows)
        self.device.map(lambda part: _linked(*rows, u[part], v[part], found[part]), parts)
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
def _linked(outgoing: Rows, incoming: Rows, u: Array, v: Array, found: Array) -> None:
    for i in range(len(u)):
        shorter = row(outgoing, u[i]) if u[i] > v[i] else row(incoming, v[i])
        other = min(u[i], v[i])
        place = first_from(shorter, other)
        found[i] = place < len(shorter) and shorter[place] == other
