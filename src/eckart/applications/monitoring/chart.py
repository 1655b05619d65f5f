"""A control chart, which holds new rows against normal operation."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from eckart.applications.monitoring.check import Check
from eckart.applications.monitoring.labels import labels_of
from eckart.applications.monitoring.normal import NormalOperation
from eckart.arrays import FLOAT64, Array
from eckart.names import column_names, positions_of
from eckart.results.decomposition import as_rows
from eckart.results.projection import Projection
from eckart.schema import record
from eckart.sources.containers import numbers
from eckart.sources.dense import Dense
from eckart.sources.errors import wrong_width
from eckart.sources.opening import in_memory
from eckart.steps.lags import lagged

# A constant sensor has moved when it differs by more than a float32 copy of its value could.
LEAST_MOVE = 1e-6
# It has no spread to be measured in, so its move counts as this many times the limit of Q.
MOVE_IN_LIMITS = 10


@record
class Chart(NormalOperation):
    """What `monitor` gives: a control chart, against which new rows are checked.

    Attributes:
        model: the PCA of the normal rows.
        t2_limit: the limit of Hotelling's T², a row's squared distance within the components.
        q_limit: the limit of Q, its squared distance from them.
        sensors: the columns' names, or V1, V2, ... for data that had none.
        unusual_rows: the positions of the normal rows that pass their own limit of T².
        remarks: what may weaken the chart.

    Examples:
        >>> normal = np.random.default_rng(0).standard_normal((200, 1)) * [1, 2, 3]
        >>> normal += 0.1 * np.random.default_rng(1).standard_normal((200, 3))
        >>> chart = eckart.monitor(normal, 1)
        >>> chart.check([[1, 2, 3], [1, 2, -3]]).alarm.tolist()
        [False, True]
    """

    kind: ClassVar[str] = "chart"

    def check(self, rows: Any, *, before: Any = None, meta: Any = None) -> Check:
        """Hold new rows against the limits. A missing reading is estimated from the others.

        Args:
            rows: any kind of data, matched to the sensors by name where both have names. A flat
                array, a series or a dict of readings is one row.
            before: for a chart with lags, the rows that came just before. Without them, the
                first rows' history counts as missing.
            meta: a sheet of the columns that the step regress needs, where the rows lack them.
        """
        block = self._opened(rows, meta)
        past = None if before is None else self._opened(before, meta).values
        return self._checked(block, past)

    def watch(self, arrivals: Iterable[Any], *, meta: Any = None) -> Iterator[Check]:
        """`check` each row or batch of rows as it arrives, remembering those before it."""
        past = np.empty((0, len(self.sensors)))
        for rows in arrivals:
            block = self._opened(rows, meta)
            seen = self._checked(block, past)
            if self.lags:
                past = np.vstack([past, block.values[-self.lags :]])[-self.lags :]
            yield seen

    def _opened(self, rows: Any, meta: Any) -> Dense:
        """The sensors of new rows, after any steps."""
        columns, width = self.inputs.columns, self.inputs.width
        if self.inputs.covariates:
            given = self.inputs.in_memory(self.inputs.open(rows, meta), "fit")
            block = Dense(given.values, None, columns, labels_of(rows, given, self.label_columns))
            block = block.with_covariates(given.covariates)
        elif type(rows) is np.ndarray:
            block = Dense(numbers(rows[None] if rows.ndim == 1 else rows))
        else:
            block = in_memory(as_rows(rows, columns), columns)
            if (labels := labels_of(rows, block, self.label_columns)) is not block.labels:
                block = Dense(block.values, None, block.columns, labels)
        if block.n_columns != width:
            # Sensors that were chosen from an array are called V1, V2, ... by their places in it.
            places = column_names(None, block.n_columns)
            if not (columns and set(columns) <= set(places)):
                raise wrong_width(block.n_columns, width, "the chart")
            block = Dense(block.values[:, positions_of(columns, places)], labels=block.labels)
        return in_memory(self._stepping.after_steps(block)) if self.steps else block

    @cached_property
    def _stepping(self) -> Projection:
        return replace(self.model.projection, steps=self.steps, missing="fit")

    def _checked(self, block: Dense, past: Array | None) -> Check:
        rows = lagged(block.values, self.lags, past)
        with np.errstate(invalid="ignore", over="ignore"):
            (scores, residuals, t2, q), gaps = self.statistics.of_complete(rows), None
            if not t2.dot(q) < np.inf:
                block.check_cells(allow_missing=True)
                gaps = np.isnan(rows)
                scores, residuals, t2, q = self.statistics.of(np.asarray(rows, FLOAT64))
                # Readings so wild that they overflow must still raise an alarm.
                t2[np.isnan(t2)] = np.inf
            if len(self.statistics.constant):
                self._mark_moves(rows, residuals)
                q = np.vecdot(residuals, residuals)
        if gaps is not None:
            silent = gaps[:, : block.n_columns].all(axis=1)
            t2[silent] = q[silent] = np.nan
        alarm = (t2 > self.t2_limit) | (q > self.q_limit)
        labels = None if block.labels is None else block.labels.copy()
        return Check(
            chart=self,
            t2=t2,
            q=q,
            alarm=alarm,
            scores=scores,
            residuals=residuals,
            gaps=gaps,
            row_labels=labels,
        )

    def _mark_moves(self, rows: Array, residuals: Array) -> None:
        """Make any move of a sensor that was constant pass the limit, whatever its units."""
        constant = self.statistics.constant
        levels = self.model.mean[constant]
        # Residuals carry rounding, which would count as a move in a sensor that rests at 0.
        moves = rows[:, constant] - levels
        moved = np.abs(moves) > LEAST_MOVE * np.abs(levels)
        sizes = np.maximum(np.abs(moves), (MOVE_IN_LIMITS * self.q_limit or 1) ** 0.5)
        residuals[:, constant] = np.where(moved, np.copysign(sizes, moves), 0)
