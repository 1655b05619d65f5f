"""The array type, the precisions that the package speaks of, and the sizes of blocks."""

from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, np.dtype[Any]]

FLOAT32 = np.dtype(np.float32)
FLOAT64 = np.dtype(np.float64)
EPS32 = 2.0**-23
EPS64 = 2.0**-52
# Sizes of blocks. Several arrays of the first size stay in a core's own cache from one step of
# NumPy's to the next, and so does one of the second. The third stays in the cache that cores share.
CACHED_VALUES = 2**15
CORE_CACHE_VALUES = 2**16
SHARED_CACHE_VALUES = 2**18


def precision_of(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """The type that results for such data are judged and returned in."""
    return FLOAT32 if dtype.kind == "f" and dtype.itemsize < 8 else FLOAT64


def epsilon(dtype: np.dtype[Any]) -> float:
    return EPS32 if dtype == FLOAT32 else EPS64


def slices(start: int, stop: int, step: int) -> list[slice]:
    """Consecutive slices of at most `step` items that cover start..stop."""
    return [slice(first, min(first + step, stop)) for first in range(start, stop, step)]
