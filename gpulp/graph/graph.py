"""The immutable graph that every call starts from."""

from collections.abc import Callable, Hashable
from typing import Any, TypeVar

import numpy as np

from gpulp.backends import Adjacency, Array, Backend, Device, Links, choose_device
from gpulp.backends.adjacency import key_ends, pair_keys
from gpulp.config import current_config
from gpulp.errors import InputError
from gpulp.graph import columns, foreign, times
from gpulp.graph.cache import Cache
from gpulp.graph.labels import Labels, collect
from gpulp.graph.tables import Pairs, read_pairs

Value = TypeVar("Value")

PICKLE_VERSION = 1


class Graph:
    """A simple undirected graph with any hashable labels.

    Self-loops are dropped, and repeated or reversed edges are merged. The order of the edges
    changes no result.

    Parameters
    ----------
    edges
        Rows of two labels: an (m, 2) array, an iterable of pairs or a frame. Or a square sparse
        matrix, whose non-zero entries are edges between the nodes 0..n-1. Or an undirected
        NetworkX, igraph or cuGraph graph.
    source, target
        A frame's two columns of labels. The default is the columns with those names or others as
        plain, such as "from" and "to", or else the first two that are not weights or times.
    nodes
        More labels, which need have no edges; or a count n, for the labels 0..n-1.
    time
        When each row's edge appeared: a column, an edge attribute, or a number or date for each
        row. An edge that is repeated takes its earliest time.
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
        time: Any = None,
        device: str = "auto",
    ) -> None:
        extra = [] if nodes is None else [foreign.node_column(nodes)]
        if whole := foreign.as_whole(edges):
            edges = whole.edges
            extra.append(foreign.node_column(whole.nodes))
            if source is not None or target is not None:
                raise InputError("source= and target= name columns, and a matrix or graph has none")
        pairs = read_pairs(edges, "edges", source, target)
        when = None if time is None else times.row_times(pairs, time)
        stays = device == "auto" and pairs.home.xp is not np
        chosen = pairs.home if stays else choose_device(device, len(pairs))
        with chosen.activate():
            labels, u, v = collect(chosen, [pairs.first, pairs.second, *extra])
            self._build(labels, u, v, when)
        if whole and whole.mirrored:
            self._repeats = 0

    def _build(self, labels: Labels, u: Array, v: Array, when: np.ndarray | None) -> None:
        """Become the graph of the edges between positions in `labels`, overwriting u and v."""
        device, n_rows = labels.device, len(u)
        ends = [] if when is None else [device.download(end).copy() for end in (u, v)]
        adjacency, ranks, loops = device.build(u, v, len(labels.values))
        if when is not None:
            ids = device.download(ranks)
            when = times.first_appearances(ids[ends[0]], ids[ends[1]], when)
        repeats = n_rows - loops - len(adjacency.indices) // 2
        self._assemble(Labels.of_values(device, labels.values, ranks), adjacency, when)
        self._loops, self._repeats = loops, repeats

    def _assemble(self, labels: Labels, adjacency: Adjacency, when: np.ndarray | None) -> None:
        self._labels, self._adjacency, self._times = labels, adjacency, when
        if when is not None:
            when.flags.writeable = False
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
            keys = device.download(device.xp.sort(pair_keys(device.xp, *self._edge_positions())))
        return self.nodes.to_numpy()[np.stack(key_ends(keys), axis=1)]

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

    def to_scipy(self) -> Any:
        """The symmetric adjacency matrix as a CSR array of ones, in the order of `nodes`."""
        import scipy.sparse

        download = self._labels.device.download
        indptr, indices = map(download, self._adjacency)
        with self._labels.device.activate():
            positions = download(self._labels.positions)
        by_rank = scipy.sparse.csr_array(
            (np.ones(len(indices)), positions[indices], indptr), (self.n_nodes, self.n_nodes)
        )
        return by_rank[download(self._labels.ids)].sorted_indices()

    def to_networkx(self) -> Any:
        """A `networkx.Graph` with the same labels. Times become the edge attribute "time"."""
        import networkx

        graph = networkx.empty_graph(self.nodes.tolist())
        with self._labels.device.activate():
            u, v = (self._labels.of(end).tolist() for end in self.backend.edges())
        if self._times is None:
            graph.add_edges_from(zip(u, v, strict=True))
        else:
            graph.add_weighted_edges_from(zip(u, v, self._times, strict=True), "time")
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
            "times": self._times,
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
        self._assemble(labels, Adjacency(indptr, indices), state["times"])
        self._loops, self._repeats = state["loops"], state["repeats"]

    # What follows is for gpulp's other packages. Ids and backend arrays are by rank.

    @property
    def labels(self) -> Labels:
        return self._labels

    @property
    def backend(self) -> Backend:
        kernels = current_config().kernels
        if kernels not in self._backends:
            device, links = self._labels.device, Links(self._adjacency)
            self._backends[kernels] = device.kernels(links) if kernels else Backend(device, links)
        return self._backends[kernels]

    @property
    def dropped(self) -> tuple[int, int]:
        """How many rows of the input were self-loops, and how many were repeats."""
        return self._loops, self._repeats

    @property
    def edge_times(self) -> np.ndarray | None:
        """When each of `backend.edges()` first appeared, on the host. None without `time=`."""
        return self._times

    def keeping(self, mask: np.ndarray) -> "Graph":
        """The same nodes with those of `backend.edges()` that a host mask marks, ranked anew."""
        device, kept = self._labels.device, np.flatnonzero(mask)
        graph = object.__new__(Graph)
        with device.activate():
            ends = self.cached("edge positions", self._edge_positions)
            u, v = (end[device.upload(kept)] for end in ends)
            graph._build(self._labels, u, v, None if self._times is None else self._times[kept])
        return graph

    def _edge_positions(self) -> Array:
        return self.xp.stack([self._labels.positions[end] for end in self.backend.edges()])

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
        label = columns.label_at(first if int(u[0]) < 0 else second, 0)
        return f"{pairs.place(row, what)}: {self._labels.describe_absent(label)}"


def _counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def check_graph(graph: Any) -> None:
    if not isinstance(graph, Graph):
        raise InputError(
            f"graph must be a gpulp.Graph, not a {type(graph).__name__}; build one with "
            "gpulp.Graph(edges) or gpulp.read_graph(path)"
        )
