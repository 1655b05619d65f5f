"""A file's decimal mark, from the first rows that show it. 1,234 does not."""

from collections.abc import Sequence

from eckart.files.layout.columns import Column
from eckart.files.layout.extent import Layout
from eckart.files.layout.numerals import (
    NUMBER,
    Cell,
    Row,
    has_mark,
    kind_of,
    shown_decimal,
    text_of,
)
from eckart.files.layout.rows import groups_of
from eckart.files.layout.sheets import Sheet
from eckart.files.options import option
from eckart.files.questions import question
from eckart.files.text.delimited import Delimited
from eckart.messages import quoted


def find_decimal(
    grid: Delimited | Sheet, layout: Layout, sample: Sequence[Row], columns: Sequence[Column]
) -> str:
    """Raises ValueError if the whole file leaves it in doubt."""
    numeric, doubt = layout.numeric or range(layout.used), None
    if decimal := shown_decimal(cells[at] for _, cells in sample for at in numeric):
        return decimal
    for rows in groups_of(grid.rows(layout.start)):
        rows = [(line, cells) for line, cells in rows if layout.fits(cells)]
        if decimal := shown_decimal(cells[at] for _, cells in rows for at in numeric):
            return decimal
        for at in numeric:
            numbers = [(line, row[at]) for line, row in rows if kind_of(row[at]) == NUMBER]
            marked = [(line, cell) for line, cell in numbers if has_mark(cell)]
            if (
                marked
                and doubt is None
                and _is_doubtful(
                    marked[0][1], grid.separator, among_whole_numbers=len(marked) < len(numbers)
                )
            ):
                doubt = *marked[0], at
        if doubt is None and any(has_mark(cells[at]) for _, cells in rows for at in numeric):
            return "."
    if doubt is None:
        return "."
    line, cell, at = doubt
    raise question(
        f"{grid.place(line)}, column {quoted(columns[at].name)}: {quoted(cell)} "
        "may have a decimal mark or a thousands separator; "
        f"give {option('decimal', '.')} or {option('decimal', ',')}",
        "decimal",
        ".,",
    )


def _is_doubtful(cell: Cell, separator: str, *, among_whole_numbers: bool) -> bool:
    """1.234 is a decimal, unless the file looks as if it came from a land of decimal commas."""
    foreign = separator == ";" or (separator != "," and among_whole_numbers)
    return foreign or {".", "．"}.isdisjoint(text_of(cell))
