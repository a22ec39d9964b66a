"""Vector instructions for kernels, as portable LLVM vectors."""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from gpulp.backends.cpu.jit import address_of

# Entries of a row that `matches` compares at once.
LANES = 8
# Floats that are added at once.
QUAD = 4


@intrinsic
def matches(typing: Any, ids: Any, first: Any, n_first: Any, second: Any, n_second: Any) -> Any:
    """Which of `n_first` ids from `first` are among `n_second` from `second`, as bits.

    The ids have 32 bits. LANES of them are read at each place, whatever the counts.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        word = ir.IntType(32)
        vector = ir.VectorType(word, LANES)

        def permuted(value: Any, lanes: list[int]) -> Any:
            return builder.shuffle_vector(value, value, ir.Constant(vector, lanes))

        def load(start: Any, count: Any) -> tuple[Any, Any]:
            address = address_of(context, builder, ids, arguments[0], start)
            limit = _repeated(builder, builder.trunc(count, word))
            inside = builder.icmp_signed(">", limit, vector([*range(LANES)]))
            return builder.load(builder.bitcast(address, vector.as_pointer()), align=4), inside

        left, wanted = load(*arguments[1:3])
        right, inside = load(*arguments[3:5])
        right = builder.select(inside, right, vector([-1] * LANES))
        equal = [
            builder.icmp_unsigned("==", left, permuted(right, [i ^ turn for i in range(LANES)]))
            for turn in range(LANES)
        ]
        return _as_bits(builder, builder.and_(functools.reduce(builder.or_, equal), wanted))

    return types.uint64(ids, types.intp, types.intp, types.intp, types.intp), generate


@intrinsic
def count_ahead(typing: Any, table: Any, keys: Any, pairs: Any, key: Any, pair: Any) -> Any:
    """How many of LANES entries in an int64 table have a higher key, or else a lower pair."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector = ir.VectorType(ir.IntType(64), LANES)

        def load(start: Any) -> Any:
            address = address_of(context, builder, table, arguments[0], start)
            return builder.load(builder.bitcast(address, vector.as_pointer()), align=8)

        is_earlier = builder.icmp_signed("<", load(arguments[2]), _repeated(builder, arguments[4]))
        nudged = builder.sub(load(arguments[1]), builder.sext(is_earlier, vector))
        is_ahead = builder.icmp_signed(">", nudged, _repeated(builder, arguments[3]))
        return builder.ctpop(_as_bits(builder, is_ahead))

    return types.int64(table, types.intp, types.intp, types.int64, types.int64), generate


@intrinsic
def count_bits(typing: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, _, words: builder.ctpop(*words)


def _repeated(builder: Any, value: Any, lanes: int = LANES) -> Any:
    word = ir.IntType(32)
    first = builder.insert_element(ir.VectorType(value.type, lanes)(None), value, word(0))
    return builder.shuffle_vector(first, first, ir.VectorType(word, lanes)(None))


def _as_bits(builder: Any, flags: Any) -> Any:
    return builder.zext(builder.bitcast(flags, ir.IntType(LANES)), ir.IntType(64))


class _Quad(types.Type):
    """QUAD floats in one register."""


_quad = _Quad("gpulp.quad")
_QUAD_VECTOR = ir.VectorType(ir.DoubleType(), QUAD)
register_model(_Quad)(lambda manager, kind: models.PrimitiveModel(manager, kind, _QUAD_VECTOR))


@intrinsic
def load(typing: Any, table: Any, index: Any) -> Any:
    """The `index`-th float of a 2-D contiguous table, or the `index`-th quad of a 3-D one."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(table)(context, builder, arguments[0]).data
        kind = context.get_value_type(signature.return_type)
        address = builder.gep(builder.bitcast(data, kind.as_pointer()), [arguments[1]])
        return builder.load(address, align=8)

    return (_quad if table.ndim == 3 else types.float64)(table, types.intp), generate


@intrinsic
def store(typing: Any, array: Any, index: Any, value: Any) -> Any:
    """Write a float or a quad as the `index`-th of its kind in a float array."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        address = builder.gep(builder.bitcast(data, arguments[2].type.as_pointer()), [arguments[1]])
        builder.store(arguments[2], address, align=8)
        return context.get_dummy_value()

    return types.void(array, types.intp, value), generate


@intrinsic
def scaled(typing: Any, value: Any, factor: Any) -> Any:
    """A float or a quad times a float."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        by = _repeated(builder, arguments[1], QUAD) if value == _quad else arguments[1]
        return builder.fmul(arguments[0], by)

    return value(value, types.float64), generate


@intrinsic
def _add(typing: Any, first: Any, second: Any) -> Any:
    return _quad(_quad, _quad), lambda context, builder, _, arguments: builder.fadd(*arguments)


@overload(operator.add, jit_options={"_nrt": False})
def _add_quads(first, second):  # type: ignore[no-untyped-def]  # Numba compares the signatures.
    return (lambda first, second: _add(first, second)) if first == second == _quad else None
