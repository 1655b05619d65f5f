"""Hotelling's quality control: a chart of normal operation, and new rows checked against it."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral, Real
from typing import Any, ClassVar, Literal

import numpy as np

from eckart.applications import control_limits as limits
from eckart.applications.alarms import Check, CombinedIndex
from eckart.applications.control_limits import Gauge
from eckart.decompose import K, Missing, pca
from eckart.model import Model
from eckart.numerics.arrays import FLOAT64, Array
from eckart.numerics.signs import SignRule
from eckart.projection import is_one_row
from eckart.result import Grid, Result, Summary, check_shapes, column_names
from eckart.solvers.request import check_choice
from eckart.sources.cells import wrong_width
from eckart.sources.dense import Dense
from eckart.sources.opening import in_memory
from eckart.sources.source import check_weights, wrong_weight_count
from eckart.summary import Moments, Names, positions_of

Q_LIMITS = {"cv": "cross-validated", "jackson-mudholkar": "Jackson-Mudholkar"}
# A constant sensor has moved when it differs by more than a float32 copy of its value could.
STILL = 1e-6
# It has no spread to be measured in, so its move counts as this many times the limit of Q.
MOVED = 10


@dataclass(frozen=True, eq=False, repr=False)
class Chart(Result):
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
    remarks: tuple[str, ...]

    @property
    def k(self) -> int:
        return len(self.model.components)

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
        scaling = "standardised" if model.scaled else "centred, not scaled"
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
            f"Control chart of {len(self.sensors):,} sensors{lags} ({scaling}): "
            f"{model.n_rows:,} normal rows, {self.k:,} kept, "
            f"explaining {1 - model.unexplained:.1%}",
            [Grid("", ["T²", "Q"], [f"{100 * self.confidence:g}% limit"], cells, ".6g")],
            notes,
        )

    def check_loaded(self) -> None:
        check_choice("q_method", self.q_method, tuple(Q_LIMITS))
        check_shapes(
            (self.model.mean, (len(self.sensors) * (self.lags + 1),)),
            (np.array([self.t2_limit, self.q_limit, self.training_t2_limit]), (3,)),
        )

    @cached_property
    def gauge(self) -> Gauge:
        return Gauge(self.model)

    @cached_property
    def index(self) -> CombinedIndex:
        return CombinedIndex.of(self)

    def _opened(self, rows: Any) -> Dense:
        if type(rows) is not np.ndarray or rows.ndim != 2:
            rows = self._as_table(rows)
        block = in_memory(rows, self.columns)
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
            scores, residuals = self.gauge.split(rows)
            t2, gaps = np.vecdot(scores, scores), None
            if not t2.sum() < np.inf:
                block.check_cells(allow_missing=True)
                gaps = np.isnan(rows)
                scores, residuals = self.gauge.split_incomplete(np.asarray(rows, FLOAT64))
                # Readings so wild that they overflow must still raise an alarm.
                t2 = np.nan_to_num(np.vecdot(scores, scores), nan=np.inf, posinf=np.inf)
            if len(self.gauge.constant):
                self._mark_moves(residuals)
            q = np.vecdot(residuals, residuals)
        if gaps is not None:
            silent = gaps[:, : block.n_columns].all(axis=1)
            t2[silent] = q[silent] = np.nan
        alarm = (t2 > self.t2_limit) | (q > self.q_limit)
        labels = None if block.labels is None else np.array(block.labels)
        return Check(self, t2, q, alarm, scores, residuals, gaps, labels)

    def _mark_moves(self, residuals: Array) -> None:
        """Make any move of a sensor that was constant pass the limit, whatever its units."""
        constant = self.gauge.constant
        moves = residuals[:, constant]
        moved = np.abs(moves) > STILL * np.abs(self.model.mean[constant])
        sizes = np.maximum(np.abs(moves), (MOVED * self.q_limit or 1) ** 0.5)
        residuals[:, constant] = np.copysign(sizes, moves) * moved


def monitor(
    normal_rows: Any,
    k: K = "cv",
    *,
    confidence: float = 0.99,
    q_limit: Literal["cv", "jackson-mudholkar"] = "cv",
    lags: int = 0,
    scale: bool = True,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
) -> Chart:
    """Learn a control chart from rows of normal operation, in the order of time.

    Args:
        normal_rows: (n, p) readings of p sensors: any data that `pca` takes, but for a summary.
        k: a count of components, a share of the variance, a rule, or None for all.
        confidence: the share of normal rows that each limit lets through.
        q_limit: "cv" sets the limit from rows that were held out of the fit.
            "jackson-mudholkar" is the classical formula, which is too low after a short run.
        lags: join this many earlier rows to each, for a process whose readings follow their past.
        scale: standardise the sensors.
        weights, missing, sign: as for `pca`. New rows may have gaps whatever `missing` is.
    """
    check_choice("q_limit", q_limit, tuple(Q_LIMITS))
    if not (isinstance(confidence, Real) and 0.5 <= confidence < 1):
        raise ValueError(f"confidence cannot be {confidence!r}: give a share such as 0.99")
    normal = None if isinstance(normal_rows, Moments) else in_memory(normal_rows)
    if normal is None or normal.is_matrix:
        raise ValueError("limits need the normal rows themselves, not their summary or matrix")
    training = _training_rows(normal, lags, weights, missing)
    rows, counts = training.values, training.weights
    model = _varying(pca(training, k, scale=scale, missing=missing, sign=sign))
    counts = np.ones(len(rows)) if counts is None else counts
    n, kept, gauge = model.weight, len(model.components), Gauge(model)
    if not kept:
        raise ValueError("no sensor varies in the normal rows: record a longer run")
    if n < kept + 2:
        raise ValueError(
            f"{n:g} normal rows are too few for k={kept}: add rows, or give a smaller k"
        )

    scores, residuals = gauge.split_incomplete(rows)
    standard = (rows - model.mean) / model.scale
    t2_most = limits.t2_limit(n, kept, confidence)
    if q_limit == "cv":

        def refit(positions: Array) -> Model:
            part = Dense(standard[positions], counts[positions] if weights is not None else None)
            # A sensor that was read only in the held-out rows is one that this fit cannot predict.
            if missing == "fit":
                part.values[:, np.isnan(part.values).all(axis=0)] = 0
            count = max(min(kept, len(positions) - 2), 1)
            return _varying(pca(part, count, scale=scale, missing=missing, tol=1e-3))

        t2_held, q_most = limits.cross_validated_limits(standard, counts, refit, lags, confidence)
        # The F distribution holds only for complete rows that are independent of each other.
        if lags or np.isnan(rows).any():
            t2_most = max(t2_most, t2_held)
    else:
        q_most = limits.jackson_mudholkar(residuals, counts, confidence)
    q_most = 0.0 if gauge.spans_all else max(q_most, gauge.rounding())
    own_limit = limits.training_t2_limit(n, kept, confidence)
    unusual = training.labels[np.vecdot(scores, scores) > own_limit]
    remarks = tuple(_remarks(model, normal, 0.0 if lags else limits.autocorrelation(standard)))
    for remark in remarks:
        logging.getLogger("eckart").warning(remark)
    return Chart(
        model,
        t2_most,
        q_most,
        own_limit,
        unusual,
        float(confidence),
        int(lags),
        normal.columns,
        q_limit,
        remarks,
    )


def lagged(rows: Array, lags: int, past: Array | None = None) -> Array:
    """Each row followed by the `lags` rows before it, which are NaN where `past` lacks them."""
    if not lags:
        return rows
    history = np.full((lags + len(rows), rows.shape[1]), np.nan)
    history[lags:] = rows
    if past is not None and len(past):
        history[max(lags - len(past), 0) : lags] = past[-lags:]
    return np.hstack([history[lags - lag : len(history) - lag] for lag in range(lags + 1)])


def _training_rows(normal: Dense, lags: int, weights: Any, missing: str) -> Dense:
    """The lagged rows that count, in float64, labelled with their positions among the normal."""
    if not (isinstance(lags, Integral) and lags >= 0):
        raise ValueError(f"lags cannot be {lags!r}: give a whole number from 0")
    check_choice("missing", missing, ("refuse", "drop", "fit"))
    # Holding out a row also takes away its neighbours on both sides.
    needed = limits.FEWEST_ROWS + 2 * lags
    _require_rows(normal.n_rows - lags, needed, lags)
    names = normal.columns and (
        *normal.columns,
        *(f"{name} (t-{lag})" for lag in range(1, lags + 1) for name in normal.columns),
    )
    rows = lagged(np.asarray(normal.values, FLOAT64), lags)[lags:]
    block = Dense(rows, None, names, np.arange(lags, normal.n_rows))
    if weights is not None:
        weights = check_weights(weights)
        if len(weights) != normal.n_rows:
            raise wrong_weight_count(weights, normal.n_rows)
        block = block.weighted(lagged(weights[:, None], lags)[lags:].min(axis=1))
    if lags and weights is None:
        normal.check_cells(allow_missing=missing != "refuse")
    block = block.complete_rows() if missing == "drop" else block
    _require_rows(min(block.n_rows, block.weight), needed, lags)
    return block


def _require_rows(usable: float, needed: int, lags: int) -> None:
    if usable < needed:
        raise ValueError(
            f"limits need at least {needed} usable normal rows, and there are {max(usable, 0):g}: "
            f"record a longer run{', or use fewer lags' if lags else ''}"
        )


def _varying(model: Model) -> Model:
    """The model without the components that have no variance, by which T² would divide."""
    count = int(np.count_nonzero(model.deviations > 1e-9 * model.deviations[0]))
    if not count:
        return replace(model, components=model.components[:0], deviations=model.deviations[:0])
    return model if count == len(model.deviations) else model.truncate(count)


def _remarks(model: Model, normal: Dense, autocorrelation: float) -> Iterator[str]:
    sensors = column_names(normal.columns, normal.n_columns)
    constant = np.flatnonzero(~model.std.reshape(-1, len(sensors)).any(axis=0))
    if constant.size:
        names = ", ".join(str(sensors[j]) for j in constant[:10])
        more = f" and {constant.size - 10:,} more" if constant.size > 10 else ""
        yield f"Constant in the normal rows, so any move raises an alarm: {names}{more}."
    n = model.weight
    if autocorrelation > 0.4 and n * (1 - autocorrelation) / (1 + autocorrelation) < 30:
        yield (
            f"Neighbouring normal rows are alike (correlation {autocorrelation:.2f}), so T² will "
            "alarm too often after so short a run: set lags, or record a longer run."
        )
