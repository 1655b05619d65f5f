"""Rows of cells in memory, which are read as those of a text file are."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from eckart.files.layout.numerals import Row


@dataclass(frozen=True)
class Sheet:
    """Rows in memory."""

    name: str
    all_rows: Sequence[Row]
    row_word: str = "row"
    separator: str = ""

    def place(self, line: int) -> str:
        return f"{self.name}, {self.row_word} {line}"

    def rows(self, start: int = 1) -> Iterator[Row]:
        return (row for row in self.all_rows if row[0] >= start)
