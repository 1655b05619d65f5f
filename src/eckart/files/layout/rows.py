"""One pass over a table's body: each row becomes numbers, a remark or an error."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.columns import ColumnRoles
from eckart.files.layout.extent import Layout, is_blank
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
from eckart.files.layout.subtotals import NumericHeader, Subtotals
from eckart.files.layout.totals import Tally, is_total, label_of, summary_in
from eckart.files.options import option
from eckart.files.readers.reader import Reader, picked, texts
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
    """

    place: Callable[[int], str]
    layout: Layout
    numerals: Numerals
    text_rows: dict[str, Sequence[str]] | None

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
    _held: list[Row] = field(default_factory=list)
    _empty_rows: int = 0
    _comments: int = 0

    def __post_init__(self) -> None:
        self._last_filled = self.body.layout.start
        self._tally, self._subtotals = Tally(len(self.roles.variables)), Subtotals()
        headings = self.body.layout.headings or ()
        names = [headings[at] for at in self.roles.variables if headings]
        self._header = NumericHeader("".join(headings[:1]), names)

    def over(self, parts: Iterable[list[Row] | BulkRows]) -> Iterator[Table]:
        """Each table waits for the next, since the last row of all may be an unlabelled total."""
        last = None
        for table in self._tables(parts):
            self._check_is_one_table(table)
            if not len(table.values):
                continue
            self._tally.add(table.values)
            if last is not None:
                yield last
            last = table
        if found := self._subtotals.found:
            self.say("subtotals-skipped", found)
        if last is not None and self._tally.ends_in_total(last.values[-1]):
            self.say("last-row-skipped")
            last = picked(last, slice(-1))
        if last is not None and len(last.values):
            yield last

    def _check_is_one_table(self, table: Table) -> None:
        row = self._header.find_another(table)
        if row is not None:
            raise ValueError(
                f"{self.reader.name}: a header comes again among the rows, as "
                f"{quoted(shown(row[~np.isnan(row)].tolist()))}, so the file holds several "
                "tables; save each in a file of its own, or join them under one header"
            )

    def _tables(self, parts: Iterable[list[Row] | BulkRows]) -> Iterator[Table]:
        for part in parts:
            if isinstance(part, BulkRows):
                yield from self._release(len(self._held))
                self._last_filled = part.last_line
                self._empty_rows += part.empty_rows
                yield self._without_subtotals(part.table) if part.may_have_totals else part.table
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
        labels = [label_of(cells) if summary_in(cells) else line for line, cells in self._held]
        repeats = [at for at, label in enumerate(labels) if label in labels[:at]]
        yield from self._release(max(repeats, default=-1) + 1)
        while self._starts_with_data():
            yield from self._release(1)
        if doubtful := [label for label in self._subtotals.doubtful if summary_in([label])]:
            self.say("totals-kept", doubtful)
        if not self.skips_summaries(self._held):
            yield from self._release(len(self._held))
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
        claims = [cells for _, cells in rows if is_total(cells)]
        if any(map(self._is_borne_out, claims)):
            self.say("totals-skipped", [shown(cells) for _, cells in rows])
            return True
        if claims:
            self.say("total-not-borne-out", row=shown(claims[0]))
        elif len(doubts := [shown(cells) for _, cells in rows if summary_in(cells)]) > 1:
            self.say("totals-kept", doubts)
        return False

    def _is_borne_out(self, cells: Sequence[Cell]) -> bool:
        row = self._claimed(cells)
        is_of_all = self._tally.confirms(summary_in(cells) or "", row)
        return is_of_all or self._subtotals.confirms(row, self._tally.sums)

    def _claimed(self, cells: Sequence[Cell]) -> Array:
        """The numbers of a row that may be no data, with NaN for anything else."""
        if not self.body.layout.fits(cells):
            return np.full(len(self.roles.variables), np.nan)
        return np.array(self.body.numerals.read([cells[at] for at in self.roles.variables]), float)

    def _release(self, count: int) -> Iterator[Table]:
        rows, self._held = self._held[:count], self._held[count:]
        if not rows:
            return
        values = np.array([self._numbers(line, cells) for line, cells in rows], float)
        typed = {at: texts([cells[at] for _, cells in rows]) for at in self.roles.as_typed}
        yield self._without_subtotals(self.reader.table(self.roles, values, typed))

    def _without_subtotals(self, table: Table) -> Table:
        if self.body.text_rows is not None:
            return table  # Once it is transposed, a sum of some rows is one more variable.
        subtotals = self._subtotals.among(table, self._tally.sums)
        return picked(table, np.delete(np.arange(len(table.values)), subtotals))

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
        if number is not None:
            fault = f"is infinite; {cure}"
        elif kind_of(cell) == NUMBER:
            mark = DECIMAL_NAMES[self.body.numerals.decimal]
            cure = f"mend the cell, or give {option('decimal')}"
            fault = f"does not fit a file with a decimal {mark}; {cure}"
        elif at == 0:
            fault += f" or {option('label')}"
        column = quoted(self.reader.columns[at].name)
        return ValueError(f"{self.body.place(line)}, column {column}: {quoted(cell)} {fault}")
