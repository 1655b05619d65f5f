"""Which of a file's first rows are titles, which the header, and where the data starts.

A row's `kinds` are a letter for each of its cells, and its `marks` are those letters in the
columns of numbers.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, pairwise
from statistics import median_low

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import clean_name, counted_on, is_year, numbers_in
from eckart.files.layout.keys import is_even
from eckart.files.layout.numerals import (
    EMPTY,
    MARK,
    NUMBER,
    WORD,
    Cell,
    Row,
    are_dates,
    are_failed_values,
    are_quantities,
    kind_of,
    kinds_of,
    text_of,
)
from eckart.files.layout.totals import summary_in

_NOTE = re.compile(r"[#*†`]|(?i:notes?|sources?)\b|注|.*(:(\s|$)|：)")
_COLONS = (":", "：")
_LARGEST_CODE = 20
# A reading of nothing is as small as a row of codes, so only its name tells them apart.
_BLANK_SAMPLE = re.compile(
    r"(?i:(.*[\W_])?(blank|control|background)([\W_].*|\d+)?)|.*(空白|对照).*"
)
_UNITS = re.compile(r"(?i:units?\b)|单位")
_CORNER = re.compile(
    r"(?i:(sample|gene|subject|item|country|region|variable|wave(length|number)|label)?"
    r"[ _.]?(name|id)?)"
    r"|地区|样品|样本|名称|指标|编号"
)


def reads_as_note(cells: Sequence[Cell]) -> bool:
    return bool(_NOTE.match(next(filter(None, map(text_of, cells)))))


def is_corner(heading: str) -> bool:
    """Whether a heading is blank, or says that names stand below it."""
    return bool(_CORNER.fullmatch(heading))


def find_heads(
    rows: Sequence[Row],
    kinds: Sequence[str],
    width: int,
    numeric: Sequence[int],
    named: int | None,
    may_be_numeric: bool,
) -> tuple[list[int], int]:
    """The header's rows, and the first row of data. `named` is a row known to be in the header."""
    marks = ["".join(row[column : column + 1] for column in numeric) for row in kinds]
    body = _first_full_row(marks, 1 + (_plain_header(rows, marks) if named is None else named))
    if not numeric and named is None:  # In a table of words, the first full row is the header.
        least, after_corner = max(2, width - 1), EMPTY + WORD * (width - 1)
        full = (
            at for at, row in enumerate(kinds) if len(row.strip()) >= least or row == after_corner
        )
        header = next(full, 0)
        return [header], header + 1
    for at in range(1, body):  # Below a row of names, <0.5 is a measurement and not a unit.
        is_below_names = EMPTY not in marks[at - 1] and len(kinds[at - 1]) >= width - 1
        cells = [rows[at][1][column] for column in numeric if column < len(kinds[at])]
        is_measured = are_failed_values(cells) or (
            are_quantities(cells) and not _may_qualify(rows[at][1], rows[at - 1][1], width)
        )
        if is_below_names and at != named and is_measured:
            body = at
            break
    heads = _text_heads(rows[:body], kinds, width, numeric)
    if named is not None and named not in heads:
        heads = [named]
    first = _first_data_row(rows, marks, heads[-1] + 1 if heads else 0, body)
    if may_be_numeric and _is_numeric_header(rows[first:], numeric, bool(heads)):
        heads, first = [*heads[-1:], first], first + 1
    return [*heads, *range(heads[-1] + 1, first)] if heads else [], first


def _may_qualify(cells: Sequence[Cell], above: Sequence[Cell], width: int) -> bool:
    """Whether a row such as 450 nm, 600 nm has the marks of a header, or of a part of one."""
    names = list(map(text_of, above))
    is_needed = len(set(names)) < max(len(names), min(width, 2))
    label = text_of(cells[0])
    return is_needed or is_corner(label) or bool(_UNITS.match(label))


def _plain_header(rows: Sequence[Row], marks: Sequence[str]) -> int:
    """An early row of nothing but names, which outweighs settings with numbers above it; or -1."""
    for index, row in enumerate(marks[: 1 + len(marks) // 3]):
        if len(row) > 1 and set(row) == {WORD} and len(row) == max(map(len, marks)):
            names = list(filter(None, rows[index][1]))
            # Names repeat where they are those of groups. Then no row above may look like data.
            is_below_settings = all(
                mark.startswith(WORD) or reads_as_note(cells)
                for mark, (_, cells) in zip(marks[:index], rows, strict=False)
            )
            return index if len(set(names)) == len(names) or is_below_settings else -1
    return -1


def row_naming(rows: Sequence[Row], wanted: Sequence[str]) -> int | None:
    """The row that holds all these names."""
    names = set(map(clean_name, wanted))
    # Names that are all numbers could be found in a row of data by chance.
    searched = rows if WORD in kinds_of(names) or len(names) > 2 else rows[:1]
    for index, (_, cells) in enumerate(searched[:100] if names else ()):
        if names.issubset(map(clean_name, cells)):
            return index
    return None


def _first_full_row(marks: Sequence[str], below: int) -> int:
    """The first row that is surely not a title: most of its numbers are there."""
    counts = [row.count(NUMBER) + row.count(MARK) if NUMBER in row else 0 for row in marks]
    usual = median_low([count for count in counts[below:] if count] or [0])
    for index in range(below, len(marks)):
        if counts[index] > max(usual / 2, marks[index].count(WORD)):
            return index
    return max(1, below)


def _text_heads(
    above: Sequence[Row], kinds: Sequence[str], width: int, numeric: Sequence[int]
) -> list[int]:
    """The last run of rows that have words over most columns of numbers."""
    heads: list[int] = []
    for index, (_, cells) in enumerate(above):
        row = kinds[index]
        if len(row) != width and reads_as_note(cells) and not _is_commented_header(cells, width):
            continue
        shifted = EMPTY + row if len(row) == width - 1 else row
        over = "".join(shifted[column : column + 1] for column in numeric)
        if numeric and (WORD not in over or 2 * len(over.replace(EMPTY, "")) <= len(numeric)):
            continue
        if not heads or (heads[-1] < index - 1 and NUMBER not in over):
            heads = [index]
        elif NUMBER not in over or NUMBER in kinds[heads[-1]] or reads_as_note(above[index - 1][1]):
            heads.append(index)
    plain = [index for index in heads if not reads_as_note(above[index][1])]
    return [index for index in heads if index >= (plain or heads[-1:])[0]][-4:]


def _is_commented_header(cells: Sequence[Cell], width: int) -> bool:
    """As numpy.savetxt writes it between spaces."""
    return cells[0] == "#" and len(cells) == width + 1


def _first_data_row(rows: Sequence[Row], marks: Sequence[str], top: int, body: int) -> int:
    """Rows with gaps may come before the first full one. `top` is 0 if there is no header."""
    for index in range(top, min(body, len(rows))):
        row, cells = marks[index], rows[index][1]
        if top:
            # A dash stands for no unit, as well as for no number.
            is_units = MARK in row and all(not text_of(cell).strip("-–—") for cell in cells)
            if NUMBER in row or not (WORD in row or is_units):
                return index
        elif (NUMBER in row or MARK in row) and WORD not in row and not reads_as_note(cells):
            return index
    return max(top, body)


def _is_numeric_header(rows: Sequence[Row], numeric: Sequence[int], under_text: bool) -> bool:
    """Whether the first row holds wavelengths, years or column numbers, and not data."""
    if len(rows) < 2:
        return False
    cells, others = rows[0][1], [cells for _, cells in rows[1:50]]
    kinds = {at: kind_of(cells[at]) for at in numeric if at < len(cells)}
    columns = [at for at, kind in kinds.items() if kind == NUMBER]
    top = _numbers(cells, columns)
    if len(columns) < 2 or len(set(top)) < len(top):
        return False
    labels = [row[0] for row in others]
    is_labelled = set(kinds_of(labels)) == {WORD} or bool(counted_on(labels))
    has_corner = is_labelled and is_corner(text_of(cells[0]))
    if under_text:
        numbering = (text_of(cells[at]) == f"({-n:g})" for at, n in zip(columns, top, strict=True))
        return all(numbering) or (has_corner and all(map(is_year, top)))
    if has_corner or not is_monotonic(top):
        return has_corner
    below = np.array([_numbers(row, columns) for row in others])
    return (WORD in kinds.values() and is_even(top)) or _is_scale(top, below)


def _is_scale(top: Array, below: Array) -> bool:
    """Whether numbers that rise or fall throughout do so by design, unlike the rows below."""
    if all(map(is_year, top)) and not all(map(is_year, below.flat)):
        return True
    if len(top) >= 9 and sum(map(is_monotonic, below)) <= len(below) // 10:
        return True  # Wavelengths are often only nearly even.
    whole_over_fractions = not np.any(top % 1) and np.mean(below % 1 > 0) > 0.75
    if not is_even(top) or (is_even(below[0]) and not whole_over_fractions):
        return False
    if len(top) == 2:
        return bool(whole_over_fractions) and list(top) == [0, 1]
    # A few numbers can be even by chance, so they must also differ from those below them.
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    apart = np.all((top < 2 * low - high) | (top > 2 * high - low)) and len(below) > 3
    return len(top) >= 6 or list(top[:2]) == [0, 1] or bool(apart or whole_over_fractions)


def _numbers(cells: Sequence[Cell], columns: Sequence[int]) -> Array:
    numbers = numbers_in([cells[at] if at < len(cells) else "" for at in columns])
    return np.where(np.abs(numbers) < 1e300, numbers, np.nan)


def is_monotonic(numbers: Array) -> bool:
    return all(a < b for a, b in pairwise(numbers)) or all(a > b for a, b in pairwise(numbers))


@np.errstate(all="ignore")
def is_settings(rows: Sequence[Row], numeric: Sequence[int], is_transposed: bool) -> bool:
    """Whether the first of these rows holds a setting for each column, such as a code or a gain."""
    if len(rows) < 3 or summary_in(cells := rows[0][1]):
        return False
    # A second row of settings must not hide the first.
    below = [row for _, row in (rows[3:60] if len(rows) > 10 else rows[1:])]
    label, labels = text_of(cells[0]), [row[0] for row in below]
    if label.endswith(_COLONS):
        return 2 * sum(text_of(other).endswith(_COLONS) for other in labels) < len(labels)
    if _BLANK_SAMPLE.fullmatch(label) or _is_numbered_like(label, labels):
        return False
    is_odd = kind_of(label) in (WORD, EMPTY) and not are_dates([label])
    over_dates = is_odd and are_dates(labels)
    over_numbers = is_odd and 4 * kinds_of(labels).count(NUMBER) > 3 * len(labels)
    columns = [at for at in numeric[:100] if at > 0]
    top = _numbers(cells, columns)
    is_codes = not np.any(top % 1 > 0) and not np.any(np.abs(top) > _LARGEST_CODE)
    if len(below) < 5 or not (is_codes or over_dates) or not np.nan_to_num(top).any():
        return False
    numbers = np.array([_numbers(row, columns) for row in below])
    low, high = np.fmin.reduce(numbers), np.fmax.reduce(numbers)
    is_far = (top < 2 * low - high) | (top > 2 * high - low)
    if over_dates or over_numbers:
        is_unlike = (top < low) | (top > high) | (np.mean(numbers % 1 > 0, axis=0) > 0.5)
        return bool(2 * np.sum(is_unlike if is_codes else is_far) > len(columns))
    # With nothing odd in its label, it must be beyond doubt. Variables in rows differ as much.
    return not is_transposed and len(columns) > 2 and bool(is_far.all() and np.ptp(top) > 0)


def _is_numbered_like(label: str, labels: Sequence[Cell]) -> bool:
    """Whether it is one of a series with them, as S0 is with S1 and S2."""
    stem, *stems = (text_of(cell).rstrip("0123456789") for cell in (label, *labels))
    return stem not in ("", label) and stem in stems


def best_header(rows: Sequence[Row], heads: Sequence[int]) -> int:
    """Names differ from each other more than units and group names do."""

    def merit(index: int) -> tuple[int, bool]:
        names = set(map(text_of, rows[index][1])) - {"", "#"}
        return len(names), NUMBER not in kinds_of(names)

    return max(heads, key=merit) if len(heads) > 1 else heads[0]


def headings_of(
    header: Sequence[Cell], subheads: Sequence[Sequence[Cell]], width: int
) -> list[str]:
    """The header's names, with those that are blank or repeat completed from its other rows."""
    names = list(map(clean_name, header[1:] if _is_commented_header(header, width) else header))
    names[0] = names[0].removeprefix("# ")
    for cells in subheads:
        if len(cells) == len(names):
            counts, more = Counter(names), list(map(clean_name, cells))
            # A group's name stands only over its first column.
            groups: Iterable[str] = accumulate(more, lambda last, name: name or last)
            names = [
                f"{group} {name}".strip() if name and counts[name] > 1 else name or other
                for name, other, group in zip(names, more, groups, strict=True)
            ]
    while names and not names[-1]:
        names.pop()
    return names
