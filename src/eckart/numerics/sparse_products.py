"""Products with a SciPy CSR matrix in canonical form, which is never centred or made dense."""

import math
from bisect import bisect_left
from collections.abc import Callable, Iterator
from functools import partial, reduce
from itertools import pairwise
from operator import iadd
from typing import Any, TypeVar

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, FLOAT32, FLOAT64, Array, precision_of, slices
from eckart.numerics.kernels import FLOAT32_ROWS, SPARSE_LANES
from eckart.numerics.kernels.runtime import aligned_zeros, run_kernel, wants_kernels
from eckart.numerics.panels import NO_WEIGHTS
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import map_ranges, map_threads, stop_if_abandoned

R = TypeVar("R")

# NumPy and SciPy take about so many stored entries at a time, and sums start anew as often.
_RUN_ENTRIES = 2**17


def surveyed(matrix: Any) -> tuple[int, int, bool] | None:
    """The least and the largest index, and whether they rise in each row. None without a kernel.

    This alone takes a matrix that is not canonical. Its `indptr` must have been checked.
    """
    if not _wants_kernel(matrix):
        return None

    def survey(rows: slice) -> Array:
        found = np.empty(3, np.int64)
        run_kernel("sparse.survey", *_index_parts(matrix, rows), found)
        return found

    least, largest, falls = zip(*_map_rows(survey, matrix), strict=True)
    return min(least), max(largest), not any(falls)


def column_sums(matrix: Any, weights: Array | None = None) -> tuple[Array, Array]:
    """The sums of w x and of w x² down each column, in float64."""
    p = matrix.shape[1]
    if not _wants_kernel(matrix):
        sums, squares = _summed_over_runs(_sums_by_numpy, matrix, weights)
        return sums, squares

    def add_up(rows: slice) -> Array:
        recent, totals = np.zeros((2, p, 2))
        run_kernel(
            "sparse.add_column_sums", *_weighted_parts(matrix, weights, rows), recent, totals
        )
        return totals

    sums, squares = reduce(iadd, _map_rows(add_up, matrix)).T.copy()
    return sums, squares


def project(matrix: Any, vectors: Array, offsets: Array) -> Array:
    """X Q - offsets, in the type of Q, which is `vectors` (p, b)."""
    scores = np.empty((matrix.shape[0], vectors.shape[1]), vectors.dtype)
    if not _wants_kernel(matrix):
        for rows, run in _runs(matrix, slice(0, len(scores))):
            scores[rows] = run @ vectors - offsets
        return scores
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
        return _summed_over_runs(partial(_scatter_by_scipy, vectors, offsets), matrix, weights)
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
    run_kernel("sparse.unfold", gram[None], gram, 0, 1)
    return gram


def _sums_by_numpy(matrix: Any, weights: Array | None) -> Array:
    data, p = matrix.data.astype(FLOAT64), matrix.shape[1]
    weighted = data if weights is None else data * np.repeat(weights, np.diff(matrix.indptr))
    # With no entries at all, NumPy gives integers.
    return np.array(
        [np.bincount(matrix.indices, x, p) for x in (weighted, weighted * data)], FLOAT64
    )


def _scatter_by_scipy(vectors: Array, offsets: Array, matrix: Any, weights: Array | None) -> Array:
    scores = np.subtract(matrix @ vectors, offsets, dtype=FLOAT64)
    return matrix.T @ (scores if weights is None else scores * weights[:, None])


def _summed_over_runs(
    work: Callable[[Any, Array | None], Array], matrix: Any, weights: Array | None
) -> Array:
    if matrix.nnz <= _RUN_ENTRIES:
        return work(matrix, weights)

    def add_up(share: slice) -> Array:
        runs = _runs(matrix, share)
        return reduce(
            iadd, (work(run, None if weights is None else weights[at]) for at, run in runs)
        )

    return reduce(iadd, _map_rows(add_up, matrix))


def _runs(matrix: Any, share: slice) -> Iterator[tuple[slice, Any]]:
    """A few of the rows at a time, since NumPy and SciPy copy all the values that they widen."""
    n, p = matrix.shape
    step = n * max(_RUN_ENTRIES, 8 * p) // max(matrix.nnz, 1) + 1
    for rows in slices(share.start, share.stop, step) or [share]:
        stop_if_abandoned()
        yield rows, matrix if rows == slice(0, n) else matrix[rows]


def _scatter_block(matrix: Any, block: Array, centre: Array, weights: Array | None) -> Array:
    n, p = matrix.shape
    # Sums in float32 pay only where a run of rows has many entries for each line to be flushed.
    in_float32 = block.dtype == FLOAT32 and matrix.nnz * min(1, FLOAT32_ROWS / n) > 8 * p

    def multiply(rows: slice) -> Array:
        totals = aligned_zeros(block.shape, FLOAT64)
        sums = (aligned_zeros(block.shape, FLOAT32), totals) if in_float32 else (totals, totals[:0])
        parts = _weighted_parts(matrix, weights, rows)
        run_kernel("sparse.add_scatter_product", *parts, block, centre, *sums)
        return totals

    return reduce(iadd, _map_rows(multiply, matrix))


def _wants_kernel(matrix: Any) -> bool:
    """One rule for all the products, since a fit that needs one needs the others too."""
    return wants_kernels("sparse", matrix.nnz * SPARSE_LANES)


def _map_rows(work: Callable[[slice], R], matrix: Any) -> list[R]:
    """`work` on one range of rows for each thread, with about as many entries in each."""
    n, entries, starts = matrix.shape[0], matrix.nnz, matrix.indptr

    def work_on_entries(span: slice) -> R:
        first, stop = bisect_left(starts, span.start), bisect_left(starts, span.stop)
        return work(slice(first, n if span.stop == entries else stop))

    return map_ranges(work_on_entries, entries, 1)


def _index_parts(matrix: Any, rows: slice) -> list[Array]:
    dtype = np.promote_types(matrix.indices.dtype, matrix.indptr.dtype)
    parts = matrix.indices, matrix.indptr[rows.start : rows.stop + 1]
    return [np.require(part, dtype, ["C", "A"]) for part in parts]


def _parts(matrix: Any, rows: slice) -> tuple[Array, ...]:
    data = np.require(matrix.data, precision_of(matrix.dtype), ["C", "A"])
    return data, *_index_parts(matrix, rows)


def _weighted_parts(matrix: Any, weights: Array | None, rows: slice) -> tuple[Array, ...]:
    own = NO_WEIGHTS if weights is None else np.ascontiguousarray(weights[rows], FLOAT64)
    return *_parts(matrix, rows), own


def _padded(vectors: Array, offsets: Array, lanes: slice) -> tuple[Array, Array]:
    """Some of the vectors and their offsets, filled up with zeros to a whole line."""
    lines = aligned_zeros((len(vectors) + 1, SPARSE_LANES), vectors.dtype)
    count = lanes.stop - lanes.start
    lines[:-1, :count], lines[-1, :count] = vectors[:, lanes], offsets[lanes]
    return lines[:-1], lines[-1]
