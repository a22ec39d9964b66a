"""The arrays that hold a graph."""

from typing import Any, NamedTuple, TypeAlias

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
