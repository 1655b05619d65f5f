"""Empirical orthogonal functions: PCA of a gridded field over time."""

import os
from contextlib import ExitStack
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from eckart.applications.fields import axes
from eckart.applications.fields.netcdf import opened_fields
from eckart.applications.fields.preparation import FAINT_ROOT, prepared
from eckart.applications.fields.remarks import field_remark
from eckart.applications.fields.result import FieldModes
from eckart.applications.fields.variable import FieldVariable, titles_of
from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_choice, check_count, check_k, check_missing, check_switches
from eckart.decompose import K, Options, fit
from eckart.interpret.rotation import ROTATIONS, rotate
from eckart.messages import argument, log
from eckart.numerics.signs import SignRule
from eckart.remarks import named, remark
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.sources.source import Source

# The leading mode is called seasonal when the time of year explains this much of its series.
SEASONAL = 0.8
# A variable with a smaller share of the variance than this is remarked on.
SLIGHT_SHARE = 0.02


def eof(
    field: Any,
    k: K = 10,
    *,
    dim: str | None = None,
    weights: Any = "area",
    scale: bool = False,
    lags: int = 0,
    anomalies: Literal["month"] | None = None,
    detrend: bool = False,
    rotation: str | None = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
) -> FieldModes:
    """The patterns that hold the most of a field's variance over time, and their series.

    Cells that are NaN at all times, such as land, stay NaN. Times without any value are left out.
    Values outside the attributes `valid_range`, `valid_min` and `valid_max` count as NaN.

    Args:
        field: an xarray.DataArray of time and any number of other dimensions, or the path of a
            netCDF file with one. A large one that is backed by Dask is read in blocks of times.
            A list of them, on any grids, is analysed together. With lags, one series will do.
        k: how many modes, or as many as there are if that is fewer; a share; or None for all.
        dim: the dimension of time. By default, the one that has dates.
        weights: "area" for the cells' areas, None for equal weights, or each cell's area or mass
            as a DataArray or an array; for a list of fields, also a list of these. Anomalies are
            multiplied by their square roots.
        scale: first divide each cell's anomalies by their standard deviation.
        lags: join this many earlier times to each: extended EOFs, or for one series singular
            spectrum analysis.
        anomalies: "month" removes each calendar month's mean, in place of the mean of all times.
        detrend: also remove each cell's linear trend.
        rotation: "varimax", "quartimax", "promax" or "oblimin", applied to all k modes.
        missing: "refuse" cells that lack only some times, "drop" them, or "fit" what they have.
        sign: as for `pca`.

    Examples:
        >>> modes = eckart.eof("examples/sst.nc", 3, anomalies="month")
        >>> print(modes.explained.round(2))
        [0.73 0.14 0.02]
    """
    k, lags = check_k(k), check_count("lags", lags, 0)
    check_choice("anomalies", anomalies, (None, "month"))
    check_choice("rotation", rotation, (None, *ROTATIONS))
    check_switches(scale=scale, detrend=detrend)
    check_missing(missing)
    several = isinstance(field, list | tuple)
    given, weights = _listed(field, weights) if several else ([field], [weights])
    with ExitStack() as files:
        fields = [_opened(each, dim, files) for each in given]
        if not (several or lags or fields[0].ndim > 1):
            raise ValueError(f"one series has modes only along its past: give {argument('lags')}")
        rows = prepared(
            fields,
            weights,
            dim=dim,
            scale=scale,
            lags=lags,
            monthly=anomalies == "month",
            detrend=detrend,
            missing=missing,
        )
        # Without lags the anomalies are centred already, which spares the solver a copy of them.
        options = Options(center=lags > 0, missing="fit" if rows.has_gaps else "refuse", sign=sign)
        model, next_eigenvalue = _leading(rows.source, k, rows.rank, options)
        source = Dense(model.fill(rows.source)) if rows.has_gaps else rows.source
        if rotation is not None:
            model = model.truncate(int(np.count_nonzero(model.explained > 1e-12)))
        variables, remarks, shares = rows.variables, rows.remarks, _shares(model, rows.variables)
        # All the cells of a variable in far smaller units than the others are faint too.
        pairs = zip(rows.faint, shares < FAINT_ROOT**2, strict=True)
        faint = np.tile(np.concatenate([cells | is_small for cells, is_small in pairs]), lags + 1)
        scores, weighted = _scores_and_maps(source, model, faint)

    if not scale and (slight := named(titles_of(variables), shares < SLIGHT_SHARE)):
        remarks.append(field_remark("slight-variables", names=slight))
    if anomalies is None and _is_seasonal(scores[:, 0], rows.times):
        remarks.append(field_remark("seasonal"))
    for each in remarks:
        log(each)
    if not model.converged:
        remarks.append(remark("cells-not-converged"))
    return FieldModes(
        model=replace(model, missing=missing),
        scores=scores,
        mixing=_mixing(model, rotation, ~faint, sign),
        unweighted=weighted / np.tile(np.concatenate([each.roots for each in variables]), lags + 1),
        next_eigenvalue=next_eigenvalue,
        variables=tuple(variables),
        several=several,
        scaled=bool(scale),
        lags=lags,
        terms=(rows.terms.months, rows.terms.trend),
        rotation=rotation,
        remarks=tuple(remarks),
    )


def _listed(fields: Any, weights: Any) -> tuple[list[Any], list[Any]]:
    """Some fields, and the weights of each."""
    weights = weights if isinstance(weights, list | tuple) else [weights] * len(fields)
    if not fields or len(weights) != len(fields):
        raise ValueError(
            f"there are {len(fields)} fields and {len(weights)} weights: give at least one field, "
            "and one weight for all or one for each"
        )
    return list(fields), list(weights)


def _opened(field: Any, dim: str | None, files: ExitStack) -> Any:
    if isinstance(field, str | os.PathLike):
        return files.enter_context(opened_fields([os.fspath(field)], (), dim))[0]
    return axes.only_variable(field)


def _shares(model: Model, variables: list[FieldVariable]) -> Array:
    """Each variable's share of the weighted variance."""
    edges = np.cumsum([0, *(len(each.cells) for each in variables)])
    squares = ((model.std / model.std.max()) ** 2).reshape(-1, edges[-1]).sum(axis=0)
    return np.add.reduceat(squares, edges[:-1]) / squares.sum()


def _leading(source: Source, k: K, rank: int, options: Options) -> tuple[Model, float]:
    """The model of the wanted modes, and the next eigenvalue, which North's test needs."""
    count = rank if k is None else min(k, rank) if isinstance(k, int) else None
    model = fit(source, options._replace(k=k if count is None else min(count + 1, rank)))[0]
    if not model.deviations[0]:
        raise ValueError("the field does not vary in time, so it has no modes")
    if count is None and model.k < rank:
        # Only now is it known which eigenvalue comes next.
        return _leading(source, model.k, rank, options)
    if count is None or count == rank:
        return model, 0.0
    return model.truncate(count), float(model.eigenvalues[count])


def _scores_and_maps(source: Source, model: Model, faint: Array) -> tuple[Array, Array]:
    """The scores, and the components with their faint cells found anew, by regression on them."""
    products = np.zeros((model.k, np.count_nonzero(faint)))

    def project(block: Dense) -> list[Array]:
        scores = model.scores_of(block).astype(FLOAT64)
        products[:] += scores.T @ block.values[:, faint]
        return [scores]

    scores = np.concatenate(source.reduce(project))
    maps = model.components.astype(FLOAT64)
    maps[:, faint] = np.linalg.lstsq(scores.T @ scores, products)[0]
    return scores, maps


def _mixing(model: Model, rotation: str | None, cells: Array, sign: SignRule) -> Array:
    """What takes scores to rotated series, scaled so that their patterns have unit length."""
    if rotation is None:
        return np.eye(len(model.components))
    rotated = rotate(model.loadings[cells], rotation, sign=sign)
    lengths = np.linalg.norm(model.deviations[:, None] * rotated.matrix, axis=0)
    return rotated.score_matrix * lengths / model.deviations[:, None]


def _is_seasonal(series: Array, times: Any) -> bool:
    """Whether the first two harmonics of the year explain a series that spans a year or so."""
    if not axes.has_dates(times) or len(series) < 12:
        return False
    # An index gives the parts of its dates many times faster than a DataArray does.
    dates = times.to_index()
    if dates.hasnans or len(np.unique(dates.month)) < 4 or np.ptp(axes.elapsed(times)) < 320:
        return False
    angles = np.outer(np.divide(dates.dayofyear, axes.days_in_year(times)), [2 * np.pi, 4 * np.pi])
    harmonics = np.column_stack([np.ones(len(series)), np.sin(angles), np.cos(angles)])
    left = series - harmonics @ np.linalg.lstsq(harmonics, series)[0]
    return bool(left @ left < (1 - SEASONAL) * (series @ series))
