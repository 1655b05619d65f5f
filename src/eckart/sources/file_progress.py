"""A progress bar for the passes over a file, on a terminal only."""

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock
from typing import Any, TypeVar

T = TypeVar("T")

# Shorter work ends before a bar could be read.
QUIET_SECONDS = 1.0


class Progress:
    """The passes over one file. `fraction` tells `through` how far the current one has come."""

    def __init__(self, name: str, fraction: Callable[[], float] = float) -> None:
        self._name = "".join(filter(str.isprintable, os.path.basename(name) or name))
        self._fraction, self._began, self._passes = fraction, time.monotonic(), 0

    def through(self, items: Iterator[T]) -> Iterator[T]:
        """The same items, as one pass."""
        with self.one_pass() as show:
            for item in items:
                show(self._fraction())
                yield item

    @contextmanager
    def one_pass(self) -> Iterator[Callable[[float], None]]:
        """Gives a function that any thread may tell the share that is done.

        Once the work has taken a while, a bar shows until the pass ends.
        """
        if sys.stderr is None or not sys.stderr.isatty():
            yield lambda fraction: None
            return
        self._passes += 1
        title = f"{self._name}, pass {self._passes}" if self._passes > 1 else self._name
        bar, lock = None, Lock()

        def show(fraction: float) -> None:
            nonlocal bar
            with lock:
                if bar is None and time.monotonic() - self._began > QUIET_SECONDS:
                    bar = cleanup.enter_context(_bar(title))
                    # An interrupted pass is not closed at once, and the cursor must come back.
                    atexit.register(bar.stop)
                    cleanup.callback(atexit.unregister, bar.stop)
                if bar is not None:
                    bar.update(bar.task_ids[0], completed=fraction, refresh=True)

        with ExitStack() as cleanup:
            yield show


def _bar(title: str) -> Any:
    from rich import progress
    from rich.console import Console

    bar = progress.Progress(
        progress.TextColumn("Reading {task.description}", markup=False),
        progress.BarColumn(),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
    )
    bar.add_task(title, total=1.0)
    return bar
