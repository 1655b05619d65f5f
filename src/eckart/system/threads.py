"""Our own threads, each with a single BLAS thread."""

import contextvars
import ctypes
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from contextlib import suppress
from functools import cached_property, partial
from itertools import pairwise
from queue import SimpleQueue
from typing import Any, TypeVar

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.system.blas import single_threaded_blas, within_share

T = TypeVar("T")
R = TypeVar("R")

# With fewer values than this to work on, waking a thread costs more than it saves.
THREADED_VALUES = 400_000
_current_core = ctypes.PyDLL(None).sched_getcpu if sys.platform == "linux" else lambda: 0
# In a worker, the event that is set when its caller is interrupted.
_abandoned = contextvars.ContextVar[threading.Event | None]("abandoned", default=None)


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
    context.run(within_share.set, True)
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


class _Crew:
    """The workers of this process, which are started when they are first needed."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.lock = threading.RLock()
        self.workers: list[_Worker] = []

    def hand_out(self, shares: list[_Share]) -> None:
        # Python starts no thread once the main one has ended. The caller then does all the work.
        with self.lock, suppress(RuntimeError):
            while len(self.workers) < len(shares):
                self.workers.append(_Worker())
        for worker, share in zip(self.workers, shares, strict=False):
            worker.give(share)


_crew = _Crew()
if hasattr(os, "register_at_fork"):
    # Threads do not survive a fork.
    os.register_at_fork(after_in_child=_crew.reset)


def map_threads(work: Callable[[T], R], items: Sequence[T]) -> list[R]:
    """`work` on each item, in order. Each thread takes a run of neighbouring items."""
    with single_threaded_blas() as threads:
        if threads == 1 or len(items) < 2:
            return _run(work, items)
        abandoned, runs = threading.Event(), _even_ranges(len(items), threads)
        own, *others = (_Share(work, items[run], abandoned) for run in runs)
        try:
            _crew.hand_out(others)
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
