"""A further table below the first, whose header would pass for a row of data or a broken one."""

from collections.abc import Sequence

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import clean_name, is_year
from eckart.files.layout.extent import Layout
from eckart.files.layout.headers import reads_as_note
from eckart.files.layout.keys import SEARCHED_COLUMNS
from eckart.files.layout.numerals import (
    NUMBER,
    WORD,
    Row,
    any_number_in,
    are_failed_values,
    are_quantities,
    kind_of,
    kinds_of,
)
from eckart.files.layout.subtotals import text_columns
from eckart.files.table import Table

SEVERAL_TABLES = (
    "so the file holds several tables; save each in a file of its own, "
    "or join them under one header"
)


def another_header(rows: Sequence[Row], layout: Layout) -> Row | None:
    """The header of words that these rows start with, perhaps below a title."""
    for row in rows:
        names = list(filter(None, map(clean_name, row[1])))
        if layout.headings and names == list(filter(None, layout.headings)):
            return row
        kinds = kinds_of(names)
        if NUMBER in kinds:
            break
        is_names = set(kinds) == {WORD} and len(set(names)) == len(names) > 2
        is_measured = are_failed_values(names[1:]) or are_quantities(names[1:])
        if is_names and not is_measured and not reads_as_note(names):
            return row
    return None


class NumericHeader:
    """A header of years or wavelengths, whose like among the rows would pass for data.

    Args:
        seeks_years: whether other years in step with its own count as a header.
    """

    def __init__(self, corner: str, headings: Sequence[str], seeks_years: bool) -> None:
        self._corner, self._seeks_years = corner, seeks_years
        # Thousands of genes' names are slow to judge, and a header shows in its first columns.
        first = headings[:SEARCHED_COLUMNS]
        self._columns = [at for at, name in enumerate(first) if kind_of(name) == NUMBER]
        self._numbers = np.array([any_number_in(headings[at]) for at in self._columns], float)

    @np.errstate(all="ignore")
    def find_another(self, table: Table) -> Array | None:
        """The first row that is this header again, or that of another table."""
        if len(self._columns) < 2:
            return None
        texts, numbers = text_columns(table), self._numbers
        has_corner = texts[0] == self._corner if texts else np.zeros(len(table.values), bool)
        reach = 100 if self._seeks_years and all(map(is_year, numbers)) else 0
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
