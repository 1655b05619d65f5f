"""A covariance or correlation matrix that was given in place of data."""

from typing import Any

import numpy as np

from eckart.arrays import EPS64, FLOAT64, Array, epsilon
from eckart.checks import check_count
from eckart.messages import for_caller
from eckart.numerics.algebra import cholesky_rows
from eckart.numerics.rounding import Rounding
from eckart.scatter import Moments, Spread
from eckart.sources.dense import Dense

NOT_ONE = "this is not a covariance or correlation matrix"
# Rounding for print is never blamed for more than this error in a correlation.
COARSEST = 0.005


def matrix_moments(block: Dense, n_rows: int | None, mean: Any, std: Any) -> Moments:
    n_rows = 0 if n_rows is None else check_count("n_rows", n_rows, 2)
    matrix = _checked(block)
    if std is not None:
        if not np.allclose(matrix.diagonal(), 1):
            raise ValueError("std is for a correlation matrix, and this diagonal is not all ones")
        deviations = _per_column("std", std, len(matrix))
        if (deviations < 0).any():
            raise ValueError("std cannot be negative")
        matrix = matrix * deviations * deviations[:, None]
    origin = np.zeros(len(matrix)) if mean is None else _per_column("mean", mean, len(matrix))
    # Without a count, any weight serves, since it cancels in every variance.
    weight = n_rows or 2
    scatter = matrix * (weight - 1)
    spread = Spread(n_rows, weight, origin, 0 * origin, scatter.diagonal().copy())
    rounding = Rounding(spread.squares, 8 * EPS64)
    return Moments(spread, scatter, rounding, method="given", columns=block.columns)


def _checked(block: Dense) -> Array:
    """The matrix, made exactly symmetric, if rounding can account for what is wrong with it."""
    if block.n_rows != block.n_columns:
        raise ValueError(
            f"{NOT_ONE}: it has {block.n_rows} rows and {block.n_columns} columns. "
            + for_caller(python="Pass data to pca() itself", command="Use --no-matrix for data")
        )
    matrix, names = block.values.astype(FLOAT64), block.columns or range(block.n_columns)

    def refuse_first(wrong: Array, problem: str) -> None:
        for i, j in np.argwhere(wrong)[:1].tolist():
            place = f"row {names[i]!r}, column {names[j]!r}"
            raise ValueError(f"{NOT_ONE}: {matrix[i, j]:g} at {place} {problem}. Check that entry")

    refuse_first(~np.isfinite(matrix), "is not a finite number")
    refuse_first(np.diag(matrix.diagonal() < 0), "is a negative variance")
    deviations = np.sqrt(matrix.diagonal())
    bounds = np.outer(deviations, deviations)
    slack = np.minimum(_print_error(matrix), COARSEST * bounds) + 64 * epsilon(block.dtype) * bounds
    refuse_first(np.abs(matrix - matrix.T) > 2 * slack, "differs from its mirror image")
    refuse_first(np.abs(matrix) > bounds + 2 * slack, "implies a correlation beyond 1")
    matrix = (matrix + matrix.T) / 2
    live = np.ix_(deviations > 0, deviations > 0)
    correlation, slack = matrix[live] / bounds[live], slack[live] / bounds[live]
    if cholesky_rows(correlation) is None:
        # Independent errors of up to e move an eigenvalue by about e√p at most.
        allowed = 2 * np.linalg.norm(slack, axis=1).max()
        if (lowest := np.linalg.eigvalsh(correlation)[0]) < -allowed:
            raise ValueError(
                f"{NOT_ONE}: as correlations it has the negative eigenvalue {lowest:.3g}, "
                "more than rounding explains. Check for a mistyped entry or sign"
            )
    return matrix


def _print_error(matrix: Array) -> Array:
    """Half a unit in the last place, if the entries seem rounded to decimals or to digits."""
    sizes = np.abs(matrix)
    with np.errstate(all="ignore"):
        leading = 10.0 ** np.floor(np.log10(np.where(sizes > 0, sizes, sizes.max() or 1)))
        errors = np.zeros_like(matrix)
        for first_place in (np.ones_like(matrix), leading):
            for digits in range(10):
                units = sizes / first_place * 10**digits
                if (np.abs(units - np.rint(units)) <= 1e-7 * np.minimum(units, 1e4)).all():
                    errors = np.maximum(errors, first_place / 10**digits / 2)
                    break
    return errors


def _per_column(name: str, given: Any, count: int) -> Array:
    values = np.array(given, FLOAT64)
    if values.shape != (count,) or not np.isfinite(values).all():
        raise ValueError(f"{name} needs {count} finite numbers, one for each column")
    return values
