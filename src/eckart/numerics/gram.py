"""Sums and cross products of shifted rows, in one pass and without a copy of the data."""

from typing import Literal, NamedTuple

import numpy as np

from eckart.numerics.arrays import FLOAT32, FLOAT64, Array, slices
from eckart.numerics.threads import map_ranges

Arithmetic = Literal["float64", "float32", "int16"]

_CACHED_VALUES = 32_768


class CrossProducts(NamedTuple):
    sums: Array
    gram: Array
    unit_roundoff: float
    steps: Array | None
    route: str


def cross_products(
    rows: Array, shift: Array, arithmetic: Arithmetic, weights: Array | None = None
) -> CrossProducts:
    """The sums of w (x - shift) and of w (x - shift)(x - shift)^T over the rows x."""
    n, p = rows.shape
    if n * p <= _CACHED_VALUES:
        sums, gram = _block_products(np.subtract(rows, shift, dtype=FLOAT64), weights)
        return CrossProducts(sums, gram, 2.0**-53, None, "float64 BLAS")
    dtype = FLOAT64 if arithmetic == "float64" or p < 32 else FLOAT32
    step = 1024 if p > 256 else 512 if dtype == FLOAT32 else max(512, _CACHED_VALUES // p)

    def accumulate(span: slice) -> tuple[Array, Array]:
        sums, gram = np.zeros(p), np.zeros((p, p))
        for block in slices(span.start, span.stop, step):
            shifted = np.subtract(rows[block], shift, dtype=FLOAT64).astype(dtype, copy=False)
            part = _block_products(shifted, None if weights is None else weights[block])
            sums += part[0]
            gram += part[1]
        return sums, gram

    (sums, gram), *others = map_ranges(accumulate, n, p)
    for part in others:
        sums += part[0]
        gram += part[1]
    return CrossProducts(sums, gram, float(np.finfo(dtype).eps) / 2, None, f"{dtype} BLAS")


def _block_products(block: Array, weights: Array | None) -> tuple[Array, Array]:
    if weights is None:
        return np.ones(len(block)).dot(block), block.T.dot(block)
    sums = weights.dot(block)
    block *= np.sqrt(weights)[:, None]
    return sums, block.T.dot(block)
