"""The axes of a gridded field: which is time, what each cell weighs, and how they are stored."""

import re
from typing import Any

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.messages import argument
from eckart.system.extras import require

# The usual names: lat, latitude, nav_lat, XLAT, TLAT, lat_rho, lat_0, g0_lat_1, yt_ocean, ...
LATITUDE = re.compile(r"(?i)(.*_|[xytu]|geo|grid)?lat(itude)?s?\d*(_.*)?|yt_ocean")
LONGITUDE = re.compile(r"(?i)(.*_|[xytu]|geo|grid)?lon(g|gitude)?s?\d*(_.*)?|xt_ocean")
TIME = re.compile(r"(?i)(.*_)?times?(_.*)?|t|dates?|years?")
MICROSECONDS = "microseconds since 1970-01-01"


def only_variable(data: Any, name: str | None = None) -> Any:
    """A DataArray as it is, or a Dataset's variable: the named one, or its only gridded one."""
    xarray = require("xarray", "fields")
    if isinstance(data, xarray.DataArray):
        return data
    if not isinstance(data, xarray.Dataset):
        raise ValueError(
            f"a field is an xarray.DataArray, not a {type(data).__name__}: wrap it as "
            'xarray.DataArray(values, dims=("time", "lat", "lon")), or call pca on a table'
        )
    bounds = {each.attrs.get("bounds") for each in data.variables.values()}
    gridded = {
        key: each.ndim
        for key, each in data.data_vars.items()
        if each.ndim > 1 and each.dtype.kind in "fiu" and key not in bounds
        if not re.search("(?i)bnds|bounds", str(key))
    }
    fullest = [key for key, ndim in gridded.items() if ndim == max(gridded.values())]
    if name is None and len(fullest) == 1:
        return _with_places(data, fullest[0])
    if name in data.data_vars:
        return _with_places(data, name)
    problem = "there is no single field" if name is None else f"there is no variable {name!r}"
    choices = ", ".join(repr(str(key)) for key in gridded) or "none"
    raise ValueError(
        f"{problem}: pick a variable with time and space axes, of which it has {choices}"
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
    return coordinate.dtype.kind == "M" or _has_cftime(coordinate)


def times_of(field: Any, dim: str) -> Any:
    """The coordinate that tells the time: the dimension's own, unless only another has dates."""
    along = [each for each in field.coords.values() if each.dims == (dim,)]
    return _local(next((each for each in [field[dim], *along] if has_dates(each)), field[dim]))


def elapsed(times: Any) -> Array:
    """Times as numbers: days since 1970 for dates."""
    if _has_cftime(times):
        return _counted(times.values) / 86400e6
    if times.dtype.kind in "mM":
        counts = np.asarray(times.values, f"{times.dtype.kind}8[us]")
        return (counts - np.zeros((), counts.dtype)) / np.timedelta64(1, "D")
    if times.dtype.kind not in "fiu":
        raise ValueError(f"a trend needs dates or numbers, which {times.name!r} does not hold")
    return times.values.astype(FLOAT64)


def latitude_of(grid: Any) -> Any:
    """The coordinate on whose cosine a cell's area depends, or None."""
    return _geographic(grid, LATITUDE, "latitude", r"(?i)degrees?_?n(orth)?")


def longitude_of(grid: Any) -> Any:
    return _geographic(grid, LONGITUDE, "longitude", r"(?i)degrees?_?e(ast)?")


def plane_of(values: Any) -> tuple[Any, Any]:
    """The coordinates to draw across and up: longitude and latitude, where they span the map."""
    x, y = longitude_of(values), latitude_of(values)
    known = x is not None and y is not None
    if known and x.ndim == y.ndim and {*x.dims, *y.dims} == {*values.dims}:
        # A curvilinear grid that crosses the date line, or has holes, cannot be drawn as a mesh.
        smooth = x.ndim == 1 or all((abs(x.diff(dim)) < 90).all() for dim in x.dims)
        if smooth and y.notnull().all():
            return x.transpose(*y.dims) if x.ndim == 2 else _unwrapped(x), y
    return _unwrapped(values[values.dims[1]]), values[values.dims[0]]


def cell_weights(grid: Any, weights: Any) -> tuple[Array, str]:
    """Each cell's weight in the variance, flat, and a few words on where it came from.

    `grid` is the field at one time.
    """
    xarray = require("xarray", "fields")
    if weights is None:
        return np.ones(grid.size), "not weighted"
    if isinstance(weights, str):
        if weights != "area":
            raise ValueError(f'weights cannot be {weights!r}: give "area", None or an array')
        latitude = latitude_of(grid)
        if latitude is None:
            return np.ones(grid.size), "not weighted, for want of a latitude"
        return _flat(_cosines(latitude), grid), f"area-weighted by {latitude.name}"
    if isinstance(weights, xarray.DataArray):
        if not set(weights.dims) <= set(grid.dims):
            raise ValueError(f"weights may vary only along {grid.dims}, not {weights.dims}")
        flat = _flat(on_grid(weights, grid, "the weights"), grid)
    else:
        given = np.ma.filled(np.ma.asarray(weights, FLOAT64), np.nan)
        if given.ndim != grid.ndim or any(
            n not in (1, m) for n, m in zip(given.shape, grid.shape, strict=True)
        ):
            raise ValueError(f"weights of shape {given.shape} do not fit a grid of {grid.shape}")
        flat = np.broadcast_to(given, grid.shape).ravel()
    if (flat < 0).any() or np.isinf(flat).any():
        raise ValueError("weights must be finite and not negative; NaN masks a cell")
    return flat, "weighted as given"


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


def stored_coordinates(field: Any, dim: str) -> dict[str, Any]:
    """The coordinates of time and those of space, as plain copies that can be saved."""
    stacked = [name for name in field.dims if getattr(field.indexes.get(name), "nlevels", 1) > 1]
    stored = {}
    for name, each in (field.reset_index(stacked) if stacked else field).coords.items():
        if dim in each.dims and each.ndim > 1:
            each = each.isel({dim: 0})
        calendar = each.values.flat[0].calendar if _has_cftime(each) else None
        stored[name] = {
            "dims": each.dims,
            "values": _counted(each.values) if calendar else np.array(_local(each).values),
            "calendar": calendar,
            "attrs": plain_attributes(each),
        }
    return stored


def restored_coordinates(stored: dict[str, Any], dims: tuple[str, ...]) -> dict[str, Any]:
    """Those of `stored_coordinates` that lie along some dimensions, in xarray's terms."""

    def values(entry: dict[str, Any]) -> Any:
        if entry["calendar"] is None:
            return entry["values"]
        return require("cftime", "fields").num2date(
            entry["values"], MICROSECONDS, entry["calendar"]
        )

    return {
        name: (entry["dims"], values(entry), entry["attrs"])
        for name, entry in stored.items()
        if set(entry["dims"]) <= set(dims)
    }


def plain_attributes(variable: Any) -> dict[str, str]:
    kept = ("units", "long_name", "standard_name", "axis", "calendar", "positive")
    return {key: str(variable.attrs[key]) for key in kept if key in variable.attrs}


def _with_places(dataset: Any, name: Any) -> Any:
    """A variable with its latitudes and longitudes, which files often store as plain variables."""
    places = [
        key
        for key, each in dataset.data_vars.items()
        if LATITUDE.fullmatch(str(key)) or LONGITUDE.fullmatch(str(key))
        if set(each.dims) < set(dataset[name].dims)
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
        return rotated, (marked or named) and each.name in grid.dims, marked, named

    numeric = [each for each in grid.coords.values() if each.ndim and each.dtype.kind in "fiu"]
    return max((each for each in numeric if any(likelihood(each))), key=likelihood, default=None)


def _unwrapped(coordinate: Any) -> Any:
    """Longitudes run on past the date line. Any other coordinate stays as it is."""
    if coordinate.dtype.kind not in "fiu" or not LONGITUDE.fullmatch(str(coordinate.name)):
        return coordinate
    return coordinate.copy(data=np.unwrap(coordinate.values, period=360))


def _cosines(latitude: Any) -> Any:
    radians = latitude.astype(FLOAT64)
    if not str(latitude.attrs.get("units")).lower().startswith("rad"):
        radians = np.deg2rad(radians)
    if (abs(radians) > np.pi / 2 + 1e-5).any():
        raise ValueError(
            f"the latitude {latitude.name!r} has values past the poles: correct it, "
            "or choose other weights"
        )
    return np.cos(radians).clip(min=0)


def _flat(values: Any, grid: Any) -> Array:
    return values.variable.set_dims(dict(grid.sizes)).values.astype(FLOAT64).ravel()


def _is_marked_as_time(attrs: dict[str, Any]) -> bool:
    marks = attrs.get("axis") == "T" or attrs.get("standard_name") == "time"
    return marks or " since " in str(attrs.get("units"))


def _local(coordinate: Any) -> Any:
    """xarray takes no months from times with a zone, so their local clock stands in for them."""
    if not getattr(coordinate.dtype, "tz", None):
        return coordinate
    clock = coordinate.to_index().tz_localize(None).values
    return type(coordinate)(clock, dims=coordinate.dims, name=coordinate.name)


def _has_cftime(coordinate: Any) -> bool:
    objects = coordinate.dtype == object and coordinate.size
    return bool(objects and hasattr(coordinate.values.flat[0], "calendar"))


def _counted(dates: Array) -> Array:
    cftime = require("cftime", "fields")
    return np.array(cftime.date2num(dates, MICROSECONDS, dates.flat[0].calendar))
