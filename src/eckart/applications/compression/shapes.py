"""Telling one picture from several, without loading Pillow."""

from typing import Any


def is_lone_shape(shape: tuple[int, ...]) -> bool:
    """Whether an array is one picture: a third axis of up to 4 is taken for its channels."""
    return len(shape) == 2 or (len(shape) == 3 and shape[2] <= 4 < min(shape[:2]))


def is_pillow(value: Any) -> bool:
    return hasattr(value, "getbands")
