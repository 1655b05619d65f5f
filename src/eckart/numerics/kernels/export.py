"""From Numba functions to machine code that runs without Numba. `compiler` runs this as a program.

The code has an entry point for each signature of each exported function. Its one argument is a
frame of 64-bit words. An integer takes one word, and an array takes its address, the size of an
item, its shape and its strides.
"""

import gc
import importlib
import os
import pkgutil
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

import numba
import numpy as np
from llvmlite import binding as llvm
from numba import types
from numba.extending import intrinsic, register_jitable

from eckart.numerics.kernels import storage
from eckart.numerics.kernels.compiler import MARKER
from eckart.numerics.kernels.processor import LEVEL, target_machine
from eckart.numerics.kernels.runtime import load, symbol

# Without reference counts or checks for division by zero, nothing calls into Numba's runtime.
_OPTIONS = {"_nrt": False, "error_model": "numpy"}
_writing = threading.Lock()

compiled = register_jitable(forceinline=True, no_cfunc_wrapper=True, **_OPTIONS)
# For a long function with several callers, which would otherwise be compiled into each.
compiled_apart = register_jitable(no_cfunc_wrapper=True, **_OPTIONS)


def exported(signature: str, variants: Sequence[Mapping[str, str]] = ({},)) -> Any:
    """Make a function a kernel that `run_kernel` can call, with these types and no others.

    A signature has a word for each argument: "int", or an array's type and dimensions, as "f8:2".
    An array of "raw" items may hold any type. Each of the `variants` fills in names in braces.
    """

    def export(function: Any) -> Any:
        function.signatures = [signature.format(**variant) for variant in variants]
        return compiled(function)

    return export


def machine_code(family: str) -> bytes:
    """An object file of all the kernels of a family."""
    first, *others = (
        _module_of(kernel, signature)
        for kernel in _kernels(f"eckart.numerics.kernels.{family}")
        for signature in kernel.signatures
    )
    for module in others:
        first.link_in(module)
    return target_machine().emit_object(first)


def _kernels(name: str) -> Iterator[Any]:
    module = importlib.import_module(name)
    yield from (value for value in vars(module).values() if hasattr(value, "signatures"))
    for part in pkgutil.iter_modules(getattr(module, "__path__", [])):
        yield from _kernels(f"{name}.{part.name}")


def _module_of(kernel: Callable[..., None], signature: str) -> llvm.ModuleRef:
    unpack = _unpacker(signature.split())

    def entry(frame: Any) -> None:
        kernel(*unpack(frame))

    function = numba.cfunc(types.void(types.CPointer(types.int64)), **_OPTIONS)(entry)
    module, name = llvm.parse_assembly(function.inspect_llvm()), symbol(kernel.__name__, signature)
    module.get_function(function.native_name).name = name
    _keep_only(name, module)
    return module


def _numba_type(kind: str) -> Any:
    if kind == "int":
        return types.int64
    dtype, ndim = kind.replace("raw", "u1").split(":")
    return types.Array(numba.from_dtype(np.dtype(dtype)), int(ndim), "C" if ndim == "1" else "A")


def _unpacker(kinds: list[str]) -> Any:
    """An intrinsic that reads a tuple of such arguments from a frame."""
    arguments = types.Tuple([_numba_type(kind) for kind in kinds])

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        places = (builder.gep(values[0], [context.get_constant(types.intp, i)]) for i in count())

        def words(number: int) -> list[Any]:
            return [builder.load(next(places)) for _ in range(number)]

        def read(kind: Any, name: str) -> Any:
            if not isinstance(kind, types.Array):
                return words(1)[0]
            array = context.make_array(kind)(context, builder)
            address, itemsize = words(2)
            context.populate_array(
                array,
                data=builder.inttoptr(address, array.data.type),
                # A constant, where it can be, lets LLVM unroll the loops that depend on it.
                itemsize=itemsize if name.startswith("raw") else kind.dtype.bitwidth // 8,
                shape=words(kind.ndim),
                strides=words(kind.ndim),
                meminfo=None,
            )
            return array._getvalue()

        return context.make_tuple(builder, arguments, list(map(read, arguments, kinds)))

    return intrinsic(lambda typing, frame: (arguments(frame), emit))


def _keep_only(entry_name: str, module: llvm.ModuleRef) -> None:
    """Drop all that the entry point does not use, and see that the rest stands alone."""
    for item in (*module.functions, *module.global_variables):
        if not item.is_declaration and item.name != entry_name:
            item.linkage = "internal"
    passes = llvm.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(
        module, llvm.create_pass_builder(target_machine(), llvm.create_pipeline_tuning_options())
    )
    needed = [f.name for f in module.functions if f.is_declaration and f.name[:5] != "llvm."]
    if needed:
        raise RuntimeError(f"A kernel must not raise or allocate, but this one calls {needed}.")


def _end_with_the_parent() -> None:
    """Writing to the parent fails once it has gone. A read could block imports on Windows."""
    while True:
        time.sleep(0.1)
        with _writing:
            try:
                os.write(sys.stdout.fileno(), b" ")
            except OSError:
                os._exit(1)


if __name__ == "__main__":
    threading.Thread(target=_end_with_the_parent, daemon=True).start()
    # The process is short, and Numba makes millions of objects.
    gc.disable()
    code = machine_code(sys.argv[1])
    # Code that LLVM cannot link aborts this process, and so never reaches the user's.
    load(code)
    _writing.acquire()
    sys.stdout.buffer.write(MARKER + storage.sealed(storage.file_name(sys.argv[1], LEVEL), code))
    sys.stdout.flush()
    os._exit(0)
