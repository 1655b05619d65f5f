"""Teaches Numba a vector type, and writes the LLVM instructions behind its operations."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

INT32 = ir.IntType(32)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int) -> None:
        self.dtype, self.lanes = dtype, lanes
        self.is_float = isinstance(dtype, types.Float)
        # How the names of LLVM's intrinsics spell this type.
        self.suffix = f"v{lanes}{'f' if self.is_float else 'i'}{dtype.bitwidth}"
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        element = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(element, vector.lanes))


def operation(typing: Callable[..., tuple[Any, Callable[..., Any]]]) -> Any:
    """An intrinsic from a function of types, which gives the result's type and an emitter."""

    def define(typing_context: Any, arguments: Any) -> Any:
        result, emit = typing(*arguments)

        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return emit(Emitter(context, builder), *cgutils.unpack_tuple(builder, values[0]))

        return result(types.StarArgTuple.from_types(arguments)), generate

    return intrinsic(prefer_literal=True)(lambda context, *arguments: define(context, arguments))


class Emitter:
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
        return self.builder.shuffle_vector(first, second, ir.VectorType(INT32, len(lanes))(lanes))

    def splat(self, value: Any, lanes: int) -> Any:
        single = self.builder.insert_element(ir.VectorType(value.type, 1)(None), value, INT32(0))
        return self.shuffle(single, single, [0] * lanes)

    def first_lanes(self, count: Any, lanes: int) -> Any:
        limit = self.splat(self.builder.trunc(count, INT32), lanes)
        return self.builder.icmp_signed("<", limit.type(list(range(lanes))), limit)

    def load(self, address: Any, vector: Vector, count: Any = None) -> Any:
        """A whole vector, or its first `count` lanes and then zeros."""
        if count is None:
            return self.builder.load(address, align=1, typ=self.type_of(vector))
        wanted, rest = self.first_lanes(count, vector.lanes), self.type_of(vector)(None)
        name = f"masked.load.{vector.suffix}.p0"
        return self.call(name, rest.type, address, INT32(1), wanted, rest)

    def address(self, kind: Any, array: Any, index: Any, target: Any) -> Any:
        """Where array[index] lies, as a pointer to the type `target`."""
        parts = self.context.make_array(kind)(self.context, self.builder, array)
        places = cgutils.unpack_tuple(self.builder, index) if kind.ndim > 1 else [index]
        *outer, last = (self.builder.sext(place, ir.IntType(64)) for place in places)
        start, strides = parts.data, cgutils.unpack_tuple(self.builder, parts.strides)
        for place, stride in zip(outer, strides[:-1], strict=True):
            start = cgutils.pointer_add(self.builder, start, self.builder.mul(place, stride))
        pointer = self.type_of(target).as_pointer()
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


def define_operator(function: Any, for_floats: str, for_integers: str) -> None:
    """Let an operator take a vector on its left, and a vector or a number on its right."""

    @type_callable(function)
    def result_type(context: Any) -> Any:
        return lambda left, right: left if isinstance(left, Vector) else None

    @lower_builtin(function, Vector, Vector)
    @lower_builtin(function, Vector, types.Number)
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        left, right = signature.args
        name = for_floats if left.is_float else for_integers
        second = Emitter(context, builder).operand(values[1], right, left)
        return getattr(builder, name)(values[0], second)
