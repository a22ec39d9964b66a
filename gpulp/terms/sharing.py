"""Finding the leaves that several terms have in common, so that each is computed once."""

import dataclasses
from collections.abc import Hashable, Sequence
from typing import Any

from gpulp.backends import Device
from gpulp.terms.base import Arithmetic, Term


def with_shared_leaves(device: Device, terms: Sequence[Term]) -> list[Term]:
    """The same bound terms, with one object for all the leaves that are equal."""
    known: dict[Hashable, Term] = {}

    def content(value: Any) -> Hashable:
        if isinstance(value, Term) and dataclasses.is_dataclass(value):
            parts = (getattr(value, field.name) for field in dataclasses.fields(value))
            return type(value), *map(content, parts)
        if isinstance(value, device.xp.ndarray):
            return device.download(value).tobytes()
        if isinstance(value, tuple):
            return tuple(map(content, value))
        return value if isinstance(value, int | float | str) else (id, id(value))

    def shared(term: Term) -> Term:
        if isinstance(term, Arithmetic):
            return dataclasses.replace(term, left=shared(term.left), right=shared(term.right))
        return known.setdefault(content(term), term)

    return [shared(term) for term in terms] if len(terms) > 1 else list(terms)
