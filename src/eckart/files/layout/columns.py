"""What each column is, and which of them become variables, row labels or neither."""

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
    kind_of,
    kinds_of,
    text_of,
)
from eckart.files.options import ReadOptions, option
from eckart.files.remarks import Say
from eckart.messages import listed, quoted
from eckart.names import column_names

_ID = re.compile(
    r"(?i:(.*[\W_])?(id|date|timestamp)|id[\W_].*|code[\W_].*|(?!.*of.code).*code"
    r"|zip|year|jahr|année|año|index|#|no\.|nr\.?|unnamed: 0|__index_level_\d+__)"
    r"|No|no|.*[a-z](Id|ID)|.*(编号|序号|学号|代码|编码|年份|日期)|年度?"
)
_YEAR = re.compile(r"(?i:.*[\W_]year)|.*[a-z]Year")
# A shorter run of 1, 2, 3 is as likely to be a dose or a grade.
_SHORTEST_COUNTER = 6


class Kind(Enum):
    """What a column holds. Each value is the code of the remark that leaves it out."""

    NUMBERS = "numbers"
    TEXT = "text-columns"
    ID = "id-columns"
    COUNTER = "counter-columns"
    EMPTY = "empty-columns"


NO_VARIABLES = (Kind.TEXT, Kind.ID, Kind.COUNTER)


@dataclass(frozen=True, slots=True)
class Column:
    """A column, as its first rows show it.

    Attributes:
        name: unique in its table.
        is_distinct: whether it could name the rows.
        is_unnamed: whether the header is blank above it.
        group: the list column that it is one item of.
    """

    name: str
    kind: Kind
    is_distinct: bool = False
    is_unnamed: bool = False
    group: str | None = None


@dataclass(frozen=True)
class ColumnRoles:
    """The positions of the columns to deliver."""

    variables: Sequence[int]
    label: int | None = None
    others: Sequence[int] = ()

    @property
    def as_typed(self) -> list[int]:
        return sorted({*self.others, *([] if self.label is None else [self.label])})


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
    elif _is_id(name, cells) or _are_padded_codes(cells):
        kind = Kind.ID
    elif numbers >= _SHORTEST_COUNTER and counted_on(cells):
        kind = Kind.COUNTER
    else:
        kind = Kind.NUMBERS
    may_label = kind in NO_VARIABLES or (is_unnamed and numbers > 0)
    is_distinct = may_label and len(set(map(text_of, cells))) == len(cells)
    return Column(name, kind, is_distinct, is_unnamed)


def describe_numbers(name: str, numbers: Array, is_unnamed: bool = False) -> Column:
    """As `describe`, which is slow, and is needed only if the column may be an id or a counter."""
    known = numbers[~np.isnan(numbers)]
    if len(known) and not (is_unnamed or may_be_id(name) or np.all(known[1:] == known[:-1] + 1)):
        return Column(name, Kind.NUMBERS)
    return describe(name, numbers.tolist(), is_unnamed)


def may_be_id(name: str) -> bool:
    return bool(_ID.fullmatch(name) or _YEAR.fullmatch(name))


def _is_id(name: str, cells: Iterable[Cell]) -> bool:
    """With fractions, ID is an inner diameter; with small numbers, sales per year is no year."""
    numbers = (any_number_in(cell) or 0 for cell in cells if kind_of(cell) == NUMBER)
    if _ID.fullmatch(name):
        return all(number % 1 == 0 for number in numbers)
    return bool(_YEAR.fullmatch(name)) and all(map(is_year, numbers))


def _are_padded_codes(cells: Sequence[Cell]) -> bool:
    """Postcodes and the like: 01001, 36061."""
    first = text_of(cells[0])
    if len(first) < 5 or not first.isdigit():
        return False
    texts = list(filter(None, map(text_of, cells)))
    are_alike = all(text.isdigit() and len(text) == len(first) for text in texts)
    return are_alike and min(texts).startswith("0")


def _parts(given: str) -> list[str]:
    return list(filter(str.strip, re.split("[,，]", given)))


class ColumnFinder:
    """Finds the columns that a user names."""

    def __init__(self, file: str, columns: Sequence[Column]) -> None:
        self._file, self._columns = file, columns
        self._found = {clean_name(column.name): [at] for at, column in enumerate(columns)}
        for at, column in enumerate(columns):
            self._found[column.name] = [at]
            if column.group is not None:
                self._found.setdefault(column.group, []).append(at)

    def get(self, name: str) -> list[int]:
        return self._found.get(name) or self._found.get(clean_name(name), [])

    def find(self, name: str) -> list[int]:
        if found := self.get(name):
            return found
        names = [column.name for column in self._columns]
        alike = [other for other in names if other.casefold() == name.casefold()]
        hint = f"did you mean {listed(alike)}?" if alike else f"its columns are {listed(names)}"
        raise ValueError(f"{self._file} has no column {quoted(name)}; {hint}")

    def divide(self, given: str | Sequence[str] | None) -> tuple[list[int], str | list[str]]:
        """The positions of those parts of `given` that are here, and the other parts."""
        parts = _parts(given) if isinstance(given, str) else list(given or ())
        rest = [part for part in parts if not self.get(part) and not self.get(part.split(":")[0])]
        found = [at for part in parts if part not in rest for at in self.select(part)]
        return found, ",".join(rest) if isinstance(given, str) else rest

    def select(self, given: str | Sequence[str] | None) -> dict[int, bool]:
        """The positions that `given` names, each with whether it was only part of a range."""
        if not isinstance(given, str):
            return {at: False for name in given or () for at in self.find(str(name))}
        chosen: dict[int, bool] = {}
        for part in [given] if self.get(given) else _parts(given):
            if self.get(part) or ":" not in part:
                chosen |= dict.fromkeys(self.find(part), False)
                continue
            left, _, right = part.partition(":")
            first = self.find(left)[0] if left.strip() else 0
            last = self.find(right)[-1] if right.strip() else len(self._columns) - 1
            step = 1 if first <= last else -1
            chosen |= {at: chosen.get(at, True) for at in range(first, last + step, step)}
        return chosen


def first_label(columns: Sequence[Column]) -> int | None:
    """The first column that is not empty, if it names the rows."""
    for at, column in enumerate(columns):
        if column.kind is not Kind.EMPTY:
            return at if column.is_distinct else None
    return None


def assign_roles(
    file: str, columns: Sequence[Column], options: ReadOptions, say: Say
) -> ColumnRoles:
    names = ColumnFinder(file, columns)
    excluded, kept = names.select(options.exclude), names.select(tuple(options.keep))
    label = first_label(columns) if options.label is None else names.find(options.label)[0]
    if options.columns is None:
        considered: Sequence[int] = range(len(columns))
        chosen = [at for at in considered if columns[at].kind is Kind.NUMBERS and at != label]
    else:
        in_range = names.select(options.columns)
        useless = {at for at in in_range if columns[at].kind in (Kind.TEXT, Kind.EMPTY)}
        chosen = [at for at, ranged in in_range.items() if not (ranged and at in useless)]
        considered = [at for at in in_range if at in useless]
    variables = [at for at in chosen if at not in excluded]
    if options.label is None and label in variables:
        label = None

    if not variables:
        left = listed([column.name for column in columns])
        raise ValueError(
            f"{file} has no column of numbers to analyse among {left}: "
            f"name them with {option('columns')}, or try {option('transpose', True)}"
        )
    taken = {*variables, *excluded, *kept}
    _say_left_out([columns[at] for at in considered if at not in taken], columns, label, say)
    if options.columns is None and len(variables) == 1:
        say("one-variable", [columns[variables[0]].name])
    used = {*variables, *excluded, label}
    others = {at for at, c in enumerate(columns) if c.kind in NO_VARIABLES and at not in used}
    return ColumnRoles(variables, label, sorted(others | kept.keys()))


def _say_left_out(
    left_out: Sequence[Column], columns: Sequence[Column], label: int | None, say: Say
) -> None:
    labels = None if label is None else columns[label]
    if labels and labels in left_out and labels.kind is not Kind.TEXT:
        say("label-column", [labels.name])
    for kind in *NO_VARIABLES, Kind.EMPTY:
        if names := [c.name for c in left_out if c.kind is kind and c is not labels]:
            say(kind.value, names)
