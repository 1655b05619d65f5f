"""Migrations of the applications' results."""

from typing import Any

import numpy as np

from eckart.files.container import Record
from eckart.messages import Remark
from eckart.system.extras import require


def _with_remarks(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept only a remark's sentence."""
    remarks = tuple(Remark("note", "{text}", text=text) for text in fields["remarks"])
    return fields | {"remarks": remarks}


def _check(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept one column of labels, without its heading."""
    cells = fields.pop("labels")
    if cells is None:
        return fields | {"row_labels": None}
    # The labels of several levels were stored as the rows of a table.
    columns = tuple(cells.T) if cells.ndim == 2 else (cells,)
    labels = Record("labels", {"columns": columns, "headings": ("",) * len(columns)})
    return fields | {"row_labels": labels}


def _eof(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 had one variable, and counted a model's dates in microseconds."""
    from eckart.applications.fields.coordinates import stored_dates

    for entry in fields["coordinates"].values():
        if calendar := entry.pop("calendar"):
            units = "microseconds since 1970-01-01"
            dates = require("cftime", "fields").num2date(entry["values"], units, calendar)
            entry.update(stored_dates(np.asarray(dates)))
    names = "cells roots baseline dims shape coordinates name attrs weighting"
    variable = Record("field variable", {name: fields.pop(name) for name in names.split()})
    return _with_remarks(fields) | {"variables": (variable,)}


def _pod(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept modes under a mass as the model's components, with their duals beside it."""
    model, duals = fields["model"].fields, fields["duals"]
    if duals is not None:
        step = {"mean": model["mean"], "modes": model["components"], "duals": duals}
        k, p = duals.shape
        model = model | {
            "steps": (Record("modal coordinates", step),),
            "input_columns": model["columns"],
            "n_inputs": p,
            "components": np.eye(k, dtype=duals.dtype),
            "mean": np.zeros(k),
            "scale": np.ones(k),
            "std": model["deviations"],
            "columns": None,
        }
    return {"model": Record("pca", model)}


def _total_least_squares(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept the model in units of the noise."""
    model, noise = fields["model"].fields, fields.pop("noise")
    model = model | {name: model[name] * noise for name in ("mean", "std", "scale")}
    return fields | {"model": Record("pca", model | {"scaled": bool((noise != 1).any())})}


FROM_1 = {
    "chart": _with_remarks,
    "check": _check,
    "eof": _eof,
    "pod": _pod,
    "total least squares": _total_least_squares,
}
