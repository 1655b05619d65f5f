"""A progress bar for a pass over a file, on a terminal only."""

import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any, TypeVar

T = TypeVar("T")

# Shorter passes end before a bar could be read.
QUIET_SECONDS = 1.0


def with_progress(items: Iterator[T], name: str, fraction: Callable[[], float]) -> Iterator[T]:
    """The same items. Once they have taken a while, a bar shows `fraction()` until they end."""
    if sys.stderr is None or not sys.stderr.isatty():
        yield from items
        return
    began, bar = time.monotonic(), None
    with ExitStack() as cleanup:
        for item in items:
            if bar is None and time.monotonic() - began > QUIET_SECONDS:
                bar = cleanup.enter_context(_bar(name))
                # An interrupted pass is not closed at once, and the cursor must come back.
                atexit.register(bar.stop)
                cleanup.callback(atexit.unregister, bar.stop)
            if bar is not None:
                bar.update(bar.task_ids[0], completed=fraction(), refresh=True)
            yield item


def _bar(name: str) -> Any:
    from rich import progress
    from rich.console import Console

    shown = "".join(filter(str.isprintable, os.path.basename(name) or name))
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
    bar.add_task(shown, total=1.0)
    return bar
