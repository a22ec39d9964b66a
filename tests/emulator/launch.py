"""`cupy.RawModule` over g++ and runtime.hpp, checking each argument against the signature."""

import atexit
import ctypes
import functools
import itertools
import shutil
import subprocess
import tempfile
import threading
from pathlib import Path

import numpy as np

from tests.emulator.arrays import ndarray, to_host

COMPILER = shutil.which("g++") or shutil.which("clang++")
RUNTIME = Path(__file__).with_name("runtime.hpp")

_lock = threading.Lock()
_seeds = itertools.count()


class RawModule:
    def __init__(self, *, code, name_expressions):
        self._names = tuple(name_expressions)
        self._library = _compiled(code, self._names)

    def get_function(self, name):
        return functools.partial(_launch, self._library, self._names.index(name), name)


@functools.cache
def _compiled(code, names):
    folder = Path(tempfile.mkdtemp(prefix="gpulp-emulator-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    exports = "".join(f"EXPORT({number}, {name})\n" for number, name in enumerate(names))
    (folder / "kernels.cpp").write_text(f'#include "{RUNTIME}"\n{code}\n{exports}')
    options = ["-std=c++17", "-O1", "-shared", "-fPIC", "-U_FORTIFY_SOURCE", "-fno-strict-aliasing"]
    subprocess.run([COMPILER, *options, "kernels.cpp", "-o", "kernels.so"], cwd=folder, check=True)
    return ctypes.CDLL(str(folder / "kernels.so"))


def _launch(library, number, name, grid, block, args, shared_mem=0):
    assert 0 < grid[0] < 2**31
    assert shared_mem <= 48 * 1024
    signature = getattr(library, f"signature{number}")
    signature.restype = ctypes.c_char_p
    cells, kinds = zip(*map(_argument, args), strict=True)
    expected = signature().decode().split()
    if len(kinds) != len(expected) or not all(map(str.startswith, expected, kinds)):
        raise TypeError(f"{name} takes {expected}, but was given {list(kinds)}")
    run = getattr(library, f"launch{number}")
    run.restype = ctypes.c_char_p
    packed = (ctypes.c_uint64 * len(cells))(*cells)
    with _lock:
        fault = run(grid[0], block[0], shared_mem, next(_seeds), packed)
    if fault:
        raise RuntimeError(f"{name}: {fault.decode()}")


def _argument(value):
    """The 64 bits that CuPy would pass, and the C type that they have."""
    if value is None:
        return 0, "*"
    if isinstance(value, ndarray):
        host = to_host(value)
        assert host.flags.c_contiguous, "CuPy ignores strides"
        return host.ctypes.data, "*" + host.dtype.str[1:]
    if type(value) not in (int, float):
        raise TypeError(f"pass kernels Python ints and floats, not {type(value)}")
    scalar = np.array(value)
    return int(scalar.view(np.uint64)), scalar.dtype.str[1:]
