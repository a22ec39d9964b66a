"""Cutting a sum over sources into shares, which workers on any mix of devices can add up."""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.device import CPU
from gpulp.backends.searches import Searches


def source_shares(searches: Searches, sources: Array, count: int, unit: int) -> list[np.ndarray]:
    """Up to `count` host arrays of sources that lie close together, in multiples of `unit`."""
    ordered = searches.device.download(searches.arranged(sources)).astype(np.int32)
    size = unit * -(-len(ordered) // (unit * count))
    return [ordered[part] for part in CPU.blocks(len(ordered), size)]


def tree_shares(searches: Searches, count: int, unit: int) -> list[np.ndarray]:
    """Shares of all nodes of an undirected graph, each with the whole trees that hang from it."""
    from scipy.sparse import coo_array, csgraph

    backend, download = searches.backend, searches.device.download
    in_trunk, (u, v) = searches.cores() > 1, backend.edges()
    in_tree = ~(in_trunk[u] & in_trunk[v])
    u, v = download(u[in_tree]), download(v[in_tree])
    branches = coo_array((np.ones(len(u)), (u, v)), (backend.n_nodes,) * 2)
    n_trees, trees = csgraph.connected_components(branches, directed=False)
    roots = source_shares(searches, backend.xp.flatnonzero(in_trunk).astype(np.int32), count, unit)
    # The components that are only a tree go round the shares.
    n_shares = len(roots) or count
    places = np.arange(n_trees) % n_shares
    for place, nodes in enumerate(roots):
        places[trees[nodes]] = place
    places = places[trees[: backend.nodes_above(0)]]
    nodes = np.argsort(places, kind="stable").astype(np.int32)
    return list(filter(len, np.split(nodes, np.bincount(places).cumsum()[:-1])))
