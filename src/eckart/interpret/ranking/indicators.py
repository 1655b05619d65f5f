"""Indicators turned so that more is always better, and standardised."""

from collections.abc import Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.interpret.fitting import RUN_VALUES
from eckart.names import find_columns
from eckart.results.model import Model
from eckart.sources.tables import Rows
from eckart.system.threads import map_blocks, map_ranges


class Directions(NamedTuple):
    """For each column: whether less is better, and its ideal value or NaN."""

    cost: Array
    ideal: Array

    @classmethod
    def of(cls, table: Rows, cost: Any, ideal: Mapping[Any, float]) -> "Directions":
        if not hasattr(ideal, "keys"):
            raise ValueError(f'ideal cannot be {ideal!r}: give a value by column, as {{"pH": 7}}')
        names = table.names
        directions = cls(np.zeros(len(names), bool), np.full(len(names), np.nan))

        def position(wanted: Any, purpose: str) -> int:
            if wanted not in names:
                raise ValueError(
                    f"{purpose} names the column {wanted!r}, which is not among the indicators: "
                    "it must hold numbers, and not be left out"
                )
            return names.index(wanted)

        for name in find_columns(cost, table.headings, "cost"):
            directions.cost[position(name, "cost")] = True
        for wanted, value in dict(ideal).items():
            (name,) = find_columns([wanted], table.headings, "ideal")
            if not (isinstance(value, Real) and np.isfinite(float(value))):
                raise ValueError(f"the ideal value of {name!r} cannot be {value!r}: give a number")
            if directions.cost[position(name, "ideal")]:
                raise ValueError(
                    f"{name!r} is a cost and has an ideal value: choose one of the two"
                )
            directions.ideal[position(name, "ideal")] = value
        return directions

    def apply(self, values: Array) -> Array:
        """A copy in which costs are negated, and x with the ideal t is -|x - t|."""
        turned, flips = np.empty_like(values), np.where(self.cost, -1.0, 1.0)
        map_ranges(lambda rows: np.multiply(values[rows], flips, out=turned[rows]), *values.shape)
        for j in np.flatnonzero(~np.isnan(self.ideal)):
            turned[:, j] = -np.abs(values[:, j] - self.ideal[j])
        return turned


def standardised_rows(values: Array, spectrum: Model, fill: bool) -> Array:
    """Standardise an array in place, and with `fill` estimate its missing cells."""
    if fill:
        holes = np.isnan(values)
        partial = holes.any(axis=1) & ~holes.all(axis=1)
        if partial.any():
            values[partial] = spectrum.fill(values[partial])

    def work(rows: slice) -> None:
        values[rows] -= spectrum.mean
        values[rows] /= spectrum.scale

    map_blocks(work, len(values), max(RUN_VALUES // values.shape[1], 1024))
    return values
