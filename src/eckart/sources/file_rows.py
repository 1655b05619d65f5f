"""The rows of a file, whose bad cells are named as its owner would look for them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from eckart.files.table import Table
from eckart.labels import RowLabels
from eckart.names import Names, column_names
from eckart.scatter import Moments
from eckart.sources.batches import Batches
from eckart.sources.dense import RoundedIntegers
from eckart.sources.errors import WHOLE_ROW, BadCellError, MissingCellError
from eckart.sources.source import Method, RowMap, T


class BadFileCellError(BadCellError):
    """A bad cell in a file. Its message counts from 1, and leaves titles and headings aside."""

    file = ""
    label: str | None = None

    def __str__(self) -> str:
        row = f"data row {self.row + 1}" + ("" if self.label is None else f" ({self.label!r})")
        if self.column == WHOLE_ROW:
            return f"{self.file}: {self.problem} in {row}: {self.cure}"
        column = column_names(self.columns, self.column + 1)[self.column]
        return f"{self.file}: column {column!r} has {self.problem} in {row}: {self.cure}"


class MissingFileCellError(BadFileCellError, MissingCellError):
    problem = "a missing value"


@contextmanager
def naming_cells(file: str, labels: RowLabels | None = None) -> Iterator[None]:
    """Add the file, and the row's label, to an error about a cell."""
    try:
        yield
    except BadFileCellError:
        raise
    except BadCellError as error:
        kind = MissingFileCellError if isinstance(error, MissingCellError) else BadFileCellError
        named = kind(error.row, error.column, error.columns, error.advice)
        named.file, named.label = file, None if labels is None else labels[error.row :][:1].texts[0]
        if kind is BadFileCellError:
            named.problem = error.problem
        raise named from None


class FileBlock(RoundedIntegers):
    """A file's rows, or a batch of them.

    Attributes:
        file: its name; None in a selection of rows, whose numbers would not be the file's.
        table: what was read, where the file is a table.
    """

    file: str | None = None
    table: Table | None = None

    def check_cells(self, *, allow_missing: bool = False) -> None:
        if self.file is None:
            return super().check_cells(allow_missing=allow_missing)
        with naming_cells(self.file, self.labels):
            return super().check_cells(allow_missing=allow_missing)


class FileBatches(Batches):
    """A file that is read again for each pass."""

    file = ""

    def reduce(self, work: Callable[[Any], T]) -> T:
        with naming_cells(self.file):
            return super().reduce(work)

    def moments(self, method: Method) -> Moments:
        with naming_cells(self.file):
            return super().moments(method)

    def map_rows(self, work: RowMap, names: Names | None) -> Any:
        with naming_cells(self.file):
            return super().map_rows(work, names)
