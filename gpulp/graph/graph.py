"""The immutable graph that every call starts from."""

import numbers
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from gpulp.backends import Adjacency, Array, Backend, Device, choose_device, device_holding
from gpulp.backends.adjacency import MAX_NODES
from gpulp.config import current_config
from gpulp.errors import InputError, check_integer
from gpulp.graph import columns
from gpulp.graph.cache import Cache
from gpulp.graph.columns import Column
from gpulp.graph.labels import Labels, collect, label_at
from gpulp.graph.tables import Pairs, read_pairs

Value = TypeVar("Value")

PICKLE_VERSION = 1
# Peak bytes for each node while a graph is built.
BYTES_PER_NODE = 64


class Graph:
    """A simple undirected graph with any hashable labels.

    Self-loops are dropped, and repeated or reversed edges are merged. The order of the edges
    changes no result.

    Parameters
    ----------
    edges
        Rows of two labels: an (m, 2) array, an iterable of pairs or a frame. Or a square sparse
        matrix, whose non-zero entries are edges between the nodes 0..n-1.
    source, target
        A frame's two columns of labels. The default is the columns with those names, or else the
        first two.
    nodes
        More labels, which need have no edges; or a count n, for the labels 0..n-1.
    device
        "cpu", "cuda", "cuda:1" or "auto", which follows GPULP_DEVICE if that is set, and otherwise
        takes a working GPU for 250,000 edges or more.

    Examples
    --------
    >>> Graph([("ann", "bob"), ("bob", "cy"), ("cy", "bob")], device="cpu")
    Graph(3 nodes, 2 edges, on cpu; 1 repeated edge merged)
    """

    def __init__(
        self,
        edges: Any,
        *,
        source: Hashable = None,
        target: Hashable = None,
        nodes: Any = None,
        device: str = "auto",
    ) -> None:
        extra = [] if nodes is None else [_node_column(nodes)]
        is_matrix = hasattr(edges, "nnz") and hasattr(edges, "tocoo")
        if is_matrix and source is None and target is None:
            pairs = _matrix_entries(edges)
            extra.append(_node_column(edges.shape[0]))
        else:
            pairs = read_pairs(edges, "edges", source, target)
        stays = device == "auto" and pairs.home.xp is not np
        chosen = pairs.home if stays else choose_device(device, len(pairs))
        with chosen.activate():
            labels, u, v = collect(chosen, [pairs.first, pairs.second, *extra])
            adjacency, ranks, loops = chosen.build(u, v, len(labels.values))
        # A symmetric matrix holds each edge twice by nature, which is not worth a report.
        repeats = 0 if is_matrix else len(pairs) - loops - len(adjacency.indices) // 2
        self._assemble(Labels.of_values(chosen, labels.values, ranks), adjacency, loops, repeats)

    def _assemble(self, labels: Labels, adjacency: Adjacency, loops: int, repeats: int) -> None:
        self._labels, self._adjacency = labels, adjacency
        self._loops, self._repeats = loops, repeats
        self.clear_cache()

    @property
    def n_nodes(self) -> int:
        return len(self._adjacency.indptr) - 1

    @property
    def n_edges(self) -> int:
        return len(self._adjacency.indices) // 2

    @property
    def device(self) -> str:
        return self._labels.device.name

    @property
    def nodes(self) -> Any:
        """The labels as a pandas Index, sorted where they sort. Node arrays follow this order."""
        return self._labels.at(slice(None))

    @property
    def edges(self) -> np.ndarray:
        """Each edge once, as an (m, 2) array of labels in the order of `nodes`."""
        device = self._labels.device
        with device.activate():
            xp = device.xp
            u, v = (self._labels.positions[end].astype(np.int64) for end in self.backend.edges())
            keys = device.download(xp.sort(xp.minimum(u, v) << 32 | xp.maximum(u, v)))
        return self.nodes.to_numpy()[np.stack([keys >> 32, keys & 0xFFFFFFFF], axis=1)]

    @property
    def degrees(self) -> Array:
        """Each node's degree, as a float64 array of `xp` in the order of `nodes`."""
        with self._labels.device.activate():
            return self.by_label(self.backend.degrees)

    @property
    def xp(self) -> Any:
        """The array module of the graph's device: NumPy or CuPy."""
        return self._labels.device.xp

    def to(self, device: str) -> "Graph":
        """The same graph on another device."""
        chosen = choose_device(device, self.n_edges)
        if chosen is self._labels.device:
            return self
        graph = object.__new__(Graph)
        graph._restore(self.__getstate__(), chosen)
        return graph

    def clear_cache(self) -> None:
        """Forget centralities and all else that was derived from the graph."""
        self._cache = Cache(self._labels.device)
        self._backends: dict[bool, Backend] = {}

    @property
    def summary(self) -> str:
        """What the graph holds, and what was left out of it."""
        text = (
            f"{_counted(self.n_nodes, 'node')}, {_counted(self.n_edges, 'edge')}, on {self.device}"
        )
        if self._loops:
            text += f"; {_counted(self._loops, 'self-loop')} dropped"
        if self._repeats:
            text += f"; {_counted(self._repeats, 'repeated edge')} merged"
        return text

    def __repr__(self) -> str:
        return f"Graph({self.summary})"

    def __getstate__(self) -> dict[str, Any]:
        """Holds none of gpulp's own classes, so that later releases are free to move them."""
        download = self._labels.device.download
        return {
            "version": PICKLE_VERSION,
            "device": self.device,
            "labels": self._labels.values,
            "ids": download(self._labels.ids),
            "indptr": download(self._adjacency.indptr),
            "indices": download(self._adjacency.indices),
            "loops": self._loops,
            "repeats": self._repeats,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        if state["version"] > PICKLE_VERSION:
            raise InputError("this graph was pickled by a newer gpulp; upgrade to open it")
        try:
            device = choose_device(state["device"])
        except InputError:  # A graph from a GPU still opens on a machine without one.
            device = choose_device("cpu")
        self._restore(state, device)

    def _restore(self, state: dict[str, Any], device: Device) -> None:
        with device.activate():
            ids, indptr, indices = (
                device.upload(state[key]) for key in ("ids", "indptr", "indices")
            )
        labels = Labels.of_values(device, state["labels"], ids)
        self._assemble(labels, Adjacency(indptr, indices), state["loops"], state["repeats"])

    # What follows is for gpulp's other packages. Ids and backend arrays are by rank.

    @property
    def labels(self) -> Labels:
        return self._labels

    @property
    def backend(self) -> Backend:
        kernels = current_config().kernels
        if kernels not in self._backends:
            device, adjacency = self._labels.device, self._adjacency
            self._backends[kernels] = (
                device.kernels(adjacency) if kernels else Backend(device, adjacency)
            )
        return self._backends[kernels]

    def cached(self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """A derived value, computed once while it fits the budget. It must not be changed."""
        return self._cache.get((key, current_config().kernels), compute)

    def by_label(self, values: Array) -> Array:
        """A node array by rank, put in the order of `nodes`."""
        return values[self._labels.ids]

    def by_rank(self, values: Array) -> Array:
        """A node array in the order of `nodes`, put in order of rank."""
        return values[self._labels.positions]

    def absent(self, pairs: Pairs, row: int, what: str) -> str:
        """Name the label that the graph lacks in one row of `pairs`."""
        first, second = pairs.first[row : row + 1], pairs.second[row : row + 1]
        u, _, _ = self._labels.find(first, second)
        label = label_at(first if int(u[0]) < 0 else second, 0)
        return f"{what} row {row}: {self._labels.describe_absent(label)}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _node_column(nodes: Any) -> Column:
    if not isinstance(nodes, numbers.Number):
        return columns.from_any(nodes, "nodes")
    count = check_integer("nodes", nodes, minimum=0)
    if count > MAX_NODES:
        raise InputError(f"{count:,} nodes are too many; the limit is {MAX_NODES:,}")
    if count * BYTES_PER_NODE > (free := choose_device("cpu").free_bytes()):
        raise InputError(f"{count:,} nodes do not fit in the {free / 2**30:.1f} GiB that are free")
    return np.arange(count)


def _matrix_entries(matrix: Any) -> Pairs:
    if len(matrix.shape) != 2 or matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"an adjacency matrix must be square, not of shape {matrix.shape}")
    entries = matrix.tocoo()
    home = device_holding(entries.data)
    with home.activate():
        if bool((entries.data != entries.data).any()):
            raise InputError("the adjacency matrix holds NaN; an entry must be 0 or mark an edge")
        present = entries.data != 0
        ends = (end[present].astype(np.int64) for end in (entries.row, entries.col))
        return Pairs(next(ends), next(ends), home)
