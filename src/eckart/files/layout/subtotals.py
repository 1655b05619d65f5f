"""Rows among the data that are no data, though they hold numbers: subtotals and further headers."""

import re
from collections import deque
from collections.abc import Sequence
from itertools import islice

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import is_year
from eckart.files.layout.numerals import NUMBER, any_number_in, kind_of
from eckart.files.table import Table

_TOTAL = re.compile(r"\b(([Ss]ub)?[Tt]otals?|(SUB)?TOTALS?|Sum|Summe|Ergebnis)\b|[小合总]计|汇总")
# Every match holds one of these, which are far quicker to look for.
TOTAL_PARTS = ["otal", "OTAL", "Sum", "Ergebnis", "计", "汇总"]
_MOST_DOUBTS = 100
_MOST_GROUPS = 100


class Subtotals:
    """Finds the rows that are labelled as totals, and are the sum of one or more groups above.

    Attributes:
        found: the labels of those rows.
        doubtful: the labels that were no such sum when they first came, and so are categories.
    """

    def __init__(self) -> None:
        self.found: list[str] = []
        self.doubtful: list[str] = []
        self._sums_at_starts: deque[Array | float] = deque([0.0], _MOST_GROUPS)

    def among(self, table: Table, sums: Array) -> list[int]:
        """Their places in a table, given the sums of the rows of data before it."""
        places, start = [], 0
        for at, label in sorted(_labelled_as_totals(table).items()):
            if label in self.doubtful or len(self.doubtful) == _MOST_DOUBTS:
                continue
            sums, start = sums + np.nansum(table.values[start:at], axis=0), at + 1
            if self.confirms(table.values[at], sums):
                places.append(at)
                self.found.append(label)
            else:
                sums = sums + np.nan_to_num(table.values[at])
                if label not in self.found:
                    self.doubtful.append(label)
            self._sums_at_starts.append(sums)
        return places

    @np.errstate(all="ignore")
    def confirms(self, row: Array, sums: Array) -> bool:
        """Rates do not add up, so most of the columns are enough."""
        known = int(np.count_nonzero(np.nan_to_num(row)))
        return known > 0 and any(
            2 * np.count_nonzero(np.abs((sums - before) / row - 1) <= 1e-3) > known
            for before in reversed(self._sums_at_starts)
        )


class NumericHeader:
    """A header of years or wavelengths, whose like among the rows would pass for data."""

    def __init__(self, corner: str, headings: Sequence[str]) -> None:
        self._corner = corner
        self._columns = [at for at, name in enumerate(headings) if kind_of(name) == NUMBER]
        self._numbers = np.array([any_number_in(headings[at]) for at in self._columns], float)

    @np.errstate(all="ignore")
    def find_another(self, table: Table) -> Array | None:
        """The first row that is this header again, or that of another table."""
        if len(self._columns) < 2:
            return None
        texts, numbers = _text_columns(table), self._numbers
        has_corner = texts[0] == self._corner if texts else np.zeros(len(table.values), bool)
        reach = 100 if all(map(is_year, numbers)) else 0
        is_near = np.abs(table.values[:, self._columns[0]] - numbers[0]) <= reach
        rows = np.flatnonzero(has_corner | is_near)
        values, has_corner = table.values[rows][:, self._columns], has_corner[rows]
        steps, shifts = np.diff(values), values - numbers
        n_steps = np.count_nonzero(~np.isnan(steps), axis=1)

        is_monotonic = np.abs(np.nansum(np.sign(steps), axis=1)) == np.maximum(n_steps, 1)
        is_header = is_monotonic & has_corner & bool(self._corner)
        if reach:
            is_in_step = np.fmin.reduce(shifts, axis=1) == np.fmax.reduce(shifts, axis=1)
            are_years = ~((values % 1 > 0) | (np.abs(shifts) > reach)).any(axis=1)
            is_alike = is_near[rows] & are_years & is_monotonic & (is_in_step | has_corner)
            # Among figures of about 2,000, some will look like years by chance, above all pairs.
            share = is_alike.sum() / is_near.sum()
            is_header |= is_alike & (share >= np.where(n_steps > 1, 0.1, 1))
        if len(numbers) >= 20 or (len(numbers) > 2 and np.all(numbers > 100)):
            is_header |= ~shifts.any(axis=1)
        return next(iter(values[is_header]), None)


def _labelled_as_totals(table: Table) -> dict[int, str]:
    labelled: dict[int, str] = {}
    for column in _text_columns(table):
        labels = column.tolist()
        text = "".join(labels)
        if any(part in text for part in TOTAL_PARTS):
            totals = set(filter(_TOTAL.search, set(labels)))
            labelled |= {at: label for at, label in enumerate(labels) if label in totals}
    return labelled


def _text_columns(table: Table) -> list[Array]:
    """The first few columns that are no variables."""
    labels = [] if table.labels is None else [table.labels]
    return [*labels, *islice(table.others.values(), 2)]
