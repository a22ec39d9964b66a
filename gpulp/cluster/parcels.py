"""Values that every worker holds once, for as long as they are needed.

A value travels as worker plugins, which the scheduler hands to late and restarted workers too.
(Scattered data would lose its spare copies within seconds, and its last with a worker.) Its
*ticket* is a tiny task. Dask forgets that once no client and no unfinished task refers to it, also
after a client has crashed, and then the scheduler takes the plugins back.
"""

import io
import pickle
import threading
import uuid
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import cloudpickle
from distributed import SchedulerPlugin, WorkerPlugin, get_worker
from tornado.ioloop import PeriodicCallback

from gpulp.backends import CPU, choose_device
from gpulp.backends.selection import AUTO_GPU_EDGES
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.stopping import Stop

PREFIX = "gpulp-parcel-"
# Dask's messages cannot hold 2 GiB in one string of bytes.
PIECE_BYTES = 1 << 28
SWEEP_MILLISECONDS = 250
# A worker that dies while a piece is handed out fails that attempt.
ATTEMPTS = 3

# The tickets that are still in use, for each graph and client.
_sent: WeakKeyDictionary[Graph, WeakValueDictionary[str, Any]] = WeakKeyDictionary()


class Piece(WorkerPlugin):
    """Part of a pickled value. The first piece keeps the value once a task has asked for it."""

    def __init__(self, data: bytes, n_pieces: int) -> None:
        self.data, self.n_pieces = data, n_pieces

    def setup(self, worker: Any) -> None:
        self.lock, self.stop = threading.Lock(), Stop()
        self.opened: list[Any] = []

    def teardown(self, worker: Any) -> None:
        self.stop.is_set = True


def send(client: Any, value: Any) -> Any:
    """Give a value to all workers, and return its ticket: a future, whose key is its result too."""
    data = memoryview(packed(value))
    name, parts = PREFIX + uuid.uuid4().hex, CPU.blocks(len(data), PIECE_BYTES)
    client.register_plugin(Sweeper())
    ticket = client.submit(str, name, key=name, priority=1)
    ticket.result()
    for number, part in enumerate(parts):
        _register(client, Piece(bytes(data[part]), len(parts)), f"{name}/{number}")
    return ticket


def send_graph(client: Any, graph: Graph) -> Any:
    """As `send`, unless the workers hold the graph already."""
    tickets = _sent.setdefault(graph, WeakValueDictionary())
    if (ticket := tickets.get(client.id)) is None or ticket.cancelled():
        ticket = tickets[client.id] = send(client, graph)
    return ticket


def piece(name: str, number: int = 0) -> Piece:
    """On a worker, a piece of the value with a ticket's key."""
    return get_worker().plugins[f"{name}/{number}"]


def opened(name: str) -> Any:
    """On a worker, the value with a ticket's key."""
    with (first := piece(name)).lock:
        if not first.opened:
            pieces = [piece(name, number) for number in range(first.n_pieces)]
            first.opened.append(pickle.loads(b"".join(each.data for each in pieces)))
            for each in pieces:
                each.data = b""
    return first.opened[0]


class Sweeper(SchedulerPlugin):
    """Takes back the pieces whose ticket has been forgotten."""

    name, idempotent = "gpulp-sweeper", True

    async def start(self, scheduler: Any) -> None:
        async def sweep() -> None:
            for name in list(scheduler.worker_plugins):
                if name.startswith(PREFIX) and name.partition("/")[0] not in scheduler.tasks:
                    with suppress(OSError):  # A worker has just died, and holds nothing any more.
                        await scheduler.unregister_worker_plugin(None, name)

        self._timer = PeriodicCallback(sweep, SWEEP_MILLISECONDS)
        self._timer.start()

    async def close(self) -> None:
        self._timer.stop()


def packed(value: Any) -> bytes:
    """A pickle in which each graph opens on the device that suits the worker."""
    file = io.BytesIO()
    try:
        _Packer(file).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"what goes to a cluster's workers must be picklable: {error}") from None
    return file.getvalue()


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Graph):
            return super().reducer_override(value)
        size = value.n_edges if value.labels.device is CPU else AUTO_GPU_EDGES
        return _graph_on_worker, (value.__getstate__(), size)


def _graph_on_worker(state: dict[str, Any], size: int) -> Graph:
    """Not the sender's GPU: dask-cuda makes each worker's own the first that it sees."""
    graph = object.__new__(Graph)
    graph.__setstate__(state | {"device": choose_device("auto", size).name})
    return graph


def _register(client: Any, plugin: Piece, name: str) -> None:
    for _ in range(ATTEMPTS - 1):
        with suppress(OSError):
            client.register_plugin(plugin, name)
            return
    client.register_plugin(plugin, name)
