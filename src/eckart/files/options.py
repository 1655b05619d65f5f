"""What a user can say about how a table is to be read."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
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
