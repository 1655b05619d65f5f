"""Delimited text as rows of cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import Any

from eckart.files.layout.numerals import NUMBER, WORD, Cell, Row, kinds_of
from eckart.files.text.streams import MOST_COLUMNS, TextFile, not_a_table

_DECLARED = re.compile(r'"?sep=(.)"?\s*', re.ASCII | re.IGNORECASE)
_CONTROLS = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1e]")
_MARKUP = re.compile(r'\s*(<[!?a-zA-Z][^>]*>\s*<|\{\s*"|\[\s*[\[{]|%PDF)')


def _split(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.replace("\t", " ").strip() + "\n" for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


class _Trial:
    """What a separator makes of rows from all over a file's first lines."""

    def __init__(self, lines: Sequence[str], separator: str) -> None:
        self.separator = separator
        every: list[list[str]] = []
        with suppress(csv.Error):
            every.extend(_split(lines, separator))
        rows = every[:: 1 + len(lines) // 40]
        self.rows = [row for row in rows if len(row) > 1 and NUMBER in kinds_of(row)]
        cells = [pair for row in self.rows for pair in zip(row, kinds_of(row), strict=True)]
        numbers = [cell for cell, kind in cells if kind == NUMBER]
        self.words = [cell for cell, kind in cells if kind == WORD]
        self.digits = sum(map(str.isdigit, "".join(numbers)))
        self.share = len(numbers) / max(1, sum(map(len, rows)))
        self.lengths = Counter(map(len, self.rows))
        usual, self.usual_rows = (self.lengths.most_common(1) or [(0, 0)])[0]
        first = next((row for row in every if len(row) == usual), [])
        self.has_header = bool(first) and NUMBER not in kinds_of(first)

    def leaves_numbers_together(self) -> bool:
        return any(kinds_of(cell.split()).count(NUMBER) > 1 for cell in self.words)

    def overrules(self, other: "_Trial") -> bool:
        """Whether only this one finds a header, and the other has split some cells and not rows."""
        is_unsplit = self.separator == "\t" or self.separator in "".join(other.words)
        is_even = self.usual_rows >= 0.9 * len(other.rows)
        return self.has_header and not other.has_header and is_unsplit and is_even


def _separator_of(lines: Sequence[str]) -> str:
    """The separator that leaves most digits in cells that are numbers.

    Counting those cells instead would take the commas of 1,5;2,5 for separators. Where a label
    holds more digits than the rest of its row, as gi|123456|x can, the header decides.
    """
    text = "".join(lines)
    trials = [_Trial(lines if mark in text else (), mark) for mark in "\t;|,"]
    best = max(trials, key=lambda trial: trial.digits)
    best = next((trial for trial in trials if trial.overrules(best)), best)
    mark, spaced = best.separator, _Trial(lines, " ")
    if not best.rows and not spaced.rows:
        return max(",\t;|", key=text.count)
    if best.overrules(spaced) and len(best.lengths) == 1:
        return mark
    # Labels have spaces too, so spaces separate only where the other way plainly fails.
    fails = 1.5 * len(best.rows) < len(spaced.rows) or best.leaves_numbers_together()
    if fails and spaced.digits > best.digits and spaced.share > best.share:
        return " "
    is_aligned_by_tabs = mark == "\t" and len(spaced.lengths) == 1 < len(best.lengths)
    return " " if is_aligned_by_tabs else mark


def _opening_of(line: bytes) -> str:
    text = line[:2000].decode(errors="ignore")
    return text if len(line) <= 2000 else text + ('"\n' if text.count('"') % 2 else "\n")


class Delimited:
    """A text file's rows. The separator " " stands for any run of spaces and tabs.

    Attributes:
        usual_width: the fields in most rows, once that is known of a file with tabs.
    """

    usual_width = MOST_COLUMNS

    def __init__(self, text: TextFile) -> None:
        self.text, self.name = text, text.name
        every_line = (line for _, block in text.blocks() for line in io.BytesIO(block))
        lines = [_opening_of(line) for line in islice(every_line, 300)]
        opening = "".join(lines)
        if len(_CONTROLS.findall(opening)) > 2 + len(opening) // 10 or _MARKUP.match(opening):
            raise not_a_table(self.name)
        declared = _DECLARED.fullmatch(lines[0]) if lines else None
        if declared and declared[1] in "\t;|,:~^":
            self.separator, self.first_line = declared[1], 2
        else:
            self.separator, self.first_line = _separator_of(lines), 1

    def place(self, line: int) -> str:
        return f"{self.name}, line {line}"

    def rows(self, start: int = 1) -> Iterator[Row]:
        for line, block in self.text.blocks(max(start, self.first_line)):
            yield from self.rows_in(line, block)

    def rows_in(self, first_line: int, block: bytes) -> Iterator[Row]:
        """The rows of a block, which starts at `first_line`."""
        record: list[str] = []

        def lines() -> Iterator[str]:
            # The added line end is swallowed only by a quote that was left open.
            for text in map(bytes.decode, chain(io.BytesIO(block), [b"\n"])):
                if len(text) > MOST_COLUMNS:  # Before the cells take their memory.
                    separator = None if self.separator == " " else self.separator
                    self._check_width(line, len(text.split(separator, MOST_COLUMNS)))
                record.append(text)
                yield text

        line = first_line
        try:
            # Each row is held back by one, which leaves out the added line.
            held = None
            for cells in _split(lines(), self.separator):
                if len(record) > 1:  # Two stray quotes must not swallow the rows between them.
                    next(_split(record, self.separator, strict=True))
                self._check_width(line, len(cells))
                if held:
                    yield held
                held = line, self.without_doubled_tabs(cells)
                line += len(record)
                record.clear()
        except csv.Error:
            raise ValueError(
                f"{self.place(line)}: a quote is not closed, or a cell has over "
                f"{csv.field_size_limit():,} characters; mend the line"
            ) from None

    def without_doubled_tabs(self, cells: list[Cell]) -> list[Cell]:
        """A row that is too long only by the tabs that align it, without them."""
        if len(cells) <= self.usual_width:
            return cells
        squeezed = [cells[0], *filter(None, cells[1:-1]), cells[-1]]
        return squeezed if len(squeezed) == self.usual_width else cells

    def _check_width(self, line: int, width: int) -> None:
        if width > MOST_COLUMNS:
            raise ValueError(f"{self.place(line)}: a table has at most {MOST_COLUMNS:,} columns")
