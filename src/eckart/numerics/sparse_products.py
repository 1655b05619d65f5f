"""Products with a SciPy CSR matrix, which is never centred or made dense."""

from typing import Any

import numpy as np

from eckart.numerics.arrays import FLOAT64, Array


def column_sums(matrix: Any, weights: Array | None = None) -> tuple[Array, Array]:
    """The weighted sums, and sums of squares, of each column."""
    data = matrix.data.astype(FLOAT64)
    weighted = data if weights is None else data * np.repeat(weights, np.diff(matrix.indptr))
    p = matrix.shape[1]
    return np.bincount(matrix.indices, weighted, p), np.bincount(matrix.indices, weighted * data, p)


def scatter_product(
    matrix: Any, vectors: Array, offsets: Array, weights: Array | None = None
) -> Array:
    """X^T W (X Q - 1 offsets^T)."""
    scores = project(matrix, vectors, offsets).astype(FLOAT64)
    if weights is not None:
        scores *= weights[:, None]
    return matrix.T @ scores


def project(matrix: Any, vectors: Array, offsets: Array) -> Array:
    """X Q - offsets."""
    return (matrix @ vectors - offsets).astype(vectors.dtype, copy=False)


def sparse_gram(matrix: Any, weights: Array | None = None) -> Array:
    """X^T W X."""
    matrix = matrix.astype(FLOAT64)
    weighted = matrix if weights is None else matrix.multiply(weights[:, None]).tocsr()
    return (matrix.T @ weighted).toarray()
