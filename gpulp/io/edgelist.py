"""Edge lists and pair files in text."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

import numpy as np

from gpulp.errors import InputError, shown
from gpulp.graph import arrow
from gpulp.io import guard, values
from gpulp.io.delimited import Row, Text, in_rows
from gpulp.io.heading import Reader
from gpulp.io.lines import count_lines, whole_lines
from gpulp.io.options import Options
from gpulp.io.sources import Source
from gpulp.io.table import Table, choose_ends, default_names

# The first line of a KONECT file: its structure, and what its third column is.
_KONECT = re.compile(rb"%\s*(sym|asym|bip)\b[ \t]*(\w*)")
_WEIGHTS = (b"posweighted", b"multiposweighted", b"weighted", b"multiweighted")
_SIGNED_WEIGHTS = (b"signed", b"multisigned")
# Its rows may repeat, or say in a third column how often they would.
_MULTIPLE = b"positive"


def read(source: Source, options: Options) -> Iterator[Table]:
    """A table for about each block of the file. The first block decides how all are read."""
    options.allow_only("a text file", "source", "target", "header", "separator", "encoding")
    layout: Layout

    def parse(data: bytes, lines_before: int) -> Table:
        nonlocal layout
        if b"\0" in data:
            line = lines_before + count_lines(data[: data.index(b"\0")]) + 1
            raise InputError(
                f"{source.name} line {line} holds a NUL character, so it is not a table in text; "
                "if it is UTF-16 without a byte-order mark, name its encoding="
            )
        if not lines_before:
            layout = Layout(Text(source.name, data, options.separator), options, source.is_node)
        table = layout.table(layout.text.continued(data, lines_before))
        if source.suffix == ".csv" and b"'" in data:
            table.columns = list(map(guard.unguarded, table.columns))
        _follow_konect(table, layout.text.data)
        return table

    if source.rest is None:
        tables: Iterable[Table] = [parse(values.composed(source.utf8(options.encoding)), 0)]
    else:
        pieces = whole_lines(source.utf8_blocks(options.encoding), source.name)
        tables = in_rows(map(values.composed, pieces), parse)
    n_rows = 0
    for table in tables:
        n_rows += len(table.columns[0])
        yield table
    layout.check(n_rows)


def from_text(text: Text, options: Options, is_node: Callable[[str], bool]) -> Table:
    table = (layout := Layout(text, options, is_node)).table(text)
    layout.check(len(table.columns[0]))
    return table


class Layout:
    """What the start of a text says about its table: the columns, and where the edges begin."""

    def __init__(self, text: Text, options: Options, is_node: Callable[[str], bool]) -> None:
        self.text, self._options, reader = text, options, Reader(text, options, is_node)
        self._header, first, self._notes = reader.heading()
        self._first_line = first.line if first else count_lines(text.data) + 2
        self._sample = [row for row in reader.rows if row.line >= self._first_line]
        if self._header is None:
            width = _width(self._sample, text.name)
            names, ends = default_names(width, options, text.name)
            chosen = f"labels from the columns {ends[0] + 1} and {ends[1] + 1}"
            self._notes += [chosen] * (width > 2)
        else:
            names, ends = _named_columns(self._header, self._sample, options, text.name)
        self._names, self._ends = names, ends

    def table(self, text: Text) -> Table:
        """The rows in one part of the text."""
        start = 1 if text.lines_before else self._first_line
        if (first := next(text.rows(start), None)) is None:
            found = [arrow.from_strings([]) for _ in self._names]
        else:
            found = text.columns(first, len(self._names), max(self._ends) + 1)

        def place(row: int) -> str:
            return f"{text.name} line {next(islice(text.rows(start), row, None)).line}"

        if not text.is_ascii:
            found = list(map(values.plain_spaces, found))
        return Table(text.name, self._names, found, self._ends, place, notes=list(self._notes))

    def check(self, n_rows: int) -> None:
        """Refuse what only the count of all rows shows to be no edge list."""
        options, place = self._options, f"{self.text.name} line {self._first_line}"
        if len(self._sample) > 2 and options.source is None and options.target is None:
            _check_not_matrix(self._names, n_rows, self._sample, place)
        if len(self._sample) > 2 and self._header is None and options.header is None:
            _check_not_sizes(n_rows, self._sample, place)


def _follow_konect(table: Table, start: bytes) -> None:
    if header := _KONECT.match(start):
        structure, values_are = header.groups()
        table.is_bipartite, table.is_undirected = structure == b"bip", structure == b"sym"
        if len(table.columns) > 2 and values_are in (*_WEIGHTS, *_SIGNED_WEIGHTS, _MULTIPLE):
            table.weights = table.columns[2]
        elif values_are == _MULTIPLE:
            table.weights = arrow.from_numpy(np.ones(len(table.columns[0])))


def _width(sample: list[Row], what: str) -> int:
    """Weights and times may be optional. Among words, a longer row has a label cut in two."""
    widths = Counter(len(_without_empty_end(row.cells)) for row in sample)
    if not all(values.NUMBER.fullmatch(cell) for row in sample for cell in row.cells[2:] if cell):
        return max(2, widths.most_common(1)[0][0])
    if len(widths.keys() - {1}) > 2 and max(widths) > 4:
        raise InputError(
            f"{what} line {sample[0].line}: the rows have {min(widths)} to {max(widths)} columns, "
            "like adjacency lists (METIS), which gpulp does not read; write one edge on each line"
        )
    return max([2, *widths])


def _check_not_matrix(names: list[str], n_rows: int, sample: list[Row], place: str) -> None:
    firsts = [row.cells[0] for row in sample]
    is_labelled = len(names) == n_rows + 1 and names[1 : len(firsts) + 1] == firsts
    diagonal = (cell for at, row in enumerate(sample) for cell in row.cells[at - n_rows :][:1])
    is_square = len(names) - n_rows in (0, 1) and set(map(values.as_label, diagonal)) == {0}
    if is_labelled or is_square:
        raise InputError(
            f"{place}: this looks like an adjacency matrix; write one edge on each line, "
            "or if it is an edge list, name its columns with source= and target="
        )


def _check_not_sizes(n_rows: int, sample: list[Row], place: str) -> None:
    """Some programs write the counts of nodes and edges above the edges."""
    cells, n_below = _without_empty_end(sample[0].cells), n_rows - 1
    if str(n_below) not in cells[1:] or not "".join(cells).isdecimal():
        return
    highest = max((cell for row in sample[1:] for cell in row.cells[:2]), key=lambda c: (len(c), c))
    is_longer = len(cells) != len(_without_empty_end(sample[1].cells))
    if is_longer or (n_below > 9 and (len(cells[0]), cells[0]) >= (len(highest), highest)):
        raise InputError(
            f"{place}: {shown(cells)} could be the graph's size or an edge; pass "
            "header=True to skip it, or header=False"
        )


def _named_columns(
    header: list[str], sample: list[Row], options: Options, what: str
) -> tuple[list[str], tuple[int, int]]:
    names = _without_empty_end(header)
    firsts = [row.cells[0] for row in sample]
    is_one_short = sample and all(
        len(_without_empty_end(r.cells)) == len(names) + 1 for r in sample
    )
    if is_one_short and len(header) == len(names) and len(set(firsts)) == len(firsts):
        names = ["", *names]  # R's write.table leaves no cell above its row names.
    names += [""] * (max(2, len(names)) - len(names))
    return names, choose_ends(names, options, what)


def _without_empty_end(cells: list[str]) -> list[str]:
    return cells[: max((place for place, cell in enumerate(cells, 1) if cell), default=0)]
