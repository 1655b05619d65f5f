"""Where the table lies among a file's rows: what is a title, the header, data or a footnote."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from statistics import median_low

import numpy as np

from eckart.files.columns import clean_name, counted_on, is_year
from eckart.files.numerals import (
    EMPTY,
    MARK,
    NUMBER,
    WORD,
    Cell,
    Row,
    any_number_in,
    kind_of,
    kinds_of,
    text_of,
)
from eckart.numerics.arrays import Array

_NOTE = re.compile(r"[#*†`]|(?i:notes?|sources?)\b|注|.*(:(\s|$)|：)")
_SUMS = {"total", "totals", "sum", "grandtotal", "summe", "gesamt", "合计", "总计", "总和", "全国"}
_MEANS = {"mean", "average", "avg", "moyenne", "mittelwert", "平均", "平均值", "均值"}
_SPREADS = {"sd", "std", "stdev", "min", "max", "median", "count", "标准差", "最小值", "最大值"}


def is_blank(cells: Sequence[Cell]) -> bool:
    return not any(map(text_of, cells))


def _reads_as_note(cells: Sequence[Cell]) -> bool:
    return bool(_NOTE.match(next(filter(None, map(text_of, cells)))))


def summary_in(cells: Sequence[Cell]) -> str | None:
    """Whether a row is labelled as the "sum" or "mean" of the others, or as "another" summary."""
    label = next((text_of(cell) for cell in cells[:3] if kind_of(cell) == WORD), "")
    word = "".join(label.lower().split()).rstrip(":：.")
    kinds = {"sum": _SUMS, "mean": _MEANS, "another": _SPREADS}
    return next((kind for kind, names in kinds.items() if word in names), None)


@dataclass(frozen=True)
class Layout:
    """The shape of a table's body, and the rows above it.

    Attributes:
        width: the fields in a row.
        numeric: the columns that hold mostly numbers.
        start: the body's first line.
        headings: one for each column, less the empty ones that trailing separators make;
            None if there is no header.
        titles: the rows above the header.
        subheads: the header's other rows, such as units.
        lacks_corner: whether the header is one field short, as R writes it.
        longest_text: the length of the longest label or other text in the rows of data.
    """

    width: int
    numeric: Sequence[int]
    start: int
    headings: Sequence[str] | None
    titles: Sequence[Row]
    subheads: Sequence[Row]
    lacks_corner: bool
    longest_text: int

    @property
    def used(self) -> int:
        return self.width if self.headings is None else len(self.headings)

    def fits(self, cells: Sequence[Cell]) -> bool:
        return self.used <= len(cells) <= self.width and is_blank(cells[self.used :])

    def _has_number(self, cells: Sequence[Cell]) -> bool:
        return any(kind_of(cells[column]) == NUMBER for column in self.numeric)

    def is_comment(self, cells: Sequence[Cell]) -> bool:
        """A row labelled #1 or #FF0000 is data, and so is one that starts with #N/A."""
        first = text_of(cells[0])
        if not first.startswith("#") or kind_of(first) == MARK:
            return False
        commented_out = first.startswith("# ") and 0 in self.numeric[:1]
        return commented_out or not (self.fits(cells) and self._has_number(cells))

    def is_footnote(self, cells: Sequence[Cell]) -> bool:
        """Whether a row with no data below it is a note, and not data that was cut or mistyped."""
        if self.fits(cells) and self._has_number(cells):
            return False
        kinds = kinds_of(cells[column] for column in self.numeric if column < len(cells))
        if _reads_as_note(cells) and kind_of(cells[0]) != MARK:
            return True
        if self.fits(cells):
            is_label = (
                WORD not in kinds and max(len(text_of(c)) for c in cells) <= self.longest_text + 1
            )
            return not is_label and MARK not in kinds and EMPTY in kinds
        return kinds.count(WORD) >= kinds.count(NUMBER)

    def may_be_footer(self, cells: Sequence[Cell]) -> bool:
        return self.is_footnote(cells) or (self.fits(cells) and summary_in(cells) is not None)


def find_layout(rows: Sequence[Row], wanted: Sequence[str] = ()) -> Layout:
    """The layout that a file's first rows show. None of them is blank.

    A row that holds all the `wanted` names is the header, whatever it looks like.
    """
    kinds = [kinds_of(cells) for _, cells in rows]
    named = _row_naming(rows, wanted)
    below = 0 if named is None else named + 1
    width, numeric = _shape(kinds[below:] or kinds)
    # Each row's kinds in the columns of numbers.
    marks = ["".join(row[column : column + 1] for column in numeric) for row in kinds]
    body = _first_full_row(marks, below)
    heads = _text_heads(rows[:body], kinds, width, numeric)
    if named is not None and named not in heads:
        heads = [named]
    first = _first_data_row(rows, marks, heads[-1] + 1 if heads else 0, body)
    unnamed = bool(wanted) and all(re.fullmatch(r"V\d+", name) for name in wanted)
    if named is None and not unnamed and _is_numeric_header(rows[first:], numeric, bool(heads)):
        heads, first = [*heads[-1:], first], first + 1
    if heads:
        heads += range(heads[-1] + 1, first)
    start = rows[first][0] if first < len(rows) else rows[-1][0] + 1
    data = [
        (row, cells)
        for row, (_, cells) in zip(kinds[first:], rows[first:], strict=True)
        if len(row) == width and NUMBER in row
    ]
    longest = max(
        (
            len(text_of(cells[word.start()]))
            for row, cells in data
            for word in re.finditer(WORD, row)
        ),
        default=0,
    )
    if not heads:
        return Layout(width, numeric, start, None, rows[:first], (), False, longest)

    header = _best_header(rows, heads) if named is None else named
    heads = [at for at in heads if at >= header or len(kinds[at]) == len(kinds[header])]
    repeats = Counter(filter(None, map(text_of, rows[header][1]))).most_common(1)
    if heads[0] and repeats[0][1] > 1 and rows[heads[0] - 1][0] == rows[heads[0]][0] - 1:
        heads.insert(0, heads[0] - 1)  # Names that repeat are told apart by a row of groups.
    subheads = [rows[index] for index in heads if index != header]
    filled = max((len(row.rstrip()) for row in kinds[first:] if len(row) == width), default=0)
    headings = _headings(rows[header][1], [cells for _, cells in subheads], width)
    lacks_corner = len(headings) == filled - 1 and len(rows[header][1]) < width
    headings = [""] * lacks_corner + headings
    if lacks_corner or len(rows[header][1]) >= filled:
        headings += [""] * (filled - len(headings))
    elif filled > len(headings):
        width = len(headings)  # The first row of data will be refused for its length.
    numeric = [column for column in numeric if column < len(headings)]
    width = max(width, len(headings))
    return Layout(
        width, numeric, start, headings, rows[: heads[0]], subheads, lacks_corner, longest
    )


def _row_naming(rows: Sequence[Row], wanted: Sequence[str]) -> int | None:
    names = set(map(clean_name, wanted))
    # Names that are all numbers could be found in a row of data by chance.
    searched = rows if WORD in kinds_of(names) or len(names) > 2 else rows[:1]
    for index, (_, cells) in enumerate(searched[:100] if names else ()):
        if names.issubset(map(clean_name, cells)):
            return index
    return None


def _shape(kinds: Sequence[str]) -> tuple[int, list[int]]:
    """The length of the rows that hold most numbers, and their columns of numbers."""
    weights: Counter[int] = Counter()
    for row in kinds:
        # Even the longest row counts for little, as it may be the one that is wrong.
        weights[len(row)] += 1 + 4 * min(2, row.count(NUMBER))
    width = max(weights, key=weights.__getitem__)
    rows = [row for row in kinds if len(row) == width and NUMBER in row]
    columns = enumerate(map("".join, zip(*rows, strict=True)))
    return width, [
        at for at, column in columns if column.count(NUMBER) >= (column.count(WORD) or 1)
    ]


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
        if len(row) != width and _reads_as_note(cells) and not _is_commented_header(cells, width):
            continue
        shifted = EMPTY + row if len(row) == width - 1 else row
        over = "".join(shifted[column : column + 1] for column in numeric)
        if numeric and (WORD not in over or 2 * len(over.replace(EMPTY, "")) <= len(numeric)):
            continue
        if not heads or (heads[-1] < index - 1 and NUMBER not in over):
            heads = [index]
        elif (
            NUMBER not in over or NUMBER in kinds[heads[-1]] or _reads_as_note(above[index - 1][1])
        ):
            heads.append(index)
    plain = [index for index in heads if not _reads_as_note(above[index][1])]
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
        elif (NUMBER in row or MARK in row) and WORD not in row and not _reads_as_note(cells):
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
    has_blank_corner = is_labelled and not text_of(cells[0])
    if under_text:
        numbering = (text_of(cells[at]) == f"({-n:g})" for at, n in zip(columns, top, strict=True))
        return all(numbering) or (has_blank_corner and all(map(is_year, top)))
    if has_blank_corner or not _is_monotonic(top):
        return has_blank_corner
    below = np.array([_numbers(row, columns) for row in others])
    return (WORD in kinds.values() and _is_even(top)) or _is_scale(top, below)


def _is_scale(top: Array, below: Array) -> bool:
    """Whether numbers that rise or fall throughout do so by design, unlike the rows below."""
    if all(map(is_year, top)) and not all(map(is_year, below.flat)):
        return True
    if len(top) >= 9 and sum(map(_is_monotonic, below)) <= len(below) // 10:
        return True  # Wavelengths are often only nearly even.
    if not _is_even(top) or (len(top) > 2 and _is_even(below[0])):
        return False
    whole_over_fractions = not np.any(top % 1) and np.mean(below % 1 > 0) > 0.75
    if len(top) == 2:
        return bool(whole_over_fractions) and list(top) == [0, 1]
    # A few numbers can be even by chance, so they must also differ from those below them.
    low, high = np.fmin.reduce(below), np.fmax.reduce(below)
    apart = np.all((top < 2 * low - high) | (top > 2 * high - low)) and len(below) > 3
    return len(top) >= 6 or list(top[:2]) == [0, 1] or bool(apart or whole_over_fractions)


def _numbers(cells: Sequence[Cell], columns: Sequence[int]) -> Array:
    numbers = np.array(
        [any_number_in(cells[at]) if at < len(cells) else None for at in columns], float
    )
    return np.where(np.abs(numbers) < 1e300, numbers, np.nan)


def _is_monotonic(numbers: Array) -> bool:
    return all(a < b for a, b in pairwise(numbers)) or all(a > b for a, b in pairwise(numbers))


def _is_even(numbers: Array) -> bool:
    steps = np.diff(numbers)
    return bool(np.ptp(steps) <= (0.1 if len(numbers) >= 6 else 1e-6) * abs(steps[0]))


def _best_header(rows: Sequence[Row], heads: Sequence[int]) -> int:
    """Names differ from each other more than units and group names do."""
    return max(heads, key=lambda index: len(set(map(text_of, rows[index][1])) - {"", "#"}))


def _headings(header: Sequence[Cell], subheads: Sequence[Sequence[Cell]], width: int) -> list[str]:
    """The header's names, with those that are blank or repeat completed from its other rows."""
    names = list(map(clean_name, header[_is_commented_header(header, width) :]))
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
