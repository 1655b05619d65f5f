"""What the methods on tables share: reading rows, resistant summaries, and building on a model."""

from dataclasses import fields
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import check_missing
from eckart.decompose import pca
from eckart.labels import naming
from eckart.names import Names
from eckart.results.model import Model
from eckart.results.projection import open_matching
from eckart.scatter import Moments, degrees_of_freedom
from eckart.sources.dense import Dense
from eckart.sources.errors import no_rows
from eckart.sources.opening import in_memory

# The median of |z| for a standard normal z.
NORMAL_MAD = 0.6744897501960817


def rows_in_memory(data: Any, wanted: Names | None = None) -> Dense:
    table = None if isinstance(data, Moments) else in_memory(data, wanted)
    if table is None or table.is_matrix:
        raise ValueError("this method needs the rows themselves, not a summary or a matrix of them")
    return table


def read_rows(data: Any, missing: str) -> tuple[Dense, Dense, Array]:
    """All the rows, those that the fit uses, and a mask of the latter."""
    check_missing(missing)
    table = rows_in_memory(data)
    table.check_cells(allow_missing=missing != "refuse")
    used = ~table.incomplete() if missing == "drop" else np.ones(table.n_rows, bool)
    rows = table if used.all() else table.take(np.flatnonzero(used))
    if not rows.n_rows:
        raise no_rows()
    degrees_of_freedom(rows.n_rows, 1)
    if missing == "fit" and (empty := np.flatnonzero(np.isnan(rows.values).all(axis=0))).size:
        name = int(empty[0]) if rows.columns is None else rows.columns[empty[0]]
        raise ValueError(f"column {name!r} has no observed value: leave it out")
    return table, rows, used


def filled(table: Dense, scale: bool) -> tuple[Dense, Model]:
    """The table with its missing cells filled by plain PCA, and the model that fills new rows."""
    if not table.incomplete().any():
        return table, pca(table, 0.99, scale=scale, missing="fit")
    filler = pca(table, scale=scale, missing="fit")
    return Dense(filler.fill(table.values), columns=table.columns), filler


def medians(values: Array) -> Array:
    """Each column's median, without its missing cells; 0 if it has no others."""
    ordered = np.array(values.T, FLOAT64, order="C")
    ordered.sort()
    count, columns = np.full(len(ordered), len(values)), np.arange(len(ordered))
    if np.isnan(ordered[:, -1]).any():
        count = np.count_nonzero(ordered == ordered, axis=1)
    middle = ordered[columns, (count - 1) // 2] / 2 + ordered[columns, count // 2] / 2
    return np.where(count > 0, middle, 0.0)


def resistant_spreads(centred: Array) -> Array:
    """Each column's standard deviation, judged from its median distance from zero.

    Where over half of a column is zero, the others' median and their share serve. Only a constant
    column has 0.
    """
    sizes = np.abs(centred)
    spreads = medians(sizes) / NORMAL_MAD
    tied = sizes[:, spreads == 0]
    spreads[spreads == 0] = typical_departures(tied) * np.sqrt(np.mean(tied > 0, axis=0))
    return spreads


def typical_departures(sizes: Array) -> Array:
    """The median of each column's values above zero."""
    return medians(np.where(sizes > 0, sizes, np.nan))


def directions(rows: Array) -> Array:
    """The rows at unit length. A row of zeros stays zero."""
    peaks = np.abs(rows, dtype=FLOAT64).max(axis=1, keepdims=True)
    rows = rows / np.where(peaks == 0, 1.0, peaks)
    rows /= np.maximum(np.sqrt(np.vecdot(rows, rows)), 1.0)[:, None]
    return rows


def padded(rows: Array, count: int) -> Array:
    """The first `count` rows, with zeros for any that are lacking."""
    result = np.zeros((count, *rows.shape[1:]))
    result[: len(rows)] = rows[:count]
    return result


def model_fields(model: Model, **changes: Any) -> dict[str, Any]:
    """The fields of a plain model, from which to build it or a variant of it."""
    return {
        field.name: getattr(model, field.name)
        for field in fields(Model)
        if field.name != "converged"
    } | changes


def new_rows(model: Model, data: Any) -> Dense:
    """New data in memory, matched to a model's columns."""
    table = in_memory(data, model.columns)
    open_matching(table, None, len(model.mean))
    table.check_cells(allow_missing=model.missing != "refuse")
    return table


def row_names(table: Dense) -> Array | None:
    labels = naming(table.labels)
    return None if labels is None else labels.array
