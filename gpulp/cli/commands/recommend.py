"""`gpulp recommend`."""

from typing import Any

import click

from gpulp.cli.files import InputFile, Output
from gpulp.cli.options import graph_options, index_option, output_option
from gpulp.cli.scheduler import scheduler_option
from gpulp.cli.scope import scope_options


@click.command("recommend")
@index_option(multiple=False)
@click.option("-k", default=10, metavar="N", help="How many for each node. Default: 10.")
@output_option
@graph_options
@scope_options
@scheduler_option
def command(
    graph_file: InputFile, index: str, k: int, scope: Any, output: Output, client: Any
) -> None:
    """List the likeliest new neighbours of each node.

    \b
    Examples:
      gpulp recommend friends.csv -i aa --node ann
      gpulp recommend friends.csv -i ra -k 5 -o suggestions.parquet
    """
    from gpulp.scoring.best import best_neighbours

    graph = graph_file.load()
    output.write(best_neighbours(graph, index, k, scope(graph), client))
