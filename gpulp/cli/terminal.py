"""Tables for people to read."""

import unicodedata
from collections.abc import Iterable
from typing import Any

import click

from gpulp.cli.messages import escaped, say

MAX_ROWS = 1000


def print_tables(tables: Iterable[Any]) -> None:
    """Print the rows of Arrow tables in aligned columns, with numbers to six digits."""
    rows: list[tuple[Any, ...]] = []
    n_rows = 0
    for table in tables:
        first = table[: MAX_ROWS - len(rows)].columns
        rows += zip(*(column.to_pylist() for column in first), strict=True)
        n_rows += len(table)
    names = enumerate(table.column_names)
    columns = [_aligned(name, [row[place] for row in rows]) for place, name in names]
    click.echo("\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True)))
    if n_rows > MAX_ROWS:
        say(f"showing {MAX_ROWS:,} of {n_rows:,} rows; use -o FILE or a pipe for them all")


def _aligned(name: str, values: list[Any]) -> list[str]:
    cells = [escaped(name), *map(_cell, values)]
    width = max(map(_width, cells))
    if all(isinstance(value, int | float | None) for value in values):
        return [" " * (width - _width(cell)) + cell for cell in cells]
    return [cell + " " * (width - _width(cell)) for cell in cells]


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e6 <= abs(value) < 1e15 else f"{value:.6g}"
    return "" if value is None else escaped(str(value))


def _width(text: str) -> int:
    """The columns that a terminal gives to some text."""
    wide = sum(unicodedata.east_asian_width(sign) in "WF" for sign in text)
    return len(text) + wide - sum(bool(unicodedata.combining(sign)) for sign in text)
