"""Open a table, whatever its format."""

import glob
import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from eckart.files.layout.columns import assign_roles, clean_name
from eckart.files.layout.grid import GridReader
from eckart.files.layout.reshaping import read_matrix, transposed
from eckart.files.options import ReadOptions
from eckart.files.readers.reader import Reader, gathered, joined
from eckart.files.stored import Stored, rereadable
from eckart.files.table import Table
from eckart.files.text.delimited import Delimited
from eckart.files.text.streams import Text
from eckart.messages import Say, counted, listed

__all__ = ["ReadOptions", "TableFile", "open_table", "read_table"]

SMALLEST_BATCH_BYTES = 4_000_000

_LEGACY_ENCODINGS = {"gb18030": "GBK", "cp1252": "Windows-1252"}


class TableFile:
    """A table on disk, to be read whole or in batches. `open_table` makes one.

    Attributes:
        name: the file's name, for messages.
        columns: the names of the variables.
        is_matrix: whether it is a covariance or correlation matrix, which comes as one batch.
    """

    def __init__(self, path: str | Stored, options: ReadOptions) -> None:
        self._remarks: dict[str, bool] = {}  # Each with whether it has been logged.
        self.name, reader = _open(path, options, self._say)
        if options.transpose:
            reader, options = transposed(reader, options, self._say)
        self._matrix = read_matrix(reader, options, self._say) if options.may_be_matrix else None
        self._reader, self.is_matrix = reader, self._matrix is not None
        if self._matrix is not None:
            self.columns = self._matrix.columns
        else:
            self._roles = assign_roles(reader.name, reader.columns, options, self._say)
            self.columns = tuple(reader.columns[at].name for at in self._roles.variables)
        # A name may have been matched in spite of its spaces, or the spelling of its accents.
        asked = tuple(map(str, options.columns or ())) if options.by_name else ()
        if asked and list(map(clean_name, asked)) == list(map(clean_name, self.columns)):
            self.columns = asked

    @property
    def fraction_read(self) -> float:
        """How far the current pass of `batches` has come, from 0 to 1."""
        return self._reader.fraction_read

    def batches(self) -> Iterator[Table]:
        """One pass over the rows, some megabytes at a time. Each remark is logged only once."""
        missing = np.zeros(len(self.columns), int)
        rows = 0
        for table in self._tables():
            rows += len(table.values)
            if np.isnan(table.values.min(initial=0)):
                missing += np.isnan(table.values).sum(axis=0)
            yield self._finished(table)
        if not rows:
            raise ValueError(f"{self.name} has no rows of numbers: check that it is the right file")
        if missing.any():
            names = listed([self.columns[at] for at in np.flatnonzero(missing)])
            self._say(f"found {counted(int(missing.sum()), 'missing cell')}, in {names}")
        self._log()

    def read(self) -> Table:
        """The whole table."""
        table = gathered(self.name, self.batches())
        return self._finished(replace(table, values=np.require(table.values, requirements="W")))

    def _tables(self) -> Iterator[Table]:
        if self._matrix is not None:
            yield self._matrix
            return
        waiting, size = [], 0
        for table in self._reader.tables(self._roles, self._say):
            waiting.append(table)
            size += table.values.nbytes + 50 * len(table.values) * len(table.others)
            if size >= SMALLEST_BATCH_BYTES:
                yield joined(waiting)
                waiting, size = [], 0
        if waiting:
            yield joined(waiting)

    def _finished(self, table: Table) -> Table:
        self._log()
        return replace(table, columns=self.columns, remarks=tuple(self._remarks), name=self.name)

    def _say(self, remark: str) -> None:
        self._remarks.setdefault(remark, False)

    def _log(self) -> None:
        """Remarks wait for the first rows, so that a bad file gets its one line of error alone."""
        for remark, is_logged in self._remarks.items():
            if not is_logged:
                logging.getLogger("eckart").warning("%s: %s", self.name, remark)
                self._remarks[remark] = True


def _open(path: str | Stored, options: ReadOptions, say: Say) -> tuple[str, Reader]:
    """A file's name, and the reader that its first bytes call for."""
    if isinstance(path, str) and (
        os.path.isdir(path) or (not os.path.exists(path) and glob.glob(path, recursive=True))
    ):
        from eckart.files.readers.parquet import open_many

        return path, open_many(path)
    stored = Stored(path) if isinstance(path, str) else path
    reader: Reader
    if stored.signature.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from eckart.files.readers.workbooks import open_workbook

        reader = open_workbook(stored, options, say)
    elif stored.signature.startswith((b"$FL2", b"$FL3")):
        from eckart.files.readers.workbooks import open_spss

        reader = open_spss(stored, options)
    elif stored.is_parquet:
        from eckart.files.readers.parquet import ParquetReader

        reader = ParquetReader(stored.name, [stored])
    else:
        text = Text(stored, options.encoding)
        reader = GridReader(Delimited(text), options, say)
        if options.encoding is None and text.encoding in _LEGACY_ENCODINGS:
            say(f"read the text as {_LEGACY_ENCODINGS[text.encoding]}; --encoding overrides that")
    return stored.name, reader


def open_table(path: str | os.PathLike[str], options: ReadOptions | None = None) -> TableFile:
    """Find a table's layout and columns, without reading more of it than that takes.

    Args:
        path: a file; "-" for standard input; or a folder or glob of Parquet files.
        options: as in `read_table`.
    """
    return TableFile(rereadable(path), options or ReadOptions())


def read_table(
    path: str | os.PathLike[str],
    *,
    sheet: str | int | None = None,
    columns: str | Sequence[str] | None = None,
    exclude: str | Sequence[str] | None = None,
    label: str | None = None,
    transpose: bool = False,
    encoding: str | None = None,
    decimal: str | None = None,
    matrix: bool | None = None,
) -> Table:
    """Read a table as its owner saved it: delimited text, a workbook, SPSS or Parquet.

    What is skipped or left out is logged, and is in the result's `remarks`.

    Args:
        path: a file; "-" for standard input; or a folder or glob of Parquet files.
        sheet: a workbook's sheet, by its name or its number from 1.
        columns: the variables, as "A,B,C:F" or a sequence of names. By default, every column of
            numbers that is not an id, code, year or row counter.
        exclude: columns to leave out, in the same form.
        label: the column that names the rows. By default, the first, if its cells all differ and
            are text or ids.
        transpose: whether the variables are in rows.
        encoding: a text file's encoding, if not UTF-8, UTF-16, GBK or Windows-1252.
        decimal: "." or ",", where the file does not show which.
        matrix: whether this is a covariance or correlation matrix. By default, it is one if it
            looks like one and `columns` is not a sequence.

    Raises:
        ValueError: the file is damaged or ambiguous. The message gives the place and the cure.
    """
    options = ReadOptions(sheet, columns, exclude, label, transpose, encoding, decimal, matrix)
    return open_table(path, options).read()
