"""The arrays that hold a graph."""

from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

# A NumPy or a CuPy array, whichever the device uses.
Array: TypeAlias = Any

# Node ids and row offsets are int32, and each edge is stored in both of its rows.
MAX_NODES = 2**30
MAX_EDGES = 2**30 - 1024


class Adjacency(NamedTuple):
    """Where a matrix has entries, in CSR form, with int32 arrays and sorted rows."""

    indptr: Array
    indices: Array


class Links(NamedTuple):
    """A graph without loops or repeated edges.

    Nodes are numbered by rank (falling degree, in plus out, then label), so hubs are a prefix of
    every row. Without direction, the lower id of a pair is also the end with the longer row.
    """

    outgoing: Adjacency  # without direction, each edge is in both of its rows
    weights: Array | None = None  # float64 above 0, one for each entry of `outgoing`
    incoming: Adjacency | None = None  # the transpose, in a directed graph
    incoming_weights: Array | None = None
    is_left: Array | None = None  # a bool for each node, in a bipartite graph

    @property
    def n_nodes(self) -> int:
        return len(self.outgoing.indptr) - 1

    @property
    def n_edges(self) -> int:
        return len(self.outgoing.indices) // (1 if self.is_directed else 2)

    @property
    def is_weighted(self) -> bool:
        return self.weights is not None

    @property
    def is_directed(self) -> bool:
        return self.incoming is not None

    @property
    def is_bipartite(self) -> bool:
        return self.is_left is not None

    @property
    def unweighted(self) -> "Links":
        return self._replace(weights=None, incoming_weights=None)

    def moved(self, move: Callable[[Array], Array]) -> "Links":
        """The same graph with each array uploaded or downloaded."""

        def part(value: Any) -> Any:
            if isinstance(value, Adjacency):
                return Adjacency(*map(move, value))
            return None if value is None else move(value)

        return Links(*map(part, self))


def ranges(xp: Any, starts: Array, stops: Array) -> tuple[Array, Array]:
    """All the numbers in some ranges, after the place of the range that each is from."""
    lengths = stops - starts
    places = xp.repeat(xp.arange(len(starts)), lengths)
    return places, xp.arange(len(places)) + (stops - xp.cumsum(lengths))[places]


def pair_keys(xp: Any, u: Array, v: Array) -> Array:
    """An int64 for each unordered pair, which sorts by lower id and then by higher."""
    return arc_keys(xp.minimum(u, v), xp.maximum(u, v))


def arc_keys(u: Array, v: Array) -> Array:
    """An int64 for each ordered pair, which sorts by u and then by v."""
    return u.astype(np.int64) << 32 | v


def key_ends(keys: Array) -> tuple[Array, Array]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
