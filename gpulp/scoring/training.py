"""Features and labels for the user's own model."""

from collections.abc import Iterable

import numpy as np

from gpulp.errors import check_integer
from gpulp.graph import Graph, check_graph
from gpulp.learning.examples import examples, joined
from gpulp.learning.folds import folds
from gpulp.learning.negatives import Rates
from gpulp.scoring.requests import IndexLike, Request


def training_set(
    graph: Graph, indices: IndexLike | Iterable[IndexLike], *, seed: int = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Rows of scores for a classifier to learn from, with no link scored on a graph that holds it.

    The edges are hidden in the folds that `learned` uses, each at most once. A fold's links, and
    about as many uniform non-edges, are scored on the edges that are left. Apply the fitted model
    to `score(graph, pairs, indices)`.

    Returns
    -------
    X, y
        NumPy arrays: a column for each index, and 1 for a hidden link or 0 for a non-edge.

    Examples
    --------
    >>> ring = Graph([(u, (u + step) % 500) for u in range(500) for step in (1, 2)])
    >>> X, y = training_set(ring, ["cn", "l3"])
    >>> X.shape[1], int(y.sum())
    (2, 1000)
    """
    check_graph(graph)
    request, rng = Request.of(indices), np.random.default_rng(check_integer("seed", seed, 0))
    with graph.labels.device.activate():
        return joined(
            [
                examples(fold, request.terms, Rates.per_link(fold, uniform=1, walks=0), rng)
                for fold in folds(graph, rng, rounds=1)
            ]
        )
