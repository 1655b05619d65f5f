"""A field as rows of weighted anomalies: what a baseline, fitted to each cell, leaves of it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from eckart.applications.fields.axes import elapsed, has_dates
from eckart.applications.fields.valid_range import masked, valid_range
from eckart.applications.fields.variable import FieldVariable
from eckart.arrays import EPS64, FLOAT64, Array, precision_of, slices
from eckart.messages import argument
from eckart.sources.batches import BLOCK_VALUES, Batches
from eckart.sources.dense import Dense
from eckart.sources.source import Source
from eckart.system.memory import fits, require_memory
from eckart.system.threads import map_blocks

# A tile of the field stays in a core's own cache from one step to the next.
TILE_CELLS, TILE_VALUES = 2048, 2**16


class BaselineTerms(NamedTuple):
    """The terms of the baseline.

    Attributes:
        months: those that each have a mean of their own; none for a single mean.
        trend: the time at which the trend's term is 0 and that over which it grows by 1, if any.
    """

    months: tuple[int, ...]
    trend: tuple[float, float] | None

    @classmethod
    def of(cls, times: Any, monthly: bool, detrend: bool) -> "BaselineTerms":
        months = tuple(np.unique(_months(times)).tolist()) if monthly else ()
        if not detrend:
            return cls(months, None)
        days = elapsed(times)
        return cls(months, (float(days.mean()), float(np.ptp(days)) or 1.0))

    def at(self, times: Any) -> Array:
        """(n, terms) their values at some times."""
        design = np.ones((len(times), 1))
        if self.months:
            months = _months(times)
            design = (months[:, None] == self.months).astype(FLOAT64)
            if (unseen := months[~design.any(axis=1)]).size:
                raise ValueError(
                    f"the fitted field has no mean for month {unseen[0]}: leave that month out"
                )
        if self.trend is None:
            return design
        trend = (elapsed(times) - self.trend[0]) / self.trend[1]
        if not np.isfinite(trend).all():
            raise ValueError(f"{times.name!r} has missing times: leave them out")
        return np.column_stack([design, trend])

    def described(self) -> str:
        means = "monthly means" if self.months else "time mean"
        return f"{means}{' and linear trend' if self.trend else ''} removed"


class FieldRows:
    """A field with time first, as blocks of rows. What is large and lazy is read block by block."""

    def __init__(self, field: Any, whole: bool = False) -> None:
        if field.dtype.kind not in "fiub":
            raise ValueError(f"the field holds {field.dtype} values, not real numbers")
        self._variable, self._bounds = field.variable, valid_range(field)
        self.n_times, self.n_cells = len(field), int(np.prod(field.shape[1:]))
        self.dtype = precision_of(field.dtype)
        size = field.size * self.dtype.itemsize
        if whole:
            require_memory(
                4.0 * size, "filling this field's gaps", f"pass {argument('missing', 'drop')}"
            )
        lazy = field.chunks is not None and field.size > 2 * BLOCK_VALUES
        self._values, step = None, self.n_times
        if whole or (not lazy and fits(2.0 * size)):
            self._values = self[:]
        else:
            step = max(BLOCK_VALUES // self.n_cells, 1)
            # A chunk is computed whole, so it is split only if it is large.
            if field.chunks and (chunk := max(field.chunks[0])) <= 8 * step:
                step = max(step // chunk, 1) * chunk
        self.spans = slices(0, self.n_times, step)

    def __getitem__(self, span: slice) -> Array:
        if self._values is not None:
            return self._values[span]
        return masked(self._variable[span].values.reshape(-1, self.n_cells), self._bounds)


class Survey(NamedTuple):
    """What one pass over a field finds.

    Attributes:
        origin: (cells,) the first values, or 0 where they are missing.
        sums: (terms, cells) the terms' products with the observed values less the origin.
        cell_gaps, time_gaps: how many values each cell and each time lack.
    """

    origin: Array
    sums: Array
    cell_gaps: Array
    time_gaps: Array


def survey(field_rows: FieldRows, design: Array) -> Survey:
    origin = np.nan_to_num(field_rows[:1][0].astype(FLOAT64))
    sums, cell_gaps = (
        np.zeros((design.shape[1], field_rows.n_cells)),
        np.zeros(field_rows.n_cells, int),
    )

    def add(values: Array, terms: Array, cells: slice) -> Array:
        time_gaps = np.zeros(len(values), int)
        for rows in _runs(len(values), cells):
            tile = values[rows, cells] - origin[cells]
            gaps = np.isnan(tile)
            if gaps.any():
                np.putmask(tile, gaps, 0)
                cell_gaps[cells] += gaps.sum(axis=0, dtype=np.int32)
                time_gaps[rows] = gaps.sum(axis=1, dtype=np.int32)
            sums[:, cells] += terms[rows].T @ tile
        return time_gaps

    def block_gaps(span: slice) -> Array:
        values = field_rows[span]
        strips = map_blocks(
            lambda cells: add(values, design[span], cells), field_rows.n_cells, TILE_CELLS
        )
        return np.sum(strips, axis=0)

    with np.errstate(invalid="ignore", over="ignore"):
        time_gaps = np.concatenate([block_gaps(span) for span in field_rows.spans])
    if not np.isfinite(sums).all():
        raise ValueError("the field has infinite values: correct them, or mask them with NaN")
    return Survey(origin, sums, cell_gaps, time_gaps)


def fitted_baseline(
    field_rows: FieldRows, terms: BaselineTerms, design: Array, found: Survey, cells: Array
) -> Array:
    """(terms, cells) by least squares, over the times at which each of these cells has a value."""
    baseline = np.linalg.pinv(design.T @ design, hermitian=True) @ found.sums[:, cells]
    gappy, count = np.flatnonzero(found.cell_gaps[cells]), design.shape[1]
    products = (design[:, :, None] * design[:, None]).reshape(len(design), -1)
    for part in slices(0, len(gappy), TILE_CELLS):
        chosen = cells[gappy[part]]
        observed = ~np.isnan(field_rows[:][:, chosen])
        inverses = np.linalg.pinv((observed.T @ products).reshape(-1, count, count), hermitian=True)
        baseline[:, gappy[part]] = np.vecdot(inverses, found.sums[:, chosen].T[:, None]).T
    baseline[: len(terms.months) or 1] += found.origin[cells]
    return baseline


def anomalies_of(
    fields: Sequence[FieldRows], variables: Sequence[FieldVariable], design: Array
) -> Source:
    """The variables' cells side by side, less their baselines and times their `roots`."""
    edges = np.cumsum([0, *(len(variable.cells) for variable in variables)])
    dtype = np.result_type(*(field.dtype for field in fields))

    def block(span: slice) -> Dense:
        anomalies = np.empty((span.stop - span.start, edges[-1]), dtype)
        for field, variable, (start, stop) in zip(fields, variables, pairwise(edges), strict=True):
            fill = partial(_fill, anomalies[:, start:stop], field[span], variable, design[span])
            map_blocks(fill, stop - start, TILE_CELLS)
        return Dense(anomalies)

    spans = max((field.spans for field in fields), key=len)
    if len(spans) == 1:
        return block(spans[0])
    return Batches(lambda: map(block, spans), n_rows=len(design))


def standardised(field: FieldRows, variable: FieldVariable, design: Array) -> FieldVariable:
    """The variable with each root divided by its cell's standard deviation."""

    def sums(block: Dense) -> Array:
        squares = np.square(block.values, dtype=FLOAT64)
        return np.array([np.nansum(squares, axis=0), np.count_nonzero(squares >= 0, axis=0)])

    plain = replace(variable, roots=np.ones(len(variable.cells)))
    squares, counts = anomalies_of([field], [plain], design).reduce(sums)
    std = np.sqrt(squares / np.maximum(counts - 1, 1))
    # What rounding leaves of a constant cell must not be blown up to the size of the others.
    levels = np.abs(variable.baseline).max(axis=0)
    varies = std > 1e3 * EPS64 * levels
    return replace(
        variable, roots=variable.roots / np.where(varies, std, np.where(levels, levels, 1))
    )


def _fill(out: Array, values: Array, variable: FieldVariable, design: Array, part: slice) -> None:
    """Write the weighted anomalies of a part of the variable's cells."""
    cells, baseline = variable.cells[part], variable.baseline[:, part]
    strip, picks = values[:, cells[0] : cells[-1] + 1], cells - cells[0]
    for rows in _runs(len(values), part):
        tile = strip[rows] if strip.shape[1] == len(picks) else strip[rows].take(picks, 1)
        # Taking the difference in float64 keeps the digits of a small anomaly.
        expected = baseline if len(baseline) == 1 else design[rows] @ baseline
        np.multiply(tile - expected, variable.roots[part], out=out[rows, part], casting="same_kind")


def _runs(n_rows: int, cells: slice) -> list[slice]:
    return slices(0, n_rows, TILE_VALUES // (cells.stop - cells.start))


def _months(times: Any) -> Array:
    if not has_dates(times) or times.isnull().any():
        raise ValueError(
            f"monthly anomalies need a date for every step of {times.name!r}: "
            "give it dates, or leave the anomalies out"
        )
    return times.dt.month.values
