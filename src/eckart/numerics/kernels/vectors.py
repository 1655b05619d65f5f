"""A vector type for Numba, and the few operations on it that the kernels share.

A vector is an LLVM vector of any length, which LLVM spreads over the registers that the processor
has. Each operation is a typing function that returns a signature and the code to emit. Indices are
not checked, and the last axis of an array must be contiguous.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from eckart.numerics.kernels.processor import VECTOR_BYTES

_INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def _operation(typing: Callable[..., tuple[Any, Callable[..., Any]]]) -> Any:
    """An intrinsic from a function of types, which gives the result's type and an emitter."""

    def define(typing_context: Any, arguments: Any) -> Any:
        result, emit = typing(*arguments)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(_Emitter(context, builder), *cgutils.unpack_tuple(builder, values[0]))

        return result(types.StarArgTuple.from_types(arguments)), generate

    return intrinsic(prefer_literal=True)(lambda context, *arguments: define(context, arguments))


class _Emitter:
    """Writes the instructions that several operations need."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def type_of(self, kind: Any) -> Any:
        return self.context.get_value_type(kind)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        kind = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, kind, f"llvm.{name}")
        return self.builder.call(function, arguments)

    def shuffle(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(_INT32, len(lanes))(lanes))

    def splat(self, value: Any, lanes: int) -> Any:
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, _INT32(0))
        return self.shuffle(single, single, [0] * lanes)

    def first_lanes(self, count: Any, lanes: int) -> Any:
        limit = self.splat(self.builder.trunc(count, _INT32), lanes)
        return self.builder.icmp_signed("<", limit.type(list(range(lanes))), limit)

    def address(self, kind: Any, array: Any, index: Any, vector: Vector) -> Any:
        parts = self.context.make_array(kind)(self.context, self.builder, array)
        places = cgutils.unpack_tuple(self.builder, index) if kind.ndim > 1 else [index]
        *outer, last = (self.builder.sext(place, ir.IntType(64)) for place in places)
        start = parts.data
        for place, stride in zip(outer, cgutils.unpack_tuple(self.builder, parts.strides)):
            start = cgutils.pointer_add(self.builder, start, self.builder.mul(place, stride))
        pointer = self.type_of(vector).as_pointer()
        return self.builder.bitcast(self.builder.gep(start, [last]), pointer)

    def convert(self, value: Any, old: Any, new: Any) -> Any:
        builder = self.builder
        if old == new:
            return value
        if isinstance(old, types.Integer):
            instruction = builder.sitofp if old.signed else builder.uitofp
        elif isinstance(new, types.Integer):
            instruction = builder.fptosi
        else:
            instruction = builder.fpext if new.bitwidth > old.bitwidth else builder.fptrunc
        return instruction(value, self.type_of(Vector(new, value.type.count)))

    def operand(self, value: Any, kind: Any, vector: Vector) -> Any:
        """A vector as it is, or a number in every lane."""
        if isinstance(kind, Vector):
            return value
        return self.splat(self.context.cast(self.builder, value, kind, vector.dtype), vector.lanes)


def _suffix(vector: Vector) -> str:
    letter = "f" if isinstance(vector.dtype, types.Float) else "i"
    return f"v{vector.lanes}{letter}{vector.dtype.bitwidth}"


@_operation
def lanes_of(array: Any) -> Any:
    """How many of the array's values fill a register: a constant."""
    lanes = 8 * VECTOR_BYTES // array.dtype.bitwidth
    return types.literal(lanes), lambda emit, _: ir.IntType(64)(lanes)


@_operation
def zeros(like: Any, lanes: Any) -> Any:
    """Zeros of the type that an array or vector holds."""
    vector = Vector(like.dtype, lanes.literal_value)
    return vector, lambda emit, *_: emit.type_of(vector)(None)


@_operation
def registers(like: Any, count: Any) -> Any:
    """Room for `count` vectors. Once loops over it are unrolled, LLVM keeps it in registers."""

    def code(emit: _Emitter, *_: Any) -> Any:
        return cgutils.alloca_once(emit.builder, emit.type_of(like), count.literal_value)

    return types.CPointer(like), code


@_operation
def address_of(array: Any) -> Any:
    def code(emit: _Emitter, values: Any) -> Any:
        parts = emit.context.make_array(array)(emit.context, emit.builder, values)
        return emit.builder.ptrtoint(parts.data, ir.IntType(64))

    return types.int64, code


@_operation
def item(array: Any, index: Any) -> Any:
    """array[index], without the cost of allowing for negative indices."""

    def code(emit: _Emitter, values: Any, place: Any) -> Any:
        return emit.builder.load(emit.address(array, values, place, array.dtype))

    return array.dtype, code


@_operation
def load(array: Any, index: Any, lanes: Any) -> Any:
    vector = Vector(array.dtype, lanes.literal_value)

    def code(emit: _Emitter, values: Any, place: Any, _: Any) -> Any:
        return emit.builder.load(emit.address(array, values, place, vector), align=1)

    return vector, code


@_operation
def load_first(array: Any, index: Any, lanes: Any, count: Any) -> Any:
    """Like `load`, but reads only `count` values, and leaves zeros in the other lanes."""
    vector = Vector(array.dtype, lanes.literal_value)

    def code(emit: _Emitter, values: Any, place: Any, _: Any, number: Any) -> Any:
        wanted = emit.first_lanes(number, vector.lanes)
        address, rest = emit.address(array, values, place, vector), emit.type_of(vector)(None)
        name = f"masked.load.{_suffix(vector)}.p0"
        return emit.call(name, rest.type, address, _INT32(1), wanted, rest)

    return vector, code


@_operation
def store(array: Any, index: Any, vector: Any) -> Any:
    """Write a vector, converted to the array's type."""

    def code(emit: _Emitter, values: Any, place: Any, value: Any) -> None:
        address = emit.address(array, values, place, Vector(array.dtype, vector.lanes))
        emit.builder.store(emit.convert(value, vector.dtype, array.dtype), address, align=1)

    return types.none, code


@_operation
def store_first(array: Any, index: Any, vector: Any, count: Any) -> Any:
    """Write the first `count` lanes of a vector of the array's type."""

    def code(emit: _Emitter, values: Any, place: Any, value: Any, number: Any) -> None:
        address = emit.address(array, values, place, vector)
        wanted = emit.first_lanes(number, vector.lanes)
        name = f"masked.store.{_suffix(vector)}.p0"
        emit.call(name, ir.VoidType(), value, address, _INT32(1), wanted)

    return types.none, code


@_operation
def prefetch(address: Any) -> Any:
    """Ask for a line to be brought into the second-level cache. Any address is harmless."""

    def code(emit: _Emitter, value: Any) -> None:
        pointer = emit.builder.inttoptr(value, cgutils.voidptr_t)
        read, second_level, data = _INT32(0), _INT32(2), _INT32(1)
        emit.call("prefetch.p0", ir.VoidType(), pointer, read, second_level, data)

    return types.none, code


@_operation
def convert(vector: Any, like: Any) -> Any:
    """The same numbers in the type that an array or vector holds."""
    result = Vector(like.dtype, vector.lanes)
    return result, lambda emit, value, _: emit.convert(value, vector.dtype, like.dtype)


@_operation
def multiply_add(factor: Any, vector: Any, total: Any) -> Any:
    """total + factor * vector, where the factor is a number or a vector.

    An int32 stands for a pair of int16, and the product of two pairs is their dot product.
    """

    def code(emit: _Emitter, first: Any, second: Any, third: Any) -> Any:
        first = emit.operand(first, factor, vector)
        if isinstance(vector.dtype, types.Float):
            return emit.call(f"fmuladd.{_suffix(vector)}", third.type, first, second, third)
        halves = ir.VectorType(ir.IntType(16), 2 * vector.lanes)
        pairs = (emit.builder.bitcast(value, halves) for value in (first, second))
        name = "x86.avx512.pmaddw.d.512" if vector.lanes == 16 else "x86.avx2.pmadd.wd"
        return emit.builder.add(third, emit.call(name, third.type, *pairs))

    return total, code


@_operation
def maximum(first: Any, second: Any) -> Any:
    def code(emit: _Emitter, left: Any, right: Any) -> Any:
        return emit.builder.select(emit.builder.fcmp_ordered(">", left, right), left, right)

    return first, code


@_operation
def square_root(vector: Any) -> Any:
    return vector, lambda emit, value: emit.call(f"sqrt.{_suffix(vector)}", value.type, value)


@_operation
def lane_numbers(like: Any) -> Any:
    return like, lambda emit, value: value.type(list(range(like.lanes)))


@_operation
def transpose(square: Any) -> Any:
    """Transpose registers that hold as many vectors as a vector has lanes."""
    lanes = square.dtype.lanes
    half = lanes // 2
    zipped = [lane // 2 + lane % 2 * lanes for lane in range(lanes)]

    def code(emit: _Emitter, pointer: Any) -> None:
        places = [emit.builder.gep(pointer, [_INT32(row)]) for row in range(lanes)]
        rows = [emit.builder.load(place) for place in places]
        # Each perfect shuffle moves one bit of the row's number into the lane's.
        for _ in range(half.bit_length()):
            rows = [
                emit.shuffle(rows[row], rows[row + half], [lane + start for lane in zipped])
                for row in range(half)
                for start in (0, half)
            ]
        for row, place in zip(rows, places, strict=True):
            emit.builder.store(row, place)

    return types.none, code


def _define_operator(function: Any, for_floats: str, for_integers: str) -> None:
    """Let an operator take a vector on its left, and a vector or a number on its right."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        name = for_floats if isinstance(left.dtype, types.Float) else for_integers
        second = _Emitter(context, builder).operand(values[1], right, left)
        return getattr(builder, name)(values[0], second)


_define_operator(operator.add, "fadd", "add")
_define_operator(operator.sub, "fsub", "sub")
_define_operator(operator.mul, "fmul", "mul")
_define_operator(operator.truediv, "fdiv", "")
_define_operator(operator.rshift, "", "lshr")
_define_operator(operator.and_, "", "and_")
_define_operator(operator.or_, "", "or_")
_define_operator(operator.xor, "", "xor")
