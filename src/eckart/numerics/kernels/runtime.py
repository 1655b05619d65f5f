"""Whether a job runs on compiled kernels or on NumPy, and how a kernel is loaded and called.

Kernels are compiled when the package is built, and loaded through llvmlite alone, since Numba takes
longer to start than most fits take to run. Where none were built for this processor, jobs run on
NumPy until they have lost about as much time as compiling takes.
"""

import atexit
import ctypes
import math
import os
import re
import threading
from collections.abc import Callable
from functools import cache
from importlib.util import find_spec
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.messages import Remark, log
from eckart.numerics.kernels import FAMILIES
from eckart.system.threads import stop_if_abandoned

# Work is counted in values, on each of which NumPy loses about a nanosecond to a kernel.
# Below this many, a kernel saves too little to repay loading llvmlite.
COMPILED_VALUES = 2**17
# Once a process has done so much without kernels, those that it needs compile in the background.
_BACKGROUND_VALUES = 5 * 10**8
# Once processes too short for that have done this much between them, the next one waits.
_WAITING_VALUES = 4 * 10**9

_ALIGNMENT = 64
# What LLVM may call of its own accord. It aborts the process if it cannot find one.
_LIBRARY_CALLS = re.compile(rb"__chkstk\w*|bzero|mem(?:set|cpy|move)\w*")


def wants_kernels(family: str, values: int) -> bool:
    """Whether a job on so many values is large enough for kernels, and can have them now."""
    return values >= COMPILED_VALUES and has_kernels(family, values)


def has_kernels(family: str, values: int) -> bool:
    """Whether a job can have them now. If not, the caller takes its NumPy route."""
    return _families[family].is_ready_for(values)


def aligned_zeros(shape: tuple[int, ...], dtype: Any, allocate: Any = np.zeros) -> Array:
    """Zeros, or what `allocate` gives, from the start of a cache line: no vector straddles two."""
    memory = allocate(math.prod(shape) * np.dtype(dtype).itemsize + _ALIGNMENT, np.uint8)
    return np.ndarray(shape, dtype, memory, -memory.ctypes.data % _ALIGNMENT)


def run_kernel(name: str, *arguments: Array | int) -> None:
    """Run an exported function, such as "gram.unfold", without holding the GIL.

    Arrays must be aligned and in native byte order, and those of one dimension contiguous.
    """
    stop_if_abandoned()
    kinds: list[Any] = []
    frame: list[int] = []
    for argument in arguments:
        if isinstance(argument, np.ndarray):
            kinds.append((argument.dtype, argument.ndim))
            frame += argument.ctypes.data, argument.itemsize, *argument.shape, *argument.strides
        else:
            kinds.append(None)
            frame.append(argument)
    _entry(name, *kinds)((ctypes.c_int64 * len(frame))(*frame))


def symbol(function: str, signature: str) -> str:
    """The name in the machine code of a function for arguments such as "f8:2 int"."""
    return re.sub(r"\W", "_", f"eckart {function} {signature}")


@cache
def _entry(name: str, *kinds: tuple[np.dtype[Any], int] | None) -> Callable[[Any], None]:
    def spelt(dtype: np.dtype[Any], ndim: int) -> str:
        return f"{'raw' if dtype.kind == 'V' else dtype.str[1:]}:{ndim}"

    family, function = name.split(".")
    signature = " ".join(spelt(*kind) if kind else "int" for kind in kinds)
    engine = _families[family].wait()
    if engine is None:
        raise RuntimeError(f"{name} was called without asking has_kernels")
    with _loading:
        address = engine.get_function_address(symbol(function, signature))
    if not address:
        raise TypeError(f'{name} is not exported for "{signature}"')
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)


def load(code: bytes) -> Any:
    """An engine that holds the code, which can run for as long as the engine is kept."""
    from llvmlite import binding as llvm

    from eckart.numerics.kernels.processor import target_machine

    llvm.check_jit_execution()
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    for needed in set(map(bytes.decode, _LIBRARY_CALLS.findall(code))):
        if not llvm.address_of_symbol(needed):
            raise RuntimeError(f"LLVM cannot find {needed}")
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine


class _Family:
    """The kernels of one module: loaded, being compiled, not yet worth it, or not to be had."""

    def __init__(self, name: str) -> None:
        self.name, self.file_name = name, ""
        self.engine: Any = None
        # Once a compiler has been started, an event that is set when it has ended.
        self.compiled: threading.Event | None = None
        self.failed, self.values_without = False, 0

    def is_ready_for(self, values: int) -> bool:
        mode = _mode()
        if mode == "off":
            return False
        if self.engine is None and not self.file_name:
            self._look()
        if self.engine is None and not self.failed:
            if mode == "wait":
                return self.wait() is not None
            # The job in hand does not count, so that a first job never competes with a compiler.
            if sum(each.values_without for each in _families.values()) >= _BACKGROUND_VALUES:
                self._start_compiling()
            self.values_without += values
        return self.engine is not None

    def wait(self) -> Any:
        """The engine, compiled now if need be, or None."""
        self._attempt(self._load_stored)
        self._start_compiling()
        while self.compiled and not self.failed and not self.compiled.wait(0.05):
            stop_if_abandoned()
        return self.engine

    def _look(self) -> None:
        from eckart.numerics.kernels import storage

        self._attempt(self._load_stored)
        if self.engine is None and not self.failed:
            if storage.read_tally(self.file_name) >= _WAITING_VALUES:
                storage.write_tally(self.file_name, 0)
                self.wait()
            atexit.register(self._add_to_tally)

    def _add_to_tally(self) -> None:
        from eckart.numerics.kernels.storage import read_tally, write_tally

        if self.engine is None and not self.failed:
            write_tally(self.file_name, read_tally(self.file_name) + int(self.values_without))

    def _load_stored(self) -> None:
        from eckart.numerics.kernels import processor, storage

        name = storage.file_name(self.name, processor.LEVEL)
        with _loading:
            if self.engine is None and (code := storage.read_code(name)):
                self.engine = load(code)
            self.file_name = name
        if self.engine is None and find_spec("numba") is None:
            raise RuntimeError("Numba is not installed")

    def _start_compiling(self) -> None:
        def compile_and_tell(ended: threading.Event) -> None:
            self._attempt(self._compile)
            ended.set()

        with _loading:
            if self.engine is None and not self.failed and self.compiled is None:
                self.compiled = ended = threading.Event()
                thread = threading.Thread(target=compile_and_tell, args=[ended], daemon=True)
                self._attempt(thread.start)

    def _compile(self) -> None:
        from eckart.numerics.kernels import compiler, processor, storage

        # Another process may have compiled them meanwhile.
        self._load_stored()
        if self.engine is None:
            code = compiler.compile_family(self.name, processor.LEVEL)
            storage.write_cached(self.file_name, storage.sealed(self.file_name, code))
            with _loading:
                self.engine = self.engine or load(code)

    def _attempt(self, step: Callable[[], None]) -> None:
        """Whatever goes wrong, NumPy can still do the job."""
        if self.failed:
            return
        try:
            step()
        except Exception as error:
            with _loading:
                is_first = not any(family.failed for family in _families.values())
                self.failed = True
            if is_first:
                log(Remark("no-kernels", _NO_KERNELS, reason=f"{error}"))


_NO_KERNELS = (
    "The compiled kernels cannot be used ({reason}). NumPy gives the same answers, more slowly."
)


@cache
def _mode() -> str:
    mode = os.environ.get("ECKART_KERNELS") or "auto"
    if mode not in ("auto", "wait", "off"):
        raise ValueError(f'ECKART_KERNELS must be "auto", "wait" or "off", not {mode!r}')
    return mode


def _reset_after_fork() -> None:
    global _loading
    _loading = threading.RLock()
    for family in _families.values():
        family.compiled, family.values_without = None, 0


_families = {name: _Family(name) for name in FAMILIES}
_loading = threading.RLock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=lambda: _loading.acquire(),
        after_in_parent=lambda: _loading.release(),
        after_in_child=_reset_after_fork,
    )
