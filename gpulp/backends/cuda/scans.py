"""The rows of a similarity through rows.cu."""

from typing import TYPE_CHECKING

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cuda.sources import BLOCK
from gpulp.backends.ranking import Cut, Entries
from gpulp.backends.scans import Candidates, OverlapScan

if TYPE_CHECKING:
    from gpulp.backends.cuda.backend import CudaBackend

# A leader for each thread, the bar and a count.
SHARED_BYTES = 16 * (BLOCK + 2)
# Two floats and an id for each node.
SCRATCH_PER_NODE = 20


class CudaOverlapScan(OverlapScan):
    backend: "CudaBackend"

    def entries(self, sources: Array, candidates: Candidates) -> Entries:
        return self.contenders(sources, candidates, Cut(k=0))

    def contenders(self, sources: Array, candidates: Candidates, cut: Cut) -> Entries:
        xp, backend, n_nodes = self.xp, self.backend, self.backend.n_nodes
        room = int(xp.minimum(self.costs[sources], n_nodes).sum())
        out = Entries(xp.empty(room, np.int32), xp.empty(room, np.int32), xp.empty(room))
        blocks = backend.blocks_with_scratch(len(sources), 2 * SCRATCH_PER_NODE * n_nodes)
        counters = xp.zeros(2, np.int32)
        excluded, roles, once = candidates
        backend.device.launch(
            "rows",
            blocks,
            *backend.route_arguments(self.route),
            *(n_nodes, self.route.target_sizes, backend.coefficients(self.route.normaliser)),
            *(excluded, len(excluded), roles, len(roles), int(once)),
            *(xp.ascontiguousarray(sources), len(sources), cut.k, cut.floor, cut.floor_source),
            *(counters, xp.zeros((blocks, 2, n_nodes)), xp.empty((blocks, n_nodes), np.int32)),
            *out,
            shared_bytes=SHARED_BYTES,
        )
        return out.take(slice(int(counters[1])))
