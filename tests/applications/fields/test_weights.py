import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import eckart

VALUES = np.random.default_rng(0).standard_normal((20, 9, 11))
Y, X = np.meshgrid(np.linspace(-0.4, 0.4, 9), np.linspace(-0.5, 0.5, 11), indexing="ij")


def areas(coordinates, dims=("time", "y", "x"), values=VALUES):
    return eckart.eof(xr.DataArray(values, coordinates, dims), 2).roots ** 2


def curvilinear(north, east):
    return {"lat": (("y", "x"), np.rad2deg(north)), "lon": (("y", "x"), np.rad2deg(east))}


def test_an_equal_area_polar_grid_has_equal_weights():
    north = np.pi / 2 - 2 * np.arcsin(np.hypot(X, Y) / 2)  # Lambert's azimuthal projection
    assert_allclose(areas(curvilinear(north, np.arctan2(Y, X))), 1, rtol=0.02)


def test_cells_of_a_mercator_grid_shrink_with_the_square_of_the_cosine():
    north = np.arctan(np.sinh(1 + Y))
    ratios = areas(curvilinear(north, X)) / np.cos(north).ravel() ** 2
    # The row nearest to the pole has a neighbour on one side only.
    assert_allclose(ratios[:-11], ratios[0], rtol=0.02)


def test_a_regular_grid_in_two_dimensions_keeps_its_cosines_beside_a_hole():
    north, east, values = 2 * Y + 0.7, 3 + X, VALUES.copy()
    assert_allclose(areas(curvilinear(north, east)), np.cos(north).ravel())
    north[3:6, 4:7] = east[3:6, 4:7] = 0
    values[:, 3:6, 4:7] = np.nan
    ratios = areas(curvilinear(north, east), values=values) / np.cos(north[~np.isnan(values[0])])
    assert_allclose(ratios, ratios.mean(), rtol=0.01)


@pytest.mark.parametrize("attrs", [{"units": "km"}, {"standard_name": "projection_x_coordinate"}])
def test_projected_axes_without_longitudes_count_equally(attrs):
    axes = {"y": ("y", Y[:, 0], attrs), "x": ("x", X[0], attrs)}
    assert_allclose(areas(axes | {"lat": (("y", "x"), 90 - 50 * np.hypot(X, Y))}), 1)


def test_stations_count_equally():
    north, east = np.random.default_rng(0).uniform(-80, 80, (2, 11))
    places = {"lat": ("station", north), "lon": ("station", east)}
    assert_allclose(areas(places, ("time", "station"), VALUES[:, 0]), 1)


@pytest.mark.parametrize(("name", "attrs"), [("phi", {"units": "degrees_north"}), ("nav_lat", {})])
def test_the_true_latitude_outranks_numbers_called_lat(name, attrs):
    axes = {"lat": np.arange(9), name: (("lat", "lon"), np.rad2deg(2 * Y), attrs)}
    assert_allclose(areas(axes, ("time", "lat", "lon")), np.cos(2 * Y).ravel())


def test_declared_areas_are_the_weights(tmp_path):
    declared, path = 1e10 * (2 + X), tmp_path / "field.nc"
    attrs = {"cell_measures": "volume: v area: tarea"}
    dims = ("time", "y", "x")
    xr.Dataset({"sst": (dims, VALUES, attrs), "tarea": (dims[1:], declared)}).to_netcdf(path)
    truth = (declared / declared.max()).ravel()
    assert_allclose(eckart.eof(path).roots ** 2, truth)
    with netCDF4.Dataset(path, "a") as file:
        file["sst"].cell_measures = "area: tarea"
    with xr.open_dataset(path, decode_coords="all") as opened:
        assert_allclose(eckart.eof(opened["sst"]).roots ** 2, truth)
