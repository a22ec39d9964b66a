"""Gathering the pairs that share an end, so that work on that end is done once."""

from collections.abc import Callable

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import inlined, kernel
from gpulp.backends.device import Device

# The columns of grouped pairs. PLACE is the pair's position in the input.
SOURCE, TARGET, PLACE = range(3)
# Fewer pairs than this are not worth a thread.
SMALLEST_TEAM = 1 << 15


def group_by_source(device: Device, parts: list[Array], n_sources: int) -> Array:
    """Join uint32 arrays with rows of (SOURCE, TARGET, PLACE), in order of source."""
    count = sum(map(len, parts))
    if count * 16 < n_sources:  # Too few pairs to pay for a counter for every source.
        pairs = np.concatenate(parts)
        return pairs[np.argsort(pairs[:, SOURCE], kind="stable")]
    n_teams = max(1, min(device.workers(), count // max(n_sources, SMALLEST_TEAM)))
    teams = device.blocks(len(parts), -(-len(parts) // n_teams))
    cursors = np.zeros((len(teams), n_sources), np.uint32)
    grouped = np.empty((count, 3), np.uint32)

    def each_part(step: Callable[..., None], *more: Array) -> None:
        def run(team: int) -> None:
            for part in parts[teams[team]]:
                step(part, cursors[team], *more)

        device.map(run, range(len(teams)))

    each_part(_count)
    counts_to_cursors(cursors)
    each_part(_deal, grouped)
    return grouped


def counts_to_cursors(counts: Array) -> Array:
    """Turn counts[part, bucket] into where each part writes. Returns where each bucket starts."""
    starts = np.empty(counts.shape[1] + 1, np.int64)
    _counts_to_cursors(counts, starts)
    return starts


@kernel
def _counts_to_cursors(counts: Array, starts: Array) -> None:
    total = 0
    for bucket in range(counts.shape[1]):
        starts[bucket] = total
        for part in range(counts.shape[0]):
            count = counts[part, bucket]
            counts[part, bucket] = total
            total += count
    starts[-1] = total


@kernel
def _count(pairs: Array, counts: Array) -> None:
    for i in range(len(pairs)):
        counts[pairs[i, SOURCE]] += 1


@kernel
def _deal(pairs: Array, cursors: Array, grouped: Array) -> None:
    for i in range(len(pairs)):
        source, target, place = pair_at(pairs, i)
        slot = cursors[source]
        cursors[source] = slot + 1
        put_pair(grouped, slot, source, target, place)


@inlined
def pair_at(pairs: Array, i: int) -> tuple[int, int, int]:
    slot = np.uint64(i)
    return pairs[slot, SOURCE], pairs[slot, TARGET], pairs[slot, PLACE]


@inlined
def put_pair(pairs: Array, i: int, source: int, target: int, place: int) -> None:
    slot = np.uint64(i)
    pairs[slot, SOURCE], pairs[slot, TARGET], pairs[slot, PLACE] = source, target, place


@inlined
def group_end(grouped: Array, start: int) -> int:
    """Where the pairs with the source of pair `start` end."""
    stop = start + 1
    while stop < len(grouped) and grouped[stop, SOURCE] == grouped[start, SOURCE]:
        stop += 1
    return stop
