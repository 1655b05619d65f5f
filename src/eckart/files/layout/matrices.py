"""Matrices of covariances, correlations or distances as files: whole, or one triangle."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from eckart.arrays import Array
from eckart.files.layout.numerals import NUMBER, WORD, Cell, Row, any_number_in, kind_of, kinds_of
from eckart.messages import quoted

# Matrices are printed rounded, and are often computed in single precision.
_ASYMMETRY, _LARGEST_CORRELATION = 1e-5, 1.01


def squared_triangle(rows: Sequence[Row]) -> list[Row] | None:
    """Rows that grow from one number, or shrink to one, with empty cells to make them square."""
    numbered = [at for at, (_, cells) in enumerate(rows) if _is_row_of_numbers(cells)]
    for run in numbered, numbered[1:]:  # The header may be of numbers too.
        for is_lower in True, False:
            growing = [rows[at][1] for at in (run if is_lower else run[::-1])]
            if _is_triangle(growing):
                squared, labels = list(rows), len(growing[0]) - 1
                for at in run:
                    line, cells = rows[at]
                    cut = len(cells) if is_lower else labels
                    gap = [""] * (len(growing[-1]) - len(cells))
                    squared[at] = line, [*cells[:cut], *gap, *cells[cut:]]
                return squared
    return None


def _is_row_of_numbers(cells: Sequence[Cell]) -> bool:
    return all(kind_of(cell) == NUMBER for cell in cells[1:3] or cells)


def _is_triangle(growing: Sequence[Sequence[Cell]]) -> bool:
    if len(growing) < 2 or kinds_of(growing[0]) not in (NUMBER, WORD + NUMBER):
        return False
    # Two rows are more likely a file that was cut short.
    is_likely = len(growing) > 2 or any_number_in(growing[0][-1]) == 1
    return is_likely and all(len(b) == len(a) + 1 for a, b in pairwise(growing))


def _mirrored(square: Array) -> Array:
    """With an empty triangle filled from the other."""
    missing, above = np.isnan(square), ~np.tri(len(square), dtype=bool)
    if missing[above].all() or missing.T[above].all():
        return np.where(missing, square.T, square)
    return square


def _correlations(matrix: Array) -> Array:
    deviations = np.sqrt(np.diag(matrix))
    with np.errstate(over="ignore"):
        return np.clip(matrix / deviations / deviations[:, None], -1e30, 1e30)


def _asymmetry(matrix: Array) -> Array:
    correlations = _correlations(matrix)
    return np.abs(correlations - correlations.T) > _ASYMMETRY


def may_start_matrix(rows: Array) -> bool:
    """Whether these could be the first rows of a matrix, perhaps with gaps or a typing error."""
    if as_distances(rows) is not None:
        return True
    corner = rows[:, : len(rows)]
    if len(rows) > rows.shape[1] or np.any(np.diag(corner) <= 0):
        return False
    return int(np.count_nonzero(_asymmetry(corner))) <= (2 if len(rows) > 2 else 0)


@np.errstate(all="ignore")
def as_distances(rows: Array) -> Array | None:
    """The square that these first rows start with, if it is symmetric with a diagonal of zeros.

    One triangle may be empty, and then the diagonal too.
    """
    if not 2 < len(rows) <= rows.shape[1]:
        return None
    square = _mirrored(rows[:, : len(rows)]).copy()
    if np.isnan(rows.diagonal()).all() and np.isnan(rows[[0, 1], [1, 0]]).any():
        np.fill_diagonal(square, 0)
        if np.abs(square).max() <= 1:
            return None  # Correlations are printed in this way too.
    is_symmetric = np.allclose(square, square.T, rtol=_ASYMMETRY, atol=0)
    has_zeros = bool(np.all(np.abs(square.diagonal()) <= 1e-7 * square.max()))
    if not (is_symmetric and has_zeros and square.min() >= -1e-7 * square.max() and square.any()):
        return None
    np.fill_diagonal(square, 0)
    return square / 2 + square.T / 2


def as_matrix(square: Array, names: Sequence[str]) -> Array | str:
    """The whole symmetric matrix, or the reason why this is none."""
    if square.shape[0] != square.shape[1]:
        return f"it has {len(square):,} rows and {square.shape[1]:,} columns of numbers"
    if not np.all(np.diag(square) > 0):
        name = names[int(np.argmin(np.diag(square) > 0))]
        return f"its diagonal has no positive number at {quoted(name)}"
    matrix = _mirrored(square)
    faults = {
        "is missing": np.isnan(matrix),
        "differs from its mirror image": _asymmetry(matrix),
        "implies a correlation beyond 1": np.abs(_correlations(matrix)) > _LARGEST_CORRELATION,
    }
    for fault, where in faults.items():
        if where.any():
            row, column = np.argwhere(where)[0]
            return f"the cell in row {quoted(names[row])}, column {quoted(names[column])} {fault}"
    return matrix / 2 + matrix.T / 2
