"""Scores of groups of nodes, from those of their pairs."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from gpulp.backends import CPU
from gpulp.errors import InputError, check_choice
from gpulp.graph import Graph, check_graph, columns
from gpulp.graph.groups import GroupPairs, Groups
from gpulp.scoring.pairs import score_ids
from gpulp.scoring.requests import IndexLike, Request

# Scratch bytes to list one pair, besides its scores.
BYTES_PER_PAIR = 64


def score_groups(
    graph: Graph,
    groups: Any,
    index: IndexLike | Iterable[IndexLike],
    *,
    by: str = "mean",
    unknown: str = "error",
) -> np.ndarray:
    """Score groups of nodes by the mean or the minimum over their pairs.

    Parameters
    ----------
    graph
        The known links, for instance from `Graph.from_hyperedges`. In a directed graph, a group's
        pairs count in both directions.
    groups
        Collections of labels: in a list, as the rows of an array, or as a mapping's values. A
        member counts once, and a group without a pair scores 0.
    index
        As for `score`: one index, or a list.
    by
        "mean" or "min".
    unknown
        What a label that the graph lacks gives: an "error", or "nan" for that group.

    Returns
    -------
    A NumPy array with a score for each group, and a column for each index if a list was given.

    Examples
    --------
    >>> graph = Graph.from_hyperedges([("ann", "bob", "cy"), ("cy", "dee")])
    >>> score_groups(graph, [("ann", "bob", "dee"), ("bob", "cy", "dee")], "cn", by="min")
    array([1., 0.])
    """
    check_graph(graph)
    check_choice("by", by, ("mean", "min"))
    check_choice("unknown", unknown, ("error", "nan"))
    if graph.is_bipartite:
        raise InputError(
            "a bipartite graph has no scores within a side, so none for groups; link each group's "
            "members with Graph.from_hyperedges"
        )
    request, given, device = Request.of(index), Groups.of(groups), graph.labels.device
    with device.activate():
        ids = device.download(graph.labels.find_end(given.members, 0))
        if len(absent := np.flatnonzero(ids < 0)) and unknown == "error":
            cause = graph.labels.describe_absent(columns.label_at(given.members, absent[0]))
            place = given.place(given.owners[absent[0]])
            raise InputError(f'{place}: {cause}; pass unknown="nan" to score such groups as NaN')
        values = _over_pairs(graph, GroupPairs(given._replace(members=ids)), request, by)
    values[given.owners[absent]] = np.nan
    return values[:, 0] if request.single else values


def _over_pairs(graph: Graph, pairs: GroupPairs, request: Request, by: str) -> np.ndarray:
    join, start = (np.add, 0.0) if by == "mean" else (np.minimum, np.inf)
    indices, n_ways = list(request.indices), 1 + graph.is_directed
    values = np.full((len(pairs.sizes), len(indices)), start)
    fitting = CPU.budget() // 4 // (BYTES_PER_PAIR + 8 * len(indices))
    # With no groups too, an index that has no meaning on the graph is refused.
    for batch in pairs.batches(min(graph.labels.device.batch_pairs, fitting)):
        ends, (owners, firsts) = pairs.ends(batch), pairs.runs(batch)
        for ids in [ends, ends[::-1]][:n_ways]:
            joined = join.reduceat(score_ids(graph, ids, indices), firsts)
            values[owners] = join(values[owners], joined)
    values[pairs.counts == 0] = 0
    return values / np.maximum(1, n_ways * pairs.counts)[:, None] if by == "mean" else values
