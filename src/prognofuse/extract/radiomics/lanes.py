"""Sixteen numbers at once, for compiled loops: neighbouring voxels, or one for each direction.

numba leaves loops as short as ours unvectorised. Lanes are LLVM's portable vectors, which become
AVX or NEON instructions. In a kernel they take Python's operators, `min` and `max`, and mix
with plain numbers, lane by lane. Only `summing_kernel` may reorder a sum, and only `fused_kernel`
may skip a product's rounding.

`load` and `store` reach `LANES` elements, so arrays need that much slack at their end. Setting
NUMBA_BOUNDSCHECK=1 tests it.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from prognofuse.kernel_cache import watching_folder

LANES = 16
Lanes = Any  # In annotations. They exist only inside compiled code.
_SIZES: dict[type, int] = {np.int32: 4, np.float64: 8}  # In bytes.
_NUMBERS = np.arange(LANES, dtype=np.int32)

# Callers allocate every array, so reference counting (`_nrt`) would only cost time.
_OPTIONS: dict[str, Any] = {"error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_INLINED: dict[str, Any] = {"no_cpython_wrapper": True, "forceinline": True}
_KEPT: dict[str, Any] = {"cache": True, "nogil": True, **_OPTIONS}
kernel: Any = watching_folder(__file__, njit(**_KEPT))
summing_kernel: Any = watching_folder(__file__, njit(fastmath={"reassoc", "nsz"}, **_KEPT))
fused_kernel: Any = watching_folder(__file__, njit(fastmath={"contract"}, **_KEPT))
helper: Any = njit(**_INLINED, **_OPTIONS)
intrinsic: Any = extending.intrinsic  # Callers leave out its functions' first argument.

_WIDENING = [types.boolean, types.int32, types.float32, types.float64]


def lane_rows(count: int, dtype: type = np.float64, make: Any = np.zeros) -> NDArray[Any]:
    """Rows of lanes that start on the processor's cache lines, where they load twice as fast."""
    space = make((count + 1) * LANES * _SIZES[dtype], np.uint8)
    return np.ndarray((count, LANES), dtype, space, _to_cache_line(space))


@kernel
def _to_cache_line(array: NDArray[np.uint8]) -> int:
    return int(-np.intp(array.ctypes.data) % 64)


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _Vector(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        element = manager.lookup(lanes.dtype).get_value_type()
        super().__init__(manager, lanes, ir.VectorType(element, LANES))


def _common(*operands: Any, least: Any = types.boolean) -> _Lanes:
    """The lanes that hold all the operands. A plain number widens only lanes of a lower kind."""
    dtypes = [least, *(each.dtype for each in operands if isinstance(each, _Lanes))]
    if any(isinstance(each, types.Integer) for each in operands):
        dtypes.append(types.int32)
    if any(isinstance(each, types.Float) for each in operands) and types.float32 not in dtypes:
        dtypes.append(types.float64)
    return _Lanes(max(dtypes, key=_WIDENING.index))


def _convert(context: Any, builder: Any, value: Any, source: Any, target: _Lanes) -> Any:
    vector = context.get_value_type(target)
    if not isinstance(source, _Lanes):
        number = context.cast(builder, value, source, target.dtype)
        first = builder.insert_element(vector(None), number, cgutils.int32_t(0))
        return builder.shuffle_vector(first, first, ir.VectorType(cgutils.int32_t, LANES)(None))
    if source == target:
        return value
    if isinstance(source.dtype, types.Float):
        return builder.fpext(value, vector)
    if isinstance(target.dtype, types.Float):
        to_float = builder.uitofp if source.dtype == types.boolean else builder.sitofp
        return to_float(value, vector)
    narrower = target.dtype.bitwidth < value.type.element.width
    return builder.trunc(value, vector) if narrower else builder.zext(value, vector)


def _define(functions: Any, emit: Callable[..., Any], least: Any, result: Any = None) -> None:
    """Let `emit(builder, a, b, is_float)` compute these functions, if an operand is lanes."""

    def typer(a: Any, b: Any) -> Any:
        if isinstance(a, _Lanes) or isinstance(b, _Lanes):
            return result or _common(a, b, least=least)
        return None

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        common = _common(*signature.args, least=least)
        pairs = zip(values, signature.args, strict=True)
        a, b = (_convert(context, builder, value, source, common) for value, source in pairs)
        return emit(builder, a, b, isinstance(common.dtype, types.Float))

    for function in functions:
        type_callable(function)(lambda context: typer)
        for operands in ((_Lanes, _Lanes), (_Lanes, types.Number), (types.Number, _Lanes)):
            lower_builtin(function, *operands)(lower)


def _instruction(name: str) -> Callable[..., Any]:
    return lambda builder, a, b, real: getattr(builder, f"f{name}" if real else name)(a, b)


def _comparison(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b, real: (builder.fcmp_ordered if real else builder.icmp_signed)(
        sign, a, b
    )


def _extreme(sign: str) -> Callable[..., Any]:
    return lambda builder, a, b, real: builder.select(_comparison(sign)(builder, a, b, real), a, b)


_define([operator.add, operator.iadd], _instruction("add"), types.int32)
_define([operator.sub, operator.isub], _instruction("sub"), types.int32)
_define([operator.mul], _instruction("mul"), types.int32)
_define([operator.truediv], _instruction("div"), types.float64)
_define([operator.rshift], _instruction("ashr"), types.int32)
_define([operator.and_, operator.iand], _instruction("and_"), types.boolean)
_define([operator.eq], _comparison("=="), types.int32, _Lanes(types.boolean))
_define([operator.lt], _comparison("<"), types.int32, _Lanes(types.boolean))
_define([operator.gt], _comparison(">"), types.int32, _Lanes(types.boolean))
_define([min], _extreme("<"), types.int32)
_define([max], _extreme(">"), types.int32)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Where lanes start: at an element of a flat array, or at a row of `LANES` columns."""
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, values[0])
    start = context.cast(builder, values[1], index_type, types.intp)
    if array_type.ndim == 2:
        start = builder.mul(start, start.type(LANES))
    if context.enable_boundscheck:
        for end in (start, builder.add(start, start.type(LANES - 1))):
            outside = builder.icmp_unsigned(">=", end, array.nitems)
            with builder.if_then(outside):
                context.call_conv.return_user_exc(builder, IndexError)
    vector = context.get_value_type(_Lanes(array_type.dtype))
    return builder.bitcast(builder.gep(array.data, [start]), vector.as_pointer())


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """The lanes from `index` on, in a contiguous array. Whole numbers are widened to 32 bits."""
    stored = _Lanes(array.dtype)
    result = stored if isinstance(array.dtype, types.Float) else _Lanes(types.int32)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = builder.load(_address(context, builder, signature, values), align=1)
        return _convert(context, builder, value, stored, result)

    return (result(array, index), lower) if array.layout == "C" else None


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write lanes, or one number in every lane, where `load` would read them."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        value = _convert(context, builder, values[2], lanes, _Lanes(array.dtype))
        builder.store(value, _address(context, builder, signature, values), align=1)

    return (types.none(array, index, lanes), lower) if array.layout == "C" else None


@intrinsic
def full(_: Any, number: Any) -> Any:
    """One number in every lane."""
    result = _common(number)
    return result(number), lambda context, builder, _, values: _convert(
        context, builder, values[0], number, result
    )


@intrinsic
def where(_: Any, condition: Any, if_true: Any, otherwise: Any) -> Any:
    """One of two values, without a branch: for lanes, or for whole numbers."""
    result = _common(if_true, otherwise) if isinstance(condition, _Lanes) else types.intp

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        pairs = zip(values[1:], signature.args[1:], strict=True)
        if isinstance(result, _Lanes):
            choices = [_convert(context, builder, *pair, result) for pair in pairs]
        else:
            choices = [context.cast(builder, *pair, result) for pair in pairs]
        chosen = builder.select(values[0], *choices)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return result(condition, if_true, otherwise), lower


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


@intrinsic
def sqrt(_: Any, lanes: Any) -> Any:
    """The square roots of floats."""
    name = f"llvm.sqrt.v{LANES}f64"
    return lanes(lanes), lambda _, builder, __, values: _call(
        builder, name, values[0].type, *values
    )


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, as a float."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats = _convert(context, builder, values[0], lanes, _Lanes(types.float64))
        zero = ir.DoubleType()(0)
        return _call(builder, f"llvm.vector.reduce.fadd.v{LANES}f64", zero.type, zero, floats)

    return types.float64(lanes), lower


@intrinsic
def as_bits(_: Any, condition: Any) -> Any:
    """A whole number with a bit for each lane, the first being the lowest."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(builder.bitcast(values[0], ir.IntType(LANES)), cgutils.intp_t)

    return types.intp(condition), lower


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    """The position of the lowest bit that is set."""
    return word(word), lambda _, builder, __, values: builder.cttz(values[0], cgutils.false_bit)


@intrinsic
def interleave(_: Any, one: Any, other: Any) -> Any:
    """Lanes taken from each in turn, as two sets of lanes: the first half, and the second."""
    result = types.UniTuple(one, 2)
    halves = np.arange(2 * LANES).reshape(2, LANES).T.reshape(2, LANES).tolist()

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        order = ir.VectorType(cgutils.int32_t, LANES)
        shuffled = [builder.shuffle_vector(*values, order(half)) for half in halves]
        return context.make_tuple(builder, result, shuffled)

    return result(one, other), lower


@intrinsic
def _split_float(_: Any, lanes: Any) -> Any:
    """Positive floats as m * 2**e, with m between the roots of 1/2 and 2. Gives m and e."""
    result = types.Tuple([lanes, _Lanes(types.int32)])

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        words = ir.VectorType(ir.IntType(64), LANES)
        least, width = words([int(np.sqrt(0.5).view(np.int64))] * LANES), words([52] * LANES)
        bits = builder.bitcast(values[0], words)
        exponent = builder.ashr(builder.sub(bits, least), width)
        mantissa = builder.bitcast(builder.sub(bits, builder.shl(exponent, width)), values[0].type)
        short = builder.trunc(exponent, context.get_value_type(result[1]))
        return context.make_tuple(builder, result, [mantissa, short])

    return result(lanes), lower


@helper
def log2(lanes: Lanes) -> Lanes:
    """Of positive floats, to the last digit or two, by Abramowitz and Stegun's series 4.1.27."""
    mantissa, exponent = _split_float(lanes)
    ratio = (mantissa - 1) / (mantissa + 1)
    series = full(0.0)
    for term in range(10):
        series = series * (ratio * ratio) + 1 / (19 - 2 * term)
    return exponent + ratio * series * (2 / math.log(2))


@helper
def magnitude(lanes: Lanes) -> Lanes:
    """The absolute values."""
    return max(lanes, 0 - lanes)


@helper
def first_lanes(count: int) -> Lanes:
    """True in the first `count` lanes."""
    return load(_NUMBERS, 0) < count


@helper
def add_to(array: Any, index: int, lanes: Lanes) -> None:
    """Add lanes to those in an array."""
    store(array, index, load(array, index) + lanes)
