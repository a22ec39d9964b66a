"""The part of `cupyx.scipy.sparse` that gpulp may use, with CuPy's habits."""

import numpy as np
import scipy.sparse

from tests.emulator.arrays import ndarray, to_device, to_host

# Past this many scalar products the result is all zeros, as a large enough one is in CuPy.
PRODUCT_LIMIT = 1_000_000_000


def _wrapped(matrix):
    matrix = scipy.sparse.csr_array(matrix)
    return csr_array(to_device((matrix.data, matrix.indices, matrix.indptr)), matrix.shape)


class csr_array:
    def __init__(self, arrays, shape):
        self.data, self.indices, self.indptr = arrays
        self.shape = shape
        assert all(isinstance(array, ndarray) for array in arrays)
        assert self.indices.dtype == self.indptr.dtype
        if self.data.dtype.kind not in "bf":
            raise ValueError("Only bool, float32, float64 and complex are supported")

    @property
    def _host(self):
        return scipy.sparse.csr_array(to_host((self.data, self.indices, self.indptr)), self.shape)

    @property
    def nnz(self):
        return len(self.data)

    def __getitem__(self, rows):
        assert rows.ndim == 1
        return _wrapped(self._host[to_host(rows)])

    def __add__(self, other):
        return _wrapped(self._host + other._host)

    def __matmul__(self, other):
        if not isinstance(other, csr_array):
            # cuSPARSE writes dense results in column order.
            return to_device(np.asfortranarray(self._host @ to_host(other)))
        left, right = self._host, other._host
        pattern = _ones(left) @ _ones(right)
        pattern.sort_indices()
        if pattern.nnz:
            # Unlike SciPy, CuPy keeps the zeros that a product makes.
            values = (left @ right)[*pattern.tocoo().coords]
            pattern.data = values * (pattern.sum() <= PRODUCT_LIMIT)
        return _wrapped(pattern)

    def multiply(self, other):
        return _wrapped(self._host.multiply(other._host))

    def minimum(self, other):
        return _wrapped(self._host.minimum(other._host))

    def sort_indices(self):
        self._host.sort_indices()

    def toarray(self):
        return to_device(self._host.toarray())

    def tocoo(self):
        entries = self._host.tocoo()
        row, col, data = to_device((entries.row, entries.col, entries.data))
        return type("coo_array", (), {"row": row, "col": col, "data": data})


def _ones(matrix):
    return scipy.sparse.csr_array(
        (np.ones(matrix.nnz), matrix.indices, matrix.indptr), matrix.shape
    )
