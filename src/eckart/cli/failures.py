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

from eckart.cli.paths import inputs_of, outputs_of, shown
from eckart.cli.printing import printing_safely, remark

FAILURES = (ValueError, OSError, MemoryError, ModuleNotFoundError)

# A shell reports a program that a signal ended as 128 plus the signal's number.
INTERRUPTED, PIPE_CLOSED = 130, 141

# The library's advice is worded for Python. In order, these reword it for the command line.
REWORDINGS = (
    (r"\bk \(n_components\)", "-k"),
    (r"\bk=(?=\S)", "-k "),
    (r"\b(with|larger|smaller|count) k\b", r"\1 -k"),
    (r"\bNone for all\b", "no -k for all"),
    (r"\bpass n_rows(?: to from_matrix)?", "give --rows"),
    (r"\. Pass data to pca\(\) itself", ": pass --no-matrix to read it as data"),
    (r", or pass an array in the fitted order", ""),
    (r"\ba variance needs more rows than ddof=1,", "a variance needs two rows or more,"),
    (r" \(weights count as rows\), or pass ddof=0", ""),
    (r"^X has (\d+) features,", r"the table has \1 columns,"),
    (r" is expecting (\d+) features as input", r" expects \1"),
    (r"\bset it to NaN and choose how missing cells are treated", "leave the cell empty"),
)
# What quotes hold is the user's own text, unless it is an argument's value.
ARGUMENT = re.compile(r"""\b([a-z_]+)=("[^"]*"|'[^']*'|[\w.+-]*\w|\.\.\.)|(?<!\w)'[^']*'""")


@contextmanager
def ending_cleanly(ctx: click.Context) -> Iterator[None]:
    """Run a command, and turn whatever stops it into at most one line and an exit status."""
    with printing_safely(), _signals_raising():
        try:
            yield
            sys.stdout.flush()
        except KeyboardInterrupt:
            ctx.exit(INTERRUPTED)
        except BrokenPipeError:
            _drop_output()
            ctx.exit(PIPE_CLOSED)
        except FAILURES as error:
            remark(f"error: {described(error, ctx)}")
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


def described(error: Exception, ctx: click.Context) -> str:
    """The file, the place and the cure, in the words of the command line."""
    if isinstance(error, OSError) and error.strerror:
        name = "" if error.filename is None else f"{shown(error.filename)}: "
        return f"{name}{error.strerror}"
    message = " ".join(str(error).split("\n"))
    if isinstance(error, MemoryError) and not isinstance(error, ValueError):
        message = f"the memory ran out: use fewer columns or a smaller -k. {message}".strip()
    message = reworded(message, _flags(ctx))
    inputs = inputs_of(ctx)
    if any(shown(path) in message for path in (*inputs, *outputs_of(ctx))):
        return message
    blamed = getattr(error, "blamed", inputs[0] if len(inputs) == 1 else None)
    return message if blamed is None else f"{shown(blamed)}: {message}"


def reworded(message: str, flags: set[str]) -> str:
    """A message with each Python argument that is one of these `flags` spelled as that flag."""

    def as_flag(match: re.Match[str]) -> str:
        if match[1] is None:
            return match[0]
        name, value = match[1].replace("_", "-"), match[2].strip("\"'")
        if value in ("True", "False"):
            flag = f"--{name}" if value == "True" else f"--no-{name}"
            return flag if flag in flags else match[0]
        return f"--{name} {value}" if f"--{name}" in flags else match[0]

    message = re.sub(r"at row index (\d+)", lambda row: f"in data row {int(row[1]) + 1}", message)
    for pattern, replacement in REWORDINGS:
        message = re.sub(pattern, replacement, message)
    return ARGUMENT.sub(as_flag, message)


def _flags(ctx: click.Context) -> set[str]:
    group, name = ctx.command, ctx.invoked_subcommand
    command = group.get_command(ctx, name) if isinstance(group, click.Group) and name else None
    parameters = command.params if command else []
    return {flag for option in parameters for flag in (*option.opts, *option.secondary_opts)}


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


def _drop_output() -> None:
    """Python flushes standard output once more as it exits, and would complain again."""
    with suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
