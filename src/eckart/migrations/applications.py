"""Migrations of the applications' results."""

from typing import Any

FROM_1: dict[str, Any] = {}
