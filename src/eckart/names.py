"""The names of columns and components."""

import re
from collections import Counter
from collections.abc import Container, Hashable, Iterable
from numbers import Integral
from typing import Any, TypeAlias

from eckart.messages import argument, for_caller, listed

Names: TypeAlias = tuple[Hashable, ...]


class AbsentColumnsError(ValueError):
    """Columns that were wanted by name are not there. `names` has all of them."""

    def __init__(self, message: str, names: Iterable[Hashable] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


def component_names(count: int, prefix: str = "PC") -> tuple[str, ...]:
    return tuple(f"{prefix}{i + 1}" for i in range(count))


def column_names(columns: Names | None, count: int) -> Names:
    """The names to show: V1, V2, ... for data that had none."""
    return columns or component_names(count, "V")


def positions_of(wanted: Names, present: Names) -> list[int]:
    """Where each wanted column stands among those present. Names match by their text.

    Of names that print alike, such as 1 and "1", each matches only itself.
    """
    position = {str(name): j for j, name in enumerate(present)}
    if len(position) < len(set(present)) or len(set(map(str, wanted))) < len(set(wanted)):
        return _exact_positions(wanted, present)
    if absent := [name for name in wanted if str(name) not in position]:
        more = f" and {len(absent) - 5} more" if len(absent) > 5 else ""
        by_position = for_caller(python=", or pass an array in the fitted order", command="")
        raise AbsentColumnsError(
            f"the data lacks the column {', '.join(map(repr, absent[:5]))}{more}: columns are "
            f"matched by name, so add or rename it{by_position}",
            absent,
        )
    return [position[str(name)] for name in wanted]


def _exact_positions(wanted: Names, present: Names) -> list[int]:
    exact = {name: j for j, name in enumerate(present)}
    texts = Counter(map(str, exact)) | Counter(map(str, set(wanted)))
    if unclear := [name for name in wanted if name not in exact and texts[str(name)] > 1]:
        raise ValueError(
            f"the column {unclear[0]!r} cannot be told from another whose name prints alike: "
            "give each its own name"
        )
    plain = tuple(map(str, present))
    return [exact[name] if name in exact else positions_of((name,), plain)[0] for name in wanted]


def find_columns(wanted: Any, headings: Names, purpose: str) -> Names:
    """The headings that `wanted` means: one or several, each by its name or else its position."""
    if wanted is None:
        return ()
    by_text = {str(name): name for name in headings}

    def find(item: Any) -> Hashable:
        if isinstance(item, Hashable) and len(by_text) < len(headings) and item in headings:
            return item
        if str(item) in by_text:
            return by_text[str(item)]
        if isinstance(item, Integral) and -len(headings) <= int(item) < len(headings):
            return headings[int(item)]
        raise ValueError(
            f"{argument(purpose)} names the column {item!r}, which is not there: "
            f"choose from {listed(headings)}"
        )

    return tuple(dict.fromkeys(map(find, one_or_many(wanted))))


def one_or_many(items: Any) -> list[Any]:
    return [items] if isinstance(items, str) or not isinstance(items, Iterable) else list(items)


def split_names(text: str) -> list[str]:
    return list(filter(str.strip, re.split("[,，]", text)))


def listed_names(given: Iterable[str], present: Container[str]) -> list[str]:
    """Each of the names given, or its parts between commas if it is not the name of a column."""
    return [part for name in given for part in ([name] if name in present else split_names(name))]
