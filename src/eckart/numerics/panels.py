"""Buffers for the kernels that pack dense rows, and pieces of rows that they can read."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from eckart.numerics.arrays import FLOAT64, Array, precision_of, slices
from eckart.numerics.compiling import aligned_zeros
from eckart.numerics.kernels.processor import VECTOR_BYTES

# Rows in a block: enough to repay adding a tile to the triangle, and few enough for sums in
# float32 to stay accurate, and for panels to stay in cache.
DEPTH = 512
# Weights, and rows that must be converted first, are copied about this many values at a time.
_COPIED_VALUES = 2**18
# A kernel cannot be interrupted, so a piece's Gram matrix takes at most about so many products.
_PRODUCTS = 2**34


def padded_shift(rows: Array, shift: Array, weights: Array | None, dtype: np.dtype[Any]) -> Array:
    """The shift, a whole number of vectors long, in the type in which it is subtracted."""
    lanes = VECTOR_BYTES // dtype.itemsize
    holds_all = np.result_type(_readable_type(rows), dtype) if weights is None else FLOAT64
    padded = np.zeros(len(shift) + -len(shift) % lanes, holds_all)
    padded[: len(shift)] = shift
    return padded


def empty_panels(width: int, depth: int, dtype: np.dtype[Any]) -> Array:
    lanes = VECTOR_BYTES // dtype.itemsize
    # The spare row keeps neighbouring panels out of each other's cache sets.
    return aligned_zeros((width // lanes, depth + 1, lanes), dtype)[:, :depth]


def _readable_type(rows: Array) -> np.dtype[Any]:
    if rows.dtype.kind == "f":
        return precision_of(rows.dtype)
    return np.dtype(np.uint8) if rows.dtype == bool else rows.dtype.newbyteorder("=")


def pieces(
    rows: Array, weights: Array | None, span: slice
) -> Iterator[tuple[int, Array, Array | None]]:
    """Pieces that the kernel can read: the first row, the values, and the roots of the weights."""
    dtype = _readable_type(rows)
    readable = rows.dtype == dtype and rows.flags.aligned and rows.itemsize in rows.strides
    copied_per_row = 1 if readable else rows.shape[1]
    most = min(_COPIED_VALUES // copied_per_row, _PRODUCTS // rows.shape[1] ** 2)
    for piece in slices(span.start, span.stop, DEPTH * max(1, most // DEPTH)):
        roots = None if weights is None else np.sqrt(weights[piece], dtype=FLOAT64)
        yield piece.start, rows[piece].astype(dtype, copy=not readable), roots
