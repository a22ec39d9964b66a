"""What a device offers in place of iterating over walks of every length."""

from collections.abc import Callable
from typing import Any, NamedTuple

from gpulp.backends.adjacency import Array


class Solver(NamedTuple):
    """prepare(backend, weight) gives a function from sources to rows of A + A·W·A + ...

    It raises LinAlgError if the sum diverges.
    """

    prepare: Callable[[Any, Array], Callable[[Array], Array]]
    nbytes: int
    passes: int  # over the edges, which one source then costs as much as
    # Iterating from up to this many sources costs less than preparing.
    worth: int = 0
