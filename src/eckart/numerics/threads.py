"""Our own threads, each with a single BLAS thread.

OpenBLAS's threads wait for each other by spinning, and collapse when cores are contended.
Threads that each own a range of rows only slow down in proportion.
"""

import contextvars
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from functools import cache, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import Any, TypeVar

from eckart.numerics.arrays import slices

T = TypeVar("T")
R = TypeVar("R")

# With fewer values than this to work on, waking a thread costs more than it saves.
THREADED_VALUES = 150_000


class _Shared:
    """What the threads of one process share."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.pool = ThreadPoolExecutor(_cores(), "eckart")
        self.holders = 0
        self.callers_limits: dict[str, tuple[Any, int]] = {}

    def restore_limits(self) -> None:
        for library, count in self.callers_limits.values():
            library.set_num_threads(count)
        self.callers_limits = {}


@cache
def _cores() -> int:
    """The cores that this process may use, a container's quota included."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with suppress(OSError, ValueError):
        quota, period = Path("/sys/fs/cgroup/cpu.max").read_text().split()
        return min(cores or 1, math.ceil(int(quota) / int(period)))
    return cores or 1


@lru_cache(maxsize=1)
def _blas_libraries(scipy_is_loaded: bool) -> list[Any]:
    """SciPy's wheel brings a BLAS of its own, so its import calls for a new search."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _reset_after_fork() -> None:
    global _shared
    _shared.restore_limits()
    _shared = _Shared()


_shared = _Shared()
_in_worker = contextvars.ContextVar("in_worker", default=False)
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_reset_after_fork)


@contextmanager
def single_threaded_blas() -> Iterator[int]:
    """Hold BLAS to one thread, and give the number of threads that we may use in its place.

    That number heeds OMP_NUM_THREADS, threadpoolctl and joblib. The caller's settings come back
    when the last holder leaves.
    """
    shared = _shared
    with shared.lock:
        for library in _blas_libraries("scipy.linalg" in sys.modules):
            if library.filepath not in shared.callers_limits:
                shared.callers_limits[library.filepath] = library, library.get_num_threads()
                library.set_num_threads(1)
        shared.holders += 1
        allowed = min([_cores(), *(count for _, count in shared.callers_limits.values())])
    try:
        yield 1 if _in_worker.get() else allowed
    finally:
        with shared.lock:
            shared.holders -= 1
            if not shared.holders:
                shared.restore_limits()


def _run_as_worker(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    _in_worker.set(True)
    return [work(item) for item in items]


def map_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` on each item, in order. Each thread takes a run of neighbouring items."""
    with single_threaded_blas() as threads:
        if threads == 1 or len(items) < 2:
            return [work(item) for item in items]
        own, *others = (items[run] for run in _even_ranges(len(items), threads))
        # A copy of the context carries np.errstate into each thread.
        futures = [
            _shared.pool.submit(contextvars.copy_context().run, _run_as_worker, work, run)
            for run in others
        ]
        try:
            results = contextvars.copy_context().run(_run_as_worker, work, own)
        finally:
            wait(futures)
        return results + [result for future in futures for result in future.result()]


def map_ranges(work: Callable[[slice], R], length: int, width: int) -> list[R]:
    """`work` on one range of `length` rows for each thread; a row holds `width` values.

    The split depends only on the shape and the number of threads, so sums repeat exactly.
    """
    most = min(length, 2 * length * width // THREADED_VALUES)
    if most < 2:
        return [work(slice(0, length))]
    with single_threaded_blas() as threads:
        return map_threads(work, _even_ranges(length, min(threads, most)))


def map_blocks(work: Callable[[slice], R], length: int, step: int) -> list[R]:
    """`work` on each block of `step` rows."""
    if length <= step:
        return [work(slice(0, length))]
    return map_threads(work, slices(0, length, step))


def _even_ranges(length: int, count: int) -> list[slice]:
    count = min(count, length)
    return [slice(*ends) for ends in pairwise(length * i // count for i in range(count + 1))]
