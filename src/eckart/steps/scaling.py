"""The step that standardises the columns, and cuts off their extremes."""

from dataclasses import field, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from eckart.arrays import Array
from eckart.schema import positive, record
from eckart.sources.block import Block
from eckart.steps.columns import ColumnSpread
from eckart.steps.entries import (
    csr_view,
    dense_rows,
    is_low_rank_sum,
    is_sparse,
)
from eckart.steps.expression import Expression
from eckart.steps.step import FittedRows, Step


@record
class Clip(Step):
    """Standard scores, cut off at ± `limit`. A constant column has the deviation 1."""

    kind: ClassVar[str] = "clip"
    name: ClassVar[str] = "clip"
    acts_on: ClassVar[str] = "column"

    limit: float
    mean: Annotated[Array, "p"] = field(default_factory=lambda: np.empty(0))
    std: Annotated[Array, "p", positive] = field(default_factory=lambda: np.empty(0))

    def __repr__(self) -> str:
        return f"clip:{self.limit:.15g}"

    def check_loaded(self) -> None:
        if not self.limit > 0:
            raise ValueError("the limit must be positive")

    def learnt(self, rows: FittedRows) -> Self:
        spread = ColumnSpread.of_all(rows)
        std = np.sqrt(spread.variance)
        return replace(self, mean=spread.mean, std=np.where(std > 0, std, 1.0))

    def apply(self, block: Block) -> Block:
        if is_sparse(block):
            return self._of_sparse(block)
        if is_low_rank_sum(block):
            return self._of_sum(block)
        scores = self._clipped(dense_rows(block), slice(None))
        return block.with_values(scores.astype(block.dtype, copy=False), block.columns)

    def served(self, rows: Expression) -> Expression:
        return ((rows - self.mean) / self.std).maximum(-self.limit).minimum(self.limit)

    def _clipped(self, values: Array, columns: Array | slice) -> Array:
        scores = values - self.mean[columns]
        scores /= self.std[columns]
        return np.clip(scores, -self.limit, self.limit, out=scores)

    def _of_sparse(self, block: Block) -> Block:
        """All the zeros of a column become one number, so the rest is sparse again."""
        from eckart.sources.low_rank import as_low_rank_sum

        matrix, zeros = block.values, np.zeros(block.n_columns)
        of_zero = self._clipped(zeros, slice(None)).astype(block.dtype)
        columns = matrix.indices.astype(np.intp)
        data = (self._clipped(matrix.data, columns) - of_zero[columns]).astype(block.dtype)
        stored = csr_view(data, matrix.indices, matrix.indptr, block.n_columns)
        return as_low_rank_sum(block.with_values(stored, block.columns)).plus(constant=of_zero)

    def _of_sum(self, block: Any) -> Block:
        """The standard scores, less what they have beyond the limit.

        That is sparse too: by Chebyshev's inequality, at most 1 / limit² of a column lies there.
        """
        from scipy import sparse

        scores = block.plus(constant=-self.mean).times(1 / self.std)
        excesses = []
        for part in scores.parts(block.n_columns) if block.n_rows else ():
            values = part.to_numpy()
            at = np.divmod(np.flatnonzero(np.abs(values) > self.limit), block.n_columns)
            excess = values[at] - np.copysign(self.limit, values[at])
            excesses.append(sparse.csr_array((-excess, at), values.shape, block.dtype))
        return scores.plus(entries=sparse.vstack(excesses)) if excesses else scores
