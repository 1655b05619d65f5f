"""Steps applied to a block, a few rows at a time.

Each part goes through all the steps while it is in the cache, and the parts are shared among
threads. So no step's result is ever held whole, and a sparse block is never made dense at once.
"""

from collections.abc import Callable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property, reduce
from itertools import pairwise
from operator import add
from typing import Any

import numpy as np

from eckart.arrays import Array, slices
from eckart.sources.block import PART_VALUES, Block, gaps_in
from eckart.sources.errors import BadCellError, MissingCellError, located
from eckart.sources.source import T
from eckart.steps.entries import (
    at_entries,
    csr_view,
    entries,
    is_low_rank_sum,
    is_sparse,
    stored_matrix,
    with_entries,
)
from eckart.steps.rows import RowDivision, divided
from eckart.steps.selection import Keep
from eckart.steps.step import Steps
from eckart.system.memory import require_memory
from eckart.system.threads import map_ranges, map_threads, stop_if_abandoned

# The values in a part of dense rows, and the entries in one of sparse rows, which has more to do
# for each of its columns.
DENSE_PART, SPARSE_PART = 2**17, 2**20
# However long they are, a part has this many dense rows, so that products with it are efficient.
LEAST_ROWS = 16


@dataclass(frozen=True)
class Chain:
    """Learnt steps, with what is done about missing cells.

    Attributes:
        missing: "refuse" them; "fit", which leaves them missing; or "drop", which makes all of
            an incomplete row missing.
        is_fitting: with "drop", leave such a row out instead.
    """

    steps: Steps
    missing: str
    is_fitting: bool = False

    def applied(self, block: Block) -> Block:
        """All the new rows as one block."""
        runs = self.runs(block)
        if len(runs) == 1:
            return self._part(block, runs[0])
        if self.is_fitting and self.missing == "drop" and (gaps := self.incomplete(block)).any():
            # The errors are looked for first, since they count the rows that are dropped too.
            self.map(block, lambda part: None)
            return self.applied(block.take(np.flatnonzero(~gaps)))
        first = self._part(block, runs[0])
        if stored_matrix(first) is None:
            values = self._filled_in(block, runs, first)
        elif is_sparse(first) and is_sparse(block) and _shares_pattern(first, block):
            values = self._with_same_pattern(block, runs, first)
        else:
            parts = [first, *map_threads(lambda rows: self._part(block, rows), runs[1:])]
            values = stacked_values(parts)
        return first.with_rows_of(block, values)

    def map(self, block: Block, work: Callable[[Block], T]) -> list[T]:
        """`work` on each part of the new rows."""
        runs = self.runs(block)
        if len(runs) == 1:
            return [self._worked(block, runs[0], work)]
        return map_threads(lambda rows: self._worked(block, rows, work), runs)

    def sum(self, block: Block, work: Callable[[Block], T]) -> T | None:
        """The sum of `work` over the parts that have rows; None if none has."""
        runs = self.runs(block)

        def results(share: slice) -> Iterator[Any]:
            for rows in runs[share]:
                stop_if_abandoned()
                yield self._worked(block, rows, lambda part: work(part) if part.n_rows else None)

        return total(map_ranges(lambda share: total(results(share)), len(runs), SPARSE_PART))

    def runs(self, block: Block, least_values: int = 0) -> list[slice]:
        """The rows of each part. A part of sparse rows is short if the steps make it dense."""
        n, p, matrix = block.n_rows, block.n_columns, stored_matrix(block)
        if n * p <= 2 * DENSE_PART:
            return [slice(0, n)]
        if matrix is None:
            return slices(0, n, max(max(DENSE_PART, least_values) // p, LEAST_ROWS))
        size = max(SPARSE_PART, least_values)
        cuts = np.searchsorted(matrix.indptr, np.arange(size, matrix.indptr[-1], size))
        if width := self._dense_width(block):
            cuts = np.append(cuts, np.arange(0, n, max(max(PART_VALUES // 4, size) // width, 1)))
        return [slice(*ends) for ends in pairwise(np.unique([0, *cuts, n]).tolist())]

    def pieces(self, block: Block, values: int) -> Iterator[Block]:
        """The new rows in blocks of about so many values."""
        for rows in self.runs(block, values):
            with located(rows.start), _naming_cells(block, rows):
                piece = self.applied(_view(block, rows))
            yield piece

    @staticmethod
    def incomplete(block: Block) -> Array:
        """Whether each row lacks a cell or a covariate."""
        return np.logical_or.reduce([block.incomplete(), *map(gaps_in, block.covariates.values())])

    def _dense_width(self, block: Block) -> int:
        """The most columns that a sparse block has while it is dense; 0 if it never is."""
        block, widths = block.take(slice(0, 0)), [0]
        for step in self._in_order:
            width, block = block.n_columns, step.apply(block)
            if stored_matrix(block) is None:
                widths.append(width)
        return max(widths)

    @cached_property
    def _in_order(self) -> Steps:
        """Columns are chosen before a function of each cell, which then has fewer to work on."""
        steps = list(self.steps)
        for position in range(1, len(steps)):
            while position and isinstance(steps[position], Keep):
                if steps[position - 1].acts_on != "cell":
                    break
                steps[position - 1], steps[position] = steps[position], steps[position - 1]
                position -= 1
        return tuple(steps)

    def _part(self, block: Block, rows: slice) -> Block:
        return self._worked(block, rows, lambda part: part)

    def _worked(self, block: Block, rows: slice, work: Callable[[Block], T]) -> T:
        with located(rows.start), _naming_cells(block, rows):
            part = _view(block, rows)
            if _is_finite(part):
                return work(self._through(part))
            part.check_cells(allow_missing=self.missing != "refuse")
            if self.missing == "refuse":
                _refuse_gaps_in_covariates(part)
            if self.missing != "drop":
                return work(self._through(part))
            if not self.is_fitting:
                blanks = np.where(self.incomplete(part), np.nan, 1).astype(part.dtype)
                blanked = with_entries(part, entries(part) * at_entries(part, blanks))
                return work(self._through(blanked))
            complete = np.flatnonzero(~self.incomplete(part))
            try:
                return work(self._through(part.take(complete)))
            except BadCellError as error:
                raise error.moved(complete[error.row] - error.row) from None

    def _through(self, block: Block) -> Block:
        steps = list(self._in_order)
        while steps:
            step = steps.pop(0)
            if isinstance(step, RowDivision) and steps and isinstance(steps[0], Keep):
                # All the columns count in the divisor, but only those that are kept are divided.
                block = divided(steps.pop(0).apply(block), step.divisors(block))
            else:
                block = step.apply(block)
        return block

    def _filled_in(self, block: Block, runs: list[slice], first: Block) -> Array:
        size = block.n_rows * first.n_columns * first.dtype.itemsize
        require_memory(size, "holding the rows after their steps", "use fewer rows or columns")
        values = np.empty((block.n_rows, first.n_columns), first.dtype)

        def fill(rows: slice) -> None:
            values[rows] = (first if rows is runs[0] else self._part(block, rows)).values

        map_threads(fill, runs)
        return values

    def _with_same_pattern(self, block: Block, runs: list[slice], first: Block) -> Any:
        matrix, starts = block.values, block.values.indptr
        data = np.empty(starts[-1], first.dtype)

        def fill(rows: slice) -> None:
            part = first if rows is runs[0] else self._part(block, rows)
            data[starts[rows.start] : starts[rows.stop]] = part.values.data

        map_threads(fill, runs)
        return csr_view(data, matrix.indices, starts, block.n_columns)


def _refuse_gaps_in_covariates(block: Block) -> None:
    for name, cells in block.covariates.items():
        for row in np.flatnonzero(gaps_in(cells))[:1].tolist():
            raise MissingCellError(row, 0, (name,))


def total(results: Any) -> Any:
    """The sum of those that are not None; None if all are."""
    present = (result for result in results if result is not None)
    first = next(present, None)
    return None if first is None else reduce(add, present, first)


def stacked_values(blocks: list[Block]) -> Any:
    """The values of blocks, one below another. They are dense unless all are sparse alike."""
    values = [block.values for block in blocks]
    if stored_matrix(blocks[0]) is None or len(set(map(type, values))) > 1:
        return np.concatenate([block.to_numpy() for block in blocks])
    if is_low_rank_sum(blocks[0]):
        return values[0].stacked(values)
    from scipy.sparse import vstack

    return vstack(values, "csr")


def _shares_pattern(part: Block, whole: Block) -> bool:
    return np.may_share_memory(part.values.indices, whole.values.indices)


def _view(block: Block, rows: slice) -> Block:
    """Some of the rows, on the block's own memory."""
    if rows == slice(0, block.n_rows):
        return block
    if not is_sparse(block):
        return block.take(rows)
    matrix = block.values
    starts = matrix.indptr[rows.start : rows.stop + 1]
    own = slice(starts[0], starts[-1])
    values = csr_view(matrix.data[own], matrix.indices[own], starts - starts[0], block.n_columns)
    return block.take(rows, values)


def _is_finite(block: Block) -> bool:
    if any(gaps_in(cells).any() for cells in block.covariates.values()):
        return False
    matrix = stored_matrix(block)
    values = block.to_numpy() if matrix is None else matrix.data
    return values.dtype.kind != "f" or bool(np.isfinite(values).all())


def _naming_cells(block: Block, rows: slice) -> Any:
    """An error in a file's rows is told as its owner would look for it."""
    if (file := getattr(block, "file", None)) is None:
        return nullcontext()
    from eckart.sources.file_rows import naming_cells

    return naming_cells(file, block.labels and block.labels[rows])
