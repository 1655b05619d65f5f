"""Dense factorisations of matrices that are small beside the data. Vectors are rows."""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from eckart.arrays import CACHED_VALUES, FLOAT32, Array, slices
from eckart.numerics.dense_products import scatter_product
from eckart.numerics.gram import Arithmetic, cross_products
from eckart.numerics.kernels.runtime import COMPILED_VALUES, has_kernels
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import product

# Up to this size, the compiled eigensolver saves too little to repay loading llvmlite.
PLAIN_SIZE = 100
# And up to this size it saves nothing.
_LAPACK_IS_FASTER = 48
# SciPy's LAPACK counts its work space, up to twice the matrix, in 32 bits; NumPy's in 64.
LAPACK_SIZE = 32_000


def eigenpairs(
    matrix: Array, count: int | Callable[[Array], int], data_values: int = 0
) -> tuple[Array, Array]:
    """The leading eigenvalues and vectors of a symmetric matrix: at least `count` of them.

    `count` may be a function of some leading eigenvalues, which asks for more than it was given
    until they are enough. `data_values` is the size of the data that the matrix came from.
    """
    size = len(matrix)
    is_loaded_anyway = data_values >= COMPILED_VALUES
    if size > (_LAPACK_IS_FASTER if is_loaded_anyway else PLAIN_SIZE) and has_kernels(
        "eigen", size**3 // 16
    ):
        from eckart.numerics.kernels.eigen.solver import leading_eigenpairs

        return leading_eigenpairs(matrix, count)
    with single_threaded_blas(16 * size**3):
        values, vectors = np.linalg.eigh(matrix)
    values, vectors = values[::-1], vectors.T[::-1]
    if size <= PLAIN_SIZE:
        return values, vectors
    count = count(values) if callable(count) else count
    return values[:count], np.ascontiguousarray(vectors[:count])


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


def subtract_product(matrix: Array, left: Array, right: Array) -> None:
    """matrix -= left @ right for thin factors, a few rows at a time so as to stay in cache."""
    if matrix.size <= CACHED_VALUES:
        matrix -= left * right if len(right) == 1 else left @ right
        return
    for rows in slices(0, len(matrix), CACHED_VALUES // matrix.shape[1] + 1):
        matrix[rows] -= left[rows] * right if len(right) == 1 else left[rows] @ right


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
        with single_threaded_blas(len(part) ** 3):
            rows[:, live] = np.linalg.cholesky(part).T
    except np.linalg.LinAlgError:
        return None
    return rows


def orthonormal_rows(vectors: Array) -> Array:
    """Gram-Schmidt on the rows in their order, in float64."""
    vectors = np.asarray(vectors, np.float64)
    with single_threaded_blas(len(vectors) * vectors.size):
        overlaps = product(vectors, vectors.T)
        if np.abs(overlaps - np.eye(len(vectors))).sum(axis=1).max(initial=0) < 0.5:
            return product(np.linalg.inv(np.linalg.cholesky(overlaps)), vectors)
    return np.linalg.qr(vectors.T)[0].T


@lru_cache(maxsize=8)
def random_signs(count: int, length: int) -> Array:
    """The same rows of +1 and -1 at every call."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], (count, length))
    signs.setflags(write=False)
    return signs


def straighten(vectors: Array, tolerance: float) -> None:
    """Gram-Schmidt in place, for rows that should be orthonormal already to within `tolerance`."""
    count = len(vectors)
    with single_threaded_blas(count * vectors.size):
        if count <= 32:
            excess = vectors @ vectors.T - np.eye(count)
        else:
            # Products with random signs show the size of each row's overlaps, at little cost.
            probes = random_signs(8, count).astype(vectors.dtype)
            image = scatter_product(vectors.T, np.zeros(count, vectors.dtype), probes, None)[1]
            if np.abs(image - probes).max() <= tolerance:
                return
            arithmetic: Arithmetic = "float32" if vectors.dtype == FLOAT32 else "float64"
            excess = cross_products(vectors.T, np.zeros(count), arithmetic).gram - np.eye(count)
        if not np.square(excess).sum(axis=1).max() <= tolerance / 16:
            vectors[...] = orthonormal_rows(vectors)
        elif np.abs(excess).max() > tolerance / 4:
            # To first order, Cholesky's factor is the identity and this triangle.
            lower = (np.tril(excess) - np.diag(excess.diagonal() / 2)).astype(vectors.dtype)
            # From the last band up, so that each is corrected by rows that are still as they were.
            for band in slices(0, count, max(64, count // 4 + 1))[::-1]:
                vectors[band] -= product(lower[band, : band.stop], vectors[: band.stop])


def orthogonal_complement(vectors: Array, count: int) -> Array:
    """`count` orthonormal rows at right angles to the orthonormal rows of `vectors`."""
    leaning = vectors[:, :count]
    if np.square(leaning).sum() < 0.25:
        # The first axes are nearly at right angles already, and their overlaps need no product.
        extra = product(-leaning.T, vectors)
        extra[:, :count] += np.eye(count)
        return orthonormal_rows(extra).astype(vectors.dtype, copy=False)
    extra = np.random.default_rng(0).standard_normal((count, vectors.shape[1]))
    # A second sweep is needed only where the first may leave little.
    for _ in range(2 if 4 * (len(vectors) + count) > vectors.shape[1] else 1):
        extra = extra.astype(vectors.dtype)
        extra = orthonormal_rows(extra - product(product(vectors, extra.T).T, vectors))
    return extra.astype(vectors.dtype)
