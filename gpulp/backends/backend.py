"""The operations on one graph, as batched sparse expressions for SciPy and CuPy alike.

They are the reference that each device's kernels replace, and `config_context(kernels=False)`
runs them. Node ids and node arrays here are by rank. A node paired with itself scores 0.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from gpulp.backends.adjacency import Adjacency, Array, pair_keys, ranges
from gpulp.backends.device import Device
from gpulp.backends.normaliser import Similarity, normalise
from gpulp.backends.scans import OverlapScan, Scan, slot_counts
from gpulp.backends.searches import Searches
from gpulp.errors import InputError

# Maps contiguous int32 arrays of valid ids (u, v) to float64 values, a row per pair.
PairFunction = Callable[[Array, Array], Array]

# CuPy's sparse product returns zeros, with no error, somewhere past 1e9 scalar products.
MAX_PRODUCTS = 500_000_000
# Peak scratch for one scalar product or copied entry, over all the steps of an expression.
BYTES_PER_PRODUCT = 96


class Backend:
    """A graph on a device, and what can be computed on it."""

    def __init__(self, device: Device, adjacency: Adjacency) -> None:
        self.device, self.xp, self.adjacency = device, device.xp, adjacency
        self.n_nodes = len(adjacency.indptr) - 1

    @cached_property
    def searches(self) -> Searches:
        return Searches(self)

    @cached_property
    def degrees(self) -> Array:
        return self.xp.diff(self.adjacency.indptr).astype(np.float64)

    @cached_property
    def matrix(self) -> Any:
        """The adjacency matrix as a sparse array of float64 ones, sharing the graph's arrays."""
        indptr, indices = self.adjacency
        shape = (self.n_nodes, self.n_nodes)
        return self.device.sparse.csr_array((self.xp.ones(len(indices)), indices, indptr), shape)

    @cached_property
    def path_counts(self) -> Array:
        """How many two-step paths start at each node: the cost of its row of A·A."""
        return self.times(self.degrees)

    def times(self, block: Array, first: int = 0) -> Array:
        """A·block, for a dense vector or matrix, from row `first` on."""
        return self.product(self.matrix, block, first)

    def product(self, matrix: Any, block: Array, first: int = 0) -> Array:
        """A sparse matrix times a dense one, from row `first` on and laid out by rows."""
        if not matrix.nnz:
            return self.xp.zeros((matrix.shape[0], *block.shape[1:]))[first:]
        return self.xp.ascontiguousarray((matrix @ block)[first:])

    def nodes_above(self, degree: int) -> int:
        """How many nodes have a higher degree. They are the first ids."""
        return int((self.degrees > degree).sum())

    def entry_rows(self, indptr: Array) -> Array:
        """The row of each entry of a CSR matrix."""
        return self.xp.repeat(self.xp.arange(len(indptr) - 1, dtype=np.int32), self.xp.diff(indptr))

    def edges(self) -> tuple[Array, Array]:
        """Each edge once, lower id first, in sorted order."""
        rows, columns = self.entry_rows(self.adjacency.indptr), self.adjacency.indices
        upper = rows < columns
        return rows[upper], columns[upper]

    def linked(self, u: Array, v: Array) -> Array:
        """Whether each pair is an edge."""
        return self.device.contains(self._edge_keys, pair_keys(self.xp, u, v))

    @cached_property
    def _edge_keys(self) -> Array:
        return pair_keys(self.xp, *self.edges())

    def neighbours(self, sources: Array) -> tuple[Array, Array]:
        """The entries of the sources' rows: each one's place in `sources`, and its node."""
        indptr, indices = self.adjacency
        places, entries = ranges(self.xp, indptr[sources], indptr[sources + 1])
        return places, indices[entries]

    def triangles(self) -> Array:
        """The number of triangles at each node."""
        u, v = self.edges()
        shared = self.overlaps([Similarity()])(u, v)[:, 0]
        count = self.device.count
        return (count(u, self.n_nodes, shared) + count(v, self.n_nodes, shared)) / 2

    def overlaps(self, similarities: Sequence[Similarity]) -> PairFunction:
        """Prepare several similarities, a column each, to be computed in one pass."""
        weights, chosen = self.weight_table(similarities)

        def sums(u: Array, v: Array) -> Array:
            return self.matrix[u].multiply(self.matrix[v]) @ weights

        summed = self._batched(sums, self.degrees, (weights.shape[1],))
        return lambda u, v: self.normalised(similarities, chosen, summed(u, v), u, v)

    def walks(self, weight: Array | None, two: float, three: float) -> PairFunction:
        """Prepare two·A·W·A + three·A·W·A·W·A, where W is the diagonal of `weight`."""
        middle = self.weight_or_ones(weight)

        def values(u: Array, v: Array) -> Array:
            reached = self.two_step_rows(middle, u)
            last = reached.multiply(self.matrix[v]) @ middle
            return three * last + two * (self.matrix[u].multiply(self.matrix[v]) @ middle)

        return self._batched(values, self.path_counts)

    def futures(self, similarity: Similarity) -> PairFunction:
        """Prepare A·S + S·A + S·S, where S is the similarity with a zero diagonal."""
        ones = self.xp.ones(self.n_nodes)

        def values(u: Array, v: Array) -> Array:
            like_u, like_v = (self.similarity_rows(similarity, end) for end in (u, v))
            similar_to_v = (self.matrix[u] + like_u).multiply(like_v) @ ones
            return similar_to_v + like_u.multiply(self.matrix[v]) @ ones

        return self._batched(values, self.path_counts)

    def overlap_scan(self, similarity: Similarity) -> Scan:
        """Prepare to go through the rows of a similarity."""
        return OverlapScan(self, similarity)

    def slot_counter(self, levels: Array) -> Callable[[Array], Array]:
        """Prepare to count the non-zero values in an array into the slots of a `Tally`."""
        return lambda values: slot_counts(self.xp, levels, values[values != 0])

    def similarity_rows(self, similarity: Similarity, sources: Array) -> Any:
        """The sources' sparse rows of a similarity, with zeros on the diagonal."""
        rows = self.two_step_rows(self.weight_or_ones(similarity.weight), sources)
        u, v = sources[self.entry_rows(rows.indptr)], rows.indices
        values = normalise(
            self.xp, similarity.normaliser, rows.data, self.degrees[u], self.degrees[v]
        )
        rows.data = self.xp.where(u == v, 0.0, values)
        return rows

    def similarity_columns(self, similarity: Similarity, sources: Array) -> Array:
        """A dense column of a similarity for each source. What the diagonal holds is left open."""
        block = self.times(self.neighbour_columns(sources, similarity.weight))
        return normalise(
            self.xp, similarity.normaliser, block, self.degrees[:, None], self.degrees[sources]
        )

    def neighbour_columns(self, sources: Array, weight: Array | None = None) -> Array:
        """The sources' dense columns of A, or of W·A."""
        block = self.xp.zeros((self.n_nodes, len(sources)))
        places, nodes = self.neighbours(sources)
        block[nodes, places] = 1.0 if weight is None else weight[nodes]
        return block

    def two_step_rows(self, weight: Array, sources: Array) -> Any:
        """The sources' rows of A·W·A. The caller keeps their path counts within `product_limit`."""
        if (products := int(self.path_counts[sources].sum())) > MAX_PRODUCTS:
            raise InputError(
                f"one node starts {products:,} two-step paths, and a sparse product is only "
                f"trusted up to {MAX_PRODUCTS:,}; leave kernels=True for this graph"
            )
        left = self.matrix[sources]
        left.data = weight[left.indices]
        return left @ self.matrix

    def product_limit(self) -> int:
        """The most scalar products that one batch of a sparse expression may take."""
        fitting = self.device.task_budget() // BYTES_PER_PRODUCT
        return min(fitting, MAX_PRODUCTS, 16 * self.device.block_elements)

    def weight_or_ones(self, weight: Array | None) -> Array:
        return self.xp.ones(self.n_nodes) if weight is None else weight

    def weight_table(self, similarities: Sequence[Similarity]) -> tuple[Array, list[int]]:
        """The distinct weights as columns, and which column each similarity sums."""
        distinct = {id(similarity.weight): similarity.weight for similarity in similarities}
        table = self.xp.stack([self.weight_or_ones(weight) for weight in distinct.values()], axis=1)
        return table, [list(distinct).index(id(similarity.weight)) for similarity in similarities]

    def normalised(
        self, similarities: Sequence[Similarity], chosen: list[int], sums: Array, u: Array, v: Array
    ) -> Array:
        """Turn the sums of `weight_table` at pairs into a column per similarity."""
        degrees = self.degrees[u], self.degrees[v]
        columns = [
            normalise(self.xp, similarity.normaliser, sums[:, column], *degrees)
            for similarity, column in zip(similarities, chosen, strict=True)
        ]
        return self.xp.stack(columns, axis=1)

    def _batched(
        self, expression: PairFunction, costs: Array, shape: tuple[int, ...] = ()
    ) -> PairFunction:
        """Run an expression in batches, where a pair takes the `costs` of its two ends."""

        def values(u: Array, v: Array) -> Array:
            result = self.xp.zeros((len(u), *shape))
            live = self.xp.flatnonzero((u != v) & (self.degrees[u] > 0) & (self.degrees[v] > 0))
            u, v = u[live], v[live]

            def fill(batch: slice) -> None:
                result[live[batch]] = expression(u[batch], v[batch])

            batches = self.device.batches(costs[u] + costs[v], self.product_limit())
            self.device.map(fill, batches, "scoring")
            return result

        return values
