"""Migrations of the applications' results."""

from typing import Any

import numpy as np

from eckart.files.container import Record
from eckart.messages import Remark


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
    "eof": _with_remarks,
    "pod": _pod,
    "total least squares": _total_least_squares,
}
