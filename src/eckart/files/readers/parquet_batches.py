"""One Parquet file as Arrow batches, in memory that does not depend on its row groups.

pyarrow reads it page by page; polars decodes whole row groups, which can be gigabytes. The
statistics of column chunks go unused: asked for damaged ones, pyarrow aborts the process.
"""

import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import IO, Any
from urllib.parse import unquote

from eckart.arrays import slices
from eckart.files.readers.arrow import pa, pandas_range, period_frequency, with_periods_as_text
from eckart.files.stored import Stored, damage_in, using_temporary_folder
from eckart.system.extras import require

pq = require("pyarrow.parquet", "parquet")

BATCH_BYTES = 8_000_000
# An open column holds its dictionary and a page: 2 to 4 MB, if its row group has that much.
OPEN_COLUMNS, OPEN_BYTES = 72, 80_000_000
_HIVE_NULL = "__HIVE_DEFAULT_PARTITION__"


class BatchFile(ABC):
    """A file that is read as Arrow batches.

    Attributes:
        constants: the columns that folders such as year=2020 stand for.
        range_index: the name and labels of a pandas index that is a range, and so is no column.
    """

    expected: str
    stored: Stored
    name: str
    constants: Mapping[str, str]
    # How many bytes all its rows take, once unpacked.
    _bytes: int

    def describe(self, schema: Any, n_rows: int) -> None:
        self.schema, self.n_rows, self.fields = schema, n_rows, schema.names
        self._has_periods = any(map(period_frequency, schema))
        self.range_index = pandas_range(schema, n_rows)
        if len(set(self.fields)) < len(self.fields):
            raise ValueError(f"{self.name} has two columns of one name: rename one")

    def damage(self) -> AbstractContextManager[None]:
        errors = (pa.ArrowException, OSError, UnicodeError, OverflowError, KeyError)
        return damage_in(self.name, self.expected, errors)

    def batch_rows(self, row_bytes: int) -> int:
        # Long text shows only in the size of the stored rows.
        rows = BATCH_BYTES // max(row_bytes, self._bytes // self.n_rows)
        # Each column of each batch takes some time, so wide batches are larger.
        return max(16, 2 * rows if len(self.fields) > OPEN_COLUMNS else rows)

    def check_count(self, seen: int) -> None:
        if seen != self.n_rows:
            raise pa.ArrowInvalid(f"{seen:,} of {self.n_rows:,} rows are there")

    @abstractmethod
    def filled_fields(self) -> set[str]:
        """Some of those that hold more than nulls, which are found without looking at them all."""

    @abstractmethod
    def first_cells(self, fields: Sequence[str], rows: int) -> Iterator[tuple[str, Any]]: ...

    @abstractmethod
    def batches(self, fields: Sequence[str], rows: int) -> Iterator[Any]: ...


class ParquetFile(BatchFile):
    expected = "Parquet"

    def __init__(self, stored: Stored, root: Path | None = None) -> None:
        self.stored, self.name = stored, stored.name
        folders = stored.path.relative_to(root).parts[:-1] if root else ()
        pairs = (map(unquote, name.split("=", 1)) for name in folders if "=" in name)
        self.constants = {name: "" if cell == _HIVE_NULL else cell for name, cell in pairs}
        with self.damage(), self._open(None) as file:
            self._metadata = file.metadata
            self._groups = list(map(self._metadata.row_group, range(file.num_row_groups)))
            self._group_bytes = [group.total_byte_size for group in self._groups]
            self._bytes = sum(self._group_bytes)
            self.describe(file.schema_arrow, self._metadata.num_rows)

    def _open(self, metadata: Any) -> Any:
        path = self.stored.path.resolve()
        return pq.ParquetFile(path, metadata=metadata, buffer_size=1 << 16, pre_buffer=False)

    def filled_fields(self) -> set[str]:
        """Those that take more room than nulls would, and so need no look to show them filled."""
        group = self._groups[0]
        chunks = map(group.column, range(group.num_columns))
        return {
            c.path_in_schema for c in chunks if c.total_uncompressed_size > 200 + group.num_rows
        }

    def first_cells(self, fields: Sequence[str], rows: int) -> Iterator[tuple[str, Any]]:
        for strip in slices(0, len(fields), OPEN_COLUMNS):
            head = next(self.batches(fields[strip], min(rows, self.batch_rows(1))))
            yield from zip(head.schema.names, head.columns, strict=True)

    def batches(self, fields: Sequence[str], rows: int) -> Iterator[Any]:
        open_bytes = max(self._group_bytes, default=0) * len(fields) / len(self.fields)
        with self.damage(), self._open(self._metadata) as file:
            if len(fields) > OPEN_COLUMNS and open_bytes > OPEN_BYTES:
                batches = self._by_strips(file, fields, rows)
            else:
                batches = file.iter_batches(rows, columns=list(fields))
            seen = 0
            for batch in batches:
                seen += batch.num_rows
                yield with_periods_as_text(batch) if self._has_periods else batch
            self.check_count(seen)

    def _by_strips(self, file: Any, fields: Sequence[str], rows: int) -> Iterator[Any]:
        """Of each row group, all strips of columns but one wait in a temporary file."""
        strips = slices(0, len(fields), OPEN_COLUMNS // 2)
        direct, *others = (list(fields[strip]) for strip in strips)
        purpose = f"a row group of {self.name}"
        with using_temporary_folder(purpose), tempfile.TemporaryFile(prefix="eckart-") as scratch:
            for group in range(len(self._groups)):
                scratch.seek(0)
                places = [
                    [_put(scratch, batch) for batch in file.iter_batches(rows, [group], strip)]
                    for strip in others
                ]
                unpacked = (map(partial(_get, scratch), strip) for strip in places)
                for parts in zip(file.iter_batches(rows, [group], direct), *unpacked, strict=False):
                    yield pa.RecordBatch.from_arrays(
                        [cells for part in parts for cells in part.columns],
                        [name for part in parts for name in part.schema.names],
                    )


def _put(scratch: IO[bytes], batch: Any) -> range:
    start = scratch.tell()
    with pa.ipc.new_stream(pa.PythonFile(scratch, "w"), batch.schema) as writer:
        writer.write_batch(batch)
    return range(start, scratch.tell())


def _get(scratch: IO[bytes], place: range) -> Any:
    scratch.seek(place.start)
    return pa.ipc.open_stream(scratch.read(len(place))).read_next_batch()
