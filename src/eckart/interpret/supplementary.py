"""Variables and groups that are placed among the components without having shaped them."""

from collections.abc import Hashable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from eckart.interpret.contributions import Points, frozen
from eckart.interpret.fitting import ratio
from eckart.interpret.intake import one_or_many
from eckart.interpret.remarks import Remark
from eckart.model import Model
from eckart.numerics.arrays import FLOAT64, Array
from eckart.numerics.threads import map_blocks
from eckart.sources.dense import Dense
from eckart.summary import Names

MISSING = "(missing)"
MOST_CATEGORIES = 1000


@dataclass(frozen=True, eq=False)
class SupplementaryVariables:
    """Numeric columns. `coordinates` (q, k) are their correlations with the components."""

    names: Names
    coordinates: Array

    @property
    def cos2(self) -> Array:
        return self.coordinates**2


@dataclass(frozen=True, eq=False)
class Groups:
    """The g categories of one column.

    Attributes:
        counts: (g,) the total weight of each one's fitted rows.
        coordinates: (g, k) the mean scores of those rows.
        cos2: (g, k) the share of that mean's squared distance that each component shows.
        v_test: (g, k) the mean in standard errors of a random group of its size; beyond ±2 it
            is unlikely to be chance. NaN where `undefined` gives a reason.
        eta2: (k,) the share of each component's variance that lies between the categories.
        contribution: (g, k) in per cent; zeros for a supplementary column.
    """

    name: Hashable
    categories: tuple[Any, ...]
    counts: Array
    coordinates: Array
    cos2: Array
    v_test: Array
    eta2: Array
    contribution: Array
    undefined: Remark | None = None


def find_rows(wanted: Any, n_rows: int, labels: Array | None) -> Array:
    """The positions of rows that are given by a mask, by position or by label."""
    given = np.asarray(one_or_many(wanted))
    if given.dtype == bool and given.shape == (n_rows,):
        return np.flatnonzero(given)
    if given.dtype.kind in "iu" and ((-n_rows <= given) & (given < n_rows)).all():
        return np.unique(given % n_rows)
    known, texts = np.asarray([] if labels is None else labels, str), given.astype(str)
    if given.dtype.kind in "iub" or (absent := texts[~np.isin(texts, known)]).size:
        first = given[np.abs(given).argmax()] if given.dtype.kind in "iub" else absent[0]
        raise ValueError(
            f"supplementary_rows names the row {first.item()!r}, which is not there: give labels, "
            f"positions from 0 to {n_rows - 1}, or one True or False for each row"
        )
    return np.flatnonzero(np.isin(known, texts))


def place_variables(
    columns: dict[Hashable, Array], scores: Array, weights: Array
) -> SupplementaryVariables:
    """Correlate each column with the scores, over the fitted rows in which it is present."""
    correlations = np.zeros((len(columns), scores.shape[1]))
    for row, (name, column) in zip(correlations, columns.items(), strict=True):
        values = np.asarray(column, FLOAT64)
        Dense(values[:, None], columns=(name,)).check_cells(allow_missing=True)
        present = np.where(np.isnan(values), 0, weights)
        if present.any():
            both = Dense(np.column_stack([values, scores])).weighted(present)
            row[:] = both.moments("float64").correlation[0, 1:]
    return SupplementaryVariables(tuple(columns), frozen(correlations))


def categorise(name: Hashable, cells: Array, counted: Array) -> tuple[tuple[Any, ...], Array]:
    """The sorted categories of the `counted` rows, and each row's place among them, or -1."""
    items = [category_of(cell) for cell in cells.tolist()]
    found = {item for item, counts in zip(items, counted.tolist(), strict=True) if counts}
    if len(found) > MOST_CATEGORIES:
        raise ValueError(
            f"column {name!r} has {len(found):,} categories, and the limit is "
            f"{MOST_CATEGORIES:,}: merge the rare ones, or leave the column out"
        )
    categories = tuple(
        sorted(found, key=lambda item: (item == MISSING, isinstance(item, str), item))
    )
    place = {category: i for i, category in enumerate(categories)}
    return categories, np.array([place.get(item, -1) for item in items], np.intp)


def category_of(cell: Any) -> str | float:
    """A number or text. 4 and 4.0 are the same, since a missing cell turns one into the other."""
    if isinstance(cell, str):
        return cell or MISSING
    if cell is None or cell != cell:
        return MISSING
    if isinstance(cell, float):
        return int(cell) if cell.is_integer() else cell
    return cell if isinstance(cell, int) else str(cell)


def place_groups(
    name: Hashable, cells: Array, values: Array, scores: Array, weights: Array, model: Model
) -> Groups:
    fitted = weights > 0
    categories, codes = categorise(name, cells, fitted)
    if not fitted.all():
        codes, values, scores, weights = (part[fitted] for part in (codes, values, scores, weights))
    counts, total = np.bincount(codes, weights), weights.sum()
    centres = _centred_sums(values, model.mean, codes, weights) / counts[:, None] / model.scale
    # A category that holds every row lies at the centre, whatever rounding says.
    centres *= len(categories) > 1
    points = Points(centres @ model.components.T * (model.deviations > 0), _lengths(centres))
    variance = np.einsum("i,ij,ij->j", weights, scores, scores) / total
    eta2 = ratio(counts @ points.coordinates**2 / total, variance)
    if total <= 1 + 1e-9:
        v_test, reason = points.coordinates * np.nan, Remark("light-weights", part="v-test")
    else:
        by_chance = np.outer(np.maximum(total - counts, 0) / (counts * (total - 1)), variance)
        v_test, reason = ratio(points.coordinates, np.sqrt(by_chance)), None
    arrays = counts, points.coordinates, points.cos2, v_test, eta2, np.zeros_like(v_test)
    return Groups(name, categories, *map(frozen, arrays), undefined=reason)  # type: ignore[misc]


def _lengths(rows: Array) -> Array:
    return np.linalg.norm(rows, axis=1)


def _centred_sums(values: Array, mean: Array, codes: Array, weights: Array) -> Array:
    n_columns, n_groups = values.shape[1], codes.max() + 1

    def add_up(rows: slice) -> Array:
        cells = codes[rows, None] * n_columns + np.arange(n_columns)
        weighted = (values[rows] - mean) * weights[rows, None]
        return np.bincount(cells.ravel(), weighted.ravel(), n_groups * n_columns)

    step = max(2**17 // n_columns, 32 * n_groups)
    return reduce(add, map_blocks(add_up, len(values), step)).reshape(n_groups, n_columns)
