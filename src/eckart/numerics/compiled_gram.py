"""Runs the Gram kernel: its buffers, its threads, and rows that it cannot read as they lie."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from eckart.numerics.arrays import FLOAT32, FLOAT64, Array, precision_of, slices
from eckart.numerics.compiling import aligned_zeros, run_kernel
from eckart.numerics.kernels.processor import VECTOR_BYTES
from eckart.numerics.threads import THREADED_VALUES, map_threads, single_threaded_blas

# Rows in a block: enough to repay adding a tile to the triangle, and few enough for sums in
# float32 to stay accurate, and for panels to stay in cache.
_DEPTH = 512
# Weights, and rows that must be converted first, are copied about this many values at a time.
_COPIED_VALUES = 2**18
# Each thread has a triangle of its own, unless they outgrow both this and a twentieth of the rows.
_TRIANGLES_BYTES = 2**25


class _Job(NamedTuple):
    """One thread's work: a span of rows, and its share of the bands of their triangle."""

    span: slice
    sums: Array
    triangle: Array
    share: int
    shares: int


def float_products(
    rows: Array, shift: Array, weights: Array | None, dtype: np.dtype[Any]
) -> tuple[Array, Array]:
    """The sums and the Gram matrix, with products in `dtype`."""
    centre = _padded_shift(rows, shift, weights, dtype)
    depth = _DEPTH // 2 if dtype == FLOAT64 and len(centre) < 1024 else _DEPTH

    def accumulate(job: _Job) -> None:
        panels = _panels(len(centre), depth, dtype)
        for _, values, roots in _pieces(rows, weights, job.span):
            run_kernel("gram.add_float_products", values, centre, roots, panels, *job[1:])

    sums, gram, _ = _in_threads(accumulate, rows, len(centre))
    return sums, gram


def int16_products(
    rows: Array, shift: Array, weights: Array | None, *, whole: bool
) -> tuple[Array, Array, Array]:
    """The sums, the Gram matrix from products in int16, and the largest step of each column.

    `whole` numbers are given steps of 1 where they fit, and are then multiplied exactly.
    """
    centre = _padded_shift(rows, shift, weights, FLOAT32)

    def accumulate(job: _Job) -> Array:
        panels = _panels(len(centre), _DEPTH // 2, np.dtype(np.int32))
        unrounded = aligned_zeros((_DEPTH, panels.shape[2]), FLOAT32)
        steps, largest_steps = np.zeros((2, len(centre)))
        for first_row, values, roots in _pieces(rows, weights, job.span):
            common = values, centre, roots, panels, *job[1:]
            rounding = unrounded, steps, largest_steps, first_row, whole
            run_kernel("gram.add_int16_products", *common, *rounding)
        return largest_steps[: len(shift)]

    sums, gram, steps = _in_threads(accumulate, rows, len(centre))
    return sums, gram, np.max(steps, axis=0)


def _in_threads(
    accumulate: Callable[[_Job], Any], rows: Array, width: int
) -> tuple[Array, Array, list[Any]]:
    """Divide the work, and give the sums, the Gram matrix and what each job returned."""
    n, p = rows.shape
    # Multiplying a value by 128 others costs about as much as reading it.
    work = rows.size * (1 + p // 128)
    with single_threaded_blas() as allowed:
        threads = min(allowed, 1 + work // (2 * THREADED_VALUES))
        affordable = max(_TRIANGLES_BYTES, rows.nbytes // 20) // (8 * width**2)
        shares = -(-threads // max(affordable, 1))
        spans = slices(0, n, -(-n // (threads // shares)))
        triangles = aligned_zeros((len(spans), width, width), FLOAT64)
        sums = aligned_zeros((len(spans), shares, width), FLOAT64)
        jobs = [
            _Job(span, sums[part, share], triangles[part], share, shares)
            for part, span in enumerate(spans)
            for share in range(shares)
        ]
        results = map_threads(accumulate, jobs)
    gram = np.empty((p, p))
    run_kernel("gram.unfold", triangles, gram)
    return sums[:, 0, :p].sum(axis=0), gram, results


def _padded_shift(rows: Array, shift: Array, weights: Array | None, dtype: np.dtype[Any]) -> Array:
    """The shift, a whole number of vectors long, in the type in which it is subtracted."""
    lanes = VECTOR_BYTES // dtype.itemsize
    holds_all = np.result_type(_readable_type(rows), dtype) if weights is None else FLOAT64
    padded = np.zeros(len(shift) + -len(shift) % lanes, holds_all)
    padded[: len(shift)] = shift
    return padded


def _panels(width: int, depth: int, dtype: np.dtype[Any]) -> Array:
    lanes = VECTOR_BYTES // dtype.itemsize
    # The spare row keeps neighbouring panels out of each other's cache sets.
    return aligned_zeros((width // lanes, depth + 1, lanes), dtype)[:, :depth]


def _readable_type(rows: Array) -> np.dtype[Any]:
    if rows.dtype.kind == "f":
        return precision_of(rows.dtype)
    return np.dtype(np.uint8) if rows.dtype == bool else rows.dtype.newbyteorder("=")


def _pieces(
    rows: Array, weights: Array | None, span: slice
) -> Iterator[tuple[int, Array, Array | None]]:
    """Pieces that the kernel can read: the first row, the values, and the roots of the weights."""
    dtype = _readable_type(rows)
    readable = rows.dtype == dtype and rows.flags.aligned and rows.itemsize in rows.strides
    copied_per_row = 1 if readable else rows.shape[1]
    for piece in slices(
        span.start, span.stop, _DEPTH * max(1, _COPIED_VALUES // _DEPTH // copied_per_row)
    ):
        roots = None if weights is None else np.sqrt(weights[piece], dtype=FLOAT64)
        yield piece.start, rows[piece].astype(dtype, copy=not readable), roots
