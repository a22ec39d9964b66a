"""The k best entries seen so far, inside a kernel.

An entry is a key (the bits of its rounded score, which order as the score does above 0) and a pair
(source << 32 | target). The worst one kept is at place 0. A few are held in sorted order, which is
fastest and is also a valid heap; more are held as a heap.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import bits_of, inlined
from gpulp.backends.ranking import round_bits

SORTED_UP_TO = 32

# The cells of `Leaders.state`. An entry must beat the bar to be kept.
SIZE, BAR_KEY, BAR_PAIR = range(3)

_round_bits = inlined(round_bits)


class Leaders(NamedTuple):
    keys: Array
    pairs: Array
    scores: Array
    state: Array

    @staticmethod
    def empty(k: int) -> "Leaders":
        # Padded, so that two threads do not write to one cache line.
        cells = np.empty(3 * k + 32, np.int64)
        keys, pairs, scores = cells[16 : 16 + 3 * k].reshape(3, k)
        return Leaders(keys, pairs, scores.view(np.float64), cells[8:11])


@inlined
def key_of(score: float) -> int:
    return _round_bits(bits_of(score))


@inlined
def _beats(key: int, pair: int, other_key: int, other_pair: int) -> bool:
    return key + (pair < other_pair) > other_key


@inlined
def clears_bar(leaders: Leaders, score: float, pair: int) -> bool:
    return _beats(key_of(score), pair, leaders.state[BAR_KEY], leaders.state[BAR_PAIR])


@inlined
def restart(leaders: Leaders, bar_key: int, bar_pair: int) -> None:
    leaders.state[SIZE], leaders.state[BAR_KEY], leaders.state[BAR_PAIR] = 0, bar_key, bar_pair


@inlined
def _move(leaders: Leaders, to: int, source: int) -> None:
    _put(
        leaders,
        to,
        leaders.keys[np.uint64(source)],
        leaders.pairs[np.uint64(source)],
        leaders.scores[np.uint64(source)],
    )


@inlined
def _put(leaders: Leaders, to: int, key: int, pair: int, score: float) -> None:
    place = np.uint64(to)
    leaders.keys[place], leaders.pairs[place], leaders.scores[place] = key, pair, score


@inlined
def _beats_kept(leaders: Leaders, key: int, pair: int, place: int) -> bool:
    return _beats(key, pair, leaders.keys[np.uint64(place)], leaders.pairs[np.uint64(place)])


@inlined
def _sink(leaders: Leaders, size: int, key: int, pair: int) -> int:
    """Drop the worst of a heap of `size`, and return the place that this leaves for an entry."""
    place = 0
    while 2 * place + 1 < size:
        child = 2 * place + 1
        other = min(child + 1, size - 1)
        child += _beats_kept(leaders, leaders.keys[child], leaders.pairs[child], other)
        if not _beats_kept(leaders, key, pair, child):
            break
        _move(leaders, place, child)
        place = child
    return place


@inlined
def keep(leaders: Leaders, score: float, pair: int) -> None:
    """Add an entry that clears the bar, in place of the worst if there is no room."""
    key, k, size = key_of(score), len(leaders.keys), leaders.state[SIZE]
    if size < k:
        place, leaders.state[SIZE] = size, size + 1
        while place:
            before = place - 1 if k <= SORTED_UP_TO else (place - 1) >> 1
            if _beats_kept(leaders, key, pair, before):
                break
            _move(leaders, place, before)
            place = before
    elif k <= SORTED_UP_TO:
        place = 0
        while place + 1 < k and _beats_kept(leaders, key, pair, place + 1):
            _move(leaders, place, place + 1)
            place += 1
    else:
        place = _sink(leaders, k, key, pair)
    _put(leaders, place, key, pair, score)
    if size + 1 >= k:
        leaders.state[BAR_KEY], leaders.state[BAR_PAIR] = leaders.keys[0], leaders.pairs[0]


@inlined
def drain(leaders: Leaders, pairs: Array, scores: Array, start: int) -> int:
    """Write the entries from `start` on, best first. Returns where they end."""
    size = leaders.state[SIZE]
    for left in range(size - 1, -1, -1):
        worst = size - 1 - left if len(leaders.keys) <= SORTED_UP_TO else 0
        pairs[start + left], scores[start + left] = leaders.pairs[worst], leaders.scores[worst]
        if len(leaders.keys) > SORTED_UP_TO:
            _move(leaders, _sink(leaders, left, leaders.keys[left], leaders.pairs[left]), left)
    return start + size
