"""Migrations of factor models and rankings."""

from typing import Any

import numpy as np

from eckart.files.container import Record
from eckart.remarks import remark


def _with_remarks(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a remark as its code, names, count and part."""
    return fields | {"remarks": tuple(remark(*parts) for parts in fields["remarks"])}


def _ranking(fields: dict[str, Any]) -> dict[str, Any]:
    labels, heading, settled = (fields.pop(name) for name in ("labels", "label_name", "settled"))
    row_labels = Record("labels", {"columns": (labels,), "headings": (heading,)})
    return _with_remarks(fields) | {
        "row_labels": None if labels is None else row_labels,
        "saved_interval": settled["rank_interval"],
        "saved_agreement": np.array([*settled["agreement"].values()]),
    }


FROM_1 = {"factors": _with_remarks, "ranking": _ranking}
