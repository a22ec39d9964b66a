"""What the kernels that select from rows share: which targets count, and what they score."""

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import first_from, inlined, normalised
from gpulp.backends.cpu.rows.leaders import Leaders, lowest_passing
from gpulp.backends.cpu.vectors import lanes_above
from gpulp.backends.normaliser import Normaliser
from gpulp.backends.scans import Candidates, allowed_by_roles

_allowed_by_roles = inlined(allowed_by_roles)


@inlined
def is_halved(candidates: Candidates) -> bool:
    """Whether all of a source's targets have higher ids."""
    return candidates.once and not len(candidates.roles)


@inlined
def is_wanted(candidates: Candidates, source: int, node: int) -> bool:
    roles, yields = candidates.roles, candidates.once & (node < source)
    return _allowed_by_roles(roles[source], roles[node], yields) if len(roles) else not yields


@inlined
def set_others(candidates: Candidates, source: int, sums: Array, value: float) -> None:
    """Set the cells of the source itself and of the targets excluded for it."""
    sums[source], excluded = value, candidates.excluded
    if not len(excluded):
        return
    place = first_from(excluded, np.int64(source) << 32)
    while place < len(excluded) and excluded[place] >> 32 == source:
        sums[excluded[place] & 0xFFFFFFFF] = value
        place += 1


@inlined
def may_pass(leaders: Leaders, scores: Array) -> int:
    """Which lanes of a vector of scores may clear the bar, as bits."""
    return lanes_above(scores, np.int64(max(lowest_passing(leaders) - 1, 0)).view(np.float64))


@inlined
def normalise_all(by: Normaliser, overlaps: Array, own: float, sizes: Array) -> None:
    # Without a second loop, the compiler's vectors would take the root whether it is used or not.
    for i in range(np.uint64(len(overlaps) if by.root else 0)):
        overlaps[i] = normalised(by, overlaps[i], own, sizes[i])
    rootless = Normaliser(by.constant, by.smaller, by.larger, by.product, 0.0, by.overlap)
    for i in range(np.uint64(0 if by.root else len(overlaps))):
        overlaps[i] = normalised(rootless, overlaps[i], own, sizes[i])
