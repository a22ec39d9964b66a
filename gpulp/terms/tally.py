"""Counting all non-edges against test links for several terms at once, through dense rows.

Each distinct leaf's rows are made once for all the terms. One pass reads the test links' scores
from them, and a second counts; the rows are kept in between while they fit the budget.
"""

from collections.abc import Sequence

import numpy as np

from gpulp.backends import Array, Backend
from gpulp.backends.adjacency import key_ends, pair_keys
from gpulp.backends.ranking import rounded
from gpulp.backends.scans import Tally
from gpulp.terms import blocks
from gpulp.terms.base import Term
from gpulp.terms.plan import checked_finite
from gpulp.terms.sharing import with_shared_leaves


def dense_tallies(backend: Backend, terms: Sequence[Term], u: Array, v: Array) -> list[Tally]:
    """As `Scan.tally`, for each of the terms."""
    xp, device = backend.xp, backend.device
    terms = with_shared_leaves(device, terms)
    leaves = dict.fromkeys(leaf for term in terms for leaf in term.leaves())
    rows = {leaf: leaf.rows(backend) for leaf in leaves}
    parts = device.blocks(backend.n_nodes, blocks.block_width(backend, len(rows)))
    order = xp.argsort(keys := pair_keys(xp, u, v))
    low, high = key_ends(keys[order])
    starts = device.upload(np.array([part.start for part in parts], np.int32))
    cuts = [*device.download(xp.searchsorted(low, starts)).tolist(), len(low)]
    at_links, room = {leaf: xp.zeros(len(low)) for leaf in rows}, [device.budget() // 2]

    def leaf_blocks(part: slice) -> dict[Term, Array]:
        """Each leaf from the sources in `part`, a column each, to the nodes from there on."""
        sources = xp.arange(part.start, part.stop, dtype=np.int32)
        return {leaf: make(sources).T[part.start :].copy() for leaf, make in rows.items()}

    def read_links(number: int) -> dict[Term, Array] | None:
        part, chosen = parts[number], slice(*cuts[number : number + 2])
        if chosen.start == chosen.stop:
            return None
        made = leaf_blocks(part)
        for leaf, block in made.items():
            at_links[leaf][order[chosen]] = block[
                high[chosen] - part.start, low[chosen] - part.start
            ]
            room[0] -= block.nbytes
        return made if room[0] >= 0 else None

    def count(number: int) -> Array:
        made, kept[number] = kept[number] or leaf_blocks(parts[number]), None
        barred = _barred_cells(backend, parts[number])
        counts = []
        for term, counter in zip(terms, counters, strict=True):
            values = term.combine(xp, made.__getitem__).ravel()
            values[barred] = 0.0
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


def _barred_cells(backend: Backend, part: slice) -> Array:
    """The flat places in a block that are edges, or whose target does not come after the source."""
    xp, width = backend.xp, part.stop - part.start
    own = xp.arange(width)
    columns, targets = backend.neighbours(own + part.start)
    edges = (targets.astype(np.int64) - part.start) * width + columns
    return xp.concatenate([xp.flatnonzero(own[:, None] <= own), edges[edges >= 0]])
