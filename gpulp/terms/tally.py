"""Counting all non-edges against test links for several terms at once.

Each distinct leaf is computed once for all the terms, block by block. One pass reads the test
links' scores from the blocks, and a second counts; blocks are kept in between while they fit the
budget.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import NamedTuple, cast

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.adjacency import arc_keys, key_ends
from gpulp.backends.ranking import rounded
from gpulp.backends.scans import Tally, key_cuts
from gpulp.terms import blocks
from gpulp.terms.base import Term
from gpulp.terms.plan import Plan, checked_finite, distinct_leaves
from gpulp.terms.scan import TermRows, TermScan
from gpulp.terms.sharing import with_shared_leaves


class Block(NamedTuple):
    """The leaves' values in the rows of some sources, as flat arrays."""

    values: dict[Term, Array]
    barred: Array  # the cells that are no non-edges
    # From sorted pair keys to which of them the block holds, and in which cells.
    find: Callable[[Array], tuple[Array, Array]]


# The parts of `Backend.sources`, and how to make the block of one.
Layout = tuple[list[slice], Callable[[slice], Block]]


def tallies(rows: Sequence[TermRows], u: Array, v: Array) -> list[Tally]:
    """`Scan.tally` for several terms on one graph."""
    groups: dict[Hashable, list[TermRows]] = {}
    for each in rows:
        if type(each.scan) is TermScan and next(each.term.leaves(), None):
            near = None if each.scan.is_dense else (each.term.reach, each.term.vias)
            groups.setdefault(near, []).append(each)
    found: dict[TermRows, Tally] = {}
    for key, group in groups.items():
        scan = cast(TermScan, group[0].scan)
        terms = with_shared_leaves(scan.device, [each.term for each in group])
        leaves = distinct_leaves(terms)
        layout = _dense_layout(scan.backend, leaves) if key is None else _near_layout(scan, leaves)
        found.update(zip(group, _tally(scan.backend, terms, layout, u, v), strict=True))
    return [found.get(each) or each.scan.tally(u, v) for each in rows]


def _tally(backend: Backend, terms: list[Term], layout: Layout, u: Array, v: Array) -> list[Tally]:
    xp, device, (parts, make) = backend.xp, backend.device, layout
    order = xp.argsort(keys := backend.pair_keys(u, v))
    cuts = key_cuts(device, keys := keys[order], backend.sources, parts)
    at_links = {leaf: xp.zeros(len(keys)) for leaf in distinct_leaves(terms)}
    room = [device.budget() // 2]

    def read_links(number: int) -> Block | None:
        chosen = slice(*cuts[number : number + 2])
        if chosen.start == chosen.stop:
            return None
        block = make(parts[number])
        held, cells = block.find(keys[chosen])
        for leaf, values in block.values.items():
            at_links[leaf][order[chosen][held]] = values[cells]
            room[0] -= values.nbytes
        room[0] -= 2 * values.nbytes  # What `find` holds on to.
        return block if room[0] >= 0 else None

    def count(number: int) -> Array:
        block, kept[number] = kept[number] or make(parts[number]), None
        counts = []
        for term, counter in zip(terms, counters, strict=True):
            values = term.combine(xp, block.values.__getitem__)
            values[block.barred] = 0.0
            counts.append(counter(checked_finite(xp, values)))
        return xp.concatenate(counts)

    with np.errstate(all="ignore"):
        kept = device.map(read_links, range(len(parts)), "scoring test links")
        scores = [rounded(term.combine(xp, at_links.__getitem__)) for term in terms]
        levels = [device.distinct(each) for each in scores]
        counters = [backend.slot_counter(each) for each in levels]
        counts = device.total(count, range(len(parts)), "ranking non-edges")
    ends = np.cumsum([0, *(2 * len(each) + 1 for each in levels)]).tolist()
    return [Tally(scores[k], levels[k], counts[ends[k] : ends[k + 1]]) for k in range(len(terms))]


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

    return backend.device.blocks(len(all_sources), blocks.block_width(backend, len(rows))), make


def _near_layout(scan: TermScan, leaves: list[Term]) -> Layout:
    """The non-edges within reach, listed and scored as pairs."""
    xp, backend, plan = scan.xp, scan.backend, Plan(scan.backend, leaves)
    all_sources = backend.sources

    def make(part: slice) -> Block:
        sources = all_sources[part]
        places, targets = scan.within_reach(sources, backend.candidates)
        values = plan(sources[places], targets).T.copy()

        def find(keys: Array) -> tuple[Array, Array]:
            listed = arc_keys(sources[places], targets)
            cells = xp.flatnonzero(scan.device.contains(keys, listed))
            return xp.searchsorted(keys, listed[cells]), cells

        return Block(dict(zip(leaves, values, strict=True)), xp.zeros(0, np.int64), find)

    return scan.device.batches(scan.listing_costs[all_sources] + 1, backend.product_limit()), make
