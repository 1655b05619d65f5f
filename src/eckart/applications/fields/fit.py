"""Empirical orthogonal functions: PCA of a gridded field over time."""

import os
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np

from eckart.applications.fields import axes
from eckart.applications.fields.anomalies import (
    BaselineTerms,
    FieldRows,
    Survey,
    anomalies_of,
    fitted_baseline,
    standardised,
    survey,
)
from eckart.applications.fields.coordinates import plain_attributes, stored_coordinates
from eckart.applications.fields.extended import Lags
from eckart.applications.fields.netcdf import opened_fields
from eckart.applications.fields.result import FieldModes
from eckart.applications.fields.variable import FieldVariable, at_common_times, titles_of
from eckart.applications.fields.weights import cell_weights
from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_choice, check_count, check_k, check_missing, check_switches
from eckart.decompose import K, Options, fit
from eckart.interpret.rotation import ROTATIONS, rotate
from eckart.messages import Remark, argument, log
from eckart.numerics.signs import SignRule
from eckart.remarks import named
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.sources.source import Source

# Beside the largest root of a weight: a cell at a pole keeps the first, which has no effect but
# preserves its anomalies; below the second, a component is too small to be divided by the root.
LEAST_ROOT, FAINT_ROOT = 1e-9, 1e-2
# The leading mode is called seasonal when the time of year explains this much of its series.
SEASONAL = 0.8
# A variable with a smaller share of the variance than this is remarked on.
SLIGHT_SHARE = 0.02
REMARKS = {
    "times-not-shared": "Left out {count: time} that some variable lacks.",
    "times-dropped": "Left out {count: time} without any value.",
    "lags-broken": "Left out {count: time} whose lags would reach across a break in the record.",
    "cells-masked": "Masked {count:,} cells that are missing at some times.",
    "slight-variables": (
        "Almost none of the variance lies in {names}: if the variables differ in their units, "
        "pass {@scale=True} to give each a say."
    ),
    "seasonal": (
        "The leading mode is the seasonal cycle: pass {@anomalies=month} to see what varies "
        "about it."
    ),
}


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
    """
    k, lags = check_k(k), check_count("lags", lags, 0)
    check_choice("anomalies", anomalies, (None, "month"))
    check_choice("rotation", rotation, (None, *ROTATIONS))
    check_switches(scale=scale, detrend=detrend)
    check_missing(missing)
    several = isinstance(field, list | tuple)
    given, weights = _listed(field, weights) if several else ([field], [weights])
    remarks: list[Remark] = []
    with ExitStack() as files:
        fields = [_time_first(_opened(each, dim, files), dim, lags) for each in given]
        if not (several or lags or fields[0].ndim > 1):
            raise ValueError(f"one series has modes only along its past: give {argument('lags')}")
        surveyed = _surveyed(fields, anomalies == "month", bool(detrend), missing, remarks)
        variables = [_variable(surveyed, i, own, missing, remarks) for i, own in enumerate(weights)]
        faint = [each.roots < FAINT_ROOT * each.roots.max() for each in variables]
        if scale:
            variables = list(
                map(partial(standardised, design=surveyed.design), surveyed.rows, variables)
            )
        window = Lags.of(lags, surveyed.times)
        ends = window.ends(surveyed.times)
        source = window.joined(anomalies_of(surveyed.rows, variables, surveyed.design), ends)
        rank = len(ends) - (1 if lags else np.linalg.matrix_rank(surveyed.design))
        if rank < 1:
            raise ValueError(
                f"nothing is left of {len(ends)} time(s) with the {surveyed.terms.described()}: "
                "give a longer record"
            )
        pairs = zip(surveyed.surveys, variables, strict=True)
        gappy = any(found.cell_gaps[each.cells].any() for found, each in pairs)
        # Without lags the anomalies are centred already, which spares the solver a copy of them.
        options = Options(center=lags > 0, missing="fit" if gappy else "refuse", sign=sign)
        model, next_eigenvalue = _leading(source, k, int(min(rank, source.n_columns)), options)
        if gappy:
            source = Dense(model.fill(source))
        if rotation is not None:
            model = model.truncate(int(np.count_nonzero(model.explained > 1e-12)))
        shares = _shares(model, variables)
        faint = [
            cells | (share < FAINT_ROOT**2) for cells, share in zip(faint, shares, strict=True)
        ]
        faint_columns = np.tile(np.concatenate(faint), lags + 1)
        scores, weighted = _scores_and_maps(source, model, faint_columns)

    slight = () if scale else named(titles_of(variables), shares < SLIGHT_SHARE)
    times = surveyed.times[ends] if lags else surveyed.times
    if count := len(surveyed.times) - lags - len(ends):
        remarks.append(_remark("lags-broken", count=count))
    if slight:
        remarks.append(_remark("slight-variables", names=slight))
    if anomalies is None and _is_seasonal(scores[:, 0], times):
        remarks.append(_remark("seasonal"))
    for remark in remarks:
        log(remark)
    return FieldModes(
        model=replace(model, missing=missing),
        scores=scores,
        mixing=_mixing(model, rotation, ~faint_columns, sign),
        unweighted=weighted / np.tile(np.concatenate([each.roots for each in variables]), lags + 1),
        next_eigenvalue=next_eigenvalue,
        variables=tuple(variables),
        several=several,
        scaled=bool(scale),
        lags=lags,
        terms=(surveyed.terms.months, surveyed.terms.trend),
        rotation=rotation,
        remarks=(*remarks, *(each for each in model.remarks if each.code == "cells-not-converged")),
    )


class _Surveyed(NamedTuple):
    """The fields at the times that they all have values for, and one pass over each."""

    fields: list[Any]
    rows: list[FieldRows]
    surveys: list[Survey]
    times: Any
    terms: BaselineTerms
    design: Array


def _remark(code: str, **values: Any) -> Remark:
    return Remark(code, REMARKS[code], **values)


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


def _time_first(field: Any, dim: str | None, lags: int) -> Any:
    dim = field.dims[0] if dim is None and field.ndim == 1 else axes.time_dim(field, dim)
    reserved = {"mode", "lag"} if lags else {"mode"}
    if not field.size or reserved & {*field.dims, *field.coords}:
        raise ValueError(
            f"a field needs values along time and space, with no axis named "
            f"{' or '.join(map(repr, sorted(reserved)))}, and this has {dict(field.sizes)}"
        )
    if lags and not any(each.dims == (dim,) for each in field.coords.values()):
        # Numbered times show where an empty one has been left out.
        field = field.assign_coords({dim: np.arange(field.sizes[dim])})
    return field.transpose(dim, ...)


def _surveyed(
    fields: list[Any], monthly: bool, detrend: bool, missing: str, remarks: list[Remark]
) -> _Surveyed:
    dim, longest = fields[0].dims[0], max(map(len, fields))
    fields = at_common_times(fields)
    if count := longest - len(fields[0]):
        remarks.append(_remark("times-not-shared", count=count))
    while True:
        rows = [FieldRows(field, whole=missing == "fit") for field in fields]
        times = axes.times_of(fields[0], dim)
        terms = BaselineTerms.of(times, monthly, detrend)
        design = terms.at(times)
        surveys = [survey(each, design) for each in rows]
        pairs = zip(surveys, rows, strict=True)
        filled = np.all([found.time_gaps < each.n_cells for found, each in pairs], axis=0)
        if filled.all() or not filled.any():
            return _Surveyed(fields, rows, surveys, times, terms, design)
        remarks.append(_remark("times-dropped", count=int((~filled).sum())))
        fields = [field.isel({dim: filled}) for field in fields]


def _variable(
    surveyed: _Surveyed, place: int, weights: Any, missing: str, remarks: list[Remark]
) -> FieldVariable:
    field, found = surveyed.fields[place], surveyed.surveys[place]
    areas, weighting = cell_weights(field[0], weights)
    cells = _used_cells(found.cell_gaps, areas, len(field), missing, remarks)
    roots = np.sqrt(areas[cells])
    return FieldVariable(
        cells=cells,
        roots=np.maximum(roots, LEAST_ROOT * roots.max()),
        baseline=fitted_baseline(
            surveyed.rows[place], surveyed.terms, surveyed.design, found, cells
        ),
        dims=field.dims,
        shape=field.shape,
        coordinates=stored_coordinates(field, field.dims[0]),
        name=None if field.name is None else str(field.name),
        attrs=plain_attributes(field),
        weighting=weighting,
    )


def _shares(model: Model, variables: list[FieldVariable]) -> Array:
    """Each variable's share of the weighted variance."""
    edges = np.cumsum([0, *(len(each.cells) for each in variables)])
    squares = ((model.std / model.std.max()) ** 2).reshape(-1, edges[-1]).sum(axis=0)
    return np.add.reduceat(squares, edges[:-1]) / squares.sum()


def _used_cells(gaps: Array, areas: Array, n: int, missing: str, remarks: list[Remark]) -> Array:
    used = (gaps < n) & ~np.isnan(areas)
    if gappy := np.count_nonzero(gaps[used]):
        if missing == "refuse":
            raise ValueError(
                f"{gappy:,} of {used.sum():,} cells are missing (NaN, or outside a declared "
                f"valid range) at only some of the times: pass {argument('missing', 'drop')} "
                f"to mask them, or {argument('missing', 'fit')} to use the values they have"
            )
        if missing == "drop":
            used &= gaps == 0
            remarks.append(_remark("cells-masked", count=int(gappy)))
    if not areas[used].any():
        raise ValueError("no cell is left that has values and a weight: check the field's mask")
    return np.flatnonzero(used)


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
