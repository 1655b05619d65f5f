"""Passes over a dense array that shift its rows on the way: by a kernel, or by NumPy."""

from collections.abc import Callable
from functools import partial, reduce
from operator import add, iadd
from typing import Literal, TypeVar

import numpy as np

from eckart.arrays import FLOAT64, Array, slices
from eckart.numerics.kernels.runtime import (
    COMPILED_VALUES,
    aligned_zeros,
    run_kernel,
    wants_kernels,
)
from eckart.numerics.panels import (
    empty_panels,
    is_readable,
    lanes_of,
    padded_width,
    pieces,
    shift_of,
    whole_piece,
)
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import map_ranges, product, stop_if_abandoned, sum_over_blocks

R = TypeVar("R")

# The kernels pack this many rows at a time, or four times as many of short, column-major ones.
_PACKED_ROWS, _SHORT_ROW = 32, 2**14
# Long rows are combined in blocks of this size, a whole number of tiles wide.
_COMBINED_ROWS, _COMBINED_PANELS = 192, 24
# BLAS is near its full speed on so many rows.
_BLAS_ROWS = 256


def _is_column_major(rows: Array) -> bool:
    return abs(rows.strides[0]) < abs(rows.strides[1])


def column_sums(rows: Array, shift: Array, weights: Array | None) -> tuple[Array, Array]:
    """The sums of w (x - shift) and of w (x - shift)² down each column, in float64."""
    if not wants_kernels("dense", rows.size):
        return _summed_over_runs(_sums_by_numpy, rows, shift, weights)

    def add_up(span: slice) -> Array:
        # The processor can follow only a few long rows at once.
        depth = 256 if _is_column_major(rows) or rows.shape[1] < 128 else 8
        panel = empty_panels(8, depth, FLOAT64)[0]
        totals = np.zeros((2, padded_width(rows, FLOAT64)))
        for _, piece in pieces(rows, shift, weights, span, FLOAT64):
            run_kernel("dense.add_squares", *piece, panel, *totals)
        return totals[:, : rows.shape[1]]

    sums, squares = reduce(add, _each_share(add_up, rows, 0))
    return sums, squares


def scatter_product(
    rows: Array, shift: Array, vectors: Array, weights: Array | None
) -> tuple[Array, Array]:
    """With X = rows - shift: the weighted sum of its rows, and vectors @ XᵀWX, in float64.

    The type of `vectors` sets the arithmetic. `shift`, a row or a column, is subtracted in its own.
    """
    count, width = vectors.shape
    if not wants_kernels("dense", rows.size):
        return _summed_over_runs(partial(_scatter_by_numpy, vectors), rows, shift, weights)
    grouped = _grouped(vectors)

    def multiply(span: slice) -> tuple[Array, Array]:
        buffers, image = _packing_buffers(rows, grouped), aligned_zeros(grouped.shape, FLOAT64)
        for _, piece in pieces(rows, shift, weights, span, vectors.dtype):
            run_kernel("dense.add_scatter_product", *piece, *buffers, image)
        return buffers[2], image

    shares = _each_share(multiply, rows, 2 * count)
    sums, image = (reduce(iadd, parts) for parts in zip(*shares, strict=True))
    return sums[:width], image.transpose(0, 2, 1).reshape(-1, len(sums))[:count, :width]


def project(
    rows: Array, shift: Array, matrix: Array, offsets: Array, order: Literal["C", "F"] = "C"
) -> Array:
    """(rows - shift) @ matrix - offsets, with types and shifts as for `scatter_product`."""
    dtype, count = matrix.dtype, matrix.shape[1]
    if order == "F" and shift.ndim == 2 and not offsets.any() and _suits_combining(rows.T, count):
        return _combined(rows.T, shift[:, 0], matrix.T).T
    # Few rows do not repay regrouping a large matrix.
    few = len(rows) < min(4 * count, 256)
    if few or not count or not wants_kernels("dense", (rows.size + len(rows) * count) // 2):
        return _project_by_numpy(rows, shift, matrix, offsets.astype(dtype), order)
    grouped, scores = _grouped(matrix.T), np.empty((len(rows), count), dtype, order)
    padded_offsets = np.zeros(grouped.shape[0] * grouped.shape[2], dtype)
    padded_offsets[:count] = offsets

    def fill(span: slice) -> None:
        buffers = _packing_buffers(rows, grouped)
        for first, piece in pieces(rows, shift, None, span, dtype):
            run_kernel("dense.project", *piece, *buffers, padded_offsets, scores[first:])

    _each_share(fill, rows, count)
    return scores


def _suits_combining(rows: Array, count: int) -> bool:
    """Whether the kernel can read these rows where they lie, along their length."""
    in_place = is_readable(rows) and not _is_column_major(rows)
    return in_place and count > 0 and wants_kernels("dense", rows.size // 2)


def _combined(rows: Array, shift: Array, coefficients: Array) -> Array:
    """coefficients @ (rows - shift) for long rows, which need not be transposed."""
    from eckart.numerics.kernels.processor import TILE_ROWS

    (count, n), dtype = coefficients.shape, coefficients.dtype
    padded = np.zeros((count + -count % TILE_ROWS, n), dtype)
    padded[:count] = coefficients
    grouped = np.ascontiguousarray(padded.reshape(-1, TILE_ROWS, n).swapaxes(1, 2))
    result, width = np.empty((count, rows.shape[1]), dtype), _COMBINED_PANELS * lanes_of(dtype)
    depth = -(-n // -(-n // _COMBINED_ROWS))

    def fill(span: slice) -> None:
        panels, sums = empty_panels(width, depth, dtype), np.zeros(width)
        panels.fill(0)
        # A kernel cannot be interrupted, so each call takes only so many columns.
        for run in slices(span.start, span.stop, width * (1 + 2**33 // (padded.size * width))):
            piece = whole_piece(rows[:, run], shift[run], dtype)
            run_kernel("dense.combine", *piece, panels, sums, grouped, result[:, run])

    _each_share(fill, rows.T, count)
    return result


def _sums_by_numpy(rows: Array, shift: Array, weights: Array | None) -> tuple[Array, Array]:
    shifted = np.subtract(rows, shift, dtype=FLOAT64)
    weighted = shifted if weights is None else shifted * weights[:, None]
    return np.einsum("ij->j", weighted), np.einsum("ij,ij->j", weighted, shifted)


def _scatter_by_numpy(
    vectors: Array, rows: Array, shift: Array, weights: Array | None
) -> tuple[Array, Array]:
    shifted = (rows - shift).astype(vectors.dtype, copy=False)
    # A row of ones above the scores gives the sums in the same product.
    scores = np.vstack([np.ones(len(rows), vectors.dtype), vectors @ shifted.T])
    scores *= 1 if weights is None else weights
    totals = (scores @ shifted).astype(FLOAT64, copy=False)
    return totals[0], totals[1:]


def _project_by_numpy(
    rows: Array, shift: Array, matrix: Array, offsets: Array, order: Literal["C", "F"]
) -> Array:
    (n, p), count = rows.shape, len(offsets)
    if n <= _BLAS_ROWS:
        scores = product((rows - shift).astype(matrix.dtype, copy=False), matrix)
        return np.subtract(scores, offsets, order=order)
    scores, has_offsets = np.empty((n, count), matrix.dtype, order), offsets.any()
    # BLAS packs the matrix anew for each run, so runs are longer where it is wide.
    step = max(COMPILED_VALUES // (p + count), min(4 * count, 2 * _BLAS_ROWS), 32)

    def fill(share: slice) -> None:
        for run in slices(share.start, share.stop, step):
            stop_if_abandoned()
            shifted = (rows[run] - shift_of(shift, run)).astype(matrix.dtype, copy=False)
            np.matmul(shifted, matrix, out=scores[run])
            if has_offsets:
                scores[run] -= offsets

    with single_threaded_blas(rows.size * count):
        _each_share(fill, rows, count)
    return scores


def _summed_over_runs(
    work: Callable[..., tuple[Array, Array]], rows: Array, shift: Array, weights: Array | None
) -> tuple[Array, Array]:
    """`work` on a few rows at a time, so that no copy of them is large."""
    if len(rows) <= _run_length(rows):
        return work(rows, shift, weights)

    def on_run(run: slice) -> tuple[Array, Array]:
        return work(rows[run], shift_of(shift, run), None if weights is None else weights[run])

    return sum_over_blocks(on_run, rows.shape, _run_length(rows))


def _run_length(rows: Array) -> int:
    return max(COMPILED_VALUES // rows.shape[1], 32)


def _each_share(work: Callable[[slice], R], rows: Array, products: int) -> list[R]:
    """`work` on a share of the rows for each thread, at so many `products` for each value."""
    # Reading or writing a value takes as long as 64 products, and NumPy four times as long.
    values = rows.shape[1] * (64 + products) + 64 * products
    return map_ranges(work, len(rows), values // 160 + 1)


def _grouped(vectors: Array) -> Array:
    """The vectors in groups one register wide, as [group, column, lane]."""
    lanes = lanes_of(vectors.dtype)
    (count, width), whole = vectors.shape, len(vectors) // lanes
    shape = -(-count // lanes), padded_width(vectors, vectors.dtype), lanes
    grouped = aligned_zeros(shape, vectors.dtype)
    grouped[:whole, :width] = vectors[: whole * lanes].reshape(whole, lanes, width).swapaxes(1, 2)
    grouped[whole:, :width, : count % lanes] = vectors[whole * lanes :].T
    return grouped


def _packing_buffers(rows: Array, grouped: Array) -> tuple[Array, ...]:
    """For one thread: its panels, the same flat, its sums, the vectors, and a block's scores."""
    _, width, lanes = grouped.shape
    depth = _PACKED_ROWS * (4 if _is_column_major(rows) and width <= _SHORT_ROW else 1)
    panels = empty_panels(width, depth, grouped.dtype)
    scores = aligned_zeros((2, depth, lanes), grouped.dtype)
    return panels, panels.reshape(len(panels), -1), np.zeros(width), grouped, scores
