"""A graph on a device: its rows, its degrees, and which pairs of nodes it could link."""

from functools import cached_property
from typing import Any, Self

import numpy as np

from gpulp.backends.adjacency import Array, Links, arc_keys, ranges
from gpulp.backends.device import Device


class Structure:
    """What a `Backend` computes on. Node ids and node arrays are by rank.

    A is the adjacency matrix. It holds the weights, and its rows are the outgoing edges.
    """

    def __init__(self, device: Device, links: Links) -> None:
        self.device, self.xp, self.links = device, device.xp, links
        self.adjacency, self.weights, self.is_left = links.outgoing, links.weights, links.is_left
        self.n_nodes, self.n_edges = links.n_nodes, links.n_edges
        self.is_weighted, self.is_directed = links.is_weighted, links.is_directed
        self.is_bipartite = links.is_bipartite
        self._row_sizes: dict[bool, Array] = {}

    @property
    def kinds(self) -> list[str]:
        """Which of "weighted", "directed" and "bipartite" the graph is."""
        return [k for k in ("weighted", "directed", "bipartite") if getattr(self, f"is_{k}")]

    @property
    def reversed(self) -> Self:
        """The graph of Aᵀ, with the same ids."""
        return self._reversed if self.is_directed else self

    @cached_property
    def _reversed(self) -> Self:
        outgoing, weights, incoming, incoming_weights, _ = self.links
        assert incoming is not None
        other = type(self)(self.device, Links(incoming, incoming_weights, outgoing, weights))
        other._reversed = self
        return other

    @property
    def unweighted(self) -> Self:
        """The same graph with every weight 1."""
        return self._unweighted if self.is_weighted else self

    @cached_property
    def _unweighted(self) -> Self:
        return type(self)(self.device, self.links.unweighted)

    def with_weights(self, weights: Array) -> Self:
        """The outgoing rows with other weights, for products with them."""
        return type(self)(self.device, Links(self.adjacency, weights))

    @property
    def entry_weights(self) -> Array:
        """The weight of each entry, or the number 1 for them all."""
        return 1.0 if self.weights is None else self.weights

    @cached_property
    def row_lengths(self) -> Array:
        """The number of edges out of each node, as floats."""
        return self.xp.diff(self.adjacency.indptr).astype(np.float64)

    @cached_property
    def row_sums(self) -> Array:
        """The weight of the edges out of each node."""
        return self.times(self.xp.ones(self.n_nodes)) if self.is_weighted else self.row_lengths

    @cached_property
    def row_peaks(self) -> Array:
        """The largest entry in each row, or 1 where there are no weights."""
        if self.weights is None:
            return self.xp.ones(self.n_nodes)
        peaks = self.xp.zeros(self.n_nodes)
        self.xp.maximum.at(peaks, self.entry_rows(self.adjacency.indptr), self.weights)
        return peaks

    def row_sizes(self, squared: bool) -> Array:
        """The sum of each row's entries or of their squares, and 1 for an empty row."""
        if squared not in self._row_sizes:
            rows = self.with_weights(self.entry_weights**2) if squared else self
            self._row_sizes[squared] = rows.row_sums + (self.row_lengths == 0)
        return self._row_sizes[squared]

    @cached_property
    def degrees(self) -> Array:
        """The number of edges at each node, in plus out. It falls with the id."""
        lengths = self.row_lengths
        return lengths + self.reversed.row_lengths if self.is_directed else lengths

    @cached_property
    def strengths(self) -> Array:
        """The weight of the edges at each node, in plus out."""
        return self.row_sums + self.reversed.row_sums if self.is_directed else self.row_sums

    @cached_property
    def matrix(self) -> Any:
        """A as a float64 sparse array that shares the graph's arrays."""
        indptr, indices = self.adjacency
        data = self.xp.ones(len(indices)) if self.weights is None else self.weights
        return self.device.sparse.csr_array((data, indices, indptr), (self.n_nodes, self.n_nodes))

    @cached_property
    def path_counts(self) -> Array:
        """How many two-step paths start at each node: the cost of its row of A·A."""
        return self.unweighted.times(self.row_lengths)

    def times(self, block: Array, first: int = 0) -> Array:
        """A·block, for a dense vector or matrix, from row `first` on."""
        return self.device.product(self.matrix, block, first)

    def nodes_above(self, degree: int) -> int:
        """How many nodes have a higher degree. They are the first ids."""
        return int((self.degrees > degree).sum())

    def entry_rows(self, indptr: Array) -> Array:
        """The row of each entry of a CSR matrix."""
        return self.xp.repeat(self.xp.arange(len(indptr) - 1, dtype=np.int32), self.xp.diff(indptr))

    def edges(self) -> tuple[Array, Array]:
        """Each edge once, in sorted order. Without direction, the lower id is first."""
        rows, columns = self.entry_rows(self.adjacency.indptr), self.adjacency.indices
        if self.is_directed:
            return rows, columns
        upper = rows < columns
        return rows[upper], columns[upper]

    def edge_weights(self) -> Array | None:
        """The weights of `edges`, or None in an unweighted graph."""
        if self.weights is None or self.is_directed:
            return self.weights
        return self.weights[self.entry_rows(self.adjacency.indptr) < self.adjacency.indices]

    @property
    def n_pairs(self) -> int:
        """How many edges the graph could have."""
        if self.is_left is not None:
            n_left = int(self.is_left.sum())
            return n_left * (self.n_nodes - n_left)
        return self.n_nodes * (self.n_nodes - 1) // (1 if self.is_directed else 2)

    def oriented(self, u: Array, v: Array) -> tuple[Array, Array]:
        """Each pair in its one form: as it is, or from the left side, or from the lower id."""
        if self.is_directed:
            return u, v
        stays = u < v if self.is_left is None else self.is_left[u]
        return self.xp.where(stays, u, v), self.xp.where(stays, v, u)

    def pair_keys(self, u: Array, v: Array) -> Array:
        """An int64 for each pair, which sorts by its `oriented` ends."""
        return arc_keys(*self.oriented(u, v))

    def linked(self, u: Array, v: Array) -> Array:
        """Whether each pair is an edge from u to v."""
        return self.device.contains(self._entry_keys, arc_keys(u, v))

    def entries_at(self, u: Array, v: Array) -> Array:
        """A[u, v] for each pair."""
        values = self.linked(u, v) * 1.0
        if self.weights is not None:
            at = self.xp.flatnonzero(values)
            values[at] = self.weights[
                self.xp.searchsorted(self._entry_keys, arc_keys(u[at], v[at]))
            ]
        return values

    @cached_property
    def _entry_keys(self) -> Array:
        return arc_keys(self.entry_rows(self.adjacency.indptr), self.adjacency.indices)

    def neighbours(self, sources: Array) -> tuple[Array, Array]:
        """The entries of the sources' rows: each one's place in `sources`, and its node."""
        return self.row_entries(sources)[:2]

    def row_entries(self, sources: Array) -> tuple[Array, Array, Array]:
        """As `neighbours`, and then each entry's weight, or the number 1 for them all."""
        indptr, indices = self.adjacency
        places, entries = ranges(self.xp, indptr[sources], indptr[sources + 1])
        return places, indices[entries], 1.0 if self.weights is None else self.weights[entries]

    def copy_rows(self, values: Array, starts: Array, out: Array) -> None:
        """Copy a value for each entry into `out`, where each row goes from its start."""
        indptr = self.adjacency.indptr
        shifts = self.xp.repeat(starts - indptr[:-1], self.xp.diff(indptr))
        out[shifts + self.xp.arange(len(values), dtype=np.int32)] = values

    def weight_or_ones(self, weight: Array | None) -> Array:
        return self.xp.ones(self.n_nodes) if weight is None else weight

    def neighbour_columns(self, sources: Array, weight: Array | None = None) -> Array:
        """The sources' rows of A, or of A·W, as dense columns."""
        block = self.xp.zeros((self.n_nodes, len(sources)))
        places, nodes, values = self.row_entries(sources)
        block[nodes, places] = values if weight is None else values * weight[nodes]
        return block
