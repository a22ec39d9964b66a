"""Scheduling for kernels that spread one end of a pair into a dense array and walk the other."""

from collections.abc import Callable
from typing import Any

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.backend import Backend, PairFunction
from gpulp.backends.cpu import threads
from gpulp.backends.cpu.grouping import SOURCE, TARGET, group_by_source, put_pair
from gpulp.backends.cpu.jit import kernel

# In steps of an inner loop: enough to hide a task's overhead, and few enough for Ctrl-C.
LIGHTEST_TASK = 500_000
HEAVIEST_TASK = 50_000_000
STEPS_PER_PAIR = 20


def by_source(
    backend: Backend,
    spread_costs: Array,
    walk_costs: Array,
    make_space: Callable[[], tuple[Array, ...]],
    score: Callable[[Array, Any, Array], None],
) -> PairFunction:
    """A symmetric pair function from `score(grouped, space, out)`, which leaves `space` clean."""
    device, n_nodes = backend.device, backend.n_nodes
    costs = np.stack([spread_costs, walk_costs], axis=1).astype(np.float32)
    spaces = threads.Workspaces(make_space)
    with spaces.borrow() as space:
        space_bytes = sum(array.nbytes for array in space)

    def values(u: Array, v: Array) -> Array:
        out = np.zeros(len(u))
        grouped = group_by_source(device, _orient(backend, costs, u, v), n_nodes)

        def score_part(part: Array) -> None:
            with spaces.borrow() as space:
                score(part, space, out)

        if len(grouped) <= 1:
            score_part(grouped)
            return out
        spent = np.empty(len(grouped))
        _accumulate_costs(costs, grouped, spent)
        size = np.clip(spent[-1] / (16 * device.workers()), LIGHTEST_TASK, HEAVIEST_TASK)
        parts = np.split(grouped, np.unique(spent.searchsorted(np.arange(size, spent[-1], size))))
        # The batch of pairs has the rest of the half that is for scratch.
        fitting = device.budget() // 6 // space_bytes if len(parts) > 1 else 1
        threads.run(score_part, parts, "scoring", at_most=fitting)
        return out

    return values


def _orient(backend: Backend, costs: Array, u: Array, v: Array) -> list[Array]:
    """Choose each pair's source. One that many pairs share is cheap to spread."""
    uses = np.zeros(backend.n_nodes if len(u) * 16 >= backend.n_nodes else 0, np.uint32)
    if len(uses):
        _count_uses(u, v, uses)
    pairs = np.empty((len(u), 3), np.uint32)

    def choose(part: slice) -> Array:
        return pairs[part][: _choose(costs, uses, u[part], v[part], part.start, pairs[part])]

    return backend.device.map(choose, backend.device.blocks(len(u))) or [pairs]


@kernel
def _count_uses(u: Array, v: Array, uses: Array) -> None:
    for i in range(len(u)):
        uses[u[i]] += 1
        uses[v[i]] += 1


@kernel
def _choose(costs: Array, uses: Array, u: Array, v: Array, offset: int, pairs: Array) -> int:
    count = 0
    for i in range(len(u)):
        a, b = np.uint32(min(u[i], v[i])), np.uint32(max(u[i], v[i]))
        from_a = costs[a, 0] / (uses[a] if len(uses) else 1) + costs[b, 1]
        from_b = costs[b, 0] / (uses[b] if len(uses) else 1) + costs[a, 1]
        swap = (a ^ b) * np.uint32(from_b < from_a)
        put_pair(pairs, count, a ^ swap, b ^ swap, offset + i)
        count += a != b
    return count


@kernel
def _accumulate_costs(costs: Array, grouped: Array, spent: Array) -> None:
    total, previous = 0.0, len(costs)
    for i in range(len(grouped)):
        source = np.int64(grouped[i, SOURCE])
        total += costs[source, 0] * (source != previous) + costs[grouped[i, TARGET], 1]
        total += STEPS_PER_PAIR
        spent[i], previous = total, int(source)
