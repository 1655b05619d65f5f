"""Where packed calls lie. A large file is read again for each pass, so memory stays bounded."""

import io
import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import TypeAlias

import numpy as np

from eckart.arrays import Array
from eckart.files.stored import Stored, using_temporary_folder
from eckart.system.memory import ALWAYS_THERE

# Calls that had to be packed stay in memory up to this size, and go to a temporary file above it.
HELD_BYTES = ALWAYS_THERE // 2
# Reading this many bytes takes about as long as asking for them.
SKIPPED_BYTES = 8192


class RowsOnDisk:
    """Rows of `width` bytes, from `offset` in a file. An array of their places indexes them."""

    def __init__(self, stored: Stored, width: int, offset: int = 0) -> None:
        self.stored, self.width, self.offset = stored, width, offset
        self.path = os.path.abspath(stored)
        self.stamp = _stamp(os.stat(self.path))

    def __getitem__(self, places: Array) -> Array:
        first, span = int(places.min()), int(np.ptp(places)) + 1
        with open(self.path, "rb") as file:
            if (span - len(places)) * self.width > len(places) * SKIPPED_BYTES:
                return np.concatenate([self._read(file, place, 1) for place in places.tolist()])
            rows = self._read(file, first, span)
        return rows if (np.diff(places) == 1).all() else rows[places - first]

    def _read(self, file: io.BufferedReader, first: int, count: int) -> Array:
        rows = np.empty((count, self.width), np.uint8)
        file.seek(self.offset + first * self.width)
        if file.readinto(rows.data) != rows.size or _stamp(os.fstat(file.fileno())) != self.stamp:
            raise ValueError(f"{self.stored} changed after it was opened: open it again")
        return rows


class StackedRows:
    """The rows of several stores, which have these lengths, one after another."""

    def __init__(self, stores: Sequence["Store"], lengths: Sequence[int], width: int) -> None:
        self.stores, self.starts, self.width = stores, np.cumsum([0, *lengths]), width

    def __getitem__(self, places: Array) -> Array:
        owners = np.searchsorted(self.starts, places, "right") - 1
        rows = np.empty((len(places), self.width), np.uint8)
        for i in np.unique(owners).tolist():
            rows[owners == i] = self.stores[i][places[owners == i] - self.starts[i]]
        return rows


Store: TypeAlias = Array | RowsOnDisk | StackedRows


def _stamp(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns


def stored_rows(runs: Iterable[Array], width: int, n_files: int = 1) -> Store:
    """Runs of packed rows, one after another. Files that are read together share the memory."""
    held, rest = bytearray(), iter(runs)
    for run in rest:
        held += run.tobytes()
        if len(held) * n_files > HELD_BYTES:
            return _in_temporary_file(chain([np.frombuffer(held, np.uint8)], rest), width)
    return np.frombuffer(held, np.uint8).reshape(-1, width)


def _in_temporary_file(runs: Iterator[Array], width: int) -> RowsOnDisk:
    with using_temporary_folder("the packed genotypes"):
        handle, path = tempfile.mkstemp(prefix="eckart-")
        try:
            with os.fdopen(handle, "wb") as file:
                file.writelines(run.tobytes() for run in runs)
        except BaseException:
            os.unlink(path)
            raise
    rows = RowsOnDisk(Stored(path), width)
    weakref.finalize(rows, Path(path).unlink, missing_ok=True)
    return rows
