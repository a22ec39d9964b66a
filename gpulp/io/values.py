"""What the text of a cell stands for."""

import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from gpulp.backends import CPU
from gpulp.graph import arrow
from gpulp.stopping import checkpoint

# Cells that are converted between two chances for Ctrl-C.
BLOCK_ROWS = 1 << 21

NBSP = "\N{NO-BREAK SPACE}"
NUMBER = re.compile(r"[-+]?(?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d+)?")
MISSING = re.compile(r"(?i)|-|na|n/a|nan|null|none|-?inf(?:inity)?|#N/A|#[A-Z/0]+[!?]")
# How pandas, R and NumPy write whole numbers that they held as floats. 3.000 may be three thousand.
WHOLE = re.compile(
    r"-?(?:0|[1-9][0-9]{0,18})(?:\.0|\.00|\.0000+)?|-?[0-9](?:\.[0-9]+)?[eE]\+[01]?[0-9]"
)
WITH_DECIMAL_COMMA = r"^[-+]?[0-9]+(?:,[0-9]+)?(?:[eE][-+]?[0-9]+)?$"
THOUSANDS = r"^[-+]?[1-9][0-9]{0,2},[0-9]{3}$"

# In a column of integers, these are slips and not labels.
SLIP = re.compile(MISSING.pattern + "|total:?|sum|[1-9][0-9]{0,2}(?:[,.' ][0-9]{3})+|[０-９]+")


def as_label(cell: str) -> int | str:
    """The integer that a cell spells, or else the cell. 007 is text."""
    if WHOLE.fullmatch(cell) and (value := Decimal(cell)) == int(value) and cell != "-0":
        return int(value)
    return cell


def as_integers(column: Any) -> Any:
    """A text column as an int64 NumPy array, and None unless `as_label` would make it one."""
    if len(column) <= BLOCK_ROWS:
        return _block_as_integers(column)
    integers = np.empty(len(column), np.int64)
    for block in CPU.blocks(len(column), BLOCK_ROWS):
        checkpoint()
        if (found := _block_as_integers(column[block])) is None:
            return None
        integers[block] = found
    return integers


def _block_as_integers(column: Any) -> Any:
    try:
        if len(column) and isinstance(as_label(column[0].as_py()), str):
            return None
        values = column.cast(pa.int64())
    except pa.ArrowInvalid:
        return _rewritten_integers(column)
    # Arrow also reads 007, -0 and 0x7. All but the last are longer than the plain spelling.
    integers, text = arrow.to_numpy(values), arrow.characters(column)
    is_exact = len(text) == _spelled_length(integers) and b"x" not in text and b"X" not in text
    return integers if is_exact else None


def _spelled_length(integers: np.ndarray) -> int:
    sizes = abs(integers).view(np.uint64)  # The least int64 is its own negative.
    powers = range(1, len(str(sizes.max(initial=0))))
    longer = sum(np.count_nonzero(sizes >= 10**power) for power in powers)
    return int(len(integers) + np.count_nonzero(integers < 0) + longer)


def as_floats(column: Any) -> Any:
    """A text column as a float64 NumPy array, and None unless each cell is a number."""
    try:
        return None if column.null_count else arrow.to_numpy(column.cast(pa.float64()))
    except pa.ArrowInvalid:
        return None


def _rewritten_integers(column: Any) -> Any:
    if not pc.all(pc.match_substring_regex(column, f"^(?:{WHOLE.pattern})$")).as_py():
        return None
    values = arrow.to_numpy(column.cast(pa.float64()))
    is_exact = (abs(values) < 2**53) & (values == values.round())
    return values.astype("int64") if is_exact.all() else None


def tidied(name: object) -> str:
    """A label from outside a table, as it would be read from a cell."""
    return (
        "" if name is None else unicodedata.normalize("NFC", str(name).strip()).replace(NBSP, " ")
    )


def plain_spaces(column: Any) -> Any:
    """Text pasted from a page has no-break spaces, which look like the others."""
    has_any = NBSP.encode() in arrow.characters(column)
    return pc.replace_substring(column, NBSP, " ") if has_any else column


def composed(data: bytes) -> bytes:
    """UTF-8 in which an accented letter has one spelling, whichever system saved it."""
    return data if data.isascii() else unicodedata.normalize("NFC", data.decode()).encode()
