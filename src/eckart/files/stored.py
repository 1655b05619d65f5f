"""Files that can be read any number of times, and the temporary folder that some of them need."""

import errno
import os
import re
import sys
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import cached_property
from glob import iglob
from pathlib import Path
from typing import Any, BinaryIO

from eckart.files.atomic import PathLike
from eckart.messages import listed, quoted
from eckart.system.memory import TooLargeError

STANDARD_INPUT = "standard input"
LONGEST_LINE = 32_000_000
# Real tables shrink 3 to 100 times; a bomb about 1,000 times.
MOST_INFLATION = 250
FREE_INFLATED_BYTES = 64_000_000


class Stored:
    """A path, which prints as its name. A pipe is first copied to a temporary file.

    Attributes:
        is_many: whether it is a folder, or a pattern that matches files.
        signature: a single file's first bytes.
    """

    def __init__(self, path: PathLike) -> None:
        self.name = STANDARD_INPUT if path == "-" else os.fspath(path)
        self.path, self.size, self.signature = Path(path), 0, b""
        self.is_many = path != "-" and (
            self.path.is_dir() or (not self.path.exists() and any(iglob(self.name, recursive=True)))
        )
        if self.is_many:
            return
        if path == "-" or not self.path.is_file():
            with nullcontext(sys.stdin.buffer) if path == "-" else self.path.open("rb") as pipe:
                self._copy(pipe)
        self.size = self.path.stat().st_size
        if not self.size:
            raise ValueError(f"{self.name} is empty: save or export it again")
        with self.path.open("rb") as file:
            self.signature = file.read(32)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return self.name

    @cached_property
    def sheets(self) -> dict[Any, Any]:
        """Those of a workbook that were read before one was chosen. Reading starts a process."""
        return {}

    @cached_property
    def unpacked_signature(self) -> bytes:
        """The first bytes of what it holds, if it is packed with gzip."""
        if self.signature.startswith(b"\x1f\x8b"):
            import gzip

            with suppress(OSError, EOFError, zlib.error), gzip.open(self.path) as file:
                return file.read(32)
        return self.signature

    @property
    def root(self) -> Path:
        """The folder, or the last one that a pattern names in full."""
        if self.path.is_dir():
            return self.path
        return Path(re.split(r"[*?[]", self.name)[0] + "*").parent

    @cached_property
    def matches(self) -> list[Path]:
        """The files and folders that a pattern matches, in their natural order; else none."""
        if not self.is_many or self.path.is_dir():
            return []
        return sorted(map(Path, iglob(self.name, recursive=True)), key=natural_order)

    @property
    def parts(self) -> list["Stored"]:
        """Each of its `matches`, or else itself."""
        return list(map(Stored, self.matches)) or [self]

    def members(self) -> list[Path]:
        """The files that a folder holds or a pattern matches, in their natural order."""
        found = self.matches or sorted(self.path.rglob("*"), key=natural_order)
        return list(filter(Path.is_file, found))

    def _copy(self, pipe: BinaryIO) -> None:
        import shutil
        import tempfile

        start = pipe.read(LONGEST_LINE)
        if len(start) == LONGEST_LINE and not re.search(rb"[\r\n]|\APAR1", start):
            raise endless_line(self.name, 1)
        with using_temporary_folder(f"a copy of {self.name}"):
            handle, path = tempfile.mkstemp(prefix="eckart-")
            self.path = Path(path)
            weakref.finalize(self, self.path.unlink, missing_ok=True)
            with os.fdopen(handle, "wb") as copy:
                copy.write(start)
                shutil.copyfileobj(pipe, copy)


class Several(Stored):
    """A list of paths, which stands as a pattern would that matched them in this order."""

    def __init__(self, paths: Sequence[PathLike]) -> None:
        given = list(map(Stored, paths))
        self.name = listed([one.name for one in given], 3)
        paths = [path for one in given for path in one.matches or [Path(one.name)]]
        self.matches = [Path(os.path.abspath(path)) for path in paths]
        # No file has this name, so the list is never taken for a folder.
        self.path, self.size, self.signature, self.is_many = Path("\0"), 0, b"", True

    @property
    def root(self) -> Path:
        return Path(os.path.commonpath([path.parent for path in self.matches]))


def rereadable(path: PathLike | Sequence[PathLike]) -> Stored:
    """A path, or a list of them, that can be opened again and again, even if it was a pipe."""
    if not isinstance(path, str | os.PathLike):
        return Several(path) if len(path) > 1 else rereadable(path[0])
    return path if isinstance(path, Stored) else Stored(path)


def natural_order(path: Path) -> tuple[list[Any], str]:
    """A key that sorts part.2 before part.10."""
    parts = re.split(r"([0-9]+)", os.fspath(path).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)], os.fspath(path)


@contextmanager
def damage_in(name: object, expected: str, errors: Any = Exception) -> Iterator[None]:
    """Blame a file for a library's errors, of which zipfile, zlib and NumPy raise a dozen kinds."""
    try:
        yield
    except errors as error:
        if isinstance(error, ImportError | TooLargeError) or getattr(error, "errno", None):
            raise
        raise ValueError(
            f"{name} is damaged, cut short or not {expected} ({quoted(error)}): "
            "save or copy it again"
        ) from error


@contextmanager
def using_temporary_folder(purpose: str) -> Iterator[None]:
    """Name the folder if it fills up, which the system's own error does not."""
    import tempfile

    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = f"{error.strerror}, with {purpose}: make room, or set TMPDIR to another folder"
        raise OSError(error.errno, advice, tempfile.gettempdir()) from None


def check_inflation(name: str, packed: int, unpacked: int) -> None:
    if unpacked > max(FREE_INFLATED_BYTES, MOST_INFLATION * packed):
        raise ValueError(
            f"{name} unpacks to over {MOST_INFLATION} times its size, which real tables do not: "
            "if you trust it, save it as a plain CSV file"
        )


def endless_line(name: str, line: int) -> ValueError:
    limit = f"{LONGEST_LINE / 1e6:g} MB"
    return ValueError(f"{name}, line {line}: it is over {limit} long; a table has a row a line")
