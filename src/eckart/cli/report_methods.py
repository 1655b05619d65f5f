"""The methods of `eckart report`.

Each takes the table and the output's path. Its keywords are the command's options that apply to
it, and `command`, the line that was typed. The command refuses any other option, unless the
method takes `**choices`: it then gets those of `PAGE_CHOICES` too. A method that takes `reading`
gets the file in place of the table, and reads it itself.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from eckart.cli import report_maps
from eckart.cli.options import is_given
from eckart.files.table import Table

PAGE_CHOICES = ("lang", "axes", "intervals", "spectrum", "unit", "series", "command")
LIKE_SPSS = {"k": "kaiser", "missing": "drop", "sign": "sum", "rotation": "varimax"}


def _pca(
    table: Table,
    output: str,
    *,
    k: Any,
    scale: Any,
    steps: Any,
    correlation: str,
    rotation: str | None,
    supplementary: list[str],
    supplementary_rows: list[str],
    set_aside_outliers: bool,
    categorical: list[str],
    weights: str | None,
    missing: str,
    sign: str,
    ddof: int,
    n_rows: int | None,
    meta: str | None,
    like: str | None,
    groups: str | None,
    shapes: str | None,
    **choices: Any,
) -> None:
    from eckart.decompose import from_matrix
    from eckart.interpret.analysis.fit import analyze
    from eckart.sources.tables import Rows, open_rows_or_matrix

    settings: dict[str, Any] = {"k": k, "missing": missing, "sign": sign, "rotation": rotation}
    if like:
        settings |= {name: value for name, value in LIKE_SPSS.items() if not is_given(name)}
    if settings["rotation"] == "none":
        settings["rotation"] = None
    data, origin = open_rows_or_matrix(table, interpret=True, meta=meta)
    if isinstance(data, Rows):
        groups = _add_groups(data, groups, supplementary, categorical)
        if shapes in data.names:
            _add_groups(data, shapes, supplementary, categorical)
    elif n_rows is not None:
        data = from_matrix(table, n_rows)
    settings |= {"scale": scale, "weights": weights, "ddof": ddof, "like": like}
    settings |= {"correlation": correlation, "steps": steps}
    settings |= {"supplementary": supplementary, "categorical": categorical}
    held_out = report_maps.row_positions(table.row_labels, len(table.values), supplementary_rows)
    analysis = analyze(data, supplementary_rows=held_out, **settings)
    if analysis.rows is None:
        analysis = replace(analysis, origin=origin)
    elif set_aside_outliers:
        rows = np.union1d(analysis.supplementary_rows, np.flatnonzero(analysis.rows.outlier))
        analysis = analyze(data, supplementary_rows=rows, **settings)
    analysis.save_report(output, like=like, groups=groups, shapes=shapes, **choices)


def _factors(
    method: Any,
    table: Table,
    output: str,
    *,
    k: Any,
    correlation: Any,
    rotation: Any,
    supplementary: list[str],
    meta: str | None,
    weights: str | None,
    missing: Any,
    sign: Any,
    ddof: int,
    n_rows: int | None,
    like: Any,
    lang: str,
    command: str,
) -> None:
    from eckart.decompose import from_matrix
    from eckart.interpret.factors.fit import factor_analysis
    from eckart.present.report.factors import save_factor_report
    from eckart.present.saving import writer_for
    from eckart.sources.tables import Origin

    if is_given("k") and k is None:
        raise ValueError("-k cannot be all: give a count of factors, or a rule such as parallel")
    model = factor_analysis(
        table if n_rows is None else from_matrix(table, n_rows),
        k if is_given("k") else None,
        method=method,
        correlation=correlation,
        rotation=None if rotation == "none" else rotation or "varimax",
        like=like,
        supplementary=supplementary,
        meta=meta,
        weights=weights,
        missing="drop" if like and not is_given("missing") else missing,
        # As in psych and SPSS, so that most of a factor's items count as they were worded.
        sign=sign if is_given("sign") else "sum",
        ddof=ddof,
    )
    if n_rows is not None:
        model = replace(model, origin=Origin(table.name, reader_remarks=table.remarks))
    has_scores = writer_for(output) == "workbook" and not table.is_matrix
    save_factor_report(
        model, output, lang=lang, data=table if has_scores else None, command=command
    )


def _add_groups(rows: Any, groups: Any, supplementary: list[str], categorical: list[str]) -> Any:
    """Make the column that colours the rows supplementary, unless it is categorical."""
    from eckart.present.report.subject import default_groups
    from eckart.present.views.groups import is_measurement

    if groups is None:
        if categorical or any(
            rows.column(name).dtype.kind not in "fiu"
            for name in supplementary
            if name in rows.headings
        ):
            return None
        groups = default_groups(rows.origin.others)
    if groups is None or groups in categorical:
        return groups
    supplementary.append(groups)
    if (
        groups in rows.headings
        and (cells := rows.column(groups)).dtype.kind in "fiu"
        and not is_measurement(cells)
    ):
        categorical.append(groups)
    return groups


METHODS: dict[str, Callable[..., None]] = {
    "pca": _pca,
    **{name: partial(_factors, name) for name in ("ml", "paf", "minres")},
    "ca": report_maps.counts,
    "mca": report_maps.answers,
    "pcoa": report_maps.distances,
}
