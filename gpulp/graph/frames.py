"""Frames of pairs, whose results are frames of the same library."""

import sys
from collections.abc import Hashable, Sequence
from typing import Any

from gpulp.backends import Array, device_holding
from gpulp.errors import InputError
from gpulp.graph import columns
from gpulp.graph.pairs import Pairs, choose_columns, find_column, further_column, weight_name


class IndexedFrame(Pairs):
    """A pandas or cuDF frame. The two libraries share the calls that are made here."""

    def __init__(
        self, library: Any, frame: Any, source: Hashable, target: Hashable, what: str
    ) -> None:
        self._library, self._frame, self._what = library, frame, what
        self._ends = choose_columns(list(frame.columns), source, target, what)
        first, second = (columns.from_any(frame.iloc[:, place], what) for place in self._ends)
        super().__init__(first, second, device_holding(first))

    def result(self, values: Array, names: Sequence[str], single: bool) -> Any:
        index = self._frame.index
        if single:
            return self._library.Series(values[:, 0], index=index, name=names[0], copy=False)
        # cuDF has no `copy` here, and it is only pandas that would copy.
        options = {"copy": False} if self._library.__name__ == "pandas" else {}
        return self._library.DataFrame(values, index=index, columns=list(names), **options)

    def attribute(self, name: Hashable, option: str) -> Any:
        place = find_column(list(self._frame.columns), name, self._what)
        return self._frame.iloc[:, further_column(place, self._ends, name, option)]

    def own_weights(self, option: str) -> Any:
        return self.attribute(weight_name(list(self._frame.columns), option), option)


class ColumnarFrame(Pairs):
    """A Polars frame or an Arrow table, through Narwhals."""

    def __init__(self, frame: Any, source: Hashable, target: Hashable, what: str) -> None:
        self._frame, self._what = frame, what
        self._ends = choose_columns(frame.columns, source, target, what)
        super().__init__(*(columns.from_any(frame[:, at].to_native(), what) for at in self._ends))

    def result(self, values: Array, names: Sequence[str], single: bool) -> Any:
        import narwhals

        if len(set(names)) < len(names):
            raise InputError("an index is asked for twice, and this kind of frame cannot hold both")
        by_name = dict(zip(names, values.T, strict=True))
        frame = narwhals.from_dict(by_name, backend=self._frame.implementation)
        return (frame[:, 0] if single else frame).to_native()

    def attribute(self, name: Hashable, option: str) -> Any:
        place = find_column(self._frame.columns, name, self._what)
        return self._frame[:, further_column(place, self._ends, name, option)].to_native()

    def own_weights(self, option: str) -> Any:
        return self.attribute(weight_name(list(self._frame.columns), option), option)


def from_frame(rows: Any, source: Hashable, target: Hashable, what: str) -> Pairs | None:
    """The pairs in a frame, and None for anything else."""
    for library in map(sys.modules.get, ("pandas", "cudf")):
        if library and isinstance(rows, library.DataFrame):
            return IndexedFrame(library, rows, source, target, what)
    if columns.is_instance(rows, "pyarrow", "RecordBatch"):
        rows = sys.modules["pyarrow"].table(rows)
    if not hasattr(type(rows), "columns"):
        return None
    if columns.is_instance(rows, "dask.dataframe", "DataFrame"):
        raise InputError(f"{what} is a Dask frame, and must fit on one machine; compute it first")
    import narwhals

    frame = narwhals.from_native(rows, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        raise InputError(f"{what} is a lazy frame; collect it first")
    return None if frame is rows else ColumnarFrame(frame, source, target, what)
