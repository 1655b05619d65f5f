"""Factor analysis: what the columns share, apart from what each has alone."""

from dataclasses import replace
from typing import Any, Literal, get_args

import numpy as np

from eckart.arrays import Array
from eckart.checks import check_choice, check_k, check_switches, warn_unconverged
from eckart.decompose import Options
from eckart.interpret.analysis.adequacy import NULL, dependent_columns
from eckart.interpret.analysis.associations import associations
from eckart.interpret.factors.criteria import likelihood_discrepancy
from eckart.interpret.factors.extraction import extract
from eckart.interpret.factors.result import FactorModel
from eckart.interpret.factors.solution import Method, Scoring, degrees_of_freedom
from eckart.interpret.fitting import correlation_of
from eckart.interpret.questionnaires.answers import open_items, scale_remarks
from eckart.interpret.questionnaires.correlations import (
    Correlated,
    Correlation,
    Gaps,
    fit_correlations,
    row_rule,
)
from eckart.interpret.rotation import ROTATIONS, Rotation, RotationName, rotate
from eckart.messages import argument, for_caller, listed
from eckart.names import Names, column_names, find_columns, one_or_many
from eckart.numerics.signs import SignRule, oriented
from eckart.remarks import log_skipped, named, remark
from eckart.results.decomposition import spread_out
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.solvers.choose_k.rules import leading_components
from eckart.sources.meta import as_numbers
from eckart.sources.tables import Rows


def factor_analysis(
    data: Any,
    k: int | str | None = None,
    *,
    method: Method = "ml",
    correlation: Correlation = "pearson",
    rotation: RotationName | None = None,
    like: Literal["spss"] | None = None,
    normalize: bool = True,
    scores: Scoring = "regression",
    answers: Any = None,
    columns: Any = None,
    supplementary: Any = (),
    meta: Any = None,
    weights: Any = None,
    missing: Gaps = "refuse",
    sign: SignRule | None = None,
    ddof: float = 1,
) -> FactorModel:
    """The common factors of a table's correlations.

    Args:
        data: a frame, an array, a `Table`, a file's path, or `Moments`. Ordered categories are
            numbered from 1. Other text, ids and years are left out.
        k: how many factors: a count, or a rule's name. By default, parallel analysis decides.
        method: "ml" for maximum likelihood, as in R's `factanal`; "paf" for principal axis
            factoring; or "minres" for minimum residuals.
        correlation: "pearson", "spearman", or "polychoric" for items with a few ordered answers.
        rotation: "varimax", "quartimax", "promax" or "oblimin".
        like: "spss" stops "paf" where SPSS does, uses its promax, and makes Kaiser's rule and
            the sign "sum" the defaults.
        normalize: rotate with Kaiser normalisation.
        scores: how `transform` estimates the factors: "regression" has the least error, and
            "bartlett" has no bias.
        answers: the order of text answers, from the least: one list, several, or one by column.
        columns: the columns to analyse, in place of all that hold numbers.
        supplementary: columns, such as age or gender, that are no items. The result's
            `associations` tests each against the factor scores.
        meta: a sheet of more such columns, which is joined by the rows' labels.
        weights: a count for each row, or the name of the column that holds them.
        missing: "refuse", "drop" or "fit", as for `pca`; or "pairwise", which takes each
            correlation from the rows that have both cells.
        sign: make each factor's largest loading positive ("max", the default), or their "sum".
        ddof: variances divide by the number of rows less this.

    Examples:
        >>> f = eckart.factor_analysis("examples/wine.csv", rotation="varimax")
        >>> f.k, f.loadings.shape
        (3, (13, 3))
        >>> round(f.test.rmsea, 2)
        0.13
    """
    check_choice("method", method, get_args(Method))
    check_choice("rotation", rotation, (None, *ROTATIONS))
    check_choice("like", like, (None, "spss"))
    check_choice("scores", scores, get_args(Scoring))
    check_switches(normalize=normalize)
    wanted = check_k(k) or ("kaiser" if like else "parallel")
    if isinstance(wanted, float):
        raise ValueError(
            f'{argument("k")} cannot be {k!r}: give a count of factors, or a rule like "parallel"'
        )
    sign = sign or ("sum" if like else "max")
    options = Options(wanted, scale=True, missing=row_rule(missing), ddof=ddof, sign=sign)
    keep = [name for name in one_or_many(supplementary) if isinstance(name, str)]
    table, origin, orders = open_items(
        data, answers, keep, columns=columns, meta=meta, weights=weights, missing=options.missing
    )
    table, beside = _set_aside(table, supplementary, weights)
    found = fit_correlations(table, options, correlation, pairwise=missing == "pairwise")
    spectrum, varies = found.spectrum, found.spectrum.std > 0
    count = _factor_count(wanted, found, table, limited=(method, like) != ("paf", "spss"))
    _check_independent(spectrum)

    matrix, principal = correlation_of(spectrum, found.moments), spectrum.loadings
    if not varies.all():
        matrix, principal = matrix[varies][:, varies], principal[varies, : varies.sum()]
    eigenvalues = spectrum.eigenvalues[: len(matrix)]
    fit = extract(matrix, principal, count, method, like)
    unrotated, uniquenesses = oriented(fit.loadings.T, sign).T, fit.uniquenesses
    if not like:
        unrotated = unrotated[:, np.argsort(-(unrotated**2).sum(axis=0), kind="stable")]
    rotated = _rotated(unrotated, fit.rank, rotation, normalize=normalize, sign=sign, like=like)
    if scores == "regression":
        coefficients = principal / eigenvalues**2 @ (principal.T @ rotated.structure)
    else:
        weighted = rotated.loadings / uniquenesses[:, None]
        coefficients = weighted @ np.linalg.pinv(rotated.loadings.T @ weighted)
    objective = likelihood_discrepancy(matrix, eigenvalues, unrotated, uniquenesses)
    pearson = None
    if correlation != "pearson":
        pearson = correlation_of(*fit_correlations(table, options, "pearson", pairwise=True)[:2])

    remarks = [*found.table_remarks(table), *found.remarks, *scale_remarks(table)]
    if fit.heywood.any():
        names = named(column_names(spectrum.columns, len(varies)), varies)
        remarks.append(remark("heywood", named(names, fit.heywood)))
    if not fit.converged:
        warn_unconverged("factor analysis", "in the steps that it is allowed: try fewer factors")
    if not (fit.converged and rotated.converged):
        remarks.append(remark("not-converged", (rotation if fit.converged else method.upper(),)))
    log_skipped(remarks)
    matrices = np.zeros((3, len(varies), count))
    matrices[:, varies] = rotated.loadings, coefficients, unrotated
    model = FactorModel(
        # As the components of `pca` do, these two give scores and rows the data's precision.
        loadings=matrices[0].astype(table.dtype),
        score_coefficients=matrices[1].astype(table.dtype),
        unrotated=matrices[2],
        phi=rotated.phi,
        uniquenesses=spread_out(uniquenesses, varies),
        objective=max(objective, 0.0),
        rotation=rotation,
        mean=spectrum.mean,
        scale=spectrum.scale,
        columns=spectrum.columns,
        n_rows=spectrum.n_rows,
        weight=spectrum.weight,
        missing=options.missing,
        remarks=tuple(remarks),
        method=method,
        correlation_type=correlation,
        like=like,
        normalized=bool(normalize),
        scoring=scores,
        rule=wanted if isinstance(wanted, str) else None,
        spectrum=spectrum,
        pearson=pearson,
        answers=orders,
        origin=replace(origin, row_labels=None, others={}),
    )
    if isinstance(table, Moments) or not beside:
        return model
    others = {name: as_numbers(table.origin.others[name]) for name in beside}
    # Codes that a file has labels for are groups, not amounts.
    numeric = tuple(
        n for n in beside if others[n].dtype.kind in "fiu" and n not in origin.value_labels
    )
    found_scores, counts = model.transform(table.values), table.selection.row_weights
    return replace(model, associations=associations(others, numeric, found_scores, counts))


def _set_aside(
    table: Rows | Moments, supplementary: Any, weights: Any
) -> tuple[Rows | Moments, Names]:
    """The table of the items alone, and the columns to test against the factors."""
    if isinstance(table, Moments):
        if one_or_many(supplementary):
            raise ValueError("supplementary columns need the rows: pass the table, not its matrix")
        return table, ()
    beside = find_columns(supplementary, table.headings, "supplementary")
    sheet = (name for name in table.origin.meta if not (type(weights) is str and name == weights))
    return table.without(beside), (*beside, *sheet)


def _factor_count(
    wanted: int | str, found: Correlated, table: Rows | Moments, limited: bool
) -> int:
    """`limited` allows no more factors than the correlations can determine. SPSS is not."""
    spectrum = found.spectrum
    p, n_rows = int(np.count_nonzero(spectrum.std)), spectrum.n_rows
    if n_rows is not None and n_rows <= p:
        raise ValueError(
            f"factor analysis needs more rows than columns, and the data has {n_rows:,} "
            f"rows and {p:,} columns: use fewer columns, or principal components"
        )
    most = sum(degrees_of_freedom(p, count) >= 0 for count in range(1, p)) if limited else p - 1
    if not most:
        raise ValueError(
            f"factor analysis needs at least 3 columns that vary, and the data has {p}"
        )
    if isinstance(wanted, int):
        if wanted > most:
            raise ValueError(
                f"{argument('k', wanted)} is too many factors for {p} columns that vary: "
                f"ask for {most} or fewer"
            )
        return wanted
    if n_rows is None and wanted == "parallel":
        cure = for_caller(python="pass n_rows to from_matrix", command="give --rows")
        raise ValueError(
            f"parallel analysis needs the number of rows: {cure}, or give {argument('k')}"
        )
    rows = table if isinstance(table, Moments) else table.fitted
    return min(leading_components(found.for_rules, wanted, rows).k, most)


def _check_independent(spectrum: Model) -> None:
    varies = spectrum.std > 0
    if spectrum.eigenvalues[-1] >= NULL:
        return
    names = named(column_names(spectrum.columns, len(varies)), varies)
    if dependent := dependent_columns(spectrum.eigenvalues, spectrum.components[:, varies], names):
        raise ValueError(
            f"the correlation matrix is singular, since {listed(dependent)} depend linearly on "
            "each other: leave out those that the rest determine, or use principal components"
        )


def _rotated(loadings: Array, rank: int, method: str | None, **options: Any) -> Rotation:
    """Only the first `rank` factors have loadings to rotate."""
    matrix, phi = np.eye(loadings.shape[1]), np.eye(loadings.shape[1])
    if method is None or not rank:
        return Rotation("", loadings, matrix, phi, True)
    found = rotate(loadings[:, :rank], method, **options)
    matrix[:rank, :rank], phi[:rank, :rank] = found.matrix, found.phi
    return Rotation(method, loadings @ matrix, matrix, phi, found.converged)
