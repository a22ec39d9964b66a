"""`gpulp explain`."""

from typing import Any

import click

from gpulp.cli.files import InputFile, Output, typed_label
from gpulp.cli.messages import say
from gpulp.cli.options import graph_options, index_option, output_option
from gpulp.cli.pictures import plot_option, save_picture


@click.command("explain")
@index_option(multiple=False)
@output_option
@plot_option
@graph_options
@click.argument("u")
@click.argument("v")
def command(
    graph_file: InputFile, u: str, v: str, index: str, output: Output, plot: str | None
) -> None:
    """List the nodes behind the score of the pair U, V.

    In a bipartite graph, U is on the left and V on the right.

    \b
    Examples:
      gpulp explain friends.csv ann bob -i aa
      gpulp explain friends.csv ann bob -i sfcn:cn:ra --plot pair.png
      gpulp explain -i aa -- signed-ids.csv -1 3
    """
    from gpulp.graph.results import as_frame
    from gpulp.plots import explanations
    from gpulp.scoring.explanation import breakdown

    graph = graph_file.load()
    table = breakdown(graph, typed_label(graph, u), typed_label(graph, v, 1), index)
    say(f"{index} of {u} and {v}: {table['contribution'].sum():.10g}")
    if plot:
        save_picture(explanations.draw(as_frame(table), u, v, index), plot)
    output.write(_with_sides(table) if graph.is_bipartite else table)


def _with_sides(table: dict[str, Any]) -> dict[str, Any]:
    """A column for each part of the nodes' keys."""
    keys = table.pop("node").tolist()
    return {"side": [side for side, _ in keys], "node": [label for _, label in keys], **table}
