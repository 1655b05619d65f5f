"""Each column's mean and variance over its observed cells, for the steps that learn from them."""

from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.names import column_names
from eckart.sources.block import Block
from eckart.sources.errors import MissingCellError
from eckart.steps.step import FittedRows


@dataclass(frozen=True)
class ColumnSpread:
    """(p,) each: the weight of a column's observed cells, their mean, and their centred squares."""

    weight: Array
    mean: Array
    squares: Array

    @classmethod
    def of_all(cls, rows: FittedRows) -> "ColumnSpread":
        """In one pass. Every column must have an observed cell."""
        return rows.reduce(cls.of).observed(rows)

    def observed(self, rows: FittedRows) -> "ColumnSpread":
        if not self.weight.all():
            name = column_names(rows.columns, rows.n_columns)[self.weight.argmin()]
            raise ValueError(f"column {name!r} has no observed value: leave it out")
        return self

    @classmethod
    def of(cls, block: Block) -> "ColumnSpread":
        try:
            spread = block.spread()
        except MissingCellError:
            return reduce(add, map(cls._with_gaps, block.parts(block.n_columns)))
        mean, units = spread.origin + spread.offset, spread.units
        return cls(np.full(block.n_columns, spread.weight), mean * units, spread.squares * units**2)

    @classmethod
    def _with_gaps(cls, block: Block) -> "ColumnSpread":
        rows = np.asarray(block.to_numpy(), FLOAT64)
        weights = np.ones(len(rows)) if block.weights is None else block.weights
        # Measured from one of its own cells, a constant column has exactly no variance.
        origin, weight = np.nan_to_num(np.fmax.reduce(rows)), weights @ ~np.isnan(rows)
        offset = weights @ np.nan_to_num(rows - origin) / np.where(weight > 0, weight, 1)
        return cls(weight, origin + offset, weights @ np.nan_to_num(rows - origin - offset) ** 2)

    def __add__(self, other: "ColumnSpread") -> "ColumnSpread":
        weight, shift = self.weight + other.weight, other.mean - self.mean
        share = other.weight / np.where(weight > 0, weight, 1)
        squares = self.squares + other.squares + shift * shift * self.weight * share
        return ColumnSpread(weight, self.mean + shift * share, squares)

    @property
    def variance(self) -> Array:
        """With the divisor n - 1, unless the weights are too light for it."""
        return self.squares / np.where(
            self.weight > 1, self.weight - 1, np.maximum(self.weight, 1e-300)
        )
