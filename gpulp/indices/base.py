"""What an index is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from gpulp.errors import InputError, shown
from gpulp.graph import Graph
from gpulp.specs import Spec
from gpulp.terms import Term


@dataclass(frozen=True)
class Index(Spec, family="index"):
    """A link-prediction score. Subclass it as a frozen dataclass, and write `formula`.

    Its fields become the arguments of its spec. `name=` replaces the spec in results.

    >>> from dataclasses import dataclass
    >>> import gpulp
    >>> @dataclass(frozen=True)
    ... class Damped(gpulp.Index):
    ...     power: float = 0.5
    ...     def formula(self, graph):
    ...         return gpulp.Overlap(weight=graph.degrees ** -self.power)
    >>> gpulp.score(gpulp.Graph([(0, 1), (1, 2)]), [(0, 2)], "damped:power=2")
    array([0.25])
    """

    def formula(self, graph: Graph) -> Term:
        """The score as a term, with node arrays in the order of `graph.nodes`."""
        raise InputError(f"{type(self).__name__} must define formula(self, graph)")

    def details(self, graph: Graph) -> dict[str, Any]:
        """More columns for `explain`: node arrays in the order of `graph.nodes`, or numbers."""
        return {}

    def term(self, graph: Graph) -> Term:
        """The formula, bound to the graph."""
        self.check_defined(graph.backend.kinds)
        with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
            term = self.formula(graph)
        if not isinstance(term, Term):
            raise InputError(
                f"{type(self).__name__}.formula must return a term such as gpulp.Overlap(...), "
                f"not {shown(term)}"
            )
        return term.bind(graph)


def is_single(given: Any) -> bool:
    """Whether an argument is one index, and not a list of them."""
    return isinstance(given, str) or not isinstance(given, Iterable)


def listed(given: Any) -> list[Any]:
    """One index or several, as a list of what the user wrote."""
    if isinstance(given, set | frozenset | dict):
        raise InputError(
            f"indices must be a list, to fix their order, not a {type(given).__name__}"
        )
    if not (indices := [given] if is_single(given) else list(given)):
        raise InputError('give at least one index, such as "aa"')
    return indices
