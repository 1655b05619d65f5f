"""The indices of a sparse matrix, which SciPy's loops and our kernels follow without checking."""

from typing import Any

from scipy import sparse

from eckart.arrays import Array
from eckart.numerics.sparse_products import surveyed


def checked_sparse(matrix: Any) -> Any:
    """A new sparse array on the same memory, once every index is known to lie inside it.

    Being new, it does not take its indices for sorted after they were edited in place.
    """
    try:
        if matrix.format == "coo":
            return sparse.coo_array((matrix.data, matrix.coords), matrix.shape)
        if matrix.format not in ("csr", "csc", "bsr"):
            return checked_sparse(matrix.tocoo())
        check_starts(matrix.indptr)
        kind = getattr(sparse, f"{matrix.format}_array")
        fresh = kind((matrix.data, matrix.indices, matrix.indptr), matrix.shape)
        survey = surveyed(fresh) if fresh.format == "csr" else None
        if survey is None or survey[0] < 0 or survey[1] >= fresh.shape[1]:
            fresh.check_format(full_check=True)
        elif survey[2]:
            fresh.has_canonical_format = True
    except ValueError as error:
        raise ValueError(
            f"the sparse matrix is damaged ({error}): build or save it again"
        ) from None
    return fresh


def canonical_csr(matrix: Any, dtype: Any) -> Any:
    """A checked CSR array without repeated entries, on the same memory if that needs no change."""
    # Widened first, since repeated entries of a small integer type would wrap round.
    matrix = checked_sparse(matrix).astype(dtype, copy=False).tocsr()
    if not matrix.has_canonical_format:
        matrix = matrix.copy()
        matrix.sum_duplicates()
    return matrix


def check_starts(starts: Array) -> None:
    if (starts[1:] < starts[:-1]).any():
        raise ValueError("indptr must never decrease")
