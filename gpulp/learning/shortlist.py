"""The rows of a term that costs too much for all pairs, and has no bound to skip any by."""

from collections.abc import Iterator, Sequence
from functools import cached_property, partial

import numpy as np

from gpulp.backends import Array, Backend, PairFunction
from gpulp.backends.adjacency import key_ends
from gpulp.backends.ranking import Cut, Entries, best_overall, best_per_source, rounded
from gpulp.backends.scans import Candidates, Scan, Tally
from gpulp.errors import InputError
from gpulp.terms import Term
from gpulp.terms.scan import TermRows

# What the features and the model cost for one pair, in entries of a dense row.
STEPS_PER_PAIR = 300
# Up to this many nodes, the shortlist is every pair.
ALL_PAIRS_NODES = 500
# Each proposer lists this many pairs for every one that is wanted, and at least the minimum.
OVERALL_FACTOR, MIN_OVERALL = 10, 10_000
PER_SOURCE_FACTOR, MIN_PER_SOURCE = 2, 20
# By its reach, the cost of a proposer's rows above which it is left out.
MAX_PROPOSER_COST = {2: np.inf, 3: 6e8, None: 5e7}
# Peak bytes for each pair that is listed, apart from its features, which come in batches.
BYTES_PER_LISTED_PAIR = 128


class ShortlistRows(TermRows):
    """The rows of a term with a shortlist, which keeps any number of them affordable."""

    def is_affordable(self, n_sources: int, share: float = 1.0) -> bool:
        return True


class EveryPair(Scan):
    """Scores all the candidates in a row."""

    def __init__(self, backend: Backend, at_pairs: PairFunction) -> None:
        super().__init__(backend)
        self._at_pairs = at_pairs

    @cached_property
    def costs(self) -> Array:
        return self.xp.full(self.backend.n_nodes, float(self.backend.n_nodes))

    def part_cost(self) -> float:
        return min(super().part_cost(), 2 * self.device.block_elements)

    def entries(self, sources: Array, candidates: Candidates) -> Entries:
        xp, n_nodes = self.xp, self.backend.n_nodes
        places = xp.repeat(xp.arange(len(sources), dtype=np.int32), n_nodes)
        targets = xp.tile(xp.arange(n_nodes, dtype=np.int32), len(sources))
        listed = self.allowed(sources, candidates, Entries(places, targets, xp.ones(len(places))))
        return listed._replace(scores=self._at_pairs(sources[listed.places], listed.targets))

    def tally(self, u: Array, v: Array) -> Tally:
        n_pairs = self.backend.n_nodes * (self.backend.n_nodes - 1) // 2
        if n_pairs > (limit := self.device.dense_steps // (2 * STEPS_PER_PAIR)):
            raise InputError(
                f"a learned index would run its model on all {n_pairs:,} pairs, and the limit is "
                f"{limit:,}; sample the non-edges with negatives=1000000, or ask only for metrics "
                "of the top, such as precision@100"
            )
        return super().tally(u, v)


class Shortlist(Scan):
    """Selects among the best pairs of some cheaper terms. Counting still takes every pair."""

    def __init__(self, backend: Backend, at_pairs: PairFunction, proposers: Sequence[Term]) -> None:
        super().__init__(backend)
        self._at_pairs, self._every_pair = at_pairs, EveryPair(backend, at_pairs)
        self._proposers = [(term.reach, TermRows(backend, term).scan) for term in proposers]

    @property
    def costs(self) -> Array:
        return self._every_pair.costs

    def entries(self, sources: Array, candidates: Candidates) -> Entries:
        return self._every_pair.entries(sources, candidates)

    def tally(self, u: Array, v: Array) -> Tally:
        return self._every_pair.tally(u, v)

    def parts(self, sources: Array) -> list[slice]:
        """One task, so that the shortlist does not depend on how the work is shared out."""
        return [slice(0, len(sources))][: len(sources)]

    def best(self, sources: Array, candidates: Candidates, cut: Cut) -> Entries:
        length = max(MIN_OVERALL, OVERALL_FACTOR * cut.k)
        listed = [_best(scan, sources, candidates, length) for scan in self._affordable(sources)]
        return self._rescored(listed)

    def best_of_each(
        self, sources: Array, candidates: Candidates, k: int
    ) -> tuple[Array, Array, Array]:
        xp, device, scans = self.xp, self.device, self._affordable(sources)
        length = min(max(MIN_PER_SOURCE, PER_SOURCE_FACTOR * k), self.backend.n_nodes)

        def select(block: slice) -> tuple[Array, Array, Array]:
            own = sources[block]
            listed = [
                entries
                for scan in scans
                for entries in _best_of_each(scan, own, candidates, length)
            ]
            best = best_per_source(xp, self._rescored(listed, own), k)
            return device.count(best.places, len(own)).astype(np.int64), *best[1:]

        fitting = min(device.task_budget() // BYTES_PER_LISTED_PAIR, device.batch_pairs // 16)
        blocks = device.blocks(len(sources), fitting // (length * len(scans)))
        counts, targets, scores = zip(*device.map(select, blocks, "recommending"), strict=True)
        return xp.concatenate(counts), xp.concatenate(targets), xp.concatenate(scores)

    def _affordable(self, sources: Array) -> list[Scan]:
        return [
            scan
            for reach, scan in self._proposers
            if float(scan.costs[sources].sum()) <= MAX_PROPOSER_COST[reach]
        ]

    def _rescored(self, listed: list[Entries], sources: Array | None = None) -> Entries:
        """Each listed pair once, with its own score. Places are among `sources`, or else ids."""
        places, targets, _ = Entries.join(self.xp, listed)
        places, targets = key_ends(self.device.distinct(places.astype(np.int64) << 32 | targets))
        u = places if sources is None else sources[places]
        return Entries(places, targets, self._at_pairs(u, targets))


def _best(scan: Scan, sources: Array, candidates: Candidates, length: int) -> Entries:
    """The best entries of all the rows, with source ids as their places."""
    xp, device, parts = scan.xp, scan.device, scan.parts(sources)
    best, cut = Entries.join(xp, []), Cut(length)
    for turn in device.blocks(len(parts), 2 * device.workers()):
        select = partial(scan.best, candidates=candidates, cut=cut)
        found = device.map(select, [sources[part] for part in parts[turn]])
        best = best_overall(xp, Entries.join(xp, [best, *found]), length)
        if len(best.scores) == length:
            cut = Cut(length, float(rounded(best.scores[-1:])[0]), int(best.places[-1]))
    return best


def _best_of_each(
    scan: Scan, sources: Array, candidates: Candidates, length: int
) -> Iterator[Entries]:
    for part in scan.parts(sources):
        counts, targets, scores = scan.best_of_each(sources[part], candidates, length)
        places = scan.xp.arange(part.start, part.stop, dtype=np.int32)
        yield Entries(scan.xp.repeat(places, counts), targets, scores)
