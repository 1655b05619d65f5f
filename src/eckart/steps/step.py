"""The contract of a step."""

from collections.abc import Callable
from typing import Any, ClassVar, Protocol, Self, TypeAlias

import numpy as np

from eckart.arrays import Array
from eckart.messages import Remark
from eckart.names import Names
from eckart.schema import Saved
from eckart.sources.block import Block
from eckart.sources.dense import Dense
from eckart.sources.source import T
from eckart.steps.expression import Expression


class FittedRows(Protocol):
    """The rows that a step learns from, as the steps before it leave them."""

    @property
    def n_columns(self) -> int: ...
    @property
    def columns(self) -> Names | None: ...

    def reduce(self, work: Callable[[Any], T]) -> T:
        """The sum of `work` over blocks of the rows, in one pass."""
        ...


class Step(Saved):
    """A map from each row to a new row. It is a `@record`, and is saved with the model.

    Attributes:
        name: what messages call it.
        acts_on: what each new cell is made from: its own "cell", its whole "row", or its own cell
            and what was learnt of its "column".
    """

    name: ClassVar[str]
    acts_on: ClassVar[str] = "row"

    def __repr__(self) -> str:
        """The step as it is typed."""
        return self.name

    @property
    def covariates(self) -> tuple[str, ...]:
        """The columns that it needs beside the rows: see `Block.covariates`."""
        return ()

    def learnt(self, rows: FittedRows) -> Self:
        """The step with whatever it needs from the fitted rows. What it knew before is lost."""
        return self

    def apply(self, block: Block) -> Block:
        """The new rows, made with `block.with_values`.

        The block may have no rows. It has no infinity, and a missing cell must stay missing.
        """
        raise NotImplementedError

    def remarks_before(self, later: "Steps") -> list[Remark]:
        """What is worth knowing of the learnt step, where these steps follow it."""
        return []

    def undo(self, rows: Array) -> Array:
        """The rows that `apply` would turn into these."""
        raise ValueError(f"the step {self.name} cannot be undone, so scores cannot become rows")

    def folded(self, matrix: Array, bias: Array) -> tuple[Array, Array]:
        """(M, b) such that `rows @ M + b` equals `apply(rows) @ matrix + bias`."""
        raise ValueError(
            f"the step {self.name} is not linear, so no matrix gives the scores: use transform"
        )

    def served(self, rows: Expression) -> Expression:
        """`apply` for ONNX and PyTorch. A linear step may leave it out: see `eckart.serving`."""
        raise NotImplementedError


Steps: TypeAlias = tuple[Step, ...]


def covariates_of(steps: Steps) -> tuple[str, ...]:
    return tuple(dict.fromkeys(name for step in steps for name in step.covariates))


def check_widths(steps: Steps, before: int, after: int) -> None:
    """Raise ValueError unless loaded steps lead from so many columns to so many."""
    block: Block = Dense(np.empty((0, before)))
    for step in steps:
        block = step.apply(block)
    if block.n_columns != after:
        raise ValueError("the steps do not give the fitted columns")


def described(steps: Steps) -> list[str]:
    """A summary's sentence on the steps, if there are any."""
    return [f"Steps: {', then '.join(map(str, steps))}."] if steps else []
