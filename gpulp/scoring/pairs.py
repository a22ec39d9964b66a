"""Scores at given pairs."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from gpulp.backends import Array
from gpulp.errors import InputError, check_choice, shown
from gpulp.graph import Graph
from gpulp.graph.tables import Pairs, read_pairs
from gpulp.scoring.requests import IndexLike, Request, check_graph
from gpulp.terms import Plan

# A batch this small fits any budget, so such a call need not find out what the budget is.
SMALL_BATCH = 256


def score(
    graph: Graph,
    pairs: Any,
    index: IndexLike | Iterable[IndexLike],
    *,
    source: Hashable = None,
    target: Hashable = None,
    dtype: Any = "float64",
    unknown: str = "error",
) -> Any:
    """Score pairs of nodes by one index or several.

    Parameters
    ----------
    graph
        The known links.
    pairs
        Rows of two labels: an (m, 2) array, an iterable of pairs or a frame.
    index
        A spec such as "sac:clustering", an `Index`, or a list of them. Indices that are asked for
        together share their passes over the graph.
    source, target
        A frame's two columns of labels, as for `Graph`.
    dtype
        "float64" or "float32". Scores are computed in float64 either way.
    unknown
        What a label that the graph lacks gives: an "error", or "nan" for that pair.

    Returns
    -------
    A score for each pair, in order, with a column for each index if a list was given. A frame gives
    a frame or Series with the same row index, CuPy gives CuPy, and anything else gives NumPy.

    Examples
    --------
    >>> graph = Graph([("ann", "bob"), ("bob", "cy"), ("cy", "dee")])
    >>> score(graph, [("ann", "cy"), ("ann", "dee")], ["cn", "jaccard"])
    array([[1. , 0.5],
           [0. , 0. ]])
    """
    check_graph(graph)
    if unknown != "error":
        check_choice("unknown", unknown, ("error", "nan"))
    request, dtype = Request.of(index), _float_type(dtype)
    rows = read_pairs(pairs, "pairs", source, target)
    with graph.labels.device.activate():
        values = score_rows(graph, rows, request, dtype, unknown)
    return rows.result(values, request.names, request.single)


def score_rows(graph: Graph, rows: Pairs, request: Request, dtype: Any, unknown: str) -> Array:
    """A column of scores for each index, on the device that `rows` came from."""
    device, count = graph.labels.device, len(rows)
    if count <= SMALL_BATCH:
        ids = _find(graph, rows, 0, count, unknown)
        return _deliver(rows, _score_ids(graph, request.plan(graph), *ids), dtype)
    # Preparing can take long, and a wrong label should not have to wait for it.
    _find(graph, rows, 0, SMALL_BATCH, unknown)
    plan = device.within_memory(lambda: request.plan(graph))

    def next_batch(start: int) -> Array:
        size = min(
            device.batch_pairs, max(SMALL_BATCH, device.budget() // 4 // plan.bytes_per_pair)
        )
        batches = -(-(count - start) // size)
        ids = _find(graph, rows, start, start - (start - count) // batches, unknown)
        return _deliver(rows, _score_ids(graph, plan, *ids), dtype)

    values = device.within_memory(lambda: next_batch(0))
    if (done := len(values)) == count:
        return values
    with rows.home.activate():
        result = rows.home.xp.empty((count, values.shape[1]), dtype)
        result[:done] = values
    while done < count:
        values = device.within_memory(lambda start=done: next_batch(start))  # type: ignore[misc]
        with rows.home.activate():
            result[done : done + len(values)] = values
        done += len(values)
    return result


def _find(
    graph: Graph, rows: Pairs, start: int, stop: int, unknown: str
) -> tuple[Array, Array, bool]:
    first, second = rows.first, rows.second
    if stop - start < len(first):
        first, second = first[start:stop], second[start:stop]
    u, v, complete = graph.labels.find(first, second)
    if not complete and unknown == "error":
        row = start + int(((u | v) < 0).argmax())
        raise InputError(
            f'{graph.absent(rows, row, "pairs")}; pass unknown="nan" to score such pairs as NaN'
        )
    return u, v, complete


def _score_ids(graph: Graph, plan: Plan, u: Array, v: Array, complete: bool) -> Array:
    if complete:
        return plan(u, v)
    known = graph.xp.flatnonzero((u | v) >= 0)
    scores = plan(u[known], v[known])
    values = graph.xp.full((len(u), scores.shape[1]), np.nan)
    values[known] = scores
    return values


def _deliver(rows: Pairs, values: Array, dtype: Any) -> Array:
    if dtype is np.float32:
        if bool((abs(values) > float(np.finfo(dtype).max)).any()):
            raise InputError('a score is too large for float32; use dtype="float64"')
        values = values.astype(dtype)
    with rows.home.activate():
        return rows.home.upload(values)


def _float_type(dtype: Any) -> Any:
    if isinstance(dtype, str) and dtype == "float64":
        return np.float64
    try:
        if (kind := np.dtype(dtype).type) in (np.float32, np.float64):
            return kind
    except (TypeError, ValueError, SyntaxError):
        pass
    raise InputError(f'dtype must be "float64" or "float32", not {shown(dtype)}')
