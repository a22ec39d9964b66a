"""Telling kinds of graph apart, for messages and checks."""

from collections.abc import Sequence

from gpulp.graph.graph import Graph


def kind_name(kinds: Sequence[str]) -> str:
    """Words for `Backend.kinds`.

    >>> kind_name(["weighted", "directed"]), kind_name([])
    ('weighted and directed', 'unweighted and undirected')
    """
    return " and ".join(kinds or ["unweighted", "undirected"])


def has_later_rows(graph: Graph) -> bool:
    """Whether an edge's weight, or its passing `min_weight`, can rest on rows after its time."""
    tidying = graph.tidying
    return tidying.summed and tidying.repeats > 0
