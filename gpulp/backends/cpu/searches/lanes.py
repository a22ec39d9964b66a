"""A node's state in a search from many sources, held in vector registers with a lane for each.

An array's type says how wide its rows are: a flat uint64 array has one word for each node, a 2-D
one has WORDS of them, and a 2-D float64 array has FLOATS floats.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from gpulp.backends.adjacency import Array

WORDS = 8
FLOATS = 16
CACHE_LINE = 64


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    return _aligned(np.zeros, shape, dtype)


def aligned_empty(shape: tuple[int, ...], dtype: Any) -> Array:
    return _aligned(np.empty, shape, dtype)


def _aligned(allocate: Any, shape: tuple[int, ...], dtype: Any) -> Array:
    """An array that starts on a cache line, so that no row straddles one more than it must."""
    size = int(math.prod(shape)) * np.dtype(dtype).itemsize
    space = allocate(size + CACHE_LINE, np.uint8)
    start = -space.ctypes.data % CACHE_LINE
    return space[start : start + size].view(dtype).reshape(shape)


class _Lanes(types.Type):
    def __init__(self, is_float: bool, count: int) -> None:
        self.is_float, self.count = is_float, count
        super().__init__(f"gpulp.lanes({is_float}, {count})")


def _vector(kind: _Lanes) -> Any:
    return ir.VectorType(ir.DoubleType() if kind.is_float else ir.IntType(64), kind.count)


register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _vector(kind)))
_floats = _Lanes(True, FLOATS)


def _row_type(table: Any) -> _Lanes:
    if table.dtype == types.float64:
        return _floats
    return _Lanes(False, WORDS if table.ndim == 2 else 1)


def _row_address(context: Any, builder: Any, table: Any, array: Any, node: Any) -> Any:
    data = context.make_array(table)(context, builder, array).data
    return builder.gep(builder.bitcast(data, _vector(_row_type(table)).as_pointer()), [node])


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    shape = ir.FunctionType(result, [argument.type for argument in arguments])
    function = cgutils.get_or_insert_function(builder.module, shape, name)
    return builder.call(function, arguments, **options)


@intrinsic
def lanes_at(typing: Any, table: Any, node: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_row_address(context, builder, table, *arguments), align=8)

    return _row_type(table)(table, types.intp), generate


@intrinsic
def set_lanes(typing: Any, table: Any, node: Any, lanes: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _row_address(context, builder, table, *arguments[:2]), align=8)
        return context.get_dummy_value()

    return types.void(table, types.intp, _row_type(table)), generate


@intrinsic
def empty_lanes(typing: Any, table: Any) -> Any:
    """Zeros, as wide as the table's rows."""
    kind = _row_type(table)
    return kind(table), lambda *_: _vector(kind)(None)


def _lane_by_lane(operation: Any) -> Any:
    def define(typing: Any, first: Any, second: Any) -> Any:
        return first(first, first), lambda context, builder, _, values: operation(builder, *values)

    return intrinsic(define)


either = _lane_by_lane(ir.IRBuilder.or_)
plus = _lane_by_lane(ir.IRBuilder.fadd)
times = _lane_by_lane(ir.IRBuilder.fmul)
over = _lane_by_lane(ir.IRBuilder.fdiv)
without = _lane_by_lane(lambda builder, first, second: builder.and_(first, builder.not_(second)))


@intrinsic
def bit_count(typing: Any, words: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        counts = _call(builder, f"llvm.ctpop.v{words.count}i64", _vector(words), *arguments)
        return _call(builder, f"llvm.vector.reduce.add.v{words.count}i64", ir.IntType(64), counts)

    return types.int64(words), generate


@intrinsic
def repeated(typing: Any, value: Any) -> Any:
    """One float in every lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        first = builder.insert_element(_vector(_floats)(None), arguments[0], ir.IntType(32)(0))
        return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), FLOATS)(None))

    return _floats(types.float64), generate


@intrinsic
def where(typing: Any, bits: Any, chosen: Any, otherwise: Any) -> Any:
    """The floats of `chosen` in the lanes whose bits are set, and `otherwise` in the rest."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Testing each lane's own bit avoids the slow unpacking of a mask on CPUs that have none.
        words = _vector(_Lanes(False, FLOATS))
        first = builder.insert_element(words(None), arguments[0], ir.IntType(32)(0))
        spread = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), FLOATS)(None))
        own = words([1 << lane for lane in range(FLOATS)])
        is_set = builder.icmp_unsigned("==", builder.and_(spread, own), own)
        return builder.select(is_set, *arguments[1:])

    return _floats(types.uint64, _floats, _floats), generate


@intrinsic
def lane_sum(typing: Any, floats: Any) -> Any:
    """The sum of the floats, by halves, which fixes its rounding on every CPU."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, word = arguments[0], ir.IntType(32)
        while (half := value.type.count // 2) > 0:
            halves = (ir.VectorType(word, half)([*range(k, k + half)]) for k in (0, half))
            value = builder.fadd(*(builder.shuffle_vector(value, value, part) for part in halves))
        return builder.extract_element(value, word(0))

    return types.float64(_floats), generate
