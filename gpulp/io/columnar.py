"""Parquet, Arrow and JSON Lines files, whose columns have names and types."""

from typing import Any

import pyarrow as pa

from gpulp.io.options import Options
from gpulp.io.sources import Source
from gpulp.io.table import Table, choose_ends


def read_parquet(source: Source, options: Options) -> Table:
    import pyarrow.parquet

    return _table(pyarrow.parquet.ParquetFile(pa.BufferReader(source.data)).read(), source, options)


def read_arrow(source: Source, options: Options) -> Table:
    return _table(pa.ipc.open_file(source.data).read_all(), source, options)


def read_json_lines(source: Source, options: Options) -> Table:
    import pyarrow.json

    return _table(pyarrow.json.read_json(pa.BufferReader(source.data)), source, options)


def _table(table: Any, source: Source, options: Options) -> Table:
    options.allow_only("a file with typed columns", "source", "target")
    table.validate(full=True)
    names, what = table.column_names, source.name
    ends = choose_ends(names, options, what)
    return Table(what, names, table.columns, ends, lambda row: f"{what} row {row}", True)
