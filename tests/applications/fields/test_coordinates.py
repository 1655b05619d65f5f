from pathlib import Path

import cftime
import numpy as np
import pytest
import xarray as xr
from drawing import new_axes
from numpy.testing import assert_allclose, assert_array_equal
from saved_results import read_parts, write_parts
from scipy.signal import detrend

import eckart

VALUES = np.random.default_rng(0).standard_normal((24, 6))


@pytest.mark.filterwarnings("ignore::cftime.CFWarning")
@pytest.mark.parametrize(
    ("first", "step", "calendar"),
    [(0, 4, "julian"), (-800_000, 1000, "noleap"), (500_000, 10, "360_day")],
)
def test_far_and_early_years_keep_their_dates_and_trend(first, step, calendar, tmp_path):
    years = range(first, first + 24 * step, step)
    dates = [
        cftime.datetime(year, 7, 2, 3, calendar=calendar, has_year_zero=True) for year in years
    ]
    field = xr.DataArray(VALUES, {"time": dates}, ("time", "x"))
    eckart.eof(field, 2, detrend=True).save(tmp_path / "modes")
    modes = eckart.load(tmp_path / "modes")
    assert modes.series.time.values.tolist() == dates
    assert first < modes.plot.series(ax=new_axes()).lines[0].get_xdata()[0] < first + 1
    assert_allclose(modes.eigenvalues, eckart.pca(detrend(VALUES, axis=0), 2).eigenvalues)


def test_a_models_dates_in_format_1_open(tmp_path):
    fixtures = Path(__file__).parents[2] / "fixtures"
    header, arrays = read_parts(fixtures / "format1" / "eof.npz")
    time = header["result"]["fields"]["coordinates"]["dict"]["time"]["dict"]
    time["calendar"], arrays[time["values"]["array"]] = (
        "360_day",
        np.arange(12) * 30 * 86400_000_000,
    )
    write_parts(tmp_path / "modes", header, arrays)
    assert_array_equal(eckart.load(tmp_path / "modes").series.time.dt.month, np.arange(1, 13))


def test_stacked_dimensions_can_be_unstacked(tmp_path):
    axes = {"member": ["a", "b"], "time": range(6), "lat": [0.0, 9], "lon": range(6)}
    field = xr.DataArray(VALUES.reshape(2, 6, 2, 6), axes)
    stacked = field.stack(sample=("member", "time"), cell=("lon", "lat"))
    eckart.eof(stacked, None, dim="sample").save(tmp_path / "modes")
    modes = eckart.load(tmp_path / "modes")
    assert modes.patterns.unstack().dims == ("mode", "lon", "lat")
    xr.testing.assert_allclose(modes.transform(stacked).unstack(), modes.series.unstack())
    xr.testing.assert_allclose(
        modes.reconstruct().unstack(), stacked.unstack(), check_dim_order=False
    )
    modes.to_dataset().to_netcdf(tmp_path / "modes.nc")
    assert_allclose(xr.load_dataset(tmp_path / "modes.nc")["series"], modes.series)
