"""Scores at given pairs."""

import math
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

import numpy as np

from gpulp.backends import CPU, Array, Device
from gpulp.errors import InputError, check_choice, shown
from gpulp.graph import Graph, check_graph
from gpulp.graph.tables import Pairs, read_pairs
from gpulp.indices import Index
from gpulp.progress import Progress
from gpulp.scoring.requests import IndexLike, Request
from gpulp.terms import Plan

# The ids of both ends, -1 for an unknown label, and whether all are known.
Ids = tuple[Array, Array, bool]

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
    if not isinstance(unknown, str) or unknown != "error":
        check_choice("unknown", unknown, ("error", "nan"))
    request, dtype = Request.of(index), _float_type(dtype)
    rows = read_pairs(pairs, "pairs", source, target)
    with graph.labels.device.activate():
        ends = partial(_find, graph, rows, unknown)
        values = _in_batches(graph, request, len(rows), ends, rows.home, dtype)
    return rows.result(values, request.names, request.single)


def score_ids(graph: Graph, ids: np.ndarray, indices: list[Index]) -> np.ndarray:
    """A column for each index at a host array of ids with shape (2, m), on the host."""
    upload, request = graph.labels.device.upload, Request.of(indices)

    def ends(start: int, stop: int) -> Ids:
        return upload(ids[0, start:stop].copy()), upload(ids[1, start:stop].copy()), True

    return _in_batches(graph, request, ids.shape[1], ends, CPU, np.float64)


def _in_batches(
    graph: Graph,
    request: Request,
    count: int,
    ends: Callable[[int, int], Ids],
    home: Device,
    dtype: Any,
) -> Array:
    """A column of scores for each index, on the device `home`."""
    device = graph.labels.device
    # Preparing can take long, and a wrong label should not have to wait for it.
    first_few = ends(0, min(count, SMALL_BATCH))
    if count <= SMALL_BATCH:
        return _deliver(home, _where_known(graph, request.plan(graph), *first_few), dtype)
    plan = device.within_memory(lambda: request.plan(graph))
    done = 0

    def next_batch() -> Array:
        fitting = max(SMALL_BATCH, device.budget() // 3 // plan.bytes_per_pair)
        n_batches = math.ceil((count - done) / min(device.batch_pairs, fitting))
        ids = ends(done, done + math.ceil((count - done) / n_batches))
        return _deliver(home, _where_known(graph, plan, *ids), dtype)

    with Progress("pairs", count) as progress:
        while done < count:
            values = device.within_memory(next_batch)
            if len(values) == count:
                return values
            with home.activate():
                if not done:
                    result = home.xp.empty((count, values.shape[1]), dtype)
                result[done : done + len(values)] = values
            done += len(values)
            progress.reach(done)
    return result


def _find(graph: Graph, rows: Pairs, unknown: str, start: int, stop: int) -> Ids:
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


def _where_known(graph: Graph, plan: Plan, u: Array, v: Array, complete: bool) -> Array:
    if complete:
        return plan(u, v)
    known = graph.xp.flatnonzero((u | v) >= 0)
    scores = plan(u[known], v[known])
    values = graph.xp.full((len(u), scores.shape[1]), np.nan)
    values[known] = scores
    return values


def _deliver(home: Device, values: Array, dtype: Any) -> Array:
    if dtype is np.float32:
        if bool((abs(values) > float(np.finfo(dtype).max)).any()):
            raise InputError('a score is too large for float32; use dtype="float64"')
        values = values.astype(dtype)
    with home.activate():
        return home.upload(values)


def _float_type(dtype: Any) -> Any:
    if isinstance(dtype, str) and dtype == "float64":
        return np.float64
    try:
        if (kind := np.dtype(dtype).type) in (np.float32, np.float64):
            return kind
    except (TypeError, ValueError, SyntaxError):
        pass
    raise InputError(f'dtype must be "float64" or "float32", not {shown(dtype)}')
