"""Kernels for rows of a CSR matrix. `starts` is the run of `indptr` that bounds those rows.

A block of vectors has one line for each column of the matrix, and a line is held as one vector.
"""

import numpy as np

from eckart.numerics.arrays import Array
from eckart.numerics.kernels import SPARSE_LANES
from eckart.numerics.kernels.export import compiled
from eckart.numerics.kernels.vectors import convert, item, load, multiply_add, store, store_first, zeros


@compiled
def add_column_sums(
    data: Array, indices: Array, starts: Array, weights: Array | None, totals: Array
) -> None:
    """Add w x and w x² to the two columns of `totals`."""
    for row in range(len(starts) - 1):
        weight = 1.0 if weights is None else weights[row]
        for entry in range(starts[row], starts[row + 1]):
            value, column = np.float64(data[entry]), indices[entry]
            totals[column, 0] += weight * value
            totals[column, 1] += weight * value * value


@compiled
def project(
    data: Array, indices: Array, starts: Array, vectors: Array, offsets: Array, scores: Array
) -> None:
    """Fill `scores`, which may be narrower than a line, with X Q - offsets."""
    centre = load(offsets, 0, SPARSE_LANES)
    for row in range(len(scores)):
        line = _row_times(data, indices, starts[row], starts[row + 1], vectors) - centre
        store_first(scores, (row, 0), line, scores.shape[1])


@compiled
def add_scatter_product(
    data: Array,
    indices: Array,
    starts: Array,
    weights: Array | None,
    vectors: Array,
    offsets: Array,
    totals: Array,
) -> None:
    """Add X^T W (X Q - offsets) to `totals`. Each row is used twice while it is at hand."""
    centre = load(offsets, 0, SPARSE_LANES)
    for row in range(len(starts) - 1):
        start, stop = starts[row], starts[row + 1]
        scores = convert(_row_times(data, indices, start, stop, vectors) - centre, totals)
        if weights is not None:
            scores = scores * weights[row]
        for entry in range(start, stop):
            line = item(indices, entry), 0
            total = load(totals, line, SPARSE_LANES)
            store(totals, line, multiply_add(item(data, entry), scores, total))


@compiled
def flush(recent: Array, totals: Array) -> None:
    """Move sums from `recent` to `totals`, which is of a wider type."""
    for line in range(len(totals)):
        moved = convert(load(recent, (line, 0), SPARSE_LANES), totals)
        store(totals, (line, 0), load(totals, (line, 0), SPARSE_LANES) + moved)
        store(recent, (line, 0), zeros(recent, SPARSE_LANES))


@compiled
def add_gram_band(
    data: Array,
    indices: Array,
    starts: Array,
    weights: Array | None,
    top: int,
    bottom: int,
    triangle: Array,
) -> None:
    """Add to the lines `top` to `bottom` of the lower triangle of X^T W X. Indices are sorted."""
    for row in range(len(starts) - 1):
        weight = 1.0 if weights is None else weights[row]
        for entry in range(starts[row], starts[row + 1]):
            column = item(indices, entry)
            if column >= bottom:
                break
            if column >= top:
                factor, line = weight * item(data, entry), triangle[column]
                for earlier in range(starts[row], entry + 1):
                    line[np.uint64(item(indices, earlier))] += factor * item(data, earlier)


@compiled
def _row_times(data: Array, indices: Array, start: int, stop: int, vectors: Array) -> Array:
    # Two sums, so that each multiply-add need not wait for the one before it.
    even = odd = zeros(vectors, SPARSE_LANES)
    for entry in range(start, stop - 1, 2):
        even = _add_term(data, indices, entry, vectors, even)
        odd = _add_term(data, indices, entry + 1, vectors, odd)
    if (stop - start) % 2:
        even = _add_term(data, indices, stop - 1, vectors, even)
    return even + odd


@compiled
def _add_term(data: Array, indices: Array, entry: int, vectors: Array, total: Array) -> Array:
    line = load(vectors, (item(indices, entry), 0), SPARSE_LANES)
    return multiply_add(item(data, entry), line, total)
