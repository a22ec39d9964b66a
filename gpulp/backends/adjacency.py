"""The arrays that hold a graph."""

from typing import Any, NamedTuple, TypeAlias

import numpy as np

# A NumPy or a CuPy array, whichever the device uses.
Array: TypeAlias = Any

# Node ids and row offsets are int32, and each edge is stored in both of its rows.
MAX_NODES = 2**30
MAX_EDGES = 2**30 - 1024


class Adjacency(NamedTuple):
    """A simple undirected graph in CSR form, with int32 arrays and sorted rows.

    Nodes are numbered by rank (falling degree, then label), so hubs are a prefix of every row and
    the lower id of a pair is the end with the longer row.
    """

    indptr: Array
    indices: Array


def ranges(xp: Any, starts: Array, stops: Array) -> tuple[Array, Array]:
    """All the numbers in some ranges, after the place of the range that each is from."""
    lengths = stops - starts
    places = xp.repeat(xp.arange(len(starts)), lengths)
    return places, xp.arange(len(places)) + (stops - xp.cumsum(lengths))[places]


def pair_keys(xp: Any, u: Array, v: Array) -> Array:
    """An int64 for each unordered pair, which sorts by lower id and then by higher."""
    return xp.minimum(u, v).astype(np.int64) << 32 | xp.maximum(u, v)


def key_ends(keys: Array) -> tuple[Array, Array]:
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)
