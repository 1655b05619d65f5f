"""Columns that say which row this is: elapsed time, a panel's years, a region and a year together.

They are known by their place in the table, or by the columns beside them.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise, takewhile

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import (
    NO_VARIABLES,
    SHORTEST_RUN,
    Column,
    Kind,
    is_year,
    numbers_in,
)
from eckart.files.layout.numerals import any_number_in, are_dates, typed_texts

# Keys stand among the first few columns. Years may stand later, but not among thousands of genes.
LEADING_COLUMNS, SEARCHED_COLUMNS = 6, 500
# Spreadsheets number the days. These are in 1954 and 2064.
_FIRST_DAY, _LAST_DAY = 20_000, 60_000
_CALENDAR_STEPS = (1, 1), (7, 7), (28, 31), (89, 92), (365, 366)

_TIME_WORDS = (
    r"(date)?time(stamp)?|elapsed|epoch|zeit|temps|tiempo|tempo|tijd|czas|время|period"
    r"|sec(ond)?s?|minutes?|hours?|days?|weeks?|months?|quarters?|years?"
)
_UNIT = r"([\W_]+(in\W)?(?i:[mnuµ]?s|sec\w*|min\w*|h|hrs?|hours?|d|days?|utc|秒|分钟?|小时)\W?)?"
_TIME = re.compile(rf"(?i:(elapsed[\W_]?)?({_TIME_WORDS}){_UNIT})|(t|时间|时刻){_UNIT}")
# Such as run_time, but also a reaction time, by which the rows may have been sorted.
_MENTIONS_TIME = re.compile(rf"(?i:(\b|_)({_TIME_WORDS})(\b|_))|[a-z]Time|时间|時間")
# What a row is, over a first column of distinct whole numbers.
_SUBJECT = re.compile(
    r"(?i:(gene|entrez|probe|sample|subject|patient|participant|respondent|specimen|student|obs"
    r"|observation|row|record)([\W_]?(no|nr|num|number)\.?)?)|样品号?|样本号?|基因"
)


def with_keys(columns: Sequence[Column], is_whole: bool) -> list[Column]:
    """The columns, with the kinds and the keys that they show together.

    Args:
        is_whole: whether their cells are all that they have.
    """
    columns = list(columns)
    filled = [at for at, c in enumerate(columns) if c.kind is not Kind.EMPTY and len(c.cells)]
    leading = list(takewhile(lambda at: _is_label(columns[at]), filled))
    if len(leading) == len(filled):
        return columns
    first = filled[len(leading)]
    is_first = all(columns[at].kind is Kind.COUNTER or columns[at].is_unnamed for at in leading)
    if kind := _kind_of_first(columns[first], is_first):
        is_distinct = len(set(columns[first].cells)) == len(columns[first].cells)
        columns[first] = replace(columns[first], kind=kind, is_distinct=is_distinct)
    panel = next(_panels(columns, filled, is_whole), [])
    for at in panel:
        if columns[at].kind is Kind.NUMBERS:
            columns[at] = replace(columns[at], kind=Kind.ID)
    leading = list(takewhile(lambda at: _is_label(columns[at]), filled[:LEADING_COLUMNS]))
    candidates = sorted({*leading, *panel})
    keys = [candidates[at] for at in _keys_among([columns[at] for at in candidates], is_whole)]
    for at in keys:
        is_grouped = len(keys) > 1 and _is_grouped(_typed(columns[at]))
        columns[at] = replace(columns[at], is_key=True, is_grouped=is_grouped)
    return columns


def rises_evenly(column: Column) -> bool:
    if len(column.cells) < SHORTEST_RUN:
        return False
    # Three cells rule out most columns.
    first = column.cells[:3]
    if isinstance(first, np.ndarray) and first.dtype != object:
        a, b, c = first.tolist()
    else:
        a, b, c = (float(any_number_in(cell) or 0) for cell in first)
    return a < b < c and abs(a - 2 * b + c) <= 0.1 * (b - a) and is_even(numbers_in(column.cells))


@np.errstate(all="ignore")
def is_even(numbers: Array) -> bool:
    """Whether they rise or fall by one step, which may have been rounded if there are several."""
    steps = np.diff(numbers)
    allowed = 0.1 if len(numbers) >= SHORTEST_RUN else 1e-6
    return bool(steps[0] != 0 and np.ptp(steps) <= allowed * abs(steps[0]))


def _is_label(column: Column) -> bool:
    return column.kind in NO_VARIABLES or column.is_distinct


@np.errstate(all="ignore")
def _kind_of_first(column: Column, is_first: bool) -> Kind | None:
    """What the first column of numbers is, if it is no variable.

    Args:
        is_first: whether nothing but a row counter stands before it.
    """
    if _MENTIONS_TIME.search(column.name) or _TIME.fullmatch(column.name):
        numbers = numbers_in(column.cells)
        steps = np.diff(numbers[~np.isnan(numbers)])
        rises = len(steps) > 2 and bool(np.all(steps >= 0)) and np.mean(steps > 0) > 0.5
        is_plain_time = is_first and _TIME.fullmatch(column.name)
        if rises and (is_plain_time or rises_evenly(column)):
            return Kind.TIME
    if is_first and _SUBJECT.fullmatch(column.name):
        numbers = numbers_in(column.cells)
        if np.all(numbers % 1 == 0) and len(set(numbers)) == len(numbers):
            return Kind.ID
    if (any_number_in(column.cells[0]) or 0) > _FIRST_DAY and _are_day_numbers(_numbers(column)):
        return Kind.TIME
    years = _years_in(column)
    is_run = len(years) >= SHORTEST_RUN and set(np.diff(years)) in ({1}, {-1})
    return Kind.ID if is_run else None


def _years_in(column: Column) -> Array:
    """Its numbers if they could all be years, and otherwise none."""
    if not is_year(any_number_in(column.cells[0]) or 0):
        return np.empty(0)
    numbers = _numbers(column)
    known = np.unique(numbers[~np.isnan(numbers)])
    if not all(map(is_year, known.tolist())):
        return np.empty(0)
    # The settings of a machine are round, or lie further apart than the years of a study do.
    are_settings = not np.any(known % 25) or (np.ptp(known) > 150 and np.diff(known).min() > 5)
    return np.empty(0) if are_settings else numbers


def _are_day_numbers(numbers: Array) -> bool:
    """Whether they are dates as a spreadsheet counts them, in steps that a calendar takes."""
    if not np.all((numbers > _FIRST_DAY) & (numbers < _LAST_DAY)):
        return False
    steps = np.abs(np.diff(numbers))
    steps = steps[steps > 0]
    shares = (np.mean((low <= steps) & (steps <= high)) for low, high in _CALENDAR_STEPS)
    if len(steps) < SHORTEST_RUN - 1 or np.median(steps) < 1:  # Dates with their times of day.
        return len(numbers) >= SHORTEST_RUN and is_even(numbers) and bool(steps.max() < 1)
    return bool(max(shares) >= 0.75)


def _panels(
    columns: Sequence[Column], filled: Sequence[int], is_whole: bool
) -> Iterator[list[int]]:
    """A column of years, with the columns of the groups that have a row for each year."""
    leading = filled[:LEADING_COLUMNS]
    has_names = any(
        column.is_distinct and column.kind in (Kind.TEXT, Kind.ID) and not are_dates(_typed(column))
        for column in (columns[at] for at in leading)
    )
    with_years = (at for at in filled[:SEARCHED_COLUMNS] if len(_years_in(columns[at])))
    for _, year in zip(range(3), with_years, strict=False):
        years = _texts(columns[year])
        if has_names and not is_whole and year in leading and len(set(years)) == 1:
            yield [year]  # The first year's groups are more than the rows that were judged.
        rest = [at for at in leading if at != year and not columns[at].is_distinct]
        names = [at for at in rest if _is_label(columns[at])]
        numbered = [at for at in rest if at not in names and _is_whole_numbers(columns[at])]
        for group in *([at] for at in names), names, *([*names, at] for at in numbered):
            groups = list(zip(*(_texts(columns[at]) for at in group), strict=False))
            # Numbers, which could be a variable, must fill more of the panel than names need.
            if groups and _is_panel(groups, years, 1 / 3 if group[-1] in names else 3 / 4):
                yield [*group, year]


def _is_whole_numbers(column: Column) -> bool:
    # The first cell rules out most columns.
    starts_whole = (any_number_in(column.cells[0]) or 0) % 1 == 0
    return starts_whole and bool(np.all(_numbers(column) % 1 == 0))


def _is_panel(groups: Sequence[object], years: Sequence[str], least_filled: float) -> bool:
    n_rows, n_groups, n_years = len(years), len(set(groups)), len(set(years))
    n_pairs = len(set(zip(groups, years, strict=False)))
    repeats = n_rows >= max(SHORTEST_RUN, 1.5 * n_groups, 1.5 * n_years)
    is_filled = n_pairs >= least_filled * n_groups * n_years
    return repeats and is_filled and n_pairs >= 0.95 * n_rows


def _keys_among(candidates: Sequence[Column], is_whole: bool) -> list[int]:
    """Those that tell the rows apart, where the first is not enough."""
    if not candidates:
        return []
    first = candidates[0]
    if first.is_distinct and _only_counts(first):
        later = _keys_among(candidates[1:], is_whole)
        is_named = bool(later) or (len(candidates) > 1 and candidates[1].is_distinct)
        return [0, *(1 + at for at in later or [0])] if is_named else []
    keys: list[int] = []
    rows: Sequence[object] = [()] * len(first.cells)
    n_names, has_dates = 1, False
    for at, column in enumerate(candidates):
        cells = _texts(column)
        longer = list(zip(rows, cells, strict=False))
        is_dated = column.kind is Kind.TIME or are_dates(cells) or len(_years_in(column)) > 0
        # What is constant so far may change in the rows that were not judged.
        may_vary = len(set(cells)) == 1 and not is_whole and (is_dated or n_names < len(rows))
        if len(set(longer)) > n_names or may_vary or (is_dated and (has_dates or not keys)):
            keys.append(at)
            rows, n_names, has_dates = longer, len(set(longer)), has_dates or is_dated
    if keys == [0] and first.is_distinct:
        return []
    # Several columns of categories can differ in every row by chance.
    is_named = (
        n_names == len(rows) if len(keys) == 2 else len(keys) == 1 and n_names > 0.75 * len(rows)
    )
    return keys if has_dates or is_named else []


def _only_counts(column: Column) -> bool:
    numbers = numbers_in(column.cells)
    counts = np.array_equal(numbers, numbers[0] + np.arange(len(numbers)))
    return counts and numbers[0] in (0, 1) and column.kind is not Kind.TIME


def _is_grouped(cells: Sequence[str]) -> bool:
    """Whether each group's name is given once, above blank cells, as merged cells are saved."""
    names = list(filter(None, cells))
    is_sparse = bool(cells[0]) and 3 * len(names) <= 2 * len(cells)
    return is_sparse and all(a != b for a, b in pairwise(names))


def _typed(column: Column) -> list[str]:
    cells = column.cells.tolist() if isinstance(column.cells, np.ndarray) else column.cells
    return typed_texts(cells)


def _texts(column: Column) -> list[str]:
    cells = _typed(column)
    return filled_down(cells) if _is_grouped(cells) else cells


def _numbers(column: Column) -> Array:
    numbers = numbers_in(column.cells)
    return numbers_in(_texts(column)) if np.isnan(numbers).any() else numbers


def filled_down(cells: Sequence[str], above: str = "") -> list[str]:
    return list(accumulate(cells, lambda last, cell: cell or last, initial=above))[1:]
