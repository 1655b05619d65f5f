"""Migrations of the variants' results."""

from typing import Any

FROM_1: dict[str, Any] = {}
