"""The steps that put each cell through a function."""

from typing import ClassVar

import numpy as np

from eckart.arrays import Array
from eckart.schema import record
from eckart.sources.block import Block
from eckart.steps.entries import dense_rows, entries, refuse_cell, with_entries
from eckart.steps.expression import Expression
from eckart.steps.step import Step


def logarithms(block: Block, step: str) -> Array:
    """(n, p) the logarithm of each cell."""
    rows = dense_rows(block)
    if _least(rows) <= 0:
        refuse_cell(
            block.with_values(rows, block.columns),
            rows <= 0,
            f"whose logarithm the step {step} cannot take",
            "use log1p for counts, or put a small positive number or a missing cell in its place",
        )
    return np.log(rows)


def _least(values: Array) -> float:
    least = values.min(initial=np.inf)
    return np.fmin.reduce(values, axis=None) if np.isnan(least) else least


@record
class Log(Step):
    kind: ClassVar[str] = "log"
    name: ClassVar[str] = "log"
    acts_on: ClassVar[str] = "cell"

    def apply(self, block: Block) -> Block:
        return block.with_values(logarithms(block, self.name), block.columns)

    def undo(self, rows: Array) -> Array:
        return np.exp(rows)

    def served(self, rows: Expression) -> Expression:
        return rows.log()


@record
class Log1p(Step):
    kind: ClassVar[str] = "log1p"
    name: ClassVar[str] = "log1p"
    acts_on: ClassVar[str] = "cell"

    def apply(self, block: Block) -> Block:
        values = entries(block)
        if _least(values) <= -1:
            why = "and the step log1p takes only numbers above -1"
            refuse_cell(block, values <= -1, why, "give it counts that are not yet centred")
        return with_entries(block, np.log1p(values))

    def undo(self, rows: Array) -> Array:
        return np.expm1(rows)

    def served(self, rows: Expression) -> Expression:
        return (rows + 1).log()


@record
class Sqrt(Step):
    kind: ClassVar[str] = "sqrt"
    name: ClassVar[str] = "sqrt"
    acts_on: ClassVar[str] = "cell"

    def apply(self, block: Block) -> Block:
        values = entries(block)
        if _least(values) < 0:
            why = "which is negative, so that the step sqrt cannot take it"
            refuse_cell(block, values < 0, why, "put 0 or a missing cell in its place")
        return with_entries(block, np.sqrt(values))

    def undo(self, rows: Array) -> Array:
        # A few components may give a root below zero. The nearest that there can be is zero.
        return np.square(np.maximum(rows, 0))

    def served(self, rows: Expression) -> Expression:
        return rows.sqrt()
