"""Dense factorisations of matrices that are small beside the data. Vectors are rows."""

from collections.abc import Callable
from contextlib import suppress

import numpy as np

from eckart.numerics.arrays import Array
from eckart.numerics.threads import single_threaded_blas

# Up to this size, all of an eigenproblem takes less time than importing SciPy for a part of it.
SMALL_MATRIX = 160
# Up to this size, LAPACK's own threads save less than their spinning costs the next step; up to
# twice this size where few vectors are wanted.
THREADED_MATRIX = 700
# Up to one vector in so many, finding them singly beats finding them all.
FEW_VECTORS = 9
# SciPy's LAPACK counts its work space, up to twice the matrix, in 32 bits; NumPy's in 64.
LAPACK_SIZE = 32_000


def eigenpairs(matrix: Array, count: int | Callable[[Array], int]) -> tuple[Array, Array]:
    """The leading eigenvalues and vectors of a symmetric matrix: at least `count` of them.

    `count` may be a function of all the eigenvalues, in descending order.
    """
    if len(matrix) <= 32 or len(matrix) > LAPACK_SIZE:
        return _all_eigenpairs(matrix)
    few = not callable(count) and 4 * count < len(matrix)
    if len(matrix) > THREADED_MATRIX * (1 + few):
        return _leading_eigenpairs(matrix, count)
    if len(matrix) <= SMALL_MATRIX or (not callable(count) and 2 * count > len(matrix)):
        with single_threaded_blas():
            return _all_eigenpairs(matrix)
    import scipy.linalg  # noqa: F401  # its BLAS must be loaded before it can be held

    with single_threaded_blas():
        return _leading_eigenpairs(matrix, count)


def _all_eigenpairs(matrix: Array) -> tuple[Array, Array]:
    values, vectors = np.linalg.eigh(matrix)
    return values[::-1], vectors.T[::-1]


def _leading_eigenpairs(matrix: Array, count: int | Callable[[Array], int]) -> tuple[Array, Array]:
    """Reduce to a tridiagonal matrix, and carry only the wanted vectors back."""
    from scipy.linalg import eigh_tridiagonal, lapack

    size = len(matrix)
    # The tridiagonal routines square their entries without scaling them first.
    unit = np.abs(matrix.diagonal()).max() or 1.0
    reflectors, diagonal, beside, tau, _ = lapack.dsytrd(
        (matrix / unit).T, lower=True, lwork=16 * size, overwrite_a=True
    )
    values = None
    if not callable(count) and count <= size // FEW_VECTORS:
        # This method finds a few vectors fastest, but gives up on some tight clusters.
        with suppress(np.linalg.LinAlgError):
            values, vectors = eigh_tridiagonal(
                diagonal,
                beside,
                select="i",
                select_range=(size - count, size - 1),
                lapack_driver="stemr",
            )
    if values is None:
        values, vectors = eigh_tridiagonal(diagonal, beside, lapack_driver="stevd")
    values = values[::-1] * unit
    kept = min(size, count(values) if callable(count) else count)
    vectors = vectors[:, ::-1][:, :kept]
    rotated = lapack.dormqr("L", "N", reflectors[1:, :-1], tau, vectors[1:], 64 * kept + 4160)[0]
    return values[:kept], np.hstack([vectors[:1].T, rotated.T])


def singular_pairs(matrix: Array) -> tuple[Array, Array]:
    """Singular values and right singular vectors."""
    try:
        if len(matrix) < matrix.shape[1]:
            # LAPACK is several times faster on the tall orientation.
            vectors, values, _ = np.linalg.svd(matrix.T, full_matrices=False)
            return values, vectors.T
        return np.linalg.svd(matrix, full_matrices=False)[1:]
    except np.linalg.LinAlgError:
        # Divide and conquer fails to converge on a few matrices.
        return jacobi_singular_pairs(matrix)


def jacobi_singular_pairs(matrix: Array) -> tuple[Array, Array]:
    """As `singular_pairs`, but as accurate as if all the columns had the same unit."""
    from scipy.linalg import lapack

    tall = len(matrix) >= matrix.shape[1]
    values, left, right, work, _, info = lapack.dgejsv(matrix if tall else matrix.T, joba=2)
    if info:
        raise np.linalg.LinAlgError("the singular value decomposition did not converge")
    return values * (work[0] / work[1]), (right if tall else left).T


def triangular_factor(rows: Array) -> Array:
    """R of at most p rows with RᵀR = rowsᵀrows, without forming that product."""
    return np.asarray(np.linalg.qr(rows, mode="r"))


def cholesky_rows(matrix: Array, margin: float = 0.0) -> Array | None:
    """R with RᵀR = matrix - margin * its diagonal, or None where that is not positive definite.

    Columns that are zero throughout do not count against it.
    """
    live = np.flatnonzero(matrix.diagonal() > 0)
    part = matrix.copy() if len(live) == len(matrix) else matrix[np.ix_(live, live)]
    part.flat[:: len(live) + 1] *= 1 - margin
    rows = np.zeros((len(live), len(matrix)))
    try:
        rows[:, live] = np.linalg.cholesky(part).T
    except np.linalg.LinAlgError:
        return None
    return rows


def orthonormal_rows(vectors: Array) -> Array:
    """Gram-Schmidt on the rows in their order, in float64."""
    vectors = np.asarray(vectors, np.float64)
    overlaps = vectors @ vectors.T
    if np.abs(overlaps - np.eye(len(vectors))).sum(axis=1).max(initial=0) < 0.5:
        return np.linalg.inv(np.linalg.cholesky(overlaps)) @ vectors
    return np.linalg.qr(vectors.T)[0].T


def orthogonal_complement(vectors: Array, count: int) -> Array:
    """`count` orthonormal rows at right angles to the orthonormal rows of `vectors`."""
    extra = np.random.default_rng(0).standard_normal((count, vectors.shape[1]))
    for _ in range(2):
        extra = extra.astype(vectors.dtype)
        extra = orthonormal_rows(extra - (extra @ vectors.T) @ vectors)
    return extra.astype(vectors.dtype)
