"""The command line. Each module in `commands` is a command, built from `options` and `files`."""

from gpulp.cli.program import main

__all__ = ["main"]
