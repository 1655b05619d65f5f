"""What every format's reader offers, and the reader of columns that are already in memory."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import JUDGED_ROWS, Column, Kind, describe_numbers, unique_names
from eckart.files.layout.numerals import typed_texts
from eckart.files.layout.roles import ColumnRoles
from eckart.files.remarks import Say, say_nothing
from eckart.files.table import Table
from eckart.messages import for_caller, quoted
from eckart.system.memory import require_memory


class Reader(ABC):
    """A table in some format.

    Attributes:
        name: the file's name, for messages.
        columns: every column, whatever it holds.
        least_rows: a number of rows that it surely has.
        is_judged_whole: whether the `cells` of its columns are all that they have.
        is_triangle: whether its rows had the lengths of a triangle, so that it must be a matrix.
        text_rows: the rows of words that were set aside for transposing, by their first cell.
        descriptions, value_labels: see `Table`.
    """

    name: str
    columns: Sequence[Column]
    least_rows: int
    is_judged_whole: bool
    is_triangle = False
    text_rows: Mapping[str, Sequence[str]] = {}
    descriptions: Mapping[str, str] = {}
    value_labels: Mapping[str, Mapping[Any, str]] = {}

    @abstractmethod
    def tables(self, roles: ColumnRoles, say: Say) -> Iterator[Table]:
        """One pass over the rows. The tables do not yet name their variables."""

    def head(self, roles: ColumnRoles, count: int) -> Table:
        """Up to `count` of the first rows."""
        first = gathered(self.name, islice(self.tables(roles, say_nothing), 1))
        return picked(first, slice(count))

    @property
    def fraction_read(self) -> float:
        return 1.0

    def table(self, roles: ColumnRoles, values: Array, typed: Mapping[int, Array]) -> Table:
        """Some rows, from their `values` and the columns of `roles.as_typed`."""
        headings = {at: self.columns[at].name for at in roles.as_typed}
        others = {headings[at]: typed[at] for at in roles.others}
        labels, label_name = None, ""
        if roles.label is not None:
            if self.columns[roles.label].is_unnamed:
                headings[roles.label] = ""
            labels, label_name = typed[roles.label], headings[roles.label]
        keys = tuple(headings[at] for at in roles.keys)
        return Table(values, (), labels, label_name, others, label_columns=keys)


def texts(cells: Sequence[object]) -> Array:
    return np.array(typed_texts(cells), object)


def joined(tables: Sequence[Table]) -> Table:
    first = tables[0]
    if len(tables) == 1:
        return first
    labels = [table.labels for table in tables if table.labels is not None]
    lost = [table.lost for table in tables if table.lost is not None]
    return replace(
        first,
        lost=np.concatenate(lost) if lost else None,
        values=np.concatenate([table.values for table in tables]),
        labels=np.concatenate(labels) if labels else None,
        others={name: np.concatenate([t.others[name] for t in tables]) for name in first.others},
    )


def picked(table: Table, rows: slice | Array) -> Table:
    labels = None if table.labels is None else table.labels[rows]
    others = {name: cells[rows] for name, cells in table.others.items()}
    return replace(table, values=table.values[rows], labels=labels, others=others)


def gathered(name: str, tables: Iterable[Table]) -> Table:
    """All the tables as one, if memory can hold them twice over, as joining them needs."""
    kept, size = [], 0
    for table in tables:
        kept.append(table)
        require_room(name, size := size + table.values.nbytes)
    if not kept:
        raise no_rows(name)
    return joined(kept)


def require_room(name: str, size: int) -> None:
    streaming = for_caller(python="eckart.pca", command="`eckart fit`")
    way_out = f"choose fewer columns, or give the file to {streaming}, which reads it in batches"
    require_memory(size, f"holding {name} whole", way_out)


def no_rows(name: str) -> ValueError:
    return ValueError(f"{name} has no rows of numbers: check that it is the right file")


class ArrayReader(Reader):
    """Columns in memory: arrays of numbers, or of objects, which are text."""

    def __init__(self, name: str, headings: Sequence[str], arrays: Sequence[Array]) -> None:
        self.name, self._arrays, self.least_rows = name, arrays, len(arrays[0])
        self.is_judged_whole = self.least_rows <= JUDGED_ROWS
        names = unique_names([heading or "(unnamed)" for heading in headings])
        named = zip(names, headings, arrays, strict=True)
        self.columns = [_describe(name, array, not heading) for name, heading, array in named]

    def tables(self, roles: ColumnRoles, say: Say) -> Iterator[Table]:
        for at in roles.variables:
            if self._arrays[at].dtype == object or np.isinf(self._arrays[at]).any():
                raise ValueError(
                    f"{self.name}: column {quoted(self.columns[at].name)} holds text or an "
                    "infinite number; recode it, or leave it out"
                )
        values = np.array([self._arrays[at] for at in roles.variables], float)
        values = values.reshape(len(roles.variables), self.least_rows).T
        yield self.table(
            roles, values, {at: texts(self._arrays[at].tolist()) for at in roles.as_typed}
        )


def _describe(name: str, array: Array, is_unnamed: bool) -> Column:
    if array.dtype != object:
        return describe_numbers(name, array, is_unnamed)
    head = texts(array[:JUDGED_ROWS].tolist())
    kind = Kind.TEXT if any(head) or any(texts(array.tolist())) else Kind.EMPTY
    return Column(name, kind, len(set(head) - {""}) == len(head), is_unnamed, cells=head)
