"""Checks on the cells of a table of counts or of distances."""

from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.labels import naming
from eckart.messages import argument, at_row, quoted
from eckart.names import column_names
from eckart.sources.block import Block


class Counts(NamedTuple):
    """The `counts` in float64, dense or CSR; how many cells were missing, and in which rows."""

    counts: Any
    n_missing: int = 0
    incomplete: Array = np.empty(0, np.intp)


def checked_counts(block: Block, missing: str) -> Counts:
    """A missing cell becomes zero, and so does its whole row if `missing` is "drop"."""
    is_sparse = hasattr(block.values, "tocsr")
    given: Any = block.values if is_sparse else block.to_numpy()
    counts, cells = given.astype(FLOAT64, copy=False), given.data if is_sparse else given
    if cells.min(initial=0) >= 0 and (cells.dtype.kind != "f" or cells.max(initial=0) < np.inf):
        return Counts(counts)
    block.check_cells(allow_missing=True)
    refuse_negative(block, counts, "count")
    rows, columns = _where(counts, np.isnan)
    if missing == "refuse":
        raise ValueError(
            f"the count {cell_name(block, rows[0], columns[0])} is missing: pass "
            f"{argument('missing', 'zero')} if a blank means none, or "
            f"{argument('missing', 'drop')} to leave out its row"
        )
    counts, incomplete = counts.copy(), np.unique(rows)
    np.nan_to_num(counts.data if is_sparse else counts, copy=False)
    if missing == "drop":
        complete = np.ones(block.n_rows)
        complete[incomplete] = 0
        counts = scaled_rows(counts, complete)
    return Counts(counts, len(rows), incomplete)


def scaled_rows(counts: Any, factors: Array, *, overwrite: bool = False) -> Any:
    """A dense or CSR matrix with each row times its factor. Only a dense one is overwritten."""
    if isinstance(counts, np.ndarray):
        return np.multiply(counts, factors[:, None], out=counts if overwrite else None)
    data = counts.data * np.repeat(factors, np.diff(counts.indptr))
    return type(counts)((data, counts.indices, counts.indptr), shape=counts.shape)


def refuse_negative(block: Block, values: Any, noun: str) -> None:
    rows, columns = _where(values, lambda cells: cells < 0)
    if len(rows):
        raise ValueError(
            f"the {noun} {cell_name(block, rows[0], columns[0])} is "
            f"{values[rows[0], columns[0]]:g}, and a {noun} cannot be negative: correct it"
        )


def cell_name(block: Block, row: int, column: int) -> str:
    """Such as "in row 'war', column 'cep'"."""
    heading = quoted(column_names(block.columns, block.n_columns)[column])
    if (labels := naming(block.labels)) is None:
        return f"{at_row(int(row))} in column {heading}"
    return f"in row {quoted(labels[row : row + 1].texts[0])}, column {heading}"


def _where(values: Any, test: Any) -> tuple[Array, ...]:
    """The rows and the columns of the cells that pass a test, which zero must not."""
    if isinstance(values, np.ndarray):
        return np.nonzero(test(values))
    entries = np.flatnonzero(test(values.data))
    return np.searchsorted(values.indptr, entries, "right") - 1, values.indices[entries]
