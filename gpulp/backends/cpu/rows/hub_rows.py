"""The first rows of a weighted graph by falling weight, so that a walk along one can stop early."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows
from gpulp.backends.cpu.rows.hub_bits import HUBS
from gpulp.stopping import checkpoint


class HubRows(NamedTuple):
    """Entries in the places that the graph's own rows take. Equal weights go by rising id."""

    nodes: Array
    values: Array
    keys: Array  # integers that rise as the weights fall

    @staticmethod
    def of(rows: Rows, n_hubs: int = HUBS) -> "HubRows":
        assert rows.values is not None
        starts = rows.indptr[: n_hubs + 1]
        keys, order = -rows.values[: starts[-1]].view(np.int64), np.empty(starts[-1], np.int64)
        for start, stop in pairwise(starts):
            checkpoint()
            order[start:stop] = start + np.argsort(keys[start:stop], kind="stable")
        return HubRows(rows.indices[order], rows.values[order], keys[order])
