"""Overlap the stages of reading or writing a file."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor, wait
from functools import cached_property
from typing import Any, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Pool:
    """Threads to hand work to. Python starts none once the main thread has ended, so a caller
    that outlives it does the work itself."""

    def __init__(self, threads: int) -> None:
        self._threads = threads

    @cached_property
    def _executor(self) -> Executor:
        return ThreadPoolExecutor(self._threads, "eckart")

    def submit(self, work: Callable[..., R], *arguments: Any) -> Future[R]:
        try:
            return self._executor.submit(work, *arguments)
        except RuntimeError as error:
            if "shutdown" not in str(error):
                raise
        done: Future[R] = Future()
        done.set_result(work(*arguments))
        return done


def computed_ahead(work: Callable[[T], R], items: Iterable[T], threads: int) -> Iterator[R]:
    """`work` on each item, in order, while the next items are fetched and the last is used."""
    pending: deque[Future[R]] = deque()
    pool = Pool(threads)
    try:
        for item in items:
            pending.append(pool.submit(work, item))
            if len(pending) > threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        wait(pending)
