"""The axes of a gridded field: which is time, and which are latitude and longitude."""

import re
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.messages import argument, for_caller
from eckart.system.extras import require

# The usual names: lat, latitude, nav_lat, XLAT, TLAT, lat_rho, lat_0, g0_lat_1, yt_ocean, ...
LATITUDE = re.compile(r"(?i)(.*_|[xytu]|geo|grid)?lat(itude)?s?\d*(_.*)?|yt_ocean")
LONGITUDE = re.compile(r"(?i)(.*_|[xytu]|geo|grid)?lon(g|gitude)?s?\d*(_.*)?|xt_ocean")
TIME = re.compile(r"(?i)(.*_)?times?(_.*)?|t|dates?|years?")


def only_variable(data: Any, name: str | None = None) -> Any:
    """A DataArray as it is, or a Dataset's variable: the named one, or its only gridded one."""
    xarray = require("xarray", "fields")
    if isinstance(data, xarray.DataArray):
        return data
    if getattr(data, "ndim", None) == 1:
        # One series, for singular spectrum analysis.
        array = xarray.DataArray(data)
        return array.rename(dim_0="time") if array.dims == ("dim_0",) else array
    if not isinstance(data, xarray.Dataset):
        raise ValueError(
            f"a field is an xarray.DataArray, not a {type(data).__name__}: wrap it as "
            'xarray.DataArray(values, dims=("time", "lat", "lon")), or call pca on a table'
        )
    bounds = {each.attrs.get("bounds") for each in data.variables.values()}
    gridded = {
        key: each.ndim
        for key, each in data.data_vars.items()
        if each.ndim and each.dtype.kind in "fiu" and key not in bounds
        if not re.search("(?i)bnds|bounds", str(key))
    }
    fullest = [key for key, ndim in gridded.items() if ndim == max(gridded.values())]
    if name is None and len(fullest) == 1:
        return _with_places(data, fullest[0])
    if name in data.data_vars:
        return _with_places(data, name)
    problem = "there is no single field" if name is None else f"there is no variable {name!r}"
    choices = (
        ", ".join(repr(str(key)) for key in gridded if gridded[key] > 1 or key in fullest) or "none"
    )
    how = for_caller(python="", command=" by --variable")
    raise ValueError(
        f"{problem}: pick a variable with time and space axes{how}, of which it has {choices}"
    )


def time_dim(field: Any, dim: str | None) -> str:
    """The given dimension, or the one that has dates, or else the one that is marked as time."""
    listed = ", ".join(repr(str(name)) for name in field.dims)
    if dim is not None:
        if dim not in field.dims:
            raise ValueError(f"the field has no dimension {dim!r}: choose from {listed}")
        return dim
    along = [each for each in field.coords.values() if each.ndim == 1]
    for found in (
        {each.dims[0] for each in along if has_dates(each)},
        {each.dims[0] for each in along if _is_marked_as_time(each.attrs)},
        {name for name in field.dims if TIME.fullmatch(str(name))},
    ):
        longer = {name for name in found if field.sizes[name] > 1} or found
        if len(longer) == 1:
            return longer.pop()
        if longer:
            break
    raise ValueError(
        f"cannot tell which of {listed} is time: name it with {argument('dim', 'NAME')}"
    )


def has_dates(coordinate: Any) -> bool:
    return coordinate.dtype.kind == "M" or has_cftime(coordinate)


def times_of(field: Any, dim: str) -> Any:
    """The coordinate that tells the time: the dimension's own, unless only another has dates."""
    along = [each for each in field.coords.values() if each.dims == (dim,)]
    return local_clock(next((each for each in [field[dim], *along] if has_dates(each)), field[dim]))


def elapsed(times: Any) -> Array:
    """Times as numbers: days since 1970 for dates."""
    if has_cftime(times):
        first = times.values[0]
        epoch = first.replace(year=1970, month=1, day=1).toordinal() - 0.5
        return np.array([date.toordinal(fractional=True) for date in times.values], FLOAT64) - epoch
    if times.dtype.kind in "mM":
        counts = np.asarray(times.values, f"{times.dtype.kind}8[us]")
        return (counts - np.zeros((), counts.dtype)) / np.timedelta64(1, "D")
    if times.dtype.kind not in "fiu":
        raise ValueError(f"a trend needs dates or numbers, which {times.name!r} does not hold")
    return times.values.astype(FLOAT64)


def days_in_year(times: Any) -> int:
    """At most, in the calendar of these dates."""
    return 360 if has_cftime(times) and times.values[0].calendar == "360_day" else 366


def decimal_years(times: Any) -> Any:
    """Dates as years, for a plot: matplotlib has no axis for a model's calendar."""
    if not has_cftime(times):
        return times.dt.decimal_year.rename("year")
    # xarray's own conversion fails on a year zero.
    starts = [date.replace(month=1, day=1).toordinal() - 0.5 for date in times.values]
    days = np.array([date.toordinal(fractional=True) for date in times.values], FLOAT64) - starts
    return times.copy(data=times.dt.year.values + days / days_in_year(times)).rename("year")


def latitude_of(grid: Any) -> Any:
    """The coordinate on whose cosine a cell's area depends, or None."""
    return _geographic(grid, LATITUDE, "latitude", r"(?i)degrees?_?n(orth)?")


def longitude_of(grid: Any) -> Any:
    return _geographic(grid, LONGITUDE, "longitude", r"(?i)degrees?_?e(ast)?")


def areas_name(field: Any) -> str | None:
    """The variable that the attribute `cell_measures` names as the cells' areas."""
    measures = field.attrs.get("cell_measures") or field.encoding.get("cell_measures")
    found = re.search(r"\barea:\s*(\S+)", str(measures))
    return found[1] if found else None


def plane_of(values: Any) -> tuple[Any, Any]:
    """The coordinates to draw across and up: longitude and latitude, where a map has both.

    They share one dimension for stations or a mesh. A profile has None for the second.
    """
    x, y = longitude_of(values), latitude_of(values)
    if x is not None and y is not None and x.ndim == y.ndim:
        # A curvilinear grid that crosses the date line, or has holes, cannot be drawn as a mesh.
        smooth = x.ndim == 1 or all((abs(x.diff(dim)) < 90).all() for dim in x.dims)
        if x.dims == y.dims and x.ndim == 1:
            return x, y
        if smooth and y.notnull().all():
            return x.transpose(*y.dims) if x.ndim == 2 else _unwrapped(x), y
    if values.ndim == 1:
        return values[values.dims[0]], None
    return _unwrapped(values[values.dims[-1]]), values[values.dims[-2]]


def on_grid(field: Any, grid: Any, what: str) -> Any:
    """`field` with its cells in the order of the grid's, along the dimensions that both have."""
    for dim in set(field.dims) & set(grid.dims):
        mismatch = ValueError(f"{what} and the fitted field differ along {dim!r}: regrid it first")
        if field.sizes[dim] != grid.sizes[dim]:
            raise mismatch
        if dim not in field.indexes or dim not in grid.indexes:
            continue
        if field.indexes[dim].equals(grid.indexes[dim]):
            continue
        given, wanted = field[dim].values, grid[dim].values
        order = np.argsort(given)[np.argsort(np.argsort(wanted))]
        # One grid is often stored in float32 here and in float64 there.
        close = wanted.dtype.kind in "fiu" and np.allclose(given[order], wanted, 1e-6, 1e-9)
        if not (close or np.array_equal(given[order], wanted)):
            raise mismatch
        field = field.isel({dim: order})
    return field


def _with_places(dataset: Any, name: Any) -> Any:
    """A variable with its latitudes, longitudes and areas, which files store as plain variables."""
    field = dataset[name]
    places = [
        key
        for key, each in dataset.data_vars.items()
        if set(each.dims) < set(field.dims)
        if LATITUDE.fullmatch(str(key))
        or LONGITUDE.fullmatch(str(key))
        or each.attrs.get("standard_name") in ("latitude", "longitude")
        or key == areas_name(field)
    ]
    return dataset.set_coords(places)[name]


def _geographic(grid: Any, names: re.Pattern[str], standard: str, units: str) -> Any:
    def likelihood(each: Any) -> tuple[bool, ...]:
        # On a rotated grid, areas follow the rotated latitude and not the true one.
        rotated = each.attrs.get("standard_name") == f"grid_{standard}"
        rotated = rotated or each.name == f"r{standard[:3]}"
        marked = each.attrs.get("standard_name") == standard
        marked = marked or bool(re.fullmatch(units, str(each.attrs.get("units"))))
        named = bool(names.fullmatch(str(each.name)))
        # An axis called lat may only number the rows of the grid.
        counts = each.ndim == 1 and each.values[0] in (0, 1) and (np.diff(each.values) == 1).all()
        usable = marked or (named and not counts)
        return rotated, marked, usable, usable and each.name in grid.dims, named

    numeric = [each for each in grid.coords.values() if each.ndim and each.dtype.kind in "fiu"]
    return max((each for each in numeric if any(likelihood(each))), key=likelihood, default=None)


def _unwrapped(coordinate: Any) -> Any:
    """Longitudes run on past the date line. Any other coordinate stays as it is."""
    if coordinate.dtype.kind not in "fiu" or not LONGITUDE.fullmatch(str(coordinate.name)):
        return coordinate
    return coordinate.copy(data=np.unwrap(coordinate.values, period=360))


def _is_marked_as_time(attrs: dict[str, Any]) -> bool:
    marks = attrs.get("axis") == "T" or attrs.get("standard_name") == "time"
    return marks or " since " in str(attrs.get("units"))


def local_clock(coordinate: Any) -> Any:
    """xarray takes no months from times with a zone, so their local clock stands in for them."""
    if not getattr(coordinate.dtype, "tz", None):
        return coordinate
    clock = coordinate.to_index().tz_localize(None).values
    return type(coordinate)(clock, dims=coordinate.dims, name=coordinate.name)


def has_cftime(coordinate: Any) -> bool:
    objects = coordinate.dtype == object and coordinate.size
    return bool(objects and hasattr(coordinate.values.flat[0], "calendar"))
