"""Local netCDF files: a field from several that each hold a part of its times, and its modes."""

import warnings
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from eckart.applications.fields import axes
from eckart.applications.fields.classic import declared_size
from eckart.applications.fields.valid_range import RANGE_ATTRIBUTES, valid_range
from eckart.arrays import Array
from eckart.files.atomic import replacing
from eckart.messages import Remark, log
from eckart.sources.batches import BLOCK_VALUES
from eckart.system.extras import require
from eckart.system.memory import fits


@contextmanager
def opened_fields(
    paths: Sequence[str], variables: Sequence[str], dim: str | None
) -> Iterator[list[Any]]:
    """These variables of the files, or their only one, in the order of time.

    Several variables may lie in different files. The files close on leaving.
    """
    with ExitStack() as files:
        datasets = [(path, _decoded(files.enter_context(_opened(path)), path)) for path in paths]
        try:
            yield [_field(datasets, name, variables, dim) for name in variables or (None,)]
        except RuntimeError as error:
            # This is how the netCDF library reports a chunk that it cannot read.
            if not str(error).startswith("NetCDF"):
                raise
            raise _damaged(" or ".join(paths[:3]), error) from None


def write_netcdf(path: str, dataset: Any) -> None:
    """Write a dataset that lies in memory."""
    stores = require("xarray", "fields").backends.NetCDF4DataStore
    with replacing(path) as temporary:
        try:
            # To choose a lock, `to_netcdf` would import Dask's cluster, which outlasts a small fit.
            with closing(stores.open(temporary, "w", lock=False)) as store:
                dataset.dump_to_store(store)
        except RuntimeError as error:  # netCDF's word for any failure to write
            raise OSError(f"cannot write {path} ({error}): is the disk full?") from error


def _field(
    datasets: list[tuple[str, Any]], name: str | None, wanted: Sequence[str], dim: str | None
) -> Any:
    """One variable, from all the files but those that are there for another `wanted` one."""
    own = [
        (path, data) for path, data in datasets if name in data or data.keys().isdisjoint(wanted)
    ]
    paths, parts = [], []
    for path, dataset in own or datasets:
        try:
            parts.append(axes.only_variable(dataset, name))
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None
        paths.append(path)
    return parts[0] if len(parts) == 1 else _joined(paths, parts, dim)


def _opened(path: str) -> Any:
    xarray = require("xarray", "fields")
    require("netCDF4", "fields")
    # An absolute path cannot be taken for an address, which the library would fetch.
    file = Path(path).resolve()
    if not file.is_file():
        raise ValueError(f"{path} is not a file: give netCDF files on this machine")
    try:
        raw = xarray.open_dataset(file, engine="netcdf4", cache=False, decode_cf=False)
    except OSError as error:
        raise _damaged(path, error.strerror) from None
    with file.open("rb") as stream:
        if declared_size(stream) > file.stat().st_size:
            raw.close()
            raise _damaged(path, "it is cut short")
    return raw


def _decoded(raw: Any, path: str) -> Any:
    """A file's variables, unpacked, with NaN for what is missing and with dates if it has any."""
    xarray = require("xarray", "fields")
    for each in raw.data_vars.values():
        # Any value of a byte, or of a number that poses as signed, may be meant.
        is_plain_integer = each.dtype.itemsize > 1 and "_Unsigned" not in each.attrs
        if each.dtype.kind == "f" or (each.dtype.kind in "iu" and is_plain_integer):
            each.attrs["missing_value"] = _gap_marks(each)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*multiple fill values")
        try:
            return xarray.decode_cf(raw, decode_timedelta=False)
        except ValueError:
            log(Remark("plain-times", "its times are taken as plain numbers"), path)
            return xarray.decode_cf(raw, decode_timedelta=False, decode_times=False)


def _gap_marks(variable: Any) -> Array:
    """The numbers that stand for none, in the variable's own type, though files give any type."""
    unwritten = require("netCDF4", "fields").default_fillvals[variable.dtype.str[1:]]
    marks = [variable.attrs.get("_FillValue", unwritten)]
    with suppress(KeyError, ValueError):  # There may be none, or a word such as "none".
        marks += np.array(variable.attrs["missing_value"], float).ravel().tolist()
    if variable.dtype.kind != "f":
        bounds = np.iinfo(variable.dtype)
        marks = [mark for mark in marks if bounds.min <= mark <= bounds.max and mark == int(mark)]
    return np.array(marks, variable.dtype)


def _joined(paths: Sequence[str], parts: list[Any], dim: str | None) -> Any:
    parts = [_with_time_axis(part) for part in parts]
    first = parts[0]
    dim = axes.time_dim(first, dim)
    for i, (path, part) in enumerate(zip(paths, parts, strict=True)):
        units = part.attrs.get("units"), first.attrs.get("units")
        if set(part.dims) != set(first.dims) or part.name != first.name or units[0] != units[1]:
            raise ValueError(
                f"{path} and {paths[0]} differ in their variable, its dimensions or its units: "
                "give parts of one record"
            )
        if part[dim].attrs.get("units") != first[dim].attrs.get("units"):
            raise ValueError(f"{path} and {paths[0]} count time differently: give them dates")
        parts[i] = axes.on_grid(part, first.isel({dim: 0}), path).transpose(*first.dims)
    ranges = [valid_range(part.transpose(dim, ...)) for part in parts]
    if not fits(3.0 * sum(part.nbytes for part in parts)):
        require("dask.array", "dask")
        step = max(BLOCK_VALUES * first.sizes[dim] // first.size, 1)
        parts = [part.chunk({dim: step}) for part in parts]
    parts = list(map(_within, parts, ranges))
    xarray = require("xarray", "fields")
    joined = partial(xarray.concat, dim=dim, coords="minimal", compat="override", join="override")
    if dim not in first.indexes:
        return joined(parts)
    try:
        parts.sort(key=lambda part: part.indexes[dim].min())
    except TypeError:
        raise ValueError("the files use different calendars: convert them to one") from None
    field = joined(parts)
    times = field.indexes[dim]
    if not times.is_unique:
        raise ValueError(
            f"the time {times[times.duplicated()][0]} is in the files twice: leave out the overlap"
        )
    return field if times.is_monotonic_increasing else field.sortby(dim)


def _within(part: Any, bounds: Array | None) -> Any:
    """Each file has a valid range and a packing of its own, which joining would lose."""
    part = part.copy(deep=False)
    part.attrs = {key: each for key, each in part.attrs.items() if key not in RANGE_ATTRIBUTES}
    if bounds is None:
        return part
    return part.where((part >= bounds[0]) & (part <= bounds[1])).assign_attrs(part.attrs)


def _with_time_axis(part: Any) -> Any:
    """With its dates as the axis of time. They may be a scalar, or stand beside a mere counter."""
    dated = {name: each for name, each in part.coords.items() if axes.has_dates(each)}
    if not dated or not set(dated).isdisjoint(part.dims):
        return part
    if along := [each for each in dated.values() if each.ndim == 1]:
        return part.assign_coords({along[0].dims[0]: along[0].variable})
    return (
        part if any(each.ndim for each in dated.values()) else part.expand_dims(next(iter(dated)))
    )


def _damaged(path: str, reason: object) -> ValueError:
    return ValueError(f"{path} is damaged or is not a netCDF file ({reason}): copy it again")
