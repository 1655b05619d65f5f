"""Tables that could be read in two ways, and so are refused. `data` is their first rows."""

from collections.abc import Mapping, Sequence

from eckart.files.layout.columns import Column, Kind
from eckart.files.layout.numerals import NUMBER, Row, any_number_in, kind_of, kinds_of, text_of
from eckart.files.layout.rows import Body
from eckart.messages import quoted


def check_short_header(body: Body, data: Sequence[Row], first: Column) -> None:
    """A header is one field short over row labels, but also over a stray separator."""
    numbers = (any_number_in(cells[0]) or 0 for _, cells in data)
    has_fractions = first.kind is not Kind.TEXT and any(number % 1 > 0 for number in numbers)
    ends_empty = 2 * sum(not text_of(cells[-1]) for _, cells in data) > len(data)
    has_stray_end = ends_empty and len(data[0][1]) == body.layout.used
    if not first.is_distinct or has_fractions or has_stray_end:
        raise ValueError(
            f"{body.place(data[0][0])}: the row has one field more than the header, and "
            "its first column does not name the rows; give every column a heading"
        )


def check_decimal_commas(body: Body, data: Sequence[Row]) -> None:
    """Unquoted, they double the columns of numbers, so that the header passes for a title."""
    layout = body.layout
    line, names = layout.titles[-1]
    is_half = len(layout.numeric) == 2 * (layout.width - len(names)) > 2
    fractions = (text_of(cells[at]) for _, cells in data for at in layout.numeric[1::2])
    if is_half and NUMBER not in kinds_of(names) and all(map(str.isdigit, fractions)):
        raise ValueError(
            f"{body.place(line)}: the rows below have two numbers for each heading, as if "
            "commas were decimal marks too; save the file with semicolons or quotes"
        )


def check_percentages(body: Body, data: Sequence[Row], names: Mapping[int, str]) -> None:
    """The text 5% is read as 5, which is wrong among fractions, such as a workbook's own 5%."""
    is_transposed = body.text_rows is not None  # Each row then has a unit of its own.
    if is_transposed or not any("%" in "".join(map(str, cells)) for _, cells in data):
        return
    for at, name in names.items():
        numbers = [(line, cells[at]) for line, cells in data if kind_of(cells[at]) == NUMBER]
        typed = [(line, cell) for line, cell in numbers if text_of(cell).endswith("%")]
        bare = [cell for _, cell in numbers if not text_of(cell).endswith("%")]
        largest = max((abs(any_number_in(cell) or 0) for cell in bare), default=0)
        if typed and (0 < largest < 1 or float in map(type, bare)):
            line, cell = typed[0]
            raise ValueError(
                f"{body.place(line)}, column {quoted(name)}: {quoted(cell)} is text among "
                "numbers that have no % sign; type it as the others are typed"
            )
