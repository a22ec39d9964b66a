"""The inverse of a dense symmetric positive definite matrix, in place and by halves.

Where no entry off the diagonal is positive, nothing there cancels: small entries of the inverse
keep their digits, and zeros stay exact.
"""

from collections.abc import Callable

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu import blas, threads
from gpulp.backends.cpu.jit import kernel, span

SMALLEST_SPLIT = 64
# A half is cut into a multiple of four tiles with up to this many rows, unless it is this small.
# The tiles do not depend on the thread count, so neither does the rounding.
TILE_ROWS, UNSHARED_ROWS = 256, 128


def invert(matrix: Array) -> None:
    """Raises LinAlgError unless the matrix is positive definite."""
    with blas.one_thread.held():
        _invert(matrix, 0, len(matrix))


def _invert(matrix: Array, start: int, stop: int) -> None:
    """One block on the diagonal. Its lower left quarter is scratch until the end."""
    if stop - start <= SMALLEST_SPLIT:
        if not _sweep(matrix.ravel(), len(matrix), start, stop, np.empty(stop - start)):
            raise np.linalg.LinAlgError
        return
    middle = (start + stop) // 16 * 8
    low, high = slice(start, middle), slice(middle, stop)
    across, solved = matrix[low, high], matrix[high, low]

    def eliminate(rows: slice) -> None:
        np.matmul(across.T[rows], matrix[low, low], out=solved[rows])
        _subtract(matrix, middle, rows.start, solved[rows] @ across[:, : rows.stop], True)

    def restore(rows: slice) -> None:
        np.matmul(solved.T[rows], matrix[high, high], out=across[rows])
        _subtract(matrix, start, rows.start, across[rows] @ solved[:, : rows.stop], False)

    _invert(matrix, start, middle)
    _in_tiles(eliminate, stop - middle)
    _invert(matrix, middle, stop)
    _in_tiles(restore, middle - start)
    _in_tiles(
        lambda rows: _mirror(matrix, start + rows.start, start + rows.stop, middle, stop),
        middle - start,
        TILE_ROWS * 2,
    )


def _in_tiles(task: Callable[[slice], None], n_rows: int, unshared: int = UNSHARED_ROWS) -> None:
    count = 1 if n_rows <= unshared else -(-n_rows // (4 * TILE_ROWS)) * 4
    cuts = [n_rows * k // count // 4 * 4 for k in range(count)] + [n_rows]
    threads.run(task, [slice(cuts[k], cuts[k + 1]) for k in range(count)][::-1])


@kernel
def _sweep(flat: Array, width: int, start: int, stop: int, column: Array) -> bool:
    """Gauss-Jordan steps, in the form that keeps the block symmetric and ends at -inverse."""
    size, corner = stop - start, start * width + start
    for pivot in range(size):
        own = span(flat, corner + pivot * width, corner + pivot * width + size)
        if not own[pivot] > 0:
            return False
        inverse_root = 1 / np.sqrt(own[pivot])
        for k in range(size):
            column[k] = own[k] * inverse_root
        for other in range(size):
            line, by = (
                span(flat, corner + other * width, corner + other * width + size),
                column[other],
            )
            for k in range(size):
                line[k] -= by * column[k]
            line[pivot] = by * inverse_root
        for k in range(size):
            own[k] = column[k] * inverse_root
        own[pivot] = -inverse_root * inverse_root
    for other in range(size):
        line = span(flat, corner + other * width, corner + other * width + size)
        for k in range(size):
            line[k] = 0.0 - line[k]
    return True


@kernel
def _subtract(matrix: Array, corner: int, first: int, tile: Array, is_taken: bool) -> None:
    """Take a tile from, or add it to, rows of a symmetric block, from its row `first` on."""
    sign, top, left = -1.0 if is_taken else 1.0, np.uint64(corner + first), np.uint64(corner)
    for i in range(np.uint64(len(tile))):
        for j in range(np.uint64(tile.shape[1])):
            matrix[top + i, left + j] += sign * tile[i, j]
    for band in range(np.uint64(0), np.uint64(first), np.uint64(4)):
        for i in range(top, top + np.uint64(len(tile))):
            for j in range(np.uint64(4)):
                matrix[left + band + j, i] = matrix[i, left + band + j]


@kernel
def _mirror(matrix: Array, top: int, bottom: int, left: int, right: int) -> None:
    """Negate a block, and copy it across the diagonal."""
    for band in range(top, bottom, 16):
        for j in range(np.uint64(left), np.uint64(right)):
            for i in range(np.uint64(band), np.uint64(min(band + 16, bottom))):
                matrix[i, j] = matrix[j, i] = 0.0 - matrix[i, j]
