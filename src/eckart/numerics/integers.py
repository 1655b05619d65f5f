"""Integers with more digits than float64 holds, such as times in nanoseconds."""

import numpy as np

from eckart.arrays import FLOAT64, Array


def large_origin(rows: Array) -> Array | None:
    """A value of each column that is too large for float64 to count in, and 0 for the others.

    A few rows tell: a column that also has small values varies by far more than it is rounded.
    """
    some = rows[:: len(rows) // 8 + 1].astype(FLOAT64)
    sizes = np.fmin.reduce(np.abs(some), initial=np.inf)
    large = (sizes >= 2.0**52) & (sizes <= 2.0**64)
    return np.where(large, np.fmin.reduce(some), 0.0) if large.any() else None


def exact_difference(integers: Array, origin: Array) -> Array:
    """integers - origin in float64, rounded only after the subtraction."""
    # Without its last 11 bits, any 64-bit integer is exact in float64.
    low = integers & 2047
    return ((integers - low).astype(FLOAT64) - origin) + low
