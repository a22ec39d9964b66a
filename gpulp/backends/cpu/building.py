"""From an edge list to ranked CSR: entries are dealt into their rows, and each row is sorted.

One round merges repeats; a second lays out the rows under the new ids.
"""

import numpy as np

from gpulp.backends.adjacency import Adjacency, Array, Links
from gpulp.backends.building import MIRROR_TOLERANCE, Edges, Merged, check_edge_count
from gpulp.backends.cpu import dealing
from gpulp.backends.cpu.dealing import BOTH, FIRST, LOWER, Counted, mark_rows
from gpulp.backends.cpu.jit import compiled, inlined, kernel, span
from gpulp.backends.cpu.sorting import sort_rows
from gpulp.backends.device import Device


def merge(device: Device, rows: Edges) -> Merged:
    """Implements `Device.merge`."""
    ends = FIRST if rows.directed else LOWER
    dealt = dealing.dealt(device, dealing.counted(device, rows, ends))
    u, v, weights = rows.u.view(np.uint32), rows.v.view(np.uint32), dealt.values

    def merge_run(run: tuple[int, int]) -> tuple[int, int, bool]:
        sort_rows(dealt, *run, rows.n_nodes)
        return int(dealt.indptr[run[0]]), *_merge_repeats(*dealt, *run, u, v)

    parts, count = device.map(merge_run, dealing.runs(device, dealt)), 0
    for start, stop, _ in parts:
        for array in (u, v) if weights is None else (u, v, weights):
            array[count : count + stop - start] = array[start:stop]
        count += stop - start
    mirrored = weights is not None and count > 0 and all(part[2] for part in parts)
    edges = rows._replace(weights=weights).where(slice(count))
    return Merged(edges, len(u) - len(dealt.indices), mirrored)


def lay_out(device: Device, edges: Edges) -> tuple[Links, Array]:
    """Implements `Device.lay_out`."""
    check_edge_count(len(edges.u))
    ways = [edges, edges._replace(u=edges.v, v=edges.u)] if edges.directed else [edges]
    counted = [dealing.counted(device, way, FIRST if edges.directed else BOTH) for way in ways]
    degrees = sum(share for way in counted for share in way.counts)
    ranks = np.empty(edges.n_nodes, np.uint32)
    _rank(degrees, np.zeros(np.max(degrees) + 1, np.uint32), ranks)

    def rows(way: Counted) -> tuple[Adjacency, Array | None]:
        dealt = dealing.dealt(device, way, ranks)
        device.map(lambda run: sort_rows(dealt, *run, edges.n_nodes), dealing.runs(device, dealt))
        return Adjacency(dealt.indptr.view(np.int32), dealt.indices.view(np.int32)), dealt.values

    incoming = rows(counted[1]) if edges.directed else (None, None)
    return Links(*rows(counted[0]), *incoming), ranks.view(np.int32)


@kernel
def _rank(degrees: Array, cursors: Array, ranks: Array) -> None:
    """A counting sort by falling degree."""
    total = 0
    for degree in degrees:
        cursors[degree] += 1
    for degree in range(len(cursors) - 1, -1, -1):
        cursors[degree], total = total, total + cursors[degree]
    for node in range(len(degrees)):
        ranks[node] = cursors[degrees[node]]
        cursors[degrees[node]] += 1


@kernel
def _merge_repeats(
    indptr: Array, columns: Array, weights: Array | None, first: int, last: int, u: Array, v: Array
) -> tuple[int, bool]:
    """Move each distinct entry of some sorted rows into u and v, and its weight to the same place.

    Returns where they end, and whether the weighted rows were mirrored.
    """
    start, stop = np.int64(indptr[first]), np.int64(indptr[last])
    mark_rows(indptr, first, last, u)
    place, run, node, mirrored = start, start, 0, True
    for i in range(start, stop):
        node, column, after = max(node, u[np.uint64(i)]), columns[np.uint64(i)], np.uint64(i + 1)
        if i + 1 < stop and (columns[after] == column) & (u[after] == 0):
            continue
        u[np.uint64(place)], v[np.uint64(place)] = node, column
        if weights is not None:
            if run == i:
                weights[place], mirrored = abs(weights[i]), False
            else:
                weights[place], mirrored = _merged_weight(span(weights, run, i + 1), mirrored)
        place, run = place + 1, i + 1
    return place, mirrored


@compiled
def _merged_weight(weights: Array, mirrored: bool) -> tuple[float, bool]:
    """The sum of one edge's signed weights, to the same last bit as `building.merge` gives."""
    _sort_by_size(weights)
    mirrored = mirrored and _is_mirrored(weights)
    step = 1
    while step < len(weights):
        for i in range(0, len(weights) - step, 2 * step):
            weights[i] = abs(weights[i]) + abs(weights[i + step])
        step *= 2
    return weights[0], mirrored


@inlined
def _sort_by_size(weights: Array) -> None:
    """Shellsort, which needs no scratch space."""
    gap = len(weights)
    while gap > 1:
        gap = 1 if gap < 8 else gap * 5 // 11 | 1
        for i in range(gap, len(weights)):
            weight, at = weights[i], i
            while at >= gap and abs(weights[at - gap]) > abs(weight):
                weights[at] = weights[at - gap]
                at -= gap
            weights[at] = weight


@inlined
def _is_mirrored(weights: Array) -> bool:
    """Whether the negative weights match the positive ones, in order."""
    back, matched = 0, 0
    for weight in weights:
        if weight > 0:
            while back < len(weights) and weights[back] > 0:
                back += 1
            if back == len(weights) or abs(weight + weights[back]) > MIRROR_TOLERANCE * weight:
                return False
            back, matched = back + 1, matched + 2
    return matched == len(weights)
