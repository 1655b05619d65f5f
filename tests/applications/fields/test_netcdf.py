import os

import netCDF4
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose

import eckart

VALUES = np.random.default_rng(0).integers(100, 200, (12, 3, 5))


def write(path, dtype, kind="NETCDF4", times=12, written=12, dated=True, **attrs):
    with netCDF4.Dataset(path, "w", format=kind) as file:
        file.history = "regridded; " * 100
        for name, size in ("time", times), ("y", 3), ("x", 5):
            file.createDimension(name, size)
        if dated:
            file.createVariable("time", "f8", ("time",))[:] = np.arange(12)
        variable = file.createVariable("sst", dtype, ("time", "y", "x"))
        variable[:written] = VALUES[:written]
        variable.setncatts(attrs)


def exact(values):
    return eckart.eof(xr.DataArray(values, dims=("time", "y", "x")), 2).explained


@pytest.mark.parametrize("dtype", ["i2", "u2", "i4", "i8"])
@pytest.mark.parametrize("attrs", [{}, {"scale_factor": 0.5, "missing_value": 1e20}])
def test_integers_that_were_never_written_are_gaps(tmp_path, dtype, attrs):
    write(tmp_path / "a.nc", dtype, written=10, **attrs)
    assert_allclose(eckart.eof(tmp_path / "a.nc", 2).explained, exact(VALUES[:10]), 1e-4)


@pytest.mark.parametrize("kind", ["CLASSIC", "64BIT_OFFSET", "64BIT_DATA"])
@pytest.mark.parametrize(("times", "dated"), [(12, True), (None, True), (None, False)])
def test_a_classic_file_is_refused_if_it_lacks_its_last_value(tmp_path, kind, times, dated):
    path = tmp_path / "a.nc"
    write(path, "i2", f"NETCDF3_{kind}", times, dated=dated)
    assert_allclose(eckart.eof(path, 2).explained, exact(VALUES), 1e-4)
    # Two of these bytes may be padding.
    os.truncate(path, path.stat().st_size - 3)
    with pytest.raises(ValueError, match="cut short"):
        eckart.eof(path, 2)


@pytest.mark.parametrize("as_batch", [False, True])
def test_pca_of_a_variable_heeds_its_fill_value(tmp_path, as_batch):
    rows = np.ma.masked_greater(VALUES.reshape(36, 5), 195)
    with netCDF4.Dataset(tmp_path / "a.nc", "w") as file:
        dims = file.createDimension("row", 36), file.createDimension("column", 5)
        variable = file.createVariable("x", "i2", dims, fill_value=-999)
        variable[:] = rows
        model = eckart.pca([variable] if as_batch else variable, 2, missing="drop")
    assert_allclose(model.mean, rows[~rows.mask.any(axis=1)].mean(axis=0))
