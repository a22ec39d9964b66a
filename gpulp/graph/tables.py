"""Rows of two labels as users pass them, and results in the matching form."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from gpulp.backends import Array, Device, device_holding
from gpulp.backends.cpu.device import CPU
from gpulp.errors import InputError, closest, shown
from gpulp.graph import columns
from gpulp.graph.columns import Column


class Pairs:
    """Two columns of labels. Results for them are arrays on the device that they came from."""

    def __init__(self, first: Column, second: Column, home: Device = CPU) -> None:
        self.first, self.second, self.home = first, second, home

    def __len__(self) -> int:
        return len(self.first)

    def result(self, values: Array, names: Sequence[str], single: bool) -> Any:
        """What the user gets back for `values`, which is on `home` with a column for each name."""
        return values[:, 0] if single else values


class PandasPairs(Pairs):
    def __init__(self, frame: Any, source: Hashable, target: Hashable, what: str) -> None:
        places = choose_columns(list(frame.columns), source, target, what)
        super().__init__(*(columns.from_pandas(frame.iloc[:, place], what) for place in places))
        self._index = frame.index

    def result(self, values: Array, names: Sequence[str], single: bool) -> Any:
        import pandas as pd

        if single:
            return pd.Series(values[:, 0], self._index, name=names[0], copy=False)
        return pd.DataFrame(values, self._index, list(names), copy=False)


def read_pairs(rows: Any, what: str, source: Hashable = None, target: Hashable = None) -> Pairs:
    """Check and split `rows`, which errors call `what`."""
    if not isinstance(rows, list | np.ndarray):
        pandas = sys.modules.get("pandas")
        if pandas and isinstance(rows, pandas.DataFrame):
            return PandasPairs(rows, source, target, what)
    if source is not None or target is not None:
        raise InputError(f"source= and target= name columns of a frame, and {what} is not a frame")
    if isinstance(rows, Pairs):
        return rows
    if isinstance(rows, list):
        return _from_list(rows, what)
    if columns.is_array(rows):
        return _from_array(rows, what)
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


def choose_columns(
    names: Sequence[Hashable], source: Hashable, target: Hashable, what: str
) -> tuple[int, int]:
    """The places of the two columns of labels: as named, or "source" and "target", or the first."""
    if len(names) < 2:
        raise InputError(f"{what} has {len(names)} column(s), and needs two columns of labels")
    if source is None and target is None:
        folded = [str(name).strip().lower() for name in names]
        if folded.count("source") == folded.count("target") == 1:
            return folded.index("source"), folded.index("target")
        return 0, 1
    if (source is None or target is None) and len(names) > 2:
        raise InputError(f"{what} has {len(names)} columns: give both source= and target=")
    first = 1 - _place(names, target, what) if source is None else _place(names, source, what)
    second = 1 - first if target is None else _place(names, target, what)
    if first == second:
        raise InputError(f"source and target both name the column {shown(source)}")
    return first, second


def _place(names: Sequence[Hashable], name: Hashable, what: str) -> int:
    if names.count(name) > 1:
        raise InputError(f"{what} has more than one column named {shown(name)}")
    if name not in names:
        hint = closest(str(name), map(str, names))
        raise InputError(f"{what} has no column {shown(name)}{hint}; it has {shown(names, 200)}")
    return names.index(name)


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
    if not is_label and len(pair := row.tolist() if columns.is_array(row) else tuple(row)) == 2:
        return pair
    remedy = "; keep only the two labels of each row"
    if is_label:
        remedy = "; for one pair, pass [(u, v)]"
    elif n_rows == 2:
        remedy = "; for two columns, pass zip(sources, targets)"
    raise InputError(f"{what} row {number}: {shown(row)} is not a pair of labels{remedy}")
