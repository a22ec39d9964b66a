"""One candidate of a top-k search: its exact score from a partial sum, and bounds on it."""

from typing import NamedTuple

import numpy as np

from gpulp.backends.adjacency import Array
from gpulp.backends.cpu.hub_bits import HubBits, bit_at, covered, first_word
from gpulp.backends.cpu.jit import Rows, degree, first_from, inlined, normalised, opaque, row
from gpulp.backends.cpu.sums import NEIGHBOUR
from gpulp.backends.normaliser import Normaliser
from gpulp.backends.scans import allowed_by_roles

# Covers the rounding in a bound, which is summed in another order than the scores.
SLACK = 1 + 1e-11
# About the steps of one bisection, against one step for each entry of a scan.
BISECTION = 32

_allowed_by_roles = inlined(allowed_by_roles)


class Job(NamedTuple):
    rows: Rows
    hub_bits: HubBits
    weight: Array
    normaliser: Normaliser
    divided: bool  # whether the normaliser does anything
    counted: bool  # whether all weights are 1, so that an overlap is at most a degree
    degree_starts: Array  # for each node, the first id with its degree
    excluded: Array
    roles: Array
    once: bool
    per_source: bool


@inlined
def finished(job: Job, source: int, node: int, left: int, sums: Array) -> float:
    """The node's score, when the rows of the source's first `left` neighbours were not added."""
    return score_of(job, source, node, _full_sum(job, source, node, left, sums))


@inlined
def finishing_steps(job: Job, source: int, node: int, left: int) -> int:
    """About how long `finished` takes."""
    searched = row(job.rows, source)[left - 1] >= covered(job.hub_bits, node)
    return 4 + left + searched * (20 + min(degree(job.rows, node), BISECTION * left))


@inlined
def _full_sum(job: Job, source: int, node: int, left: int, sums: Array) -> float:
    """The node's sum so far, plus its common neighbours among the source's first `left`."""
    wanted, bits = row(job.rows, source), job.hub_bits
    last, total = wanted[np.uint64(left - 1)], sums[node]
    if last >= covered(bits, node):
        own = row(job.rows, node)
        if len(own) < BISECTION * left:
            i = first_from(own, last + 1)
            while i:
                i = opaque(i - 1)
                z = own[np.uint64(i)]
                total += job.weight[z] * opaque(np.int64(sums[z] == NEIGHBOUR))
            return total
        while left and wanted[left - 1] >= covered(bits, node):
            left -= 1
            z = wanted[left]
            total += job.weight[z] * (own[min(first_from(own, z), len(own) - 1)] == z)
    first = first_word(bits, node)
    while left:
        left = opaque(left - 1)
        z = wanted[np.uint64(left)]
        total += job.weight[z] * bit_at(bits, first, z)
    return total


@inlined
def is_wanted(job: Job, source: int, node: int) -> bool:
    if not len(job.roles):
        return True
    return _allowed_by_roles(job.roles[source], job.roles[node], job.once & (node < source))


@inlined
def score_of(job: Job, source: int, node: int, overlap: float) -> float:
    if not job.divided:
        return overlap
    return normalised(
        job.normaliser, overlap, float(degree(job.rows, source)), float(degree(job.rows, node))
    )


@inlined
def ceiling_of(job: Job, source: int, node: int, overlap: float) -> float:
    """The most that a node can score with at most this overlap."""
    if job.counted and job.divided:
        overlap = min(overlap, degree(job.rows, node))
    return score_of(job, source, node, overlap) * SLACK


@inlined
def ceiling(job: Job, source: int, overlap: float) -> float:
    """The most that any node can score with at most this overlap."""
    if not job.divided or not overlap:
        return overlap * SLACK
    fewest = overlap if job.counted else 1.0
    return normalised(job.normaliser, overlap, float(degree(job.rows, source)), fewest) * SLACK
