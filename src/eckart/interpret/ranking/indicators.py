"""Indicators negated or folded, so that more is always better."""

from collections.abc import Mapping
from numbers import Real
from typing import Annotated, Any, ClassVar, Self

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.messages import argument
from eckart.names import find_columns
from eckart.schema import booleans, record
from eckart.sources.block import Block
from eckart.sources.tables import Rows
from eckart.steps.step import Step
from eckart.system.threads import map_ranges


def finite_or_nan(array: Array) -> bool:
    return array.dtype.kind in "fi" and not np.isinf(array).any()


@record
class Directions(Step):
    """For each column: whether less is better, and its ideal value or NaN."""

    kind: ClassVar[str] = "directions"
    name: ClassVar[str] = "of costs and ideal values"
    acts_on: ClassVar[str] = "column"

    cost: Annotated[Array, "p", booleans]
    ideal: Annotated[Array, "p", finite_or_nan]

    @classmethod
    def of(cls, table: Rows, cost: Any, ideal: Mapping[Any, float]) -> Self:
        if not hasattr(ideal, "keys"):
            raise ValueError(
                f'{argument("ideal")} cannot be {ideal!r}: give a value by column, as {{"pH": 7}}'
            )
        names = table.names
        is_cost, ideals = np.zeros(len(names), bool), np.full(len(names), np.nan)

        def positions(wanted: Any, purpose: str) -> list[int]:
            found = find_columns(wanted, table.headings, purpose)
            if absent := [name for name in found if name not in names]:
                raise ValueError(
                    f"{argument(purpose)} names the column {absent[0]!r}, which is not among the "
                    "indicators: it must hold numbers, and not be left out"
                )
            return [names.index(name) for name in found]

        is_cost[positions(cost, "cost")] = True
        for wanted, value in dict(ideal).items():
            (j,) = positions([wanted], "ideal")
            if not (isinstance(value, Real) and np.isfinite(float(value))):
                raise ValueError(f"the ideal of {names[j]!r} cannot be {value!r}: give a number")
            if is_cost[j]:
                raise ValueError(f"{names[j]!r} is a cost and has an ideal value: choose one")
            ideals[j] = value
        return cls(cost=is_cost, ideal=ideals)

    def apply(self, block: Block) -> Block:
        """A copy in float64 in which costs are negated, and x with the ideal t is -|x - t|."""
        values, signs = block.to_numpy(), np.where(self.cost, -1.0, 1.0)
        result = np.empty_like(values, FLOAT64)
        map_ranges(lambda rows: np.multiply(values[rows], signs, out=result[rows]), *values.shape)
        for j in np.flatnonzero(~np.isnan(self.ideal)):
            result[:, j] = -np.abs(result[:, j] - self.ideal[j])
        return block.with_values(result, block.columns)

    def undo(self, rows: Array) -> Array:
        if not np.isnan(self.ideal).all():
            raise ValueError("a distance from an ideal value does not say on which side a row lies")
        return np.where(self.cost, -rows, rows)
