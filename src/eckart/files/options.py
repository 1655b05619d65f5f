"""What a user can say about how a table is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from eckart.messages import argument, for_caller


def option(name: str, value: Any = ...) -> str:
    """A table option in a message. In Python it is `read_table`'s, whichever function read."""
    given = f"{name}=..." if value is ... else argument(name, value)
    return for_caller(python=f"read_table({given})", command=argument(name, value))


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The table options; `read_table` describes each.

    `keep` names columns that `Table.others` must hold as they were typed.
    """

    sheet: str | int | None = None
    columns: str | Sequence[str] | None = None
    exclude: str | Sequence[str] | None = None
    label: str | None = None
    transpose: bool = False
    encoding: str | None = None
    decimal: str | None = None
    matrix: bool | None = None
    keep: Sequence[str] = ()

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
    def by_name(self) -> bool:
        """Whether the variables are given one by one, as a model gives them."""
        return self.columns is not None and not isinstance(self.columns, str)

    @property
    def may_be_matrix(self) -> bool:
        return not self.by_name if self.matrix is None else self.matrix
