"""Drawing pairs that are not links, at rates that are known for every pair.

Uniform pairs are nearly all far apart, and teach nothing about the top of a list. The ends of
random walks are close. A walk that starts on a uniform edge joins u and v in proportion to the sum
over such walks of 1 / d at each inner node, so the rate at which any pair is drawn is a term.
"""

import math
from typing import NamedTuple

import numpy as np

from gpulp.backends import Array
from gpulp.graph import Graph
from gpulp.learning.folds import Fold, renumbered
from gpulp.terms import Term

# Enough draws in a fold to find the few non-edges of a small, dense graph.
MIN_DRAWS = 32


class Rates(NamedTuple):
    """How often a fold draws a pair: `uniform` + `walks` (ra + walk3), on average."""

    uniform: float
    walks: float

    @staticmethod
    def per_link(fold: Fold, uniform: float, walks: float) -> "Rates":
        """The rates that make so many uniform draws, and walks of each length, for each link."""
        links = max(MIN_DRAWS, fold.links.shape[1])
        return Rates(uniform * links / _pairs(fold.rest), walks * links / max(1, fold.rest.n_edges))

    def term(self, ra: Term, walk3: Term) -> Term:
        return self.uniform + self.walks * (ra + walk3)

    def times(self, factor: float) -> "Rates":
        return Rates(self.uniform * factor, self.walks * factor)


def draw(fold: Fold, rates: Rates, rng: np.random.Generator) -> Array:
    """Non-edges of the whole graph, as its ids, with repeats. Walks avoid the hidden edges."""
    whole, rest = fold.whole, fold.rest
    shape = 2, math.ceil(rates.uniform * _pairs(rest))
    drawn = [whole.labels.device.upload(rng.integers(whole.n_nodes, size=shape, dtype=np.int32))]
    if count := round(rates.walks * rest.n_edges):
        drawn += [renumbered(_walk_ends(rest, count, n, rng), rest, whole) for n in (2, 3)]
    pairs = whole.xp.concatenate(drawn, axis=1)
    u, v = pairs
    return pairs[:, whole.xp.flatnonzero((u != v) & ~whole.backend.linked(u, v))]


def _pairs(graph: Graph) -> float:
    """One uniform draw of two nodes gives a certain pair once in this many times."""
    return graph.n_nodes**2 / 2


def _walk_ends(graph: Graph, count: int, steps: int, rng: np.random.Generator) -> Array:
    (indptr, indices), upload = graph.backend.adjacency, graph.labels.device.upload
    start = end = indices[upload(rng.integers(len(indices), size=count))]
    for _ in range(steps):
        choice = upload(rng.random(count)) * graph.backend.degrees[end]
        end = indices[indptr[end] + choice.astype(np.int32)]
    return graph.xp.stack([start, end])
