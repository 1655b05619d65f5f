"""From a Numba function to machine code that runs without Numba.

The code has one entry point, whose one argument is a frame of 64-bit words. An integer takes one
word, None takes none, and an array takes its address, its shape and its strides.
"""

from collections.abc import Sequence
from itertools import count
from pkgutil import resolve_name
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types
from numba.extending import intrinsic, register_jitable

from eckart.numerics.kernels.processor import target_machine

# Without reference counts or checks for division by zero, nothing calls into Numba's runtime.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}

compiled = register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)
# For a long function with several callers, which would otherwise be compiled into each.
compiled_apart = register_jitable(no_cfunc_wrapper=True, **_OPTIONS)


def machine_code(name: str, kinds: Sequence[str], entry_name: str) -> bytes:
    """An object file of a kernel, for arguments such as "None", "int" or "float32:2"."""
    kernel = resolve_name(f"eckart.numerics.kernels.{name}")
    unpack = _unpacker(types.Tuple([_numba_type(kind) for kind in kinds]))

    def entry(frame: Any) -> None:
        kernel(*unpack(frame))

    # Settings with which users debug their own code must not reach ours.
    settings = numba.config.DISABLE_JIT, numba.config.BOUNDSCHECK
    numba.config.DISABLE_JIT, numba.config.BOUNDSCHECK = False, None
    try:
        function = numba.cfunc(types.void(types.CPointer(types.int64)), **_OPTIONS)(entry)
    finally:
        numba.config.DISABLE_JIT, numba.config.BOUNDSCHECK = settings
    module = llvm.parse_assembly(function.inspect_llvm())
    module.get_function(function.native_name).name = entry_name
    _keep_only(entry_name, module)
    return target_machine().emit_object(module)


def _numba_type(kind: str) -> Any:
    if kind in ("None", "int"):
        return types.none if kind == "None" else types.int64
    dtype, ndim = kind.split(":")
    return types.Array(numba.from_dtype(np.dtype(dtype)), int(ndim), "C" if ndim == "1" else "A")


def _unpacker(arguments: Any) -> Any:
    """An intrinsic that reads a tuple of the type `arguments` from a frame."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = (builder.gep(values[0], [context.get_constant(types.intp, i)]) for i in count())

        def words(number: int) -> list[Any]:
            return [builder.load(next(places)) for _ in range(number)]

        def read(kind: Any) -> Any:
            if not isinstance(kind, types.Array):
                return context.get_dummy_value() if kind == types.none else words(1)[0]
            array = context.make_array(kind)(context, builder)
            context.populate_array(
                array,
                data=builder.inttoptr(words(1)[0], array.data.type),
                shape=words(kind.ndim),
                strides=words(kind.ndim),
                itemsize=kind.dtype.bitwidth // 8,
                meminfo=None,
            )
            return array._getvalue()

        return context.make_tuple(builder, arguments, [read(kind) for kind in arguments])

    return intrinsic(lambda typing, frame: (arguments(frame), emit))


def _keep_only(entry_name: str, module: llvm.ModuleRef) -> None:
    """Drop all that the entry point does not use, and see that the rest stands alone."""
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != entry_name:
            symbol.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(
        module, llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options())
    )
    needed = [f.name for f in module.functions if f.is_declaration and f.name[:5] != "llvm."]
    if needed:
        raise RuntimeError(f"A kernel must not raise or allocate, but this one calls {needed}.")
