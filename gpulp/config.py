"""Settings that change how work is done, never its result."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace

from gpulp.errors import InputError, check_flag, check_integer, shown


@dataclass(frozen=True)
class Config:
    """The settings in force. None leaves the choice to the device or the terminal."""

    memory: int | None = None
    threads: int | None = None
    progress: bool | None = None
    kernels: bool = True


_DEFAULT = Config()
_current = ContextVar("gpulp.config", default=_DEFAULT)
current_config = _current.get


@contextmanager
def config_context(
    *,
    memory: int | str | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    kernels: bool | None = None,
) -> Iterator[None]:
    """Change settings for this thread inside a `with` block. Those left out stay as they are.

    Parameters
    ----------
    memory
        The budget for scratch space and caches, in bytes or as in "2GiB". The default is a
        quarter of what is free on the device or in the container.
    threads
        CPU threads. The default is every core that the process may use.
    progress
        Whether long calls draw a bar on standard error. The default is to do so on a terminal.
    kernels
        False runs the batched sparse expressions of SciPy or CuPy in place of gpulp's kernels.
    """
    config = current_config()
    if memory is not None:
        config = replace(config, memory=parse_size(memory))
    if threads is not None:
        config = replace(config, threads=check_integer("threads", threads))
    if progress is not None:
        config = replace(config, progress=check_flag("progress", progress))
    if kernels is not None:
        config = replace(config, kernels=check_flag("kernels", kernels))
    token = _current.set(config)
    try:
        yield
    finally:
        _current.reset(token)


def parse_size(size: int | str) -> int:
    """Bytes in a size. A "GB" is 10^9; a "GiB", and a bare "G", is 2^30.

    >>> parse_size("1.5 KiB"), parse_size("2MB")
    (1536, 2000000)
    """
    if not isinstance(size, str):
        return check_integer("memory", size)
    match = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([kmgt])(ib|b)?|b)?", size.strip().lower())
    if not match:
        raise InputError(f'memory must be a size such as "512MiB" or "2GB", not {shown(size)}')
    number, prefix, unit = match.groups()
    power = "kmgt".index(prefix) + 1 if prefix else 0
    return check_integer("memory", int(float(number) * (1000 if unit == "b" else 1024) ** power))
