"""How kernels are compiled, and the few machine operations that Numba lacks."""

import os
from collections.abc import Callable
from contextlib import suppress
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

from gpulp.backends import normaliser
from gpulp.backends.adjacency import Array

# Kernels allocate nothing, so they run without reference counting, which would otherwise cost two
# atomic operations for each row that a loop slices.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False}


class _Cache(FunctionCache):
    """What `cache=True` gives, but quick to load from, and a full disk does not fail the call."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        # Numba would first start its runtime, which kernels do without, and import its compiler and
        # SciPy's BLAS. That takes 0.3 s, and is done anyway before anything is compiled.
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)

    def save_overload(self, signature: Any, data: Any) -> None:
        try:
            super().save_overload(signature, data)
        except OSError:
            with suppress(OSError):  # The index could now point at an older kernel.
                os.unlink(self._cache_file._index_path)


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that Python calls, and keep the result on disk where that is possible."""
    dispatcher = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # No folder can be written to.
        dispatcher._cache = _Cache(function)
    return dispatcher


def inlined(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function into the kernels that call it."""
    return numba.njit(forceinline=True, no_cpython_wrapper=True, **_OPTIONS)(function)


def compiled(function: Callable[..., Any]) -> Callable[..., Any]:
    """Compile a function that kernels call, and that is too large or too rare to inline."""
    return numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function)


class Rows(NamedTuple):
    """CSR arrays as kernels take them: ids are unsigned, which spares a test for negative ones."""

    indptr: Array
    indices: Array
    values: Array | None = None  # None compiles to a kernel that knows all entries to be 1


@inlined
def is_given(values: Array | None) -> bool:
    return values is not None


@inlined
def value_at(values: Array | None, place: int) -> float:
    return 1.0 if values is None else values[np.uint64(place)]


@inlined
def degree(rows: Rows, node: int) -> int:
    return rows.indptr[np.uint64(node + 1)] - rows.indptr[np.uint64(node)]


@inlined
def size_of(sizes: Array | None, rows: Rows, node: int) -> float:
    """What a normaliser takes as a node's degree."""
    return float(degree(rows, node)) if sizes is None else sizes[np.uint64(node)]


divisor = inlined(normaliser.divisor)


@inlined
def normalised(coefficients: Any, overlap: float, first: float, second: float) -> float:
    """One overlap between ends of degrees `first` and `second`, both above 0."""
    return overlap / divisor(coefficients, min(first, second), max(first, second), overlap)


def address_of(context: Any, builder: Any, array_type: Any, array: Any, index: Any) -> Any:
    return builder.gep(context.make_array(array_type)(context, builder, array).data, [index])


@intrinsic
def prefetch(typing: Any, array: Any, index: Any) -> Any:
    """Start loading the `index`-th element of a contiguous array. Any index is safe."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = address_of(context, builder, array, *arguments)
        word = ir.IntType(32)
        shape = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, word, word, word])
        function = cgutils.get_or_insert_function(builder.module, shape, "llvm.prefetch.p0")
        builder.call(function, [builder.bitcast(address, cgutils.voidptr_t), *map(word, (0, 3, 1))])
        return context.get_dummy_value()

    return types.void(array, types.intp), generate


@intrinsic
def span(typing: Any, array: Any, start: Any, stop: Any) -> Any:
    """array[start:stop] for bounds known to be valid. A slice spends five branches on them.

    None stays None.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole, first, last = arguments
        if array == types.none:
            return whole
        part = context.make_array(array)(context, builder, whole)
        part.data = builder.gep(part.data, [first])
        part.nitems = builder.sub(last, first)
        part.shape = cgutils.pack_array(builder, [part.nitems])
        return part._getvalue()

    return array(array, types.intp, types.intp), generate


@numba.njit(inline="always")
def row(rows: Rows, node: int) -> Array:
    return span(rows.indices, rows.indptr[np.uint64(node)], rows.indptr[np.uint64(node + 1)])


@numba.njit(inline="always")
def row_values(rows: Rows, node: int) -> Array | None:
    return span(rows.values, rows.indptr[np.uint64(node)], rows.indptr[np.uint64(node + 1)])


@intrinsic
def opaque(typing: Any, counter: Any) -> Any:
    """The counter unchanged, but hidden from the compiler so that it leaves the loop as written.

    An unrolled loop has a second one for the remainder, and on short rows both are mispredicted.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = arguments[0].type
        return builder.asm(ir.FunctionType(word, [word]), "", "=r,0", arguments, side_effect=False)

    return types.int64(types.int64), generate


@intrinsic
def bits_of(typing: Any, value: Any) -> Any:
    """The bits of a float, as an integer."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], ir.IntType(64))

    return types.int64(types.float64), generate


@intrinsic
def lowest_bit(typing: Any, word: Any) -> Any:
    """The position of the lowest bit that is set, and 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], cgutils.false_bit)

    return types.int64(types.uint64), generate


@inlined
def first_from(ordered: Array, value: int) -> int:
    """The place of the first element that is not below `value`, by bisection without branches."""
    low, size = 0, len(ordered)
    while size > 1:
        half = size >> 1
        low += half * opaque(np.int64(ordered[np.uint64(low + half - 1)] < value))
        size -= half
    return low + (size > 0 and ordered[np.uint64(low)] < value)
