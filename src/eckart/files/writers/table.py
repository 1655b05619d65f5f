"""Write tables, in the format that a file's extension names. A failure leaves the old file."""

import os
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from eckart.files.atomic import PathLike, replacing
from eckart.files.writers import workbook
from eckart.files.writers.columns import Columns, columns_of
from eckart.files.writers.text import stream_text, write_text

EXTENSIONS = (".csv", ".tsv", ".parquet", ".xlsx", ".npy")


def write_table(path: PathLike, table: Any) -> None:
    """Write a table, with its row labels first and its numbers at full precision.

    Args:
        path: ends in .csv, .tsv, .parquet, .xlsx or .npy, which holds the numbers alone.
            Parquet needs the extra `parquet`. "-" is CSV on standard output.
        table: a `Table`, a frame, a dict of columns by name, or an array.

    Examples:
        >>> eckart.write_table("yields.xlsx", {"plot": ["north", "south"], "yield": [4.2, 3.9]})
        >>> eckart.read_table("yields.xlsx").labels.tolist()
        ['north', 'south']
    """
    write_batches(path, [table])


def write_batches(path: PathLike, tables: Iterable[Any]) -> None:
    """As `write_table`, for tables with the same columns, of which one at a time is in memory."""
    batches = _alike(path, tables)
    if os.fspath(path) == "-":
        sys.stdout.flush()
        stream_text(sys.stdout.buffer, batches)
        sys.stdout.buffer.flush()
        return
    extension = Path(path).suffix.lower()
    if extension not in EXTENSIONS:
        raise ValueError(f"cannot write {path}: end its name in one of {', '.join(EXTENSIONS)}")
    with _writing(path) as temporary:
        if extension == ".xlsx":
            workbook.write_sheets(temporary, [(Path(path).stem, _sheet_rows(batches))])
        elif extension == ".parquet":
            from eckart.files.writers.parquet import write_parquet

            write_parquet(temporary, batches)
        elif extension == ".npy":
            _write_npy(temporary, batches)
        else:
            with temporary.open("wb+") as file:
                write_text(file, batches, "," if extension == ".csv" else "\t")


def write_workbook(path: PathLike, grids: Iterable[Any]) -> None:
    """Write an .xlsx file with a sheet for each `Grid`, named by its title.

    A grid has `title`, `corner`, `columns`, `rows` (their labels) and `cells`.
    """

    def rows(grid: Any) -> Iterator[Sequence[Any]]:
        yield grid.corner, *map(str, grid.columns)
        for label, cells in zip(grid.rows, grid.cells, strict=True):
            yield label, *cells

    with _writing(path) as temporary:
        workbook.write_sheets(temporary, ((grid.title, rows(grid)) for grid in grids))


@contextmanager
def _writing(path: PathLike) -> Iterator[Path]:
    try:
        with replacing(path) as temporary:
            yield temporary
    except workbook.SheetLimitError as error:
        raise ValueError(f"cannot write {path}: {error}") from None


def _alike(path: PathLike, tables: Iterable[Any]) -> Iterator[Columns]:
    names = None
    for batch in map(columns_of, tables):
        if names not in (None, batch.names):
            raise ValueError(f"cannot write {path}: its batches have different columns")
        names = batch.names
        yield batch
    if names is None:
        raise ValueError(f"cannot write {path}: there are no rows")


def _sheet_rows(batches: Iterator[Columns]) -> Iterator[Sequence[Any]]:
    # Cells are slow to write, and a sheet is small: better to count its rows first.
    held, n_rows = [], 1
    for batch in batches:
        n_rows += batch.n_rows
        workbook.check_size(n_rows, len(batch.names))
        held.append([array.tolist() for array in batch.arrays])
    yield batch.names
    for arrays in held:
        yield from zip(*arrays, strict=True)


def _write_npy(path: Path, batches: Iterator[Columns]) -> None:
    blocks = map(Columns.numbers, batches)
    first, n_rows = next(blocks), 0

    def write_header() -> None:
        # NumPy pads a header so that its count of rows can grow in place.
        header = np.lib.format.header_data_from_array_1_0(first)
        header.update(shape=(n_rows, first.shape[1]), fortran_order=False)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)

    with path.open("wb") as file:
        write_header()
        for block in chain([first], blocks):
            file.write(np.ascontiguousarray(block, first.dtype).data)
            n_rows += len(block)
        write_header()
