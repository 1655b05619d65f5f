"""Passes over a dense array that shift its rows on the way, a cache-sized run at a time."""

from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from eckart.numerics.arrays import FLOAT64, Array, slices
from eckart.numerics.compiling import aligned_zeros, run_kernel, worth_compiling
from eckart.numerics.threads import map_ranges

# A run of this many bytes stays in a core's own cache between being shifted and being used.
RUN_BYTES = 2**18
# The product kernel packs this many rows, which must stay in that cache; BLAS takes longer rows.
PACKED_ROWS = 32
PACKED_ROW_BYTES = 2**15


def lies_by_column(rows: Array) -> bool:
    return abs(rows.strides[0]) < abs(rows.strides[1])


def shifted_runs(
    rows: Array, span: slice, shift: Array, dtype: np.dtype[Any], least: int
) -> Iterator[tuple[slice, Array]]:
    """Runs of at least `least` rows, less `shift`. Each is for reading until the next comes."""
    width, by_column = rows.shape[1], lies_by_column(rows)
    step = max(RUN_BYTES // (width * dtype.itemsize), least, 256 if by_column else 1)
    step = min(step, max(span.stop - span.start, 1))
    runs = slices(span.start, span.stop, step)
    if rows.dtype == dtype and rows.flags.forc and not shift.any():
        yield from ((run, rows[run]) for run in runs)
        return
    buffer = np.empty((step, width), dtype, order="F" if by_column else "C")
    # NumPy is slow to repeat a short row, and fast on two arrays of one shape.
    shifts = np.broadcast_to(shift, buffer.shape)
    if width < 256 and not by_column and len(runs) > 1:
        shifts = shifts.copy()
    for run in runs:
        count = run.stop - run.start
        yield run, np.subtract(rows[run], shifts[:count], out=buffer[:count])


def column_sums(rows: Array, shift: Array, weights: Array | None) -> tuple[Array, Array]:
    """The sums of w (x - shift) and of w (x - shift)² down each column, in float64."""

    def by_numpy(span: slice) -> Array:
        totals = np.zeros((2, rows.shape[1]))
        for run, shifted in shifted_runs(rows, span, shift, FLOAT64, least=2):
            counts = np.ones(len(shifted)) if weights is None else weights[run]
            totals += counts @ shifted, counts @ np.square(shifted)
        return totals

    def by_kernel(span: slice) -> Array:
        from eckart.numerics.panels import empty_panels, padded_shift, pieces

        centre = padded_shift(rows, shift, weights, FLOAT64)
        # The processor can follow only a few long rows at once.
        depth = 256 if lies_by_column(rows) or rows.shape[1] < 128 else 8
        panel, totals = empty_panels(8, depth, FLOAT64)[0], np.zeros((2, len(centre)))
        for _, values, roots in pieces(rows, weights, span):
            run_kernel("dense.add_squares", values, centre, roots, panel, *totals)
        return totals[:, : rows.shape[1]]

    add_up = by_kernel if worth_compiling(rows.size // 8) else by_numpy
    sums, squares = reduce(add, map_ranges(add_up, *rows.shape))
    return sums, squares


def scatter_product(
    rows: Array, shift: Array, vectors: Array, weights: Array | None
) -> tuple[Array, Array]:
    """With X = rows - shift: the weighted sum of its rows, and vectors @ XᵀWX.

    The type of `vectors` sets the arithmetic, and `shift` is subtracted in its own.
    """
    short = vectors[0].nbytes <= PACKED_ROW_BYTES and not lies_by_column(rows)
    if short and len(vectors) <= 32 and worth_compiling(rows.size // 8):
        return _product_by_kernel(rows, shift, vectors, weights)
    matrix = np.ascontiguousarray(vectors.T)

    def multiply(span: slice) -> Array:
        totals = np.zeros((len(vectors) + 1, rows.shape[1]))
        for run, shifted in shifted_runs(rows, span, shift, vectors.dtype, least=512):
            # A column of ones beside the scores gives the sums in the same product.
            scores = np.ones((len(shifted), len(totals)), vectors.dtype)
            np.matmul(shifted, matrix, out=scores[:, 1:])
            if weights is not None:
                scores *= weights[run, None]
            totals += scores.T @ shifted
        return totals

    totals = reduce(add, map_ranges(multiply, *rows.shape))
    return totals[0], totals[1:]


def _product_by_kernel(
    rows: Array, shift: Array, vectors: Array, weights: Array | None
) -> tuple[Array, Array]:
    from eckart.numerics.kernels.processor import VECTOR_BYTES
    from eckart.numerics.panels import empty_panels, padded_shift, pieces

    (count, width), dtype = vectors.shape, vectors.dtype
    centre, lanes = padded_shift(rows, shift, weights, dtype), VECTOR_BYTES // dtype.itemsize
    groups = slices(0, count, lanes)
    grouped = aligned_zeros((len(groups), len(centre), lanes), dtype)
    for group, members in zip(grouped, groups, strict=True):
        group[:width, : members.stop - members.start] = vectors[members].T

    def multiply(span: slice) -> tuple[Array, Array]:
        panels, sums = empty_panels(len(centre), PACKED_ROWS, dtype), np.zeros(len(centre))
        scores = aligned_zeros((PACKED_ROWS, lanes), dtype)
        image = aligned_zeros(grouped.shape, FLOAT64)
        buffers = panels, panels.reshape(len(panels), -1), sums, grouped, scores, image
        for _, values, roots in pieces(rows, weights, span):
            run_kernel("dense.add_scatter_product", values, centre, roots, *buffers)
        return sums, image

    sums, image = (
        reduce(add, parts) for parts in zip(*map_ranges(multiply, *rows.shape), strict=True)
    )
    return sums[:width], image.transpose(0, 2, 1).reshape(-1, len(centre))[:count, :width]
