"""The few operations on vectors that the kernels share.

A vector is an LLVM vector of any length, which LLVM spreads over the registers that the processor
has. Each operation here is called with the types of its arguments, and gives the type of its
result and a function that emits its code. A count of lanes must be a constant. Indices are not
checked, and the last axis of an array must be contiguous.
"""

import operator
from typing import Any, TypeAlias

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.core import cgutils

from eckart.numerics.kernels import STORED_TYPES
from eckart.numerics.kernels.emitting import INT32, Emitter, Vector, define_operator, operation
from eckart.numerics.kernels.export import compiled
from eckart.numerics.kernels.processor import VECTOR_BYTES

# A vector inside a kernel, which has no counterpart in Python.
Lanes: TypeAlias = Any


@operation
def lanes_of(array: Any) -> Any:
    """How many of the array's values fill a register: a constant."""
    lanes = 8 * VECTOR_BYTES // array.dtype.bitwidth
    return types.literal(lanes), lambda emit, _: ir.IntType(64)(lanes)


@operation
def zeros(like: Any, lanes: Any) -> Any:
    """Zeros of the type that an array or vector holds."""
    vector = Vector(like.dtype, lanes.literal_value)
    return vector, lambda emit, *_: emit.type_of(vector)(None)


@operation
def registers(like: Any, count: Any) -> Any:
    """Room for `count` vectors. Once loops over it are unrolled, LLVM keeps it in registers."""

    def code(emit: Emitter, *_: Any) -> Any:
        return cgutils.alloca_once(emit.builder, emit.type_of(like), count.literal_value)

    return types.CPointer(like), code


@operation
def address_of(array: Any) -> Any:
    def code(emit: Emitter, values: Any) -> Any:
        parts = emit.context.make_array(array)(emit.context, emit.builder, values)
        return emit.builder.ptrtoint(parts.data, ir.IntType(64))

    return types.int64, code


@operation
def item(array: Any, index: Any) -> Any:
    """array[index], without the cost of allowing for negative indices."""

    return array.dtype, lambda emit, *at: emit.builder.load(emit.address(array, *at, array.dtype))


@operation
def load(array: Any, index: Any, lanes: Any) -> Any:
    vector = Vector(array.dtype, lanes.literal_value)

    def code(emit: Emitter, values: Any, place: Any, _: Any) -> Any:
        return emit.builder.load(emit.address(array, values, place, vector), align=1)

    return vector, code


@operation
def load_first(array: Any, index: Any, lanes: Any, count: Any) -> Any:
    """Like `load`, but reads only `count` values, and leaves zeros in the other lanes."""
    vector = Vector(array.dtype, lanes.literal_value)

    def code(emit: Emitter, values: Any, place: Any, _: Any, number: Any) -> Any:
        return emit.load(emit.address(array, values, place, vector), vector, number)

    return vector, code


@operation
def load_square(square: Any, lines: Any, first: Any, start: Any, stored: Any) -> Any:
    """Fill a square of registers from the `first` of some raw lines on, from `start` along them.

    `stored` is the place of their type in STORED_TYPES. Choosing it as the kernel runs saves
    compiling the kernel for each. The last line is repeated, and zeros follow a line's end.
    """
    vector = square.dtype

    def code(emit: Emitter, target: Any, array: Any, top: Any, left: Any, choice: Any) -> None:
        builder = emit.builder
        fields = emit.context.make_array(lines)(emit.context, builder, array)
        height, width = cgutils.unpack_tuple(builder, fields.shape)
        spacing, available = builder.extract_value(fields.strides, 0), builder.sub(width, left)
        last = builder.sub(height, height.type(1))

        def read(kind: Vector, is_whole: bool) -> None:
            with cgutils.for_range(builder, height.type(vector.lanes)) as loop:
                line = builder.add(top, loop.index)
                line = builder.select(builder.icmp_signed("<", line, last), line, last)
                offset = builder.add(builder.mul(line, spacing), builder.mul(left, fields.itemsize))
                pointer = emit.type_of(kind).as_pointer()
                address = cgutils.pointer_add(builder, fields.data, offset, pointer)
                values = emit.load(address, kind, None if is_whole else available)
                converted = emit.convert(values, kind.dtype, vector.dtype)
                builder.store(converted, builder.gep(target, [loop.index]))

        done = builder.append_basic_block()
        switch = builder.switch(choice, done)
        for place, name in enumerate(STORED_TYPES):
            kind = Vector(from_dtype(np.dtype(name)), vector.lanes)
            # Rows are shifted in a type that can hold them.
            if np.can_cast(name, str(vector.dtype)):
                builder.position_at_end(builder.append_basic_block())
                switch.add_case(choice.type(place), builder.block)
                is_whole = builder.icmp_signed(">=", available, available.type(vector.lanes))
                with builder.if_else(is_whole, likely=True) as (whole, partial):
                    with whole:
                        read(kind, is_whole=True)
                    with partial:
                        read(kind, is_whole=False)
                builder.branch(done)
        builder.position_at_end(done)

    return types.none, code


@operation
def store(array: Any, index: Any, vector: Any) -> Any:
    """Write a vector, converted to the array's type."""

    def code(emit: Emitter, values: Any, place: Any, value: Any) -> None:
        address = emit.address(array, values, place, Vector(array.dtype, vector.lanes))
        emit.builder.store(emit.convert(value, vector.dtype, array.dtype), address, align=1)

    return types.none, code


@operation
def store_first(array: Any, index: Any, vector: Any, count: Any) -> Any:
    """Write the first `count` lanes of a vector of the array's type."""

    def code(emit: Emitter, values: Any, place: Any, value: Any, number: Any) -> None:
        address = emit.address(array, values, place, vector)
        wanted = emit.first_lanes(number, vector.lanes)
        name = f"masked.store.{vector.suffix}.p0"
        emit.call(name, ir.VoidType(), value, address, INT32(1), wanted)

    return types.none, code


@operation
def prefetch(address: Any, level: Any) -> Any:
    """Ask for a line to be brought into the cache of level 1 or 2. Any address is harmless."""

    def code(emit: Emitter, value: Any, _: Any) -> None:
        pointer = emit.builder.inttoptr(value, cgutils.voidptr_t)
        read, locality, data = INT32(0), INT32(4 - level.literal_value), INT32(1)
        emit.call("prefetch.p0", ir.VoidType(), pointer, read, locality, data)

    return types.none, code


@operation
def convert(vector: Any, like: Any) -> Any:
    """The same numbers in the type that an array or vector holds."""
    result = Vector(like.dtype, vector.lanes)
    return result, lambda emit, value, _: emit.convert(value, vector.dtype, like.dtype)


@operation
def multiply_add(factor: Any, vector: Any, total: Any) -> Any:
    """total + factor * vector, where the factor is a number or a vector.

    An int32 stands for a pair of int16, and the product of two pairs is their dot product.
    """

    def code(emit: Emitter, first: Any, second: Any, third: Any) -> Any:
        first = emit.operand(first, factor, vector)
        if vector.is_float:
            return emit.call(f"fmuladd.{vector.suffix}", third.type, first, second, third)
        halves = ir.VectorType(ir.IntType(16), 2 * vector.lanes)
        pairs = (emit.builder.bitcast(value, halves) for value in (first, second))
        name = "x86.avx512.pmaddw.d.512" if vector.lanes == 16 else "x86.avx2.pmadd.wd"
        return emit.builder.add(third, emit.call(name, third.type, *pairs))

    return total, code


@operation
def add_multiples(tile: Any, count: Any, vector: Any, array: Any, index: Any, step: Any) -> Any:
    """tile[i] += array[index, moved i * step along the last axis] * vector, for i below `count`.

    Written out, since LLVM leaves a loop of 16 of these rolled up, and the tile in memory.
    """

    def code(
        emit: Emitter, sums: Any, _: Any, value: Any, values: Any, place: Any, __: Any
    ) -> None:
        builder, first = emit.builder, emit.address(array, values, place, array.dtype)
        for i in range(count.literal_value):
            factor = builder.load(builder.gep(first, [INT32(i * step.literal_value)]))
            factor, total = emit.operand(factor, array.dtype, vector), builder.gep(sums, [INT32(i)])
            name = f"fmuladd.{vector.suffix}"
            builder.store(emit.call(name, value.type, factor, value, builder.load(total)), total)

    return types.none, code


@operation
def where_less(first: Any, second: Any, then: Any, otherwise: Any) -> Any:
    """In each lane, `then` if first < second. All but `first` may be numbers."""

    def code(emit: Emitter, left: Any, *values: Any) -> Any:
        kinds = zip(values, (second, then, otherwise), strict=True)
        right, *choices = (emit.operand(value, kind, first) for value, kind in kinds)
        return emit.builder.select(emit.builder.fcmp_ordered("<", left, right), *choices)

    return first, code


@compiled
def maximum(first: Lanes, second: Lanes) -> Lanes:
    return where_less(second, first, first, second)


@operation
def absolute(vector: Any) -> Any:
    return vector, lambda emit, value: emit.call(f"fabs.{vector.suffix}", value.type, value)


@operation
def bits(vector: Any) -> Any:
    """The bits of float64 values as integers, or the other way round."""
    result = Vector(types.int64 if vector.is_float else types.float64, vector.lanes)
    return result, lambda emit, value: emit.builder.bitcast(value, emit.type_of(result))


@operation
def lane_sum(vector: Any) -> Any:
    def code(emit: Emitter, value: Any) -> Any:
        while half := value.type.count // 2:
            halves = (emit.shuffle(value, value, [*range(i, i + half)]) for i in (0, half))
            value = emit.builder.fadd(*halves)
        return emit.builder.extract_element(value, INT32(0))

    return vector.dtype, code


@operation
def lane_maximum(vector: Any) -> Any:
    def code(emit: Emitter, value: Any) -> Any:
        return emit.call(f"vector.reduce.fmax.{vector.suffix}", value.type.element, value)

    return vector.dtype, code


@operation
def square_root(kind: Any) -> Any:
    """Of a vector or a float64. Numba's own would call the C library."""
    suffix = kind.suffix if isinstance(kind, Vector) else "f64"
    return kind, lambda emit, value: emit.call(f"sqrt.{suffix}", value.type, value)


@operation
def lane_numbers(like: Any) -> Any:
    return like, lambda emit, value: value.type(list(range(like.lanes)))


@operation
def transpose(square: Any) -> Any:
    """Transpose registers that hold as many vectors as a vector has lanes."""
    lanes = square.dtype.lanes
    half = lanes // 2
    zipped = [lane // 2 + lane % 2 * lanes for lane in range(lanes)]

    def code(emit: Emitter, pointer: Any) -> None:
        places = [emit.builder.gep(pointer, [INT32(row)]) for row in range(lanes)]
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


for name in "add", "sub", "mul":
    define_operator(getattr(operator, name), f"f{name}", name)
    define_operator(getattr(operator, f"i{name}"), f"f{name}", name)
define_operator(operator.truediv, "fdiv", "")
define_operator(operator.rshift, "", "lshr")
define_operator(operator.and_, "", "and_")
define_operator(operator.or_, "", "or_")
define_operator(operator.xor, "", "xor")
