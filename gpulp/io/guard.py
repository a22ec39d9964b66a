"""The apostrophe that stops a spreadsheet from running a cell of a CSV file as a formula."""

from typing import Any

import pyarrow.compute as pc

from gpulp.graph import arrow

# Text that has apostrophes before a formula gets one more, so that reading undoes writing.
_FORMULA = r"'*(?:=|[-+@](?s:.*)[(|!])"


def guarded(column: Any) -> Any:
    if not arrow.holds_any(column, "=(|!"):
        return column
    return pc.replace_substring_regex(column, f"^({_FORMULA})", r"'\1", max_replacements=1)


def unguarded(column: Any) -> Any:
    if not arrow.holds_any(column, "'"):
        return column
    return pc.replace_substring_regex(column, f"^'({_FORMULA})", r"\1", max_replacements=1)
