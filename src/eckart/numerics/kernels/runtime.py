"""When a compiled kernel is worth using, and how it is cached, loaded and run.

Starting Numba and loading from its cache takes longer than most fits. So Numba only compiles: the
machine code is kept in a file, which later processes load through llvmlite alone. That is cheap
enough for the choice of a kernel to rest on the size of the job, never on what ran before it, so
the first fit of a process and the second agree to the last bit.
"""

import ctypes
import hashlib
import math
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.system.threads import stop_if_abandoned

# Below this many values a kernel saves too little to repay compiling it.
COMPILED_VALUES = 2**17

_SOURCES = Path(__file__).parent
_ENTRY = "eckart_kernel"
_ALIGNMENT = 64
_DIGEST_BYTES = hashlib.sha256().digest_size

_loading = threading.Lock()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_loading.acquire, after_in_parent=_loading.release, after_in_child=_loading.release
    )


def worth_compiling(values: int) -> bool:
    """Whether a job that works through so many values should run on a kernel."""
    return values >= COMPILED_VALUES


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Array:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    memory = np.zeros(size + _ALIGNMENT, np.uint8)
    start = -memory.ctypes.data % _ALIGNMENT
    return memory[start : start + size].view(dtype).reshape(shape)


def run_kernel(name: str, *arguments: Array | int | None) -> None:
    """Run a function of the kernels package, such as "gram.unfold", without holding the GIL.

    Arrays must be aligned and in native byte order, and those of one dimension contiguous.
    """
    stop_if_abandoned()
    kinds, frame = [], []
    for argument in arguments:
        if argument is None:
            kinds.append("None")
        elif isinstance(argument, np.ndarray):
            kinds.append(f"{argument.dtype.str}:{argument.ndim}")
            frame += [argument.ctypes.data, *argument.shape, *argument.strides]
        else:
            kinds.append("int")
            frame.append(argument)
    with _loading:
        entry = _load(name, tuple(kinds))
    entry((ctypes.c_int64 * len(frame))(*frame))


@cache
def _load(name: str, kinds: tuple[str, ...]) -> Callable[[Any], None]:
    from llvmlite import binding as llvm

    from eckart.numerics.kernels.processor import target_machine

    file_name = f"{name}-{_fingerprint(kinds)}.kernel"
    code = _read_cached(file_name)
    if code is None:
        from eckart.numerics.kernels.export import machine_code

        code = machine_code(name, kinds, _ENTRY)
        _write_cached(file_name, code)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), target_machine())
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    address = engine.get_function_address(_ENTRY)
    # The code must outlive any thread that is still running it when Python exits.
    engine.detach()
    return ctypes.CFUNCTYPE(None, ctypes.c_void_p)(address)


def _fingerprint(kinds: tuple[str, ...]) -> str:
    """A digest of all that the machine code depends on."""
    from eckart.numerics.kernels.processor import TARGET

    digest = hashlib.sha256(repr((kinds, TARGET)).encode())
    for source in sorted(_SOURCES.rglob("*.py")):
        digest.update(source.read_bytes())
    return digest.hexdigest()[:24]


def _cache_folders() -> list[Path]:
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        return [Path(chosen, "eckart")]
    users = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    # A user without a home keeps the "~", and code must never be loaded from the working folder.
    return [_SOURCES / "__pycache__", *([Path(users, "eckart")] if os.path.isabs(users) else [])]


def _read_cached(file_name: str) -> bytes | None:
    for folder in _cache_folders():
        with suppress(OSError):
            content = (folder / file_name).read_bytes()
            digest, code = content[:_DIGEST_BYTES], content[_DIGEST_BYTES:]
            # Damaged code would crash the process.
            if digest == hashlib.sha256(code).digest():
                return code
    return None


def _write_cached(file_name: str, code: bytes) -> None:
    """Keep the code in the first folder that takes it. With none, each process compiles anew."""
    for folder in _cache_folders():
        with suppress(OSError):
            folder.mkdir(parents=True, exist_ok=True)
            # A reader that meets a half-written file finds the digest wrong.
            (folder / file_name).write_bytes(hashlib.sha256(code).digest() + code)
            return
