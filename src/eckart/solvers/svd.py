"""The most stable route: the SVD of a root of the scatter matrix, which is never squared."""

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.numerics.algebra import (
    LAPACK_SIZE,
    cholesky_rows,
    jacobi_singular_pairs,
    singular_pairs,
    triangular_factor,
)
from eckart.numerics.rounding import singular_value_errors
from eckart.scatter import Moments
from eckart.solvers.problem import Spectrum, Standardised, checked_spectrum


def root_rows(moments: Moments, center: bool) -> list[Array]:
    """The rows whose products, added to the moments' Gram matrix, are the scatter."""
    spread = moments.spread
    if center:
        return list(moments.roots)
    return [*moments.roots, (spread.origin + spread.offset)[None] * spread.weight**0.5]


def svd_spectrum(moments: Moments, z: Standardised) -> Spectrum:
    """Raises LinAlgError where the moments hold a Gram matrix that is singular."""
    rows = root_rows(moments, z.request.center)
    route = "QR and SVD"
    if moments.gram is not None:
        if (upper := cholesky_rows(moments.gram)) is None:
            raise np.linalg.LinAlgError("the Gram matrix is singular")
        rows.append(upper)
        route = f"Gram matrix ({moments.method}), Cholesky and SVD"
    n_columns = len(z.spread.origin)
    rows.append(np.zeros((max(z.size - sum(map(len, rows)), 0), n_columns)))
    root = np.vstack(rows)
    rounding = moments.rounding
    if z.factor is not None:
        root *= z.factor
        rounding = rounding and rounding.scaled(z.factor)
    if len(root) > n_columns:
        root = triangular_factor(root)
    norms = np.linalg.norm(root, axis=0)

    def spectrum(singular: Array, vectors: Array, reach: float, route: str) -> Spectrum:
        values = singular**2
        errors = singular_value_errors(values, reach + np.abs(vectors) @ norms)
        errors += z.spread.n_rows**0.5 / 4 * EPS64 * values
        if rounding is not None:
            errors += rounding.value_errors(values, vectors)
        return checked_spectrum(values, vectors, errors, route, z)

    singular, vectors = singular_pairs(root)
    found = spectrum(singular, vectors, singular[0], route)
    missed = found.relative > z.request.tol
    reaches = np.abs(vectors[: found.count][missed]) @ norms
    # Columns in small units have digits that only Jacobi's method keeps.
    if missed.any() and reaches.min() < singular[0] / 16 and len(root) <= LAPACK_SIZE:
        return spectrum(*jacobi_singular_pairs(root), 0.0, route.replace("SVD", "Jacobi SVD"))
    return found
