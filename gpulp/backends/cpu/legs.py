"""A `Route` as kernels take it.

What a graph without weights lacks is None, so its kernels are compiled without that work.
"""

from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import Rows, inlined, normalised, size_of
from gpulp.backends.normaliser import PLAIN, Normaliser
from gpulp.backends.routes import Route

if TYPE_CHECKING:
    from gpulp.backends.cpu.backend import CpuBackend

# What a path adds, given its first edge: scale·min(second edge, cap). That covers both joins.
Share = tuple[float, float]


class Legs(NamedTuple):
    edges: Rows  # the graph's own outgoing rows
    first: Rows
    second: Rows
    last: Rows
    weight: Array
    minima: bool
    normaliser: Normaliser
    divided: bool  # whether the normaliser does anything
    source_sizes: Array | None
    target_sizes: Array | None

    @staticmethod
    def of(route: "Route[CpuBackend]") -> "Legs":
        if known := _made.get(route):
            return known
        is_weighted = route.graph.is_weighted
        _made[route] = legs = Legs(
            edges=route.graph.rows,
            first=route.first.rows,
            second=route.second.rows,
            last=route.last.rows,
            weight=route.weight,
            minima=route.minima,
            normaliser=route.normaliser,
            divided=route.normaliser != PLAIN,
            source_sizes=route.source_sizes if is_weighted else None,
            target_sizes=route.target_sizes if is_weighted else None,
        )
        return legs


_made: "WeakKeyDictionary[Route[CpuBackend], Legs]" = WeakKeyDictionary()


@inlined
def share_of(weight: float, minima: bool, values: Array | None, place: int) -> Share:
    """For the paths through a node of some `weight`, whose first edge is values[place]."""
    if values is None:
        return weight, np.inf
    edge = values[np.uint64(place)]
    return (weight, edge) if minima else (weight * edge, np.inf)


@inlined
def path_value(share: Share, values: Array | None, place: int) -> float:
    """What the path adds whose second edge is values[place]."""
    return share[0] if values is None else share[0] * min(values[np.uint64(place)], share[1])


@inlined
def source_size(legs: Legs, node: int) -> float:
    return size_of(legs.source_sizes, legs.first, node)


@inlined
def target_size(legs: Legs, node: int) -> float:
    return size_of(legs.target_sizes, legs.last, node)


@inlined
def score_of(legs: Legs, source: int, target: int, overlap: float) -> float:
    if not legs.divided:
        return overlap
    return normalised(
        legs.normaliser, overlap, source_size(legs, source), target_size(legs, target)
    )
