"""The option --plot, and saving a figure."""

import functools
import os
from typing import Any

import click

from gpulp.cli.options import Command, input_paths

FORMATS = (".png", ".svg", ".pdf")


def plot_option(command: Command) -> Command:
    """--plot, checked before any work is done. Passes `plot`, a path or None."""

    @click.option("--plot", metavar="FILE", help="Also draw a .png, .svg or .pdf file.")
    @functools.wraps(command)
    def with_plot(plot: str | None, **others: Any) -> Any:
        if plot is not None:
            from gpulp.io.writing import check_destination
            from gpulp.plots.canvas import load_pyplot

            if not plot.lower().endswith(FORMATS):
                raise click.UsageError(f"--plot must end in {' or '.join(FORMATS)}")
            check_destination(plot, input_paths())
            os.environ["MPLBACKEND"] = "agg"  # No window is wanted, so none should be needed.
            load_pyplot()
        return command(plot=plot, **others)

    return with_plot


def save_picture(figure: Any, path: str) -> None:
    from gpulp.io.writing import replacing

    with replacing(path) as file:
        figure.savefig(file, format=path.rsplit(".", 1)[1].lower(), dpi=130)
