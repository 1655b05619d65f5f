"""Runs the Gram kernel: its buffers, its threads, and rows that must be converted for it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array, slices
from eckart.numerics.kernels.runtime import aligned_zeros, run_kernel
from eckart.numerics.panels import DEPTH, empty_panels, padded_width, pieces
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import THREADED_VALUES, map_threads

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
    width = padded_width(rows, dtype)
    depth = DEPTH // 2 if dtype == FLOAT64 and width < 1024 else DEPTH

    def accumulate(job: _Job) -> None:
        panels = empty_panels(width, depth, dtype)
        for _, piece in pieces(rows, shift, weights, job.span, dtype):
            run_kernel("gram.add_float_products", *piece, panels, *job[1:])

    sums, gram, _ = _in_threads(accumulate, rows, width)
    return sums, gram


def int16_products(
    rows: Array, shift: Array, weights: Array | None, *, whole: bool
) -> tuple[Array, Array, Array]:
    """The sums, the Gram matrix from products in int16, and the largest step of each column.

    `whole` numbers are given steps of 1 where they fit, and are then multiplied exactly.
    """
    width = padded_width(rows, FLOAT32)

    def accumulate(job: _Job) -> Array:
        panels = empty_panels(width, DEPTH // 2, np.dtype(np.int32))
        unrounded = aligned_zeros((DEPTH, panels.shape[2]), FLOAT32)
        steps, largest_steps = np.zeros((2, width))
        for first_row, piece in pieces(rows, shift, weights, job.span, FLOAT32):
            rounding = unrounded, steps, largest_steps, first_row, whole
            run_kernel("gram.add_int16_products", *piece, panels, *job[1:], *rounding)
        return largest_steps[: rows.shape[1]]

    sums, gram, steps = _in_threads(accumulate, rows, width)
    return sums, gram, np.max(steps, axis=0)


def _in_threads(
    accumulate: Callable[[_Job], Any], rows: Array, width: int
) -> tuple[Array, Array, list[Any]]:
    """Divide the work, and give the sums, the Gram matrix and what each job returned."""
    n, p = rows.shape
    # Multiplying a value by 64 others costs about as much as reading it.
    work = rows.size * (64 + p) // 64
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
        # Touching new memory is slow, so a single triangle is mirrored in place.
        gram = triangles[0, :p, :p] if len(spans) == 1 else np.empty((p, p))
        shares = min(allowed, 1 + p * p // THREADED_VALUES)
        map_threads(lambda i: run_kernel("gram.unfold", triangles, gram, i, shares), range(shares))
    return sums[:, 0, :p].sum(axis=0), gram, results
