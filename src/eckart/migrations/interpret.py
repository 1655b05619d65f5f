"""Migrations of factor models and rankings."""

from typing import Any

from eckart.remarks import remark


def _with_remarks(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 kept a remark as its code, names, count and part."""
    return fields | {"remarks": tuple(remark(*parts) for parts in fields["remarks"])}


FROM_1 = {"factors": _with_remarks, "ranking": _with_remarks}
