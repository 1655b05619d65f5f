"""Rows that are units in periods, such as regions in years."""

import re
from collections.abc import Hashable
from dataclasses import replace
from itertools import count
from typing import Any, NamedTuple, Self

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import JUDGED_ROWS, numbers_in
from eckart.files.layout.numerals import typed_texts
from eckart.labels import RowLabels
from eckart.messages import Remark, argument, at_row, quoted
from eckart.names import find_columns
from eckart.sources.tables import Rows

NO_NAMES = frozenset(["", "None", "nan", "NaT", "<NA>"])
# A table of units by periods is offered where at least this share of its cells is filled.
LEAST_FILLED = 0.05
REPEATED = (
    "These have more than one row, and each row is ranked: {names}. Remove the repeats to get a "
    "table by periods."
)


class Levels(NamedTuple):
    """The names of a column's distinct cells, and each row's place among them."""

    names: tuple[str, ...]
    codes: Array

    @classmethod
    def of(cls, cells: Any) -> Self:
        """Numbers and dates in ascending order, and text as it first appears."""
        cells = np.asarray(cells)
        if cells.dtype.kind not in "OUS":
            distinct = np.unique(cells)
            names = map(_level_name, RowLabels.of(distinct).texts)
            return cls(tuple(names), np.searchsorted(distinct, cells))
        first, places = dict[Any, int](), dict[str, int]()
        first_rows = np.fromiter(
            map(first.setdefault, cells.tolist(), count()), np.intp, len(cells)
        )
        codes = np.empty(len(cells), np.intp)
        texts = (_level_name(str(cell)) for cell in first)
        codes[list(first.values())] = [places.setdefault(text, len(places)) for text in texts]
        return cls(tuple(places), codes[first_rows])

    @classmethod
    def of_periods(cls, cells: Any) -> Self:
        """In order of time: text goes by the numbers in it, years first, or else as it comes."""
        names, codes = cls.of(cells)
        if np.asarray(cells).dtype.kind not in "OUS":
            return cls(names, codes)
        order = sorted(range(len(names)), key=lambda i: _numbers_in(names[i]))
        return cls(tuple(names[i] for i in order), np.argsort(order)[codes])

    def rows(self) -> list[Array]:
        """The positions of each level's rows."""
        ends = np.bincount(self.codes, minlength=len(self.names)).cumsum()
        return np.split(np.argsort(self.codes, kind="stable"), ends[:-1])


class Panel(NamedTuple):
    """u units by t periods, from the best in the last period down. A cell without a row is NaN.

    Attributes:
        rank, score: (u, t).
        rows: (u, t) each cell's position among the ranked rows, or -1.
        heading: what the units are called.
    """

    units: list[str]
    periods: tuple[str, ...]
    rank: Array
    score: Array
    rows: Array
    heading: str

    @property
    def gains(self) -> Array:
        """(u,) the places that each unit rose by from the first period to the last."""
        return self.rank[:, 0] - self.rank[:, -1]


def panel_of(labels: RowLabels, within: str, rank: Array, score: Array) -> Panel | None:
    """None unless the other labels name each row of a period once."""
    periods, units = Levels.of_periods(column_of(labels, within)), labels_without(labels, within)
    if units is None or (found := unit_levels(units, periods)) is None:
        return None
    rows = np.full((len(found.names), len(periods.names)), -1)
    rows[found.codes, periods.codes] = np.arange(len(labels))
    ranks, scores = (np.append(values, np.nan)[rows] for values in (rank, score))
    order = np.lexsort(ranks.T)
    names = [found.names[i] for i in order]
    return Panel(names, periods.names, ranks[order], scores[order], rows[order], units.heading)


def unit_levels(units: RowLabels, periods: Levels) -> Levels | None:
    """The units that these labels name, if they recur in the periods, but never within one."""
    found = Levels.of(units.columns[0] if len(units.columns) == 1 else units.texts)
    n_rows, n_units, n_periods = len(units), len(found.names), len(periods.names)
    recur = n_units < n_rows or n_periods == 1
    if not recur or n_rows < LEAST_FILLED * n_units * n_periods:
        return None
    return found if np.bincount(found.codes * n_periods + periods.codes).max() == 1 else None


def with_periods(table: Rows, within: Any) -> tuple[Rows, str, Levels, Levels | None]:
    """The table with its periods as its last row labels, their heading, and the periods and units.

    `within` is a column's name or position, or a value for each row.
    """
    labels = table.origin.row_labels
    if np.ndim(within):
        heading = str(getattr(within, "name", None) or "period")
        cells = np.array(table.aligned(within, "within"))
        if cells.shape != (table.block.n_rows,):
            raise ValueError(
                f"{argument('within')} has {len(cells):,} values for {table.block.n_rows:,} rows: "
                "give one for each row, or the name of a column"
            )
    else:
        beside = tuple(name for name in labels.headings if name) if labels else ()
        (name,) = find_columns([within], (*table.headings, *beside), "within")
        table = table.without([name]) if name in table.names else table
        heading, cells = str(name), np.array(period_cells(table, name))
    periods = Levels.of_periods(cells)
    for code in (code for code, name in enumerate(periods.names) if name.strip() in NO_NAMES):
        raise ValueError(
            f"{quoted(heading)} is empty {at_row(int(np.argmax(periods.codes == code)))}: "
            "every row needs a period to be ranked in"
        )
    if len(periods.names) == len(cells) > 1:
        raise ValueError(
            f"no two rows share a value of {quoted(heading)}, so each would rank first: "
            f"leave out {argument('within')}, or name the column of the years"
        )
    if cells.dtype.kind == "f" and (cells == cells.round()).all():
        cells = cells.astype(np.int64)
    own = labels and labels_without(labels, heading)
    others = (RowLabels.of(c, str(n)) for n, c in table.origin.others.items() if str(n) != heading)
    candidates = [*_without_counter(own), own, *others] if own else list(others)
    found = ((names, units) for names in candidates if (units := unit_levels(names, periods)))
    names, levels = next(found, (None, None))
    names = names or next((c for c in candidates if _few_repeats(c, periods).size), own)
    columns, headings = (names.columns, names.headings) if names else ((), ())
    labels = RowLabels(columns=(*columns, cells), headings=(*headings, heading))
    unreported = tuple(name for name in table.unreported if str(name) not in labels.headings)
    origin = replace(table.origin, row_labels=labels)
    return replace(table, origin=origin, unreported=unreported), heading, periods, levels


def _without_counter(labels: RowLabels) -> list[RowLabels]:
    """The labels after a first that counts the rows, as each period may do in its own order."""
    if len(labels.columns) < 2:
        return []
    steps = np.diff(numbers_in(typed_texts(np.asarray(labels.columns[0][:JUDGED_ROWS]).tolist())))
    rest = RowLabels(columns=labels.columns[1:], headings=labels.headings[1:])
    return [rest] if 2 * np.count_nonzero(steps == 1) > len(steps) else []


def repeat_remarks(labels: RowLabels, within: str, periods: Levels) -> list[Remark]:
    """On the rows that keep a table from being a panel, if they are few enough to be slips."""
    units = labels_without(labels, within)
    if units is None or not (rows := _few_repeats(units, periods)).size:
        return []
    return [Remark("rows-repeated", REPEATED, names=tuple(labels[rows[:100]].texts))]


def _few_repeats(units: RowLabels, periods: Levels) -> Array:
    """The rows whose unit has an earlier row in the same period. None if a tenth or more do."""
    found = Levels.of(units.columns[0] if len(units.columns) == 1 else units.texts)
    first = np.unique(found.codes * len(periods.names) + periods.codes, return_index=True)[1]
    rows = np.delete(np.arange(len(units)), first)
    recur = len(found.names) < len(first)
    return rows if recur and 10 * len(rows) < len(units) else rows[:0]


def period_cells(table: Rows, name: Hashable) -> Any:
    """A column by its name, wherever it stands. None if the table lacks it."""
    for heading in (*table.origin.others, *table.names):
        if str(heading) == str(name):
            return table.column(heading)
    labels = table.origin.row_labels
    return column_of(labels, str(name)) if labels and str(name) in labels.headings else None


def column_of(labels: RowLabels, heading: str) -> Any:
    return labels.columns[labels.headings.index(heading)]


def labels_without(labels: RowLabels, heading: str) -> RowLabels | None:
    kept = [j for j, name in enumerate(labels.headings) if name != heading]
    columns, headings = (tuple(part[j] for j in kept) for part in (labels.columns, labels.headings))
    return RowLabels(columns=columns, headings=headings) if kept else None


def _level_name(text: str) -> str:
    """A missing cell makes a year a float, and a frame's dates come with a time of day."""
    return text.removesuffix(".0").removesuffix(" 00:00:00")


def _numbers_in(text: str) -> list[int]:
    runs = sorted(re.findall(r"\d{1,9}", text), key=lambda digits: len(digits) != 4)
    return [int(digits) for digits in runs]
