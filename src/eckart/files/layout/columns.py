"""What each column holds, judged by itself from its first cells."""

import math
import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.numerals import (
    NUMBER,
    WORD,
    Cell,
    any_number_in,
    kinds_of,
    text_of,
)
from eckart.names import column_names

_ID = re.compile(
    r"(?i:(.*[\W_])?(id|(?<![\W_]to[\W_])date|timestamp)|id[\W_].*|code[\W_].*|(?!.*of.code).*code"
    r"|zip|year|jahr|année|año|#|no\.|nr\.?|unnamed: 0|\.\.\.1|filter_\$|__index_level_\d+__)"
    r"|.*[a-z](Id|ID)|.*(编号|序号|学号|代码|编码|年份|日期)|年度?"
)
# These also head measurements: a graded index, nitric oxide, the answers against.
_ID_OR_MEASURE = re.compile(r"(?i:index|idx)|No|no")
_PACKED_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])?")
_YEAR = re.compile(r"(?i:.*[\W_]year)|.*[a-z]Year")
_UNIT = re.compile(r"\w\s*[(\[（][^)\]）]{1,8}[)\]）]$")
# What a column holds is judged from this many rows, or fewer in a wide table.
JUDGED_ROWS = 1000
# A shorter run of 1, 2, 3 is as likely to be a dose or a grade.
SHORTEST_RUN = 6
# An experiment has no more levels of one setting than this.
MOST_SETTINGS = 100


class Kind(Enum):
    """What a column holds. Each value is the code of the remark that leaves it out."""

    NUMBERS = "numbers"
    TEXT = "text-columns"
    ID = "id-columns"
    COUNTER = "counter-columns"
    TIME = "time-columns"
    NOTES = "note-columns"
    EMPTY = "empty-columns"


NO_VARIABLES = (Kind.TEXT, Kind.ID, Kind.COUNTER, Kind.TIME)


@dataclass(frozen=True, slots=True, eq=False)
class Column:
    """A column, as its first rows show it.

    Attributes:
        name: unique in its table.
        is_distinct: whether it could name the rows.
        is_unnamed: whether the header is blank above it.
        group: the list column that it is one item of.
        cells: those that it was judged by.
        is_key: whether it is one of several that name the rows together.
        is_grouped: whether each name in it stands for the blank cells below it too.
    """

    name: str
    kind: Kind
    is_distinct: bool = False
    is_unnamed: bool = False
    group: str | None = None
    cells: Sequence[Cell] | Array = ()
    is_key: bool = False
    is_grouped: bool = False


def clean_name(cell: Cell) -> str:
    name = text_of(cell).replace("\r\n", "\n")
    return name if name.isascii() else unicodedata.normalize("NFC", name).replace("\u00a0", " ")


def unique_names(headings: Sequence[str]) -> list[str]:
    """A blank heading becomes V and its position; a repeated x becomes x.1, x.2, as in pandas."""
    taken, seen, names = set(headings), {""}, []
    repeats: dict[str, int] = {}
    for heading, default in zip(headings, column_names(None, len(headings)), strict=True):
        stem = name = heading or str(default)
        if heading in seen:
            while name in taken:
                repeats[stem] = repeats.get(stem, 0) + 1
                name = f"{stem}.{repeats[stem]}"
        seen.add(heading)
        taken.add(name)
        names.append(name)
    return names


def is_year(number: float) -> bool:
    return 1700 <= number <= 2200 and number % 1 == 0


def counted_on(cells: Collection[Cell], counts: Iterable[float] = (-1, 0)) -> list[float]:
    """The counts that the numbers among these cells carry on one by one, brought up to date."""
    reached = []
    for count in counts:
        for number in map(any_number_in, cells):
            if number is not None and not math.isnan(number) and number != (count := count + 1):
                break
        else:
            reached.append(count)
    return reached


def describe(name: str, cells: Sequence[Cell], is_unnamed: bool = False) -> Column:
    """A column holds numbers unless words outnumber them, so one typing error cannot hide it."""
    kinds = kinds_of(cells)
    numbers, words = kinds.count(NUMBER), kinds.count(WORD)
    if numbers < words:
        kind = Kind.TEXT
    elif not numbers:
        kind = Kind.EMPTY
    elif kinds[0] == NUMBER and (any_number_in(cells[0]) or 0) % 1 > 0:
        kind = Kind.NUMBERS  # Ids and counters are whole, and a wide table has many to rule out.
    elif _has_ids(name, cells) or _are_padded_codes(cells) or _are_packed_dates(cells):
        kind = Kind.ID
    elif numbers >= SHORTEST_RUN and counted_on(cells) and not _names_a_setting(name, cells):
        kind = Kind.COUNTER
    else:
        kind = Kind.NUMBERS
    may_label = kind in NO_VARIABLES or (is_unnamed and numbers > 0)
    is_distinct = may_label and len(set(map(text_of, cells))) == len(cells)
    return Column(name, kind, is_distinct, is_unnamed, cells=cells)


def describe_numbers(name: str, numbers: Array, is_unnamed: bool = False) -> Column:
    """As `describe`, which is slow, and is needed only if the column may be no variable.

    A column that is empty or counts the rows is held to that through all the `numbers`.
    """
    head = numbers[:JUDGED_ROWS]
    plain = Column(name, Kind.NUMBERS, cells=head)
    if float(head[0]) % 1 > 0 and not is_unnamed:
        return plain
    known = numbers[numbers == numbers]
    if not len(known):
        return Column(name, Kind.EMPTY, is_unnamed=is_unnamed)
    counts = known[0] in (0, 1) and bool(np.all(known[1:] == known[:-1] + 1))
    if not (is_unnamed or counts or may_be_id(name) or _PACKED_DATE.fullmatch(f"{known[0]:.0f}")):
        return plain
    if _has_ids(name, head):
        return Column(name, Kind.ID, len(np.unique(head)) == len(head), is_unnamed, cells=head)
    column = describe(name, head.tolist(), is_unnamed)
    is_refuted = column.kind is Kind.EMPTY or (column.kind is Kind.COUNTER and not counts)
    return plain if is_refuted else column


def may_be_id(name: str) -> bool:
    return bool(_ID.fullmatch(name) or _YEAR.fullmatch(name) or _ID_OR_MEASURE.fullmatch(name))


def _has_ids(name: str, cells: Sequence[Cell] | Array) -> bool:
    """With fractions, ID is an inner diameter; with small numbers, sales per year is no year."""
    if not may_be_id(name):
        return False
    numbers = numbers_in(cells)
    numbers = numbers[~np.isnan(numbers)]
    if not len(numbers) or not np.all(np.isfinite(numbers) & (numbers == numbers.round())):
        return False
    if _ID_OR_MEASURE.fullmatch(name):
        # Numbers of rows repeat only where tables were stacked, and then they mostly rise.
        steps = np.diff(numbers)
        is_ordered = 2 * np.sum(steps == 1) > len(steps) or bool(np.all(steps >= 0))
        return bool(is_ordered) or len(np.unique(numbers)) == len(numbers)
    return bool(_ID.fullmatch(name)) or (is_year(numbers.min()) and is_year(numbers.max()))


def _names_a_setting(name: str, cells: Sequence[Cell]) -> bool:
    """Whether a heading over 0, 1, 2 or 1, 2, 3 is that of a dose or the like, and no counter's.

    People count rows from 1. Programs count from 0, under no heading or one such as n or level_0.
    """
    is_word = len(name.encode()) > 2 and not re.search(r"\d", name)
    is_short_from_zero = len(cells) <= MOST_SETTINGS and any_number_in(cells[0]) == 0
    return bool(_UNIT.search(name)) or (is_word and is_short_from_zero)


def _are_padded_codes(cells: Sequence[Cell]) -> bool:
    """Postcodes and the like: 01001, 36061."""
    first = text_of(cells[0])
    if len(first) < 5 or not first.isdigit():
        return False
    texts = list(filter(None, map(text_of, cells)))
    are_alike = all(text.isdigit() and len(text) == len(first) for text in texts)
    return are_alike and min(texts).startswith("0")


def _are_packed_dates(cells: Sequence[Cell]) -> bool:
    """Months or days as 202401 or 20240131, which so many measurements never all spell."""
    if not _PACKED_DATE.fullmatch(text_of(cells[0])):
        return False
    are_dates = all(_PACKED_DATE.fullmatch(text_of(cell)) for cell in cells)
    return are_dates and len(set(cells)) >= SHORTEST_RUN


def numbers_in(cells: Sequence[Cell] | Array) -> Array:
    """With NaN for anything else."""
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells.astype(float)
    return np.array(list(map(any_number_in, cells)), float)
