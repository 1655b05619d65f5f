"""The most stable route: the SVD of a root of the scatter matrix, which is never squared."""

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.numerics.algebra import (
    LAPACK_SIZE,
    cholesky_rows,
    eigenpairs,
    jacobi_singular_pairs,
    singular_pairs,
    triangular_factor,
)
from eckart.numerics.lanczos import Ritz
from eckart.numerics.rounding import Rounding, singular_value_errors
from eckart.scatter import Moments
from eckart.solvers.problem import Spectrum, Standardised, checked_spectrum
from eckart.system.blas import single_threaded_blas


def root_rows(moments: Moments, center: bool) -> list[Array]:
    """The rows whose products, added to the moments' Gram matrix, are the scatter."""
    spread = moments.spread
    if center:
        return list(moments.roots)
    return [*moments.roots, (spread.origin + spread.offset)[None] * spread.weight**0.5]


def svd_spectrum(moments: Moments, z: Standardised, *, is_last_route: bool = False) -> Spectrum:
    """Raises LinAlgError where the moments hold a singular Gram matrix that an SVD cannot help."""
    n_columns = len(z.spread.origin)
    with single_threaded_blas(16 * z.size**2 * n_columns):
        rows, route, rounding = root_rows(moments, z.request.center), "QR and SVD", moments.rounding
        if moments.gram is not None and rounding is not None:
            route = f"Gram matrix ({moments.method}), Cholesky and SVD"
            if (upper := cholesky_rows(moments.gram)) is None:
                squares = z.squares[z.squares > 0]
                if not (is_last_route and squares.size and squares.max() > 1e4 * squares.min()):
                    raise np.linalg.LinAlgError("the Gram matrix is singular")
                upper, error = semidefinite_root(moments.gram)
                if error > 1e-10:
                    raise np.linalg.LinAlgError("the Gram matrix is indefinite")
                route = route.replace("Cholesky", "its root")
                rounding = rounding._replace(relative=rounding.relative + error)
            rows.append(upper)
        rows.append(np.zeros((max(z.size - sum(map(len, rows)), 0), n_columns)))
        root = np.vstack(rows)
        if z.factor is not None:
            root *= z.factor
            rounding = rounding and rounding.scaled(z.factor)
        root = triangular_factor(root) if len(root) > n_columns else root
        return _root_spectrum(root, rounding, route, z)


def semidefinite_root(gram: Array) -> tuple[Array, float]:
    """Rows R with RᵀR = gram, and the error of that as a share of each column's sum of squares.

    They come from the correlation matrix, so columns in small units keep their digits.
    """
    norms = np.sqrt(np.maximum(gram.diagonal(), 0))
    divisors = np.where(norms > 0, norms, np.inf)
    values, vectors = eigenpairs(gram / divisors / divisors[:, None], len(gram))
    error = max(64 * EPS64 * values[0], -values[-1])
    kept = values > error
    return vectors[kept] * np.sqrt(values[kept, None]) * norms, 2 * error


def _root_spectrum(root: Array, rounding: Rounding | None, route: str, z: Standardised) -> Spectrum:
    norms = np.linalg.norm(root, axis=0)

    def spectrum(singular: Array, vectors: Array, reach: float, route: str) -> Spectrum:
        values = singular**2
        errors = singular_value_errors(values, reach + np.abs(vectors) @ norms)
        errors += z.spread.n_rows**0.5 / 4 * EPS64 * values
        if rounding is not None:
            errors += rounding.value_errors(values, vectors)
        # No other route has smaller residuals, but their size is not known for refinement.
        found = checked_spectrum(Ritz(values, vectors, errors, residuals=0 * errors), route, z)
        return found._replace(residuals=np.full_like(values, values[0]))

    singular, vectors = singular_pairs(root)
    found = spectrum(singular, vectors, singular[0], route)
    missed = found.relative > z.request.tol
    reaches = np.abs(found.vectors[: found.count][missed]) @ norms
    # Columns in small units have digits that only Jacobi's method keeps.
    if missed.any() and reaches.min() < singular[0] / 16 and len(root) <= LAPACK_SIZE:
        from scipy import linalg  # noqa: F401  # loaded first, so that the hold covers its BLAS

        with single_threaded_blas():
            return spectrum(*jacobi_singular_pairs(root), 0.0, route.replace("SVD", "Jacobi SVD"))
    return found
