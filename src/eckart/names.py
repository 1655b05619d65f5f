"""The names of columns and components."""

from collections.abc import Hashable
from typing import TypeAlias

Names: TypeAlias = tuple[Hashable, ...]


def component_names(count: int, prefix: str = "PC") -> tuple[str, ...]:
    return tuple(f"{prefix}{i + 1}" for i in range(count))


def column_names(columns: Names | None, count: int) -> Names:
    """The names to show: V1, V2, ... for data that had none."""
    return columns or component_names(count, "V")


def positions_of(wanted: Names, present: Names) -> list[int]:
    """Where each wanted column stands among those present. Names match by their text."""
    position = {str(name): j for j, name in enumerate(present)}
    if absent := [name for name in wanted if str(name) not in position]:
        more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
        raise ValueError(
            f"the data lacks the column {', '.join(map(repr, absent[:5]))}{more}: columns are "
            "matched by name, so add or rename it, or pass an array in the fitted order"
        )
    return [position[str(name)] for name in wanted]
