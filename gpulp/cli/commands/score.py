"""`gpulp score`."""

from typing import Any

import click

from gpulp.cli.files import InputFile, Output, load_pairs
from gpulp.cli.options import InputPath, graph_options, index_option, output_option, table_options


@click.command("score")
@index_option()
@output_option
@graph_options
@click.argument("pairs", type=InputPath())
@table_options("pairs")
@click.option(
    "--unknown",
    type=click.Choice(["error", "nan"]),
    default="error",
    help="What a label that the graph lacks gives. Default: error.",
)
def command(
    graph_file: InputFile,
    pairs: str,
    pairs_settings: dict[str, Any],
    indices: list[str],
    unknown: str,
    output: Output,
) -> None:
    """Score the pairs in a file.

    The result has the columns of PAIRS, then one for each index. Either file may be - for
    standard input.

    \b
    Examples:
      gpulp score friends.csv pairs.csv -i aa
      gpulp score edges.txt.gz pairs.parquet -i sac:clustering -i sfcn:cn:ra -o scores.parquet
      echo ann,bob | gpulp score friends.csv - -i jaccard
    """
    from gpulp.graph import arrow
    from gpulp.scoring import score

    graph = graph_file.load()
    rows = load_pairs(pairs, graph, pairs_settings)
    table = rows.to_arrow()
    if taken := set(indices) & set(table.column_names):
        raise click.ClickException(f"{pairs} already has a column named {taken.pop()}; rename it")
    for name, values in zip(indices, score(graph, rows, indices, unknown=unknown).T, strict=True):
        table = table.append_column(name, arrow.from_numpy(values))
    output.write(table)
