"""Parquet, written a batch at a time."""

import errno
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain
from pathlib import Path
from queue import Full, Queue
from typing import Any

import polars as pl
from polars.io.plugins import register_io_source

from eckart.files.writing_columns import Columns, is_text

ROW_GROUP_CELLS = 2**21


def write_parquet(path: Path, batches: Iterator[Columns]) -> None:
    """polars pulls frames on threads of its own. They are made here and handed over, so that
    an error in reading them, or Ctrl-C, arrives as itself."""
    first = _frame(next(batches))
    waiting: Queue[pl.DataFrame | None] = Queue(maxsize=1)
    group = max(ROW_GROUP_CELLS // first.width, 1024)

    def take_over(*hints: Any) -> Iterator[pl.DataFrame]:
        while (frame := waiting.get()) is not None:
            yield frame

    def hand_over(frame: pl.DataFrame | None) -> None:
        while not writing.done():
            with suppress(Full):
                waiting.put(frame, timeout=0.05)
                return

    source = register_io_source(take_over, schema=first.schema)
    with path.open("wb") as file, ThreadPoolExecutor(1) as pool:
        writing = pool.submit(source.sink_parquet, file, row_group_size=group)
        try:
            for frame in chain([first], map(_frame, batches)):
                hand_over(frame.cast(first.schema) if frame.schema != first.schema else frame)
                if writing.done():
                    break
        finally:
            hand_over(None)
    try:
        writing.result()
    except pl.exceptions.PolarsError as error:
        raise OSError(errno.EIO, str(error).rpartition("IO error: ")[2]) from error


def _frame(batch: Columns) -> pl.DataFrame:
    return pl.DataFrame(
        [
            pl.Series(name or "label", array.tolist(), pl.String)
            if is_text(array)
            else pl.Series(name or "label", array.copy(), nan_to_null=True)
            for name, array in zip(batch.names, batch.arrays, strict=True)
        ]
    )
