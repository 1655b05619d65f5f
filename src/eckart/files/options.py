"""What a user can say about how a table is to be read."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

from eckart.files.layout.numerals import NUMBER, any_number_in, kind_of
from eckart.messages import argument, for_caller
from eckart.names import one_or_many

# What stands for a missing cell: one number or word, or several.
Codes: TypeAlias = str | float | Collection[str | float] | None


def option(name: str, value: Any = ...) -> str:
    """A table option in a message. In Python it is `read_table`'s, whichever function read."""
    given = f"{name}=..." if value is ... else argument(name, value)
    return for_caller(python=f"read_table({given})", command=argument(name, value))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The table options; `read_table` describes each.

    Attributes:
        keep: columns that `Table.others` must hold as they were typed. With any, the table needs
            no column of numbers.
        keep_if_there: the same for columns that the table may lack.
        as_text: give every column in that way, as for a sample sheet. The first names the rows.
        holds: with "counts", a column is taken for an id only if its values bear that out. With
            "distances", a square or a triangle is given unjudged, for the caller to check.
        answers: scales of text answers. The chosen columns that hold them are kept in that way.
    """

    sheet: str | int | None = None
    columns: str | Sequence[str] | None = None
    exclude: str | Sequence[str] | None = None
    label: str | None = None
    transpose: bool = False
    encoding: str | None = None
    decimal: str | None = None
    matrix: bool | None = None
    na: Codes = None
    keep: Sequence[str] = ()
    keep_if_there: Sequence[str] = ()
    as_text: bool = False
    holds: Literal["counts", "distances"] | None = None
    answers: Sequence[Sequence[Any]] = ()

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise ValueError(f"the decimal mark is '.' or ',', not {self.decimal!r}")
        try:
            "a".encode(self.encoding or "utf-8")
        except (LookupError, ValueError):
            raise ValueError(
                f"{self.encoding!r} is not a known encoding; try a name such as big5 or cp1251"
            ) from None

    @property
    def na_words(self) -> set[str]:
        return {code for code in self._codes if kind_of(code) != NUMBER}

    @property
    def na_numbers(self) -> list[float]:
        return [any_number_in(code) or 0.0 for code in self._codes if kind_of(code) == NUMBER]

    @property
    def _codes(self) -> list[str]:
        return [] if self.na is None else [str(code).strip() for code in one_or_many(self.na)]

    @property
    def doubts_numbers(self) -> bool:
        """Whether a number that looks like a code for a missing cell stops the reading."""
        return "none" not in map(str.lower, self.na_words)

    @property
    def by_name(self) -> bool:
        """Whether the variables are given one by one, as a model gives them."""
        return self.columns is not None and not isinstance(self.columns, str)

    @property
    def may_be_matrix(self) -> bool:
        return not (self.by_name or self.as_text) if self.matrix is None else self.matrix
