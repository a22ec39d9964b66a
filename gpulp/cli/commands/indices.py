"""`gpulp indices`."""

import inspect
from typing import Any

import click

from gpulp.cli.files import Output
from gpulp.cli.options import output_option


@click.command("indices")
@output_option
def command(output: Output) -> None:
    """List the indices and centralities.

    A part in capitals stands for another index or a centrality, and the numbers are defaults:
    sfcn:C1:C2:alpha=9:beta=1 can be written as sfcn:cn:ra or as sfcn:aa:jaccard:alpha=3.
    The column not_for names the kinds of graph on which each is refused.
    """
    import pyarrow as pa

    from gpulp.centralities import Centrality
    from gpulp.graph import arrow
    from gpulp.indices import Index
    from gpulp.specs import usage

    rows = [
        {
            "kind": family.noun,
            "spec": usage(member),
            "also": " ".join(member.names[1:]),
            "not_for": " ".join(_refused_kinds(member)),
            "meaning": " ".join((inspect.getdoc(member) or "").split("\n\n")[0].split()),
        }
        for family in (Index, Centrality)
        for member in dict.fromkeys(family.registry.values())
    ]
    columns = [arrow.from_strings([row[name] for row in rows]) for name in rows[0]]
    output.write(pa.Table.from_arrays(columns, list(rows[0])))


def _refused_kinds(member: Any) -> list[str]:
    kinds = list(member.undefined_for)
    return kinds if "bipartite" in kinds or _crosses_sides(member) else [*kinds, "bipartite"]


def _crosses_sides(member: Any) -> bool:
    """An index's term says whether it is always 0 between the sides of a bipartite graph."""
    from gpulp.config import config_context
    from gpulp.graph import Graph
    from gpulp.indices import Index, Learned
    from gpulp.specs import arguments

    # `learned` would have to train, and a user's index may need arguments of its own.
    if member is Learned or not member.__module__.startswith("gpulp.indices"):
        return True
    parts = [
        "cn" if each.kind is Index else "degree" for each in arguments(member) if each.positional
    ]
    with config_context(kernels=False):
        square = Graph([(0, 0), (0, 1), (1, 0), (1, 1)], bipartite=True, device="cpu")
        return member(*parts).formula(square).crosses_sides
