"""What the results of all the methods say and do alike."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import numpy as np

from eckart.arrays import Array
from eckart.results.projection import is_one_row
from eckart.results.result import Grid

Method = TypeVar("Method", bound=Callable[..., Any])


def or_one_row(method: Method) -> Method:
    """Let a method of rows take a flat array, list or Series too, and answer for that one row."""

    @wraps(method)
    def on_rows(self: Any, *rows: Any, **named: Any) -> Any:
        given = [*rows, *named.values()]
        if len(given) == 1 and hasattr(given[0], "iloc") and given[0].ndim == 1:
            return _first(method(self, given[0].to_frame().T))
        if len(given) != 1 or not is_one_row(given[0]):
            return method(self, *rows, **named)
        return _first(method(self, np.asanyarray(given[0])[None]))

    return cast(Method, on_rows)


def _first(rows: Any) -> Any:
    if isinstance(rows, tuple):
        return type(rows)(*map(_first, rows))
    return getattr(rows, "iloc", rows)[0]


def variance_grid(title: str, names: Sequence[str], variances: Array, shares: Array) -> Grid:
    cells = np.column_stack([variances, shares, np.cumsum(shares)])
    return Grid(title, names, ["eigenvalue", "share", "cumulative"], cells, [".6g", ".2%", ".2%"])


def solver_notes(solver: str, converged: bool) -> list[str]:
    """The sentences that close the summary of an iterative fit."""
    return [*([] if converged else ["The fit did not converge."]), f"Solver: {solver}."]


def scaling_words(scaled: bool) -> str:
    return "columns standardised" if scaled else "columns not scaled"


def spread_out(values: Array, used: Array) -> Array:
    """Values for the rows that were used, with NaN for the others. Whole numbers become floats."""
    if used.all():
        return values
    everywhere = np.full((len(used), *values.shape[1:]), np.nan, np.result_type(values, np.nan))
    everywhere[used] = values
    return everywhere
