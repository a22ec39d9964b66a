"""The k best entries seen so far, inside a kernel.

An entry is a key (the bits of its rounded score, which order as the score does above 0) and a pair
(source << 32 | target). To be kept it must clear the bar, which rises to the k-th best.

For a small k, entries gather in a batch, and each is then placed by counting those that beat it,
which takes no branch. For a larger k they form a heap with the worst on top.
"""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.jit import bits_of, compiled, inlined, opaque
from gpulp.backends.cpu.vectors import LANES, count_ahead
from gpulp.backends.ranking import DROPPED_BITS, round_bits

BATCH = 32
SMALL_K = 20

# The rows of the table: the entries, then room to put a batch in order.
KEYS, PAIRS, SCORES, SPARE = 0, 1, 2, 3
# The cells of the state.
SIZE, BAR_KEY, BAR_PAIR = range(3)

_round_bits = inlined(round_bits)


class Leaders(NamedTuple):
    table: Array
    state: Array
    k: int

    @staticmethod
    def empty(k: int) -> "Leaders":
        shape = (2 * SPARE, BATCH + LANES) if k <= SMALL_K else (SPARE, k)
        # The state is padded, so that two threads do not write to one cache line.
        return Leaders(np.empty(shape, np.int64), np.zeros(24, np.int64)[8:], k)


@inlined
def key_of(score: float) -> int:
    return _round_bits(bits_of(score))


@inlined
def beats(key: int, pair: int, other_key: int, other_pair: int) -> bool:
    return key + (pair < other_pair) > other_key


@inlined
def clears_bar(leaders: Leaders, score: float, pair: int) -> bool:
    return beats(key_of(score), pair, leaders.state[BAR_KEY], leaders.state[BAR_PAIR])


@inlined
def lowest_passing(leaders: Leaders) -> int:
    """The bits of a score below which nothing can round up to the bar."""
    return leaders.state[BAR_KEY] - (1 << DROPPED_BITS - 1)


@inlined
def restart(leaders: Leaders, bar_key: int, bar_pair: int) -> None:
    leaders.state[SIZE], leaders.state[BAR_KEY], leaders.state[BAR_PAIR] = 0, bar_key, bar_pair


@inlined
def offer(leaders: Leaders, score: float, pair: int) -> None:
    """Keep an entry if it clears the bar."""
    table, size, passes = leaders.table, leaders.state[SIZE], clears_bar(leaders, score, pair)
    if leaders.k <= SMALL_K:
        _put(table, 0, size, key_of(score), pair, bits_of(score))
        leaders.state[SIZE] = size + passes
        if size + passes == BATCH:
            _settle_batch(table, leaders.state, leaders.k)
    elif passes:
        _push(table, leaders.state, key_of(score), pair, bits_of(score))


@inlined
def settle(leaders: Leaders) -> None:
    """Bring the bar up to date, and leave at most k entries."""
    if leaders.k <= min(SMALL_K, leaders.state[SIZE]):
        _settle_batch(leaders.table, leaders.state, leaders.k)


@inlined
def drain(leaders: Leaders, pairs: Array, score_bits: Array, start: int) -> int:
    """Write the entries from `start`, best first, using one cell more. Returns where they end."""
    table, size = leaders.table, leaders.state[SIZE]
    if leaders.k <= SMALL_K:
        _pad(table, size)
        i = 0
        while i < size:
            to = np.uint64(start + min(_rank(table, size, i), leaders.k))
            pairs[to], score_bits[to] = table[PAIRS, np.uint64(i)], table[SCORES, np.uint64(i)]
            i = opaque(i + 1)
        return start + min(size, leaders.k)
    for last in range(size - 1, -1, -1):
        pairs[start + last], score_bits[start + last] = table[PAIRS, 0], table[SCORES, 0]
        _move(table, _sink(table, last, table[KEYS, last], table[PAIRS, last]), 0, last)
    return start + size


@inlined
def _put(table: Array, half: int, to: int, key: int, pair: int, score_bits: int) -> None:
    place = np.uint64(to)
    table[half + KEYS, place], table[half + PAIRS, place] = key, pair
    table[half + SCORES, place] = score_bits


@inlined
def _get(table: Array, half: int, source: int) -> tuple[int, int, int]:
    place = np.uint64(source)
    return table[half + KEYS, place], table[half + PAIRS, place], table[half + SCORES, place]


@inlined
def _move(table: Array, to: int, half: int, source: int) -> None:
    key, pair, score_bits = _get(table, half, source)
    _put(table, 0, to, key, pair, score_bits)


@inlined
def _pad(table: Array, size: int) -> None:
    for lane in range(LANES):
        table[KEYS, np.uint64(size + lane)] = 0


@inlined
def _rank(table: Array, size: int, i: int) -> int:
    key, pair, _ = _get(table, 0, i)
    rank = start = 0
    while start < size:
        rank += count_ahead(table, start, PAIRS * table.shape[1] + start, key, pair)
        start = opaque(start + LANES)
    return rank


@compiled
def _settle_batch(table: Array, state: Array, k: int) -> None:
    size = state[SIZE]
    _pad(table, size)
    for i in range(size):
        key, pair, score_bits = _get(table, 0, i)
        _put(table, SPARE, _rank(table, size, i), key, pair, score_bits)
    i = 0
    while i < k:
        _move(table, i, SPARE, i)
        i = opaque(i + 1)
    state[SIZE], state[BAR_KEY], state[BAR_PAIR] = k, table[KEYS, k - 1], table[PAIRS, k - 1]


@compiled
def _push(table: Array, state: Array, key: int, pair: int, score_bits: int) -> None:
    size, k = state[SIZE], table.shape[1]
    place = size if size < k else _sink(table, k, key, pair)
    while size < k and place:
        parent = (place - 1) >> 1
        if beats(key, pair, table[KEYS, parent], table[PAIRS, parent]):
            break
        _move(table, place, 0, parent)
        place = parent
    _put(table, 0, place, key, pair, score_bits)
    state[SIZE] = min(size + 1, k)
    if size + 1 >= k:
        state[BAR_KEY], state[BAR_PAIR] = table[KEYS, 0], table[PAIRS, 0]


@compiled
def _sink(table: Array, size: int, key: int, pair: int) -> int:
    """Drop the top of a heap of `size`, and return the place that this leaves for an entry."""
    place = 0
    while 2 * place + 1 < size:
        child, other = 2 * place + 1, min(2 * place + 2, size - 1)
        child += beats(
            table[KEYS, child], table[PAIRS, child], table[KEYS, other], table[PAIRS, other]
        )
        if not beats(key, pair, table[KEYS, child], table[PAIRS, child]):
            break
        _move(table, place, 0, child)
        place = child
    return place
