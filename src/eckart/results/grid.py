"""A table of a summary or a page."""

from collections.abc import Sequence
from typing import Any, NamedTuple


class Grid(NamedTuple):
    """A table to show.

    Attributes:
        cells: a 2-D array, or a list of rows of numbers and text.
        formats: a format specification for all the numbers, or one for each column.
        corner: the heading above the row labels.
    """

    title: str
    rows: Sequence[Any]
    columns: Sequence[Any]
    cells: Any
    formats: str | Sequence[str] = ".4f"
    corner: str = ""
