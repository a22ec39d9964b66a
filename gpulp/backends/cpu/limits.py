"""The memory and cores that this process may use, inside a container too."""

import functools
import math
import time
from collections.abc import Iterator
from pathlib import Path

CGROUP = Path("/sys/fs/cgroup")


def free_memory() -> int:
    """Read at most ten times a second, because reading it costs as much as a small call."""
    return _free_memory(int(time.monotonic() * 10))


@functools.lru_cache(maxsize=1)
def _free_memory(moment: int) -> int:
    import psutil

    in_container = [
        limit[0] - used[0] + _reclaimable(folder)
        for folder, limit_file, usage_file in (
            (CGROUP, "memory.max", "memory.current"),
            (CGROUP / "memory", "memory.limit_in_bytes", "memory.usage_in_bytes"),
        )
        if (limit := _numbers(folder / limit_file)) and (used := _numbers(folder / usage_file))
    ]
    return max(1, min([psutil.virtual_memory().available, *in_container, *_under_ulimits()]))


def _under_ulimits() -> Iterator[int]:
    """What `ulimit -v` and `ulimit -d` leave, as batch systems set them."""
    import psutil

    if psutil.LINUX:
        process = psutil.Process()
        for kind, usage in ((psutil.RLIMIT_AS, "vms"), (psutil.RLIMIT_DATA, "data")):
            if (limit := process.rlimit(kind)[0]) != psutil.RLIM_INFINITY:
                yield limit - getattr(process.memory_info(), usage)


def cpu_quota() -> float:
    match _numbers(CGROUP / "cpu.max"):
        case [quota, period]:
            return quota / period
    return math.inf


def _reclaimable(folder: Path) -> int:
    """Cached file pages, which count as used although the kernel would drop them."""
    words = _words(folder / "memory.stat")
    return int(dict(zip(words[::2], words[1::2], strict=True)).get("inactive_file", 0))


def _numbers(path: Path) -> list[int]:
    """The numbers in a control file: none if it is absent or sets no limit."""
    words = _words(path)
    return [int(word) for word in words] if all(word.isdigit() for word in words) else []


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []
