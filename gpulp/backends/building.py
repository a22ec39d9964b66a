"""From rows of two ids to `Links`, written over a device's array module.

`merge` makes the rows distinct, and `lay_out` puts distinct edges in CSR form under new ids.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from gpulp.backends.adjacency import MAX_EDGES, Adjacency, Array, Links, arc_keys, key_ends
from gpulp.errors import InputError

if TYPE_CHECKING:
    from gpulp.backends.device import Device

# A row and its reverse have the same weight if they differ by at most this share, as the two
# halves of a computed similarity matrix may.
MIRROR_TOLERANCE = 1e-9


class Edges(NamedTuple):
    """Rows of two int32 ids below `n_nodes`. Their weights are float64 and above 0."""

    u: Array
    v: Array
    n_nodes: int
    weights: Array | None = None
    directed: bool = False

    def where(self, chosen: Array) -> "Edges":
        weights = None if self.weights is None else self.weights[chosen]
        return self._replace(u=self.u[chosen], v=self.v[chosen], weights=weights)


class Merged(NamedTuple):
    edges: Edges  # distinct; the weights of an edge's rows are added up
    loops: int  # how many rows were dropped
    mirrored: bool = False  # whether the rows are weighted, undirected and equal to their reverses


def merge(device: "Device", rows: Edges) -> Merged:
    xp = device.xp
    edges = rows.where(rows.u != rows.v)
    u, v, _, weights, directed = edges
    keys = arc_keys(u, v) if directed else arc_keys(xp.minimum(u, v), xp.maximum(u, v))
    mirrored = False
    if weights is None:
        keys = device.distinct(keys)
    else:
        order = xp.argsort(weights)
        order = order[xp.argsort(keys[order], kind="stable")]
        keys, weights = keys[order], weights[order]
        mirrored = not directed and _is_mirrored(keys, weights, (u < v)[order])
        starts = device.run_starts(keys)
        keys, weights = keys[starts], _run_sums(device, weights, starts)
    u, v = key_ends(keys)
    return Merged(edges._replace(u=u, v=v, weights=weights), len(rows.u) - len(edges.u), mirrored)


def _is_mirrored(keys: Array, weights: Array, forward: Array) -> bool:
    if not 0 < len(keys) == 2 * int(forward.sum()):
        return False
    there, back = weights[forward], weights[~forward]
    alike = abs(there - back) <= MIRROR_TOLERANCE * there
    return bool((alike & (keys[forward] == keys[~forward])).all())


def _run_sums(device: "Device", values: Array, starts: Array) -> Array:
    """Add neighbours in rounds, overwriting `values`. A GPU's atomic sums have no fixed order."""
    xp = device.xp
    firsts = xp.flatnonzero(starts)
    runs = xp.cumsum(starts) - 1
    places, step = xp.arange(len(values)), 1
    while len(places := places[places + step < len(values)]):
        run = runs[places]
        places = places[((places - firsts[run]) % (2 * step) == 0) & (runs[places + step] == run)]
        with np.errstate(over="ignore"):
            values[places] += values[places + step]
        step *= 2
    return values[firsts]


def lay_out(device: "Device", edges: Edges) -> tuple[Links, Array]:
    xp, (u, v, n_nodes, weights, directed) = device.xp, edges
    n_out, n_in = device.count(u, n_nodes), device.count(v, n_nodes)
    ranks = rank(device, n_out + n_in)
    u, v = ranks[u], ranks[v]

    def rows(keys: Array, lengths: Array) -> tuple[Adjacency, Array | None]:
        if weights is None:
            keys, values = xp.sort(keys), None
        else:
            order = xp.argsort(keys)
            keys, values = keys[order], weights[order % max(1, len(weights))]
        indices = (keys & 0xFFFFFFFF).astype(np.int32)
        return Adjacency(row_offsets(device, lengths, ranks), indices), values

    if directed:
        return Links(*rows(arc_keys(u, v), n_out), *rows(arc_keys(v, u), n_in)), ranks
    return Links(*rows(xp.concatenate([arc_keys(u, v), arc_keys(v, u)]), n_out + n_in)), ranks


def check_edge_count(n_edges: int) -> None:
    if n_edges > MAX_EDGES:
        raise InputError(f"the graph has {n_edges:,} edges; the limit is {MAX_EDGES:,}")


def rank(device: "Device", degrees: Array) -> Array:
    """Each node's place by falling degree, then id."""
    xp, n_nodes = device.xp, len(degrees)
    degrees = degrees.astype(np.int64)
    check_edge_count(int(degrees.sum()) // 2)
    keys = xp.sort(-degrees << 32 | xp.arange(n_nodes))
    ranks = xp.empty(n_nodes, np.int32)
    ranks[keys & 0xFFFFFFFF] = xp.arange(n_nodes, dtype=np.int32)
    return ranks


def row_offsets(device: "Device", lengths: Array, ranks: Array) -> Array:
    """Where each row starts by rank, from the rows' lengths by old id."""
    by_rank = device.xp.zeros(len(ranks) + 1, np.int32)
    by_rank[1:][ranks] = lengths.astype(np.int32, copy=False)
    return device.xp.cumsum(by_rank, dtype=np.int32)
