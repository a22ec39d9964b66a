"""Arrow calls that avoid PyArrow's own conversions, which import pandas.

That import takes longer than reading a million rows.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

FEW_STRINGS = 1000


def from_numpy(values: np.ndarray) -> Any:
    values = np.ascontiguousarray(values)
    kind = pa.from_numpy_dtype(values.dtype)
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(values)])


def to_numpy(array: Any) -> np.ndarray:
    """Numbers without nulls, as a view that must not be changed."""
    whole = array.combine_chunks() if isinstance(array, pa.ChunkedArray) else array
    return np.from_dlpack(whole) if len(whole) else np.zeros(0, whole.type.to_pandas_dtype())


def from_strings(cells: Sequence[str]) -> Any:
    encoded = list(map(str.encode, cells))
    offsets = np.cumsum([0, *map(len, encoded)], dtype=np.int64)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(b"".join(encoded))]
    return pa.chunked_array([pa.Array.from_buffers(pa.large_string(), len(cells), buffers)])


def from_floats(cells: Sequence[float | None]) -> Any:
    is_given = np.packbits([cell is not None for cell in cells], bitorder="little")
    buffers = [pa.py_buffer(is_given), pa.py_buffer(np.array(cells, np.float64))]
    return pa.Array.from_buffers(pa.float64(), len(cells), buffers)


def text(value: str) -> Any:
    """A scalar."""
    return from_strings([value])[0]


def joined(*parts: Any) -> Any:
    """Text columns and strings, concatenated row by row."""
    parts = tuple(text(part) if isinstance(part, str) else part for part in (*parts, ""))
    return pc.binary_join_element_wise(*parts)


def characters(column: Any) -> bytes:
    """The cells of a text column run together. A search of these is far faster than of cells."""
    parts = []
    for chunk in column.chunks if isinstance(column, pa.ChunkedArray) else [column]:
        if len(chunk):
            _, offsets, data = chunk.buffers()
            bounds = np.frombuffer(offsets, np.int64)[chunk.offset :]
            parts.append(memoryview(data or b"")[bounds[0] : bounds[len(chunk)]])
    return b"".join(parts)


def holds_any(column: Any, signs: str) -> bool:
    """Whether any cell of a text column has one of some ASCII characters."""
    return any(map(characters(column).__contains__, signs.encode()))


def positions(column: Any, values: Any) -> np.ndarray:
    """The place of each cell among `values`, or -1."""
    absent = from_numpy(np.full(1, -1, np.int32))[0]
    return to_numpy(pc.coalesce(pc.index_in(column, value_set=values), absent))


def sorting_order(values: Any) -> np.ndarray:
    """Of a text array. Its first distinctive bytes, taken as integers, settle most of it sooner."""
    if len(values) < FEW_STRINGS:
        return to_numpy(pc.sort_indices(values))
    extremes = pc.min_max(values)
    low, high = (extremes[end].as_py().encode() for end in ("min", "max"))
    shared = next((k for k, byte in enumerate(low) if byte != high[k]), len(low))
    offsets = np.frombuffer(values.buffers()[1], np.int64)[values.offset :][: len(values) + 1]
    data = characters(values) + bytes(8)
    words = np.ndarray(len(data) - 7, ">u8", data, strides=1)
    lacking = np.maximum(8 + shared - np.diff(offsets), 0).astype(np.uint64) * np.uint64(8)
    keys = words[offsets[:-1] - offsets[0] + shared].astype(np.uint64) >> lacking << lacking
    order = np.argsort(keys)
    follows = np.diff(keys[order]) == 0
    if len(tied := np.flatnonzero(np.append(follows, False) | np.append(False, follows))):
        order[tied] = order[tied][to_numpy(pc.sort_indices(values.take(from_numpy(order[tied]))))]
    return order


def first_true(mask: Any) -> int | None:
    return pc.indices_nonzero(mask)[0].as_py() if pc.any(mask).as_py() else None
