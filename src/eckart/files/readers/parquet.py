"""A table whose rows come as Arrow batches, from one Parquet or Arrow file or from many."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, groupby
from typing import Any, TypeAlias

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array
from eckart.files.layout.columns import (
    JUDGED_ROWS,
    Column,
    Kind,
    describe_numbers,
    may_be_id,
    unique_names,
)
from eckart.files.layout.roles import ColumnRoles
from eckart.files.options import option
from eckart.files.readers import arrow
from eckart.files.readers.arrow import pa
from eckart.files.readers.parquet_batches import BatchFile
from eckart.files.readers.reader import Reader, no_rows, texts
from eckart.files.remarks import Say
from eckart.files.table import Table
from eckart.files.text.streams import MOST_COLUMNS
from eckart.messages import quoted
from eckart.system.lookahead import computed_ahead

# A constant column takes next to no room, but not a whole table of them.
FREE_CELLS, MOST_CELLS_PER_BYTE = 100_000_000, 1000


@dataclass(frozen=True, slots=True)
class _Place:
    """A column's field, and its position there if the field holds lists."""

    field: str
    item: int | None = None


_RANGE_INDEX = _Place("(index)")
# Some rows, after their file and the number of the first of them there.
_Batch: TypeAlias = tuple[BatchFile, int, Any]


def _is_nested(kind: Any) -> bool:
    return pa.types.is_nested(getattr(kind, "storage_type", kind))


class BatchReader(Reader):
    """Each item of a list column is a column of its own: emb_0, emb_1, and so on."""

    def __init__(self, name: str, files: Sequence[BatchFile]) -> None:
        self.name, self._rows_read = name, 0
        self._files = [file for file in files if file.n_rows > 0]
        if not self._files or not self._files[0].fields:
            raise no_rows(name)
        self.least_rows = sum(file.n_rows for file in self._files)
        first = self._files[0]
        for file in self._files[1:]:
            if odd := {*file.fields, *file.constants} ^ {*first.fields, *first.constants}:
                raise ValueError(
                    f"{file.name} and {first.name} differ in the column {quoted(min(odd))}: "
                    "name only files that hold the same table"
                )
        self._check_size(len(first.fields))
        self.is_judged_whole = len(self._files) == 1 and self.least_rows <= JUDGED_ROWS
        self._widths: dict[str, int] = {}
        with first.damage():
            described = list(self._describe(first))
        self._check_size(len(described))
        self._places = [place for place, _ in described]
        names = unique_names([column.name for _, column in described])
        self.columns = [
            column if column.name == name else replace(column, name=name)
            for (_, column), name in zip(described, names, strict=True)
        ]

    def _check_size(self, width: int) -> None:
        size = sum(file.stored.size for file in self._files)
        if self.least_rows * width > max(FREE_CELLS, MOST_CELLS_PER_BYTE * size):
            raise ValueError(
                f"{self.name} claims over {MOST_CELLS_PER_BYTE:,} cells for each of its bytes, "
                "which real tables do not: check how it was written"
            )

    def _chunks(self, field: str, rows: int = 100_000) -> Iterator[Any]:
        for file in self._files:
            yield from (batch.column(0) for batch in file.batches([field], rows))

    def _describe(self, first: BatchFile) -> Iterator[tuple[_Place, Column]]:
        if first.range_index and all(file.range_index for file in self._files):
            name, labels = first.range_index
            cells = list(map(str, labels[:JUDGED_ROWS]))
            yield (
                _RANGE_INDEX,
                Column(name, Kind.ID, is_distinct=True, is_unnamed=not name, cells=cells),
            )
        # pandas stores its index last, and it names the rows.
        index = arrow.pandas_index(first.schema)
        floats = {field.name for field in first.schema if pa.types.is_floating(field.type)}
        # A look at a column unpacks its first page, which the pass will do again.
        plain = {field for field in floats & first.filled_fields() if not may_be_id(field)}
        scalars = [field.name for field in first.schema if not _is_nested(field.type)]
        # The first column may be one of time.
        plain -= {*index, *scalars[:1]}
        looked_at = {
            field: self._describe_field(field, head, field in index)
            for field, head in first.first_cells(
                [f for f in scalars if f not in plain], JUDGED_ROWS
            )
        }
        for field in sorted(first.fields, key=lambda field: field not in index):
            kind = first.schema.field(field).type
            if arrow.holds_lists(kind) and (width := self._width_of(field)):
                self._widths[field] = width
                for at in range(width):
                    yield _Place(field, at), Column(f"{field}_{at}", Kind.NUMBERS, group=field)
            elif _is_nested(kind):
                yield _Place(field), Column(field, Kind.TEXT)
            else:
                yield _Place(field), looked_at.get(field) or Column(field, Kind.NUMBERS)
        for field in first.constants:
            if field not in first.fields:
                yield _Place(field), Column(field, Kind.TEXT)

    def _width_of(self, field: str) -> int:
        stored = map(arrow.storage_of, self._chunks(field, 16))
        chunks = (lists for lists in stored if lists.null_count < len(lists))
        width = next((len(cell) for lists in chunks for cell in lists if cell.is_valid), 0)
        if width > MOST_COLUMNS:
            raise ValueError(f"{self.name}: a table has at most {MOST_COLUMNS:,} columns")
        return width

    def _describe_field(self, field: str, head: Any, is_index: bool) -> Column:
        kind = head.type
        if all(cells.null_count == len(cells) for cells in chain([head], self._chunks(field))):
            return Column(field, Kind.EMPTY)
        is_unnamed = not field or field.startswith("__index_level_")
        if is_index or not (arrow.holds_numbers(kind) or pa.types.is_null(kind)):
            cells = arrow.as_text(head)
            is_distinct = len(set(cells) - {""}) == len(head)
            held = Kind.ID if arrow.holds_numbers(kind) else Kind.TEXT
            return Column(field, held, is_distinct, is_unnamed, cells=cells)
        numbers = arrow.as_numbers(head)
        column = describe_numbers(field, numbers, is_unnamed)
        is_counter = column.kind is Kind.COUNTER and self._counts_on(field, float(numbers[0]))
        is_id = column.kind is Kind.ID
        return column if is_counter or is_id else Column(field, Kind.NUMBERS, cells=numbers)

    def _counts_on(self, field: str, count: float) -> bool:
        for cells in self._chunks(field):
            numbers = arrow.as_numbers(cells, FLOAT64)
            if not np.array_equal(numbers, count + np.arange(len(cells))):
                return False
            count += len(cells)
        return True

    @property
    def fraction_read(self) -> float:
        return self._rows_read / self.least_rows

    def tables(self, roles: ColumnRoles, say: Say) -> Iterator[Table]:
        places = [self._places[at] for at in roles.variables]
        fields = list({self._places[at].field: 0 for at in [*roles.variables, *roles.as_typed]})
        numeric = {place.field for place in places}
        kinds = (
            field.type for file in self._files for field in file.schema if field.name in numeric
        )
        dtype = FLOAT32 if all(map(arrow.is_single, kinds)) else FLOAT64
        width = sum(self._widths.get(field, 1) if field in numeric else 10 for field in fields)
        typed_as = {
            at: at != roles.label and self._stays_numeric(self._places[at].field)
            for at in roles.as_typed
        }

        def table(item: _Batch) -> Table:
            file, first_row, batch = item
            with file.damage():
                try:
                    values = self._values(file, batch, places, dtype)
                except arrow.BadCell as bad:
                    place = f"{file.name}, row {first_row + bad.row}, column {quoted(bad.column)}"
                    raise ValueError(f"{place}: {bad.fault}") from None
                typed = {
                    at: self._typed(item, self._places[at], is_numeric)
                    for at, is_numeric in typed_as.items()
                }
            return self.table(roles, values, typed)

        def batches() -> Iterator[_Batch]:
            for file in self._files:
                first_row = 1
                for batch in file.batches(fields, file.batch_rows(width * dtype.itemsize)):
                    yield file, first_row, batch
                    first_row += batch.num_rows

        self._rows_read = 0
        for read in computed_ahead(table, batches(), 1):
            self._rows_read += len(read.values)
            yield read

    def _stays_numeric(self, field: str) -> bool:
        """Integers with gaps among them are delivered as text, since floats would round them."""
        kinds = {file.schema.field(field).type for file in self._files if field in file.fields}
        if len(kinds) != 1 or not arrow.is_plain(*kinds):
            return False
        return pa.types.is_floating(*kinds) or not any(c.null_count for c in self._chunks(field))

    def _typed(self, item: _Batch, place: _Place, is_numeric: bool) -> Array:
        (file, first_row, batch), field = item, place.field
        if place is _RANGE_INDEX and file.range_index:
            return texts(file.range_index[1][first_row - 1 :][: batch.num_rows])
        if field not in file.fields:
            return np.full(batch.num_rows, file.constants[field], object)
        if place.item is not None:
            return arrow.list_block(batch, field, self._widths[field], FLOAT64)[:, place.item]
        return (arrow.as_numbers if is_numeric else arrow.as_text)(batch.column(field))

    def _values(
        self, file: BatchFile, batch: Any, places: Sequence[_Place], dtype: np.dtype[Any]
    ) -> Array:
        blocks = [] if places else [np.empty((batch.num_rows, 0))]
        for group, run in groupby(places, lambda place: place.item is not None and (place.field,)):
            chosen = list(run)
            if group:
                block = arrow.list_block(batch, group[0], self._widths[group[0]], dtype)
                items = [place.item or 0 for place in chosen]
                blocks.append(block if items == list(range(block.shape[1])) else block[:, items])
            elif folders := {place.field for place in chosen}.difference(file.fields):
                raise arrow.BadCell(
                    0, min(folders), "it is not among the file's own columns; leave it out"
                )
            else:
                blocks.append(arrow.block(batch.select([place.field for place in chosen]), dtype))
        values = blocks[0] if len(blocks) == 1 else np.hstack(blocks)
        if np.isinf(values).any():
            row, at = np.argwhere(np.isinf(values))[0]
            raise arrow.BadCell(
                row, places[at].field, f"it is infinite; make it null, or use {option('exclude')}"
            )
        return values
