"""From the fields that an older format saved to those of the next format.

A field that was added with a default needs no migration. Nested records are migrated first, and
arrive here as `Record`s.
"""

from collections.abc import Callable
from typing import Any, TypeAlias

from eckart.files.container import FORMAT, Record
from eckart.migrations import applications, core, interpret, variants

Fields: TypeAlias = dict[str, Any]

# For each format, and each kind that has changed since, the function that updates its fields.
MIGRATIONS: dict[int, dict[str, Callable[[Fields], Fields]]] = {
    1: {"pca": core.model_from_1} | interpret.FROM_1 | variants.FROM_1 | applications.FROM_1,
}


def migrated(value: Any, version: int) -> Any:
    """A record of this format, and those within it, in the current format."""
    for older in range(version, FORMAT):
        value = _advanced(value, older)
    return value


def _advanced(value: Any, version: int) -> Any:
    if isinstance(value, Record):
        update = MIGRATIONS[version].get(value.kind, dict)
        return Record(value.kind, update(_advanced(value.fields, version)))
    if isinstance(value, dict):
        return {key: _advanced(item, version) for key, item in value.items()}
    if isinstance(value, tuple):
        return tuple(_advanced(item, version) for item in value)
    return value
