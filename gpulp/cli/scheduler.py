"""The option that hands a command's work to a Dask cluster."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from typing import Any

import click

from gpulp.cli.messages import say
from gpulp.cli.options import Command
from gpulp.errors import InputError, install_advice, shown

CONNECT_SECONDS = 10


def scheduler_option(command: Command) -> Command:
    """--scheduler, reached before any file is read. Passes `client`, which may be None."""

    @click.option("--scheduler", metavar="ADDRESS", help="Work on this Dask cluster.")
    @functools.wraps(command)
    def with_client(scheduler: str | None, **others: Any) -> Any:
        with nullcontext() if scheduler is None else _connected(scheduler) as client:
            return command(client=client, **others)

    return with_client


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    from concurrent.futures import CancelledError

    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(f"--scheduler needs Dask: {install_advice('dask')}") from None
    if not address.strip():  # Dask would start a cluster of its own.
        raise InputError("--scheduler needs an address, such as tcp://127.0.0.1:8786")
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a scheduler at {shown(address)}: {error}") from None
    with client:
        if not client.nthreads():
            say(f"the scheduler at {address} has no workers yet; waiting for one")
        try:
            yield client
        except KilledWorker:
            raise OSError("a task keeps killing its worker; give the workers more memory") from None
        except CancelledError as error:
            raise OSError(f"the cluster has stopped the work: {error}") from None
