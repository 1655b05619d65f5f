"""Overlap the stages of reading or writing a file."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

from eckart.system.threads import Pool

T = TypeVar("T")
R = TypeVar("R")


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
