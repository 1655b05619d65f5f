"""From a table to a finished analysis."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64
from eckart.checks import check_choice, check_k, check_switches
from eckart.decompose import K, Options, parse_steps
from eckart.interpret.analysis.bootstrap import Sample
from eckart.interpret.analysis.contributions import row_points
from eckart.interpret.analysis.counts import SuggestedCounts
from eckart.interpret.analysis.held import Given, HeldRows
from eckart.interpret.analysis.mixed import count_dimensions, fit_mixed
from eckart.interpret.analysis.outliers import Diagnostics, RowPoints
from eckart.interpret.analysis.result import Analysis
from eckart.interpret.analysis.roles import Roles, assign_roles
from eckart.interpret.analysis.statistics import placed
from eckart.interpret.fitting import (
    spectrum_remarks,
)
from eckart.interpret.questionnaires.answers import numbered_answers
from eckart.interpret.questionnaires.correlations import (
    Correlated,
    Correlation,
    Gaps,
    fit_correlations,
    row_rule,
)
from eckart.interpret.rotation import ROTATIONS, rotate_model
from eckart.messages import argument
from eckart.names import one_or_many
from eckart.numerics.signs import SignRule
from eckart.remarks import log_skipped, remark
from eckart.scatter import Moments
from eckart.solvers.choose_k.rules import leading_components
from eckart.sources.dense import Dense
from eckart.sources.tables import Origin, Rows, open_rows_or_matrix
from eckart.steps.divisors import Scale, is_switch, rule_for
from eckart.steps.step import Steps, covariates_of

Fitter: TypeAlias = Callable[[Rows | Moments, Options], Correlated]


def analyze(
    table: Any,
    k: K = 0.85,
    *,
    steps: Any = (),
    scale: Scale = True,
    correlation: Correlation = "pearson",
    answers: Any = None,
    columns: Any = None,
    meta: Any = None,
    supplementary: Any = (),
    supplementary_rows: Any = (),
    categorical: Any = (),
    rotation: str | None = None,
    normalize: bool = True,
    weights: Any = None,
    missing: Gaps = "refuse",
    sign: SignRule = "max",
    ddof: float = 1,
    like: str | None = None,
) -> Analysis:
    """The principal components of a table, with all that helps to read them.

    Args:
        table: a frame, an array, a `Table`, a file's path, or `Moments`. Columns of text are left
            out unless they are named below.
        k: how many components to keep: a count, a share, a rule's name, or None for all.
        steps: what is done to the rows first, as for `pca`. They are learnt from the fitted rows.
        scale: standardise the columns, and so analyse the correlation matrix. As for `pca`, it
            may also be False, "pareto", or a divisor for each column.
        correlation, answers: as for `factor_analysis`. Ordered categories become numbers where
            `correlation` is not "pearson", `answers` is given, or no column holds numbers.
        columns: the variables, by name or position, in place of those that the rules choose.
        meta: a sample sheet, as a frame or a file's path, which is joined by the rows' labels.
        supplementary: columns, by name or position, that are placed among the components without
            shaping them. Those of text, and those also named in `categorical`, give groups.
        supplementary_rows: the same for rows: labels, positions, or a mask.
        categorical: columns whose categories take part beside the numbers (FAMD).
        rotation: "varimax", "quartimax", "promax" or "oblimin".
        normalize: rotate with Kaiser normalisation.
        weights: a count for each row, or the name of the column that holds them.
        missing, sign, ddof: as for `pca`. FactoMineR's numbers need `ddof=0`. `missing` may also
            be "pairwise", which takes each correlation from the rows that have both cells.
        like: "spss" for SPSS's form of promax.
    """
    check_choice("rotation", rotation, (None, *ROTATIONS))
    check_choice("like", like, (None, "spss"))
    check_switches(normalize=normalize)
    options = Options(
        check_k(k),
        steps=parse_steps(steps),
        scale=bool(scale) if is_switch(scale) else scale,
        missing=row_rule(missing),
        ddof=ddof,
        sign=sign,
    )
    named = [*one_or_many(supplementary), *one_or_many(categorical), weights]
    named += covariates_of(options.steps)
    fitter = partial(fit_correlations, correlation=correlation, pairwise=missing == "pairwise")
    keep = [name for name in named if isinstance(name, str)]
    opened = partial(
        open_rows_or_matrix,
        missing=options.missing,
        interpret=True,
        columns=columns,
        meta=meta,
        keep=keep,
    )
    if correlation != "pearson" or answers is not None:
        table = numbered_answers(table, answers, skip=keep)[0]
    data, origin = opened(table)
    if isinstance(data, Rows) and not data.block.n_columns and not one_or_many(categorical):
        data, origin = opened(numbered_answers(table, skip=keep)[0])
    given = {
        "supplementary": supplementary,
        "supplementary_rows": supplementary_rows,
        "categorical": categorical,
    }
    if isinstance(data, Moments):
        if weights is not None or options.steps or any(map(one_or_many, given.values())):
            raise ValueError(
                "steps, weights, supplementary elements and categories need the rows themselves: "
                "pass the table, not its matrix"
            )
        analysis = _analyze_summary(data, origin, options, fitter)
    else:
        coded, roles = assign_roles(data, options, weights=weights, **given)
        if roles.coding is not None and (correlation != "pearson" or missing == "pairwise"):
            raise ValueError(
                f"{argument('categorical')} goes with neither {argument('correlation')} nor "
                f"{argument('missing', 'pairwise')}: leave one of them out"
            )
        # Without steps or categories, the rows that the analysis holds anyway will do.
        rows = data if options.steps or roles.coding else None
        own: dict[str, Any] = {"correlation": correlation, "normalize": normalize}
        own |= {"sign": sign, "ddof": ddof}
        own |= {"supplementary": supplementary, "categorical": categorical, "like": like}
        again = partial(_given, rows, options, missing, own | {"weights": weights})
        analysis = _analyze_rows(coded, roles, options, fitter, again)
    log_skipped(analysis.remarks)
    typed = {"columns": columns, "meta": meta, "like": like, "answers": answers}
    if correlation != "pearson":
        analysis, typed["correlation"] = (
            replace(analysis, correlation_type=correlation),
            correlation,
        )
    if missing == "pairwise":
        typed["missing"] = missing
    if arguments := {
        name: _typed(name, value) for name, value in typed.items() if value is not None
    }:
        analysis = replace(analysis, arguments=arguments)
    if rotation is None:
        return analysis
    rotated = rotate_model(analysis.model, rotation, normalize, sign, analysis.scores, like=like)
    stalled = () if rotated.converged else (remark("not-converged", (rotation,)),)
    return replace(analysis, rotated=rotated, remarks=(*stalled, *analysis.remarks))


def _given(
    rows: Rows | None, options: Options, missing: str, arguments: dict[str, Any], held: Rows
) -> Given:
    defaults = analyze.__kwdefaults__ or {}
    chosen = {
        name: value
        for name, value in arguments.items()
        if not (type(value) is type(defaults[name]) and value == defaults[name])
    }
    return Given(rows or replace(held, weights=None), options.k, options.scale, missing, chosen)


def _typed(name: str, value: Any) -> str:
    """A short value as it is typed, and any other by its argument's name. A path stays private."""
    is_short = isinstance(value, str | list | tuple) and len(repr(value)) <= 200
    return repr(value) if is_short and name != "meta" else name


def _analyze_summary(
    moments: Moments, origin: Origin, options: Options, fitter: Fitter
) -> Analysis:
    spectrum = fitter(moments, options).spectrum
    return Analysis(
        model=leading_components(spectrum, options.k, moments),
        spectrum=spectrum,
        suggested_k=SuggestedCounts(spectrum, moments),
        origin=origin,
        remarks=spectrum_remarks(spectrum),
        _moments=moments,
        groups={},
        supplementary_rows=np.empty(0, int),
    )


def _analyze_rows(
    raw: Rows, roles: Roles, options: Options, fitter: Fitter, given: Callable[[Rows], Given]
) -> Analysis:
    table = raw
    step_fields: dict[str, Any] = {}
    if options.steps:
        raw, table, step_fields = _after_steps(raw, options.steps)
        scale = rule_for(options.scale, table.block, raw.block)
        options = options._replace(steps=(), scale=scale)
    rows, coding = table.fitted, roles.coding
    if coding is None:
        found, dimensions = fitter(table, options), None
    else:
        spectrum = fit_mixed(coding, rows, options)
        found = Correlated(spectrum, None, spectrum_remarks(spectrum))
        dimensions = count_dimensions(coding, spectrum)
    spectrum, moments = found.spectrum, found.moments
    sample = Sample.of(rows)
    counts = SuggestedCounts(found.for_rules, sample.rows, dimensions)
    if step_fields:
        counts = SuggestedCounts(replace(found.for_rules, **step_fields), _few_of(raw.fitted))
    k = options.k
    if isinstance(k, str):
        if k in counts.undefined:
            raise ValueError(f"{counts.undefined[k]} Give k as a count or a share")
        k = max(counts[k], 1)
    model = leading_components(spectrum, k, rows)
    points = row_points(table.block, model, table.selection.weights)
    held = HeldRows.of(table, sample, model, points.distance)
    n_numeric = rows.n_columns if coding is None else len(coding.numeric)
    beside = placed(table, roles, points.coordinates, spectrum, model)
    if step_fields:
        model, spectrum = replace(model, **step_fields), replace(spectrum, **step_fields)
    if raw.dtype != FLOAT64:
        # The statistics are worked out in float64, but scores follow the data, as `pca`'s do.
        model = replace(model, components=model.components.astype(FLOAT32))
    return Analysis(
        model=model,
        spectrum=spectrum,
        suggested_k=counts,
        origin=table.origin,
        remarks=(*found.table_remarks(raw), *roles.remarks, *found.remarks),
        supplementary_rows=roles.supplementary_rows,
        rows=RowPoints(**vars(points), diagnostics=Diagnostics(held, n_numeric)),
        selection=table.selection,
        coding=coding,
        _moments=moments,
        _sample=sample,
        _held=held,
        given=given(held.table),
        _roles=roles,
        **beside,
    )


def _after_steps(table: Rows, steps: Steps) -> tuple[Rows, Rows, dict[str, Any]]:
    """The rows before and after steps that the fitted ones teach, and a model's fields for them."""
    from eckart.sources.covariates import rows_with_covariates
    from eckart.steps.applying import Chain
    from eckart.steps.learning import learn_in_memory

    table = rows_with_covariates(table, covariates_of(steps))
    steps, fitted = learn_in_memory(steps, table)
    is_whole = table.selection.weights is None
    block = fitted if is_whole else Chain(steps, table.missing).applied(table.block)
    fields = {"steps": steps, "input_columns": table.columns, "n_inputs": table.block.n_columns}
    return table, table.with_values(block.to_numpy(), block.columns), fields


def _few_of(rows: Dense) -> Dense:
    """A copy of as many rows as cross-validation can use, to learn the steps anew in each fold."""
    count = int(np.clip(2**24 // rows.n_columns, 200, 2000))
    few = rows.take(np.sort(np.random.default_rng(0).permutation(rows.n_rows)[:count]))
    return Dense(few.values, None, few.columns).with_covariates(few.covariates)
