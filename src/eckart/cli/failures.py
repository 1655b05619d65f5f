"""How a command ends when it cannot finish: one line, a telling status, and no file left over."""

import os
import re
import signal
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import click

from eckart.cli.front_end import CommandLine
from eckart.cli.paths import inputs_of, outputs_of, shown
from eckart.cli.printing import printing_safely, remark
from eckart.messages import FRONT_END, FrontEnd

FAILURES = (ValueError, OSError, MemoryError, ModuleNotFoundError)

# A shell reports a program that a signal ended as 128 plus the signal's number.
INTERRUPTED, PIPE_CLOSED = 130, 141


@contextmanager
def ending_cleanly(ctx: click.Context) -> Iterator[None]:
    """Run a command, and turn whatever stops it into at most one line and an exit status."""
    _open_closed_streams()
    with _speaking(CommandLine(ctx)), printing_safely(), _signals_raising():
        try:
            yield
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(PIPE_CLOSED)
        except FAILURES as error:
            remark(f"error: {_described(error, ctx)}")
            try:
                sys.stdout.flush()
            except OSError:
                _drop_output()
            ctx.exit(1)


@contextmanager
def about(path: Any) -> Iterator[None]:
    """Blame a file for any failure within. A command with a single input has no need of this."""
    try:
        yield
    except FAILURES as error:
        vars(error).setdefault("blamed", path)
        raise


def _described(error: Exception, ctx: click.Context) -> str:
    """The file, the place and the cure."""
    if isinstance(error, OSError) and error.strerror:
        name = "" if error.filename is None else f"{shown(error.filename)}: "
        return f"{name}{error.strerror}"
    message = " ".join(str(error).split("\n"))
    if isinstance(error, MemoryError) and not isinstance(error, ValueError):
        message = f"the memory ran out: use fewer columns or a smaller -k. {message}".strip()
    inputs = inputs_of(ctx)
    if any(re.search(rf"(?<!\w){re.escape(path)}(?!\w)", message) for path in _paths(ctx)):
        return message
    blamed = getattr(error, "blamed", inputs[0] if len(inputs) == 1 else None)
    return message if blamed is None else f"{shown(blamed)}: {message}"


def _paths(ctx: click.Context) -> list[str]:
    return [shown(path) for path in (*inputs_of(ctx), *outputs_of(ctx)) if path]


@contextmanager
def _speaking(front_end: FrontEnd) -> Iterator[None]:
    token = FRONT_END.set(front_end)
    try:
        yield
    finally:
        FRONT_END.reset(token)


@contextmanager
def _signals_raising() -> Iterator[None]:
    """Make a request to stop unwind the stack, which removes temporary files."""

    def stop(number: int, frame: Any) -> None:
        raise SystemExit(128 + number)

    numbers = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]
    if threading.current_thread() is not threading.main_thread():
        numbers = []
    # A signal that is being ignored, as under nohup, stays ignored.
    taken = [number for number in numbers if signal.getsignal(number) is signal.SIG_DFL]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, signal.SIG_DFL)


def _open_closed_streams() -> None:
    """A service, or pythonw on Windows, may start a program without its standard streams."""
    for name, mode in ("stdin", "r"), ("stdout", "w"), ("stderr", "w"):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode, encoding="utf-8"))  # noqa: SIM115


def _drop_output() -> None:
    """Python flushes standard output once more as it exits, and would complain again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
