"""What goes to standard error."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

import click

from gpulp.errors import InputError

_FILE_ARGUMENT = re.compile(
    r"(?<= )header=(True|False)|(?<![^ ])(source|target|header|separator|encoding|sheet)=(?!\w)"
)
_OTHER_ARGUMENTS = {'unknown="nan"': "--unknown nan", 'dtype="float64"': "--dtype float64"}


def say(message: str) -> None:
    click.echo(escaped(message), err=True)


def escaped(text: str) -> str:
    """Text that cannot steer a terminal.

    >>> print(escaped("a\\x1b[2Jb"))
    a\\x1b[2Jb
    """
    if text.isprintable():
        return text
    return "".join(sign if sign.isprintable() else ascii(sign)[1:-1] for sign in text)


def with_flags(message: str, prefix: str = "") -> str:
    """A message for Python users, with its arguments spelt as flags.

    >>> with_flags("pass header=False or source=", "pairs-")
    'pass --no-pairs-header or --pairs-source'
    """

    def flag(match: re.Match[str]) -> str:
        return f"--{'no-' * (match[1] == 'False')}{prefix}{match[2] or 'header'}"

    for argument, spelling in _OTHER_ARGUMENTS.items():
        message = message.replace(argument, spelling)
    return _FILE_ARGUMENT.sub(flag, message)


@contextmanager
def flags_prefixed(prefix: str) -> Iterator[None]:
    """Errors inside name the flags of one file, such as --pairs-header."""
    try:
        yield
    except InputError as error:
        raise type(error)(with_flags(str(error), prefix)) from None
