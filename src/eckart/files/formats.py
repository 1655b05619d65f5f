"""The formats that data is read from. A new one takes an entry in `FORMATS`, and its opener."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from pkgutil import resolve_name
from typing import Any

from eckart.files.options import ReadOptions, option
from eckart.files.stored import Stored

TABLE_OPTIONS = tuple(field.name for field in fields(ReadOptions))
MATRIX_OPTIONS = ("columns", "exclude", "transpose", "matrix")
# The fifth byte starts a page's header; a CSV file's first column may be named PAR1.
PARQUET_START = rb"PAR1[\x00-\x08\x0e-\x1f]"


@dataclass(frozen=True, kw_only=True)
class Format:
    """One way of storing data.

    Attributes:
        name: what a message calls such a file.
        recognises: whether a path is of this format. It may look into a folder, or beside a file.
        opener: "module:function" within eckart, which is imported only when it is needed. It is
            called as `(stored, options, say)`, and gives a `Reader` of a table's columns.
        gives_source: whether it is called as `(stored, options, wanted)` instead, and gives a
            `Source` of numbers. `wanted` is None, or the names of the columns to give.
        options: those that apply to it. Any other is refused.
    """

    name: str
    recognises: Callable[[Stored], bool]
    opener: str
    gives_source: bool = False
    options: Collection[str] = TABLE_OPTIONS

    def open(self, stored: Stored, options: ReadOptions, last: Any, **own: Any) -> Any:
        """Call the opener. It gets those of the format's `own` options that are not None."""
        own = {name: value for name, value in own.items() if value is not None}
        for name, value in (vars(options) | own).items():
            if value and name not in self.options:
                takers = [entry.name for entry in FORMATS if name in entry.options]
                only = f" (only {takers[0]} takes it)" if len(takers) == 1 else ""
                raise ValueError(
                    f"{stored} is {self.name}, so {option(name)} does not apply{only}: leave it out"
                )
        return resolve_name(f"eckart.{self.opener}")(stored, options, last, **own)


def starts(pattern: bytes, or_ends: tuple[str, ...] = ()) -> Callable[[Stored], bool]:
    """Recognise a file by its first bytes. An archive or a packed file needs its name's ending."""
    return lambda stored: bool(
        re.match(pattern, stored.signature)
        or (not stored.is_many and stored.name.lower().endswith(or_ends))
    )


# The first that recognises a path opens it.
FORMATS = (
    Format(
        name="a NumPy array",
        recognises=starts(rb"\x93NUMPY"),
        opener="sources.files:open_npy",
        gives_source=True,
        options=MATRIX_OPTIONS,
    ),
    Format(
        name="a Matrix Market file",
        recognises=starts(rb"%%MatrixMarket", or_ends=(".mtx.gz", ".mtx.bz2")),
        opener="sources.files:open_matrix_market",
        gives_source=True,
        options=MATRIX_OPTIONS,
    ),
    Format(
        name=".h5ad data",
        recognises=starts(rb"\x89HDF\r\n"),
        opener="sources.anndata:open_h5ad",
        gives_source=True,
        options=("columns", "layer"),
    ),
    Format(
        name="an .npz archive",
        recognises=lambda stored: not stored.is_many and stored.name.lower().endswith(".npz"),
        opener="sources.files:open_npz",
        gives_source=True,
        options=MATRIX_OPTIONS,
    ),
    Format(
        name="a workbook",
        recognises=starts(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
        opener="files.readers.workbooks:open_workbook",
    ),
    Format(
        name="an SPSS file",
        recognises=starts(rb"\$FL[23]"),
        opener="files.readers.workbooks:open_spss",
    ),
    Format(
        name="Parquet",
        recognises=lambda stored: stored.is_many or starts(PARQUET_START)(stored),
        opener="files.readers.parquet:open_parquet",
    ),
    Format(name="a text file", recognises=lambda _: True, opener="files.layout.grid:open_text"),
)


def format_of(stored: Stored) -> Format:
    return next(entry for entry in FORMATS if entry.recognises(stored))
