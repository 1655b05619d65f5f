"""The fit that every interpretation starts from: all the components, and which rows gave them."""

from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_missing, row_weights
from eckart.decompose import K, Options, count_by_rule, fit
from eckart.interpret.remarks import Remark, named
from eckart.names import column_names
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.solvers.problem import too_many_components
from eckart.sources.dense import Dense
from eckart.sources.tables import Intake, find_columns
from eckart.system.memory import require_memory
from eckart.system.threads import map_blocks

# This many values stay in a core's own cache from one operation on them to the next.
RUN_VALUES = 2**16


@dataclass(frozen=True, eq=False)
class Census:
    """Which of the n rows take part.

    Attributes:
        weights: (n,) each row's weight in the fit: 0 if it is supplementary or dropped. None
            where all are 1.
        incomplete: the positions of the rows with missing cells.
        missing_cells: (p,) how many cells each column lacks.
    """

    n_rows: int
    weights: Array | None
    incomplete: Array
    missing_cells: Array
    missing: str

    @property
    def row_weights(self) -> Array:
        return np.ones(self.n_rows) if self.weights is None else self.weights

    @property
    def active(self) -> Array:
        """(n,) whether each row was fitted."""
        return self.row_weights > 0

    @property
    def n_missing(self) -> int:
        return int(self.missing_cells.sum())

    @property
    def n_dropped(self) -> int:
        return len(self.incomplete) if self.missing == "drop" else 0

    def fitted_rows(self, intake: Intake) -> Dense:
        block = Dense(intake.values, columns=intake.columns)
        if self.weights is None:
            return block
        if np.isin(self.weights, (0, 1)).all():
            return block.take(np.flatnonzero(self.weights))
        return block.weighted(self.weights)


def split_weights(intake: Intake, weights: Any) -> tuple[Intake, Array | None]:
    """The table and a copy of its rows' weights, which are given as numbers or a column's name."""
    if weights is None:
        return intake, None
    if isinstance(weights, str):
        name: Hashable = find_columns(weights, intake.headings, "weights")[0]
        intake, weights = intake.without([name]), intake.column(name)
        if weights.dtype.kind not in "fiu":
            raise ValueError(f"weights names the column {name!r}, which holds no numbers")
    return intake, row_weights(weights, len(intake.values))


def take_census(intake: Intake, weights: Array | None, missing: str) -> Census:
    check_missing(missing)
    intake.check_left_out()
    n_rows, n_columns = intake.values.shape
    if not n_columns:
        raise ValueError("no column of numbers is left to analyse: the table needs at least one")
    if weights is not None:
        # The fit sees only some of the rows, and would count a bad cell's place among those.
        Dense(intake.values, columns=intake.columns).check_cells(allow_missing=missing != "refuse")
    if missing == "refuse":
        return Census(n_rows, weights, np.empty(0, int), np.zeros(n_columns, int), missing)
    holes = np.isnan(intake.values)
    incomplete = np.flatnonzero(holes.any(axis=1))
    missing_cells = holes[incomplete].sum(axis=0)
    if missing == "drop" and incomplete.size:
        Dense(intake.values, columns=intake.columns).check_cells(allow_missing=True)
        weights = np.ones(n_rows) if weights is None else weights.copy()
        weights[incomplete] = 0
        if not weights.any():
            raise ValueError(
                f"every row has a missing cell, most often in "
                f"{intake.names[missing_cells.argmax()]!r}: leave that column out, or pass "
                'missing="fit" to use every observed cell'
            )
    return Census(n_rows, weights, incomplete, missing_cells, missing)


def table_remarks(intake: Intake, census: Census) -> list[Remark]:
    remarks = [Remark("text-left-out", intake.unreported)] if intake.unreported else []
    if census.n_missing:
        where = named(intake.names, census.missing_cells)
        dropped = Remark("rows-dropped", where, census.n_dropped)
        remarks.append(
            dropped if dropped.count else Remark("cells-fitted", where, census.n_missing)
        )
    return remarks


def constant_remarks(model: Model) -> list[Remark]:
    constant = named(column_names(model.columns, len(model.std)), model.std == 0)
    return [Remark("constant", constant)] if constant else []


def fit_all(data: Dense | Moments, options: Options) -> tuple[Model, Moments | None]:
    """The model of all the components, and its summary where that took no more room than it."""
    every = options._replace(k=None)
    if isinstance(options.k, int) and options.missing == "fit" and _is_tall_with_gaps(data):
        # As in `pca`, a count is also the rank of the model that fills the cells.
        leading, moments = fit(data, options)
        if moments is not None:
            spectrum = fit(moments, every)[0]
            error = np.maximum(spectrum.error, leading.error.max())
            return replace(spectrum, error=error, solver=leading.solver), moments
    spectrum, moments = fit(data, every)
    if not spectrum.std.any():
        raise ValueError("no column varies, so there is nothing to analyse: add rows that differ")
    if not 1e-140 < spectrum.deviations[0] < 1e140:
        raise ValueError(
            "the variances are beyond the range of floating-point numbers: "
            "change the columns' unit, or pass scale=True"
        )
    return spectrum, data if isinstance(data, Moments) else moments


def _is_tall_with_gaps(data: Dense | Moments) -> bool:
    if isinstance(data, Moments) or data.n_rows <= data.n_columns:
        return False
    return bool(data.incomplete().any())


def keep(spectrum: Model, k: K, data: Dense | Moments) -> Model:
    """The first components: a count of them, a share, those that a rule keeps, or None for all."""
    if isinstance(k, str):
        k = max(count_by_rule(k, spectrum, data), 1)
    if isinstance(k, int) and k > len(spectrum.components):
        raise too_many_components(k, len(spectrum.components))
    return spectrum if k is None else spectrum.truncate(k)


def completed(values: Array, census: Census, model: Model) -> Array:
    """The values with missing cells filled in, if the model fits them. The input is not changed."""
    if census.missing != "fit" or not census.incomplete.size:
        return values
    values = values.copy()
    values[census.incomplete] = model.fill(values[census.incomplete])
    return values


def project(values: Array, model: Model) -> tuple[Array, Array]:
    """The rows' scores, and their distances from the centre in all the dimensions."""
    n_rows, n_columns = values.shape
    matrix = np.ascontiguousarray((model.components / model.scale).T * (model.deviations > 0))
    scores, squares = np.empty((n_rows, matrix.shape[1])), np.empty(n_rows)

    def work(rows: slice) -> None:
        centred = values[rows] - model.mean
        np.matmul(centred, matrix, out=scores[rows])
        centred /= model.scale
        squares[rows] = np.einsum("ij,ij->i", centred, centred)

    map_blocks(work, n_rows, max(RUN_VALUES // n_columns, 128))
    return scores, np.sqrt(squares, out=squares)


def correlation_of(spectrum: Model, moments: Moments | None) -> Array:
    """(p, p), with zeros throughout for a constant column."""
    n_columns = len(spectrum.std)
    job = f"the correlation matrix of {n_columns:,} columns"
    require_memory(32.0 * n_columns**2, job, "use the loadings instead")
    if moments is not None:
        return moments.correlation
    loadings = spectrum.loadings * (spectrum.std > 0)[:, None]
    unit_rows = ratio(loadings, np.linalg.norm(loadings, axis=1, keepdims=True))
    correlation = np.clip(unit_rows @ unit_rows.T, -1, 1)
    np.fill_diagonal(correlation, spectrum.std > 0)
    return correlation


def ratio(top: Any, bottom: Any) -> Array:
    """top / bottom for a bottom that is never negative, and 0 where it is 0."""
    return top / np.where(bottom == 0, np.inf, bottom)
