"""Running tasks that release the GIL on all cores."""

import contextvars
import functools
import itertools
import math
import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, Generic, TypeVar

from gpulp.backends.cpu.limits import cpu_quota
from gpulp.config import current_config
from gpulp.progress import Progress

Item = TypeVar("Item")
Result = TypeVar("Result")
Space = TypeVar("Space")

MAX_THREADS = 1024

# Tasks that start tasks run them in their own thread, so the thread count is never exceeded.
_inside_task = contextvars.ContextVar("gpulp.inside_task", default=False)


def thread_count() -> int:
    return 1 if _inside_task.get() else min(current_config().threads or _cores(), MAX_THREADS)


def run(
    task: Callable[[Item], Result],
    items: Sequence[Item],
    label: str | None = None,
    at_most: int = MAX_THREADS,
) -> list[Result]:
    """Apply `task` to the items, each thread taking the next one when it is free.

    The caller works too, so that Ctrl-C and errors stop the run after the tasks in hand.
    """
    if len(items) <= 1:
        return [task(item) for item in items]
    results: list[Any] = [None] * len(items)
    turns = itertools.count()
    stopped = False

    def work(progress: Progress | None) -> None:
        nonlocal stopped
        _inside_task.set(True)
        try:
            while not stopped and (turn := next(turns)) < len(items):
                results[turn] = task(items[turn])
                if progress:
                    progress.reach(turn)
        finally:
            stopped = True

    threads = min(thread_count(), at_most, len(items))
    helpers = [
        _pool().submit(contextvars.copy_context().run, work, None) for _ in range(1, threads)
    ]
    try:
        with Progress(None if _inside_task.get() else label, len(items)) as progress:
            contextvars.copy_context().run(work, progress)
    finally:
        started = [helper for helper in helpers if not helper.cancel()]
        wait(started)
    for helper in started:
        helper.result()
    return results


class Workspaces(Generic[Space]):
    """Scratch arrays that kernels leave clean, kept so that a small call allocates nothing."""

    def __init__(self, make: Callable[[], Space]) -> None:
        self._make = make
        self._free: list[Space] = []

    def take(self) -> Space:
        try:
            return self._free.pop()
        except IndexError:
            return self._make()

    def give_back(self, space: Space) -> None:
        self._free.append(space)

    @contextmanager
    def borrow(self) -> Iterator[Space]:
        space = self.take()
        yield space
        # Not reached after an error, which may have left the arrays dirty.
        self.give_back(space)


@functools.cache
def _cores() -> int:
    allowed = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min(allowed or 1, cpu_quota()))


@functools.cache
def _pool() -> ThreadPoolExecutor:
    return ThreadPoolExecutor(MAX_THREADS, "gpulp")


if hasattr(os, "register_at_fork"):
    # A child inherits the pool but none of its threads.
    os.register_at_fork(after_in_child=_pool.cache_clear)
