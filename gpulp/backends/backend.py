"""The operations on one graph, as batched sparse expressions for SciPy and CuPy alike.

They are the reference that each device's kernels replace, and `config_context(kernels=False)`
runs them. Node ids and node arrays here are by rank. A node paired with itself scores 0.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

from gpulp.backends.adjacency import Array
from gpulp.backends.normaliser import Similarity, normalise
from gpulp.backends.scans import OverlapScan, Scan, slot_counts
from gpulp.backends.searches import Searches
from gpulp.backends.structure import Structure
from gpulp.errors import InputError

# Maps contiguous int32 arrays of valid ids (u, v) to float64 values, a row per pair.
PairFunction = Callable[[Array, Array], Array]

# CuPy's sparse product returns zeros, with no error, somewhere past 1e9 scalar products.
MAX_PRODUCTS = 500_000_000
# Peak scratch for one scalar product or copied entry, over all the steps of an expression.
BYTES_PER_PRODUCT = 96


class Backend(Structure):
    """A graph on a device, and what can be computed on it."""

    @cached_property
    def searches(self) -> Searches:
        return Searches(self)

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
