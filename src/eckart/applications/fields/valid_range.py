"""The valid range that a netCDF variable declares. xarray keeps it, but does not apply it."""

from contextlib import suppress
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array, precision_of

RANGE_ATTRIBUTES = ("valid_min", "valid_max", "valid_range")
_SAMPLE_MAPS = 4


def valid_range(field: Any) -> Array | None:
    """The least and the greatest value that is no gap, in a field with time first.

    A range that its values do not bear out is in other units, or dates from before a change of
    them, and gives None.
    """
    declared = _declared(field)
    if np.isinf(declared).all():
        return None
    # Gaps are marked by a few values, however many cells have them.
    values = np.unique(field.variable[:: max(len(field) // _SAMPLE_MAPS, 1)].values)
    values = values[~np.isnan(values)]
    for reading in _readings(declared, field):
        with np.errstate(over="ignore"):
            bounds = reading.astype(precision_of(field.dtype))
        if 3 * np.count_nonzero(_outside(values, bounds)) <= len(values):
            return bounds
    return None


def masked(values: Array, bounds: Array | None) -> Array:
    """The values, with NaN for those outside the bounds."""
    if bounds is None or not (gaps := _outside(values, bounds)).any():
        return values
    return np.where(gaps, np.nan, values)


def _outside(values: Array, bounds: Array) -> Array:
    return (values < bounds[0]) | (values > bounds[1])


def _declared(field: Any) -> Array:
    bounds = np.array([-np.inf, np.inf])
    for name, ends in zip(RANGE_ATTRIBUTES, ([0], [1], [0, 1]), strict=True):
        with suppress(KeyError, ValueError):  # There may be none, or a word such as "none".
            given = np.asarray(field.attrs[name])
            if field.encoding.get("_Unsigned") == "true" and given.dtype.kind == "i":
                given = given.astype(f"u{given.itemsize}")
            bounds[ends] = given.astype(FLOAT64)
    return bounds


def _readings(declared: Array, field: Any) -> list[Array]:
    """What the declared range may mean in the field's own units, the likeliest first."""
    encoding = field.encoding
    if "dtype" not in encoding:
        # Arithmetic keeps the attributes, so anomalies may rightly lie a little outside.
        return [declared + np.ptp(declared) * np.array([-1, 1])]
    scale, offset = encoding.get("scale_factor", 1), encoding.get("add_offset", 0)
    is_rounded = np.dtype(encoding["dtype"]).kind in "iu"
    half_step = np.array([-0.5, 0.5]) if is_rounded else np.zeros(2)
    readings = [np.sort((declared + half_step) * scale + offset), declared + half_step * abs(scale)]
    # By the conventions it is packed as the values are, but many files give it unpacked, in floats.
    given = [field.attrs[name] for name in RANGE_ATTRIBUTES if name in field.attrs]
    return readings[::-1] if is_rounded and np.asarray(given[0]).dtype.kind == "f" else readings
