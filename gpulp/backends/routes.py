"""A similarity on one graph: the two steps of its paths, and the sizes of their ends."""

from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np

from gpulp.backends.adjacency import Array, arc_keys, key_ends
from gpulp.backends.normaliser import PLAIN, Similarity, divisor, factor, normalise
from gpulp.backends.structure import Structure
from gpulp.errors import InputError

# CuPy's sparse product returns zeros, with no error, somewhere past 1e9 scalar products.
MAX_PRODUCTS = 500_000_000

Leg = TypeVar("Leg", bound=Structure, covariant=True)


class Route(Generic[Leg]):
    """The matrix first·W·second, normalised. Without direction, all three legs are the graph."""

    def __init__(self, graph: Leg, similarity: Similarity) -> None:
        self.graph, self.similarity = graph, similarity
        self.normaliser, self.minima = similarity.normaliser, similarity.minima
        self.first = graph.reversed if similarity.via == "predecessors" else graph
        self.second = graph.reversed if similarity.via == "successors" else graph
        # The second step, as seen from the target.
        self.last = self.second.reversed

    @property
    def reversed(self) -> "Route[Leg]":
        """The route of the transposed matrix, on the reversed graph."""
        if not self.graph.is_directed:
            return self
        return Route(self.graph.reversed, self.similarity.transposed)

    @cached_property
    def weight(self) -> Array:
        return self.graph.weight_or_ones(self.similarity.weight)

    @cached_property
    def costs(self) -> Array:
        """How many paths start at each node."""
        if self.first is self.second:
            return self.first.path_counts
        return self.first.unweighted.times(self.second.row_lengths)

    @property
    def source_sizes(self) -> Array:
        """What the normaliser takes as the degree of a source. It is 1 for an empty row."""
        return self.first.row_sizes(self.similarity.squared)

    @property
    def target_sizes(self) -> Array:
        return self.last.row_sizes(self.similarity.squared)

    @cached_property
    def least_target_size(self) -> float:
        is_varied = self.graph.is_weighted and self.graph.n_nodes
        return float(self.target_sizes.min()) if is_varied else 1.0

    @property
    def is_counted(self) -> bool:
        """Whether an overlap is at most the size of either end."""
        weight, _, _, minima, squared = self.similarity
        return weight is None and (not self.graph.is_weighted or (minima and not squared))

    def normalised(self, overlaps: Array, u: Any, v: Any) -> Array:
        """Divide overlaps. `u` and `v` index the nodes."""
        sizes = self.source_sizes[u], self.target_sizes[v]
        return normalise(self.graph.xp, self.normaliser, overlaps, *sizes)

    def factors(self) -> tuple[Array, Array]:
        """For a normaliser that factors, the f and g with a score of f[u]·g[v]·overlap."""
        xp, by = self.graph.xp, self.normaliser
        return factor(xp, by, self.source_sizes), factor(xp, by, self.target_sizes)

    def least_divisors(self) -> Array:
        """For each source, what no divisor in its row is below."""
        if self.normaliser == PLAIN:
            return self.graph.weight_or_ones(None)
        xp, own = self.graph.xp, self.source_sizes
        least = xp.minimum(own, self.least_target_size)
        # The divisor is concave in the target's size up to the source's, and rises from there.
        ends = (divisor(self.normaliser, size, own, size) for size in (least, own))
        return xp.minimum(*ends) + xp.zeros_like(own)

    def join(self, first: Array, second: Array) -> Array:
        """What a path counts for, from the weights of its two edges."""
        return self.graph.xp.minimum(first, second) if self.minima else first * second

    def returns(self) -> Array | None:
        """For each entry (v, z) of `last`, the entry (v, z) of `first`. None stands for ones."""
        if self.first is self.last:
            return self.last.weights
        indptr, indices = self.last.adjacency
        return self.first.entries_at(self.last.entry_rows(indptr), indices)

    def diagonal(self) -> Array:
        """The diagonal of first·W·second. Requires products."""
        last = self.last
        if (returns := self.returns()) is None:
            return last.times(self.weight)
        return last.with_weights(returns * last.entry_weights).times(self.weight)

    def rows(self, sources: Array) -> Any:
        """The sources' sparse rows, with zeros on the diagonal."""
        rows = self.overlap_rows(sources)
        u, v = sources[self.graph.entry_rows(rows.indptr)], rows.indices
        rows.data = self.graph.xp.where(u == v, 0.0, self.normalised(rows.data, u, v))
        return rows

    def overlap_rows(self, sources: Array) -> Any:
        """The sources' rows of first·W·second. The caller keeps their `costs` within its budget."""
        if (products := int(self.costs[sources].sum())) > MAX_PRODUCTS:
            raise InputError(
                f"one node starts {products:,} two-step paths, and a sparse product is only "
                f"trusted up to {MAX_PRODUCTS:,}; leave kernels=True for this graph"
            )
        if self.minima:
            return self._rows_of_minima(sources)
        left = self.first.matrix[sources]
        left.data = left.data * self.weight[left.indices]
        return left @ self.second.matrix

    def _rows_of_minima(self, sources: Array) -> Any:
        """No sparse product takes minima, so the paths are listed."""
        xp, device = self.graph.xp, self.graph.device
        places, inner, first = self.first.row_entries(sources)
        steps, targets, second = self.second.row_entries(inner)
        keys = arc_keys(places[steps], targets)
        distinct = device.distinct(keys)
        shares = self.weight[inner][steps] * xp.minimum(first[steps], second)
        sums = device.count(xp.searchsorted(distinct, keys), len(distinct), shares)
        indptr = xp.searchsorted(distinct, xp.arange(len(sources) + 1) << 32).astype(np.int32)
        shape = len(sources), self.graph.n_nodes
        return device.sparse.csr_array((sums, key_ends(distinct)[1], indptr), shape)
