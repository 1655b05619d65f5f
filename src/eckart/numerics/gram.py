"""Sums and cross products of shifted rows, in one pass and without a copy of the data."""

from typing import Any, Literal, NamedTuple

import numpy as np

from eckart.arrays import CACHED_VALUES, FLOAT32, FLOAT64, Array
from eckart.numerics.compiled_gram import float_products, int16_products
from eckart.numerics.kernels.runtime import COMPILED_VALUES, has_kernels
from eckart.numerics.panels import shift_of
from eckart.system.blas import single_threaded_blas
from eckart.system.threads import sum_over_blocks

Arithmetic = Literal["float64", "float32", "int16"]

_UNIT_ROUNDOFF = {"float64": 2.0**-53, "float32": 2.0**-24, "int16": 2.0**-24}
# Sums in float32 run over no more rows than this.
_BLOCK_ROWS = 512
# From this many columns on, multiplying a value costs more than reading and shifting it.
_MULTIPLYING_DOMINATES = 128
# Up to this many columns, a narrower arithmetic saves less than converting to it costs.
_FLOAT64_COLUMNS = 8
_FLOAT32_COLUMNS = 48
# Whole numbers this near their shift fill no block of int16 to its limit.
_EXACT_IN_INT16 = 2000
_ONES = np.ones(1024)


class CrossProducts(NamedTuple):
    """What one pass over the rows gives, in float64.

    Attributes:
        sums: the sum of w (x - shift).
        gram: the sum of w (x - shift)(x - shift)^T, symmetric and the caller's to overwrite.
        unit_roundoff: that of the arithmetic in which products were summed within a block.
        steps: where values were rounded to int16, the largest step of each column.
        route: what ran, in a few words.
    """

    sums: Array
    gram: Array
    unit_roundoff: float
    steps: Array | None
    route: str


def cross_products(
    rows: Array, shift: Array, arithmetic: Arithmetic, weights: Array | None = None
) -> CrossProducts:
    """Sum the shifted rows and their outer products.

    NaN, infinity and overflow show in the sums or on the diagonal. Hold `np.errstate` to keep
    NumPy from warning of them.

    Args:
        rows: a 2-D array of real numbers, of any type and layout. It is only read.
        shift: a point near the mean, in float64, that the type of the rows can hold. Where the
            rows are the data's columns, it is a column too.
        arithmetic: the narrowest arithmetic that is acceptable. A wider one may be faster.
        weights: a weight of zero or more for each row.
    """
    n, p = rows.shape
    values = n * p * (1 + p // _MULTIPLYING_DOMINATES)
    if values >= COMPILED_VALUES:
        route = by_kernel if has_kernels("gram", values) and _kernel_is_faster(p) else by_blas
        return route(rows, shift, arithmetic, weights)
    with single_threaded_blas(n * p * p):
        sums, gram = _block_products(np.subtract(rows, shift, dtype=FLOAT64), weights, FLOAT64)
    return CrossProducts(sums, gram, _UNIT_ROUNDOFF["float64"], None, "float64 BLAS")


def by_blas(
    rows: Array, shift: Array, arithmetic: Arithmetic, weights: Array | None = None
) -> CrossProducts:
    """`cross_products` by a rank-k update for each block of rows."""
    p = rows.shape[1]
    dtype = FLOAT64 if arithmetic == "float64" or p < _MULTIPLYING_DOMINATES else FLOAT32

    def multiply(block: slice) -> tuple[Array, Array]:
        shifted = np.subtract(rows[block], shift_of(shift, block), dtype=FLOAT64)
        return _block_products(shifted, None if weights is None else weights[block], dtype)

    sums, gram = sum_over_blocks(multiply, rows.shape, max(_BLOCK_ROWS, CACHED_VALUES // p))
    return CrossProducts(sums, gram, _UNIT_ROUNDOFF[dtype.name], None, f"{dtype} BLAS")


def by_kernel(
    rows: Array, shift: Array, arithmetic: Arithmetic, weights: Array | None = None
) -> CrossProducts:
    """`cross_products` by the compiled kernel."""
    from eckart.numerics.kernels.processor import HAS_AVX2

    p = rows.shape[1]
    int16_pays = HAS_AVX2 and p > _FLOAT32_COLUMNS
    if int16_pays and weights is None and _seem_small_and_whole(rows, shift):
        sums, gram, steps = int16_products(rows, shift, None, whole=True)
        if steps.max() == 1:
            return CrossProducts(sums, gram, _UNIT_ROUNDOFF["float64"], None, "exact int16 kernel")
    if int16_pays and arithmetic == "int16":
        sums, gram, steps = int16_products(rows, shift, weights, whole=False)
        return CrossProducts(sums, gram, _UNIT_ROUNDOFF["int16"], steps, "int16 kernel")
    dtype = FLOAT64 if arithmetic == "float64" or p <= _FLOAT64_COLUMNS else FLOAT32
    sums, gram = float_products(rows, shift, weights, dtype)
    return CrossProducts(sums, gram, _UNIT_ROUNDOFF[dtype.name], None, f"{dtype} kernel")


def _kernel_is_faster(p: int) -> bool:
    """Off x86, BLAS may have matrix units or longer vectors that the kernel does not use."""
    from eckart.numerics.kernels.processor import HAS_AVX2, HAS_NEON

    return HAS_AVX2 or (HAS_NEON and p < _MULTIPLYING_DOMINATES)


def _seem_small_and_whole(rows: Array, shift: Array) -> bool:
    if rows.dtype.kind == "f" or (shift != np.rint(shift)).any():
        return False
    some = slice(None, None, len(rows) // 64 + 1)
    return bool(np.abs(rows[some] - shift_of(shift, some)).max() <= _EXACT_IN_INT16)


def _block_products(
    shifted: Array, weights: Array | None, dtype: np.dtype[Any]
) -> tuple[Array, Array]:
    count = len(shifted)
    if weights is None:
        sums = (_ONES[:count] if count <= len(_ONES) else np.ones(count)).dot(shifted)
    else:
        sums = weights.dot(shifted)
        shifted *= np.sqrt(weights, dtype=FLOAT64)[:, None]
    shifted = shifted.astype(dtype, copy=False)
    return sums, shifted.T.dot(shifted)
