"""The steps that bring each row to a common size. A row with gaps is judged by its other cells."""

from collections.abc import Sequence
from dataclasses import field, replace
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from eckart.arrays import Array, epsilon
from eckart.messages import Remark
from eckart.schema import record
from eckart.sources.block import Block
from eckart.steps.cells import Log1p, logarithms
from eckart.steps.columns import ColumnSpread
from eckart.steps.entries import (
    at_entries,
    dense_rows,
    entries,
    is_sparse,
    refuse_rows,
    row_sums,
    with_entries,
)
from eckart.steps.expression import Expression
from eckart.steps.step import FittedRows, Step, Steps

# An exported model divides by at least this, so that an empty row stays empty in float32 too.
LEAST_DIVISOR = 1e-30
# Bulk sequencing has larger totals than this, and single cells have far smaller ones.
DEEP_TOTAL = 1e6
LEAVE_OUT = "leave the row out, or correct it"


class RowDivision(Step):
    """A step that divides each row by one number."""

    def divisors(self, block: Block) -> Array:
        """(n,) zero for an empty row, which stays as it is."""
        raise NotImplementedError

    def apply(self, block: Block) -> Block:
        return divided(block, self.divisors(block))


@record
class Total(RowDivision):
    """Each row to one sum: the `given` one, or else the `median` of the fitted rows' sums."""

    kind: ClassVar[str] = "total"
    name: ClassVar[str] = "total"

    given: float | None = None
    median: float = 1.0

    def __repr__(self) -> str:
        return self.name if self.given is None else f"total:{self.given:.15g}"

    @property
    def total(self) -> float:
        return self.given or self.median

    def remarks_before(self, later: Steps) -> list[Remark]:
        if self.given or self.median <= DEEP_TOTAL or not any(isinstance(s, Log1p) for s in later):
            return []
        template = (
            "The rows' median total is {total:,}, so the 1 that log1p adds is under a millionth of "
            "it, and the noise of the lowest counts may shape the components. Use total:10000 in "
            "place of total."
        )
        return [Remark("deep-counts", template, total=round(self.median))]

    def check_loaded(self) -> None:
        if not 0 < self.total < np.inf:
            raise ValueError("the total must be positive")

    def learnt(self, rows: FittedRows) -> Self:
        if self.given is not None:
            return self
        return self.of_sums(rows.reduce(lambda block: [(self._sums(block), block.weights)]))

    @classmethod
    def of_sums(cls, blocks: Sequence[tuple[Array, Any]]) -> Self:
        """From the sums of each block's rows, and their weights if they have any."""
        parts, weights = zip(*blocks, strict=True)
        sums = np.concatenate(parts, dtype=float)
        # Empty rows stay empty, so they have no say in the sum that the others are brought to.
        if not (filled := sums > 0).any():
            raise ValueError("every row is empty, so the step total has no sum to bring them to")
        if weights[0] is None:
            return cls(median=float(np.median(sums[filled])))
        return cls(median=_weighted_median(sums[filled], np.concatenate(weights)[filled]))

    def divisors(self, block: Block) -> Array:
        return self._sums(block) / self.total

    def served(self, rows: Expression) -> Expression:
        return rows / rows.row_sums().maximum(LEAST_DIVISOR) * self.total

    @staticmethod
    def _sums(block: Block) -> Array:
        values = entries(block)
        with np.errstate(over="ignore", invalid="ignore"):
            sums = row_sums(block, values)
        if not np.isfinite(sums).all():
            sums = row_sums(block, values.astype(float))
        if (sums <= 0).any():
            problem = "the step total needs a positive sum, and finds none"
            advice = "it is for counts and amounts, so use unit or snv where cells can be negative"
            refuse_rows((sums <= 0) & (row_sums(block, np.abs(values)) > 0), problem, advice)
        return sums


@record
class Unit(RowDivision):
    kind: ClassVar[str] = "unit"
    name: ClassVar[str] = "unit"

    def divisors(self, block: Block) -> Array:
        return _lengths(block, entries(block))

    def served(self, rows: Expression) -> Expression:
        return rows / (rows * rows).row_sums().maximum(LEAST_DIVISOR).sqrt()


@record
class CentredLogRatio(Step):
    kind: ClassVar[str] = "clr"
    name: ClassVar[str] = "clr"

    width: int = 1

    def learnt(self, rows: FittedRows) -> Self:
        return replace(self, width=_several_columns(rows, self.name))

    def apply(self, block: Block) -> Block:
        logs = logarithms(block, self.name)
        logs -= _row_means(logs)[0][:, None]
        return block.with_values(logs, block.columns)

    def served(self, rows: Expression) -> Expression:
        return _centred(rows.log(), self.width)


@record
class StandardNormalVariate(Step):
    kind: ClassVar[str] = "snv"
    name: ClassVar[str] = "snv"

    width: int = 2

    def learnt(self, rows: FittedRows) -> Self:
        return replace(self, width=_several_columns(rows, self.name))

    def apply(self, block: Block) -> Block:
        rows = dense_rows(block)
        means, counts = _row_means(rows)
        result = block.with_values(rows - means[:, None], block.columns)
        deviations = _lengths(result, result.values) / np.sqrt(np.maximum(counts - 1, 1))
        _divide(result.values, deviations, means, counts, "the step snv finds every cell the same")
        return result

    def served(self, rows: Expression) -> Expression:
        rows = _centred(rows, self.width)
        return rows / ((rows * rows).row_sums() / (self.width - 1)).sqrt()


@record
class ScatterCorrection(Step):
    """Multiplicative scatter correction, towards the `reference`: the mean of the fitted rows."""

    kind: ClassVar[str] = "msc"
    name: ClassVar[str] = "msc"

    reference: Annotated[Array, "p"] = field(default_factory=lambda: np.empty(0))

    def learnt(self, rows: FittedRows) -> Self:
        _several_columns(rows, self.name)
        reference = ColumnSpread.of_all(rows).mean
        if np.ptp(reference) <= 64 * epsilon(reference.dtype) * np.abs(reference).max():
            raise ValueError(
                "the mean row is flat, so the step msc has no shape to match: "
                "give it spectra that are not yet centred"
            )
        return replace(self, reference=reference)

    def apply(self, block: Block) -> Block:
        rows = dense_rows(block)
        means, counts = _row_means(rows)
        centred, level = rows - means[:, None], self.reference.mean()
        shape = (self.reference - level).astype(rows.dtype)
        if (counts == block.n_columns).all():
            levels, slopes = np.array([level]), centred @ shape / (shape @ shape)
        else:
            seen = np.where(np.isnan(rows), np.nan, shape)
            levels = _row_means(seen)[0]
            seen, levels = np.nan_to_num(seen - levels[:, None]), levels + level
            with np.errstate(invalid="ignore"):
                slopes = np.vecdot(np.nan_to_num(centred), seen) / np.vecdot(seen, seen)
        problem = "the step msc finds nothing of the mean row's shape"
        _divide(centred, slopes, means / shape.std(), counts, problem)
        centred += levels[:, None].astype(rows.dtype)
        return block.with_values(centred, block.columns)

    def served(self, rows: Expression) -> Expression:
        level = self.reference.mean()
        shape, rows = self.reference - level, _centred(rows, len(self.reference))
        return rows / (rows @ (shape / (shape @ shape))[:, None]) + level


def _several_columns(rows: FittedRows, step: str) -> int:
    if rows.n_columns < 2:
        raise ValueError(f"the step {step} compares a row's cells, so it needs two columns or more")
    return rows.n_columns


def _weighted_median(values: Array, weights: Array) -> float:
    """The median that rows would have if they were repeated as their weights say."""
    order = np.argsort(values)
    reached = np.cumsum(weights[order])
    middle = [np.searchsorted(reached, reached[-1] / 2, side) for side in ("left", "right")]
    return float(values[order[middle]].mean())


def divided(block: Block, divisors: Array) -> Block:
    """Each row over its own of the `divisors` of a `RowDivision`."""
    spread = at_entries(block, np.where(divisors > 0, divisors, 1))
    # Those of sparse rows are a new array as long as the entries, so no other is needed.
    quotients = np.divide(entries(block), spread, out=spread if is_sparse(block) else None)
    return with_entries(block, quotients.astype(block.dtype, copy=False))


def _row_means(rows: Array) -> tuple[Array, Array]:
    """The mean of each row's observed cells, and their number."""
    n, p = rows.shape
    means, counts = rows @ np.full(p, 1 / p, rows.dtype), np.full(n, p)
    if (incomplete := np.flatnonzero(np.isnan(means))).size:
        counts[incomplete] -= np.isnan(rows[incomplete]).sum(axis=1)
        means[incomplete] = np.nansum(rows[incomplete], axis=1) / np.maximum(counts[incomplete], 1)
    return means, counts


def _lengths(block: Block, values: Array) -> Array:
    """Each row's length, even where its square leaves the range of the `values`' type."""
    limits = np.finfo(values.dtype)
    with np.errstate(over="ignore"):
        squares = np.vecdot(values, values) if values.ndim == 2 else np.array(np.nan)
        if np.isnan(squares).any():
            squares = row_sums(block, values * values)
    lengths = np.sqrt(squares)
    if (extreme := ~((squares > limits.tiny / limits.eps) & (squares < limits.max))).any():
        sizes = row_sums(block, np.abs(values) / block.n_columns)
        shrunk = values / at_entries(block, np.where(sizes > 0, sizes, 1))
        lengths = np.where(extreme, sizes * np.sqrt(row_sums(block, shrunk * shrunk)), lengths)
    return lengths


def _divide(rows: Array, divisors: Array, sizes: Array, counts: Array, problem: str) -> None:
    """Divide the rows in place, unless a divisor is only the rounding of a number of its size.

    That is an error in a complete row. A row whose gaps leave too little becomes missing.
    """
    noise = 4 * rows.shape[1] ** 0.5 * epsilon(rows.dtype) * np.abs(sizes)
    is_lost = ~(np.abs(divisors) > noise)
    refuse_rows(is_lost & (counts == rows.shape[1]), problem, LEAVE_OUT)
    rows *= (1 / np.where(is_lost, np.nan, divisors)).astype(rows.dtype)[:, None]


def _centred(rows: Expression, width: int) -> Expression:
    return rows - rows.row_sums() / width
