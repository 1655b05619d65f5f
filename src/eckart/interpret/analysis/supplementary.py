"""Variables and groups that are placed among the components without having shaped them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import is_whole
from eckart.interpret.analysis.contributions import Points, frozen, variable_points
from eckart.interpret.fitting import ratio
from eckart.labels import RowLabels
from eckart.messages import Remark, argument, quoted
from eckart.names import Names, one_or_many
from eckart.remarks import remark
from eckart.results.model import Model
from eckart.sources.categories import Categorical, Category
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows
from eckart.system.threads import map_blocks

# Up to this many groups, a matrix product adds up their rows fastest.
FEW_GROUPS = 16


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
    categories: tuple[Category, ...]
    counts: Array
    coordinates: Array
    cos2: Array
    v_test: Array
    eta2: Array
    contribution: Array
    undefined: Remark | None = None


def find_rows(
    wanted: Any, n_rows: int, labels: RowLabels | None, name: str = "supplementary_rows"
) -> Array:
    """The positions of rows that are given by a mask, by position or by label."""
    if isinstance(wanted, np.ndarray) and (wanted.shape, wanted.dtype) == ((n_rows,), bool):
        return np.flatnonzero(wanted)
    items = one_or_many(wanted)
    if not items:
        return np.empty(0, np.intp)
    if len(items) == n_rows and all(isinstance(item, bool | np.bool_) for item in items):
        return np.flatnonzero(items)
    if all(is_whole(item) for item in items):
        absent = [item for item in items if not -n_rows <= item < n_rows]
        found = np.unique(np.mod(items, n_rows))
    else:
        texts = [" ".join(map(str, item)) if type(item) is tuple else str(item) for item in items]
        # A date is known as the report shows it, and as its own text.
        names = [] if labels is None else [labels.texts, [*map(_own_text, labels.array)]]
        absent = list(compress(items, ~np.isin(texts, np.array(names, str))))
        found = np.flatnonzero(np.isin(np.array(names, str), texts).any(axis=0))
    if absent:
        raise ValueError(
            f"{argument(name)} names the row {quoted(absent[0])}, which is not "
            f"there: give labels, positions from 0 to {n_rows - 1}, or a mask"
        )
    return found


def _own_text(label: Any) -> str:
    return str(label.astype("M8[us]").item() if isinstance(label, np.datetime64) else label)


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


def place_groups(column: Categorical, table: Rows, scores: Array, model: Model) -> Groups:
    """The categories of a supplementary column, from the fitted rows that have them."""
    fitted, rows = table.selection.active, table.fitted
    column = column.among(fitted)
    codes, weights = column.codes[fitted], table.selection.row_weights[fitted]
    scores = scores if fitted.all() else scores[fitted]
    counts, n_columns = np.bincount(codes, weights), rows.n_columns

    def add_up(run: slice) -> Array:
        standardised = model.projection.standardised(rows.take(run))
        if len(counts) <= FEW_GROUPS:
            return (
                np.where(np.arange(len(counts))[:, None] == codes[run], weights[run], 0)
                @ standardised
            )
        cells = codes[run, None] * n_columns + np.arange(n_columns)
        weighted = standardised * weights[run, None]
        return np.bincount(cells.ravel(), weighted.ravel(), len(counts) * n_columns)

    sums = sum(map_blocks(add_up, rows.n_rows, max(2**17 // n_columns, 32 * len(counts))))
    centres = np.reshape(sums, (-1, n_columns)) / counts[:, None]
    variance = np.einsum("i,ij,ij->j", weights, scores, scores) / counts.sum()
    return _groups(
        column.name, column.categories, model, counts=counts, centres=centres, variance=variance
    )


def active_groups(
    name: Hashable, categories: tuple[Category, ...], span: slice, spectrum: Model, model: Model
) -> Groups:
    """The categories whose indicators are a `span` of the model's own columns."""
    # A category's mean is the covariance with its indicator, over its frequency.
    centres = spectrum.loadings[span] @ spectrum.loadings.T / model.scale[span, None]
    variance = model.eigenvalues * (1 - model.ddof / model.weight)
    counts = model.mean[span] * model.weight
    groups = _groups(name, categories, model, counts=counts, centres=centres, variance=variance)
    return replace(groups, contribution=variable_points(model).contribution[span])


def _groups(
    name: Hashable,
    categories: tuple[Category, ...],
    model: Model,
    *,
    counts: Array,
    centres: Array,
    variance: Array,
) -> Groups:
    """`centres` are the means of standardised rows, and `variance` is the scores', over n."""
    # A category that holds every row lies at the centre, whatever rounding says.
    centres, total = centres if len(categories) > 1 else np.zeros_like(centres), counts.sum()
    means = np.where(model.deviations > 0, centres @ model.components.T, 0)
    v_test, reason = means * np.nan, None
    if total > 1 + 1e-9:
        by_chance = np.outer(np.maximum(total - counts, 0) / (counts * (total - 1)), variance)
        v_test = ratio(means, np.sqrt(by_chance))
    else:
        reason = remark("light-weights", part="v-test")
    return Groups(
        name=name,
        categories=categories,
        counts=frozen(counts),
        coordinates=frozen(means),
        cos2=Points(means, np.linalg.norm(centres, axis=1)).cos2,
        v_test=frozen(v_test),
        eta2=frozen(ratio(counts @ means**2 / total, variance)),
        contribution=frozen(np.zeros_like(means)),
        undefined=reason,
    )
