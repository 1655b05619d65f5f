"""A control chart: what normal operation looks like, and new rows held against it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np

from eckart.applications.monitoring.alarms import Check, CombinedIndex
from eckart.applications.monitoring.limits import Gauge
from eckart.arrays import FLOAT64, Array
from eckart.checks import check_choice, check_count
from eckart.names import Names, column_names, positions_of
from eckart.results.decomposition import OnModel, is_one_row, scaling_words
from eckart.results.model import Model
from eckart.results.result import Grid, Summary, check_floats
from eckart.sources.dense import Dense
from eckart.sources.errors import wrong_width
from eckart.sources.opening import in_memory, numbers

Q_LIMITS = {"cv": "cross-validated", "jackson-mudholkar": "Jackson-Mudholkar"}
# A constant sensor has moved when it differs by more than a float32 copy of its value could.
STILL = 1e-6
# It has no spread to be measured in, so its move counts as this many times the limit of Q.
MOVED = 10


@dataclass(frozen=True, eq=False, repr=False)
class Chart(OnModel):
    """What normal operation looks like, and how far a row may stray from it.

    Attributes:
        model: the PCA of the normal rows. With lags, its columns are the p sensors now, then the
            same one row earlier, and so on.
        t2_limit: of Hotelling's T², a row's squared distance within the components' subspace.
        q_limit: of Q, its squared distance from that subspace.
        training_t2_limit: the limit of T² for the normal rows themselves.
        unusual_rows: the positions of those that pass it.
        columns: the sensors' names, if the data had any.
        q_method: "cv" or "jackson-mudholkar".
        remarks: what may weaken the chart, a sentence each.
    """

    kind: ClassVar[str] = "chart"

    model: Model
    t2_limit: float
    q_limit: float
    training_t2_limit: float
    unusual_rows: Array
    confidence: float
    lags: int
    columns: Names | None
    q_method: str
    remarks: tuple[Any, ...]

    @cached_property
    def sensors(self) -> Names:
        """The columns' names, or V1, V2, ... for data that had none."""
        return column_names(self.columns, len(self.model.mean) // (self.lags + 1))

    def check(self, rows: Any, *, before: Any = None) -> Check:
        """Hold new rows against the limits. A missing reading is estimated from the others.

        Args:
            rows: any kind of data, matched to the sensors by name where both have names. A flat
                array, a series or a dict of readings is one row.
            before: for a chart with lags, the rows that came just before. Without them, the
                first rows' history counts as missing.
        """
        block = self._opened(rows)
        past = None if before is None else self._opened(before).values
        return self._checked(block, past)

    def watch(self, arrivals: Iterable[Any]) -> Iterator[Check]:
        """`check` each row or batch of rows as it arrives, remembering those before it."""
        past = np.empty((0, len(self.sensors)))
        for rows in arrivals:
            block = self._opened(rows)
            seen = self._checked(block, past)
            if self.lags:
                past = np.vstack([past, block.values[-self.lags :]])[-self.lags :]
            yield seen

    def summary(self) -> Summary:
        model = self.model
        lags = f" at lags 0 to {self.lags}" if self.lags else ""
        cells = [[self.t2_limit], [self.q_limit]]
        notes = [f"The limit of Q is {Q_LIMITS[self.q_method]}.", *self.remarks]
        if self.gauge.spans_all:
            notes[0] = "The components take every direction that varied, so Q is empty."
        if count := len(self.unusual_rows):
            notes.append(
                f"{count:,} of the normal rows pass their own limit of T² "
                f"({self.training_t2_limit:.4g}); chance explains about "
                f"{(1 - self.confidence) * model.weight:.2g}."
            )
        return Summary(
            f"Control chart of {len(self.sensors):,} sensors{lags} "
            f"({scaling_words(model.scaled)}): {model.n_rows:,} normal rows, {self.k:,} kept, "
            f"explaining {1 - model.unexplained:.1%}",
            [Grid("", ["T²", "Q"], [f"{100 * self.confidence:g}% limit"], cells, ".6g")],
            notes,
        )

    def check_loaded(self) -> None:
        check_choice("q_method", self.q_method, tuple(Q_LIMITS))
        limits = np.array([self.t2_limit, self.training_t2_limit, self.q_limit], float)
        check_floats(
            (self.model.mean, (len(self.sensors) * (check_count("lags", self.lags, 0) + 1),)),
            (limits, (3,)),
        )
        if not (self.t2_limit > 0 and limits.min() >= 0 and self.model.deviations.min() > 0):
            raise ValueError("a limit or a variance that is not positive")

    @cached_property
    def gauge(self) -> Gauge:
        return Gauge(self.model)

    @cached_property
    def index(self) -> CombinedIndex:
        return CombinedIndex.of(self)

    def _opened(self, rows: Any) -> Dense:
        if type(rows) is np.ndarray:
            block = Dense(numbers(rows[None] if rows.ndim == 1 else rows))
        else:
            block = in_memory(self._as_table(rows), self.columns)
        if block.n_columns != len(self.sensors):
            raise wrong_width(block.n_columns, len(self.sensors), "the chart")
        return block

    def _as_table(self, rows: Any) -> Any:
        if isinstance(rows, Mapping) or (hasattr(rows, "iloc") and rows.ndim == 1):
            names, readings = zip(*rows.items(), strict=True)
            order = positions_of(self.columns, names) if self.columns else range(len(names))
            return [[readings[j] for j in order]]
        return np.asanyarray(rows)[None] if is_one_row(rows) else rows

    def _checked(self, block: Dense, past: Array | None) -> Check:
        rows = lagged(block.values, self.lags, past)
        with np.errstate(invalid="ignore", over="ignore"):
            (scores, residuals, t2, q), gaps = self.gauge.split(rows), None
            if not t2.dot(q) < np.inf:
                block.check_cells(allow_missing=True)
                gaps = np.isnan(rows)
                scores, residuals, t2, q = self.gauge.split_incomplete(np.asarray(rows, FLOAT64))
                # Readings so wild that they overflow must still raise an alarm.
                t2[np.isnan(t2)] = np.inf
            if len(self.gauge.constant):
                self._mark_moves(residuals)
                q = np.vecdot(residuals, residuals)
        if gaps is not None:
            silent = gaps[:, : block.n_columns].all(axis=1)
            t2[silent] = q[silent] = np.nan
        alarm = (t2 > self.t2_limit) | (q > self.q_limit)
        labels = None if block.labels is None else block.labels.array
        return Check(self, t2, q, alarm, scores, residuals, gaps, labels)

    def _mark_moves(self, residuals: Array) -> None:
        """Make any move of a sensor that was constant pass the limit, whatever its units."""
        constant = self.gauge.constant
        moves = residuals[:, constant]
        moved = np.abs(moves) > STILL * np.abs(self.model.mean[constant])
        sizes = np.maximum(np.abs(moves), (MOVED * self.q_limit or 1) ** 0.5)
        residuals[:, constant] = np.copysign(sizes, moves) * moved


def lagged(rows: Array, lags: int, past: Array | None = None) -> Array:
    """Each row followed by the `lags` rows before it, which are NaN where `past` lacks them."""
    if not lags:
        return rows
    history = np.full((lags + len(rows), rows.shape[1]), np.nan)
    history[lags:] = rows
    if past is not None and len(past):
        history[max(lags - len(past), 0) : lags] = past[-lags:]
    return np.hstack([history[lags - lag : len(history) - lag] for lag in range(lags + 1)])
