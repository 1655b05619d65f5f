"""Types for a command's files. Outputs are checked as they are parsed, before any work.

Give every file argument one of these types, and nothing else is needed:

    @click.argument("file", type=INPUT)
    @click.option("-o", "--output", type=TABLE_OUTPUT)
    @click.option("--report", type=Output(".html", ".htm"))

Each gives the path as it was typed, as a string.
"""

import glob
import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from eckart.system.extras import require

STANDARD = "-"


def inputs_of(ctx: click.Context) -> list[str]:
    return ctx.meta.setdefault("eckart.inputs", [])


def outputs_of(ctx: click.Context) -> list[str]:
    return ctx.meta.setdefault("eckart.outputs", [])


def shown(path: Any) -> str:
    """An input's name in a message."""
    return "standard input" if path == STANDARD else str(path)


class Input(click.Path):
    """A file, a folder, a pattern, or - for standard input. Its reader says if it is absent."""

    def __init__(self) -> None:
        super().__init__(readable=False, allow_dash=True)

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = os.fspath(value)
        if path == STANDARD and path in inputs_of(ctx):
            self.fail("standard input can be read only once", param, ctx)
        for output in outputs_of(ctx):
            refuse_overwriting(path, output)
        inputs_of(ctx).append(path)
        return path


class Output(click.Path):
    """A file to write, which is no input and no other output, in a folder that exists.

    Args:
        extensions: those that are allowed, with "-" for standard output; none for any file.
    """

    def __init__(self, *extensions: str) -> None:
        super().__init__(readable=False)
        self.extensions = extensions

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = os.fspath(value)
        extension = path if path == STANDARD else Path(path).suffix.lower()
        if self.extensions and extension not in self.extensions:
            choices = ", ".join(choice for choice in self.extensions if choice != STANDARD)
            self.fail(f"{path!r} does not end in a known extension: use {choices}", param, ctx)
        if not self.extensions and path in (STANDARD, ""):
            self.fail("give the name of a file", param, ctx)
        if self.extensions and extension == ".parquet":
            require("pyarrow", "parquet")
        if any(_same(path, other) for other in outputs_of(ctx)):
            self.fail(f"{path!r} is given for two outputs: give each its own name", param, ctx)
        for source in inputs_of(ctx):
            refuse_overwriting(source, path)
        if path != STANDARD:
            from eckart.files.atomic import replacing

            # The surest test of a folder is to begin writing in it.
            with suppress(_WritableError), replacing(path):
                raise _WritableError
        outputs_of(ctx).append(path)
        return path


class ModelOutput(Output):
    """A model may have any name, so a slip such as `--model train.csv test.csv` would lose data."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = super().convert(value, param, ctx)
        from eckart.files.container import holds_other_data

        if holds_other_data(path):
            problem = "is also an input, or other data that would be lost"
            self.fail(f"{path!r} {problem}: give the model another name", param, ctx)
        return path


class _WritableError(Exception):
    pass


INPUT = Input()
OUTPUT = Output()
MODEL_OUTPUT = ModelOutput()
TABLE_OUTPUT = Output(".csv", ".tsv", ".parquet", ".xlsx", ".npy", STANDARD)


def refuse_overwriting(source: str, output: str) -> None:
    """Stop, as bad usage, if `output` is the input `source`, or would be read as a part of it."""
    if output != STANDARD and _holds(source, output):
        raise click.UsageError(f"the output {output!r} is also an input: give it another name")


def _holds(source: str, file: str) -> bool:
    if source == STANDARD:
        with suppress(OSError, AttributeError):
            return os.path.samestat(os.fstat(sys.stdin.fileno()), os.stat(file))
        return False
    target = Path(os.path.realpath(file))
    if os.path.isdir(source):
        inside = target.is_relative_to(os.path.realpath(source))
        return inside and target.suffix.lower() in (".parquet", ".pq")
    if os.path.exists(source):
        return _same(source, file)
    matches = glob.iglob(source, recursive=True)
    return target.match(os.path.realpath(source)) or any(_same(part, file) for part in matches)


def _same(first: str, second: str) -> bool:
    with suppress(OSError):
        return os.path.samefile(first, second)
    return os.path.normcase(os.path.realpath(first)) == os.path.normcase(os.path.realpath(second))
