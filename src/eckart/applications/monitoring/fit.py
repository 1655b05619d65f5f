"""Hotelling's quality control: learning a chart from rows of normal operation."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, Literal

import numpy as np

from eckart.applications.monitoring import limits
from eckart.applications.monitoring.chart import Chart
from eckart.applications.monitoring.faults import Chance
from eckart.applications.monitoring.limits import ChartStatistics, Stretch
from eckart.applications.monitoring.normal import Q_LIMITS
from eckart.arrays import Array
from eckart.checks import (
    Missing,
    check_choice,
    check_confidence,
    check_count,
    check_missing,
)
from eckart.decompose import K, parse_steps, pca
from eckart.labels import RowLabels
from eckart.messages import Remark, argument, log
from eckart.names import column_names
from eckart.numerics.signs import SignRule
from eckart.remarks import log_skipped, named, remark
from eckart.results.decomposition import spread_out
from eckart.results.model import Model
from eckart.sources.covariates import rows_with_covariates
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows, open_rows
from eckart.steps.divisors import Scale, rule_for
from eckart.steps.lags import lagged
from eckart.steps.spectrum import spectrum_rows
from eckart.steps.step import Steps, covariates_of


def monitor(
    normal_rows: Any,
    k: K = "cv",
    *,
    columns: Any = None,
    meta: Any = None,
    confidence: float = 0.99,
    q_limit: Literal["cv", "jackson-mudholkar"] = "cv",
    lags: int = 0,
    steps: Any = (),
    scale: Scale = True,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
) -> Chart:
    """Learn a control chart from rows of normal operation, in the order of time.

    Args:
        normal_rows: (n, p) readings of p sensors: any data that `pca` takes, but for a summary.
            A frame's times, ids and text are no sensors, as in a file.
        k: a count of components, a share of the variance, a rule, or None for all.
        columns: the sensors, by name or position, in place of those that the rules choose.
        meta: a sample sheet, whose columns may be named as `weights` or in the step regress.
        confidence: the share of normal rows that each limit lets through.
        q_limit: "cv" sets the limit from rows that were held out of the fit.
            "jackson-mudholkar" is the classical formula, which is too low after a short run.
        lags: join this many earlier rows to each, for a process whose readings follow their past.
        steps: what is done to each row first, as for `pca`, and before the lags join it.
        scale: True standardises the sensors. Or False, "pareto", or a divisor for each.
        weights: how many times each row counts, or the name of the column that says so.
        missing: as for `pca`, for the normal rows. New rows may have gaps whatever it is.
        sign: as for `pca`.

    Examples:
        >>> import pandas as pd
        >>> plant = pd.read_csv("examples/plant.csv", index_col="time")
        >>> seen = eckart.monitor(plant[:864]).check(plant[864:])
        >>> seen.labels[seen.onset], seen.onset_suspect
        ('2017-12-31 05:00', 'tag100')
    """
    check_choice("q_limit", q_limit, tuple(Q_LIMITS))
    check_confidence(confidence)
    check_count("lags", lags, 0)
    check_missing(missing)
    # A gap is no fault in a row of zero weight, so with weights it is the fit that refuses one.
    lenient = "drop" if missing == "refuse" and weights is not None else missing
    table = open_rows(
        normal_rows, weights=weights, missing=lenient, interpret=True, columns=columns, meta=meta
    )
    steps = parse_steps(steps)
    table = spectrum_rows(rows_with_covariates(table, covariates_of(steps)), steps)
    table_remarks, inputs = table.remarks, table.block
    steps, normal = _after_steps(steps, table)
    rule = _lagged_rule(scale, normal, inputs, lags)
    training = _training_rows(normal, lags, table.weights, missing)
    rows, counts = training.values, training.weights
    model = _varying(pca(training, k, scale=rule, missing=missing, sign=sign))
    counts = np.ones(len(rows)) if counts is None else counts
    n, kept, statistics = model.weight, len(model.components), ChartStatistics(model)
    if not kept:
        raise ValueError("no sensor varies in the normal rows: record a longer run")
    if n < kept + 2:
        raise ValueError(
            f"{n:g} normal rows are too few for {argument('k', kept)}: add rows, or keep fewer"
        )

    assert training.labels is not None
    own, places, has_gaps = statistics.of(rows), training.labels.array, np.isnan(rows).any()
    standard = replace(model.projection, fill=None).standardised(training)
    t2_most = limits.t2_limit(n, kept, confidence)
    own_limit = limits.training_t2_limit(n, kept, confidence)
    unusual = own.t2 > own_limit
    alike = limits.autocorrelation(standard)
    # Rows that follow their past are worth fewer independent ones. T² feels that in its scores,
    # which move more slowly than the noisy sensors do.
    slow = max(alike, limits.autocorrelation(own.scores))
    t2_worth, q_worth = n * (1 - slow) / (1 + slow), n * (1 - alike**2) / (1 + alike**2)
    short_run, wild = slow > 0.4 and t2_worth < 30, np.zeros(len(rows), bool)
    if q_limit == "cv":
        stretches, whole = (
            limits.stretches_of(len(rows), lags, alike),
            Dense(standard, training.weights),
        )

        def refit(stretch: Stretch) -> tuple[Model, Array]:
            others = np.delete(np.arange(len(rows)), stretch.skipped)
            part = whole
            own_rule: Scale = model.standardised
            if steps:
                anew = _relearnt(steps, table, places[others], lags) or normal
                part = _training_rows(anew, lags, table.weights, missing)
                own_rule = _lagged_rule(scale, anew, inputs, lags)
            return _refitted(part.take(others), kept, own_rule, missing), part.values[stretch.held]

        # One pass serves every fold of a long run, if Gram matrices can hold the kept eigenvalues.
        is_long = len(rows) > max(10 * whole.n_columns, 1000) and model.explained[-1] > 1e-9
        merging = is_long and not (steps or has_gaps)
        folds = _merged_folds(whole, stretches, model) if merging else map(refit, stretches)
        t2_held, q_held = limits.held_out_statistics(folds)
        q_most, wild = limits.tame_limit(q_held, counts, q_worth, confidence)
        wild &= q_held > limits.rounding_q(model)
        # The F distribution holds only for complete, independent rows that scatter normally.
        heavy_tails = not Chance(1 - confidence, 1).explains(int(unusual.sum()), len(rows))
        if lags or short_run or heavy_tails or has_gaps:
            held_most, far = limits.tame_limit(t2_held, counts, t2_worth, confidence)
            t2_most, wild = max(t2_most, held_most), wild | far
    else:
        q_most = limits.jackson_mudholkar(own.residuals, counts, confidence)
    q_most = 0.0 if statistics.spans_all else max(q_most, limits.rounding_q(model))
    labels = table.origin.row_labels
    wild_names = (places[wild] + 1).tolist() if labels is None else labels[places[wild]].texts
    remarks = tuple(_remarks(model, normal, slow if short_run and not lags else None, wild_names))
    unconverged = [] if model.converged else [remark("cells-not-converged")]
    log_skipped(table_remarks)
    for each in remarks:
        log(each)
    return Chart(
        model=model,
        t2_limit=t2_most,
        q_limit=q_most,
        training_t2_limit=own_limit,
        unusual_rows=places[unusual],
        confidence=float(confidence),
        lags=int(lags),
        columns=normal.columns,
        q_method=q_limit,
        remarks=(*table_remarks, *remarks, *unconverged),
        memories=(limits.memory_of(own.t2), limits.memory_of(own.q)),
        steps=steps,
        input_columns=inputs.columns if steps else None,
        n_inputs=inputs.n_columns if steps else None,
        label_columns=() if labels is None else labels.headings,
    )


def _after_steps(steps: Steps, table: Rows) -> tuple[Steps, Dense]:
    """The learnt steps, and all the rows after them. Rows that take no part keep their places."""
    if not steps:
        return steps, table.block
    from eckart.steps.learning import learn_in_memory

    steps, fitted = learn_in_memory(steps, table)
    return steps, Dense(spread_out(fitted.values, table.selection.active), None, fitted.columns)


def _relearnt(steps: Steps, table: Rows, ends: Array, lags: int) -> Dense | None:
    """All the rows, after steps learnt only from those at `ends` and the `lags` before each.

    None if such steps cannot take the other rows, as when those alone have some batch.
    """
    from eckart.steps.applying import Chain
    from eckart.steps.learning import learn_in_memory

    selection, used = table.selection, (ends[:, None] - np.arange(lags + 1)).ravel()
    weights = np.zeros(selection.n_rows)
    weights[used] = selection.row_weights[used]
    try:
        learnt = learn_in_memory(steps, replace(table, weights=weights))[0]
        rows = Chain(learnt, "fit").applied(table.fitted)
    except ValueError:
        return None
    return Dense(spread_out(rows.values, selection.active), None, rows.columns)


def _lagged_rule(scale: Scale, normal: Dense, inputs: Dense, lags: int) -> Scale:
    rule = rule_for(scale, normal, inputs)
    return np.tile(rule, lags + 1) if isinstance(rule, np.ndarray) else rule


def _training_rows(normal: Dense, lags: int, weights: Array | None, missing: str) -> Dense:
    """The lagged rows that count, in float64, labelled with their positions among the normal."""
    # Holding out a row also takes away its neighbours on both sides.
    needed = limits.FEWEST_ROWS + 2 * lags
    _require_rows(normal.n_rows - lags, needed, lags)
    names = normal.columns and (
        *normal.columns,
        *(f"{name} (t-{lag})" for lag in range(1, lags + 1) for name in normal.columns),
    )
    rows = lagged(normal.values, lags)[lags:]
    block = Dense(rows, None, names, RowLabels.of(np.arange(lags, normal.n_rows)))
    if weights is not None:
        block = block.weighted(lagged(weights[:, None], lags)[lags:].min(axis=1))
    block = block.complete_rows() if missing == "drop" else block
    _require_rows(min(block.n_rows, block.weight), needed, lags)
    return block


def _require_rows(usable: float, needed: int, lags: int) -> None:
    if usable < needed:
        raise ValueError(
            f"limits need at least {needed} usable normal rows, and there are {max(usable, 0):g}: "
            f"record a longer run{', or use fewer lags' if lags else ''}"
        )


def _merged_folds(
    whole: Dense, stretches: list[Stretch], model: Model
) -> Iterator[tuple[Model, Array]]:
    """Each fold's model from the summaries of the runs of rows that it does not skip."""
    edges = sorted({end for _, skipped in stretches for end in (skipped.start, skipped.stop)})
    runs = {a: whole.take(slice(a, b)).moments("float64") for a, b in pairwise(edges)}
    for held, skipped in stretches:
        others = sum(run for a, run in runs.items() if not skipped.start <= a < skipped.stop)
        yield _varying(pca(others, model.k, scale=model.standardised, tol=1e-3)), whole.values[held]


def _refitted(part: Dense, k: int, scale: Scale, missing: Missing) -> Model:
    """A model like the whole one, of a copy of some of the rows."""
    count = max(min(k, part.n_rows - 2), 1)
    if missing == "fit":
        # A sensor that was read only in the held-out rows is one that this fit cannot predict.
        part.values[:, np.isnan(part.values).all(axis=0)] = 0
    # A fold that has not converged only predicts worse, and so errs towards a wider limit.
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return _varying(pca(part, count, scale=scale, missing=missing, tol=1e-3))


def _varying(model: Model) -> Model:
    """The model without the components that have no variance, by which T² would divide."""
    count = int(np.count_nonzero(model.deviations > 1e-9 * model.deviations[0]))
    if not count:
        return replace(model, components=model.components[:0], deviations=model.deviations[:0])
    return model if count == len(model.deviations) else model.truncate(count)


def _remarks(
    model: Model, normal: Dense, autocorrelation: float | None, wild_rows: Sequence[Any]
) -> Iterator[Remark]:
    sensors = column_names(normal.columns, normal.n_columns)
    if constant := named(sensors, model.std.reshape(-1, len(sensors)).max(axis=0) == 0):
        template = "Constant in the normal rows, so any move raises an alarm: {names}."
        yield Remark("constant-sensors", template, names=constant)
    if wild_rows:
        yield Remark(
            "wild-normal-rows",
            "The limits ignore {count: row} that the other rows explain very poorly: {rows:5}. "
            "Leave out any that are faulty, and fit again.",
            count=len(wild_rows),
            rows=tuple(map(str, wild_rows)),
        )
    if autocorrelation is not None:
        yield Remark(
            "short-run",
            "Neighbouring normal rows are alike (correlation {correlation:.2f}), so this short "
            "run says little about the limits: set {@lags}, or record a longer run.",
            correlation=autocorrelation,
        )
