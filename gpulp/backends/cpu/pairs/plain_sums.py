"""One plain sum of node weights at pairs with a hub, on a graph whose nodes fit the cache.

The hub's neighbours are marked with their weights, so an entry of the other row takes one load. The
additions are those of `overlaps`, in the same order.
"""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, inlined, opaque, row, span

# Past this many nodes, a float for each is slower to read than a flag and then a weight.
MOST_NODES = 1 << 18


@inlined
def mark(rows: Rows, hub: int, weight: Array, marks: Array) -> None:
    for z in row(rows, hub):
        marks[z] = weight[z]


@inlined
def unmark(rows: Rows, hub: int, marks: Array) -> None:
    for z in row(rows, hub):
        marks[z] = 0.0


@inlined
def sum_marked(rows: Rows, node: int, marks: Array) -> float:
    nodes, j = row(rows, node), 0
    s0 = s1 = s2 = s3 = 0.0
    while j + 4 < len(nodes):
        four, j = span(nodes, j, j + 4), opaque(j + 4)
        s0, s1 = s0 + marks[four[0]], s1 + marks[four[1]]
        s2, s3 = s2 + marks[four[2]], s3 + marks[four[3]]
    if len(nodes):
        s0 += marks[nodes[np.uint64(j)]]
        s1 += _mark_at(nodes, j + 1, marks)
        s2 += _mark_at(nodes, j + 2, marks)
        s3 += _mark_at(nodes, j + 3, marks)
    return (s0 + s1) + (s2 + s3)


@inlined
def _mark_at(nodes: Array, j: int, marks: Array) -> float:
    """Past the end of the row it is the last mark, which is always 0."""
    node = np.int64(nodes[np.uint64(min(j, len(nodes) - 1))])
    return marks[np.uint64(max(node, opaque(np.int64(j >= len(nodes))) * (len(marks) - 1)))]
