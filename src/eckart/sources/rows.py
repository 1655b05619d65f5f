"""A table in memory: its numbers, what came with them, and the rows that take part."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import row_weights
from eckart.device_arrays import fetched
from eckart.files.layout.numerals import any_number_in
from eckart.labels import RowLabels, aligned, is_labelled, naming
from eckart.messages import Remark, argument, at_row, quoted
from eckart.names import Names, column_names, find_columns
from eckart.remarks import named, remark
from eckart.sources.dense import Dense
from eckart.sources.selection import Selection, select_rows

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
        if selection.empty.size:
            remarks.append(remark("empty-rows", count=len(selection.empty)))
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
            if not looks_numeric(cells):
                continue
            for row, cell in enumerate(cells):
                if isinstance(cell, str) and not _reads_as_number(cell):
                    raise ValueError(
                        f"column {name!r} holds numbers, but {quoted(cell)} {at_row(row)}: "
                        "correct it or set it to NaN and convert the column, or leave it out"
                    )


def looks_numeric(cells: Array) -> bool:
    first = [cell for cell in cells[:JUDGED_CELLS] if cell is not None]
    return 2 * sum(map(_reads_as_number, first)) > len(first)


def _reads_as_number(cell: Any) -> bool:
    number = any_number_in(cell) if isinstance(cell, str | int | float) else None
    return number is not None and number == number
