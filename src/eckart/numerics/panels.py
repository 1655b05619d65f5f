"""Buffers for the kernels that pack dense rows, and pieces of rows that they can read."""

from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, SHARED_CACHE_VALUES, Array, precision_of, slices
from eckart.numerics.kernels import STORED_TYPES
from eckart.numerics.kernels.runtime import aligned_zeros

# Rows in a block: enough to repay adding a tile to the triangle, and few enough for sums in
# float32 to stay accurate, and for panels to stay in cache.
DEPTH = 512
# A kernel cannot be interrupted, so a piece's Gram matrix takes at most about so many products.
_PRODUCTS = 2**34
_RAW_TYPES = {np.dtype(name): (i, np.dtype(f"V{name[1]}")) for i, name in enumerate(STORED_TYPES)}
NO_WEIGHTS = np.empty(0)


@cache
def lanes_of(dtype: np.dtype[Any]) -> int:
    """How many values fill a vector. Asking loads llvmlite, which small jobs do without."""
    from eckart.numerics.kernels.processor import VECTOR_BYTES

    return VECTOR_BYTES // dtype.itemsize


def padded_width(rows: Array, dtype: np.dtype[Any]) -> int:
    """The number of columns, rounded up to whole vectors."""
    return rows.shape[1] + -rows.shape[1] % lanes_of(dtype)


def empty_panels(width: int, depth: int, dtype: np.dtype[Any]) -> Array:
    lanes = lanes_of(dtype)
    # The spare row keeps neighbouring panels out of each other's cache sets.
    return aligned_zeros((width // lanes, depth + 1, lanes), dtype, np.empty)[:, :depth]


def _readable_type(rows: Array) -> np.dtype[Any]:
    if rows.dtype.kind == "f":
        return precision_of(rows.dtype)
    return np.dtype(np.uint8) if rows.dtype == bool else rows.dtype.newbyteorder("=")


def is_readable(rows: Array) -> bool:
    """Whether a kernel can pack the rows without a copy."""
    is_known = rows.dtype in _RAW_TYPES
    return is_known and rows.flags.aligned and rows.itemsize in rows.strides


def whole_piece(rows: Array, shift: Array, dtype: np.dtype[Any]) -> tuple[Any, ...]:
    """Readable rows without weights as one of the `pieces`."""
    centre = np.zeros(padded_width(rows, dtype), np.promote_types(rows.dtype, dtype))
    centre[: len(shift)] = shift
    place, raw = _RAW_TYPES[rows.dtype]
    return rows.view(raw), place, centre, centre[:0], NO_WEIGHTS


def pieces(
    rows: Array, shift: Array, weights: Array | None, span: slice, dtype: np.dtype[Any]
) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Pieces that a kernel can pack in `dtype`, each with the number of its first row.

    A piece is the values, as raw items, and then their `packing.Terms`.
    """
    readable = is_readable(rows)
    stored = rows.dtype if readable else _readable_type(rows)
    subtracted_in = np.promote_types(stored, dtype) if weights is None else FLOAT64
    centre = np.zeros(padded_width(rows, dtype), subtracted_in)
    if shift.ndim == 1:
        centre[: len(shift)] = shift
    place, raw = _RAW_TYPES[stored]
    # Weights are copied, and so are rows that must be converted first.
    copied_per_row = 1 if readable else rows.shape[1]
    most = min(SHARED_CACHE_VALUES // copied_per_row, _PRODUCTS // rows.shape[1] ** 2)
    for piece in slices(span.start, span.stop, DEPTH * max(1, most // DEPTH)):
        row_shifts = centre[:0] if shift.ndim == 1 else shift[piece, 0].astype(subtracted_in)
        roots = NO_WEIGHTS if weights is None else np.sqrt(weights[piece], dtype=FLOAT64)
        values = rows[piece].astype(stored, copy=not readable).view(raw)
        yield piece.start, (values, place, centre, row_shifts, roots)


def shift_of(shift: Array, rows: slice) -> Array:
    """The part for some rows of a shift that is either a row or a column."""
    return shift if shift.ndim == 1 else shift[rows]
