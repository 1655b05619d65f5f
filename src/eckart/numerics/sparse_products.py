"""Products with a SciPy CSR matrix in canonical form, which is never centred or made dense."""

import math
from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import Any, TypeVar

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, FLOAT32, FLOAT64, Array, slices
from eckart.numerics.kernels import FLOAT32_ROWS, SPARSE_LANES
from eckart.numerics.kernels.runtime import aligned_zeros, run_kernel, worth_compiling
from eckart.system.threads import map_ranges, map_threads, single_threaded_blas

R = TypeVar("R")


def column_sums(matrix: Any, weights: Array | None = None) -> tuple[Array, Array]:
    """The sums of w x and of w x² down each column, in float64."""
    p = matrix.shape[1]
    if not _wants_kernel(matrix):
        data = matrix.data.astype(FLOAT64)
        weighted = data if weights is None else data * np.repeat(weights, np.diff(matrix.indptr))
        sums, squares = (np.bincount(matrix.indices, x, p) for x in (weighted, weighted * data))
        # With no entries at all, NumPy gives integers.
        return sums.astype(FLOAT64, copy=False), squares.astype(FLOAT64, copy=False)

    def add_up(rows: slice) -> Array:
        totals = np.zeros((p, 2))
        run_kernel("sparse.add_column_sums", *_weighted_parts(matrix, weights, rows), totals)
        return totals

    sums, squares = reduce(iadd, _map_rows(add_up, matrix)).T.copy()
    return sums, squares


def project(matrix: Any, vectors: Array, offsets: Array) -> Array:
    """X Q - offsets, in the type of Q, which is `vectors` (p, b)."""
    if not _wants_kernel(matrix):
        return (matrix @ vectors - offsets).astype(vectors.dtype, copy=False)
    scores = np.empty((matrix.shape[0], vectors.shape[1]), vectors.dtype)
    groups = slices(0, vectors.shape[1], SPARSE_LANES)
    blocks = [(lanes, *_padded(vectors, offsets, lanes)) for lanes in groups]

    def fill(rows: slice) -> None:
        for lanes, block, centre in blocks:
            run_kernel("sparse.project", *_parts(matrix, rows), block, centre, scores[rows, lanes])

    _map_rows(fill, matrix)
    return scores


def scatter_product(
    matrix: Any, vectors: Array, offsets: Array, weights: Array | None = None
) -> Array:
    """X^T W (X Q - offsets) in float64. Q is `vectors` (p, b), whose type sets the arithmetic."""
    if not _wants_kernel(matrix):
        scores = np.subtract(matrix @ vectors, offsets, dtype=FLOAT64)
        return matrix.T @ (scores if weights is None else scores * weights[:, None])
    product = np.empty(vectors.shape)
    for lanes in slices(0, vectors.shape[1], SPARSE_LANES):
        totals = _scatter_block(matrix, *_padded(vectors, offsets, lanes), weights)
        product[:, lanes] = totals[:, : lanes.stop - lanes.start]
    return product


def sparse_gram(matrix: Any, weights: Array | None = None) -> Array:
    """X^T W X, dense and in float64."""
    n, p = matrix.shape
    if not _wants_kernel(matrix):
        matrix = matrix.astype(FLOAT64, copy=False)
        weighted = matrix if weights is None else matrix.multiply(weights[:, None]).tocsr()
        return (matrix.T @ weighted).toarray()
    gram, parts = np.zeros((p, p)), _weighted_parts(matrix, weights, slice(0, n))
    with single_threaded_blas() as threads:
        # A band should stay in cache, but each reads the matrix again, which only long rows repay.
        wanted = min(p * p // (2 * CORE_CACHE_VALUES), matrix.nnz // (8 * n))
        count = threads * max(1, wanted // threads)
        bands = list(pairwise(round(p * math.sqrt(band / count)) for band in range(count + 1)))
        map_threads(lambda band: run_kernel("sparse.add_gram_band", *parts, *band, gram), bands)
    run_kernel("gram.unfold", gram[None], gram)
    return gram


def _scatter_block(matrix: Any, block: Array, centre: Array, weights: Array | None) -> Array:
    n, p = matrix.shape
    # Sums in float32 pay only where a run of rows has many entries for each line to be flushed.
    in_float32 = block.dtype == FLOAT32 and matrix.nnz * min(1, FLOAT32_ROWS / n) > 8 * p

    def multiply(rows: slice) -> Array:
        totals = aligned_zeros(block.shape, FLOAT64)
        sums = (aligned_zeros(block.shape, FLOAT32), totals) if in_float32 else (totals, None)
        parts = _weighted_parts(matrix, weights, rows)
        run_kernel("sparse.add_scatter_product", *parts, block, centre, *sums)
        return totals

    return reduce(iadd, _map_rows(multiply, matrix))


def _wants_kernel(matrix: Any) -> bool:
    """One rule for all the products, since a fit that needs one needs the others too."""
    return worth_compiling(matrix.nnz * SPARSE_LANES)


def _map_rows(work: Callable[[slice], R], matrix: Any) -> list[R]:
    """`work` on one range of rows for each thread, with about as many entries in each."""
    n, entries, starts = matrix.shape[0], matrix.nnz, matrix.indptr

    def work_on_entries(span: slice) -> R:
        ends = starts.searchsorted(np.array([span.start, span.stop], starts.dtype))
        return work(slice(int(ends[0]), n if span.stop == entries else int(ends[1])))

    return map_ranges(work_on_entries, entries, 1)


def _parts(matrix: Any, rows: slice) -> tuple[Array, ...]:
    parts = matrix.data, matrix.indices, matrix.indptr[rows.start : rows.stop + 1]
    return tuple(np.require(part, requirements=["C", "A"]) for part in parts)


def _weighted_parts(matrix: Any, weights: Array | None, rows: slice) -> tuple[Array | None, ...]:
    own = None if weights is None else np.ascontiguousarray(weights[rows], FLOAT64)
    return *_parts(matrix, rows), own


def _padded(vectors: Array, offsets: Array, lanes: slice) -> tuple[Array, Array]:
    """Some of the vectors and their offsets, filled up with zeros to a whole line."""
    lines = aligned_zeros((len(vectors) + 1, SPARSE_LANES), vectors.dtype)
    count = lanes.stop - lanes.start
    lines[:-1, :count], lines[-1, :count] = vectors[:, lanes], offsets[lanes]
    return lines[:-1], lines[-1]
