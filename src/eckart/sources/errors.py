"""Errors that point at a cell or a row of the data."""

from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from typing import Any

from eckart.messages import argument, at_row, for_caller
from eckart.names import Names

WHOLE_ROW = -1


class BadCellError(ValueError):
    """A cell that cannot be used. Rows and columns count from 0.

    Args:
        column: `WHOLE_ROW` where the `problem` is with the whole row.
        advice: what to do about it, in place of the usual cure.
    """

    problem = "an infinity"

    def __init__(
        self, row: int, column: int, columns: Names | None = None, advice: str = ""
    ) -> None:
        super().__init__(row, column, columns)
        self.row, self.column, self.columns, self.advice = row, column, columns, advice

    def __str__(self) -> str:
        if self.column == WHOLE_ROW:
            return f"{self.problem} {at_row(self.row)}: {self.cure}"
        name = self.column if self.columns is None else self.columns[self.column]
        return f"column {name!r} has {self.problem} {at_row(self.row)}: {self.cure}"

    @property
    def cure(self) -> str:
        return self.advice or self._usual_cure()

    def _usual_cure(self) -> str:
        return for_caller(
            python="correct it, or set it to NaN and choose how missing cells are treated",
            command="correct it, or leave the cell empty",
        )

    def moved(self, rows: int) -> "BadCellError":
        """The same error, for a block that starts `rows` into the data."""
        error = copy(self)
        error.row += int(rows)
        return error


class MissingCellError(BadCellError):
    problem = "a missing value (NaN)"

    def _usual_cure(self) -> str:
        return (
            f"pass {argument('missing', 'drop')} to leave out incomplete rows, "
            f"or {argument('missing', 'fit')} to use every observed cell"
        )


@contextmanager
def located(start: int) -> Iterator[None]:
    """Count a bad cell's row from the start of the data, for a block that begins at `start`."""
    try:
        yield
    except BadCellError as error:
        raise error.moved(start) from None


def check_shape(shape: tuple[Any, ...]) -> None:
    """Refuse what is not a table with at least one column."""
    if len(shape) != 2:
        cure = "array.reshape(-1, 1) for one column or array.reshape(1, -1) for one row"
        if len(shape) > 2:
            cure = "array.reshape(len(array), -1)"
        raise ValueError(
            f"expected a 2-D array of rows and columns, not shape {shape}. "
            f"Reshape your data with {cure}"
        )
    if not shape[1]:
        raise ValueError(
            f"the data is empty: it has 0 feature(s) (shape={shape}) "
            "while a minimum of 1 is required."
        )


def no_rows() -> ValueError:
    return ValueError(
        "the data is empty: it has 0 rows (samples), or none that is complete and has a weight"
    )


def complex_data() -> ValueError:
    return ValueError(
        "Complex data not supported: pass the real and the imaginary parts as separate columns"
    )


def wrong_width(found: int, expected: int, expecter: str = "the model") -> ValueError:
    problem = for_caller(
        # scikit-learn's checks look for these words.
        python=f"X has {found} features, but {expecter} is expecting {expected} features as input",
        command=f"it has {found} columns of numbers, but {expecter} expects {expected}",
    )
    return ValueError(f"{problem}: pass the same columns as before")


def no_rows_to_weigh() -> ValueError:
    return ValueError("a summary has no rows to weigh: pass the weights to moments()")
