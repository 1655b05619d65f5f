"""Our own threads, each with a single BLAS thread.

OpenBLAS's threads wait for each other by spinning, and collapse when cores are contended.
Threads that each own a range of rows only slow down in proportion. Once woken, even by a small
product, OpenBLAS's also spin for tens of milliseconds, on cores that ours then need.
"""

import contextvars
import ctypes
import math
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, cached_property, lru_cache, partial
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.system.quotas import core_quotas

T = TypeVar("T")
R = TypeVar("R")

# With fewer values than this to work on, waking a thread costs more than it saves.
THREADED_VALUES = 400_000
# OpenBLAS does up to this many products on the thread that asks.
_UNTHREADED_PRODUCTS = 2**18
_NO_HOLD = nullcontext(1)
_current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else lambda: 0
_THREAD_VARIABLES = "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"


class Pool:
    """Threads to hand work to. Python starts none once the main thread has ended, so a caller
    that outlives it does the work itself."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    @cached_property
    def _executor(self) -> futures.Executor:
        return futures.ThreadPoolExecutor(self._threads, "eckart")

    def submit(self, work: Callable[..., R], *arguments: Any) -> futures.Future[R]:
        try:
            return self._executor.submit(work, *arguments)
        except RuntimeError as error:
            if "shutdown" not in str(error):
                raise
        done: futures.Future[R] = futures.Future()
        done.set_result(work(*arguments))
        return done


class _Shared:
    """What the threads of one process share."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.workers: list[_Worker] = []
        self.holders, self.allowed = 0, _cores()
        self.callers_limits: dict[str, tuple[Callable[[int], object], int]] = {}

    def hand_out(self, shares: list["_Share"]) -> None:
        # Python starts no thread once the main one has ended. The caller then does all the work.
        with self.lock, suppress(RuntimeError):
            while len(self.workers) < len(shares):
                self.workers.append(_Worker())
        for worker, share in zip(self.workers, shares, strict=False):
            worker.give(share)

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
# In a worker, the event that is set when its caller is interrupted.
_abandoned = contextvars.ContextVar[threading.Event | None]("abandoned", default=None)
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
        return 1 if _abandoned.get() else allowed

    def __exit__(self, *_: object) -> None:
        if self.own:
            _own_limits.release()
        with self.shared.lock:
            self.shared.holders -= 1
            if not self.shared.holders:
                self.shared.restore_limits()


def stop_if_abandoned() -> None:
    """Call this between the steps of a long job: Ctrl-C itself reaches only the main thread."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise futures.CancelledError


def _run(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    results = []
    for item in items:
        stop_if_abandoned()
        results.append(work(item))
    return results


def _worker_context(abandoned: threading.Event) -> contextvars.Context:
    """A copy of the context, which carries np.errstate into each thread."""
    context = contextvars.copy_context()
    context.run(_abandoned.set, abandoned)
    return context


class _Share:
    """Some items, for a worker or else for their caller: whichever comes to them first."""

    def __init__(self, work: Callable[[T], R], items: Sequence[T], abandoned: threading.Event):
        self.context, self.job = _worker_context(abandoned), partial(_run, work, items)
        self.busy = threading.Lock()
        self.results: list[Any] = []
        self.error: BaseException | None = None
        self.is_taken = False

    def run_in_worker(self) -> None:
        with self.busy:
            if not self.is_taken:
                self.is_taken = True
                try:
                    # Some libraries keep a limit for each thread.
                    with single_threaded_blas():
                        self.results = self.context.run(self.job)
                except BaseException as error:
                    self.error = error

    def withdraw(self) -> bool:
        """Whether no worker had started on it. If one has, this waits for it to finish."""
        with self.busy:
            is_left, self.is_taken = not self.is_taken, True
        return is_left

    def collect(self) -> list[Any]:
        if self.withdraw():
            self.results = self.context.run(self.job)
        # The queue may hold this share a little longer, and must not keep the data alive.
        del self.job
        if self.error:
            raise self.error
        return self.results


class _Worker:
    """A thread with a plain queue, which wakes it in a third of the time that an executor takes."""

    def __init__(self) -> None:
        self.shares: SimpleQueue[tuple[_Share, set[int]]] = SimpleQueue()
        self.thread = threading.Thread(target=self._serve, name="eckart", daemon=True)
        self.thread.start()

    def give(self, share: _Share) -> None:
        # In a virtual machine, Linux often wakes a thread on its waker's core although others are
        # idle, and short jobs would run one after the other. So that core is barred until it wakes.
        cores = set()
        if sys.platform == "linux" and self.thread.native_id:
            with suppress(OSError):
                cores = os.sched_getaffinity(0)
                os.sched_setaffinity(self.thread.native_id, cores - {_current_core()})
        self.shares.put((share, cores))

    def _serve(self) -> None:
        while True:
            share, cores = self.shares.get()
            if sys.platform == "linux":
                with suppress(OSError):
                    os.sched_setaffinity(0, cores)
            share.run_in_worker()
            del share


def map_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` on each item, in order. Each thread takes a run of neighbouring items."""
    with single_threaded_blas() as threads:
        if threads == 1 or len(items) < 2:
            return _run(work, items)
        abandoned, runs = threading.Event(), _even_ranges(len(items), threads)
        own, *others = (_Share(work, items[run], abandoned) for run in runs)
        try:
            _shared.hand_out(others)
            return [result for share in (own, *others) for result in share.collect()]
        except BaseException:
            abandoned.set()
            for share in others:
                share.withdraw()
            raise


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


def sum_over_blocks(
    work: Callable[[slice], Sequence[Array]], shape: tuple[int, ...], step: int
) -> tuple[Array, Array]:
    """The two arrays that `work` makes of each block of `step` rows, summed in float64."""

    def add_up(parts: Iterator[Sequence[Array]]) -> tuple[Array, Array]:
        first, second = (part.astype(FLOAT64, copy=False) for part in next(parts))
        for part in parts:
            stop_if_abandoned()
            first += part[0]
            second += part[1]
        return first, second

    def on_range(span: slice) -> tuple[Array, Array]:
        return add_up(map(work, slices(span.start, span.stop, step)))

    return add_up(iter(map_ranges(on_range, *shape)))


def product(left: Array, right: Array) -> Array:
    """left @ right, with each thread on a part of its longer side."""
    (height, depth), width = left.shape, right.shape[1]
    result = np.empty((height, width), np.result_type(left, right))
    values = depth * (1 + min(height, width) // 32)
    with single_threaded_blas(result.size * depth):
        if height >= width:
            map_ranges(lambda at: np.matmul(left[at], right, out=result[at]), height, values)
        else:
            map_ranges(lambda at: np.matmul(left, right[:, at], out=result[:, at]), width, values)
    return result


def _even_ranges(length: int, count: int) -> list[slice]:
    count = min(count, length)
    return [slice(*ends) for ends in pairwise(length * i // count for i in range(count + 1))]
