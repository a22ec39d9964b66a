"""An index at every combination of some parameters."""

import dataclasses
import itertools
import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from gpulp.errors import InputError, closest, shown
from gpulp.indices import Index
from gpulp.specs import Spec, arguments

MAX_COMBINATIONS = 100_000


def grid(index: Index | str, /, **parameters: Iterable[Any]) -> list[Index]:
    """Vary an index's arguments. Each belongs to the outermost part of the index that takes it.

    >>> [str(each) for each in grid("sfcn:cn:lp", alpha=[0, 3], epsilon=[0.5])]
    ['sfcn:cn:lp:epsilon=0.5:alpha=0', 'sfcn:cn:lp:epsilon=0.5:alpha=3']
    """
    base = dataclasses.replace(Index.of(index), name=None)
    known = [each.name for part in base.walk() for each in arguments(type(part))]
    choices = []
    for key, values in parameters.items():
        if key not in known:
            raise InputError(f"{base} has no parameter {shown(key)}{closest(key, known)}")
        is_single = isinstance(values, str) or not np.iterable(values)
        choices.append(
            [values] if is_single else list(itertools.islice(values, MAX_COMBINATIONS + 1))
        )
    if not 0 < math.prod(map(len, choices)) <= MAX_COMBINATIONS:
        raise InputError(f"a grid must have from 1 to {MAX_COMBINATIONS:,} combinations")
    return [
        _with(base, dict(zip(parameters, values, strict=True)))
        for values in itertools.product(*choices)
    ]


def _with(spec: Any, values: dict[str, Any]) -> Any:
    own = [each.name for each in arguments(type(spec))]
    changes = {key: value for key, value in values.items() if key in own}
    inner = {key: value for key, value in values.items() if key not in own}
    spec = dataclasses.replace(spec, **changes) if changes else spec
    children = {
        key: child for key in own if inner and isinstance(child := getattr(spec, key), Spec)
    }
    return (
        dataclasses.replace(spec, **{key: _with(child, inner) for key, child in children.items()})
        if children
        else spec
    )
