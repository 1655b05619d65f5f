"""Files that can be read any number of times, and the temporary folder that some of them need."""

import errno
import os
import re
import sys
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import BinaryIO

from eckart.files.atomic import PathLike

LONGEST_LINE = 32_000_000
# Real tables shrink 3 to 100 times; a bomb about 1,000 times.
MOST_INFLATION = 250
FREE_INFLATED_BYTES = 64_000_000


class Stored:
    """A file's path, which prints as its name. A pipe is first copied to a temporary file."""

    def __init__(self, path: PathLike) -> None:
        self.name = "standard input" if path == "-" else str(path)
        self.path = Path(path)
        if path == "-" or not self.path.is_file():
            with nullcontext(sys.stdin.buffer) if path == "-" else self.path.open("rb") as pipe:
                self._copy(pipe)
        self.size = self.path.stat().st_size
        if not self.size:
            raise ValueError(f"{self.name} is empty: save or export it again")
        with self.path.open("rb") as file:
            self.signature = file.read(16)

    def __fspath__(self) -> str:
        return os.fspath(self.path)

    def __str__(self) -> str:
        return self.name

    @property
    def is_parquet(self) -> bool:
        # The fifth byte starts a page's header; a CSV file's first column may be named PAR1.
        return bool(re.match(rb"PAR1[\x00-\x08\x0e-\x1f]", self.signature))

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


def rereadable(path: PathLike) -> str | Stored:
    """The same path; or for a pipe, that of its copy."""
    if isinstance(path, Stored):
        return path
    name = os.fspath(path)
    is_pipe = os.path.exists(name) and not (os.path.isfile(name) or os.path.isdir(name))
    return Stored(name) if name == "-" or is_pipe else name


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
