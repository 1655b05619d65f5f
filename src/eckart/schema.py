"""Records that can be saved, and the one check that a loaded record's fields belong together.

A field's annotation says what a file may hold there. `Annotated[Array, "k p"]` is an array of
finite floats with two axes, and all the fields of a record must agree on the sizes `k` and `p`.

- An axis may also be a number, `_` for any size, or a final `...` for any further axes.
- A test after the axes, as in `Annotated[Array, "p", positive]`, replaces that for finite floats.
- On a tuple, the one axis is its length.
- On a nested record, the axes are the sizes that it shares with the outer one.
"""

from collections.abc import Hashable
from dataclasses import dataclass, fields
from types import UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    TypeVar,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
)

import numpy as np

from eckart.arrays import Array

T = TypeVar("T")


@dataclass_transform(eq_default=False, kw_only_default=True, frozen_default=True)
def record(cls: type[T]) -> type[T]:
    """Make a class a frozen dataclass that is built by keyword."""
    return dataclass(frozen=True, eq=False, repr=False, kw_only=True)(cls)


class Saved:
    """A `@record` that is saved field by field under its `kind`. Both are part of the format."""

    kind: ClassVar[str]

    def check_loaded(self) -> None:
        """Raise ValueError if a rule that the annotations cannot state is broken."""


def finite(array: Array) -> bool:
    return array.dtype.kind == "f" and bool(np.isfinite(array).all())


def positive(array: Array) -> bool:
    return finite(array) and bool((array > 0).all())


def floats(array: Array) -> bool:
    """NaN and infinities included."""
    return array.dtype.kind == "f"


def complexes(array: Array) -> bool:
    return array.dtype.kind == "c"


def integers(array: Array) -> bool:
    return array.dtype.kind in "iu"


def booleans(array: Array) -> bool:
    return array.dtype.kind == "b"


def anything(array: Array) -> bool:
    return True


def check_fields(saved: Any) -> dict[str, int]:
    """Raise ValueError unless each field is as its annotation says. Returns the named sizes."""
    sizes: dict[str, int] = {}
    for field in fields(saved):
        if not _conforms(getattr(saved, field.name), field.type, sizes):
            raise ValueError(f"the field {field.name} of a {saved.kind!r} is not as declared")
    saved.check_loaded()
    return sizes


def _conforms(value: Any, annotation: Any, sizes: dict[str, int]) -> bool:
    kind, parts = get_origin(annotation) or annotation, get_args(annotation)
    if kind is Annotated:
        return _conforms(value, parts[0], sizes) and _has_shape(value, sizes, *parts[1:])
    if kind in (Union, UnionType):
        return any(_conforms(value, part, sizes) for part in parts)
    if kind is bool:
        return value in (False, True)
    if kind in (int, float):
        # A count may have been given as a float, and a float as an integer.
        return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**63)
    if kind is Hashable:
        return isinstance(hash(value), int)
    if kind is Any or not isinstance(kind, type):
        # A Literal lists its values. Anything else here is a name that cannot be checked.
        return value in parts if parts else True
    if kind not in (list, tuple) or not isinstance(value, kind):
        return isinstance(value, kind)
    if kind is list or parts[-1] is ...:
        parts = parts[:1] * len(value)
    return len(value) == len(parts) and all(
        _conforms(item, part, sizes) for item, part in zip(value, parts, strict=True)
    )


def _has_shape(value: Any, sizes: dict[str, int], axes: str, holds: Any = finite) -> bool:
    names = axes.split()
    if value is None:
        return True
    if isinstance(value, Saved):
        inner = check_fields(value)
        shape = tuple(inner[name] for name in names)
    elif isinstance(value, np.ndarray):
        shape = value.shape
        if not holds(value):
            return False
    else:
        shape = (len(value),)
    if names[-1:] == ["..."]:
        names, shape = names[:-1], shape[: len(names) - 1]
    return len(shape) == len(names) and all(
        name == "_" or size == (int(name) if name.isdigit() else sizes.setdefault(name, size))
        for name, size in zip(names, shape, strict=True)
    )
