import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import xarray as xr
from click.testing import CliRunner
from numpy.testing import assert_allclose
from reference import reference_file

import eckart
from eckart.applications.fields import netcdf as field_files
from eckart.cli.main import main


@pytest.fixture
def field(tmp_path, monkeypatch):
    """Four years in a 360-day calendar, also written as early.nc and late.nc."""
    monkeypatch.chdir(tmp_path)
    times = xr.date_range("2001-01-01", periods=48, freq="MS", calendar="360_day")
    axes = {"valid_time": times, "latitude": [60.0, 30, 0], "longitude": np.arange(5.0)}
    values = np.random.default_rng(0).standard_normal((48, 3, 5))
    field = xr.DataArray(values, axes, name="t2m", attrs={"units": "K"})
    field[:20].to_netcdf("early.nc")
    field[20:, ::-1].to_netcdf("late.nc")
    return field


def run(*arguments):
    return CliRunner().invoke(main, ["eof", *map(str, arguments), "-o", "out.nc"])


def test_the_reference_field(field):
    result = run(reference_file("sst", "sst_ndjfm_anom.nc"), "-k", 3, "--maps", "maps.png")
    assert all(share in result.stdout for share in ("48.99%", "12.92%", "7.13%"))
    assert xr.load_dataset("out.nc")["patterns"].shape == (3, 18, 30)
    assert Path("maps.png").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("roomy", [True, False])
def test_files_are_joined_in_the_order_of_time(field, monkeypatch, roomy):
    monkeypatch.setattr(field_files, "fits", lambda size: roomy)
    options = ["--anomalies", "month", "--detrend", "--rotation", "varimax", "--model", "m.npz"]
    assert run("late.nc", "early.nc", "-k", 3, *options).exit_code == 0
    truth = eckart.eof(field, 3, anomalies="month", detrend=True, rotation="varimax")
    written = xr.load_dataset("out.nc").sel(latitude=field.latitude)
    xr.testing.assert_allclose(written, truth.to_dataset(), atol=1e-7)
    assert_allclose(eckart.load("m.npz").transform(field), truth.series, atol=1e-7)


def test_a_file_for_each_time(field):
    for i in range(4):
        field[i].to_netcdf(f"{i}.nc")
    assert run(*(f"{i}.nc" for i in range(4))).exit_code == 0
    assert_allclose(xr.load_dataset("out.nc")["explained"], eckart.eof(field[:4]).explained)


def test_times_that_are_no_dates_still_serve(field):
    months = ("valid_time", np.arange(48.0), {"units": "months since 1960-01-01"})
    field.assign_coords(valid_time=months).to_netcdf("months.nc")
    assert run("months.nc", "--detrend").exit_code == 0
    truth = eckart.eof(field, detrend=True).explained
    assert_allclose(xr.load_dataset("out.nc", decode_times=False)["explained"], truth)


@pytest.mark.parametrize(
    ("mark", "attrs"),
    [
        (9.969209968386869e36, {}),  # what netCDF leaves where nothing was written
        (1e20, {"missing_value": 1e20}),  # in float64, unlike the values
        (-999.9, {"missing_value": "-999.9"}),
        (np.nan, {"missing_value": "none"}),
    ],
)
def test_gaps_as_files_mark_them(field, mark, attrs):
    marked = field.astype(np.float32).assign_attrs(attrs)
    marked[-1] = marked[:, 0, 0] = mark
    marked.to_netcdf("marked.nc", encoding={"t2m": {"_FillValue": None}})
    assert run("marked.nc").stderr == "eckart: Left out 1 time without any value.\n"
    field[:, 0, 0] = np.nan
    assert_allclose(xr.load_dataset("out.nc")["explained"], eckart.eof(field[:-1]).explained, 1e-4)


PACKED = {"scale_factor": np.float32(0.001), "add_offset": np.float32(280)}


def write_raw(path, field, values, attrs):
    """Stored as given, with no packing or fill value of xarray's own."""
    raw = field.copy(data=values).assign_attrs(attrs)
    raw.to_netcdf(path, encoding={"t2m": {"_FillValue": None}})


@pytest.mark.parametrize(
    ("dtype", "mark", "attrs"),
    [
        ("f4", -1e4, {"valid_min": -5000.0}),
        ("f8", 5001, {"valid_max": 5000, "valid_min": "none"}),
        ("i2", 5001, {"valid_range": np.int16([-5000, 5000])}),
        ("i2", 5001, {"valid_range": np.int16([-5000, 5000]), **PACKED}),
        ("i2", -5001, {"valid_min": np.int16(-5000), **PACKED, "scale_factor": -0.001}),
        ("i2", 5001, {"valid_range": np.float32([275, 285]), **PACKED}),
        ("i2", 5001, {"valid_range": np.int16([275, 285]), **PACKED}),
        ("i2", 5001, {"valid_range": np.float32([-5000, 5000]), **PACKED, "add_offset": 1e4}),
    ],
)
def test_values_outside_the_valid_range_are_gaps(field, dtype, mark, attrs):
    values = np.round(1000 * field.values)
    values[0, 1, 1:3] = -5000, 5000  # The ends of the range are valid.
    clean = field.copy(data=values * attrs.get("scale_factor", 1) + attrs.get("add_offset", 0))
    clean[:, 0, 0] = np.nan
    truth = eckart.eof(clean[:-1], 3)
    values[-1] = values[:, 0, 0] = mark
    for name, times in ("all", slice(None)), ("early", slice(20)), ("late", slice(20, None)):
        write_raw(f"{name}.nc", field[times], values[times].astype(dtype), attrs)
    for files in ["all.nc"], ["early.nc", "late.nc"]:
        assert run(*files, "-k", 3).exit_code == 0
        assert_allclose(xr.load_dataset("out.nc")["patterns"], truth.patterns, atol=1e-3)
    assert_allclose(eckart.eof("all.nc", 3).explained, truth.explained, 1e-4)
    with xr.open_dataarray("all.nc") as opened:
        assert_allclose(eckart.eof(opened, 3).explained, truth.explained, 1e-4)
        with pytest.raises(ValueError, match="step 47"):
            truth.transform(opened)


def test_the_range_of_unsigned_bytes(field):
    values = np.uint8(125 + 30 * field.values)
    truth = eckart.eof(field.copy(data=values)[:-1], 3).explained
    values[-1] = 251
    attrs = {"_Unsigned": "true", "valid_range": np.uint8([0, 250]).view("i1")}
    write_raw("ice.nc", field, values.view("i1"), attrs)
    assert run("ice.nc", "-k", 3).exit_code == 0
    assert_allclose(xr.load_dataset("out.nc")["explained"], truth, 1e-4)


def test_a_range_that_outlived_its_units_masks_nothing(field):
    truth = eckart.eof(field).explained
    for stale in [270.0, 320], [0.0, 400]:
        field.assign_attrs(valid_range=stale).to_netcdf("anomalies.nc")
        assert run("anomalies.nc").exit_code == 0
        assert_allclose(xr.load_dataset("out.nc")["explained"], truth)
    computed = field.assign_attrs(valid_range=[-2.0, 45]).copy()
    assert_allclose(eckart.eof(computed).explained, truth)
    computed[-1] = -999
    assert_allclose(eckart.eof(computed).explained, eckart.eof(field[:-1]).explained)


def test_a_latitude_that_is_stored_as_a_plain_variable_weighs_the_cells(field):
    plain = field.rename(latitude="y").drop_vars("y").to_dataset()
    plain.assign(lat=("y", field.latitude.values)).to_netcdf("plain.nc")
    assert "area-weighted by lat" in run("plain.nc").stdout
    assert_allclose(xr.load_dataset("out.nc")["explained"], eckart.eof(field).explained)


def test_a_file_is_not_read_until_its_values_are_needed(field):
    field.pad(longitude=20_000, constant_values=0).drop_vars("longitude").to_netcdf("wide.nc")
    tracemalloc.start()
    with field_files.opened_fields(["wide.nc"], (), None) as (opened,):
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert peak < opened.nbytes / 10


def test_bad_files_get_one_line_and_no_output(field):
    xr.Dataset({"u": field, "v": field}).to_netcdf("wind.nc")
    field[20:].assign_attrs(units="degC").to_netcdf("celsius.nc")
    field[20:, :2].to_netcdf("small.nc")
    field.to_netcdf("classic.nc", format="NETCDF3_CLASSIC")
    Path("cut.nc").write_bytes(Path("classic.nc").read_bytes()[:3000])
    Path("text.nc").write_text("a,b\n1,2\n", encoding="utf-8")
    for arguments, words in (
        (["wind.nc"], "'u', 'v'"),
        (["wind.nc", "--variable", "w"], "no variable 'w'"),
        (["early.nc", "early.nc"], "twice"),
        (["early.nc", "celsius.nc"], "units"),
        (["early.nc", "small.nc"], "small.nc"),
        (["cut.nc"], "cut.nc is damaged"),
        (["text.nc"], "text.nc is damaged or is not a netCDF file"),
        (["absent.nc"], "absent.nc is not a file"),
        (["early.nc", "--dim", "day"], "no dimension 'day'"),
    ):
        result = run(*arguments)
        assert (result.exit_code, result.stderr.count("\n")) == (1, 1)
        assert words in result.stderr
    assert not Path("out.nc").exists()
    assert run("wind.nc", "--variable", "v").exit_code == 0
