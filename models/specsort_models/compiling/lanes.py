"""Neighbouring pixels as one value, for kernels.

Numba vectorises only an innermost loop, which cannot keep a matrix product's sums in registers. With
this type a kernel is written over pixels as if they were one number, and LLVM maps it to whatever vector
instructions the processor has. Bounds are checked only under NUMBA_BOUNDSCHECK=1.
"""

import math
import operator
from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from specsort_models.compiling.jit import helper
from specsort_models.compiling.numba_internals import (
    NO_WRAPPERS,
    VOID_POINTER,
    cpu_features,
    declare_function,
    item_pointer,
)

# Two vector registers of float32.
LANES = 32 if "+avx512f" in cpu_features() else 16
_CACHE_LINE = 64
_INDEX = ir.IntType(32)

# For a part of a kernel that takes or returns lanes, which Python cannot hold.
inlined = helper(forceinline=True, **NO_WRAPPERS)


def aligned(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """An empty array in which no row of lanes straddles two cache lines."""
    size = math.prod(shape) * dtype.itemsize
    room = np.empty(size + _CACHE_LINE, np.uint8)
    return room[-room.ctypes.data % _CACHE_LINE :][:size].view(dtype).reshape(shape)


def _instruction(definition: Callable[..., Any]) -> Callable[..., Any]:
    """The definition takes Numba's typing context first; its callers do not pass one."""
    return cast(Callable[..., Any], intrinsic(definition))


class _Lanes(types.Type):
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: _Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(manager.lookup(lanes.dtype).get_value_type(), LANES))  # type: ignore[no-untyped-call]


def _address(context: Any, builder: Any, signature: Any, arguments: Any, checked: bool = True) -> Any:
    """Of array[row, column], the first three arguments, as a pointer to lanes."""
    kind = signature.args[0]
    array = context.make_array(kind)(context, builder, arguments[0])
    place = [context.cast(builder, arguments[at], signature.args[at], types.intp) for at in (1, 2)]
    if checked and context.enable_boundscheck:
        last = [place[0], builder.add(place[1], place[1].type(LANES - 1))]
        for corner in (place, last):
            item_pointer(context, builder, kind, array, corner, boundscheck=True)
    pointer = item_pointer(context, builder, kind, array, place)
    return builder.bitcast(pointer, context.get_value_type(_Lanes(kind.dtype)).as_pointer())


@_instruction
def load(_typing: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES] of a C-contiguous array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=1)

    return _Lanes(array.dtype)(array, row, column), build


@_instruction
def store(_typing: Any, array: Any, row: Any, column: Any, value: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, signature, arguments), align=1)

    return types.none(array, row, column, _Lanes(array.dtype)), build


@_instruction
def prefetch(_typing: Any, array: Any, row: Any, column: Any) -> Any:
    """Ask for array[row, column] to be brought into the cache. It may lie outside the array."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [VOID_POINTER, _INDEX, _INDEX, _INDEX])
        function = declare_function(builder.module, kind, "llvm.prefetch.p0")
        address = builder.bitcast(_address(context, builder, signature, arguments, False), VOID_POINTER)
        builder.call(function, [address, _INDEX(0), _INDEX(2), _INDEX(1)])

    return types.none(array, row, column), build


def _convert(context: Any, builder: Any, value: Any, kind: Any, lanes: _Lanes) -> Any:
    vector = context.get_value_type(lanes)
    if not isinstance(kind, _Lanes):
        scalar = context.cast(builder, value, kind, lanes.dtype)
        first = builder.insert_element(vector(ir.Undefined), scalar, _INDEX(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INDEX, LANES)(None))
    if kind.dtype in types.unsigned_domain:
        return builder.uitofp(value, vector)
    if kind == lanes:
        return value
    return (builder.fpext if kind.dtype.bitwidth < lanes.dtype.bitwidth else builder.fptrunc)(value, vector)


@_instruction
def like(_typing: Any, array: Any, value: Any) -> Any:
    """A number, or lanes of counts or floats, as lanes of the array's floating type."""
    lanes = _Lanes(array.dtype)

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _convert(context, builder, arguments[1], value, lanes)

    return lanes(array, value), build


def _define(function: Callable[..., Any], emit: Callable[[Any, Any, Any], Any]) -> None:
    """Make `function(lanes, lanes or number)` work."""

    @_instruction
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return emit(builder, arguments[0], _convert(context, builder, arguments[1], right, left))

        return left(left, right), build

    @overload(function, jit_options={"forceinline": True})
    def choose(left: Any, right: Any) -> Any:
        def implementation(left: Any, right: Any) -> Any:
            return apply(left, right)

        return implementation if isinstance(left, _Lanes) else None


def larger(left: Any, right: Any) -> Any:
    raise NotImplementedError("for kernels only")


_FUSE = ("contract",)
_define(operator.add, lambda builder, a, b: builder.fadd(a, b, flags=_FUSE))
_define(operator.sub, lambda builder, a, b: builder.fsub(a, b, flags=_FUSE))
_define(operator.mul, lambda builder, a, b: builder.fmul(a, b, flags=_FUSE))
_define(larger, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
