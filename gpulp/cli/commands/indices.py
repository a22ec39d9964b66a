"""`gpulp indices`."""

import inspect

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
    from gpulp.centralities import Centrality
    from gpulp.indices import Index
    from gpulp.specs import usage

    rows = [
        {
            "kind": family.noun,
            "spec": usage(member),
            "also": " ".join(member.names[1:]),
            "not_for": " ".join(member.undefined_for + member.zero_on),
            "meaning": " ".join((inspect.getdoc(member) or "").split("\n\n")[0].split()),
        }
        for family in (Index, Centrality)
        for member in dict.fromkeys(family.registry.values())
    ]
    output.write({name: [row[name] for row in rows] for name in rows[0]})
