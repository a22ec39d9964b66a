"""A result as named columns, which become a pandas frame for Python and an Arrow table for a file.

The command line thus need not import pandas, which takes longer than most of its jobs.
"""

from typing import Any, TypeAlias

from gpulp.backends import Array
from gpulp.graph.columns import is_integers, is_text
from gpulp.graph.labels import Labels

# Each is a NumPy array, Arrow text, a pandas Index or a list.
Columns: TypeAlias = dict[str, Any]


def as_frame(columns: Columns, **attrs: Any) -> Any:
    import pandas as pd

    converted = {
        name: each.to_pandas() if is_text(each) else each for name, each in columns.items()
    }
    frame = pd.DataFrame(converted, copy=False)
    frame.attrs = attrs
    return frame


def label_column(labels: Labels, ids: Array, repeats: Any = None) -> Any:
    positions = labels._host_positions(ids)
    if is_integers(labels.values):
        found = labels.values.take(positions)
    elif is_text(labels.values):
        from gpulp.graph import arrow

        positions = positions if repeats is None else positions.repeat(repeats)
        return labels.values.take(arrow.from_numpy(positions))
    else:
        found = labels.bare(ids)
    return found if repeats is None else found.repeat(repeats)
