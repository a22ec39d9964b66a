"""A process that holds the contests, and is replaced if one does not stop at its limit."""

import multiprocessing
import os
import time
import traceback

from benchmarks import peers
from benchmarks.scoreboard import cells
from benchmarks.scoreboard.timing import Timer

# For all sides of one cell, with building its inputs and compiling kernels.
PATIENCE_SECONDS = 120


def cpu_time():
    children = os.times()
    return time.process_time() + children.children_user + children.children_system


def _serve(pipe, limit, one_core):
    if one_core:
        peers.THREADS = 1
    timer = Timer(limit, cpu_time if one_core else time.perf_counter)
    for name in iter(pipe.recv, None):
        try:
            pipe.send(timer.contest(cells.contest(name)))
        except Exception:
            pipe.send({"failed": traceback.format_exc(-2)})


def results(names, limit, one_core):
    """Each cell's name and row."""
    context, process = multiprocessing.get_context("spawn"), None
    for name in names:
        if process is None:
            pipe, far_end = context.Pipe()
            process = context.Process(target=_serve, args=(far_end, limit, one_core), daemon=True)
            process.start()
            far_end.close()
        pipe.send(name)
        try:
            row = pipe.recv() if pipe.poll(PATIENCE_SECONDS + 10 * limit) else None
        except EOFError:
            row = None
        if row is None:
            process.kill()
            process = None
        yield name, row or {"failed": "the worker died, or did not stop"}
    if process:
        pipe.send(None)
        process.join()
