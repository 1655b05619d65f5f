"""Rows of statistics at the foot of a table, under any label or none. Arithmetic shows them."""

from collections.abc import Iterator

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.totals import doubles, last_digit

# A sum, a mean, a deviation, a variance, a minimum and a maximum.
LONGEST_FOOT = 6
FEWEST_ROWS_ABOVE = 5
_COMPARED_COLUMNS = 16


class Foot:
    """Keeps the statistics of a few columns, over the rows that are surely above the foot."""

    def __init__(self, n_variables: int) -> None:
        self._n_variables, self._n_rows = n_variables, 0
        self._columns = slice(None, None, 1 + n_variables // _COMPARED_COLUMNS)
        self._above = _statistics(np.empty((0, n_variables))[:, self._columns])

    def add(self, values: Array) -> None:
        self._above = _merged(self._above, _statistics(values[:, self._columns]))
        self._n_rows += len(values)

    @np.errstate(all="ignore")
    def length(self, last_rows: Array) -> int:
        """How many of the table's last rows are statistics of all the others."""
        rows = last_rows[:, self._columns]
        first = max(len(rows) - LONGEST_FOOT, FEWEST_ROWS_ABOVE - self._n_rows, 1)
        # The covariances of a sum of variables add up as totals do.
        if first >= len(rows) or self._n_rows + len(rows) == self._n_variables:
            return 0
        above = _merged(self._above, _statistics(rows[:first]))
        for start in range(first, len(rows)):
            is_sum = _is_sum(rows[start], above) and not doubles(rows[start], rows[start - 1])
            if (is_sum or _is_mean(rows[start], above)) and all(
                any(_agrees(row, true) for true in _usual(above)) for row in rows[start + 1 :]
            ):
                return len(rows) - start
            above = _merged(above, _statistics(rows[start : start + 1]))
        return 0


@np.errstate(all="ignore")
def _statistics(values: Array) -> Array:
    """(5, p) each column's count, sum, sum of squares, least value and greatest."""
    known = values == values
    filled = values if known.all() else np.where(known, values, 0)
    ends = np.fmin.reduce(values, initial=np.inf), np.fmax.reduce(values, initial=-np.inf)
    squares = np.einsum("ij,ij->j", filled, filled)
    return np.array([known.sum(axis=0), filled.sum(axis=0), squares, *ends])


@np.errstate(all="ignore")
def _merged(a: Array, b: Array) -> Array:
    return np.array([*(a[:3] + b[:3]), np.minimum(a[3], b[3]), np.maximum(a[4], b[4])])


def _is_sum(row: Array, above: Array) -> bool:
    counts, sums = above[:2]
    known = ~np.isnan(row) & (sums != 0)
    has_enough = np.count_nonzero(known & (counts >= FEWEST_ROWS_ABOVE)) > 1
    return bool(has_enough and np.all(np.abs(row / sums - 1)[known] <= 2e-4))


def _is_mean(row: Array, above: Array) -> bool:
    """Any row may lie near the mean, so this one must meet it in more digits than chance would."""
    counts, sums, _, least, greatest = above
    if not _agrees(row, sums / counts):
        return False
    known, unit = ~np.isnan(row), last_digit(row[None]).item()
    # A designed experiment may end with its centre point.
    is_centre = np.all(np.abs(row - least / 2 - greatest / 2)[known] <= unit)
    chance = np.minimum(unit / np.sqrt(_variance(above)), 1)[known].prod()
    return bool(chance <= 1e-5 and not is_centre)


def _variance(above: Array) -> Array:
    counts, sums, squares = above[:3]
    return np.maximum(squares / counts - (sums / counts) ** 2, 0)


def _usual(above: Array) -> Iterator[Array]:
    """The statistics that people put beside a sum or a mean."""
    counts, sums, _, least, greatest = above
    yield from (counts, sums, sums / counts, least, greatest)
    for variance in _variance(above), _variance(above) * counts / (counts - 1):
        yield from (variance, np.sqrt(variance), np.sqrt(variance / counts))


def _agrees(row: Array, true: Array) -> bool:
    """Whether two cells or more, and all that are there, are right to their last digit."""
    known = ~np.isnan(row)
    allowed = 0.51 * last_digit(row[:, None, None]).ravel() + 1e-9 * np.abs(true)
    return bool(known.sum() > 1 and np.all((np.abs(row - true) <= allowed)[known]))
