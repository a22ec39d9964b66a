"""Products of dense matrices.

BLAS runs with one thread on tiles that the shape decides, so the results do not depend on the
thread count, and Ctrl-C has its turn between tiles.
"""

import functools
import os
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu import threads

# Tiles are about an eighth of the rows, within these limits.
TILE_ROWS = (96, 384)
# BLAS does this many multiplications in the time of one entry in a sparse-times-dense product, and
# in that of one step of a scalar kernel.
PRODUCTS_PER_STEP = 2
PRODUCTS_PER_SCALAR = 16


def product(left: Array, right: Array, symmetric: bool = False) -> Array:
    """left @ right. If the result is known to be `symmetric`, half of it is computed."""
    out = np.empty((len(left), right.shape[1]), left.dtype)
    tile = min(max(len(left) // 64 * 8, TILE_ROWS[0]), TILE_ROWS[1])

    def fill(start: int) -> None:
        rows, stop = slice(start, start + tile), start + tile if symmetric else None
        np.matmul(left[rows], right[:, :stop], out=out[rows, :stop])
        if symmetric:
            out[:start, rows] = out[rows, :start].T

    with one_thread.held():
        threads.run(fill, range(0, len(left), tile)[::-1])
    return out


class _OneThread:
    """The limit on BLAS is the whole process's, so the last of the threads to leave lifts it.

    threadpoolctl ignores all threads but the one that set a limit, so one keeper sets and lifts it.
    """

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self._lock, self._holders = threading.Lock(), 0
        self._keeper, self._kept = ThreadPoolExecutor(1, "gpulp-blas"), ExitStack()

    @contextmanager
    def held(self) -> Iterator[None]:
        with ExitStack() as stack:
            with self._lock:
                self._holders += 1
                stack.callback(self._leave)
                if self._holders == 1:
                    self._keeper.submit(lambda: self._kept.enter_context(_limit())).result()
            with _limit():  # MKL has a limit for each thread.
                yield

    def _leave(self) -> None:
        with self._lock:
            self._holders -= 1
            if not self._holders:
                self._keeper.submit(self._kept.close).result()


def _limit() -> AbstractContextManager[object]:
    return _libraries().limit(limits=1)


@functools.cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController  # type: ignore[import-untyped]

    return ThreadpoolController().select(user_api="blas")


one_thread = _OneThread()

if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=one_thread.reset)
