"""Columns of Arrow text, worked on in their buffers. A short column does not repay a kernel."""

import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from gpulp.backends.cpu.device import CPU
from gpulp.config import current_config
from gpulp.stopping import checkpoint

FEW_CELLS = 2000
# Arrow numbers about this many cells in the time that Numba takes to load.
CELLS_WHILE_LOADING = 1 << 22
# The cells of one call of a kernel.
STEP_CELLS = 1 << 15

# The offsets of some cells, the bytes that those point into, and a result for each cell.
Step = tuple[np.ndarray, np.ndarray, np.ndarray]


def has_kernels(n_cells: int) -> bool:
    return n_cells > FEW_CELLS and current_config().kernels


def beats_arrow(n_cells: int) -> bool:
    """Arrow is slower, but need not wait for Numba, which another thread may be loading."""
    is_loaded = "gpulp.backends.cpu.jit" in sys.modules
    return has_kernels(n_cells) and (is_loaded or n_cells > CELLS_WHILE_LOADING)


def distinct(columns: Sequence[Any]) -> tuple[Any, list[np.ndarray]]:
    """The sorted labels of some columns, and the position of each cell among them."""
    found = [np.empty(len(column), np.int32) for column in columns]
    numbering = _numbering(columns, found)
    offsets, data, positions = numbering.in_order()
    parts = [numbers[block] for numbers in found for block in CPU.blocks(len(numbers))]
    CPU.map(lambda part: positions.take(part, out=part, mode="wrap"), parts)
    return _array(offsets, data), found


def finder(labels: Any) -> Callable[[Any], np.ndarray]:
    """Prepare to find the position of each cell of a column among distinct labels, or -1."""
    numbering = _numbering([labels], [np.empty(len(labels), np.int32)])

    def find(column: Any) -> np.ndarray:
        positions = np.empty(len(column), np.int32)
        CPU.map(lambda step: numbering.find(*step), list(_steps(column, positions)))
        return positions

    return find


def taken(cells: Any, rows: np.ndarray) -> Any:
    """Some cells of an array, in chunks. It is twice as fast as Arrow's `take`, on each thread."""
    import pyarrow as pa

    from gpulp.backends.cpu.text import copy_cells, total_length

    [(offsets, data)], blocks = _buffers(cells), CPU.blocks(len(rows))
    sizes = CPU.map(lambda block: total_length(offsets, rows[block]) + 8, blocks)
    # One large allocation takes far fewer page faults than one for each chunk.
    all_copies = np.split(np.empty(sum(sizes), np.uint8), np.cumsum(sizes))
    all_ends = np.empty(len(rows) + len(blocks), np.int64)

    def chunk(at: int) -> Any:
        ends = all_ends[blocks[at].start + at : blocks[at].stop + at + 1]
        copy_cells(offsets, data, rows[blocks[at]], ends, all_copies[at])
        return _array(ends, all_copies[at])

    return pa.chunked_array(CPU.map(chunk, range(len(blocks))))


def integers(column: Any) -> np.ndarray | None:
    """The cells as int64, and None unless each is one as Python would write it."""
    if has_kernels(len(column)):
        from gpulp.backends.cpu.text import parse_integers

        found = np.empty(len(column), np.int64)
        return found if all(parse_integers(*step) for step in _steps(column, found)) else None
    try:
        found = np.array(numbers := list(map(int, cells := column.to_pylist())), np.int64)
    except (ValueError, OverflowError):
        return None
    return found if list(map(str, numbers)) == cells else None


def first_empty(column: Any) -> int | None:
    """The row of the first cell without text."""
    done = 0
    for offsets, _ in _buffers(column):
        if (is_empty := offsets[1:] == offsets[:-1]).any():
            return done + int(is_empty.argmax())
        done += len(is_empty)
    return None


def _numbering(columns: Sequence[Any], numbers: list[np.ndarray]) -> Any:
    from gpulp.backends.cpu.text import Numbering

    numbering = Numbering(sum(map(len, numbers)))
    for column, own in zip(columns, numbers, strict=True):
        for step in _steps(column, own):
            numbering.add(*step)
    return numbering


def _steps(column: Any, results: np.ndarray) -> Iterator[Step]:
    for offsets, data in _buffers(column):
        for block in CPU.blocks(len(offsets) - 1, STEP_CELLS):
            checkpoint()
            yield offsets[block.start : block.stop + 1], data, results[block]
        results = results[len(offsets) - 1 :]


def _array(offsets: np.ndarray, data: np.ndarray) -> Any:
    import pyarrow as pa

    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(data)]
    return pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers)


def _buffers(column: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Those of each chunk of large strings. All are read-only, so that kernels compile once."""
    for chunk in filter(len, getattr(column, "chunks", [column])):
        offsets, data = (memoryview(each or b"").toreadonly() for each in chunk.buffers()[1:])
        yield (
            np.frombuffer(offsets, np.int64, len(chunk) + 1, 8 * chunk.offset),
            np.frombuffer(data, np.uint8),
        )
