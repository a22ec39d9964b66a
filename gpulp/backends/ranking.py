"""The one order of scores: rounded to 32 significant bits, then by source id, then by target id."""

from typing import Any, NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array

# float64 has 53 significant bits.
DROPPED_BITS = 21


def round_bits(bits: Any) -> Any:
    """Round the int64 bits of a float to nearest, ties to even. Serves arrays and kernels alike."""
    nudged = bits + ((1 << DROPPED_BITS - 1) - 1) + (bits >> DROPPED_BITS & 1)
    return nudged >> DROPPED_BITS << DROPPED_BITS


def rounded(scores: Array) -> Array:
    """Scores as ranking and metrics compare them, so that 1/3 + 1/6 ties with 1/2."""
    # Adding 0 turns -0 into 0, and gives a contiguous array to view.
    return round_bits((scores + 0.0).view(np.int64)).view(np.float64)


class Entries(NamedTuple):
    """Scores in the rows of some sources."""

    places: Array  # int32 places in the array of sources
    targets: Array
    scores: Array

    def take(self, which: Array) -> "Entries":
        return Entries(*(column[which] for column in self))

    @staticmethod
    def join(xp: Any, parts: list["Entries"]) -> "Entries":
        if len(parts) == 1:
            return parts[0]
        empty = Entries(xp.zeros(0, np.int32), xp.zeros(0, np.int32), xp.zeros(0))
        return Entries(*(xp.concatenate(columns) for columns in zip(empty, *parts, strict=True)))


class Cut(NamedTuple):
    """Which entries are wanted: the best `k`.

    Only scores above `floor` count, and scores equal to it from sources up to `floor_source`.
    """

    k: int
    floor: float = 0.0
    floor_source: int = -1

    def admits(self, keys: Array, sources: Array) -> Array:
        """Whether rounded scores pass the floor."""
        return (keys > self.floor) | ((keys == self.floor) & (sources <= self.floor_source))

    def raised(self, best: Entries) -> "Cut":
        """The cut that is left once `best_overall` has found these."""
        if len(best.scores) < self.k:
            return self
        return Cut(self.k, float(rounded(best.scores[-1:])[0]), int(best.places[-1]))


def best_overall(xp: Any, entries: Entries, k: int) -> Entries:
    """The best k in order, where `places` hold source ids."""
    keys = rounded(entries.scores)
    if len(keys) > 2 * k:
        contenders = xp.flatnonzero(keys >= xp.partition(keys, len(keys) - k)[len(keys) - k])
        entries, keys = entries.take(contenders), keys[contenders]
    order = _by_pair(xp, entries)
    return entries.take(order[xp.argsort(-keys[order], kind="stable")[:k]])


def best_per_source(xp: Any, entries: Entries, k: int) -> Entries:
    """The best k of each place, in order. Requires scores above 0 and places below 2^20."""
    entries = entries.take(_by_pair(xp, entries))
    keys = rounded(entries.scores).view(np.int64) >> DROPPED_BITS
    places = entries.places.astype(np.int64)
    # Sorting leaves the places as they are, so each one's first entry is where it was.
    order = xp.argsort((places << 63 - DROPPED_BITS) - keys, kind="stable")
    return entries.take(order[xp.arange(len(order)) - xp.searchsorted(places, places) < k])


def block_contenders(xp: Any, block: Array, cut: Cut) -> Entries:
    """Entries among which are the best of each dense column. Their places are the columns."""
    # Rounding moves a score by less than this, and most blocks end here once there is a floor.
    wanted = block > cut.floor * (1 - 1e-9)
    if len(block) > cut.k and int(xp.count_nonzero(wanted)) > 4 * cut.k * block.shape[1]:
        keys = rounded(xp.ascontiguousarray(block.T))
        last = xp.partition(keys, len(block) - cut.k, axis=1)[:, len(block) - cut.k, None]
        above, tied = keys > last, keys == last
        room = cut.k - xp.count_nonzero(above, axis=1)[:, None]
        wanted &= (above | (tied & (xp.cumsum(tied, axis=1, dtype=np.int32) <= room))).T
    return block_entries(xp, block, wanted)


def block_entries(xp: Any, block: Array, wanted: Array) -> Entries:
    targets, columns = xp.nonzero(wanted)
    return Entries(columns.astype(np.int32), targets.astype(np.int32), block[targets, columns])


def _by_pair(xp: Any, entries: Entries) -> Array:
    return xp.argsort(entries.places.astype(np.int64) << 32 | entries.targets, kind="stable")
