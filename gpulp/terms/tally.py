"""Counting all non-edges against test links for several terms at once.

Each distinct leaf is computed once for all the terms, block by block.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.adjacency import key_ends
from gpulp.backends.tallies import Block, Layout, Tally, tally_blocks
from gpulp.terms import blocks
from gpulp.terms.base import Term
from gpulp.terms.plan import Plan, checked_finite, distinct_leaves
from gpulp.terms.rows import TermRows
from gpulp.terms.scan import TermScan
from gpulp.terms.sharing import with_shared_leaves


def tallies(rows: Sequence[TermRows], u: Array, v: Array) -> list[Tally]:
    """`Scan.tally` for several terms on one graph."""
    groups: dict[Hashable, list[TermRows]] = {}
    for each in rows:
        if isinstance(each.scan, TermScan):
            near = None if each.scan.is_dense else (each.term.reach, each.term.vias)
            groups.setdefault(near, []).append(each)
    found: dict[TermRows, Tally] = {}
    for key, group in groups.items():
        scan = cast(TermScan, group[0].scan)
        terms = with_shared_leaves(scan.device, [each.term for each in group])
        leaves = distinct_leaves(terms)
        layout = _dense_layout(scan.backend, leaves) if key is None else _near_layout(scan, leaves)
        formulas = [partial(_scores, scan.xp, term) for term in terms]
        found.update(zip(group, tally_blocks(scan.backend, layout, formulas, u, v), strict=True))
    return [found.get(each) or each.scan.tally(u, v) for each in rows]


def _scores(xp: Any, term: Term, values: Mapping[Term, Array], barred: Array) -> Array:
    scores = term.combine(xp, values.__getitem__)
    scores[barred] = 0.0
    return checked_finite(xp, scores)


def _dense_layout(backend: Backend, leaves: list[Term]) -> Layout:
    """A column for each source. Where a pair is left to its lower id, it skips earlier nodes."""
    xp, rows = backend.xp, {leaf: leaf.later_columns(backend) for leaf in leaves}
    candidates, all_sources = backend.candidates, backend.sources

    def make(part: slice) -> Block:
        sources, first = all_sources[part], part.start if candidates.once else 0

        def cells(places: Array, targets: Array) -> Array:
            return (targets.astype(np.int64) - first) * len(sources) + places

        def find(keys: Array) -> tuple[slice, Array]:
            u, v = key_ends(keys)
            return slice(None), cells(xp.searchsorted(sources, u), v)

        values = {leaf: row(sources, first).ravel() for leaf, row in rows.items()}
        edges = cells(*backend.neighbours(sources))
        doubtful = sources if candidates.once else xp.arange(backend.n_nodes, dtype=np.int32)
        others = xp.flatnonzero(~candidates.roles_allow(sources, doubtful[:, None]))
        return Block(values, xp.concatenate([others, edges[edges >= 0]]), find)

    width = blocks.block_width(backend, len(rows))
    return Layout(backend.device.blocks(len(all_sources), width), make)


def _near_layout(scan: TermScan, leaves: list[Term]) -> Layout:
    """The non-edges within reach, listed and scored as pairs."""
    backend, plan = scan.backend, Plan(scan.backend, leaves)
    all_sources = backend.sources

    def make(part: slice) -> Block:
        sources = all_sources[part]
        places, targets = scan.within_reach(sources, backend.candidates)
        u = sources[places]
        values = dict(zip(leaves, plan(u, targets).T.copy(), strict=True))
        return Block.listing(scan.device, u, targets, values)

    parts = scan.device.batches(scan.listing_costs[all_sources] + 1, backend.product_limit())
    return Layout(parts, make)
