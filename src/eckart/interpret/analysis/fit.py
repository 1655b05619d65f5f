"""From a table to a finished analysis."""

from collections.abc import Hashable
from dataclasses import replace
from typing import Any

import numpy as np

from eckart.arrays import FLOAT32, FLOAT64, Array
from eckart.checks import Missing, check_choice, check_k
from eckart.decompose import K, Options
from eckart.interpret.analysis.bootstrap import Sample
from eckart.interpret.analysis.contributions import row_points
from eckart.interpret.analysis.counts import SuggestedCounts
from eckart.interpret.analysis.mixed import count_dimensions, fit_mixed
from eckart.interpret.analysis.result import Analysis
from eckart.interpret.analysis.roles import Roles, assign_roles
from eckart.interpret.analysis.supplementary import (
    Groups,
    active_groups,
    place_groups,
    place_variables,
)
from eckart.interpret.fitting import (
    constant_remarks,
    fit_all,
    keep,
)
from eckart.interpret.rotation import ROTATIONS, rotate_model
from eckart.numerics.signs import SignRule
from eckart.remarks import log_skipped, remark
from eckart.results.model import Model
from eckart.scatter import Moments
from eckart.sources.tables import Origin, open_rows_or_matrix


def analyze(
    table: Any,
    k: K = 0.85,
    *,
    scale: bool = True,
    supplementary: Any = (),
    supplementary_rows: Any = (),
    categorical: Any = (),
    rotation: str | None = None,
    normalize: bool = True,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "max",
    ddof: float = 1,
) -> Analysis:
    """The principal components of a table, with all that helps to read them.

    Args:
        table: a frame, an array, a `Table`, a file's path, or `Moments`. Columns of text are left
            out unless they are named below.
        k: how many components to keep: a count, a share, a rule's name, or None for all.
        scale: standardise the columns, and so analyse the correlation matrix.
        supplementary: columns, by name or position, that are placed among the components without
            shaping them. Those of text, and those also named in `categorical`, give groups.
        supplementary_rows: the same for rows: labels, positions, or a mask.
        categorical: columns whose categories take part beside the numbers (FAMD).
        rotation: "varimax", "quartimax", "promax" or "oblimin".
        normalize: rotate with Kaiser normalisation.
        weights: a count for each row, or the name of the column that holds them.
        missing, sign, ddof: as for `pca`. FactoMineR's numbers need `ddof=0`.
    """
    check_choice("rotation", rotation, (None, *ROTATIONS))
    options = Options(check_k(k), scale=scale, missing=missing, ddof=ddof, sign=sign)
    data, origin = open_rows_or_matrix(table, missing=missing, interpret=True)
    roles = assign_roles(data, options, supplementary, supplementary_rows, categorical, weights)
    if isinstance(roles, Moments):
        analysis = _analyze_summary(roles, origin, options)
    else:
        analysis = _analyze_rows(roles, options)
    log_skipped(analysis.remarks)
    if rotation is None:
        return analysis
    rotated = rotate_model(analysis.model, rotation, normalize, sign, analysis.scores)
    stalled = () if rotated.converged else (remark("not-converged", (rotation,)),)
    return replace(analysis, rotated=rotated, remarks=(*analysis.remarks, *stalled))


def _analyze_summary(moments: Moments, origin: Origin, options: Options) -> Analysis:
    spectrum = fit_all(moments, options)[0]
    return Analysis(
        model=keep(spectrum, options.k, moments),
        spectrum=spectrum,
        suggested_k=SuggestedCounts(spectrum, moments),
        origin=origin,
        remarks=tuple(constant_remarks(spectrum)),
        _moments=moments,
        groups={},
        supplementary_rows=np.empty(0, int),
    )


def _analyze_rows(roles: Roles, options: Options) -> Analysis:
    table, selection, coding = roles.table, roles.table.selection, roles.coding
    rows = table.fitted
    if coding is None:
        (spectrum, moments), dimensions = fit_all(rows, options), None
    else:
        spectrum, moments = fit_mixed(coding, rows, options), None
        dimensions = count_dimensions(coding, spectrum)
    sample = Sample.of(rows)
    counts = SuggestedCounts(spectrum, sample.rows, dimensions)
    k = options.k
    if isinstance(k, str):
        if k in counts.undefined:
            raise ValueError(f"{counts.undefined[k]} Give k as a count or a share")
        k = max(counts[k], 1)
    model = keep(spectrum, k, rows)
    points = row_points(table.block, model, selection.weights)
    scores = points.coordinates
    beside = {name: table.origin.others[name] for name in roles.variables}
    remarks = [*table.remarks, *roles.remarks, *constant_remarks(spectrum)]
    return Analysis(
        model=model if table.dtype == FLOAT64 else _in_float32(model),
        spectrum=spectrum,
        suggested_k=counts,
        origin=table.origin,
        remarks=tuple(remarks),
        groups=_groups(roles, scores, spectrum, model),
        supplementary_rows=roles.supplementary_rows,
        rows=points,
        selection=selection,
        supplementary=place_variables(beside, scores, selection.row_weights) if beside else None,
        coding=coding,
        _moments=moments,
        _sample=sample,
    )


def _in_float32(model: Model) -> Model:
    """The statistics are worked out in float64, but scores follow the data, as `pca`'s do."""
    return replace(model, components=model.components.astype(FLOAT32))


def _groups(roles: Roles, scores: Array, spectrum: Model, model: Model) -> dict[Hashable, Groups]:
    found = {}
    if (coding := roles.coding) is not None:
        for name, span in coding.spans.items():
            found[name] = active_groups(name, coding.categories[name], span, spectrum, model)
    for column in roles.groups:
        found[column.name] = place_groups(column, roles.table, scores, model)
    return found
