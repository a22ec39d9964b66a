"""Which weights are accepted."""

from typing import Any

import numpy as np

from gpulp.backends import Array, device_holding
from gpulp.backends.building import Edges
from gpulp.errors import InputError, shown
from gpulp.graph import columns
from gpulp.graph.labels import Labels
from gpulp.graph.pairs import Pairs

# Within these, a product of eight weights, summed over any number of paths, is a normal float64.
SMALLEST_WEIGHT, LARGEST_WEIGHT = 1e-30, 1e30


def row_weights(rows: Pairs, weight: Any) -> Array:
    """A float64 for each row, on the host or a GPU. None and True ask for the rows' own."""
    if weight is None or weight is True:
        weight = rows.own_weights("weight=True" if weight else "min_weight=")
    given = rows.values_for(weight, "weight")
    if hasattr(given, "to_cupy") and given.dtype.kind in "iuf" and not given.isna().any():
        given = given.to_cupy()
    if np.ma.isMaskedArray(given) or not (columns.is_array(given) and given.dtype.kind in "biuf"):
        given = columns.as_series(given)
    device = device_holding(given)
    with device.activate():
        weights = (
            given.astype(np.float64, copy=False) if columns.is_array(given) else _parsed(given)
        )
        if not len(weights) or 0 <= float(weights.min()) <= float(weights.max()) < np.inf:
            return device.xp.ascontiguousarray(weights)
        row = int((~((weights >= 0) & (weights < np.inf))).argmax())
        value = (given if columns.is_array(given) else given.iloc)[row : row + 1].tolist()[0]
        raise InputError(
            f"{rows.place(row, 'edges')}: {_fault(value, float(weights[row]))}; give every edge a "
            "finite number from 0 up, where 0 means no edge"
        )


def _parsed(given: Any) -> np.ndarray:
    """What is not a real number becomes NaN."""
    if given.dtype.kind in "biuf":
        return given.to_numpy(np.float64)
    if given.dtype.kind != "O":
        return np.full(len(given), np.nan)
    return np.fromiter(map(_number, given.tolist()), np.float64, len(given))


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return np.nan
    except OverflowError:
        return np.inf


def _fault(value: Any, number: float) -> str:
    import pandas as pd

    if number == number:
        return f"the weight {shown(value)} is {'negative' if number < 0 else 'infinite'}"
    if pd.isna(value) is True or str(value).lower() in ("", "nan"):
        return "the weight is missing or NaN"
    return f"the weight {shown(value)} is not a number"


def check_range(labels: Labels, edges: Edges) -> None:
    """Refuse merged weights whose products could overflow or vanish."""
    if (weights := edges.weights) is None or not len(weights):
        return
    if float(weights.min()) >= SMALLEST_WEIGHT and float(weights.max()) <= LARGEST_WEIGHT:
        return
    at = int(((weights < SMALLEST_WEIGHT) | (weights > LARGEST_WEIGHT)).argmax())
    ends = labels.rows_at(*(labels.device.download(end[at : at + 1]) for end in edges[:2]))
    remedy = ", or drop the weakest with min_weight=" if float(weights[at]) < 1 else ""
    raise InputError(
        f"edge {shown(tuple(ends.tolist()[0]))} has the weight {float(weights[at]):g}, and scores "
        f"multiply weights, so each must be from {SMALLEST_WEIGHT:g} to {LARGEST_WEIGHT:g}; "
        f"rescale them{remedy}"
    )
