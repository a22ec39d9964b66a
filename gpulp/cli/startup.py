"""Numba's start-up, which the user should neither wait for idly nor wonder about."""

import functools
import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from gpulp.cli.messages import say
from gpulp.config import current_config
from gpulp.graph import Graph
from gpulp.io.sources import format_suffix

LARGE_FILE = 1 << 20
# Reading these imports nothing more. Two threads that import the same package can break it.
PLAIN_SUFFIXES = (".csv", ".tsv", ".txt", ".edges")


@functools.cache
def start_numba() -> None:
    """Load Numba, and say so the first time that a kernel is not in its cache."""
    from numba.core import event

    class Announcer(event.Listener):
        is_said = False

        def on_start(self, _: Any) -> None:
            if not self.is_said:
                self.is_said = True
                say("compiling kernels for this machine; later runs will start at once")

        def on_end(self, _: Any) -> None:
            pass

    event.register("numba:compile", Announcer())


@contextmanager
def starting_kernels(path: str, may_overlap: bool) -> Iterator[None]:
    """Start Numba, on another thread while a large edge list is read. Arrow frees the GIL."""
    is_large = os.path.isfile(path) and os.path.getsize(path) > LARGE_FILE
    is_plain = format_suffix(path) in PLAIN_SUFFIXES
    if not (may_overlap and is_large and is_plain) or current_config().threads == 1:
        start_numba()
        yield
        return
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)  # Each of Arrow's many calls waits this long to get the GIL back.
    try:
        with ThreadPoolExecutor(1) as pool:
            started = pool.submit(_load_a_kernel)
            yield
        started.result()
    finally:
        sys.setswitchinterval(interval)


def _load_a_kernel() -> None:
    start_numba()
    Graph([(0, 1)], device="cpu")
