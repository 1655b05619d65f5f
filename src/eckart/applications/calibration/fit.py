"""Principal component regression: predicting a response from the scores of many variables."""

from collections.abc import Hashable
from typing import Any

import numpy as np

from eckart.applications.calibration.result import Calibration
from eckart.applications.calibration.validation import cross_validated, fewest_adequate, regressed
from eckart.applications.monitoring.limits import rounding_q, tame_limit
from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_count, check_k, is_whole
from eckart.decompose import K, Options, fit, parse_steps
from eckart.messages import Remark, argument, at_row, for_caller, log
from eckart.remarks import log_skipped
from eckart.sources.categories import Categorical
from eckart.sources.covariates import rows_with_covariates
from eckart.sources.meta import as_numbers
from eckart.sources.tables import Rows, including, open_rows
from eckart.steps.divisors import Scale
from eckart.steps.learning import learn_in_memory
from eckart.steps.spectrum import spectrum_rows
from eckart.steps.step import covariates_of

# Cross-validation tries up to this many components, unless k asks for more.
MOST_TRIED = 50
FEWEST_ROWS = 4
# The limits of T² and Q each let through this share of the rows that are like the fitted ones.
CONFIDENCE = 0.999


def pcr(
    x: Any,
    y: Any,
    k: K = "cv",
    *,
    steps: Any = (),
    scale: Scale = False,
    folds: Any = 10,
    columns: Any = None,
    meta: Any = None,
    weights: Any = None,
    missing: Missing = "refuse",
) -> Calibration:
    """Predict a number from many correlated measurements: principal component regression.

    The error is cross-validated for every count of components. Each fold learns its own steps,
    means and scales.

    Args:
        x: (n, p) any rows that `pca` takes. A frame's ids and text are left out, as a file's are.
        y: the response: a number for each row, or the name of a column of x. A Series is matched by
            label. Rows without it are left out.
        k: "cv" keeps the fewest components that predict about as well as any count does. Anything
            else is as for `pca`.
        steps: what is done to each row first, as for `pca`.
        scale: as for `pca`. Columns in different units need True.
        folds: a number of folds, to which the rows are dealt in turn; n or more leaves out one row
            at a time. Or each row's group, as values or a column's name, which holds the repeated
            measurements of a sample out together.
        columns: the variables, by name or position, in place of those that the rules choose.
        meta: a sample sheet, whose columns may be named as `y`, `folds` and `weights`.
        weights: how many times each row counts, in the fit and in its error, or a column's name.
        missing: "refuse" missing cells of x, "drop" their rows, or "fit" every observed cell.

    Examples:
        >>> fit = eckart.pcr("examples/meat.csv", "fat", 10, steps=["snv"])
        >>> print(f"{fit.rmsecv[9]:.1f} {fit.predict('examples/meat_new.csv')[0]:.1f}")
        2.1 50.3
    """
    k, roles = check_k(k), [role for role in (y, folds) if isinstance(role, str)]
    columns = including(columns, y) if meta is None else columns
    table = open_rows(
        x, weights=weights, missing=missing, interpret=True, columns=columns, meta=meta, keep=roles
    )
    table, response, name = _response(table, y)
    table, groups = (table, None) if is_whole(folds) else table.role(folds, "folds")[:2]
    steps = parse_steps(steps)
    table = spectrum_rows(rows_with_covariates(table, covariates_of(steps)), steps)
    remarks = list(table.remarks)
    if unmeasured := int(np.count_nonzero(np.isnan(response))):
        template = "Left out {count: row} without a value of {response!r}."
        remarks.append(Remark("no-response", template, count=unmeasured, response=name))
        log(remarks[-1])
    used = np.flatnonzero(table.selection.active & ~np.isnan(response))
    if len(used) < FEWEST_ROWS or np.ptp(response[used]) == 0:
        raise ValueError(
            f"a regression needs {FEWEST_ROWS} rows or more, and a response that varies"
        )
    rows, measured, counts = table.block.take(used), response[used], np.ones(len(used))
    if table.weights is not None:
        counts = table.weights[used]
        rows = rows.weighted(counts)
    dealt = _dealt(len(used), folds) if groups is None else _grouped(groups[used])

    options = Options(scale=scale, missing=missing, steps=steps)
    # A cell that a step cannot take is found here, where its row is counted among all the rows.
    width = learn_in_memory(options.steps, table)[1].n_columns
    most = min(len(used) - np.bincount(dealt).max() - 1, width)
    if most < 1:
        raise ValueError(f"{argument('folds')} leaves too few rows to fit: use more groups")
    if k != "cv" and not isinstance(k, int):
        k = fit(rows, options._replace(k=k))[0].k
    tried = options._replace(k=int(min(max(MOST_TRIED, k if isinstance(k, int) else 0), most)))
    held = cross_validated(rows, measured, dealt, tried)
    squared_errors = (held.predictions - measured[:, None]) ** 2
    k = k if isinstance(k, int) else fewest_adequate(squared_errors, counts)
    model, slopes = regressed(rows, measured, options._replace(k=k))
    t2, q = held.statistics(k)
    t2_limit, q_limit = (tame_limit(each, counts, len(used), CONFIDENCE)[0] for each in (t2, q))
    t2_limit, q_limit = t2_limit or 1.0, max(q_limit, rounding_q(model)) or 1.0
    log_skipped(remarks)
    return Calibration(
        model=model,
        slopes=slopes,
        response=name,
        measured=measured,
        weights=counts,
        fitted=np.average(measured, weights=counts) + model.scores_of(rows) @ slopes,
        held_out=held.predictions[:, k - 1].copy() if k <= most else np.full(len(used), np.nan),
        held_out_distance=np.maximum(t2 / t2_limit, q / q_limit),
        t2_limit=t2_limit,
        q_limit=q_limit,
        rmsecv=np.sqrt(counts @ squared_errors / counts.sum()),
        n_folds=int(dealt.max() + 1),
        positions=used,
        row_labels=table.origin.row_labels and table.origin.row_labels[used],
        remarks=tuple(dict.fromkeys([*remarks, *model.remarks])),
    )


def _response(table: Rows, y: Any) -> tuple[Rows, Array, Hashable]:
    table, cells, name = table.role(y, for_caller(python="y", command="response"))
    try:
        response = as_numbers(cells).astype(FLOAT64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"the response {name!r} must hold numbers: {error}") from None
    for row in np.flatnonzero(np.isinf(response))[:1].tolist():
        raise ValueError(f"the response {name!r} has an infinity {at_row(row)}: correct it")
    return table, response, name


def _dealt(n_rows: int, folds: Any) -> Array:
    return np.arange(n_rows) % min(check_count("folds", folds, 2), n_rows)


def _grouped(groups: Array) -> Array:
    return Categorical.of("folds", groups).codes
