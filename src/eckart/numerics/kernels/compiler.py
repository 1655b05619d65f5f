"""Compiles a family of kernels in a process of its own.

There, Numba's start-up, its memory, the user's settings for it and a crash of LLVM all stay away
from the user's process, and Ctrl-C cannot leave Numba half imported.
"""

import atexit
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from eckart.numerics.kernels import FAMILIES, storage
from eckart.numerics.kernels.processor import LEVEL, LEVELS, target_of

# The compiler prints this between its messages and the code.
MARKER = b"\0kernels\0"


def compile_family(family: str, level: str) -> bytes:
    """The machine code. Raises OSError or RuntimeError, with the reason, if there can be none."""
    program = Path(sys.executable or "").name.lower()
    # In a frozen or embedded Python, the executable is the application, and must not be started.
    if getattr(sys, "frozen", False) or not program.startswith("python"):
        raise RuntimeError("there is no Python interpreter to run Numba in")
    variables = {name: text for name, text in os.environ.items() if not name.startswith("NUMBA_")}
    variables["NUMBA_CPU_NAME"], variables["NUMBA_CPU_FEATURES"] = target_of(level)
    variables["PYTHONPATH"] = os.pathsep.join(map(os.path.abspath, sys.path))
    with subprocess.Popen(
        [sys.executable, "-P", "-m", "eckart.numerics.kernels.export", family],
        stdin=subprocess.DEVNULL,
        # It ends when this pipe closes, so it does not outlive this process even if that is killed.
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        cwd=Path(__file__).parent,
        env=variables,
        # Out of the reach of a Ctrl-C that is meant for a fit.
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    ) as compiler:
        atexit.register(_stop, compiler, os.getpid())
        assert compiler.stdout is not None
        messages, _, content = compiler.stdout.read().partition(MARKER)
    code = storage.unsealed(storage.file_name(family, level), content)
    if code is None:
        lines = messages.decode(errors="replace").strip().splitlines()
        raise RuntimeError(lines[-1] if lines else f"the compiler ended with {compiler.returncode}")
    return code


def _stop(compiler: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        compiler.kill()
        compiler.wait()


def build(levels: str = "") -> list[Path]:
    """Compile into the package itself, as when a wheel is built, and give the files.

    `levels` is "all", "none", or names with commas between them. The default is this processor's.
    """
    chosen = {"": [LEVEL], "all": list(LEVELS), "none": []}.get(levels, levels.split(","))
    if unknown := set(chosen) - set(LEVELS):
        raise ValueError(f"{sorted(unknown)} are not among this machine's levels, {list(LEVELS)}")
    jobs = [partial(_install, family, level) for family in FAMILIES for level in chosen]
    # Each compiler takes about 300 MB.
    with ThreadPoolExecutor(min(os.cpu_count() or 1, 6)) as pool:
        files = [file for file in pool.map(lambda job: job(), jobs) if file]
    for stale in set(storage.INSTALLED.glob("*.kernel")) - set(files):
        stale.unlink()
    return files


def _install(family: str, level: str) -> Path | None:
    name = storage.file_name(family, level)
    try:
        if storage.read_code(name, [storage.INSTALLED]) is None:
            storage.INSTALLED.mkdir(exist_ok=True)
            code = storage.read_code(name) or compile_family(family, level)
            (storage.INSTALLED / name).write_bytes(storage.sealed(name, code))
    except (OSError, RuntimeError) as error:
        print(f"eckart is built without {name}: {error}", file=sys.stderr)
        return None
    return storage.INSTALLED / name
