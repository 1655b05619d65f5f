"""The one-pass route: the eigenvectors of the p x p Gram matrix."""

import numpy as np

from eckart.numerics.algebra import eigenpairs
from eckart.numerics.arrays import Array
from eckart.numerics.lanczos import basis_size, lanczos
from eckart.numerics.rounding import Rounding, eigensolver_error
from eckart.numerics.threads import map_ranges
from eckart.solvers.costs import eigen_cost, expected_products, lanczos_cost
from eckart.solvers.problem import (
    Request,
    Spectrum,
    Standard,
    judged,
    standardise,
    wanted_count,
    with_spares,
)
from eckart.solvers.svd import root_rows, svd_spectrum
from eckart.summary import Moments

# Up to this many columns, an SVD of the summary is cheaper than another pass over the data.
QUICK_SVD = 256


def moments_spectrum(moments: Moments, request: Request, *, last_chance: bool) -> Spectrum:
    """The best that a summary gives; with `last_chance`, whatever that costs."""
    standard = standardise(moments.spread, request)
    n_columns = len(standard.spread.origin)
    if moments.gram is None and (found := svd_spectrum(moments, standard, request)):
        return found._replace(moments=moments)
    assert moments.gram is not None and moments.rounding is not None
    matrix, rounding = moments.gram, moments.rounding
    if rows := root_rows(moments, request.center):
        root = np.vstack(rows)
        matrix = matrix + root.T @ root
    if (factor := standard.factor) is not None:
        matrix, rounding = matrix * factor * factor[:, None], rounding.scaled(factor)
    found = matrix_spectrum(matrix, rounding, f"Gram matrix ({moments.method})", standard, request)
    if last_chance:
        unsure = not found.accurate or not knows_remainder(found, request)
    else:
        unsure = not found.accurate and (n_columns <= QUICK_SVD or 2 * found.count > n_columns)
    if unsure and rounding.relative < 1e-9:
        found = svd_spectrum(moments, standard, request) or found
    return found._replace(moments=moments)


def matrix_spectrum(
    matrix: Array, rounding: Rounding, route: str, standard: Standard, request: Request
) -> Spectrum:
    """The leading eigenpairs of a Gram matrix that was formed with this rounding."""
    size, k = len(matrix), request.k
    ritz = None
    if isinstance(k, int) and size > 2 * basis_size(k) and standard.total:
        # With its product so cheap, Lanczos is taken well past the tolerance.
        product_cost, direct = 5.0 * size * size, eigen_cost(size, k)
        if (iterative := lanczos_cost(size, k, product_cost)) < direct:
            ritz = lanczos(
                lambda rows: _symmetric_product(matrix, rows) / standard.total,
                size,
                k,
                request.tol / 1e4,
                budget=expected_products(k) * direct / iterative,
            )
    if ritz is not None and ritz.converged:
        values, vectors = ritz.values * standard.total, ritz.vectors
        errors, residuals = ritz.errors * standard.total, ritz.residuals * standard.total
        beyond = ritz.beyond * standard.total
    else:
        values, vectors = eigenpairs(
            matrix,
            with_spares(k or size)
            if not isinstance(k, float)
            else lambda values: with_spares(wanted_count(values, standard, request)),
        )
        values = np.maximum(values, 0.0)
        errors = residuals = eigensolver_error(values[0], size)
        beyond = values[-1] if len(values) < size else 0.0
    errors = errors + rounding.value_errors(values, vectors)
    found = judged(values, vectors, errors, route, standard, request)
    # Only refinement needs these, and a small fit would notice their cost.
    residuals = None if found.accurate else residuals + rounding.residuals(values, vectors)
    return found._replace(residuals=residuals, beyond=beyond and beyond + errors[-1])


def remainder(spectrum: Spectrum) -> tuple[float, float]:
    """The sum of the eigenvalues that are not kept, and its error."""
    values, errors, count, standard = (
        spectrum.values,
        spectrum.errors,
        spectrum.count,
        spectrum.standard,
    )
    if count >= standard.rank:
        return 0.0, 0.0
    if len(values) >= standard.rank and not spectrum.beyond and len(values) >= standard.size:
        return sum(values[count:].tolist()), sum(errors[count:].tolist())
    rest = standard.total - sum(values[:count].tolist())
    return max(rest, 0.0), sum(errors[:count].tolist()) + 1e-15 * standard.total


def knows_remainder(spectrum: Spectrum, request: Request) -> bool:
    """Whether the remainder is clear of the rounding in the much larger values that are kept."""
    rest, error = remainder(spectrum)
    return error <= min(max(100 * request.tol, 1e-6), 1e-2) * rest


def _symmetric_product(matrix: Array, rows: Array) -> Array:
    size = len(matrix)
    return np.vstack(map_ranges(lambda part: matrix[part] @ rows.T, size, size)).T
