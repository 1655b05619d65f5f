"""In a table of counts, a heading such as No, code or date is as likely to be a category."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import Column, Kind, is_year, may_be_id, numbers_in


def as_counts(columns: Sequence[Column]) -> list[Column]:
    """The columns, where those that were set aside are counts again unless they name the rows."""
    judged = list(columns)
    doubted = [at for at, c in enumerate(columns) if c.kind in (Kind.ID, Kind.COUNTER, Kind.TIME)]
    if not doubted:
        return judged
    counts = (numbers_in(c.cells) for c in columns if c.kind is Kind.NUMBERS)
    largest = max((np.fmax.reduce(cells, initial=0) for cells in counts), default=0.0)
    for at in doubted:
        column = columns[at]
        leads = at == 0 or column.is_key
        if not names_rows(column.name, numbers_in(column.cells), largest, leads=leads):
            judged[at] = replace(column, kind=Kind.NUMBERS, is_distinct=False, is_key=False)
    return judged


def names_rows(heading: str, numbers: Array, largest: float, *, leads: bool) -> bool:
    """Whether a column that is suspected of being an id has the values of one.

    Args:
        largest: of the counts in the columns that are not suspected.
        leads: whether it stands where the rows' labels would.
    """
    steps = np.diff(numbers)
    if heading.lower() == "no":
        return leads and bool((steps == 1).all())
    if leads or all(map(is_year, numbers)):
        return True
    is_apart = (steps > 0).all() or numbers.min() > largest
    return may_be_id(heading) and len(set(numbers)) == len(numbers) and bool(is_apart)
