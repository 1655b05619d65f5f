"""The stored numbers of a block, so that a step is written once for dense and for sparse rows."""

from typing import Any, NoReturn

import numpy as np

from eckart.arrays import Array
from eckart.sources.block import Block
from eckart.sources.errors import WHOLE_ROW, BadCellError


def is_sparse(block: Block) -> bool:
    return hasattr(block.values, "tocsr")


def is_low_rank_sum(block: Block) -> bool:
    """Whether it is a `LowRankSum`, whose module would load SciPy for dense rows too."""
    return hasattr(block.values, "mixing")


def stored_matrix(block: Block) -> Any:
    """The sparse matrix that a block holds, or None."""
    if is_low_rank_sum(block):
        return block.values.stored
    return block.values if is_sparse(block) else None


def dense_rows(block: Block) -> Array:
    """(n, p) floats, row by row. They may be the block's own, so they must not be changed."""
    return np.ascontiguousarray(block.to_numpy(), block.dtype)


def entries(block: Block) -> Array:
    """The stored entries of a sparse block, and the `dense_rows` of any other."""
    return block.values.data if is_sparse(block) else dense_rows(block)


def with_entries(block: Block, values: Array) -> Block:
    """The block with other `entries`. A sparse one shares its indices with the old."""
    if is_sparse(block):
        matrix = block.values
        values = csr_view(values, matrix.indices, matrix.indptr, block.n_columns)
    return block.with_values(values, block.columns)


def csr_view(data: Array, indices: Array, starts: Array, width: int) -> Any:
    """A CSR array on this very memory. SciPy's constructor would copy a part of a larger array."""
    from scipy.sparse import csr_array

    matrix = csr_array((len(starts) - 1, width), dtype=data.dtype)
    matrix.data, matrix.indices = data, indices
    matrix.indptr = starts.astype(indices.dtype, copy=False)
    return matrix


def at_entries(block: Block, by_row: Array) -> Array:
    """A number for each row, laid out like the `entries`."""
    return np.repeat(by_row, np.diff(block.values.indptr)) if is_sparse(block) else by_row[:, None]


def row_sums(block: Block, values: Array) -> Array:
    """Each row's sum of `values`, which are laid out like the `entries`, without missing cells."""
    if not is_sparse(block):
        sums = np.einsum("ij->i", values) if values.shape[1] < 256 else values.sum(axis=1)
    else:
        starts = block.values.indptr
        filled = np.flatnonzero(np.diff(starts))
        sums = np.zeros(block.n_rows, values.dtype)
        sums[filled] = np.add.reduceat(values[: starts[-1]], starts[filled])
    if np.isnan(sums).any() and (gaps := np.isnan(values)).any():
        return row_sums(block, np.where(gaps, 0, values))
    return sums


def refuse_cell(block: Block, is_bad: Array, why: str, advice: str) -> NoReturn:
    """Raise an error for the first of the `entries` that is bad. `why` follows its value."""
    entry = int(is_bad.argmax())
    if is_sparse(block):
        row = int(np.searchsorted(block.values.indptr, entry, "right")) - 1
        column = int(block.values.indices[entry])
    else:
        row, column = divmod(entry, block.n_columns)
    error = BadCellError(row, column, block.columns, advice)
    error.problem = f"{entries(block).flat[entry]:g}, {why},"
    raise error


def refuse_rows(is_bad: Array, problem: str, advice: str) -> None:
    """Raise an error for the first bad row, if there is one."""
    if is_bad.any():
        error = BadCellError(int(is_bad.argmax()), WHOLE_ROW, None, advice)
        error.problem = problem
        raise error
