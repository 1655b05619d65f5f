"""The formats that data is read from. A new one takes an entry in `FORMATS`, and its opener."""

import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, fields
from functools import partial
from pkgutil import resolve_name
from typing import Any, TypeAlias

from eckart.files.options import ReadOptions, option
from eckart.files.stored import Stored

Recogniser: TypeAlias = Callable[[Stored], bool]

TABLE_OPTIONS = tuple(field.name for field in fields(ReadOptions))
# The fifth byte starts a page's header; a CSV file's first column may be named PAR1.
PARQUET_START = rb"PAR1[\x00-\x08\x0e-\x1f]"


@dataclass(frozen=True)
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
    recognises: Recogniser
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


def starts(pattern: bytes) -> Recogniser:
    return lambda stored: bool(re.match(pattern, stored.signature))


def ends(*endings: str) -> Recogniser:
    """An archive or a packed file could hold a table as well, so there the name decides."""
    return lambda stored: not stored.is_many and stored.name.lower().endswith(endings)


_matrix = partial(Format, gives_source=True, options=("columns", "exclude", "transpose", "matrix"))
_matrix_market = partial(_matrix, "a Matrix Market file", opener="sources.files:open_matrix_market")
_parquet = partial(Format, "Parquet", opener="files.readers.parquet:open_parquet")

# The first that recognises a path opens it.
FORMATS = (
    _matrix("a NumPy array", starts(rb"\x93NUMPY"), "sources.files:open_npy"),
    _matrix_market(starts(rb"%%MatrixMarket")),
    _matrix_market(ends(".mtx.gz", ".mtx.bz2")),
    _matrix(
        ".h5ad data",
        starts(rb"\x89HDF\r\n"),
        "sources.anndata:open_h5ad",
        options=("columns", "layer"),
    ),
    _matrix("an .npz archive", ends(".npz"), "sources.files:open_npz"),
    Format(
        "a workbook",
        starts(rb"PK\x03\x04|\xd0\xcf\x11\xe0"),
        "files.readers.workbooks:open_workbook",
    ),
    Format("an SPSS file", starts(rb"\$FL[23]"), "files.readers.workbooks:open_spss"),
    _parquet(starts(PARQUET_START)),
    _parquet(lambda stored: stored.is_many),
    Format("a text file", lambda _: True, "files.layout.grid:open_text"),
)


def format_of(stored: Stored) -> Format:
    return next(entry for entry in FORMATS if entry.recognises(stored))
