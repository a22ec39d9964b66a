"""Labels to node ids and back.

A label's *position* is its place among the sorted labels, as in `Graph.nodes`. Its *id* is its rank
by degree, which is what backends work with.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, pairwise, repeat
from typing import Any

import numpy as np

from gpulp.backends import Array, Device
from gpulp.backends.adjacency import MAX_NODES
from gpulp.errors import InputError, closest, shown
from gpulp.graph.columns import Column, as_list, is_integers, is_text

# Integer labels are counted off in a table if it has at most this many slots for each one given.
TABLE_SLACK = 4
# A search for a similar label looks at no more than this many.
MAX_HINTS = 20_000


class Labels(ABC):
    """The distinct labels of a graph in sorted order, and the id of each."""

    def __init__(self, device: Device, values: Any, ids: Array | None = None) -> None:
        if len(values) > MAX_NODES:
            raise InputError(f"the graph has {len(values):,} nodes; the limit is {MAX_NODES:,}")
        self.device, self.values = device, values
        self.ids = device.xp.arange(len(values), dtype=np.int32) if ids is None else ids

    @abstractmethod
    def find(self, first: Column, second: Column) -> tuple[Array, Array, bool]:
        """The ids of two columns, -1 for a label that is absent, and whether all were found."""

    @abstractmethod
    def at(self, positions: np.ndarray | slice) -> Any:
        """The labels at some positions, as a pandas Index."""

    def of(self, ids: Array) -> Any:
        """The labels of some node ids, as a pandas Index."""
        return self.at(self.device.download(self.positions.take(ids)))

    @staticmethod
    def of_values(device: Device, values: Any, ids: Array) -> "Labels":
        kind = (
            IntegerLabels
            if is_integers(values)
            else TextLabels
            if is_text(values)
            else ObjectLabels
        )
        return kind(device, values, ids)

    @cached_property
    def positions(self) -> Array:
        """The position of each node id."""
        positions = self.device.xp.empty_like(self.ids)
        positions[self.ids] = self.device.xp.arange(len(self.ids), dtype=np.int32)
        return positions

    def describe_absent(self, label: Any) -> str:
        """Say that a label is not in the graph, naming one that it may be a slip for."""
        known = self.at(slice(None))
        text = str(label).strip()
        if len(known) > MAX_HINTS:
            known = known[known.astype(str).str.lower().str.startswith(text[:2].lower())][
                :MAX_HINTS
            ]
        by_text = {str(node): node for node in known.tolist()}
        if text in by_text:
            hint = f" (closest: {shown(by_text[text])})"
        else:
            hint = closest(text, (node for node in by_text.values() if isinstance(node, str)))
        return f"node {shown(label)} is not in the graph{hint}"

    def _find_objects(self, column: Column) -> Array:
        found = map(self._dictionary.get, as_list(column), repeat(-1))
        return self.device.upload(np.fromiter(found, np.int32, len(column)))

    def _find_each(self, first: Column, second: Column) -> tuple[Array, Array, bool]:
        u, v = self._find_objects(first), self._find_objects(second)
        return u, v, not len(u) or int((u | v).min()) >= 0

    @cached_property
    def _dictionary(self) -> dict[Any, int]:
        return dict(zip(as_list(self.values), self.ids.tolist(), strict=True))


class IntegerLabels(Labels):
    """`values` is an int64 NumPy array."""

    def find(self, first: Column, second: Column) -> tuple[Array, Array, bool]:
        if is_integers(first) and is_integers(second) and len(self.values):
            return self._finder(self.device.upload(first), self.device.upload(second))
        return self._find_each(first, second)

    def at(self, positions: np.ndarray | slice) -> Any:
        import pandas as pd

        if isinstance(positions, slice):
            return pd.Index(self.values[positions], copy=True)
        return pd.Index(self.values.take(positions), copy=False)

    @cached_property
    def _finder(self) -> Any:
        return self.device.finder(self.device.upload(self.values), self.ids)


class ObjectLabels(Labels):
    """`values` is a list of any hashable values."""

    def find(self, first: Column, second: Column) -> tuple[Array, Array, bool]:
        return self._find_each(first, second)

    def at(self, positions: np.ndarray | slice) -> Any:
        return self._index[positions]

    @cached_property
    def _index(self) -> Any:
        import pandas as pd

        return pd.Index(np.fromiter(self.values, object, len(self.values)), dtype=object)


class TextLabels(Labels):
    """`values` is an Arrow array of strings."""

    def at(self, positions: np.ndarray | slice) -> Any:
        import pandas as pd

        chosen = (
            self.values[positions] if isinstance(positions, slice) else self.values.take(positions)
        )
        return pd.Index(chosen.to_pandas())

    def find(self, first: Column, second: Column) -> tuple[Array, Array, bool]:
        # Arrow hashes all the graph's labels on each call, which a short column does not repay.
        if not (is_text(first) and is_text(second) and len(first) * 16 > len(self.values) > 0):
            return self._find_each(first, second)
        from gpulp.graph import arrow

        found = self.device.map(lambda end: arrow.positions(end, self.values), [first, second])
        ids = self.device.xp.concatenate([self.ids, self.device.xp.full(1, -1, np.int32)])
        u, v = (ids[self.device.upload(positions)] for positions in found)
        return u, v, all(positions.min() >= 0 for positions in found)


def collect(device: Device, columns: Sequence[Column]) -> tuple[Labels, Array, Array]:
    """The labels that occur in some columns, and the positions of those in the first two."""
    filled = [column for column in columns if len(column)]
    labels: Labels
    if all(map(is_integers, filled)):
        filled = [device.upload(column) for column in filled]
        labels = IntegerLabels(device, _distinct_integers(device, filled))
    elif all(map(is_text, filled)):
        return _collect_text(device, filled, len(columns[0]))
    else:
        labels = ObjectLabels(device, _sorted(set(chain.from_iterable(map(as_list, filled)))))
    u, v, _ = labels.find(*columns[:2])
    return labels, u, v


def _distinct_integers(device: Device, columns: list[Array]) -> np.ndarray:
    if not columns:
        return np.zeros(0, np.int64)
    xp = device.xp
    parts = [column[block] for column in columns for block in device.blocks(len(column))]
    lows, highs = zip(*device.map(_bounds, parts), strict=True)
    lowest, span = min(lows), max(highs) - min(lows) + 1
    if span > TABLE_SLACK * sum(map(len, columns)):
        found = xp.concatenate(device.map(device.distinct, columns))
        return device.download(device.distinct(found))
    present = xp.zeros(span, bool)
    device.map(lambda part: present.__setitem__(part - lowest, True), parts)
    return device.download(xp.flatnonzero(present)) + lowest


def _bounds(values: Array) -> tuple[int, int]:
    values = values.copy()  # Reductions are several times faster without a stride.
    return int(values.min()), int(values.max())


def _collect_text(
    device: Device, columns: list[Column], n_rows: int
) -> tuple[Labels, Array, Array]:
    import pyarrow as pa
    import pyarrow.compute as pc

    from gpulp.graph import arrow

    joined = pa.chunked_array([chunk for column in columns for chunk in column.chunks])
    encoded = joined.dictionary_encode().combine_chunks()
    order = pc.sort_indices(encoded.dictionary)
    positions = np.empty(len(order), np.int32)
    positions[arrow.to_numpy(order)] = np.arange(len(order))
    u, v = positions[arrow.to_numpy(encoded.indices)[: 2 * n_rows]].reshape(2, n_rows)
    return TextLabels(device, encoded.dictionary.take(order)), device.upload(u), device.upload(v)


def _sorted(labels: set[Any]) -> list[Any]:
    """In their own order if they have one, and otherwise in one that no shuffle can change."""
    try:
        ordered = sorted(labels)
        if all(a < b for a, b in pairwise(ordered)):
            return ordered
    except TypeError:
        pass
    return sorted(labels, key=_mixed_order)


def _mixed_order(label: Any) -> tuple[Any, ...]:
    if isinstance(label, int | float | np.integer | np.floating):
        return 0, label
    if isinstance(label, str):
        return 1, label
    if isinstance(label, tuple | frozenset):
        parts = [_mixed_order(part) for part in label]
        return (2, parts) if isinstance(label, tuple) else (3, sorted(parts))
    return 4, type(label).__qualname__, repr(label)
