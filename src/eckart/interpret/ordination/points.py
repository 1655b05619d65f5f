"""The points of a map: rows, columns or categories."""

from functools import cached_property
from typing import Annotated, Any, ClassVar

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, Array
from eckart.interpret.analysis.contributions import Points, frozen
from eckart.interpret.fitting import ratio
from eckart.labels import RowLabels
from eckart.names import Names
from eckart.schema import Saved, floats, positive, record
from eckart.sources.categories import Category
from eckart.system.threads import map_blocks


@record
class Cloud(Points, Saved):
    """Named `Points`. A supplementary one has the weight 0, and one that has no place has NaN."""

    kind: ClassVar[str] = "cloud"

    coordinates: Annotated[Array, "n k", floats]
    distance: Annotated[Array, "n", floats]
    weights: Annotated[Array, "n"]
    labels: Annotated[Names | RowLabels | None, "n"] = None

    def __post_init__(self) -> None:
        for value in vars(self).values():
            if isinstance(value, np.ndarray):
                frozen(value)

    def __len__(self) -> int:
        return len(self.weights)

    @cached_property
    def names(self) -> Names:
        """Rows without labels are numbered from 1."""
        if isinstance(self.labels, RowLabels):
            return tuple(self.labels.texts)
        return self.labels or tuple(map(str, range(1, len(self) + 1)))

    @property
    def mass(self) -> Array:
        """(n,) each one's share of the weight."""
        return ratio(self.weights, self.weights.sum())


@record
class Categories(Cloud):
    """The categories of some `variables`, one variable after another, named as "variable=level".

    Attributes:
        levels: the categories of each variable.
        counts: (n,) the weight of the fitted rows that have each category.
    """

    kind: ClassVar[str] = "categories"

    variables: Annotated[Names, "q"]
    levels: Annotated[tuple[tuple[Category, ...], ...], "q"]
    counts: Annotated[Array, "n", positive]

    def check_loaded(self) -> None:
        if sum(map(len, self.levels)) != len(self):
            raise ValueError("the levels are not those of the points")

    @cached_property
    def names(self) -> Names:
        pairs = zip(self.variables, self.levels, strict=True)
        return tuple(f"{name}={level}" for name, levels in pairs for level in levels)

    @property
    def total(self) -> float:
        """The weight of all the fitted rows."""
        return float(self.counts.sum()) / len(self.variables)

    @property
    def eta2(self) -> Array:
        """(q, k) the share of each dimension's variance that lies between a variable's levels."""
        starts = np.cumsum([0, *map(len, self.levels[:-1])])
        return np.add.reduceat(self.counts[:, None] * self.coordinates**2, starts) / self.total

    @property
    def v_test(self) -> Array:
        """(n, k) in standard errors of a random group of each one's size.

        Beyond ±2 is unlikely to be chance, for a supplementary category. It is NaN where the
        weights add up to 1 or less.
        """
        if self.total <= 1 + 1e-9:
            return self.coordinates * np.nan
        others = np.maximum(self.total - self.counts, 0)
        return self.coordinates * np.sqrt(ratio(self.counts * (self.total - 1), others))[:, None]


def standard_coordinates(cloud: Cloud, eigenvalues: Array) -> Array:
    """The coordinates with variance 1 on each dimension, and 0 for a point that was not fitted."""
    return ratio(np.where(cloud.weights[:, None] > 0, cloud.coordinates, 0), np.sqrt(eigenvalues))


def placed(counts: Any, columns: Cloud, eigenvalues: Array) -> tuple[Array, Array]:
    """The coordinates of rows of counts, dense or sparse, and their chi-square distances.

    A row lies at the mean of its columns' standard coordinates. Counts in a column that has no
    mass are passed over, and a row that has no others gets NaN.
    """
    mass = columns.mass
    axes = np.column_stack([standard_coordinates(columns, eigenvalues), mass > 0])
    inverse = ratio(1.0, mass)
    if isinstance(counts, np.ndarray):
        sums, squares = np.empty((len(counts), axes.shape[1])), np.empty(len(counts))

        def add_up(run: slice) -> None:
            sums[run], squares[run] = counts[run] @ axes, np.square(counts[run]) @ inverse

        map_blocks(add_up, len(counts), max(CORE_CACHE_VALUES // len(axes), 128))
    else:
        sums, squares = counts @ axes, counts.power(2) @ inverse
    totals = np.where(sums[:, -1] > 0, sums[:, -1], np.nan)
    coordinates = sums[:, :-1] / totals[:, None]
    return coordinates, at_least_shown(squares / totals**2 - 1, coordinates)


def at_least_shown(squares: Array, coordinates: Array) -> Array:
    """Distances from their squares, but no less than the coordinates show, so that cos² ≤ 1."""
    return np.sqrt(np.maximum(squares, np.einsum("ij,ij->i", coordinates, coordinates)))
