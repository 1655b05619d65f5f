"""Empirical orthogonal functions: PCA of a gridded field over time."""

import os
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from eckart.applications.fields import axes
from eckart.applications.fields.anomalies import (
    BaselineTerms,
    FieldRows,
    anomalies_of,
    fitted_baseline,
    survey,
)
from eckart.applications.fields.netcdf import opened_field
from eckart.applications.fields.result import FieldModes
from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_choice, check_k, check_missing
from eckart.decompose import K, pca
from eckart.interpret.rotation import ROTATIONS, rotate
from eckart.messages import Remark, argument, log
from eckart.numerics.signs import SignRule
from eckart.results.model import Model
from eckart.sources.dense import Dense
from eckart.sources.source import Source

# Beside the largest root of a weight: a cell at a pole keeps the first, which has no effect but
# preserves its anomalies; below the second, a component is too small to be divided by the root.
LEAST_ROOT, FAINT_ROOT = 1e-9, 1e-2
# The leading mode is called seasonal when the time of year explains this much of its series.
SEASONAL = 0.8


def eof(
    field: Any,
    k: K = 10,
    *,
    dim: str | None = None,
    weights: Any = "area",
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
        k: how many modes, or as many as there are if that is fewer; a share; or None for all.
        dim: the dimension of time. By default, the one that has dates.
        weights: "area" for the cosine of the latitude, None for equal weights, or each cell's
            area or mass as a DataArray or an array. Anomalies are multiplied by their square roots.
        anomalies: "month" removes each calendar month's mean, in place of the mean of all times.
        detrend: also remove each cell's linear trend.
        rotation: "varimax", "quartimax", "promax" or "oblimin", applied to all k modes.
        missing: "refuse" cells that lack only some times, "drop" them, or "fit" what they have.
        sign: as for `pca`.
    """
    k = check_k(k)
    check_choice("anomalies", anomalies, (None, "month"))
    check_choice("rotation", rotation, (None, *ROTATIONS))
    check_missing(missing)
    if isinstance(field, str | os.PathLike):
        with opened_field([os.fspath(field)], None, dim) as opened:
            options = {"anomalies": anomalies, "detrend": detrend, "rotation": rotation}
            return eof(opened, k, dim=dim, weights=weights, missing=missing, sign=sign, **options)  # type: ignore[arg-type]
    field = axes.only_variable(field)
    dim = axes.time_dim(field, dim)
    if field.ndim < 2 or not field.size or "mode" in (*field.dims, *field.coords):
        raise ValueError(
            f"a field needs values along time and space, with no axis named 'mode', "
            f"and this has {dict(field.sizes)}"
        )
    field, remarks = field.transpose(dim, ...), []
    areas, weighting = axes.cell_weights(field.isel({dim: 0}), weights)

    while True:
        times, field_rows = axes.times_of(field, dim), FieldRows(field, whole=missing == "fit")
        terms = BaselineTerms.of(times, anomalies == "month", detrend)
        design = terms.at(times)
        found = survey(field_rows, design)
        filled = found.time_gaps < field_rows.n_cells
        if filled.all() or not filled.any():
            break
        template = "Left out {count: time} without any value."
        remarks.append(Remark("times-dropped", template, count=int((~filled).sum())))
        field = field.isel({dim: filled})

    cells = _used_cells(found.cell_gaps, areas, field_rows.n_times, missing, remarks)
    rank = min(field_rows.n_times - np.linalg.matrix_rank(design), len(cells))
    if rank < 1:
        raise ValueError(
            f"nothing is left of {field_rows.n_times} time(s) with the {terms.described()}: "
            "give a longer record"
        )
    roots = np.sqrt(areas[cells])
    roots = np.maximum(roots, LEAST_ROOT * roots.max())
    baseline = fitted_baseline(field_rows, terms, design, found, cells)
    source = anomalies_of(field_rows, design, baseline, cells, roots)
    gappy = bool(found.cell_gaps[cells].any())
    model, next_eigenvalue = _leading(source, k, int(rank), gappy, sign)
    if gappy:
        source = Dense(model.fill(source))
    faint = roots < FAINT_ROOT * roots.max()
    if rotation is not None:
        model = model.truncate(int(np.count_nonzero(model.explained > 1e-12)))
    scores, weighted = _scores_and_maps(source, model, faint)

    if anomalies is None and axes.has_dates(times) and _is_seasonal(scores[:, 0], times):
        template = (
            "The leading mode is the seasonal cycle: pass {@anomalies=month} to see what varies "
            "about it."
        )
        remarks.append(Remark("seasonal", template))
    for remark in remarks:
        log(remark)
    return FieldModes(
        model=replace(model, missing=missing),
        scores=scores,
        mixing=_mixing(model, rotation, ~faint, sign),
        unweighted=weighted / roots,
        next_eigenvalue=next_eigenvalue,
        cells=cells,
        roots=roots,
        baseline=baseline,
        terms=(terms.months, terms.trend),
        dims=field.dims,
        shape=field.shape,
        coordinates=axes.stored_coordinates(field, dim),
        name=None if field.name is None else str(field.name),
        attrs=axes.plain_attributes(field),
        weighting=weighting,
        rotation=rotation,
        remarks=tuple(remarks),
    )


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
            template = "Masked {count:,} cells that are missing at some times."
            remarks.append(Remark("cells-masked", template, count=int(gappy)))
    if not areas[used].any():
        raise ValueError("no cell is left that has values and a weight: check the field's mask")
    return np.flatnonzero(used)


def _leading(source: Source, k: K, rank: int, gappy: bool, sign: SignRule) -> tuple[Model, float]:
    """The model of the wanted modes, and the next eigenvalue, which North's test needs."""
    count = rank if k is None else min(k, rank) if isinstance(k, int) else None
    # Anomalies are centred already, which spares the solver a copy of them.
    model = pca(
        source,
        k if count is None else min(count + 1, rank),
        center=False,
        missing="fit" if gappy else "refuse",
        sign=sign,
    )
    if not model.deviations[0]:
        raise ValueError("the field does not vary in time, so it has no modes")
    if count is None or count == rank:
        return model, 0.0
    return model.truncate(count), float(model.eigenvalues[count])


def _scores_and_maps(source: Source, model: Model, faint: Array) -> tuple[Array, Array]:
    """The scores, and the components with their faint cells found anew, by regression on them."""
    matrix, origin = model.components.T, np.zeros(source.n_columns)
    products = np.zeros((matrix.shape[1], np.count_nonzero(faint)))

    def project(block: Dense) -> list[Array]:
        scores = block.project(matrix, origin).astype(FLOAT64)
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
    if times.isnull().any() or len(series) < 12:
        return False
    if len(np.unique(times.dt.month)) < 4 or np.ptp(axes.elapsed(times)) < 320:
        return False
    angles = np.outer(times.dt.dayofyear / times.dt.days_in_year, [2 * np.pi, 4 * np.pi])
    harmonics = np.column_stack([np.ones(len(series)), np.sin(angles), np.cos(angles)])
    left = series - harmonics @ np.linalg.lstsq(harmonics, series)[0]
    return bool(left @ left < (1 - SEASONAL) * (series @ series))
