"""Rows that do not belong with the others, found by a fit that they cannot pull towards them."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eckart.arrays import CORE_CACHE_VALUES, Array
from eckart.interpret.analysis.contributions import Points, frozen
from eckart.interpret.analysis.held import HeldRows
from eckart.interpret.fitting import ratio
from eckart.messages import Remark
from eckart.remarks import remark
from eckart.sources.dense import Dense
from eckart.system.threads import map_blocks

CONFIDENCE = 0.99
FEWEST_ROWS = 10
# The robust fit has no more components than this, nor more than one for so many rows.
MOST_COMPONENTS, ROWS_PER_COMPONENT = 10, 5
# It is made from a seeded sample of at most so many rows and, down to 500 rows, cells.
SAMPLE_ROWS, SAMPLE_CELLS = 4000, 2**23
# With more columns it keeps the analysis's own divisors, which lets it work in the rows' span.
MOST_RESCALED_COLUMNS = 1000


class _RobustFit(NamedTuple):
    """`axes` (k, p) of rows that were standardised by the analysis, then by `mean` and `scale`."""

    mean: Array
    scale: Array
    axes: Array
    deviations: Array
    t2_limit: float
    q_limit: float

    def split(self, rows: Array) -> tuple[Array, Array]:
        """Scores in standard deviations, and residuals."""
        rows = (rows - self.mean) / self.scale
        scores = rows @ self.axes.T
        return scores / self.deviations, rows - scores @ self.axes


@dataclass(frozen=True, eq=False)
class Diagnostics:
    """Where each row lies with respect to a robust fit. Nothing is computed until it is read.

    Attributes:
        n_numeric: how many of the first columns are numbers. Categories make no outliers.
    """

    _held: HeldRows
    n_numeric: int

    @property
    def undefined(self) -> Remark | None:
        """Why no row can be judged, if that is so. T², Q and their limits are then NaN."""
        if not self._held.model.std[: self.n_numeric].any():
            return remark("no-numbers", part="outliers")
        if (self._held.model.n_rows or 0) < FEWEST_ROWS:
            return remark("under-ten-rows", part="outliers")
        return None

    @property
    def k(self) -> int:
        """The number of components of the robust fit."""
        return 0 if self.undefined else len(self._fit.axes)

    @property
    def t2(self) -> Array:
        """(n,) Hotelling's T²: the squared distance along the components, in deviations."""
        return self._distances[0]

    @property
    def q(self) -> Array:
        """(n,) the squared distance from the components."""
        return self._distances[1]

    @property
    def t2_limit(self) -> float:
        return np.nan if self.undefined else self._fit.t2_limit

    @property
    def q_limit(self) -> float:
        return np.nan if self.undefined else self._fit.q_limit

    @cached_property
    def excess(self) -> Array:
        """(n,) T² or Q as a multiple of its limit, whichever is more. An outlier's passes 1."""
        return frozen(np.maximum(self.t2 / self.t2_limit, self.q / self.q_limit))

    def contributions(self, rows: Array) -> Array:
        """(m, p) each column's part, in per cent, of T² and Q together, each over its limit.

        A part is negative where the row's cell is lower than the fit expects.
        """
        if self.undefined:
            raise ValueError(self.undefined)
        fit, block = self._fit, self._held.unchanged().block.take(np.atleast_1d(rows))
        scores, residuals = fit.split(self._standardised(block))
        within, outside = scores @ fit.axes / fit.t2_limit**0.5, residuals / fit.q_limit**0.5
        parts = within**2 + outside**2
        return np.copysign(100 * ratio(parts, parts.sum(axis=1, keepdims=True)), within + outside)

    @cached_property
    def _fit(self) -> _RobustFit:
        from eckart.variants.robust.fit import robust_pca

        table, model = self._held.unchanged(), self._held.model
        fitted = np.flatnonzero(table.selection.active)
        size = int(np.clip(SAMPLE_CELLS // self.n_numeric, 500, SAMPLE_ROWS))
        if len(fitted) > size:
            fitted = np.sort(np.random.default_rng(0).choice(fitted, size, replace=False))
        varying = np.flatnonzero(model.std[: self.n_numeric])
        k = min(model.k, len(varying), MOST_COMPONENTS, len(fitted) // ROWS_PER_COMPONENT)
        # Outliers inflate the divisors too, so the regular rows give their own.
        rows = self._standardised(table.block.take(fitted))
        scale = model.standardised and self.n_numeric <= MOST_RESCALED_COLUMNS
        robust = robust_pca(rows, int(k), confidence=CONFIDENCE, scale=scale)
        if not robust.std.any():
            # Most rows are one and the same, and by their measure no other would be regular.
            robust = robust_pca(rows, int(k), confidence=CONFIDENCE, coverage=1)
        live = robust.deviations > 1e-9 * robust.total_deviation
        return _RobustFit(
            mean=robust.mean,
            scale=robust.scale,
            axes=robust.components[live],
            deviations=robust.deviations[live],
            t2_limit=robust.score_cutoff**2,
            q_limit=max(robust.orthogonal_cutoff**2, 1e-300),
        )

    @cached_property
    def _distances(self) -> Array:
        block = self._held.table.block
        distances = np.full((2, block.n_rows), np.nan)

        def measure(run: slice) -> None:
            distances[:, run] = [
                np.vecdot(x, x) for x in split(self._standardised(block.take(run)))
            ]

        if not self.undefined:
            split = self._fit.split
            map_blocks(measure, block.n_rows, max(CORE_CACHE_VALUES // block.n_columns, 128))
        return frozen(distances)

    def _standardised(self, block: Dense) -> Array:
        return self._held.model.projection.standardised(block)[:, : self.n_numeric]


@dataclass(frozen=True, eq=False, kw_only=True)
class RowPoints(Points):
    """The rows as the kept components see them, and as the robust fit of `diagnostics` does."""

    diagnostics: Diagnostics

    @property
    def t2(self) -> Array:
        return self.diagnostics.t2

    @property
    def q(self) -> Array:
        return self.diagnostics.q

    @property
    def outlier(self) -> Array:
        """(n,) whether T² or Q passes the limit that 99% of regular rows stay within."""
        return self.diagnostics.excess > 1
