"""What a cell holds: a number as people write one, a mark for a missing one, or words."""

import math
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from functools import cached_property
from string import ascii_lowercase
from typing import Any, TypeAlias, cast

# Only workbooks have cells that are numbers already.
Cell: TypeAlias = str | float
# A row's line in its file, and its cells.
Row: TypeAlias = tuple[int, list[Cell]]

NUMBER, MARK, WORD, EMPTY = "n", "m", "w", " "
DECIMAL_NAMES = {".": "point", ",": "comma"}

_MARKS = {"na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\\n", "?"}
_MARKS |= {".", "..", "...", "…", "-", "--", "—"}
# SPSS writes the first into workbooks, and Stata has the others.
_MARKS |= {"#null!", *(f".{letter}" for letter in ascii_lowercase)}
# Full-width forms, spaces and dashes. NFKC would also turn 10² into 102.
_TO_ASCII = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | str.maketrans(
    "\u00a0\u2007\u2009\u202f\u3000\u2212\u2013\u2019￥", "     --'¥"
)
_CURRENCY = r"(?:(?:US|HK|NT|[ACR])?\$|[€£¥₹₩₽₺元])"
_BARE = re.compile(r"-?[0-9]+(?:[.,][0-9]+)?")
_ALL_BARE = re.compile(rf"(?:{_BARE.pattern}\0)++")
# Thousands of headings may be of this form, and no number or mark is.
_NAME = re.compile(r"[A-Za-z][A-Za-z_]*[0-9][\w.-]*")
_GROUPED = re.compile(r"[1-9]\d{0,2}(\.\d{3})+")
_FAILED_VALUE = re.compile(r"[<>≤≥]=? *\.?\d[\d.,]*|#[A-Z/0]+[!?]|(?i:n\.?d\.?|bdl|< *lo[dq])")
_QUANTITY = re.compile(r"[~≈]?[-+]?(\d[\d.,]*+) ?(?!st$|nd$|rd$|th$)[^\d\s=/^-]\S{0,11}")
# The number in a unit such as 1000 t or 2015 USD.
_MULTIPLE_OR_YEAR = re.compile(r"10*[.,]?00+|(19|20)\d\d")
_DATE = re.compile(
    r"\d{1,4}[-/.]\d{1,2}[-/.]\d{1,4}\b|\d{4}[-/]\d\d?$|\d\d?/\d{4}$|\d\d?:\d\d|\d{4}年"
    r"|(?i:\d{4}[ :-]?[qmw]\d\d?$|q\d[ -]\d{4}$"
    r"|(\d\d?[ -])?(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*[ .-]+\d\d)"
)
_NEGATIVE = re.compile(rf"({_CURRENCY} *)?\((.+)\)|(.*\d)-")


def pattern(decimal: str) -> str:
    """Numbers with this decimal mark, in a syntax that both Python and polars know."""
    mark, group, fraction = (r"\.", ",", r"\d*") if decimal == "." else (",", r"\.", r"\d+")
    lakhs = rf"[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    thousands = "|".join(rf"[1-9]\d{{0,2}}(?:{gap}\d{{3}})+" for gap in (group, " ", "'"))
    digits = rf"(?:(?:\d+|{thousands}|{lakhs})(?:{mark}{fraction})?|{mark}\d+)(?:[eE][-+]?\d+)?"
    return rf"[-+]?(?:{_CURRENCY} *-?)?{digits}(?: ?(?:%|{_CURRENCY}))?"


def ornaments(decimal: str) -> str:
    """What is removed from a match of `pattern` to leave the bare number."""
    return rf"[^\deE+\-{decimal}]"


_PATTERNS = {decimal: re.compile(pattern(decimal)) for decimal in DECIMAL_NAMES}
_ORNAMENTS = {decimal: re.compile(ornaments(decimal)) for decimal in DECIMAL_NAMES}


def _normal(cell: str) -> str:
    """A cell in ASCII, with an accountant's (5) or 5- as -5."""
    text = (cell if cell.isascii() else cell.translate(_TO_ASCII)).strip().removeprefix("'")
    if text.endswith((")", "-")) and (negative := _NEGATIVE.fullmatch(text)):
        return "-" + (negative[2] or negative[3])
    return text


def text_of(cell: Cell) -> str:
    """A cell as its owner typed it."""
    return cell.strip() if isinstance(cell, str) else repr(cell).removesuffix(".0")


def typed_texts(cells: Sequence[Any]) -> list[str]:
    """Each cell as it was typed; "" for None and NaN."""
    types = set(map(type, cells))
    if types == {str}:
        return list(map(str.strip, cells))
    if types == {float}:
        # Years and codes repeat, so each is spelled once.
        spelled = {cell: text_of(cell) if cell == cell else "" for cell in set(cells)}
        return list(map(spelled.__getitem__, cells))
    known = ("" if cell is None or cell != cell else cell for cell in cells)
    return [text_of(cell) if isinstance(cell, str | float) else str(cell) for cell in known]


def number_in(cell: Cell, decimal: str) -> float | None:
    """A cell's number; NaN if it is missing; None if it holds anything else."""
    if not isinstance(cell, str):
        return cell
    if not cell:
        return math.nan
    if "_" not in cell and (decimal == "." or ("." not in cell and cell[-1] != ",")):
        try:
            return float(cell if decimal == "." else cell.replace(",", "."))
        except ValueError:
            pass
    text = _normal(cell)
    if _PATTERNS[decimal].fullmatch(text):
        bare = _ORNAMENTS[decimal].sub("", text).replace(",", ".")
        return None if bare[1:2] == "-" else float(bare)
    return math.nan if not text or text.lower() in _MARKS else None


def any_number_in(cell: Cell) -> float | None:
    """`number_in` with either decimal mark, for the time before that is known."""
    number = number_in(cell, ".")
    return number_in(cell, ",") if number is None else number


def kind_of(cell: Cell) -> str:
    if isinstance(cell, str) and _BARE.fullmatch(cell):
        return NUMBER
    if isinstance(cell, str) and _NAME.fullmatch(cell):
        return WORD
    number = any_number_in(cell)
    if number is None:
        return WORD
    if not math.isnan(number):
        return NUMBER
    return MARK if text_of(cell) else EMPTY


def kinds_of(cells: Iterable[Cell]) -> str:
    """One letter for each cell, so that rows can be judged by counting."""
    row: list[Any] = list(cells)
    # Most rows and columns are plain numbers after their first cell, which one match shows.
    if set(map(type, row)) == {str} and _ALL_BARE.fullmatch("\0".join([*row[1:], ""])):
        return kind_of(row[0]) + NUMBER * (len(row) - 1)
    return "".join(map(kind_of, row))


def are_failed_values(cells: Iterable[Cell]) -> bool:
    """Whether the words among these cells stand for numbers, as <0.5, ND and #DIV/0! do."""
    words = [text_of(cell) for cell in cells if kind_of(cell) == WORD]
    return bool(words) and all(map(_FAILED_VALUE.fullmatch, words))


def are_quantities(cells: Iterable[Cell]) -> bool:
    """Whether the words among these cells are numbers typed with their units, as 1.5 kg is."""
    found = [_QUANTITY.fullmatch(text_of(cell)) for cell in cells if kind_of(cell) == WORD]
    return all(found) and any(each and not _MULTIPLE_OR_YEAR.fullmatch(each[1]) for each in found)


def are_dates(cells: Sequence[Cell]) -> bool:
    """Whether most of these are dates, or times of day."""
    first = cells[:20]
    return 4 * sum(bool(_DATE.match(text_of(cell))) for cell in first) > 3 * len(first)


def ungrouped(cells: Sequence[Cell], decimal: Callable[[], str | None]) -> Sequence[Cell]:
    """A column of years or ids such as 2.020 without the points, in a file with decimal commas."""
    if not (isinstance(cells[0], str) and _GROUPED.fullmatch(cells[0]) and decimal() == ","):
        return cells
    return [
        text.replace(".", "") if _GROUPED.fullmatch(text) else text for text in map(text_of, cells)
    ]


def has_mark(cell: Cell) -> bool:
    """Whether a cell's number depends on the decimal mark."""
    return isinstance(cell, str) and not {".", ",", "．", "，"}.isdisjoint(cell)


class Numerals:
    """One file's way of writing numbers.

    A file of whole numbers never shows its decimal mark, so `find_decimal` is called only when a
    cell needs it.
    """

    def __init__(self, find_decimal: Callable[[], str], missing_words: Collection[str]) -> None:
        self._find_decimal, self._missing_words = find_decimal, missing_words
        self.is_settled = False

    @cached_property
    def decimal(self) -> str:
        decimal = self._find_decimal()
        self.is_settled = True
        return decimal

    def with_marks(self, cells: Sequence[Cell]) -> Sequence[Cell]:
        """With NA in place of the user's own words for a missing cell."""
        words = self._missing_words
        return ["NA" if text_of(cell) in words else cell for cell in cells] if words else cells

    def read(self, cells: Sequence[Cell]) -> list[float | None]:
        """`number_in` each cell."""
        if set(map(type, cells)) == {float}:
            return cast("list[float | None]", cells)
        cells = self.with_marks(cells)
        matters = self.is_settled or any(has_mark(c) and kind_of(c) == NUMBER for c in cells)
        decimal = self.decimal if matters else "."
        return [number_in(cell, decimal) for cell in cells]


def shown_decimal(cells: Iterable[Cell]) -> str | None:
    """The mark of most cells that can be read in only one way, if there are any."""
    votes = dict.fromkeys(DECIMAL_NAMES, 0)
    for cell in filter(has_mark, cells):
        possible = [mark for mark in votes if number_in(cell, mark) is not None]
        if len(possible) == 1:
            votes[possible[0]] += 1
        if max(votes.values()) == 100:
            break
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None
