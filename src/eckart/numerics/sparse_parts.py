"""Passes over a run of a CSR matrix's rows that is short enough for 32-bit indices."""

from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.numerics.kernels.runtime import run_kernel, wants_kernels


def scaled_sums(matrix: Any, factors: Array, weights: Array | None) -> tuple[Array, Array]:
    """The sums of w y and of w y² down each column, where y is a row times its factor."""
    n, p = matrix.shape
    weights = np.ones(n) if weights is None else np.ascontiguousarray(weights, FLOAT64)
    if not wants_kernels("counts", matrix.nnz):
        lengths = np.diff(matrix.indptr)
        values = matrix.data * np.repeat(factors.astype(FLOAT64), lengths)
        weighted = values * np.repeat(weights, lengths)
        sums, squares = (np.bincount(matrix.indices, x, p) for x in (weighted, weighted * values))
        return sums, squares
    totals = np.zeros((p, 2))
    run_kernel("counts.add_scaled_sums", *_parts(matrix), factors.astype(FLOAT64), weights, totals)
    return totals[:, 0], totals[:, 1]


def selected(matrix: Any, places: Array) -> tuple[Array, Array, Array]:
    """The data, indices and starts of some columns. `places` are their new ones, and else -1."""
    if not wants_kernels("counts", matrix.nnz):
        kept = np.flatnonzero((places >= 0).take(matrix.indices))
        indices = places.take(matrix.indices.take(kept))
        return matrix.data.take(kept), indices, kept.searchsorted(matrix.indptr)
    parts = _parts(matrix)
    data, indices, starts = map(np.empty_like, parts)
    run_kernel("counts.select", *parts, places, data, indices, starts)
    return data[: starts[-1]].copy(), indices[: starts[-1]].copy(), starts


def _parts(matrix: Any) -> list[Array]:
    types = matrix.dtype, np.int32, np.int32
    parts = zip((matrix.data, matrix.indices, matrix.indptr), types, strict=True)
    return [np.require(part, dtype, ["C", "A"]) for part, dtype in parts]
