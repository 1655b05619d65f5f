import tracemalloc

import dask.array as da
import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose, assert_array_equal
from reference import expected, reference_file
from scipy.signal import detrend

import eckart
from eckart.applications.fields import anomalies as field_anomalies


def climate(n=72, seed=0, calendar="standard", shape=(9, 12)):
    """Three modes and noise about 280 K, from pole to pole, with land in one corner."""
    rng = np.random.default_rng(seed)
    series = rng.standard_normal((n, 3)) * [6, 3, 1.5]
    values = np.tensordot(series, rng.standard_normal((3, *shape)), 1)
    values += 280 + 0.3 * rng.standard_normal(values.shape)
    values[:, 2:4, :3] = np.nan
    times = xr.date_range("2001-01-01", periods=n, freq="MS", calendar=calendar)
    axes = {"time": times, "lat": np.linspace(-90, 90, shape[0]), "lon": np.arange(shape[1]) * 30.0}
    return xr.DataArray(values, axes, name="t2m", attrs={"units": "K"})


def exact_eigenvalues(anomalies, k, weights=None):
    weights = np.cos(np.deg2rad(anomalies.lat)) if weights is None else weights
    rows = (anomalies * np.sqrt(weights)).values.reshape(len(anomalies), -1)
    rows = rows[:, ~np.isnan(rows).any(axis=0)]
    return np.linalg.svd(rows, compute_uv=False)[:k] ** 2 / (len(rows) - 1)


def centred(field):
    return field - field.mean("time")


def test_pacific_sea_surface_temperatures():
    truth = expected("sst")
    with xr.open_dataset(reference_file("sst", "sst_ndjfm_anom.nc")) as file:
        modes, unweighted = eckart.eof(file["sst"]), eckart.eof(file, weights=None)
    assert_array_equal(np.round(100 * modes.explained[:3], 2), [48.99, 12.92, 7.13])
    assert len(modes.cells) == truth["n_ocean_cells"]
    assert_allclose(modes.eigenvalues / modes.explained, truth["total_variance"], rtol=1e-6)
    assert_allclose(modes.eigenvalues, truth["eigenvalues"], rtol=1e-6)
    assert_allclose(modes.explained, truth["variance_fraction"], rtol=1e-6)
    assert_allclose(modes.north_error, truth["north_error"], rtol=1e-6)
    assert_allclose(unweighted.explained, truth["unweighted_variance_fraction"], rtol=1e-6)
    signs = np.sign(modes.series.values[0, :3] * truth["pcs"][0])
    assert_allclose(modes.series[:, :3] * signs, truth["pcs"], atol=1e-5)
    for maps, key in ((modes.patterns, "eofs"), (modes.correlations, "eofs_as_correlation")):
        assert_allclose(maps[:3] * signs[:, None, None], np.array(truth[key], float), atol=1e-6)
    assert modes.separated[:5].tolist() == [True, True, False, False, True]


@pytest.mark.parametrize("dtype", ["float64", "float32"])
@pytest.mark.parametrize("n", [72, 400])
def test_maps_are_regressions_and_correlations_even_at_the_poles(dtype, n):
    field = climate(n).astype(dtype)
    before = field.copy(deep=True)
    modes, exact = eckart.eof(field, 3), field.astype(float)
    xr.testing.assert_identical(field, before)
    assert_allclose(modes.eigenvalues, exact_eigenvalues(centred(exact), 3), rtol=1e-4)
    standard = modes.series / modes.series.std("time", ddof=1)
    covariances = xr.dot(standard, centred(exact), dim="time") / (n - 1)
    assert_allclose(modes.regressions, covariances, atol=1e-3)
    assert_allclose(modes.correlations, covariances / exact.std("time", ddof=1), atol=1e-3)
    assert modes.regressions.attrs["units"] == "K"
    assert modes.patterns.dims == ("mode", "lat", "lon")
    assert_array_equal(modes.patterns[0].isnull(), field[0].isnull())


@pytest.mark.parametrize("name", ["latitude", "LAT", "nav_lat", "XLAT", "lat_0", "yt_ocean"])
def test_the_latitude_is_found_by_any_usual_name(name):
    field = climate()
    found = eckart.eof(field.rename(lat=name), 3)
    assert_allclose(found.eigenvalues, exact_eigenvalues(centred(field), 3))


def test_the_latitude_is_found_by_its_attributes_and_in_two_dimensions():
    field = climate()
    truth = exact_eigenvalues(centred(field), 3)
    marked = field.rename(lat="y")
    marked["y"].attrs["units"] = "degrees_north"
    plane = field.lat.broadcast_like(field[0]).values
    curved = xr.DataArray(field.values, {"nav_lat": (("x", "y"), plane.T)}, ("time", "y", "x"))
    radians = field.assign_coords(lat=("lat", np.deg2rad(field.lat.values), {"units": "radians"}))
    for each in (marked, curved, radians, field.assign_coords(lat=field.lat.astype("float32"))):
        assert_allclose(eckart.eof(each, 3).eigenvalues, truth, rtol=1e-6)
    unplaced = eckart.eof(field.rename(lat="platform"), 3)
    assert "not weighted" in str(unplaced)
    assert_allclose(unplaced.eigenvalues, exact_eigenvalues(centred(field), 3, 1.0))


def test_cells_of_zero_weight_have_no_say_but_keep_their_maps():
    field = climate()
    weights = xr.where(field.lon < 180, 2.0, 0.0)
    modes = eckart.eof(field, 3, weights=weights[::-1])
    assert_allclose(modes.eigenvalues, exact_eigenvalues(centred(field), 3, weights))
    assert_allclose(modes.correlations, xr.corr(modes.series, field, "time"), atol=1e-7)
    same = eckart.eof(field, 3, weights=weights.values[None])
    assert_allclose(same.eigenvalues, modes.eigenvalues)


@pytest.mark.parametrize("calendar", ["standard", "360_day", "noleap"])
def test_time_is_found_by_its_type_wherever_it_stands(calendar):
    field = climate(calendar=calendar)
    moved = field.rename(time="step").transpose("lat", "step", "lon")
    modes = eckart.eof(moved, 3, anomalies="month")
    anomalies = field.groupby("time.month") - field.groupby("time.month").mean()
    assert_allclose(modes.eigenvalues, exact_eigenvalues(anomalies, 3))
    assert modes.series.dims == ("step", "mode")
    assert_array_equal(modes.series["step"], field["time"])


def test_times_with_a_zone_keep_their_local_months():
    field = climate()
    zoned = field.assign_coords(time=field.indexes["time"].tz_localize("Asia/Tokyo"))
    modes = eckart.eof(zoned, 3, anomalies="month", detrend=True)
    truth = eckart.eof(field, 3, anomalies="month", detrend=True)
    assert_allclose(modes.reconstruct(), truth.reconstruct())


def test_detrending_removes_a_line_from_each_cell():
    field = climate().fillna(0).assign_coords(time=np.arange(72))
    warming = field + field.time * field.lon
    truth = exact_eigenvalues(field.copy(data=detrend(field.values, axis=0)), 3)
    assert_allclose(eckart.eof(warming, 3, detrend=True).eigenvalues, truth)


def test_a_seasonal_leading_mode_is_remarked_on_and_can_be_removed(caplog):
    field = climate()
    days = (field.time - field.time[0]) / np.timedelta64(1, "D")
    seasons = field + np.cos(field.time.dt.month * np.pi / 6) * field.lat
    assert "seasonal" not in str(eckart.eof(field, 3))
    assert "seasonal cycle" in str(eckart.eof(seasons, 3))
    assert "seasonal cycle" in caplog.text
    options = {"anomalies": "month", "detrend": True}
    cleaned = eckart.eof(seasons + days * field.lon / 100, 3, **options)
    assert_allclose(cleaned.eigenvalues, eckart.eof(field, 3, **options).eigenvalues)


@pytest.mark.parametrize("rotation", [None, "varimax", "promax"])
def test_new_fields_are_projected_and_rebuilt(rotation):
    field = climate()
    modes = eckart.eof(field[:60], 3, anomalies="month", detrend=True, rotation=rotation)
    assert_allclose(modes.transform(field[:60]), modes.series, atol=1e-9)
    turned = field[60:].isel(lat=slice(None, None, -1)).transpose("lon", "lat", "time")
    series = modes.transform(turned)
    assert_allclose(series, modes.transform(field)[60:], atol=1e-9)
    assert_allclose(modes.transform(field[65]), series[5], atol=1e-9)
    rebuilt = modes.inverse_transform(series)
    assert float((rebuilt - field[60:]).std()) < 0.45
    assert (rebuilt.name, rebuilt.attrs) == ("t2m", {"units": "K"})
    assert_allclose(
        modes.correlations,
        xr.corr(modes.series, field[:60] - modes.reconstruct(0), "time"),
        atol=1e-7,
    )
    assert_allclose((modes.patterns**2).sum(["lat", "lon"]), 1)


def test_all_the_modes_give_the_field_back_and_k_is_cut_to_what_there_is():
    field = climate(8)
    modes = eckart.eof(field)
    assert len(modes.explained) == 7
    xr.testing.assert_allclose(modes.reconstruct(), field)
    share = eckart.eof(climate(), 0.9)
    assert share.cumulative[-2] < 0.9 <= share.cumulative[-1]


def test_rotation_parts_two_regions_that_the_plain_modes_mix():
    rng = np.random.default_rng(0)
    regions = np.repeat(np.eye(2), 10, axis=1)
    series = rng.standard_normal((500, 2)) @ [[1, 0.2], [0.2, 1]]
    field = xr.DataArray(
        series @ regions + 0.05 * rng.standard_normal((500, 20)), dims=("time", "x")
    )
    plain, rotated = eckart.eof(field, 2), eckart.eof(field, 2, rotation="promax")
    assert abs(plain.patterns).min() > 0.15
    assert_allclose(np.sort(abs(rotated.patterns.values @ regions.T)), [[0, 10**0.5]] * 2, atol=0.1)
    assert rotated.explained.sum() == pytest.approx(plain.explained.sum())
    varimax = eckart.eof(field, 2, rotation="varimax")
    assert_allclose(np.cov(varimax.series.T), np.diag(varimax.eigenvalues), atol=1e-9)


def test_cells_that_are_missing_at_times_need_a_choice():
    field = climate()
    gappy = field.where(np.random.default_rng(0).random(field.shape) > 0.01)
    with pytest.raises(ValueError, match=r'missing="drop".*missing="fit"'):
        eckart.eof(gappy, 3)
    dropped = eckart.eof(gappy, 3, missing="drop")
    assert_allclose(dropped.eigenvalues, exact_eigenvalues(centred(gappy), 3))
    whole, fitted = (eckart.eof(each, 3, detrend=True, missing="fit") for each in (field, gappy))
    assert_allclose(fitted.eigenvalues, whole.eigenvalues, rtol=0.01)
    assert float((fitted.reconstruct() - field).std()) < 0.4
    assert_allclose(whole.transform(gappy), whole.series, atol=1.5)
    with pytest.raises(ValueError, match="new field has a missing value"):
        eckart.eof(field, 3).transform(gappy)


def test_times_without_any_value_are_left_out():
    field = climate()
    modes = eckart.eof(field.where(field.time != field.time[0]), 3)
    assert_allclose(modes.eigenvalues, exact_eigenvalues(centred(field[1:]), 3))
    assert "Left out 1 time without" in str(modes)


@pytest.mark.parametrize("chunks", [{"time": 7}, {"lon": 5}])
def test_a_dask_field_gives_the_same_modes(chunks, monkeypatch):
    monkeypatch.setattr(field_anomalies, "BLOCK_VALUES", 2500)
    field = climate()
    options = {"anomalies": "month", "detrend": True}
    lazy, eager = eckart.eof(field.chunk(chunks), 3, **options), eckart.eof(field, 3, **options)
    xr.testing.assert_allclose(lazy.to_dataset(), eager.to_dataset())
    xr.testing.assert_allclose(eager.transform(field.chunk(chunks)), eager.series)


def test_a_dask_field_stays_out_of_memory(monkeypatch):
    monkeypatch.setattr(field_anomalies, "BLOCK_VALUES", 2**17)
    values = da.random.default_rng(0).standard_normal((40_000, 10, 10), chunks=(1000, -1, -1))
    field = xr.DataArray(values, dims=("time", "y", "x"))
    eckart.eof(field, 2)
    tracemalloc.start()
    modes = eckart.eof(field, 2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < field.nbytes / 3
    assert_allclose(modes.explained, 0.011, atol=0.001)


@pytest.mark.parametrize("calendar", ["standard", "360_day"])
def test_saved_modes_work_alike(tmp_path, calendar):
    field = climate(calendar=calendar).assign_coords(height=2.0)
    modes = eckart.eof(field, 3, anomalies="month", detrend=True, rotation="varimax")
    modes.save(tmp_path / "modes.npz")
    loaded = eckart.load(tmp_path / "modes.npz")
    xr.testing.assert_identical(loaded.to_dataset(), modes.to_dataset())
    xr.testing.assert_allclose(loaded.transform(field), modes.series)


def test_levels_and_stacked_stations_are_space():
    field = climate()
    levels = xr.concat([field, 2 * field], xr.DataArray([850, 500], dims="level", name="level"))
    truth = exact_eigenvalues(centred(field), 3)
    assert_allclose(eckart.eof(levels, 3).eigenvalues, 5 * truth)
    assert_allclose(eckart.eof(field.stack(station=("lat", "lon")), 3).eigenvalues, truth)


FIELD = climate()


@pytest.mark.parametrize(
    ("field", "options", "message"),
    [
        (FIELD.values, {}, "xarray.DataArray"),
        (xr.DataArray(FIELD.values), {}, "name it with dim="),
        (FIELD, {"dim": "day"}, "no dimension 'day'"),
        (xr.Dataset({"u": FIELD, "v": FIELD}), {}, "'u', 'v'"),
        (FIELD[:12], {"anomalies": "month"}, "longer record"),
        (FIELD.drop_vars("time"), {"anomalies": "month"}, "need a date"),
        (FIELD.fillna(np.inf), {}, "infinite"),
        (FIELD * np.nan, {}, "no cell is left"),
        (FIELD * 0 + 0.1, {"detrend": True}, "does not vary"),
        (FIELD.assign_coords(lat=FIELD.lat * 2), {}, "past the poles"),
        (FIELD, {"weights": np.ones(9)}, "do not fit"),
        (FIELD, {"weights": FIELD.lat}, "not negative"),
    ],
)
def test_bad_fields_are_named(field, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.eof(field, **options)


def test_a_new_field_must_have_the_fitted_grid_and_months():
    winters = FIELD.sel(time=FIELD.time.dt.month < 4)
    modes = eckart.eof(winters, 2, anomalies="month")
    with pytest.raises(ValueError, match="differ along 'lon'"):
        modes.transform(winters.assign_coords(lon=FIELD.lon + 5))
    with pytest.raises(ValueError, match="no mean for month 4"):
        modes.transform(FIELD)


def test_the_last_mode_of_a_share_is_compared_with_the_next():
    angles = 2 * np.pi * (np.arange(120)[:, None] / 12 - np.arange(12) / 12)
    modes = eckart.eof(xr.DataArray(np.sin(angles), dims=("time", "x")), 0.4)
    assert (modes.k, modes.separated.tolist()) == (1, [False])
