"""Errors that point at a cell or a row of the data."""

from typing import Any

from eckart.names import Names


class BadCellError(ValueError):
    """A cell that holds no finite number. Rows and columns count from 0."""

    problem = "an infinity"
    cure = "correct it, or set it to NaN and choose how missing cells are treated"

    def __init__(self, row: int, column: int, columns: Names | None = None) -> None:
        super().__init__(row, column, columns)
        self.row, self.column, self.columns = row, column, columns

    def __str__(self) -> str:
        name = self.column if self.columns is None else self.columns[self.column]
        return f"column {name!r} has {self.problem} at row index {self.row}: {self.cure}"

    def moved(self, rows: int) -> "BadCellError":
        """The same error, for a block that starts `rows` into the data."""
        return type(self)(self.row + rows, self.column, self.columns)


class MissingCellError(BadCellError):
    problem = "a missing value (NaN)"
    cure = (
        'pass missing="drop" to leave out incomplete rows, '
        'or missing="fit" to use every observed cell'
    )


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
    return ValueError(
        f"X has {found} features, but {expecter} is expecting {expected} features as input: "
        "pass the same columns as before"
    )


def no_rows_to_weigh() -> ValueError:
    return ValueError("a summary has no rows to weigh: pass the weights to moments()")
