"""Picking pairs that are not links, by number, so that no draw is ever rejected."""

import numpy as np

from gpulp.backends import CPU
from gpulp.errors import InputError

# Peak bytes for each pair that is listed.
BYTES_PER_PAIR = 96


class NonEdges:
    """The pairs of `n_nodes` nodes other than some distinct links, numbered from 0."""

    def __init__(self, n_nodes: int, links: np.ndarray) -> None:
        low, high = np.sort(links.astype(np.int64), axis=0)
        taken = np.sort(_pairs_before(high) + low)
        self._free_before = taken - np.arange(len(taken))
        self.count = n_nodes * (n_nodes - 1) // 2 - len(taken)

    def at(self, numbers: np.ndarray) -> np.ndarray:
        """The two ends of the pairs with some numbers, as a (2, m) array."""
        places = numbers + self._free_before.searchsorted(numbers, "right")
        high = ((1 + np.sqrt(1 + 8.0 * places)) / 2).astype(np.int64)
        # The square root of a large number can be off by one either way.
        high -= _pairs_before(high) > places
        high += _pairs_before(high + 1) <= places
        return np.stack([places - _pairs_before(high), high]).astype(np.int32)

    def sample(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Distinct pairs, uniformly."""
        if count > self.count:
            raise InputError(
                f"{count:,} negatives were asked for, but only {self.count:,} non-edges exist"
            )
        if count * BYTES_PER_PAIR > (free := CPU.free_bytes()):
            raise InputError(
                f"{count:,} negatives do not fit in the {free / 2**30:.1f} GiB that are free; "
                "ask for fewer, or leave negatives out to rank all non-edges without listing them"
            )
        return self.at(np.sort(rng.choice(self.count, count, replace=False, shuffle=False)))


def _pairs_before(node: np.ndarray) -> np.ndarray:
    return node * (node - 1) // 2
