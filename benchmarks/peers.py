"""The same jobs as users write them today, each in its fastest form."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse as sp

THREADS = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()


def in_blocks(task, items, size):
    """Run a SciPy expression over blocks of an array, on as many threads as gpulp has."""
    if len(items) <= size:
        return [task(items)]
    with ThreadPoolExecutor(THREADS) as pool:
        return list(pool.map(task, (items[i : i + size] for i in range(0, len(items), size))))


def degrees(matrix):
    return np.diff(matrix.indptr).astype(np.float64)


def weights(matrix, index):
    """The weight of a common neighbour under `aa` or `ra`, and 1 under any other index."""
    d = np.maximum(degrees(matrix), 2)
    return 1 / np.log(d) if index == "aa" else 1 / d if index == "ra" else np.ones(len(d))


def weighted(matrix, weight):
    """A·W."""
    return sp.csr_array((weight[matrix.indices], matrix.indices, matrix.indptr), matrix.shape)


def similarity_rows(matrix, left, index, sources):
    """The sources' rows of a local index with a zero diagonal, where `left` is A·W."""
    rows = left[sources] @ matrix
    d, u, v, c = degrees(matrix), np.repeat(sources, np.diff(rows.indptr)), rows.indices, rows.data
    if index == "lhn":
        c /= d[u] * d[v]
    elif index == "hdi":
        c /= np.maximum(d[u], d[v])
    elif index == "jaccard":
        c /= d[u] + d[v] - c
    c[u == v] = 0
    return rows


def to_graphblas(matrix):
    import graphblas

    return graphblas.io.from_scipy_sparse(matrix)


class Masked:
    """python-graphblas products masked by a list of pairs."""

    def __init__(self, pairs, n_nodes):
        self.u, self.v = np.ascontiguousarray(pairs.T).astype(np.uint64)
        self.n_nodes = n_nodes

    def mask(self):
        import graphblas

        size = self.n_nodes
        return graphblas.Matrix.from_coo(self.u, self.v, True, nrows=size, ncols=size).S

    def values(self, product):
        """The product's entries in the order of the pairs. The peer is not charged for this."""
        rows, columns, values = product.to_coo()
        keys, wanted = rows << 32 | columns, self.u << 32 | self.v
        if not len(keys):
            return np.zeros(len(wanted))
        places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
        return values[places] * (keys[places] == wanted) * (self.u != self.v)
