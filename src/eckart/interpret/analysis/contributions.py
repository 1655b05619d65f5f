"""How well the components show each row and variable, and how much each gives to them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, Array
from eckart.interpret.fitting import ratio
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.system.threads import map_blocks


@dataclass(frozen=True, eq=False)
class Points:
    """m rows or variables, as the k components see them.

    Attributes:
        coordinates: (m, k) scores of rows, or loadings of variables; NaN for a dropped row.
        distance: (m,) from the centre in all the dimensions, kept or not.
        weights: (m,) each one's weight in the fit; None where all are 1.
    """

    coordinates: Array
    distance: Array
    weights: Array | None = None

    @cached_property
    def cosines(self) -> Array:
        """(m, k) for variables, these are their correlations with the components."""
        return frozen(ratio(self.coordinates, self.distance[:, None]))

    @cached_property
    def cos2(self) -> Array:
        """(m, k) the share of each one's squared distance that lies along each component."""
        cosines = ratio(self.coordinates, self.distance[:, None])
        return frozen(np.square(cosines, out=cosines))

    @cached_property
    def contribution(self) -> Array:
        """(m, k) each one's part of each component's variance, in per cent."""
        parts = np.square(self.coordinates)
        if self.weights is not None:
            parts *= self.weights[:, None]
            parts[self.weights == 0] = 0
        parts *= ratio(100, np.ones(len(parts)) @ parts)
        return frozen(parts)


def row_points(block: Dense, model: Model, weights: Array | None) -> Points:
    """The rows' scores, and their distances from the centre in all the dimensions."""
    projection = model.projection
    # Along a component without variance, a score is nothing but rounding.
    axes = np.ascontiguousarray(np.where(model.deviations > 0, model.components.T, 0))
    scores, squares = np.empty((block.n_rows, model.k)), np.empty(block.n_rows)

    def measure(run: slice) -> None:
        rows = projection.standardised(block.take(run))
        np.matmul(rows, axes, out=scores[run])
        np.vecdot(rows, rows, out=squares[run])

    map_blocks(measure, block.n_rows, max(CORE_CACHE_VALUES // block.n_columns, 128))
    return Points(frozen(scores), frozen(np.sqrt(squares, out=squares)), weights)


def variable_points(model: Model) -> Points:
    loadings = np.where(model.std[:, None] > 0, model.loadings, 0)
    return Points(frozen(loadings), frozen(model.std / model.scale))


def frozen(array: Array) -> Array:
    array.setflags(write=False)
    return array
