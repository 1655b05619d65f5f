"""One pass over a table's body: each row becomes numbers, a remark or an error."""

import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.extent import Layout, is_blank
from eckart.files.layout.foot import LONGEST_FOOT, Foot
from eckart.files.layout.numerals import (
    DECIMAL_NAMES,
    NUMBER,
    WORD,
    Cell,
    Numerals,
    Row,
    kind_of,
    kinds_of,
    text_of,
)
from eckart.files.layout.roles import ColumnRoles
from eckart.files.layout.second_tables import SEVERAL_TABLES, NumericHeader, another_header
from eckart.files.layout.subtotals import Subtotals, text_columns
from eckart.files.layout.totals import MEAN, SUM, Tally, is_total, label_of, summary_in
from eckart.files.options import option
from eckart.files.questions import question
from eckart.files.readers.reader import Reader, joined, picked, texts
from eckart.files.remarks import Say, say_nothing
from eckart.files.table import Table
from eckart.messages import counted, quoted

# Excel can save a sheet's 1,048,576 empty rows.
LONGEST_GAP = 1_100_000
_LONGEST_FOOTER = 1000
GROUP_CELLS = 200_000


def shown(cells: Sequence[Cell]) -> str:
    return ", ".join(filter(None, map(text_of, cells[:100])))


def check_gap(place: Callable[[int], str], last_filled: int, line: int) -> None:
    if line - last_filled > LONGEST_GAP:
        raise ValueError(
            f"{place(last_filled + 1)}: over {LONGEST_GAP:,} lines with no data start here; "
            "delete them"
        )


def groups_of(rows: Iterable[Row]) -> Iterator[list[Row]]:
    group, cells = [], 0
    for row in rows:
        group.append(row)
        cells += 1 + len(row[1])
        if cells >= GROUP_CELLS:
            yield group
            group, cells = [], 0
    yield group


@dataclass
class Body:
    """What is known of the rows below the header.

    Attributes:
        place: words for a line of the file.
        text_rows: where rows of words go in a table that is to be transposed; otherwise None.
        is_spelled_out: whether the user has named the variables and the labels.
    """

    place: Callable[[int], str]
    layout: Layout
    numerals: Numerals
    text_rows: dict[str, Sequence[str]] | None
    is_spelled_out: bool

    def sets_aside(self, cells: Sequence[Cell]) -> bool:
        """Keep a row of words that is a column of text, once the table is transposed."""
        if self.text_rows is None or not self.layout.fits(cells):
            return False
        kinds = kinds_of(cells[at] for at in self.layout.numeric)
        if NUMBER in kinds or 2 * kinds.count(WORD) <= len(kinds):
            return False
        self.text_rows[text_of(cells[0])] = list(map(text_of, cells))
        return True


@dataclass
class BulkRows:
    """Rows that were read in bulk, and the lines that they end at and that were empty."""

    table: Table
    last_line: int
    empty_rows: int
    may_have_totals: bool


@dataclass
class RowPass:
    """Rows that may be the footer are held back until more data or the end settles it."""

    body: Body
    reader: Reader
    roles: ColumnRoles
    say: Say = say_nothing
    subtotals: Subtotals | None = None
    _held: list[Row] = field(default_factory=list)
    _skipped: list[str] = field(default_factory=list)
    _n_rows: int = 0
    _empty_rows: int = 0
    _comments: int = 0

    def __post_init__(self) -> None:
        self._last_filled = self.body.layout.start
        self._tally = Tally(len(self.roles.variables))
        headings = self.body.layout.headings or ()
        names = [headings[at] for at in self.roles.variables if headings]
        self._header = NumericHeader(
            "".join(headings[:1]), names, seeks_years=not self.body.is_spelled_out
        )

    def over(self, parts: Iterable[list[Row] | BulkRows]) -> Iterator[Table]:
        """Each table waits for more rows, since the last of all may be unlabelled statistics."""
        foot, waiting = Foot(len(self.roles.variables)), deque[Table]()
        for table in self.all_rows(parts):
            self._check_is_one_table(table)
            if not len(table.values):
                continue
            self._tally.add(table.values)
            waiting.append(table)
            while sum(len(later.values) for later in islice(waiting, 1, None)) > LONGEST_FOOT:
                foot.add(waiting[0].values)
                yield waiting.popleft()
        if self._skipped:
            self.say("subtotals-skipped", self._skipped)
        if waiting:
            last = joined(list(waiting))
            if count := foot.length(last.values):
                self.say("last-row-skipped", count=count)
            yield picked(last, slice(len(last.values) - count))

    def _check_is_one_table(self, table: Table) -> None:
        row = self._header.find_another(table)
        if row is not None:
            raise ValueError(
                f"{self.reader.name}: a header comes again among the rows, as "
                f"{quoted(shown(row[~np.isnan(row)].tolist()))}, {SEVERAL_TABLES}. If that "
                f"row is data, give both {option('columns')} and {option('label')}"
            )

    def all_rows(self, parts: Iterable[list[Row] | BulkRows]) -> Iterator[Table]:
        """The tables without the checks of `over`, which keeps the tally."""
        for part in parts:
            if isinstance(part, BulkRows):
                yield from self._release(len(self._held))
                self._last_filled = part.last_line
                self._empty_rows += part.empty_rows
                yield self._without_subtotals(part.table, part.may_have_totals)
                continue
            self._held += filter(self._has_content, part)
            count = len(self._held)
            least = max(0, count - _LONGEST_FOOTER)
            while count > least and self.body.layout.may_be_footer(self._held[count - 1][1]):
                count -= 1
            yield from self._release(count)
        yield from self._finish()

    def _has_content(self, row: Row) -> bool:
        line, cells = row
        if is_blank(cells):
            self._empty_rows += 1
        elif self.body.layout.is_comment(cells):
            self._comments += 1
        else:
            self._last_filled = line
            return not self.body.sets_aside(cells)
        check_gap(self.body.place, self._last_filled, line)
        return False

    def _finish(self) -> Iterator[Table]:
        notes = []
        while self._held and self.body.layout.is_footnote(self._held[-1][1]):
            notes.append(shown(self._held.pop()[1]))
        # Summaries have a label each; one that repeats is a category.
        names = [label_of(cells) if summary_in(cells) else line for line, cells in self._held]
        repeats = [at for at, name in enumerate(names) if name in names[:at]]
        yield from self._release(max(repeats, default=-1) + 1)
        while self._starts_with_data():
            yield from self._release(1)
        doubts = self.subtotals.doubtful if self.subtotals else {}
        doubtful = dict.fromkeys(label for row, label in doubts.items() if row < self._n_rows)
        for kind, code in (SUM, "totals-kept"), (MEAN, "averages-kept"):
            if labels := [label for label in doubtful if summary_in([label]) == kind]:
                self.say(code, labels)
        if not self.skips_summaries(footer := self._held):
            n_skipped = len(self._skipped)
            yield from self._release(len(footer))
            if len(self._skipped) == n_skipped:  # Else they were the last group's.
                self.say_kept(footer)
        if notes:
            self.say("footnotes-skipped", notes[::-1])
        if self._comments:
            self.say("comments-skipped", count=self._comments)
        if self._empty_rows:
            self.say("empty-rows-skipped", count=self._empty_rows)

    def _starts_with_data(self) -> bool:
        """Whether the first held row only bears a summary's name, as Max can."""
        held = [cells for _, cells in self._held]
        return any(
            self._tally.lacks(self._claimed(held[0]), summary_in(cells) or "", self._claimed(cells))
            for cells in filter(is_total, held[1:])
        )

    def skips_summaries(self, rows: Sequence[Row]) -> bool:
        """Whether one of these rows is the total or the mean of the data, as its label says."""
        is_borne_out = any(
            self._tally.confirms(summary_in(cells) or "", self._claimed(cells))
            for _, cells in rows
            if is_total(cells)
        )
        if is_borne_out:
            self.say("totals-skipped", [shown(cells) for _, cells in rows])
        return is_borne_out

    def say_kept(self, rows: Sequence[Row]) -> None:
        """Tell of rows at an end of the table that are labelled as summaries, and are data."""
        if claims := [cells for _, cells in rows if is_total(cells)]:
            self.say("total-not-borne-out", row=shown(claims[0]))
        elif len(doubts := [shown(cells) for _, cells in rows if summary_in(cells)]) > 1:
            self.say("totals-kept", doubts)

    def _claimed(self, cells: Sequence[Cell]) -> Array:
        """The numbers of a row that may be no data, with NaN for anything else."""
        if not self.body.layout.fits(cells):
            return np.full(len(self.roles.variables), np.nan)
        return np.array(self.body.numerals.read([cells[at] for at in self.roles.variables]), float)

    def _release(self, count: int) -> Iterator[Table]:
        rows, self._held = self._held[:count], self._held[count:]
        if not rows:
            return
        numbers = []
        try:
            for line, cells in rows:
                numbers.append(self._numbers(line, cells))
        except ValueError:
            # The row that cannot be read may be the start of a second table.
            rest = [*rows[len(numbers) :], *self._held][:6]
            if header := another_header(rest, self.body.layout):
                raise ValueError(
                    f"{self.body.place(header[0])}: a header comes again among the rows, as "
                    f"{quoted(shown(header[1]))}, {SEVERAL_TABLES}"
                ) from None
            raise
        values = np.array(numbers, float)
        typed = {at: texts([cells[at] for _, cells in rows]) for at in self.roles.as_typed}
        yield self._without_subtotals(self.reader.table(self.roles, values, typed))

    def _without_subtotals(self, table: Table, may_be_labelled: bool = True) -> Table:
        first_row, self._n_rows = self._n_rows, self._n_rows + len(table.values)
        found = self.subtotals.among(table, first_row, may_be_labelled) if self.subtotals else ()
        if not len(found):
            return table
        columns = text_columns(table)
        self._skipped += (
            shown([cells[at] for cells in columns] or table.values[at].tolist()) for at in found
        )
        return picked(table, np.delete(np.arange(len(table.values)), found))

    def _numbers(self, line: int, cells: Sequence[Cell]) -> Sequence[float | None]:
        layout = self.body.layout
        if not layout.fits(cells):
            expected = layout.width if len(cells) > layout.width else layout.used
            raise ValueError(
                f"{self.body.place(line)}: the row has {counted(len(cells), 'field')} where the "
                f"table has {expected:,} ({quoted(shown(cells))}); mend or delete the line, "
                "and put quotes around text that holds the separator"
            )
        numbers = self.body.numerals.read([cells[at] for at in self.roles.variables])
        if None in numbers or math.inf in numbers or -math.inf in numbers:
            for at, number in zip(self.roles.variables, numbers, strict=True):
                if number is None or math.isinf(number):
                    raise self._refusal(line, at, cells[at], number)
        return numbers

    def _refusal(self, line: int, at: int, cell: Cell, number: float | None) -> ValueError:
        cure = f"mend or empty the cell, or leave the column out with {option('exclude')}"
        fault = f"is not a number; {cure}"
        is_word = number is None and kind_of(cell) != NUMBER
        if number is not None:
            fault = f"is infinite; {cure}"
        elif kind_of(cell) == NUMBER:
            mark = DECIMAL_NAMES[self.body.numerals.decimal]
            cure = f"mend the cell, or give {option('decimal')}"
            fault = f"does not fit a file with a decimal {mark}; {cure}"
        else:
            fault += f" or {option('label')}" if at == 0 else ""
            if (word := text_of(cell)).isprintable() and len(word) <= 60:
                fault += f". If it marks a missing cell, give {option('na', word)}"
        column = quoted(self.reader.columns[at].name)
        message = f"{self.body.place(line)}, column {column}: {quoted(cell)} {fault}"
        return question(message, "na", [text_of(cell)]) if is_word else ValueError(message)
