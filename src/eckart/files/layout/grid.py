"""Tables that come as rows of cells: delimited text and the sheets of workbooks."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from statistics import mode

import numpy as np

from eckart.files.layout.ambiguities import (
    check_decimal_commas,
    check_percentages,
    check_short_header,
)
from eckart.files.layout.columns import (
    JUDGED_ROWS,
    NO_VARIABLES,
    Column,
    Kind,
    describe,
    unique_names,
)
from eckart.files.layout.decimals import find_decimal
from eckart.files.layout.extent import find_layout, is_blank
from eckart.files.layout.foot import LONGEST_FOOT
from eckart.files.layout.later_rows import DOUBTFUL, settled
from eckart.files.layout.matrices import squared_triangle
from eckart.files.layout.numerals import (
    EMPTY,
    NUMBER,
    WORD,
    Cell,
    Numerals,
    Row,
    any_number_in,
    has_mark,
    kind_of,
    kinds_of,
    shown_decimal,
    text_of,
    ungrouped,
)
from eckart.files.layout.roles import ColumnRoles
from eckart.files.layout.rows import Body, BulkRows, RowPass, check_gap, groups_of, shown
from eckart.files.layout.sheets import Sheet
from eckart.files.layout.subtotals import Subtotals
from eckart.files.layout.totals import is_total
from eckart.files.options import ReadOptions, option
from eckart.files.readers.reader import Reader, gathered, no_rows, texts
from eckart.files.remarks import Say
from eckart.files.stored import Stored
from eckart.files.table import Table
from eckart.files.text.delimited import Delimited
from eckart.files.text.streams import TextFile

# Below this, loading polars takes longer than it saves.
BULK_BYTES = 2_000_000
_SAMPLE_CELLS = 30_000
_FEWEST_SAMPLE_ROWS = 20
_GUESSED_ENCODINGS = {"gb18030": "GBK", "cp1252": "Windows-1252"}


class GridReader(Reader):
    """Judges the layout from the first rows, and holds every later row to it."""

    def __init__(self, grid: Delimited | Sheet, options: ReadOptions, say: Say) -> None:
        self.name, self._grid, self._options = grid.name, grid, options
        numerals = Numerals(lambda: options.decimal or self._find_decimal(), options.na_words)
        sample, is_whole = self._sample()
        if isinstance(grid, Delimited) and grid.separator == "\t":
            grid.usual_width = mode(len(cells) for _, cells in sample)
            sample = [(line, grid.without_doubled_tabs(cells)) for line, cells in sample]
        sample = [(line, list(numerals.with_marks(cells))) for line, cells in sample]
        if options.may_be_matrix and squared_triangle(sample):
            rows = [row for row in grid.rows() if not is_blank(row[1])]
            if squared := squared_triangle(rows):
                self._grid = Sheet(grid.name, squared, "line", grid.separator)
                sample, is_whole, self.is_triangle = squared, True, True
        by_name = options.by_name and not options.transpose
        layout = find_layout(sample, options.columns or () if by_name else (), options.transpose)
        if layout.headings is None and options.label is not None:
            layout = find_layout(sample, [options.label], options.transpose)  # A header of numbers.
        self._layout = layout
        self.text_rows: dict[str, Sequence[str]] = {}
        self._body = Body(
            place=self._grid.place,
            layout=layout,
            numerals=numerals,
            text_rows=self.text_rows if options.transpose else None,
            is_spelled_out=options.columns is not None and options.label is not None,
        )
        self._subtotals: dict[tuple[int, ...], Subtotals | None] = {}

        self._sampled = data = self._data_among(sample, is_whole)
        self.least_rows, self.is_judged_whole = len(data), is_whole
        self.columns = self._describe(data)
        self._judge_without_subtotals()
        if layout.lacks_corner:
            check_short_header(self._body, data, self.columns[0])
        elif layout.headings is None and layout.titles and grid.separator == ",":
            check_decimal_commas(self._body, data)
        self._say_top(say)
        if not is_whole:
            self._look_further()

    def _sample(self) -> tuple[list[Row], bool]:
        """The first rows that are not blank, and whether there are no others."""
        sample: list[Row] = []
        cells = 0
        for row in self._grid.rows():
            if is_blank(row[1]):
                check_gap(self._grid.place, sample[-1][0] if sample else 0, row[0])
                continue
            enough = len(sample) >= _FEWEST_SAMPLE_ROWS and cells > _SAMPLE_CELLS
            if enough or len(sample) == JUDGED_ROWS or cells > 100 * _SAMPLE_CELLS:
                return sample, False
            sample.append(row)
            cells += len(row[1])
        if not sample:
            raise ValueError(f"{self.name} is empty: save or export it again")
        return sample, True

    def _data_among(self, sample: Sequence[Row], is_whole: bool) -> list[Row]:
        """The rows by which the columns are judged: no totals, and none that will be refused."""
        layout = self._layout
        rows = [row for row in sample if row[0] >= layout.start and not layout.is_comment(row[1])]
        while is_whole and rows and layout.is_footnote(rows[-1][1]):
            rows.pop()
        rows = [row for row in rows if layout.fits(row[1]) and not self._body.sets_aside(row[1])]
        self._first_rows = list(rows)
        while is_whole and rows and layout.may_be_footer(rows[-1][1]):
            rows.pop()
        rows = _without_unlabelled_foot(rows) if is_whole else rows
        return [row for row in rows if not self._may_be_total(row[1])] or self._first_rows

    def _may_be_total(self, cells: Sequence[Cell]) -> bool:
        return is_total(cells) and self._layout.may_be_footer(cells)

    def _describe(self, data: Sequence[Row]) -> list[Column]:
        layout = self._layout
        if not data:
            # A row of the wrong length is the likelier cause, and the pass names it.
            self.columns = []
            list(
                RowPass(self._body, self, ColumnRoles([])).over(
                    groups_of(self._grid.rows(layout.start))
                )
            )
            raise no_rows(self.name)
        headings = layout.headings or [""] * layout.used
        by_column = zip(*(cells for _, cells in data), strict=False)
        named = zip(unique_names(headings), headings, by_column, strict=False)
        has_header = layout.headings is not None
        every_number = (cells[at] for _, cells in data for at in layout.numeric)
        decimal = cache(lambda: self._options.decimal or shown_decimal(every_number))
        columns = [
            describe(
                name, ungrouped(self._without_codes(cells), decimal), has_header and not heading
            )
            for name, heading, cells in named
        ]
        n_named = max((at + 1 for at, name in enumerate(headings) if name), default=len(columns))
        return [*columns[:n_named], *map(_as_notes, columns[n_named:])]

    def _without_codes(self, cells: Sequence[Cell]) -> Sequence[Cell]:
        """A column of nothing but the user's codes for a missing cell is empty."""
        if self._options.na in (None, ()):
            return cells
        codes, cells = self._options.na_numbers, self._body.numerals.with_marks(cells)
        return ["" if any_number_in(cell) in codes else cell for cell in cells] if codes else cells

    def _say_top(self, say: Say) -> None:
        layout = self._layout
        if layout.titles:
            say("titles-skipped", [shown(cells) for _, cells in layout.titles])
        for _, cells in layout.subheads:
            if not self._body.sets_aside(cells):
                say("header-row", row=shown(cells))
        if self._options.transpose and layout.header:
            # Groups and settings above the samples become columns beside them.
            for _, cells in *layout.titles, layout.header, *layout.subheads:
                names = list(map(text_of, cells))
                if (
                    layout.fits(cells)
                    and all(names[: layout.used])
                    and len(set(names)) < len(names)
                ):
                    self.text_rows[names[0].rstrip(":：")] = names
        if layout.headings is None:
            say("no-header")
            return
        over_numbers = [layout.headings[at] for at in layout.numeric]
        if WORD not in map(kind_of, over_numbers) and NUMBER in kinds_of(over_numbers):
            say("header-of-numbers", row=shown(layout.headings))
        pairs = list(zip(layout.headings, self.columns, strict=True))[1:]
        used = (pair for pair in pairs if pair[1].kind not in (Kind.EMPTY, Kind.NOTES))
        renamed = [column.name for name, column in used if name != column.name]
        if renamed:
            say("headings-renamed", renamed)

    def _find_decimal(self) -> str:
        return find_decimal(self._grid, self._layout, self._sampled, self.columns)

    def _look_further(self) -> None:
        def read(roles: ColumnRoles) -> Iterator[Table]:
            return RowPass(self._body, self, roles).over(self._parts(roles, self._layout.start))

        if any(column.kind in DOUBTFUL for column in self.columns):
            self.columns = settled(self.columns, read, self._without_codes)
            numeric = [at for at, column in enumerate(self.columns) if column.kind is Kind.NUMBERS]
            self._layout = replace(self._layout, numeric=sorted({*self._layout.numeric, *numeric}))
            self._body.layout = self._layout

    def _parts(self, roles: ColumnRoles, start: int) -> Iterator[list[Row] | BulkRows]:
        if isinstance(self._grid, Sheet) or not self._grid.text.is_larger_than(BULK_BYTES):
            return groups_of(self._grid.rows(start))
        from eckart.files.text.fast_path import BulkParser

        return BulkParser(self._grid, self._body, self, roles).parts(start)

    def tables(self, roles: ColumnRoles, say: Say) -> Iterator[Table]:
        start = self._layout.start
        names = {at: self.columns[at].name for at in roles.variables}
        check_percentages(self._body, self._sampled, names)
        for _, cells in self._sampled:  # Finds the decimal mark, if these rows need it.
            if self._body.numerals.is_settled:
                break
            if has_mark("".join(cell for cell in cells if isinstance(cell, str))):
                self._body.numerals.read([cells[at] for at in roles.variables])
        top = self._first_rows[:2]
        if len(top) == 2 and self._may_be_total(top[0][1]):
            # Yearbooks put the total first. Only a pass over the other rows can confirm it.
            second = top[1][0]
            trial = RowPass(self._body, self, roles, subtotals=self._subtotals_from(second, roles))
            deque(trial.over(self._parts(roles, second)), maxlen=0)
            trial.say = say
            start = second if trial.skips_summaries(top[:1]) else start
        rows = RowPass(self._body, self, roles, say, self._subtotals_from(start, roles))
        yield from rows.over(self._parts(roles, start))

    def _subtotals_from(self, start: int, roles: ColumnRoles) -> Subtotals | None:
        """What finds the groups' summaries in a pass from this line. It lasts between passes."""
        key = (start, *roles.variables, *roles.as_typed)
        # The rows of a live pipe's sheet change between passes.
        if key not in self._subtotals or isinstance(self._grid, Sheet):
            rows = [row for row in self._first_rows if row[0] >= start]
            self._subtotals[key] = self._subtotals_among(
                rows, roles, lambda: self._parts(roles, start)
            )
        return self._subtotals[key]

    def _subtotals_among(
        self,
        first_rows: Sequence[Row],
        roles: ColumnRoles,
        parts: Callable[[], Iterable[list[Row] | BulkRows]],
    ) -> Subtotals | None:
        variables = roles.variables
        # Once it is transposed, a sum of some rows is one more variable.
        if self._options.transpose or not variables:
            return None

        def scan() -> Iterator[Table]:
            with suppress(ValueError):  # The pass itself names the fault, unless it is in a footer.
                yield from RowPass(self._body, self, roles).all_rows(parts())

        sampled = sorted({at * (len(variables) - 1) // 3 for at in range(4)})
        # The covariances of a sum of variables add up as totals do.
        rows = () if len(self._first_rows) == len(variables) else first_rows
        columns = ([cells[variables[at]] for _, cells in rows] for at in sampled)
        sample = np.array(list(map(self._body.numerals.read, columns)), float).T
        return Subtotals(scan, sample, sampled, self.is_judged_whole)

    def _judge_without_subtotals(self) -> None:
        """The label of groups' summaries repeats, which would hide that a column names the rows."""
        leading = [at for at, c in enumerate(self.columns[:3]) if c.kind in NO_VARIABLES]
        if all(self.columns[at].is_distinct for at in leading):
            return
        variables = [at for at, column in enumerate(self.columns) if column.kind is Kind.NUMBERS]
        roles, rows = ColumnRoles(variables, None, leading), self._first_rows
        typed = {at: texts([cells[at] for _, cells in rows]) for at in leading}
        with suppress(ValueError):  # The decimal mark may be in doubt in a column not read.
            if subtotals := self._subtotals_among(rows, roles, lambda: [list(rows)]):
                found = subtotals.among(self.table(roles, np.empty((len(rows), 0)), typed), 0)
                lines = {rows[at][0] for at in found}
                if lines and (data := [row for row in self._sampled if row[0] not in lines]):
                    self.columns = self._describe(data)

    def head(self, roles: ColumnRoles, count: int) -> Table:
        return gathered(
            self.name, RowPass(self._body, self, roles).over([self._first_rows[:count]])
        )

    @property
    def fraction_read(self) -> float:
        return 1.0 if isinstance(self._grid, Sheet) else self._grid.text.fraction_read


def _as_notes(column: Column) -> Column:
    """A few cells to the right of the last heading are someone's sums and remarks."""
    is_sparse = 0 < 2 * sum(map(bool, map(text_of, column.cells))) < len(column.cells)
    return replace(column, kind=Kind.NOTES) if is_sparse else column


def _without_unlabelled_foot(rows: list[Row]) -> list[Row]:
    """Statistics without labels below the rows would hide that the first column names them."""
    labels = kinds_of(cells[0] for _, cells in rows)
    n_named = len(labels.rstrip(EMPTY))
    has_foot = set(labels[:n_named]) == {WORD} and n_named > LONGEST_FOOT >= len(rows) - n_named
    return rows[:n_named] if has_foot else rows


def open_text(stored: Stored, options: ReadOptions, say: Say) -> Reader:
    text = TextFile(stored, options.encoding)
    reader = GridReader(Delimited(text), options, say)
    if options.encoding is None and text.encoding in _GUESSED_ENCODINGS:
        say(
            "encoding-guessed",
            encoding=_GUESSED_ENCODINGS[text.encoding],
            option=option("encoding"),
        )
    return reader
