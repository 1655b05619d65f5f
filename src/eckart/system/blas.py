"""Holding BLAS to one thread, so that our own threads can have the cores.

OpenBLAS's threads wait for each other by spinning, and collapse when cores are contended.
Threads that each own a range of rows only slow down in proportion. Once woken, even by a small
product, OpenBLAS's also spin for tens of milliseconds, on cores that ours then need.
"""

import contextvars
import math
import os
import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache, lru_cache
from typing import Any

from eckart.system.quotas import core_quotas

# OpenBLAS does up to this many products on the thread that asks.
_UNTHREADED_PRODUCTS = 2**18
_NO_HOLD = nullcontext(1)
_THREAD_VARIABLES = "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"


class _Shared:
    """The limits that all the threads of one process share."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.holders, self.allowed = 0, _cores()
        self.callers_limits: dict[str, tuple[Callable[[int], object], int]] = {}

    def limit(self, libraries: list[Any]) -> None:
        for library in libraries:
            if library.filepath not in self.callers_limits:
                count = library.get_num_threads() or _cores()
                # threadpoolctl lets only one thread set OpenBLAS's limit and ignores the others,
                # but the holder that leaves last is seldom the one that came first.
                set_limit = getattr(library, "_real_set_num_threads", library.set_num_threads)
                self.callers_limits[library.filepath] = set_limit, count
                self.allowed = min(self.allowed, count)
                set_limit(1)

    def restore_limits(self) -> None:
        for set_limit, count in self.callers_limits.values():
            set_limit(count)
        self.callers_limits, self.allowed = {}, _cores()


class _OwnLimits(threading.local):
    """The same for libraries whose limit holds only on the thread that sets it."""

    holders, allowed = 0, 1
    callers_limits: Sequence[tuple[Any, int]] = ()

    def hold(self, libraries: list[Any]) -> int:
        if not self.holders:
            counts = [library.get_num_threads() or _cores() for library in libraries]
            self.allowed, self.callers_limits = min(counts), []
            for library, count in zip(libraries, counts, strict=True):
                before = library.set_num_threads(1)
                # MKL gives the thread's old limit, which is 0 where it followed the process's.
                self.callers_limits.append((library, before if _is_mkl(library) else count))
        self.holders += 1
        return self.allowed

    def release(self) -> None:
        self.holders -= 1
        if not self.holders:
            for library, count in self.callers_limits:
                library.set_num_threads(count)


@cache
def _cores() -> int:
    """The cores that this process may use, a container's quota included."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return math.ceil(min([cores or 1, *core_quotas()]))


@lru_cache(maxsize=1)
def _blas_libraries(scipy_is_loaded: bool) -> list[Any]:
    """SciPy's wheel brings a BLAS of its own, so its import calls for a new search."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas").lib_controllers


def _is_mkl(library: Any) -> bool:
    return library.internal_api == "mkl"


def _limits_each_thread(library: Any) -> bool:
    """MKL does, and OpenBLAS on any OpenMP but Microsoft's."""
    on_openmp = library.internal_api == "openblas" and library.threading_layer == "openmp"
    return _is_mkl(library) or (on_openmp and os.name != "nt")


def _limit_in_environment() -> int:
    """For a BLAS that cannot be asked, such as Apple's Accelerate."""
    settings = (os.environ.get(name, "").split(",")[0].strip() for name in _THREAD_VARIABLES)
    return min((int(n) for n in settings if n.isdecimal() and int(n)), default=_cores())


def _reset_after_fork() -> None:
    global _shared
    _shared.restore_limits()
    _shared = _Shared()


_shared, _own_limits = _Shared(), _OwnLimits()
# True within one thread's share of a job, which must not be split among threads again.
within_share = contextvars.ContextVar("within_share", default=False)
if hasattr(os, "register_at_fork"):
    # A fork in the middle of setting OpenBLAS's limit would leave its lock taken in the child.
    os.register_at_fork(
        before=lambda: _shared.lock.acquire(),
        after_in_parent=lambda: _shared.lock.release(),
        after_in_child=_reset_after_fork,
    )


def single_threaded_blas(products: float = math.inf) -> AbstractContextManager[int]:
    """Hold BLAS to one thread, and give the number of threads that we may use in its place.

    That number heeds OMP_NUM_THREADS, threadpoolctl and joblib. The caller's settings come back
    when the last holder leaves. Work of few `products` needs no hold, and gets one thread.
    """
    return _Hold() if products > _UNTHREADED_PRODUCTS else _NO_HOLD


class _Hold:
    def __enter__(self) -> int:
        self.shared = shared = _shared
        libraries = _blas_libraries("scipy.linalg" in sys.modules)
        self.own = [library for library in libraries if _limits_each_thread(library)]
        with shared.lock:
            if len(shared.callers_limits) + len(self.own) < len(libraries):
                shared.limit([library for library in libraries if library not in self.own])
            shared.holders += 1
        allowed = shared.allowed
        if self.own:
            allowed = min(allowed, _own_limits.hold(self.own))
        elif not libraries:
            allowed = min(allowed, _limit_in_environment())
        return 1 if within_share.get() else allowed

    def __exit__(self, *_: object) -> None:
        if self.own:
            _own_limits.release()
        with self.shared.lock:
            self.shared.holders -= 1
            if not self.shared.holders:
                self.shared.restore_limits()
