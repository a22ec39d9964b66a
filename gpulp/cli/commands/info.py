"""`gpulp info`."""

import click

from gpulp.cli.files import InputFile, Output
from gpulp.cli.options import graph_options, output_option


@click.command("info")
@click.option(
    "--distances",
    is_flag=True,
    help="Add the mean distance and the diameter, which take a search from every node.",
)
@output_option
@graph_options
def command(graph_file: InputFile, distances: bool, output: Output) -> None:
    """Describe a graph, and what was dropped from its file.

    Heterogeneity is the mean squared degree over the squared mean degree. Clustering is the mean
    over all nodes. Distances are over the pairs that a path joins.

    \b
    Examples:
      gpulp info friends.csv
      gpulp info network.graphml --distances -o table.xlsx
    """
    import pyarrow as pa

    from gpulp.cli import statistics

    graph = graph_file.load()
    loops, repeats = graph.tidying[:2]
    figures: dict[str, float | None] = {
        "nodes": graph.n_nodes,
        "edges": graph.n_edges,
        "self-loops dropped": loops,
        "repeated edges merged": repeats,
    }
    with graph.labels.device.activate():
        figures |= statistics.structure(graph)
        figures |= statistics.distances(graph) if distances else {}
    values = pa.array(figures.values(), pa.float64())
    output.write(pa.table({"statistic": list(figures), "value": values}))
