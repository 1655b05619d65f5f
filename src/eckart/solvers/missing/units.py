"""The standard units in which EM works, from the observed cells alone."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import EPS64, Array
from eckart.names import Names
from eckart.numerics.rounding import Rounding
from eckart.scatter import Moments, Spread
from eckart.solvers.missing.em_step import Sums
from eckart.solvers.missing.incomplete import FirstPass, WeightedRows
from eckart.solvers.missing.posterior import MaskedRows, zeroed


class ColumnUnits(NamedTuple):
    """The map from the data to the columns that vary. A constant column has the unit 0."""

    origin: Array
    unit: Array

    @property
    def live(self) -> Array:
        return np.flatnonzero(self.unit)

    def standardised(self, values: Array) -> Array:
        live = slice(None) if self.unit.all() else self.live
        shifted = values[:, live] - self.origin[live]
        return np.divide(shifted, self.unit[live], out=shifted)

    def masked(self, rows: WeightedRows) -> MaskedRows:
        return MaskedRows.from_nan(self.standardised(rows.values), rows.weights)

    def padded(self, standardised: Array) -> Array:
        """With zeros for the constant columns."""
        if self.unit.all():
            return standardised
        whole = np.zeros((*standardised.shape[:-1], len(self.unit)))
        whole[..., self.live] = standardised
        return whole

    def filled(self, values: Array, standardised: Array) -> Array:
        """The values, with those of `standardised` in place of NaN."""
        restored = self.padded(standardised) * self.unit
        restored += self.origin
        np.putmask(restored, ~np.isnan(values), values)
        return restored

    def moments(self, sums: Sums, n_rows: int) -> Moments:
        """The summary of the data, from sums in these units."""
        exponents = np.frexp(np.maximum(np.abs(self.origin), self.unit))[1] - 1
        safe = np.where(abs(exponents) > 200, np.ldexp(1.0, exponents), 1.0)
        ratio, origin = self.unit / safe, self.origin / safe
        unit = None if (safe == 1).all() else safe
        products = self.padded(self.padded(sums.products).T) * ratio * ratio[:, None]
        offset = self.padded(sums.sums) * ratio / sums.weight
        gram = products - sums.weight * np.outer(offset, offset)
        spread = Spread(n_rows, sums.weight, origin, offset, np.maximum(gram.diagonal(), 0), unit)
        rounding = Rounding.of_sums(products.diagonal().copy(), n_rows, EPS64 / 2)
        return Moments(spread, gram, rounding, method="float64")

    def sums(self, moments: Moments) -> Sums:
        spread, live = moments.spread, self.live
        ratio = spread.units[live] / self.unit[live]
        mean = self.standardised(spread.origin[None] * spread.units)[0]
        mean += spread.offset[live] * ratio
        scatter = moments.scatter[np.ix_(live, live)] * ratio * ratio[:, None]
        weight = spread.weight
        return Sums(weight, weight * mean, scatter + weight * np.outer(mean, mean))


def observed_units(
    found: FirstPass, visit: Callable[[Callable[[WeightedRows], Any]], Any], columns: Names | None
) -> ColumnUnits:
    """Each column's observed mean and deviation.

    `visit` sums a function over the rows that the first pass set aside.
    """
    low, high, complete = found.low, found.high, found.complete
    if complete is not None:
        std = replace(complete, ddof=0).std
        low, high = np.fmin(low, complete.mean - std), np.fmax(high, complete.mean + std)
    for j in np.flatnonzero(np.isnan(low))[:1].tolist():
        name = j if columns is None else columns[j]
        raise ValueError(f"every cell of column {name!r} is missing: leave the column out")
    # In units of its range, no column's squares overflow or lose their digits to its mean.
    rough = ColumnUnits(low / 2 + high / 2, high / 2 - low / 2)
    totals = visit(partial(_observed_totals, rough))
    if complete is not None:
        known = rough.sums(complete)
        totals += [np.full(len(known.sums), known.weight), known.sums, known.products.diagonal()]
    mean, square = totals[1:] / totals[0]
    deviation = np.sqrt(np.maximum(square - mean**2, EPS64))
    return ColumnUnits(
        rough.origin + rough.padded(mean) * rough.unit, rough.padded(deviation) * rough.unit
    )


def _observed_totals(units: ColumnUnits, rows: WeightedRows) -> Array:
    values = units.standardised(rows.values)
    missing = np.isnan(values)
    sums = rows.weights @ zeroed(values)
    squares = rows.weights @ np.square(values, out=values)
    return np.array([rows.weights @ np.subtract(1.0, missing, out=values), sums, squares])
