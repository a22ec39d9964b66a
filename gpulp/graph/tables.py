"""Rows of two labels as users pass them, and results in the matching form."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gpulp.backends import CPU, Array, Device, device_holding
from gpulp.errors import InputError, shown
from gpulp.graph import columns
from gpulp.graph.frames import from_frame
from gpulp.graph.pairs import Pairs as Pairs


class TensorPairs(Pairs):
    """Pairs from a PyTorch tensor on a GPU, where their results stay."""

    def result(self, values: Array, names: Sequence[str], single: bool) -> Any:
        with self.home.activate():
            return sys.modules["torch"].from_dlpack(super().result(values, names, single))


def read_pairs(rows: Any, what: str, source: Hashable = None, target: Hashable = None) -> Pairs:
    """Check and split `rows`, which errors call `what`."""
    is_plain = isinstance(rows, list | np.ndarray | Pairs)
    if not is_plain and (pairs := from_frame(rows, source, target, what)) is not None:
        return pairs
    if source is not None or target is not None:
        raise InputError(f"source= and target= name columns of a frame, and {what} is not a frame")
    if isinstance(rows, Pairs):
        return rows
    if isinstance(rows, list):
        return _from_list(rows, what)
    if columns.is_array(array := columns.as_array(rows)):
        pairs = _from_array(array, what)
        is_gpu_tensor = array is not rows and pairs.home is not CPU
        return TensorPairs(pairs.first, pairs.second, pairs.home) if is_gpu_tensor else pairs
    if (
        isinstance(rows, str | bytes | dict)
        or hasattr(rows, "nnz")
        or not hasattr(rows, "__iter__")
    ):
        remedy = "; read a file with gpulp.read_graph" if what == "edges" and _is_path(rows) else ""
        raise InputError(
            f"{what} must be rows of two labels (an (m, 2) array, a frame or an iterable of "
            f"pairs), not a {type(rows).__name__}{remedy}"
        )
    return _from_list(list(rows), what)


def _is_path(value: object) -> bool:
    return isinstance(value, str) or hasattr(value, "__fspath__")


def _from_array(array: Array, what: str) -> Pairs:
    home: Device = CPU
    if type(array) is not np.ndarray:
        if isinstance(array, np.ndarray) and np.ma.is_masked(array):
            raise InputError(f"{what} has masked values; drop the rows that lack a label")
        home = device_holding(array)
        array = np.asarray(array) if home is CPU else array
    if array.shape == (0,):
        array = array.reshape(0, 2)
    if array.ndim == 1 and array.dtype.kind in "OV":
        return _from_list(array.tolist(), what)
    if array.ndim != 2 or array.shape[1] != 2:
        raise InputError(f"{what} must have shape (m, 2), not {array.shape}{_remedy(array.shape)}")
    return Pairs(columns.from_array(array[:, 0], what), columns.from_array(array[:, 1], what), home)


def _remedy(shape: tuple[int, ...]) -> str:
    match shape:
        case (2,):
            return "; for one pair, pass [(u, v)]"
        case (2, _):
            return "; transpose it with .T"
        case (rows, width) if rows == width:
            return "; for an adjacency matrix, pass scipy.sparse.csr_array(matrix)"
        case (_, width) if width > 2:
            return "; keep the two columns of labels, as in array[:, :2]"
    return ""


def _from_list(rows: list[Any], what: str) -> Pairs:
    kinds = set(map(type, rows))
    if not (kinds <= {tuple, list} and set(map(len, rows)) <= {2}):
        rows = [_checked_row(row, number, len(rows), what) for number, row in enumerate(rows)]
    return Pairs(
        columns.from_list([row[0] for row in rows], what),
        columns.from_list([row[1] for row in rows], what),
    )


def _checked_row(row: Any, number: int, n_rows: int, what: str) -> Sequence[Any]:
    is_label = isinstance(row, str | bytes | dict) or not hasattr(row, "__iter__")
    if not is_label and len(pair := row.tolist() if hasattr(row, "tolist") else tuple(row)) == 2:
        return pair
    remedy = "; keep only the two labels of each row"
    if is_label:
        remedy = "; for one pair, pass [(u, v)]"
    elif n_rows == 2:
        remedy = "; for two columns, pass zip(sources, targets)"
    raise InputError(f"{what} row {number}: {shown(row)} is not a pair of labels{remedy}")
