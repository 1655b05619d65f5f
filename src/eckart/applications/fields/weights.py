"""What each cell of a field weighs in the variance."""

import re
from typing import Any

import numpy as np

from eckart.applications.fields import axes
from eckart.arrays import FLOAT64, Array
from eckart.system.extras import require

# Areas follow the cosine of the latitude if their ratio to it varies by no more than this factor.
LIKE_COSINES = 1.1
# Points along one dimension are a flattened grid if they fill this share of their rows and columns.
GRID_FILLING = 0.05


def cell_weights(grid: Any, weights: Any) -> tuple[Array, str]:
    """Each cell's weight, flat, and a few words on its source. `grid` is the field at one time."""
    words = "weighted as given"
    if isinstance(weights, str):
        if weights != "area":
            raise ValueError(f'weights cannot be {weights!r}: give "area", None or an array')
        weights, words = _areas(grid)
    elif weights is None:
        words = "not weighted"
    if weights is None:
        return np.ones(grid.size), words
    if isinstance(weights, require("xarray", "fields").DataArray):
        if not set(weights.dims) <= set(grid.dims):
            raise ValueError(f"weights may vary only along {grid.dims}, not {weights.dims}")
        weights = axes.on_grid(weights, grid, "the weights").variable.set_dims(dict(grid.sizes))
        weights = weights.values
    given = np.ma.filled(np.ma.asarray(weights, FLOAT64), np.nan)
    if given.ndim != grid.ndim or any(
        n not in (1, m) for n, m in zip(given.shape, grid.shape, strict=True)
    ):
        raise ValueError(f"weights of shape {given.shape} do not fit a grid of {grid.shape}")
    if (given < 0).any() or np.isinf(given).any():
        raise ValueError("weights must be finite and not negative; NaN masks a cell")
    return np.broadcast_to(given, grid.shape).ravel(), words


def _areas(grid: Any) -> tuple[Any, str]:
    """The cells' areas, at most 1, or None where they count as equal; and the words for that."""
    if (name := axes.areas_name(grid)) in grid.coords:
        return grid[name] / grid[name].max(), f"area-weighted by {name}"
    latitude, longitude = axes.latitude_of(grid), axes.longitude_of(grid)
    if latitude is None:
        return None, "not weighted, for want of a latitude" if grid.ndim else "not weighted"
    north = _radians(latitude)
    if (abs(north) > np.pi / 2 + 1e-5).any():
        raise ValueError(
            f"the latitude {latitude.name!r} has values past the poles: correct it, "
            "or choose other weights"
        )
    cosines = np.cos(north).clip(min=0)
    if longitude is not None and set(longitude.dims) == set(latitude.dims):
        if latitude.ndim == 1 and _are_scattered(latitude.values, longitude.values):
            return None, "not weighted, since the points form no grid"
        if latitude.ndim == 2 and min(latitude.shape) > 1:
            areas = _spanned(north.values, _radians(longitude).transpose(*north.dims).values)
            known = (areas > 1e-6 * np.nanmax(areas)) & (cosines.values > 0)
            ratios = areas[known] / cosines.values[known]
            if ratios.max(initial=0) > LIKE_COSINES * ratios.min(initial=np.inf):
                words = f"area-weighted by the spacing of {latitude.name} and {longitude.name}"
                return latitude.copy(data=areas / np.nanmax(areas)), words
    elif latitude.ndim == 2 and all(_is_length(grid[dim].attrs) for dim in latitude.dims):
        return None, "not weighted, since the grid is projected"
    return latitude.copy(data=cosines.values), f"area-weighted by {latitude.name}"


def _spanned(north: Array, east: Array) -> Array:
    """The area that each point of a curvilinear grid spans with its neighbours, on a sphere."""
    points = np.stack([np.cos(north) * np.cos(east), np.cos(north) * np.sin(east), np.sin(north)])
    sides = []
    for axis in 1, 2:
        steps = np.diff(points, axis=axis)
        lengths = np.nan_to_num(np.linalg.norm(steps, axis=0, keepdims=True), nan=np.inf)
        before = np.maximum(np.arange(points.shape[axis]) - 1, 0)
        after = np.minimum(np.arange(points.shape[axis]), points.shape[axis] - 2)
        # The nearer neighbour is the true one beside a hole in the coordinates.
        nearer = lengths.take(before, axis) < lengths.take(after, axis)
        sides.append(np.where(nearer, steps.take(before, axis), steps.take(after, axis)))
    return np.linalg.norm(np.cross(sides[0], sides[1], axis=0), axis=0)


def _are_scattered(latitudes: Array, longitudes: Array) -> bool:
    """Whether these are stations or a mesh, and not the cells of a grid laid in one row."""
    crossings = len(np.unique(latitudes)) * len(np.unique(longitudes))
    return crossings > len(latitudes) * min(1 / GRID_FILLING, len(latitudes) / 2)


def _is_length(attrs: dict[str, Any]) -> bool:
    projected = str(attrs.get("standard_name")).startswith("projection_")
    return projected or bool(re.fullmatch("k?m|(kilo)?met(er|re)s?", str(attrs.get("units"))))


def _radians(angle: Any) -> Any:
    radians = angle.variable.astype(FLOAT64)
    return (
        radians if str(angle.attrs.get("units")).lower().startswith("rad") else np.deg2rad(radians)
    )
