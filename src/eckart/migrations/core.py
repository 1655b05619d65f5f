"""Migrations of the plain model."""

from typing import Any


def model_from_1(fields: dict[str, Any]) -> dict[str, Any]:
    """Format 1 said only in its sentence on the solver that EM had stopped short."""
    return {"converged": "not converged" not in fields["solver"]} | fields
