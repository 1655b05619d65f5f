"""A report as sections of sentences, tables and pictures, whatever file it is saved as."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from eckart.results.grid import Grid

# A page cuts longer tables short, and says so. A workbook has them whole.
MOST_ROWS = 100
MOST_COLUMNS = 20


class Picture(NamedTuple):
    """A plot. Pictures and tables that follow one another stand side by side where they fit.

    Attributes:
        draw: draws on the matplotlib axes that it is given.
        size: of those axes in inches, without their labels; 4 wide is half the page, 9 all of it.
        phone_size: for a wide plot that is drawn again to fit a phone, and does not scroll there.
    """

    caption: str
    draw: Callable[[Any], object]
    size: tuple[float, float] = (4.0, 3.3)
    phone_size: tuple[float, float] | None = None


class Shaded(NamedTuple):
    """A table that is tinted by an array of its shape: blue at 1, red at -1, none at NaN."""

    grid: Grid
    strengths: Any


class Heading(NamedTuple):
    """A column's heading. Neighbours with the same `group` stand together under it."""

    group: str
    name: str

    def __str__(self) -> str:
        return f"{self.group}: {self.name}"


class Fact(NamedTuple):
    """A headline figure."""

    value: str
    meaning: str


class Code(NamedTuple):
    """A command to copy."""

    text: str


Part: TypeAlias = str | Grid | Shaded | Picture | Fact | Code


class Section(NamedTuple):
    """A heading over parts, in order. A string is a paragraph."""

    title: str
    parts: Sequence[Part]


class Page(NamedTuple):
    """The first section is set off as the summary. Every text is shown as typed."""

    title: str
    subtitle: str
    sections: Sequence[Section]
    lang: str = "en"
