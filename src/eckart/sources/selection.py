"""Which rows of a table take part in a fit, given their weights and their missing cells."""

from dataclasses import dataclass

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_missing
from eckart.messages import argument
from eckart.names import column_names
from eckart.sources.dense import Dense
from eckart.sources.errors import MissingCellError


@dataclass(frozen=True, eq=False)
class Selection:
    """Which of the n rows take part.

    Attributes:
        weights: (n,) each row's weight in the fit: 0 if it is supplementary or dropped. None
            where all are 1.
        incomplete: the positions of the rows with missing cells.
        missing_cells: (p,) how many cells each column lacks, in the rows that are not `empty`.
        empty: the positions of the rows that missing="fit" leaves out, for having no cell at all.
    """

    n_rows: int
    weights: Array | None
    incomplete: Array
    missing_cells: Array
    missing: str
    empty: Array

    @property
    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def active(self) -> Array:
        """(n,) whether each row was fitted."""
        return self.row_weights > 0

    @property
    def n_missing(self) -> int:
        return int(self.missing_cells.sum())

    @property
    def n_dropped(self) -> int:
        return len(self.incomplete) if self.missing == "drop" else 0

    def of(self, block: Dense) -> Dense:
        """The rows of a block that are fitted, with their weights."""
        if self.weights is None:
            return block
        if np.isin(self.weights, (0, 1)).all():
            return block.take(np.flatnonzero(self.weights))
        return block.weighted(self.weights)


def select_rows(block: Dense, weights: Array | None, missing: str, advice: str = "") -> Selection:
    """Check a block's cells, and leave out the rows that `missing` drops.

    A method that lacks some choices of `missing` gives its own `advice` on a refused cell.
    """
    check_missing(missing)
    if not block.n_columns:
        raise ValueError("no column of numbers is left to analyse: the table needs at least one")
    # The fit may see only some of the rows, and would count a bad cell's place among those.
    block.check_cells(allow_missing=missing != "refuse" or bool(advice))
    if missing == "refuse" and advice:
        for row in np.flatnonzero(block.incomplete())[:1].tolist():
            column = int(np.isnan(block.values[row]).argmax())
            raise MissingCellError(row, column, block.columns, advice)
    incomplete = np.empty(0, int) if missing == "refuse" else np.flatnonzero(block.incomplete())
    gaps, empty = np.isnan(block.values[incomplete]), incomplete[:0]
    if missing == "fit" and (is_empty := gaps.all(axis=1)).any():
        # Such a row would be filled with the mean, and shrink every variance.
        gaps, empty = gaps[~is_empty], incomplete[is_empty]
        weights = np.ones(block.n_rows) if weights is None else weights.copy()
        weights[empty] = 0
        if not weights.any():
            raise ValueError("no row has an observed value: check that these are the right columns")
    missing_cells = gaps.sum(axis=0)
    if missing == "drop" and incomplete.size:
        weights = np.ones(block.n_rows) if weights is None else weights.copy()
        weights[incomplete] = 0
        if not weights.any():
            worst = column_names(block.columns, block.n_columns)[missing_cells.argmax()]
            raise ValueError(
                f"every row has a missing cell, most often in {worst!r}: leave that column out, "
                f"or pass {argument('missing', 'fit')} to use every observed cell"
            )
    return Selection(block.n_rows, weights, incomplete, missing_cells, missing, empty)
