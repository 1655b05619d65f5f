"""The one-pass route: the eigenvectors of the p x p Gram matrix."""

from contextlib import suppress

import numpy as np

from eckart.arrays import CACHED_VALUES, EPS64, Array, slices
from eckart.numerics.algebra import eigenpairs
from eckart.numerics.dense_products import project
from eckart.numerics.lanczos import Ritz, basis_size, lanczos, ritz_angles, ritz_errors, spare_count
from eckart.numerics.rounding import Rounding, eigensolver_error
from eckart.scatter import Moments
from eckart.solvers.costs import MATRIX_FACTOR, eigen_cost, expected_products, matrix_lanczos_cost
from eckart.solvers.problem import (
    Request,
    Spectrum,
    Standardised,
    can_refine,
    checked_spectrum,
    standardise,
    wanted_count,
    with_spares,
)
from eckart.solvers.svd import root_rows, svd_spectrum
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import product

# Up to this many columns, an SVD of the summary is cheaper than another pass over the data.
QUICK_SVD = 256


def moments_spectrum(moments: Moments, request: Request, *, is_last_route: bool) -> Spectrum:
    """Eigenpairs of the scatter matrix, or by the slower SVD of its root if they miss `tol`.

    Unless this `is_last_route`, the SVD is tried only where another pass would cost more.
    """
    z = standardise(moments.spread, request)
    matrix, rounding = moments.gram, moments.rounding
    if matrix is None or rounding is None:
        return svd_spectrum(moments, z)._replace(moments=moments)
    if rows := root_rows(moments, request.center):
        root = np.vstack(rows)
        matrix = matrix + product(root.T, root)
        rounding = rounding.plus_products(np.einsum("ij,ij->j", root, root))
    if (factor := z.factor) is not None:
        matrix, rounding = matrix * factor, rounding.scaled(factor)
        matrix *= factor[:, None]
    found = matrix_spectrum(matrix, rounding, f"Gram matrix ({moments.method})", z)
    if is_last_route:
        unsure = not found.accurate or not remainder(found)[1]
    else:
        unsure = not found.accurate and 2 * found.count > len(matrix)
    # An ordinary SVD may do no better, but Jacobi's does where columns differ in their units.
    missed = len(matrix) <= QUICK_SVD and found.relative.max(initial=0) > request.tol
    if (unsure or missed) and rounding.relative < 1e-9:
        # A singular Gram matrix may have nothing more to give.
        with suppress(np.linalg.LinAlgError):
            by_svd = svd_spectrum(moments, z, is_last_route=is_last_route)
            if unsure or not found.accurate or by_svd.relative.max() < found.relative.max():
                found = by_svd
    return found._replace(moments=moments)


def matrix_spectrum(matrix: Array, rounding: Rounding, route: str, z: Standardised) -> Spectrum:
    """The leading eigenpairs of a Gram matrix that was formed with this rounding."""
    with single_threaded_blas(len(matrix) ** 3 * 16):
        ritz = _by_lanczos(matrix, z) or _by_reduction(matrix, z)
        for polish in False, True:
            ritz = _polished(matrix, ritz, z.request.tol) if polish else ritz
            formed = rounding.value_errors(ritz.values, ritz.vectors)
            next_value = ritz.next_value and ritz.next_value + formed[-1]
            pairs = Ritz(*ritz[:2], ritz.errors + formed, ritz.residuals, next_value, ritz.angles)
            found = checked_spectrum(pairs, route, z)
            if found.accurate:
                return found
            if ritz.errors[found.count - 1] <= formed[found.count - 1]:
                break
    from_forming = rounding.residuals(found.values, found.vectors)
    return found._replace(residuals=found.residuals + from_forming)


def _by_lanczos(matrix: Array, z: Standardised) -> Ritz | None:
    """None where reducing the whole matrix is expected to be faster, or turns out to be."""
    size, k, total = len(matrix), z.request.k, z.total
    if not isinstance(k, int) or size <= 2 * basis_size(k) or not total:
        return None
    lead = eigen_cost(size, k) / matrix_lanczos_cost(size, k, expected_products(k))
    if lead < 1.2:
        return None
    tol, rival = z.request.tol / 1e3, lead * MATRIX_FACTOR * expected_products(k)

    def multiply(rows: Array) -> Array:
        return project(matrix, np.zeros(size), rows.T / total, np.zeros(len(rows))).T

    ritz = lanczos(multiply, size, k, tol, rival=rival)
    return ritz.scaled(total) if ritz.converged else None


def _by_reduction(matrix: Array, z: Standardised) -> Ritz:
    size, k = len(matrix), z.request.k

    def needed(count: int) -> int:
        # Only refinement has a use for many spare vectors, and only of a few components.
        return with_spares(count) if can_refine(count, size) else count + spare_count(0)

    def for_share(leading: Array) -> int:
        return needed(wanted_count(leading, z))

    count = for_share if isinstance(k, float) else needed(size if k is None else k)
    values, vectors = eigenpairs(matrix, count, z.spread.n_rows * len(z.spread.origin))
    values = np.maximum(values, 0.0)
    errors = np.empty(len(values))
    errors.fill(eigensolver_error(values.item(0), size))
    next_value = values[-1] + errors[-1] if len(values) < size else 0.0
    return Ritz(values, vectors, errors, errors, next_value)


def _polished(matrix: Array, ritz: Ritz, tol: float) -> Ritz:
    """Rayleigh quotients, whose rounding does not grow with the largest eigenvalue."""
    unit, vectors = ritz.values[0] or 1.0, ritz.vectors
    images = product(vectors, matrix)
    images /= unit
    values, next_value = np.vecdot(images, vectors), ritz.next_value / unit
    by_gaps = None if next_value else _errors_by_gaps(values, vectors, images, tol)
    errors, angles = by_gaps or _errors_by_couplings(values, vectors, images, next_value)
    errors += 16 * EPS64 * np.abs(values)
    order = np.argsort(-values, kind="stable")
    return ritz._replace(
        values=np.maximum(values[order], 0) * unit,
        vectors=vectors if by_gaps else vectors[order],
        errors=errors[order] * unit,
        residuals=ritz.residuals[order],
        angles=angles[order],
    )


def _errors_by_gaps(
    values: Array, vectors: Array, images: Array, tol: float
) -> tuple[Array, Array] | None:
    """The errors and angles of all the pairs, if their gaps show them to be well within `tol`."""
    runs = slices(0, len(values), CACHED_VALUES // len(values) + 1)
    misfits = (images[run] - values[run, None] * vectors[run] for run in runs)
    residuals = np.sqrt(np.concatenate([np.vecdot(misfit, misfit) for misfit in misfits]))
    between = -np.diff(values) - residuals[1:] - residuals[:-1]
    gaps = np.minimum(np.append(between, np.inf), np.append(np.inf, between))
    errors = ritz_errors(gaps, residuals, 0.0)
    if (gaps > 0).all() and (errors <= tol / 8 * values).all():
        return errors, ritz_angles(gaps, residuals, 0.0)
    return None


def _errors_by_couplings(
    values: Array, vectors: Array, images: Array, next_value: float
) -> tuple[Array, Array]:
    """The same from each pair's coupling with every other, which takes a second product."""
    projection = product(images, vectors.T)

    def from_couplings(rows: slice) -> Array:
        couplings, gaps = np.abs(projection[rows]), np.abs(values - values[rows, None])
        np.fill_diagonal(couplings[:, rows], 0.0)
        angles = np.linalg.norm(ritz_angles(gaps, couplings, 0.0), axis=1)
        return np.array([ritz_errors(gaps, couplings, 0.0).sum(axis=1), angles])

    runs = slices(0, len(values), CACHED_VALUES // len(values) + 1)
    errors, angles = np.hstack([from_couplings(run) for run in runs])
    if next_value:
        outside = np.linalg.norm(images - product(projection, vectors), axis=1)
        errors += ritz_errors(values, outside, next_value) + np.maximum(next_value - values, 0)
        angles += ritz_angles(values, outside, next_value)
    return errors, angles


def remainder(spectrum: Spectrum) -> tuple[float, bool]:
    """The sum of the eigenvalues that are not kept, and whether it is clear of their rounding."""
    values, errors, count = spectrum.values, spectrum.errors, spectrum.count
    z = spectrum.standardised
    if count >= z.rank:
        return 0.0, True
    if len(values) >= z.size:
        rest, error = sum(values[count:].tolist()), sum(errors[count:].tolist())
    else:
        rest = max(z.total - sum(values[:count].tolist()), 0.0)
        error = sum(errors[:count].tolist()) + 1e-15 * z.total
    return rest, error <= min(max(100 * z.request.tol, 1e-6), 1e-2) * rest
