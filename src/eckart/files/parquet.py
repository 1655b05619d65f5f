"""Parquet: a file, or many files that hold one table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from glob import glob
from itertools import groupby
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import polars as pl

from eckart.files.columns import Column, Kind, Roles, describe, unique_names
from eckart.files.delimited import MOST_COLUMNS
from eckart.files.reader import SAMPLE_ROWS, Reader
from eckart.files.remarks import Say, quoted
from eckart.files.streams import Stored
from eckart.files.table import Table
from eckart.numerics.arrays import Array

BATCH_BYTES = 24_000_000
# A constant column takes next to no room, but not a whole table of them.
FREE_CELLS, MOST_CELLS_PER_BYTE = 200_000_000, 1000

_PANDAS_INDEX = "__index_level_0__"


@contextmanager
def _reading(name: object) -> Iterator[None]:
    try:
        yield
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
        raise ValueError(
            f"{name} is cut short or damaged ({quoted(str(error).partition(chr(10))[0])}): "
            "copy or write it again"
        ) from None


def _scan(path: Path, root: Path | None) -> pl.LazyFrame:
    """A file's rows, with what folders such as year=2020 say of them, as text."""
    frame = pl.scan_parquet(path.resolve(), glob=False, hive_partitioning=False)
    folders = path.relative_to(root).parts[:-1] if root else ()
    keys = dict(unquote(folder).split("=", 1) for folder in folders if "=" in folder)
    return frame.with_columns(pl.lit(value).alias(key) for key, value in keys.items())


def _holds_lists(dtype: pl.DataType) -> bool:
    return isinstance(dtype, pl.List | pl.Array) and dtype.inner.is_numeric()


def _lengths(lists: pl.Series) -> pl.Series:
    return lists.arr.len() if isinstance(lists.dtype, pl.Array) else lists.list.len()


def _as_text(column: pl.Series) -> Array:
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        column = pl.Series(["" if cell is None else str(cell) for cell in column.to_list()])
    return column.cast(pl.String).fill_null("").to_numpy()


def _exact(column: pl.Series) -> Array:
    """A column's own values. As floats, integers with gaps among them would be rounded."""
    is_plain = (
        column.dtype.is_integer() and not column.has_nulls() and "128" not in str(column.dtype)
    )
    return column.to_numpy() if is_plain or column.dtype.is_float() else _as_text(column)


class ParquetReader(Reader):
    """Each item of a list column is a column of its own: emb_0, emb_1, and so on."""

    def __init__(self, name: str, files: Sequence[Stored], root: Path | None = None) -> None:
        self.name, self._rows_read = name, 0
        self._files: list[tuple[str, pl.LazyFrame, int]] = []
        self._stored = files  # A copy of standard input lasts as long as this does.
        for file in files:
            with _reading(file.name):
                frame = _scan(file.path, root)
                self._files.append((file.name, frame, frame.select(pl.len()).collect().item()))
        self._files = [file for file in self._files if file[2]]
        self.least_rows = sum(rows for _, _, rows in self._files)
        if not self._files:
            raise ValueError(f"{name} has no rows: check that it is the right file")
        with _reading(name):
            self._schema = self._files[0][1].collect_schema()
            self._check_files(sum(file.size for file in files))
            self._describe()

    def _check_files(self, size: int) -> None:
        for name, frame, _ in self._files[1:]:
            if odd := set(frame.collect_schema()) ^ set(self._schema):
                raise ValueError(
                    f"{name} and {self._files[0][0]} differ in the column {quoted(min(odd))}: "
                    "name only files that hold the same table"
                )
        if self.least_rows * len(self._schema) > max(FREE_CELLS, MOST_CELLS_PER_BYTE * size):
            raise ValueError(
                f"{self.name} claims over {MOST_CELLS_PER_BYTE:,} cells for each of its bytes, "
                "which real tables do not: check how it was written"
            )

    def _filled(self, field: str, rows: int) -> pl.Series:
        """A field's first cells that are not null."""
        for _, frame, _ in self._files:
            found = frame.select(field).head(rows).collect().to_series().drop_nulls()
            if not len(found):
                found = frame.select(field).drop_nulls().head(rows).collect().to_series()
            if len(found):
                break
        return found

    def _describe(self) -> None:
        # pandas stores its index last, and it names the rows.
        fields = sorted(self._schema, key=lambda field: field != _PANDAS_INDEX)
        scalars = [field for field in fields if not self._schema[field].is_nested()]
        rows = max(30, min(SAMPLE_ROWS, 100_000 // len(fields)))
        head = self._files[0][1].select(scalars).head(rows).collect()
        described: list[tuple[str, int | None, Column]] = []
        for field in fields:
            if _holds_lists(self._schema[field]) and (
                width := _lengths(self._filled(field, 1)).max()
            ):
                assert isinstance(width, int)
                if width > MOST_COLUMNS:
                    raise ValueError(f"{self.name}: a table has at most {MOST_COLUMNS:,} columns")
                items = (Column(f"{field}_{at}", Kind.NUMBERS, group=field) for at in range(width))
                described += ((field, at, column) for at, column in enumerate(items))
            elif field in head:
                described.append((field, None, self._describe_field(head[field])))
            else:
                described.append((field, None, Column(field, Kind.TEXT)))
        self._places = [(field, item) for field, item, _ in described]
        self._widths = {field: item + 1 for field, item in self._places if item is not None}
        names = unique_names([column.name for _, _, column in described])
        self.columns = [
            replace(column, name=name)
            for name, (_, _, column) in zip(names, described, strict=True)
        ]

    def _describe_field(self, cells: pl.Series) -> Column:
        field, is_unnamed = cells.name, cells.name in (_PANDAS_INDEX, "")
        if cells.null_count() == len(cells) and not len(cells := self._filled(field, SAMPLE_ROWS)):
            return Column(field, Kind.EMPTY)
        if not cells.dtype.is_numeric():
            return Column(field, Kind.TEXT, cells.n_unique() == len(cells), is_unnamed)
        if not cells.dtype.is_integer():
            numbers = cells.cast(pl.Float64).to_numpy()
            if not np.all(numbers == np.rint(numbers)):
                return Column(field, Kind.NUMBERS)
        column = describe(field, _as_text(cells).tolist(), is_unnamed)
        if column.kind is Kind.COUNTER and not self._counts_on(field, float(cells[0] or 0)):
            return Column(field, Kind.NUMBERS)
        return column

    def _counts_on(self, field: str, first: float) -> bool:
        """Whether a field counts the rows to the end, of the table or of each file."""
        following = first
        for _, frame, rows in self._files:
            offset = pl.col(field) - pl.col("row index of eckart")
            numbered = frame.select(pl.col(field).cast(pl.Float64)).with_row_index(
                "row index of eckart"
            )
            offsets = numbered.select(least=offset.min(), most=offset.max()).collect().row(0)
            if offsets not in ((first, first), (following, following)):
                return False
            following += rows
        return True

    @property
    def fraction_read(self) -> float:
        return self._rows_read / self.least_rows

    def tables(self, roles: Roles, say: Say) -> Iterator[Table]:
        places = [self._places[at] for at in roles.variables]
        fields = list(
            dict.fromkeys(self._places[at][0] for at in [*roles.variables, *roles.as_typed])
        )
        types = {getattr(self._schema[field], "inner", self._schema[field]) for field, _ in places}
        dtype = pl.Float32 if types <= {pl.Float32(), pl.Float16()} else pl.Float64
        width = sum(self._widths.get(field, 1) for field in fields)
        step = max(1, BATCH_BYTES // (width * (4 if dtype is pl.Float32 else 8)))
        self._rows_read = 0
        for name, frame, _ in self._files:
            first_row = 1
            with _reading(name):
                for batch in frame.select(pl.selectors.by_name(fields)).collect_batches(
                    chunk_size=step
                ):
                    where = _Rows(name, first_row)
                    values = self._values(batch, places, dtype, where)
                    if np.isinf(values).any():
                        row, at = np.argwhere(np.isinf(values))[0]
                        column = self.columns[roles.variables[at]].name
                        raise where.refusal(
                            row, column, "is infinite; make it null, or leave the column out"
                        )
                    first_row += batch.height
                    self._rows_read += batch.height
                    typed = {at: _exact(self._cells(batch, at)) for at in roles.others}
                    if roles.label is not None:
                        typed[roles.label] = _as_text(self._cells(batch, roles.label))
                    yield self.table(roles, values, typed)

    def _cells(self, batch: pl.DataFrame, at: int) -> pl.Series:
        field, item = self._places[at]
        if item is None:
            return batch[field]
        return batch[field].cast(pl.List(batch[field].dtype.inner)).list.get(item, null_on_oob=True)

    def _values(
        self,
        batch: pl.DataFrame,
        places: Sequence[tuple[str, int | None]],
        dtype: type[pl.DataType],
        where: "_Rows",
    ) -> Array:
        blocks = []
        for group, run in groupby(places, lambda place: None if place[1] is None else place[0]):
            fields, items = zip(*run, strict=True)
            if group is None:
                blocks.append(_scalars(batch[list(fields)], dtype, where))
            else:
                block = _lists(batch[group], self._widths[group], dtype, where)
                blocks.append(block if items == tuple(range(block.shape[1])) else block[:, items])
        return blocks[0] if len(blocks) == 1 else np.hstack(blocks)


@dataclass(frozen=True)
class _Rows:
    """Where a batch starts."""

    file: str
    first: int

    def refusal(self, row: int, column: str, fault: str) -> ValueError:
        return ValueError(
            f"{self.file}, row {self.first + row}, column {quoted(column)}: the cell {fault}"
        )


def _scalars(frame: pl.DataFrame, dtype: type[pl.DataType], where: _Rows) -> Array:
    if all(own == dtype for own in frame.dtypes):
        return frame.to_numpy()
    columns = []
    for cells in frame:
        is_castable = cells.dtype.is_numeric() or cells.dtype in (pl.String, pl.Boolean, pl.Null)
        numbers = (cells if is_castable else pl.Series(_as_text(cells))).cast(dtype, strict=False)
        if len(lost := (numbers.is_null() & cells.is_not_null()).arg_true()):
            raise where.refusal(lost[0], cells.name, "is not a number; leave the column out")
        columns.append(numbers.alias(cells.name))
    return pl.DataFrame(columns).to_numpy()


def _lists(lists: pl.Series, width: int, dtype: type[pl.DataType], where: _Rows) -> Array:
    """A null list is a row of missing cells."""
    if len(odd := (_lengths(lists) != width).arg_true()):
        fault = (
            f"has {len(lists[odd[0]]):,} numbers where the first has {width:,}; mend or remove it"
        )
        raise where.refusal(odd[0], lists.name, fault)
    known = lists.drop_nulls()
    values = known.explode().cast(dtype).to_numpy().reshape(len(known), width)
    if len(known) == len(lists):
        return values
    padded = np.full((len(lists), width), np.nan, values.dtype)
    padded[lists.is_not_null().to_numpy()] = values
    return padded


def open_many(where: str) -> tuple[int, Reader]:
    """The size and the reader of the Parquet files in a folder, or that match a glob."""
    root = Path(where) if Path(where).is_dir() else Path(re.split(r"[*?[]", where)[0] + "x").parent
    found = root.rglob("*") if root == Path(where) else map(Path, glob(where, recursive=True))
    # Spark and Hive keep their own notes in files whose names start with . or _.
    paths = [
        p
        for p in found
        if p.is_file() and not any(part[0] in "._" for part in p.relative_to(root).parts)
    ]
    # Dask's part.2 comes before its part.10.
    paths.sort(key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), str(path)))
    files = [
        Stored(str(path))
        for path in paths
        if path.suffix.lower() in (".parquet", ".pq") or path.stat().st_size
    ]
    files = [
        file for file in files if file.is_parquet or file.path.suffix.lower() in (".parquet", ".pq")
    ]
    if not files:
        raise ValueError(f"{where} holds no Parquet files; other formats are read a file at a time")
    return sum(file.size for file in files), ParquetReader(where, files, root)
