"""What a device offers in place of iterating over walks of every length."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gpulp.backends.adjacency import Array


class Solved(NamedTuple):
    """A + A·W·A + ..., ready to be read."""

    # Maps sources and a node to a contiguous column for each source, from that node on.
    columns: Callable[[Array, int], Array]
    # The values at pairs, where those need no whole columns.
    at_pairs: Callable[[Array, Array], Array] | None = None


class Solver(NamedTuple):
    """prepare(backend, weight, *more) raises LinAlgError if the sum diverges."""

    prepare: Callable[..., Solved]
    nbytes: int
    passes: int  # over the edges, which one source then costs as much as
    # Iterating from up to this many sources costs less than preparing.
    worth: int = 0
    more: tuple[Any, ...] = ()
