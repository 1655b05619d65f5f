"""From some fields to the rows of weighted anomalies that are fitted."""

from typing import Any, NamedTuple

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
from eckart.applications.fields.remarks import field_remark
from eckart.applications.fields.variable import FieldVariable, at_common_times
from eckart.applications.fields.weights import cell_weights
from eckart.arrays import Array
from eckart.messages import Remark, argument
from eckart.sources.source import Source

# Beside the largest root of a weight: a cell at a pole keeps the first, which has no effect but
# preserves its anomalies; below the second, a component is too small to be divided by the root.
LEAST_ROOT, FAINT_ROOT = 1e-9, 1e-2


class Prepared(NamedTuple):
    """The rows to fit, and how they were made.

    Attributes:
        times: those of the rows.
        rank: the most modes that they can have.
        has_gaps: whether any of their cells is missing.
        faint: for each variable, which of its cells have next to no weight.
        remarks: what was left out.
    """

    source: Source
    variables: list[FieldVariable]
    terms: BaselineTerms
    times: Any
    rank: int
    has_gaps: bool
    faint: list[Array]
    remarks: list[Remark]


def prepared(
    fields: list[Any],
    weights: list[Any],
    *,
    dim: str | None,
    scale: bool,
    lags: int,
    monthly: bool,
    detrend: bool,
    missing: str,
) -> Prepared:
    """The arguments are as for `eof`, with a DataArray and its weights for each variable."""
    remarks: list[Remark] = []
    fields = [_time_first(field, dim, lags) for field in fields]
    surveyed = _surveyed(fields, monthly, detrend, missing, remarks)
    _, rows, surveys, times, terms, design = surveyed
    variables = [_variable(surveyed, i, own, missing, remarks) for i, own in enumerate(weights)]
    faint = [each.roots < FAINT_ROOT * each.roots.max() for each in variables]
    if scale:
        variables = [
            standardised(own, each, design) for own, each in zip(rows, variables, strict=True)
        ]
    window = Lags.of(lags, times)
    ends = window.ends(times)
    if count := len(times) - lags - len(ends):
        remarks.append(field_remark("lags-broken", count=count))
    rank = len(ends) - (1 if lags else int(np.linalg.matrix_rank(design)))
    if rank < 1:
        raise ValueError(
            f"nothing is left of {len(ends)} time(s) with the {terms.described()}: "
            "give a longer record"
        )
    source = window.joined(anomalies_of(rows, variables, design), ends)
    pairs = zip(surveys, variables, strict=True)
    return Prepared(
        source=source,
        variables=variables,
        terms=terms,
        times=times[ends] if lags else times,
        rank=min(rank, source.n_columns),
        has_gaps=any(found.cell_gaps[each.cells].any() for found, each in pairs),
        faint=faint,
        remarks=remarks,
    )


class _Surveyed(NamedTuple):
    """The fields at the times that they all have values for, and one pass over each."""

    fields: list[Any]
    rows: list[FieldRows]
    surveys: list[Survey]
    times: Any
    terms: BaselineTerms
    design: Array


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
        remarks.append(field_remark("times-not-shared", count=count))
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
        remarks.append(field_remark("times-dropped", count=int((~filled).sum())))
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
            remarks.append(field_remark("cells-masked", count=int(gappy)))
    if not areas[used].any():
        raise ValueError("no cell is left that has values and a weight: check the field's mask")
    return np.flatnonzero(used)
