"""Passes over a dense array that shift its rows on the way, a cache-sized run at a time."""

from collections.abc import Iterator
from functools import reduce
from operator import add, iadd
from typing import Any

import numpy as np

from eckart.numerics.arrays import FLOAT64, Array, shift_of, slices
from eckart.numerics.compiling import aligned_zeros, run_kernel, worth_compiling
from eckart.numerics.threads import map_ranges

# A run of this many bytes stays in a core's own cache between being shifted and being used.
RUN_BYTES = 2**18
# The product kernel packs this many rows at a time; four times as many if they lie by column.
PACKED_ROWS = 32
# With more vectors than this, BLAS repays its own packing.
PACKED_VECTORS = 64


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
    repeats = shift.ndim == 1 and width < 256 and not by_column and len(runs) > 1
    shifts = np.tile(shift, (step, 1)) if repeats else None
    for run in runs:
        count = run.stop - run.start
        amount = shift_of(shift, run) if shifts is None else shifts[:count]
        yield run, np.subtract(rows[run], amount, out=buffer[:count])


def column_sums(rows: Array, shift: Array, weights: Array | None) -> tuple[Array, Array]:
    """The sums of w (x - shift) and of w (x - shift)² down each column, in float64."""

    def by_numpy(span: slice) -> Array:
        totals = np.zeros((2, rows.shape[1]))
        for run, shifted in shifted_runs(rows, span, shift, FLOAT64, least=2):
            counts = np.ones(len(shifted)) if weights is None else weights[run]
            totals += counts @ shifted, counts @ np.square(shifted)
        return totals

    def by_kernel(span: slice) -> Array:
        from eckart.numerics.panels import empty_panels, padded_width, pieces

        # The processor can follow only a few long rows at once.
        depth = 256 if lies_by_column(rows) or rows.shape[1] < 128 else 8
        panel = empty_panels(8, depth, FLOAT64)[0]
        totals = np.zeros((2, padded_width(rows, FLOAT64)))
        for _, piece in pieces(rows, shift, weights, span, FLOAT64):
            run_kernel("dense.add_squares", *piece, panel, *totals)
        return totals[:, : rows.shape[1]]

    add_up = by_kernel if worth_compiling(rows.size) else by_numpy
    sums, squares = reduce(add, map_ranges(add_up, *rows.shape))
    return sums, squares


def scatter_product(
    rows: Array, shift: Array, vectors: Array, weights: Array | None
) -> tuple[Array, Array]:
    """With X = rows - shift: the weighted sum of its rows, and vectors @ XᵀWX.

    The type of `vectors` sets the arithmetic. `shift`, a row or a column, is subtracted in its own.
    """
    if len(vectors) <= PACKED_VECTORS and worth_compiling(rows.size):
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


def project(rows: Array, shift: Array, matrix: Array, offsets: Array) -> Array:
    """(rows - shift) @ matrix - offsets, with types and shifts as for `scatter_product`."""
    dtype = matrix.dtype
    scores = np.empty((len(rows), matrix.shape[1]), dtype)

    def by_blas(span: slice) -> None:
        for run, shifted in shifted_runs(rows, span, shift, dtype, least=512):
            np.matmul(shifted, matrix, out=scores[run])
            if offsets.any():
                scores[run] -= offsets.astype(dtype)

    def by_kernel(span: slice) -> None:
        from eckart.numerics.panels import pieces

        buffers = _packing_buffers(rows, grouped)
        for first, piece in pieces(rows, shift, None, span, dtype):
            run_kernel("dense.project", *piece, *buffers, padded_offsets, scores[first:])

    if compiled := 0 < matrix.shape[1] <= PACKED_VECTORS and worth_compiling(rows.size // 2):
        grouped = _grouped(matrix.T)
        padded_offsets = np.zeros(grouped.shape[0] * grouped.shape[2], dtype)
        padded_offsets[: len(offsets)] = offsets
    work = rows.shape[1] * (1 + matrix.shape[1] // PACKED_VECTORS)
    map_ranges(by_kernel if compiled else by_blas, len(rows), work)
    return scores


def _product_by_kernel(
    rows: Array, shift: Array, vectors: Array, weights: Array | None
) -> tuple[Array, Array]:
    from eckart.numerics.panels import pieces

    (count, width), grouped = vectors.shape, _grouped(vectors)

    def multiply(span: slice) -> tuple[Array, Array]:
        buffers, image = _packing_buffers(rows, grouped), aligned_zeros(grouped.shape, FLOAT64)
        for _, piece in pieces(rows, shift, weights, span, vectors.dtype):
            run_kernel("dense.add_scatter_product", *piece, *buffers, image)
        return buffers[2], image

    sums, image = (
        reduce(iadd, parts) for parts in zip(*map_ranges(multiply, *rows.shape), strict=True)
    )
    return sums[:width], image.transpose(0, 2, 1).reshape(-1, len(sums))[:count, :width]


def _grouped(vectors: Array) -> Array:
    """The vectors in groups one register wide, as [group, column, lane]."""
    from eckart.numerics.kernels.processor import VECTOR_BYTES
    from eckart.numerics.panels import padded_width

    lanes = VECTOR_BYTES // vectors.itemsize
    groups = slices(0, len(vectors), lanes)
    shape = len(groups), padded_width(vectors, vectors.dtype), lanes
    grouped = aligned_zeros(shape, vectors.dtype)
    for group, members in zip(grouped, groups, strict=True):
        group[: vectors.shape[1], : members.stop - members.start] = vectors[members].T
    return grouped


def _packing_buffers(rows: Array, grouped: Array) -> tuple[Array, ...]:
    """For one thread: its panels, the same flat, its sums, the vectors, and a block's scores."""
    from eckart.numerics.panels import empty_panels

    (_, width, lanes), depth = grouped.shape, PACKED_ROWS * (4 if lies_by_column(rows) else 1)
    panels = empty_panels(width, depth, grouped.dtype)
    scores = aligned_zeros((depth, lanes), grouped.dtype)
    return panels, panels.reshape(len(panels), -1), np.zeros(width), grouped, scores
