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
from contextlib import nullcontext, suppress
from functools import partial
from itertools import count
from typing import IO, Any
from weakref import WeakKeyDictionary, WeakValueDictionary

import cloudpickle
from distributed import SchedulerPlugin, WorkerPlugin, get_worker
from tornado.ioloop import PeriodicCallback

from gpulp import __version__
from gpulp.backends import CPU, choose_device
from gpulp.backends.selection import AUTO_GPU_EDGES
from gpulp.errors import InputError
from gpulp.graph import Graph
from gpulp.stopping import Stop, Stopped

PREFIX = "gpulp-parcel-"
# Dask copies a message several times, which is fastest in memory that can be used again.
PIECE_BYTES = 1 << 24
SWEEP_MILLISECONDS = 250
# A worker that dies while a piece is handed out fails that attempt.
ATTEMPTS = 3

# The tickets that are still in use, for each graph and client.
_sent: WeakKeyDictionary[Graph, WeakValueDictionary[str, Any]] = WeakKeyDictionary()


class Piece(WorkerPlugin):
    """Part of a pickled value. The first piece keeps the value once a task has asked for it."""

    def __init__(self, data: bytes) -> None:
        self.data = data

    def setup(self, worker: Any) -> None:
        self.lock, self.stop = threading.Lock(), Stop()
        self.opened: list[Any] = []

    def teardown(self, worker: Any) -> None:
        self.stop.is_set = True


def send(client: Any, value: Any) -> Any:
    """Give a value to all workers, and return its ticket: a future, whose key is its result too."""
    name = PREFIX + uuid.uuid4().hex
    try:
        client.register_plugin(Sweeper())
    except ImportError:
        raise InputError(
            "the cluster lacks gpulp; install it on the scheduler and workers"
        ) from None
    ticket = client.submit(str, name, key=name, priority=1)
    ticket.result()
    with io.BufferedWriter(_Sender(client, name), PIECE_BYTES) as file:
        _dump(value, file)
    return ticket


def send_graph(client: Any, graph: Graph) -> Any:
    """As `send`, unless the workers hold the graph already."""
    tickets = _sent.setdefault(graph, WeakValueDictionary())
    if (ticket := tickets.get(client.id)) is None or ticket.cancelled():
        ticket = tickets[client.id] = send(client, graph)
    return ticket


def piece(name: str, number: int = 0) -> Piece:
    """On a worker, a piece of the value with a ticket's key."""
    if (found := get_worker().plugins.get(f"{name}/{number}")) is None:
        raise Stopped
    return found


def opened(name: str) -> Any:
    """On a worker, the value with a ticket's key."""
    with (first := piece(name)).lock:
        if not first.opened:
            first.opened.append(pickle.load(receiver := _Receiver(name)))
            for each in receiver.pieces:
                each.data = b""
    return first.opened[0]


class Sweeper(SchedulerPlugin):
    """Takes back the pieces whose ticket has been forgotten."""

    name, idempotent = "gpulp-sweeper", True

    async def start(self, scheduler: Any) -> None:
        async def sweep() -> None:
            if any(each.status.name == "closing" for each in scheduler.workers.values()):
                return  # It would not answer.
            ours = (name for name in scheduler.worker_plugins if name.startswith(PREFIX))
            if names := [name for name in ours if name.partition("/")[0] not in scheduler.tasks]:
                for name in names:
                    del scheduler.worker_plugins[name]
                call = {"op": "run", "function": pickle.dumps(partial(_give_up, names))}
                await scheduler.broadcast(msg=call, on_error="ignore")

        self._timer = PeriodicCallback(sweep, SWEEP_MILLISECONDS)
        self._timer.start()

    async def close(self) -> None:
        self._timer.stop()


def _give_up(names: list[str], dask_worker: Any) -> None:
    """Dask's own way takes a message for each piece, and logs an error on a closing worker."""
    for name in names:
        if plugin := dask_worker.plugins.pop(name, None):
            plugin.teardown(dask_worker)


def packed(value: Any) -> bytes:
    """A pickle in which each graph opens on the device that suits the worker."""
    _dump(value, file := io.BytesIO())
    return file.getvalue()


def _dump(value: Any, file: IO[bytes]) -> None:
    try:
        _Packer(file).dump(value)
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(f"what goes to a cluster's workers must be picklable: {error}") from None


class _Packer(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if not isinstance(value, Graph):
            return super().reducer_override(value)
        size = value.n_edges if value.labels.device is CPU else AUTO_GPU_EDGES
        return _graph_on_worker, (value.__getstate__(), size, __version__)


def _graph_on_worker(state: dict[str, Any], size: int, version: str) -> Graph:
    """Not the sender's GPU: dask-cuda makes each worker's own the first that it sees."""
    if version != __version__:
        raise InputError(f"a worker has gpulp {__version__}; install {version} there too")
    graph = object.__new__(Graph)
    graph.__setstate__(state | {"device": choose_device("auto", size).name})
    return graph


class _Sender(io.RawIOBase):
    """Hands what is written to the workers, a piece at a time."""

    def __init__(self, client: Any, name: str) -> None:
        self._client, self._names = client, (f"{name}/{number}" for number in count())

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        plugin, name = Piece(bytes(data[:PIECE_BYTES])), next(self._names)
        for attempts_left in reversed(range(ATTEMPTS)):
            with suppress(OSError) if attempts_left else nullcontext():
                self._client.register_plugin(plugin, name)
                break
        return len(plugin.data)


class _Receiver(io.RawIOBase):
    """Reads the pieces that this worker holds, and never looks past what is asked for."""

    def __init__(self, name: str) -> None:
        self._name, self._unread = name, io.BytesIO()
        self.pieces: list[Piece] = []

    def readinto(self, buffer: Any) -> int:
        rest = memoryview(buffer)
        while rest := rest[self._unread.readinto(rest) :]:
            self.pieces.append(piece(self._name, len(self.pieces)))
            self._unread = io.BytesIO(self.pieces[-1].data)
        return len(buffer)
