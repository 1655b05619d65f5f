"""Any table as numbers in memory, with the labels and the text columns that stand beside them."""

import os
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import is_whole
from eckart.decompose import from_matrix
from eckart.files.layout.numerals import any_number_in
from eckart.files.readers.arrays import array_format
from eckart.files.table import Table
from eckart.messages import listed, quoted
from eckart.names import Names, column_names
from eckart.scatter import Moments
from eckart.sources.dense import Dense, OutputWrapper, as_array
from eckart.sources.errors import no_rows
from eckart.sources.opening import in_memory, table_block

JUDGED_CELLS = 100


@dataclass(frozen=True, eq=False)
class Origin:
    """What came with the numbers.

    Attributes:
        name: the file's name, or "".
        labels: (n,) the rows' labels, or None.
        label_name: the heading above them.
        others: the columns that are not analysed, by name; they can colour plots.
        reader_remarks: what the reader of the file skipped, a sentence each.
    """

    name: str = ""
    labels: Array | None = None
    label_name: str = ""
    others: Mapping[Hashable, Array] = field(default_factory=dict)
    reader_remarks: tuple[Any, ...] = ()


@dataclass(frozen=True, eq=False)
class Intake:
    """A table's numbers in float64, which may be the user's own memory.

    Attributes:
        headings: the names of all the columns, numbers or not, as positions count them.
        unreported: the columns left out that no reader has told the user of.
        wrap_output: puts an array with the same rows into the kind of container that the table was.
        dtype: the precision that the numbers came in, and that scores are given in.
    """

    values: Array
    columns: Names | None
    origin: Origin
    headings: Names
    unreported: Names = ()
    wrap_output: OutputWrapper = as_array
    dtype: np.dtype[Any] = FLOAT64

    @property
    def names(self) -> Names:
        return column_names(self.columns, self.values.shape[1])

    def column(self, name: Hashable) -> Array:
        if name in self.origin.others:
            return self.origin.others[name]
        return self.values[:, self.names.index(name)]

    def check_left_out(self) -> None:
        """Refuse to lose a column of numbers to a stray word in it."""
        for name in self.unreported:
            cells = self.origin.others[name]
            if not _looks_numeric(cells):
                continue
            for row, cell in enumerate(cells):
                if isinstance(cell, str) and not _reads_as_number(cell):
                    raise ValueError(
                        f"column {name!r} holds numbers, but {quoted(cell)} at row index {row}: "
                        "correct it or set it to NaN and convert the column, or leave it out"
                    )

    def without(self, names: Iterable[Hashable]) -> "Intake":
        """The same table, with these columns moved out of the numbers and in among the others."""
        moved = {name: np.array(self.column(name)) for name in names}
        if not moved:
            return self
        kept = [j for j, name in enumerate(self.names) if name not in moved]
        return replace(
            self,
            values=self.values if len(kept) == len(self.names) else self.values[:, kept],
            columns=tuple(self.names[j] for j in kept),
            origin=replace(self.origin, others={**self.origin.others, **moved}),
            unreported=tuple(name for name in self.unreported if name not in moved),
        )


def take_in(data: Any) -> tuple[Intake | Moments, Origin]:
    """The rows of any kind of data, or the summary that it is or that its file holds."""
    if isinstance(data, Moments):
        return data, Origin()
    if isinstance(data, str | os.PathLike) and array_format(os.fspath(data)) is None:
        from eckart.files.reading import read_table

        data = read_table(data)
    if isinstance(data, Table) and data.is_matrix:
        return from_matrix(data), Origin(data.name, reader_remarks=data.remarks)
    intake = _from_table(data) if isinstance(data, Table) else _from_memory(data)
    if not len(intake.values):
        raise no_rows()
    return intake, intake.origin


def find_columns(wanted: Any, headings: Names, purpose: str) -> Names:
    """The headings that `wanted` means: one or several, each by its name or else its position."""
    if wanted is None:
        return ()
    by_text = {str(name): name for name in headings}

    def find(item: Any) -> Hashable:
        if str(item) in by_text:
            return by_text[str(item)]
        if is_whole(item) and -len(headings) <= item < len(headings):
            return headings[item]
        raise ValueError(
            f"{purpose} names the column {item!r}, which is not there: "
            f"choose from {listed(headings)}"
        )

    return tuple(dict.fromkeys(map(find, one_or_many(wanted))))


def one_or_many(items: Any) -> list[Any]:
    return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)


def _from_table(table: Table) -> Intake:
    others: dict[Hashable, Array] = {
        name: np.array(cells) for name, cells in table.others.items() if name not in table.columns
    }
    labels = None if table.labels is None else np.array(table.labels)
    origin = Origin(table.name, labels, table.label_name, others, table.remarks)
    values, headings = np.asarray(table.values, FLOAT64), (*table.columns, *others)
    block = table_block(table)
    return Intake(values, table.columns, origin, headings, (), block.wrap_output, block.dtype)


def _from_memory(data: Any) -> Intake:
    headings, others = _text_columns(data)
    numeric = tuple(name for name in headings if name not in others)
    if others and not numeric:
        nothing = np.empty((len(others[headings[0]]), 0))
        block = Dense(nothing, None, numeric, data.index if hasattr(data, "iloc") else None)
    else:
        block = in_memory(data, numeric if others else None)
    values, columns, index = np.asarray(block.values, FLOAT64), block.columns, block.labels
    labels, label_name = _labels(index), str(getattr(index, "name", None) or "")
    unreported = tuple(others)
    first = others.get(headings[0]) if others else None
    if labels is None and first is not None and len(set(map(str, first))) == len(first):
        labels, label_name = first, str(headings[0])
        unreported = unreported if _looks_numeric(first) else unreported[1:]
    headings = headings or column_names(columns, values.shape[1])
    origin = Origin("", labels, label_name, others)
    return Intake(values, columns, origin, headings, unreported, block.wrap_output, block.dtype)


def _labels(index: Any) -> Array | None:
    """None for an index that only counts the rows."""
    if index is None or (getattr(index, "start", None), getattr(index, "step", None)) == (0, 1):
        return None
    return np.array(index, object if getattr(index, "dtype", FLOAT64).kind == "M" else None)


def _text_columns(data: Any) -> tuple[Names, dict[Hashable, Array]]:
    """A frame's headings, and copies of its columns that hold no numbers. Nothing for the rest."""
    if not hasattr(type(data), "columns") or hasattr(data, "dask"):
        return (), {}
    if hasattr(data, "iloc"):
        headings = tuple(data.columns.tolist())
        kinds = [dtype.kind for dtype in data.dtypes.tolist()]
        suspects = {j: data.iloc[:, j] for j, kind in enumerate(kinds) if kind not in "fiubc"}
        text = {
            headings[j]: column.to_numpy(object, copy=True, na_value=None)
            for j, column in suspects.items()
            if column.dtype != object or not _holds_numbers(column.dropna().to_numpy())
        }
        return headings, text
    import narwhals.stable.v2 as nw

    frame = nw.from_native(data, pass_through=True)
    if not isinstance(frame, nw.DataFrame | nw.LazyFrame):
        return (), {}
    schema = frame.collect_schema()
    names = [name for name, kind in schema.items() if not (kind.is_numeric() or kind == nw.Boolean)]
    frame = frame.select(names)
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    return tuple(schema), {name: np.fromiter(frame[name].to_list(), object) for name in names}


def _holds_numbers(cells: Array) -> bool:
    """Whether Python objects are numbers. Codes such as "007" are text, and stay so."""
    are_numbers = (hasattr(cell, "__float__") and not isinstance(cell, str) for cell in cells)
    return len(cells) > 0 and all(are_numbers)


def _looks_numeric(cells: Array) -> bool:
    first = [cell for cell in cells[:JUDGED_CELLS] if cell is not None]
    return 2 * sum(map(_reads_as_number, first)) > len(first)


def _reads_as_number(cell: Any) -> bool:
    number = any_number_in(cell) if isinstance(cell, str | int | float) else None
    return number is not None and number == number
