"""Betweenness from a share of the sources, with the trees that hang off the graph folded away."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu import structure


def dependencies(searches: Any) -> Callable[[Array], Array]:
    """Prepare `CpuSearches.dependencies` for sources that hold all of a tree, or none of it."""
    trunk, others = structure.without_trees(searches.rows), searches.component_sums() - 1
    nodes, hanging = trunk.nodes, trunk.sizes - 1
    entries = searches.component_sums(searches.backend.row_lengths)[nodes]

    def sums(sources: Array) -> Array:
        is_source = np.zeros(searches.n_nodes)
        is_source[sources] = 1.0
        # A path that leaves one of a node's branches, or enters one from outside, must pass it.
        outside = searches.component_sums(is_source) - is_source * trunk.sizes
        found = is_source * (hanging * others - trunk.squares) + outside * hanging
        roots = np.flatnonzero(is_source[nodes]).astype(np.int32)
        found[nodes] += searches._brandes(trunk.rows, trunk.sizes[nodes], roots, entries)
        return found

    return sums
