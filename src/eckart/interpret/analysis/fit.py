"""From a table to a finished analysis."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64
from eckart.checks import check_choice, check_k, check_switches
from eckart.decompose import K, Options, parse_steps
from eckart.interpret.analysis.bootstrap import Sample
from eckart.interpret.analysis.contributions import row_points
from eckart.interpret.analysis.counts import SuggestedCounts
from eckart.interpret.analysis.held import HeldRows, holding
from eckart.interpret.analysis.mixed import count_dimensions, fit_mixed
from eckart.interpret.analysis.outliers import Diagnostics, RowPoints
from eckart.interpret.analysis.result import Analysis
from eckart.interpret.analysis.roles import Roles, assign_roles
from eckart.interpret.analysis.statistics import placed
from eckart.interpret.fitting import spectrum_remarks
from eckart.interpret.questionnaires.answers import Orders, numbered_answers, orders_of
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
from eckart.steps.spectrum import set_aside
from eckart.steps.step import Steps, covariates_of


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
    """The principal components of a table, with the statistics that a paper reports.

    Args:
        table: a file's path, a frame, an array, a `Table`, or `Moments`. Ids, years and columns of
            text are left out, unless an argument below names them.
        k: how many components to keep: a count, a share, a rule's name, or None for all.
        steps: what is done to the rows first, as for `pca`. They are learnt from the fitted rows.
        scale: standardise the columns, and so analyse the correlation matrix. As for `pca`, it
            may also be False, "pareto", or a divisor for each column.
        correlation: "pearson", "spearman", or "polychoric" for items with a few ordered answers.
        answers: the order of text answers, as for `factor_analysis`. Ordered categories become
            numbers if this is given, `correlation` is not "pearson", or no column holds numbers.
        columns: the variables, by name or position, in place of those that the rules choose.
        meta: a sample sheet, as a frame or a file's path, which is joined by the rows' labels.
        supplementary: columns, by name or position, that are placed among the components without
            shaping them. Those of text, and those also named in `categorical`, give groups.
        supplementary_rows: the same for rows: labels, positions, or a mask.
        categorical: columns whose categories take part beside the numbers (FAMD).
        rotation: "varimax", "quartimax", "promax" or "oblimin".
        normalize: rotate with Kaiser normalisation.
        weights: a count for each row, or the name of the column that holds them.
        missing: "refuse" missing cells, "drop" their rows, "fit" them, or take each correlation
            "pairwise" from the rows that have both cells.
        sign: make each component's largest entry positive ("max"), or its "sum".
        ddof: variances divide by the number of rows less this. FactoMineR's numbers need 0.
        like: "spss" for SPSS's form of promax.

    Examples:
        >>> a = eckart.analyze("examples/wine.csv", k=2, supplementary="cultivar")
        >>> a.explained.round(3)
        array([0.362, 0.192])
        >>> round(a.kmo.overall, 2)
        0.78
    """
    arguments = _changed(locals())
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
    named = *one_or_many(supplementary), *one_or_many(categorical), weights
    keep = [name for name in (*named, *covariates_of(options.steps)) if isinstance(name, str)]
    opened = partial(
        open_rows_or_matrix,
        missing=options.missing,
        interpret=True,
        columns=columns,
        meta=meta,
        keep=keep,
    )
    orders: Orders = ()
    if correlation != "pearson" or answers is not None:
        table, orders = numbered_answers(table, answers, skip=keep)
    data, origin = opened(table)
    if isinstance(data, Rows) and not data.block.n_columns and not one_or_many(categorical):
        table, orders = numbered_answers(table, skip=keep)
        data, origin = opened(table)
    if isinstance(data, Moments):
        if weights is not None or options.steps or one_or_many(supplementary_rows) or named[1:]:
            raise ValueError(
                "steps, weights, supplementary elements and categories need the rows themselves: "
                "pass the table, not its matrix"
            )
        fields = _analyze_summary(data, origin, options, correlation)
    else:
        aside = set_aside(options.steps, data.columns, taken=keep)
        coded, roles = assign_roles(
            data,
            options,
            supplementary=[*one_or_many(supplementary), *(n for r in aside for n in r.names)],
            supplementary_rows=supplementary_rows,
            categorical=categorical,
            weights=weights,
        )
        roles.remarks.extend(aside)
        if roles.coding is not None and (correlation != "pearson" or missing == "pairwise"):
            raise ValueError(
                f"{argument('categorical')} goes with neither {argument('correlation')} nor "
                f"{argument('missing', 'pairwise')}: leave one of them out"
            )
        fields = _analyze_rows(coded, roles, options, correlation, missing == "pairwise")
        # Without steps or categories, the rows that the analysis holds anyway are those given.
        rows = holding(data, data.values) if options.steps or roles.coding else None
        fields |= {"_given": (rows, options.k), "answers": orders_of(coded, orders)}
    log_skipped(fields["remarks"])
    analysis = Analysis(**fields, correlation_type=correlation, arguments=arguments)
    if rotation is None:
        return analysis
    rotated = rotate_model(analysis.model, rotation, normalize, sign, analysis.scores, like=like)
    stalled = () if rotated.converged else (remark("not-converged", (rotation,)),)
    return replace(analysis, rotated=rotated, remarks=(*stalled, *analysis.remarks))


def _changed(given: dict[str, Any]) -> dict[str, Any]:
    """The keyword arguments of `analyze` that differ from their defaults."""
    return {
        name: given[name]
        for name, usual in (analyze.__kwdefaults__ or {}).items()
        if not (type(given[name]) is type(usual) and given[name] == usual)
    }


def _analyze_summary(
    moments: Moments, origin: Origin, options: Options, correlation: str
) -> dict[str, Any]:
    spectrum = fit_correlations(moments, options, correlation, pairwise=False).spectrum
    return {
        "model": leading_components(spectrum, options.k, moments),
        "spectrum": spectrum,
        "suggested_k": SuggestedCounts(spectrum, moments),
        "origin": origin,
        "remarks": spectrum_remarks(spectrum),
        "_moments": moments,
        "groups": {},
        "supplementary_rows": np.empty(0, int),
    }


def _analyze_rows(
    raw: Rows, roles: Roles, options: Options, correlation: str, pairwise: bool
) -> dict[str, Any]:
    table = raw
    step_fields: dict[str, Any] = {}
    if options.steps:
        raw, table, step_fields = _after_steps(raw, options.steps)
        scale = rule_for(options.scale, table.block, raw.block)
        options = options._replace(steps=(), scale=scale)
    rows, coding = table.fitted, roles.coding
    if coding is None:
        found, dimensions = fit_correlations(table, options, correlation, pairwise), None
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
    return beside | {
        "model": model,
        "spectrum": spectrum,
        "suggested_k": counts,
        "origin": table.origin,
        "remarks": (*found.table_remarks(raw), *roles.remarks, *found.remarks),
        "supplementary_rows": roles.supplementary_rows,
        "rows": RowPoints(**vars(points), diagnostics=Diagnostics(held, n_numeric)),
        "selection": table.selection,
        "coding": coding,
        "_moments": moments,
        "_sample": sample,
        "_held": held,
        "_roles": roles,
    }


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
