"""A field's coordinates as plain values that can be saved, and DataArrays built from them."""

import warnings
from typing import Any

import numpy as np

from eckart.applications.fields.axes import has_cftime, local_clock
from eckart.arrays import Array
from eckart.system.extras import require

# A model's dates are stored by these parts, since no count in 64 bits reaches an ice age.
DATE_PARTS = ("year", "month", "day", "hour", "minute", "second", "microsecond")


def stored_coordinates(field: Any, dim: str) -> dict[str, Any]:
    """Copies of the coordinates of time and of those of space."""
    stored = {}
    for name, each in without_levels(field).coords.items():
        if dim in each.dims and each.ndim > 1:
            each = each.isel({dim: 0})
        values = local_clock(each).values
        plain = stored_dates(values) if has_cftime(each) else {"values": np.array(values)}
        stored[name] = plain | {"dims": each.dims, "attrs": plain_attributes(each)}
        if name in field.indexes and name not in field.dims and field.indexes[name].nlevels > 1:
            stored[name]["level"] = field.indexes[name].names.index(name)
    return stored


def without_levels(array: Any) -> Any:
    """With the levels of a stacked dimension as plain coordinates, which files can hold."""
    stacked = [dim for dim in array.dims if getattr(array.indexes.get(dim), "nlevels", 1) > 1]
    return array.reset_index(stacked) if stacked else array


def stored_dates(dates: Array) -> dict[str, Any]:
    parts = [[getattr(date, part) for part in DATE_PARTS] for date in dates.flat]
    first = dates.flat[0]
    values = np.reshape(parts, (*dates.shape, len(DATE_PARTS)))
    return {"values": values, "calendar": first.calendar, "year_zero": first.has_year_zero}


def labelled(values: Array, dims: tuple[str, ...], stored: dict[str, Any], **more: Any) -> Any:
    """A DataArray with the stored coordinates that lie along its dimensions, and `more`."""
    own = {name: entry for name, entry in stored.items() if set(entry["dims"]) <= set(dims)}
    restored = {
        name: (entry["dims"], _values(entry), entry["attrs"]) for name, entry in own.items()
    }
    array = require("xarray", "fields").DataArray(values, restored | more, dims)
    indexes: dict[str, list[str]] = {}
    for _, name in sorted(
        (entry["level"], name) for name, entry in own.items() if "level" in entry
    ):
        indexes.setdefault(own[name]["dims"][0], []).append(name)
    return array.set_index(indexes) if indexes else array


def plain_attributes(variable: Any) -> dict[str, str]:
    kept = ("units", "long_name", "standard_name", "axis", "calendar", "positive")
    return {key: str(variable.attrs[key]) for key in kept if key in variable.attrs}


def _values(entry: dict[str, Any]) -> Array:
    if not entry.get("calendar"):
        return entry["values"]
    cftime, parts = require("cftime", "fields"), entry["values"]
    # cftime warns of a year zero in some calendars, but these are the user's own dates.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        kind = type(cftime.num2date(0, "days since 1970-01-01", entry["calendar"]))
        rows = parts.reshape(-1, len(DATE_PARTS)).tolist()
        dates = [kind(*row, has_year_zero=entry["year_zero"]) for row in rows]
    return np.reshape(dates, parts.shape[:-1])
