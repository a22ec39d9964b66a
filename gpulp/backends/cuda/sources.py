"""The CUDA C sources, and the kernels and template instances that each one provides."""

import functools
import re
from importlib import resources

# As in common.cuh.
BLOCK = 256
WARPS = 8

_FOLDER = resources.files("gpulp") / "kernels"


def source(file: str) -> str:
    return "\n".join((_FOLDER / name).read_text("utf-8") for name in ("common.cuh", file))


@functools.cache
def kernels() -> dict[str, list[str]]:
    """For each .cu file, the names on its `// Provides:` lines."""
    files = sorted(path.name for path in _FOLDER.iterdir() if path.name.endswith(".cu"))
    return {
        file: " ".join(re.findall(r"^// Provides: (.+)", source(file), re.MULTILINE)).split()
        for file in files
    }
