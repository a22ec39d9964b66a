"""Counting all non-edges against test links for several terms at once.

Each distinct leaf is computed once for all the terms, block by block.
"""

from collections.abc import Hashable, Mapping, Sequence
from functools import partial
from typing import Any, cast

import numpy as np

from gpulp.backends import Array
from gpulp.backends.adjacency import key_ends
from gpulp.backends.tallies import Block, Layout, Tally, tally_blocks
from gpulp.terms import blocks
from gpulp.terms.base import Term
from gpulp.terms.plan import checked_finite, distinct_leaves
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
        # A term by itself is made whole, and several are made from the leaves that they share.
        leaves = distinct_leaves(terms) if len(terms) > 1 else None
        layout = (_dense_layout if key is None else _near_layout)(scan, leaves)
        formulas = [partial(_scores, scan.xp, term) for term in terms] if leaves else [_whole]
        found.update(zip(group, tally_blocks(scan.backend, layout, formulas, u, v), strict=True))
    return [found.get(each) or each.scan.tally(u, v) for each in rows]


def _scores(xp: Any, term: Term, values: Mapping[Term, Array], barred: Array) -> Array:
    scores = term.combine(xp, values.__getitem__)
    scores[barred] = 0.0
    return checked_finite(xp, scores)


def _whole(values: Mapping[Any, Array], _: Array) -> Array:
    return values[None]


def _dense_layout(scan: TermScan, leaves: list[Term] | None) -> Layout:
    """A column for each source. Where a pair is left to its lower id, it skips earlier nodes."""
    xp, backend = scan.xp, scan.backend
    columns = {leaf: leaf.later_columns(backend) for leaf in leaves or []}
    candidates, all_sources = backend.candidates, backend.sources

    def make(part: slice) -> Block:
        sources = all_sources[part]
        first = blocks.first_target(sources, candidates)

        def find(keys: Array) -> tuple[slice, Array]:
            u, v = key_ends(keys)
            places = xp.searchsorted(sources, u)
            return slice(None), (v.astype(np.int64) - first) * len(sources) + places

        if not columns:
            scores = scan.dense_columns(sources, candidates)
            return Block({None: scores.ravel()}, xp.zeros(0, np.int64), find)
        is_kept = xp.ones((backend.n_nodes - first, len(sources)))
        blocks.keep_candidates(backend, is_kept, sources, candidates)
        values = {leaf: of(sources, first).ravel() for leaf, of in columns.items()}
        return Block(values, xp.flatnonzero(is_kept == 0), find)

    width = blocks.block_width(backend, len(columns))
    return Layout(backend.device.blocks(len(all_sources), width), make)


def _near_layout(scan: TermScan, leaves: list[Term] | None) -> Layout:
    """The non-edges within reach."""
    backend, of_leaves = scan.backend, scan.near.values(leaves) if leaves else None
    candidates, all_sources = backend.candidates, backend.sources

    def make(part: slice) -> Block:
        sources = all_sources[part]
        values: dict[Any, Array] = {}
        if of_leaves:
            places, targets, values = of_leaves(sources, candidates, np.nan)
        else:
            places, targets, values[None] = scan.near_scores(sources, candidates, np.nan)
        # Copies, as the listing has room to spare, and blocks are kept.
        values = {name: each.copy() for name, each in values.items()}
        return Block.listing(scan.device, sources[places], targets.copy(), values)

    parts = scan.device.batches(scan.near.costs[all_sources] + 1, backend.product_limit())
    return Layout(parts, make)
