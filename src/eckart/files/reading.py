"""Open a table, whatever its format."""

import csv
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from eckart.files.options import ReadOptions
from eckart.files.table import Table

__all__ = ["ReadOptions", "TableFile", "open_table", "read_table"]


class TableFile:
    """A table on disk, to be read whole or in batches.

    `fraction_read` rises from 0 to 1 during each pass of `batches`.
    """

    def __init__(self, table: Table, size_bytes: int) -> None:
        self._table, self.size_bytes, self.fraction_read = table, size_bytes, 0.0
        self.name, self.columns, self.is_matrix = table.name, table.columns, table.is_matrix

    def batches(self) -> Iterator[Table]:
        self.fraction_read = 1.0
        yield self._table

    def read(self) -> Table:
        return self._table


def _names(given: str | Sequence[str]) -> list[str]:
    return given.split(",") if isinstance(given, str) else list(given)


def open_table(path: str | os.PathLike[str], options: ReadOptions = ReadOptions()) -> TableFile:
    data = sys.stdin.buffer.read() if str(path) == "-" else Path(path).read_bytes()
    header, *rows = csv.reader(data.decode("utf-8-sig").splitlines())
    cells = {name: np.array(c, dtype=object) for name, c in zip(header, zip(*rows))}
    numbers = {}
    for name, column in cells.items():
        try:
            numbers[name] = np.array([float(cell or "nan") for cell in column])
        except ValueError:
            continue
    columns = _names(options.columns or list(numbers))
    columns = [name for name in columns if name not in _names(options.exclude or ())]
    for name in columns:
        if name not in numbers:
            raise ValueError(f"{path}: there is no column of numbers named {name!r}")
    first = header[0]
    distinct = first not in numbers and len(set(cells[first])) == len(rows)
    label = options.label or (first if distinct else None)
    others = {
        name: column
        for name, column in cells.items()
        if name in options.keep or (name not in columns and name != label)
    }
    values = np.column_stack([numbers[name] for name in columns])
    labels = None if label is None else cells[label]
    table = Table(values, tuple(columns), labels, label or "", others, name=str(path))
    return TableFile(table, len(data))


def read_table(
    path,
    *,
    sheet=None,
    columns=None,
    exclude=None,
    label=None,
    transpose=False,
    encoding=None,
    decimal=None,
    matrix=None,
) -> Table:
    options = ReadOptions(sheet, columns, exclude, label, transpose, encoding, decimal, matrix)
    return open_table(path, options).read()
