"""The contract of a step, and the learning and applying of several in order."""

from collections.abc import Sequence
from typing import ClassVar, Self, TypeAlias

from eckart.arrays import Array
from eckart.schema import Saved
from eckart.sources.block import Block
from eckart.sources.source import Source
from eckart.steps.expression import Expression


class Step(Saved):
    """A map from each row to a new row. It is a `@record`, and is saved with the model.

    Attributes:
        name: what messages call it.
    """

    name: ClassVar[str]

    def learnt(self, source: Source) -> Self:
        """The step with whatever it needs from the fitted rows, found by `source.reduce`."""
        return self

    def apply(self, block: Block) -> Block:
        """The new rows, made with `block.with_values`. The block may have no rows."""
        raise NotImplementedError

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


def learn(steps: Sequence[Step], source: Source) -> tuple[Steps, Source]:
    """Each step, learnt from the rows as the steps before it leave them; and the final rows."""
    learnt = []
    for step in steps:
        learnt.append(step.learnt(source))
        source = source.mapped(learnt[-1].apply)
    return tuple(learnt), source
