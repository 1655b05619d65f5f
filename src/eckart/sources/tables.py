"""The one way in for a method that needs all of a table's rows in memory: `open_rows`."""

import os
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_missing, row_weights
from eckart.device_arrays import fetched
from eckart.files.layout.numerals import any_number_in
from eckart.files.options import ReadOptions
from eckart.files.table import Table
from eckart.labels import RowLabels, aligned, is_labelled, naming
from eckart.messages import Remark, argument, at_row, listed, log, quoted
from eckart.names import Names, column_names, find_columns, one_or_many, positions_of
from eckart.remarks import named, remark
from eckart.scatter import Moments
from eckart.sources.containers import as_frame, is_paths, table_block
from eckart.sources.dense import Dense
from eckart.sources.errors import no_rows, no_rows_to_weigh
from eckart.sources.frames import row_labels, text_columns
from eckart.sources.matrices import matrix_moments
from eckart.sources.opening import in_memory, open_source
from eckart.sources.selection import Selection, select_rows
from eckart.sources.source import Source

JUDGED_CELLS = 100


@dataclass(frozen=True, eq=False)
class Origin:
    """What came with the numbers.

    Attributes:
        name: the file's name, or "".
        row_labels: None if the rows have no labels, or only count from 0.
        others: the columns that are not analysed, by name; they can colour plots.
        reader_remarks: what the reader of the file skipped, a sentence each.
        descriptions, value_labels: see `Table`.
        meta: those of the others that came from a sample sheet.
    """

    name: str = ""
    row_labels: RowLabels | None = None
    others: Mapping[Hashable, Array] = field(default_factory=dict)
    reader_remarks: tuple[Any, ...] = ()
    meta: Names = ()
    descriptions: Mapping[Any, str] = field(default_factory=dict)
    value_labels: Mapping[Any, Mapping[Any, str]] = field(default_factory=dict)

    @cached_property
    def labels(self) -> Array | None:
        """(n,) each row's label, with dates as objects that print as such."""
        if self.row_labels is None:
            return None
        labels = self.row_labels.array
        return labels.astype("M8[us]").astype(object) if labels.dtype.kind == "M" else labels

    @property
    def label_name(self) -> str:
        return "" if self.row_labels is None else self.row_labels.heading


@dataclass(frozen=True, eq=False)
class Rows:
    """A table in memory.

    Attributes:
        block: the numbers of all the rows, in their own type. It may be the user's own memory.
        given_headings: the `headings`, or nothing where they are the block's `names`.
        unreported: the columns left out that no reader has told the user of.
        dtype: the precision that the numbers came in, and that scores are given in.
        weights: (n,) or None.
        sheet_remarks: the rows that a sample sheet lacked, or had in excess.
        advice: what to do about a missing cell, for a method that lacks choices of `missing`.
    """

    block: Dense
    origin: Origin
    given_headings: Names
    dtype: np.dtype[Any]
    unreported: Names = ()
    weights: Array | None = None
    missing: str = "refuse"
    sheet_remarks: tuple[Remark, ...] = ()
    advice: str = ""

    @cached_property
    def values(self) -> Array:
        """(n, p) in float64."""
        return np.asarray(self.block.values, FLOAT64)

    @property
    def columns(self) -> Names | None:
        return self.block.columns

    @property
    def names(self) -> Names:
        return column_names(self.columns, self.block.n_columns)

    @property
    def headings(self) -> Names:
        """The names of all the columns, numbers or not, as positions count them."""
        # Naming the columns of a wide array takes longer than a small fit, so it waits until here.
        return self.given_headings or self.names

    @cached_property
    def selection(self) -> Selection:
        """Which rows take part. The cells are checked when this is first asked for."""
        self._check_left_out()
        return select_rows(self.block, self.weights, self.missing, self.advice)

    @cached_property
    def fitted(self) -> Dense:
        """The rows that take part, with their weights."""
        return self.selection.of(self.block)

    @property
    def remarks(self) -> tuple[Remark, ...]:
        """What was left out, and what was done about missing cells."""
        remarks = [remark("text-left-out", self.unreported)] if self.unreported else []
        selection = self.selection
        if selection.n_missing:
            where = named(self.names, selection.missing_cells)
            if selection.n_dropped:
                remarks.append(remark("rows-dropped", where, selection.n_dropped))
            else:
                remarks.append(remark("cells-fitted", where, selection.n_missing))
        return (*remarks, *self.sheet_remarks)

    def column(self, name: Hashable) -> Array:
        """A column by its heading, whether it is among the numbers or beside them."""
        if name in self.origin.others:
            return self.origin.others[name]
        return np.asarray(self.block.values[:, self.names.index(name)], FLOAT64)

    def aligned(self, values: Any, name: str) -> Any:
        """The argument `name`, with a value for each row, in their order: see `labels.aligned`."""
        own = self.block.labels
        # Rows that a first column of text names are matched by it, unless the Series only counts.
        by_column = naming(own) is None and is_labelled(values) and values.index.dtype.kind == "O"
        return aligned(values, self.origin.row_labels if by_column else own, name)

    def with_values(self, values: Array, columns: Names | None) -> "Rows":
        """The same rows with other numbers."""
        block = Dense(values, None, columns, self.block.labels, self.block.wrap_output)
        headings = self.given_headings if columns == self.columns else self.headings
        return replace(self, block=block, given_headings=headings)

    def without(self, names: Iterable[Hashable]) -> "Rows":
        """The same table, with these columns moved out of the numbers and in among the others."""
        moved = {name: np.array(self.column(name)) for name in names}
        if not moved:
            return self
        kept = [j for j, name in enumerate(self.names) if name not in moved]
        values = self.block.values if len(kept) == len(self.names) else self.block.values[:, kept]
        return replace(
            self.with_values(values, tuple(self.names[j] for j in kept)),
            origin=replace(self.origin, others={**self.origin.others, **moved}),
            unreported=tuple(name for name in self.unreported if name not in moved),
        )

    def with_meta(self, meta: Any) -> "Rows":
        """With the columns of a sample sheet among the others: see `meta.joined_sheet`."""
        from eckart.sources.meta import joined_sheet

        origin = self.origin
        sheet, remarks = joined_sheet(meta, origin.row_labels, self.block.n_rows, self.headings)
        origin = replace(origin, others={**origin.others, **sheet}, meta=(*origin.meta, *sheet))
        headings = (*self.headings, *sheet)
        return replace(self, origin=origin, given_headings=headings, sheet_remarks=remarks)

    def weighed(self, weights: Any) -> "Rows":
        """With a copy of these weights, which are numbers, a Series, or the name of a column."""
        if weights is None:
            return self
        if not isinstance(weights, str):
            weights = self.aligned(weights, "weights")
            return replace(self, weights=row_weights(weights, self.block.n_rows))
        rows, cells, name = self.role(weights, "weights")
        if cells.dtype.kind not in "fiu":
            raise ValueError(
                f"{argument('weights')} names the column {name!r}, which holds no numbers"
            )
        return rows.weighed(cells)

    def role(self, given: Any, name: str) -> tuple["Rows", Array, Hashable]:
        """The argument `name`, which gives a value for each row or names the column that has them.

        Returns:
            The table, with such a column no longer among its numbers; the values; their heading.
        """
        if isinstance(given, str):
            (heading,) = find_columns(given, self.headings, name)
            return self.without([heading]), self.column(heading), heading
        values = self.aligned(fetched(given), name)
        heading = getattr(values, "name", None) or name
        cells = values.to_numpy(na_value=np.nan) if hasattr(values, "iloc") else np.asarray(values)
        if cells.ndim != 1 and cells.shape[1:] != (1,):
            raise ValueError(
                f"{argument(name)} needs one value for each row, not shape {cells.shape}"
            )
        if len(cells) != self.block.n_rows:
            raise ValueError(
                f"{argument(name)} has {len(cells):,} values for {self.block.n_rows:,} rows"
            )
        return self, cells.ravel(), heading

    def _check_left_out(self) -> None:
        """Refuse to lose a column of numbers to a stray word in it."""
        for name in self.unreported:
            cells = self.origin.others[name]
            if not _looks_numeric(cells):
                continue
            for row, cell in enumerate(cells):
                if isinstance(cell, str) and not _reads_as_number(cell):
                    raise ValueError(
                        f"column {name!r} holds numbers, but {quoted(cell)} {at_row(row)}: "
                        "correct it or set it to NaN and convert the column, or leave it out"
                    )


def open_rows(
    data: Any,
    *,
    weights: Any = None,
    missing: str = "refuse",
    interpret: bool = False,
    columns: Any = None,
    meta: Any = None,
    keep: Sequence[str] = (),
    advice: str = "",
) -> Rows:
    """The rows of any kind of data.

    Args:
        interpret: choose a frame's variables as a file's are chosen, and give them in float64.
            Otherwise every column of a frame must hold numbers, which keep their type.
        columns: the variables, by name or position, in place of those that the rules would choose.
        meta: a sample sheet, as a frame or a file's path. AnnData's `obs` is one.
        keep: columns that have a role of their own, so that a file need have no others.
        advice: see `Rows`.
    """
    rows = open_rows_or_matrix(
        data,
        weights=weights,
        missing=missing,
        interpret=interpret,
        columns=columns,
        meta=meta,
        keep=keep,
    )[0]
    if isinstance(rows, Moments):
        raise ValueError("this needs the rows themselves, not a summary or a matrix of them")
    return replace(rows, advice=advice) if advice else rows


def open_rows_or_matrix(
    data: Any,
    *,
    weights: Any = None,
    missing: str = "refuse",
    interpret: bool = False,
    columns: Any = None,
    meta: Any = None,
    keep: Sequence[str] = (),
) -> tuple[Rows | Moments, Origin]:
    """As `open_rows`, for a method that also takes a summary, or a file that holds a matrix."""
    check_missing(missing)
    if isinstance(data, str | os.PathLike) or is_paths(data):
        data, columns = _opened(data, columns, weights, keep if meta is None else ())
    if isinstance(data, Moments):
        summary, origin = data, Origin()
    else:
        rows = _from_any(data, interpret, chosen=columns is not None)
        if not rows.block.n_rows:
            raise no_rows()
        if not rows.block.is_matrix:
            rows = rows if meta is None else rows.with_meta(meta)
            rows = rows if columns is None else _with_variables(rows, columns)
            if interpret and rows.block.values.dtype != FLOAT64:
                rows = rows.with_values(rows.values, rows.columns)
            rows = replace(rows, missing=missing).weighed(weights)
            return rows, rows.origin
        summary = matrix_moments(rows.block, None, None, None)
        origin = Origin(rows.origin.name, reader_remarks=rows.origin.reader_remarks)
    if columns is not None:
        names = column_names(summary.columns, len(summary.mean))
        summary = summary.select([names.index(n) for n in find_columns(columns, names, "columns")])
    if weights is not None:
        raise no_rows_to_weigh()
    if meta is not None:
        raise ValueError(f"{argument('meta')} is joined to rows, and a matrix has none")
    return summary, origin


def including(columns: Any, name: Any) -> Any:
    """A choice of columns with one more, if `name` is a name. None leaves it to the reader."""
    if columns is None or not isinstance(name, str):
        return columns
    return f"{columns},{name}" if isinstance(columns, str) else [*one_or_many(columns), name]


def _opened(path: Any, columns: Any, weights: Any, keep: Sequence[str]) -> tuple[Any, Any]:
    """A file's table, and the `columns` that are yet to be chosen from it."""
    from eckart.files.cells.limits import refuse_many_cells
    from eckart.files.formats import format_of
    from eckart.files.reading import read_file
    from eckart.files.stored import rereadable

    stored = rereadable(path)
    if format_of(stored).gives_source:
        # Left to its source, a bare matrix keeps its columns nameless.
        source = open_source(stored)
        if "layer" in format_of(stored).options:
            refuse_many_cells(stored, source)
        return source, columns
    if columns is None or not all(isinstance(name, str) for name in one_or_many(columns)):
        return read_file(stored, ReadOptions(keep=keep)), columns
    return read_file(stored, ReadOptions(columns=including(columns, weights), keep=keep)), None


def _with_variables(rows: Rows, columns: Any) -> Rows:
    """These columns as the numbers, in this order, and the rest beside them."""
    chosen = find_columns(columns, rows.headings, "columns")
    if text := [name for name in chosen if name not in rows.names]:
        raise ValueError(f"{argument('columns')} names {listed(text)}, which hold no numbers")
    rows = rows.without(name for name in rows.names if name not in chosen)
    if chosen != rows.names:
        rows = rows.with_values(rows.block.values[:, positions_of(chosen, rows.names)], chosen)
    return replace(rows, unreported=())


def _from_any(data: Any, interpret: bool, chosen: bool) -> Rows:
    if isinstance(data, Rows):
        return data
    if isinstance(data, Table):
        return _from_table(data)
    frame = as_frame(data) if interpret or chosen else None
    return _from_memory(data, interpret or chosen) if frame is None else _from_frame(frame, chosen)


def _from_table(table: Table) -> Rows:
    others: dict[Hashable, Array] = {
        name: np.array(cells) for name, cells in table.others.items() if name not in table.columns
    }
    block = table_block(table)
    origin = Origin(
        table.name, block.labels and block.labels.copy(), others, table.remarks, table.meta
    )
    origin = replace(origin, descriptions=table.descriptions, value_labels=table.value_labels)
    return Rows(block, origin, (*table.columns, *others), block.dtype)


def _from_frame(frame: Any, chosen: bool) -> Rows:
    """A frame's variables and labels, by the rules for a file, unless the caller has `chosen`."""
    from eckart.files.in_memory import judge_columns

    headings, others = text_columns(frame)
    numeric = tuple(name for name in headings if name not in others)
    if others and not numeric:
        block = Dense(np.empty((len(others[headings[0]]), 0)), None, numeric, row_labels(frame))
    else:
        block = in_memory(frame, numeric if others else None)
    if not block.n_rows:
        raise no_rows()
    if block.n_columns != len(numeric):
        # A column of vectors has become many, which the rules for a table's columns do not suit.
        return Rows(block, Origin("", naming(block.labels), others), (), block.dtype, tuple(others))
    found = judge_columns(headings, block.values, others, naming(block.labels), labels_only=chosen)
    for each in found.remarks:
        log(each)
    if found.matrix is not None:
        return _from_table(replace(found.matrix, name="", remarks=found.remarks))
    labels = found.row_labels and found.row_labels.copy()
    naming_rows = () if labels is None else labels.headings
    unreported = tuple(
        name for name in others if str(name) not in naming_rows or _looks_numeric(others[name])
    )
    origin = Origin("", labels, others, found.remarks)
    return Rows(block, origin, headings, block.dtype, unreported).without(found.left_out)


def _from_memory(data: Any, interpret: bool) -> Rows:
    if hasattr(type(data), "obs_names"):
        data = open_source(data)
    obs = data.others if interpret and isinstance(data, Source) else {}
    block = in_memory(data)
    sheet: Any = {
        f"{n} (meta)" if n in (block.columns or ()) else n: cells for n, cells in obs.items()
    }
    headings = (*column_names(block.columns, block.n_columns), *sheet) if sheet else ()
    labels = naming(block.labels)
    origin = Origin("", labels and labels.copy(), sheet, meta=tuple(sheet))
    return Rows(block, origin, headings, block.dtype)


def _looks_numeric(cells: Array) -> bool:
    first = [cell for cell in cells[:JUDGED_CELLS] if cell is not None]
    return 2 * sum(map(_reads_as_number, first)) > len(first)


def _reads_as_number(cell: Any) -> bool:
    number = any_number_in(cell) if isinstance(cell, str | int | float) else None
    return number is not None and number == number
