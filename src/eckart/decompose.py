"""The entry points: from data, a summary or a matrix to a model."""

from contextlib import suppress
from dataclasses import replace
from operator import methodcaller
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np

from eckart.arrays import Array
from eckart.checks import (
    Missing,
    check_choice,
    check_k,
    check_missing,
    check_not_negative,
    check_switches,
    default_tol,
)
from eckart.messages import argument
from eckart.numerics.signs import SignRule, oriented
from eckart.remarks import remark
from eckart.results.model import Model
from eckart.scatter import Moments, unknown_row_count
from eckart.solvers.choose_k.rules import leading_components
from eckart.solvers.plan import Solution, solve, solve_moments
from eckart.solvers.problem import Request
from eckart.sources.block import Block
from eckart.sources.errors import MissingCellError, no_rows, no_rows_to_weigh
from eckart.sources.matrices import matrix_moments
from eckart.sources.opening import in_memory, open_source
from eckart.sources.source import Source
from eckart.sources.weights import weighed
from eckart.steps.divisors import Scale, is_switch, name_of, rule_for
from eckart.steps.step import Steps, covariates_of
from eckart.system.memory import require_memory

K: TypeAlias = int | float | str | None


class Options(NamedTuple):
    """The arguments of `pca` but for the data and its weights.

    With `keep_summary`, `fit` takes only routes that give the summary of the rows.
    """

    k: K = None
    scale: Scale = False
    center: bool = True
    missing: Missing = "refuse"
    whiten: bool = False
    ddof: float = 1
    sign: SignRule = "max"
    tol: float | None = None
    steps: Steps = ()
    keep_summary: bool = False


def pca(
    data: Any,
    k: K = None,
    *,
    steps: Any = (),
    meta: Any = None,
    scale: Scale = False,
    center: bool = True,
    weights: Any = None,
    missing: Missing = "refuse",
    whiten: bool = False,
    ddof: float = 1,
    sign: SignRule = "max",
    tol: float | None = None,
) -> Model:
    """The principal components of some rows.

    Args:
        data: an array, a frame, a sparse matrix, AnnData, a Dask collection, a file's path,
            genotypes, an iterable of batches, or `Moments`. Rows are observations.
            It is never changed.
        k: None for all the components; a count; a share such as 0.85, for the fewest that reach
            it; or a rule: "kaiser", "parallel", "broken-stick", "mle", "gavish-donoho" or "cv".
        steps: what is done to the rows first, in order, such as ["snv", "savgol:11,2,1"].
        meta: a frame or a file with the rows' labels, and columns that the step regress names.
        scale: True divides each column by its standard deviation, to analyse the correlation
            matrix, and "pareto" by the root of that. Or give a divisor for each column.
        center: subtract each column's mean.
        weights: how many times each row counts, or the name of the column that says so. Zero
            drops a row. A Series is matched to the rows by label.
        missing: "refuse" missing cells, "drop" their rows, or "fit" every observed cell.
        whiten: make `transform` give scores of variance 1.
        ddof: variances divide by the number of rows less this.
        sign: "max" makes each component's largest entry positive, and "sum" its sum.
        tol: the relative error allowed in each eigenvalue: by default 1e-8, or 1e-4 for float32.
            0 asks for all that the arithmetic can give.

    Returns:
        A frozen `Model`, which prints, plots, saves, and turns rows into scores.

    Examples:
        >>> from sklearn.datasets import load_wine
        >>> wine = load_wine(as_frame=True).data
        >>> model = eckart.pca(wine, 2, scale=True)
        >>> model.explained.round(3)
        array([0.362, 0.192])
        >>> list(model.transform(wine).columns)
        ['PC1', 'PC2']
    """
    options = Options(
        k=check_k(k),
        scale=scale,
        center=center,
        missing=missing,
        whiten=whiten,
        ddof=ddof,
        sign=sign,
        tol=tol,
        steps=parse_steps(steps),
    )
    given = prepare(open_for_steps(data, options.steps, meta), weights)
    # Steps drop incomplete rows themselves, so that their errors count every row.
    as_given = missing == "refuse" or options.steps
    model = fit(given if as_given else prepare(given, None, missing), options)[0]
    if missing != "refuse" and (count := (given.n_rows or 0) - (model.n_rows or 0)) > 0:
        code = "incomplete-rows" if missing == "drop" else "empty-rows"
        return replace(model, fit_remarks=(*model.fit_remarks, remark(code, count=count)))
    return model


def parse_steps(steps: Any) -> Steps:
    """From a list of texts such as "savgol:11,2,1", or of a model's steps; or from just one."""
    if steps is None or (isinstance(steps, list | tuple) and not steps):
        return ()
    # A fit without steps imports none of them.
    from eckart.steps.parsing import parsed

    return parsed(steps)


def open_for_steps(data: Any, steps: Steps, meta: Any = None) -> Any:
    """The data as it is, or as a source that has the covariates if the steps need any."""
    if steps and (names := covariates_of(steps)) and not isinstance(data, Moments):
        from eckart.sources.covariates import open_with_covariates

        return open_with_covariates(data, names, meta)
    if meta is not None:
        raise ValueError(
            f"{argument('meta')} holds the columns that the step regress names, and there is no "
            "such step: add it, or leave the sheet out"
        )
    return data


def moments(
    data: Any,
    *,
    weights: Any = None,
    missing: Literal["refuse", "drop"] = "refuse",
    ddof: float = 1,
) -> Moments:
    """The count, mean and covariance of some rows, in one pass. `a + b` merges two exactly.

    `pca` takes the result in place of the data, so parts of a table can be summarised apart.

    Args:
        data: any kind of data that `pca` takes.
        weights: how many times each row counts, or the name of the column that says so.
        missing: "refuse" missing cells, or "drop" their rows.
        ddof: variances divide by the number of rows less this.

    Examples:
        >>> both = eckart.moments([[1, 2], [2, 4]]) + eckart.moments([[3, 9]])
        >>> both.mean
        array([2., 5.])
        >>> eckart.pca(both, 1).eigenvalues.round(2)
        array([13.95])
    """
    check_choice("missing", missing, ("refuse", "drop"))
    check_not_negative("ddof", ddof)
    source = prepare(data, weights, missing)
    if isinstance(source, Source):
        side = min(source.n_columns, source.n_rows or source.n_columns)
        job = f"a summary of {source.n_columns:,} columns"
        require_memory(32.0 * side * source.n_columns, job, "call pca on the data, with a count k")
        if (origin := source.integer_origin()) is None:
            source = source.moments("stable")
        else:
            source = source.mapped(methodcaller("less", origin)).moments("stable").moved(origin)
    return source if source.ddof == ddof else replace(source, ddof=ddof)


def from_matrix(
    matrix: Any, n_rows: int | None = None, *, mean: Any = None, std: Any = None
) -> Moments:
    """The summary that has a given covariance or correlation matrix.

    Args:
        matrix: a symmetric array or frame, or a file's path. It may have been rounded for print.
        n_rows: how many rows it came from. Tests, merging and some rules for k need this.
        mean: the columns' means, for `transform`; zeros by default.
        std: their standard deviations, to turn a correlation matrix into a covariance matrix.

    Examples:
        >>> published = eckart.from_matrix([[1, 0.6], [0.6, 1]], n_rows=120)
        >>> eckart.pca(published).eigenvalues
        array([1.6, 0.4])
    """
    if isinstance(matrix, str) or hasattr(matrix, "__fspath__"):
        from eckart.files.reading import read_table

        matrix = read_table(matrix, matrix=True)
    return matrix_moments(in_memory(matrix), n_rows, mean, std)


def prepare(data: Any, weights: Any = None, missing: str = "refuse") -> Source | Moments:
    """Any kind of data as the weighted rows to fit, or as the summary that it already is."""
    check_missing(missing)
    if not isinstance(data, Moments) and (data := open_source(data)).is_matrix:
        data = from_matrix(data)
    if isinstance(data, Moments):
        if weights is not None:
            raise no_rows_to_weigh()
        return data
    rows = data if weights is None else weighed(data, weights)
    rows = rows.complete_rows() if missing == "drop" else rows
    rows.layer = data.layer
    return rows


def fit(data: Source | Moments, options: Options) -> tuple[Model, Moments | None]:
    """The model, and the summary that it came from if its route made one."""
    if isinstance(data, Source) and data.sites is not None:
        return _fit_genotypes(data, options), None
    if options.steps:
        return _fit_after_steps(data, options)
    k, center, tol = options.k, bool(options.center), options.tol
    check_switches(center=options.center, whiten=options.whiten)
    check_choice("sign", options.sign, ("max", "sum"))
    check_not_negative("ddof", options.ddof)
    if center and (origin := data.integer_origin()) is not None:
        return _fit_about(origin, data, options)
    if isinstance(data, Moments) and data.n_rows is None:
        if not center and data.mean.any():
            raise unknown_row_count(argument("center", False))
        # Without a count there is no other divisor, and the matrix stands as it was given.
        options = options._replace(ddof=1)
    tol = default_tol(data.dtype) if tol is None else tol
    check_not_negative("tol", tol)
    rule, k = (k, None) if isinstance(k, str) else (None, k)
    scale = rule_for(options.scale, data)
    request = Request(
        k,
        center,
        scale=scale is not False,
        divisors=None if isinstance(scale, bool) else scale,
        ddof=options.ddof,
        tol=tol,
        dtype=data.dtype,
        keep_summary=options.keep_summary,
    )
    solution = _solve_if_complete(data, request, options.missing)
    if solution is None:
        from eckart.solvers.missing.em import solve_incomplete

        assert isinstance(data, Source)
        solution = solve_incomplete(data, request, rule, tol_given=options.tol is not None)
        rule = None if rule == "cv" else rule
    model = leading_components(_model(solution, data, options), rule, data)
    return model, solution.spectrum.moments


def steps_need_rows() -> ValueError:
    return ValueError("steps need the rows themselves, not a summary or a matrix of them")


def _fit_after_steps(data: Source | Moments, options: Options) -> tuple[Model, Moments | None]:
    if isinstance(data, Moments):
        raise steps_need_rows()
    from eckart.steps.learning import learn
    from eckart.steps.spectrum import spectrum_source

    data, remarks = spectrum_source(data, options.steps)
    steps, stepped = learn(options.steps, data, options.missing)
    scale = rule_for(options.scale, stepped, data)
    # Cross-validation needs the rows as they came, to learn the steps within each fold.
    k, rule = (None, "cv") if options.k == "cv" else (options.k, None)
    model, summary = fit(stepped, options._replace(k=k, steps=(), scale=scale))
    model = replace(
        model, steps=steps, layer=data.layer, fit_remarks=(*remarks, *model.fit_remarks)
    )
    model = replace(model, input_columns=data.columns, n_inputs=data.n_columns)
    return leading_components(model, rule, data), summary


def _fit_genotypes(calls: Any, options: Options) -> Model:
    """Genotypes have one standard scaling, in which a missing call becomes 0."""
    from eckart.results.genotypes import usual_gaps
    from eckart.sources.genotypes.opening import no_variants

    if options.steps or not options.center or not is_switch(options.scale):
        raise ValueError(
            "genotypes are centred and scaled by their allele frequencies, and take no steps: "
            "to treat them otherwise, fit the table that eckart.read_table makes of them"
        )
    if not calls.n_columns:
        raise no_variants(calls)
    if not calls.n_rows:
        raise no_rows()
    standard, mean, scale = calls.standardised()
    model = fit(standard, options._replace(scale=False, missing="refuse"))[0]
    gaps, remarks = usual_gaps(calls)
    return replace(
        model,
        mean=mean,
        scale=scale,
        std=model.std * scale,
        scaled=True,
        scaled_by="given",
        missing="drop" if options.missing == "drop" else "fit",
        sites=calls.sites,
        usual_gaps=gaps,
        fit_remarks=(*calls.remarks, *remarks),
    )


def _fit_about(
    origin: Array, data: Source | Moments, options: Options
) -> tuple[Model, Moments | None]:
    """Fit columns of large integers less an origin, since float64 would lose their last digits."""
    less = methodcaller("less", origin)
    model, summary = fit(
        data.moved(-origin) if isinstance(data, Moments) else data.mapped(less), options
    )
    mean = origin + model.mean
    model = replace(model, mean=mean, mean_rest=(origin - mean) + model.mean, layer=data.layer)
    return model, summary and summary.moved(origin)


def _solve_if_complete(data: Source | Moments, request: Request, missing: str) -> Solution | None:
    """None where there are missing cells to fit."""
    if isinstance(data, Moments):
        return solve_moments(data, request)
    if missing != "fit":
        return solve(data, request)
    # A gap in the first rows spares a pass that could only fail.
    if isinstance(data, Block) and data.n_rows and data.take(slice(64)).incomplete().any():
        return None
    with suppress(MissingCellError):
        return solve(data, request)
    return None


def _model(solution: Solution, data: Source | Moments, options: Options) -> Model:
    spectrum, z = solution.spectrum, solution.spectrum.standardised
    spread, centring, count = z.spread, z.centring, spectrum.count
    values: Array = spectrum.values[:count]
    if not spectrum.accurate or (count and values[-1] <= spectrum.errors[count - 1]):
        # What cannot be told from zero must not be blown up by whitening.
        values = np.where(values > spectrum.errors[:count], values, 0.0)
    deviations, std = np.sqrt(values / z.dof), np.sqrt(spread.squares / z.dof)
    if spread.unit is not None:
        deviations, std = deviations * z.unit, std * spread.unit
    total, vectors = z.total or 1.0, spectrum.vectors[:count].astype(data.dtype, copy=False)
    divisor = centring.divisor if z.request.scale else None
    return Model(
        # A few vectors are copied out, so that the model does not keep the others alive.
        components=oriented(vectors, options.sign, overwrite=count > 0.9 * len(spectrum.vectors)),
        deviations=deviations,
        explained=values / total,
        unexplained=solution.remainder / total,
        error=spectrum.relative,
        mean=centring.origin + centring.offset,
        scale=np.ones(len(std)) if divisor is None else divisor,
        std=std,
        columns=data.columns,
        n_rows=spread.n_rows or None,
        weight=spread.weight,
        ddof=options.ddof,
        centred=bool(options.center),
        scaled=z.request.scale,
        scaled_by="std" if z.request.divisors is None else name_of(z.request.divisors),
        whiten=bool(options.whiten),
        missing=options.missing,
        solver=solution.description,
        converged=solution.converged,
        layer=data.layer,
        next_deviation=(spectrum.first_left_out / z.dof) ** 0.5 * z.unit,
        iteration_angles=None if spectrum.angles is None else spectrum.angles[:count],
    )
