"""Covariance and correlation matrices as files: whole, or one triangle."""

from collections.abc import Sequence
from itertools import groupby

import numpy as np

from eckart.files.numerals import NUMBER, Cell, Row, kinds_of
from eckart.files.remarks import quoted
from eckart.numerics.arrays import Array

# Matrices are printed rounded, and are often computed in single precision.
_ASYMMETRY, _LARGEST_CORRELATION = 1e-5, 1.01


def squared_triangle(rows: Sequence[Row]) -> list[Row] | None:
    """Rows that grow from one number, or shrink to one, with empty cells to make them square."""
    lengths = [len(cells) for _, cells in rows]
    for step in 1, -1:
        for _, run in groupby(range(len(rows)), lambda at: lengths[at] - step * at):
            chosen = list(run)[::step]
            if len(chosen) < 2:
                continue
            chosen = [at for at in chosen if kinds_of(rows[at][1][-1:]) == NUMBER]
            if len(chosen) < 2 or kinds_of(rows[chosen[0]][1]) not in ("n", "wn", " n"):
                continue
            squared, labels = list(rows), lengths[chosen[0]] - 1
            for at in chosen:
                line, cells = rows[at]
                gap: list[Cell] = [""] * (lengths[chosen[-1]] - len(cells))
                squared[at] = (
                    line,
                    cells + gap if step == 1 else cells[:labels] + gap + cells[labels:],
                )
            others = [at for at in range(chosen[0], len(rows)) if at not in set(chosen)]
            if not any(set(kinds_of(rows[at][1][1:])) == {NUMBER} for at in others):
                return squared
    return None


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
    return ~(np.abs(correlations - correlations.T) <= _ASYMMETRY)


def may_start_matrix(rows: Array) -> bool:
    """Whether these could be the first rows of a matrix, perhaps one with a typing error."""
    corner = rows[:, : len(rows)]
    if len(rows) > rows.shape[1] or not np.all(np.diag(corner) > 0):
        return False
    return np.count_nonzero(_asymmetry(_mirrored(corner))) <= (2 if len(rows) > 2 else 0)


def as_matrix(square: Array, names: Sequence[str]) -> Array | str:
    """The whole symmetric matrix, or the reason why this is none."""
    if square.shape[0] != square.shape[1]:
        return f"it has {len(square):,} rows and {square.shape[1]:,} columns of numbers"
    if not np.all(np.diag(square) > 0):
        return f"the diagonal is not positive at {quoted(names[np.argmin(np.diag(square) > 0)])}"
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
