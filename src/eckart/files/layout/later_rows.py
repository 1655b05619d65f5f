"""What the first rows cannot settle: whether empty columns stay so, and counters count."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from eckart.files.layout.columns import (
    JUDGED_ROWS,
    Column,
    Kind,
    counted_on,
    describe,
    numbers_in,
)
from eckart.files.layout.numerals import Cell
from eckart.files.layout.roles import ColumnRoles
from eckart.files.table import Table

DOUBTFUL = (Kind.EMPTY, Kind.COUNTER)


def settled(
    judged: Sequence[Column],
    read: Callable[[ColumnRoles], Iterator[Table]],
    without_codes: Callable[[Sequence[Cell]], Sequence[Cell]],
) -> list[Column]:
    """The columns as all the rows show them. It takes a pass of `read`, if any is in doubt."""
    columns = list(judged)
    doubtful = {at for at, c in enumerate(columns) if c.kind in DOUBTFUL}
    doubtful -= {0} if columns[0].is_unnamed and columns[0].is_distinct else set()
    if not doubtful:
        return columns
    counts: dict[int, Sequence[float]] = dict.fromkeys(doubtful, (-1, 0))
    roles = ColumnRoles([], None, sorted(doubtful))
    for table in read(roles):
        for at in sorted(doubtful):
            column = columns[at]
            cells = table.others[column.name]
            if column.kind is Kind.EMPTY:
                filled = list(islice(dict.fromkeys(cells), JUDGED_ROWS))
                kind = describe(column.name, without_codes(filled)).kind
                kind, falls = Kind.NUMBERS if kind is Kind.COUNTER else kind, False
            else:
                last, counts[at] = min(counts[at]), counted_on(cells, counts[at])
                falls = not counts[at] and bool(
                    np.any(np.diff(numbers_in(cells), prepend=last) < 0)
                )
                kind = Kind.COUNTER if counts[at] else Kind.NUMBERS
            if kind is not column.kind:
                # The first cells may go on to show a column of time only if it never falls.
                first = () if falls else column.cells
                columns[at] = replace(column, kind=kind, is_distinct=False, cells=first)
                doubtful.remove(at)
        if not doubtful:
            break
    return columns
