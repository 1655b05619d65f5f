"""Several variables together, standardised cells, and lags."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from click.testing import CliRunner
from drawing import drawn_texts, new_axes
from numpy.testing import assert_allclose
from scipy.linalg import hankel

import eckart
from eckart.applications.fields import anomalies
from eckart.cli.main import main

RNG = np.random.default_rng(0)
TIMES = xr.date_range("2001-01-01", periods=60, freq="MS")
SHARED = RNG.standard_normal((60, 2)) * [3, 1]


def field(name, latitudes, size, level):
    values = SHARED @ RNG.standard_normal((2, 4 * len(latitudes)))
    values = (values + 0.3 * RNG.standard_normal(values.shape)).reshape(60, -1, 4)
    values[:, 0, 0] = np.nan
    axes = {"time": TIMES, "lat": latitudes, "lon": [0.0, 10, 20, 30]}
    return xr.DataArray(level + size * values, axes, name=name, attrs={"units": name.upper()})


SST, RAIN = field("sst", [0.0, 30, 60], 1, 290), field("rain", [10.0, 70], 1e-5, 1e-4)


def table(fields, scale=False):
    """The weighted anomalies side by side, by xarray's own arithmetic."""
    parts = [
        (each - each.mean("time")) / (each.std("time", ddof=1) if scale else 1) for each in fields
    ]
    rows = [
        (each * np.cos(np.deg2rad(each.lat)) ** 0.5).values.reshape(len(each), -1) for each in parts
    ]
    return np.hstack([each[:, 1:] for each in rows])


def spectrum(rows):
    return np.linalg.eigvalsh(np.cov(rows.T))[::-1]


@pytest.mark.filterwarnings("ignore:Degrees of freedom")
@pytest.mark.parametrize("scale", [False, True])
def test_variables_on_two_grids_share_their_series(scale, tmp_path):
    eckart.eof([SST, RAIN], 3, scale=scale).save(tmp_path / "modes")
    modes = eckart.load(tmp_path / "modes")
    assert_allclose(modes.eigenvalues, spectrum(table([SST, RAIN], scale))[:3])
    assert [each.shape for each in modes.patterns] == [(3, 3, 4), (3, 2, 4)]
    assert_allclose(sum((each**2).sum(["lat", "lon"]) for each in modes.patterns), 1)
    standard = modes.series / modes.series.std("time", ddof=1)
    for i, each in enumerate([SST, RAIN]):
        assert_allclose(modes.correlations[i], xr.corr(modes.series, each, "time"), atol=1e-9)
        assert_allclose(modes.regressions[i], xr.cov(standard, each, "time"), rtol=1e-6)
        assert modes.regressions[i].units == each.units
    assert_allclose(modes.transform([RAIN[5:], SST]), modes.series[5:], atol=1e-9)
    assert [remark.names for remark in modes.remarks] == ([] if scale else [("rain",)])


def test_all_the_modes_give_every_variable_back():
    rebuilt = eckart.eof([SST, RAIN], None, scale=True, anomalies="month").reconstruct()
    for found, given in zip(rebuilt, [SST, RAIN], strict=True):
        xr.testing.assert_allclose(found, given, atol=0)


def test_scaling_ignores_units_constant_cells_and_gaps():
    odd = SST.where(SST.lon < 30, 271.35)
    modes = eckart.eof(odd * (1 + odd.lon), 2, scale=True, detrend=True)
    assert_allclose(
        modes.eigenvalues, eckart.eof(odd[..., :3], 2, scale=True, detrend=True).eigenvalues
    )
    gappy = eckart.eof(SST.where(RNG.random(SST.shape) > 0.02), 2, scale=True, missing="fit")
    assert_allclose(gappy.eigenvalues, eckart.eof(SST, 2, scale=True).eigenvalues, rtol=0.05)


def test_variables_are_matched_by_their_times_and_may_be_lazy(monkeypatch):
    monkeypatch.setattr(anomalies, "BLOCK_VALUES", 100)
    late = RAIN[:9:-1].rename(time="valid_time").chunk(valid_time=7)
    modes = eckart.eof([SST[:50], late], 2, scale=True, weights=["area", None])
    truth = eckart.eof([SST[10:50], RAIN[10:50]], 2, scale=True, weights=["area", None])
    xr.testing.assert_allclose(modes.to_dataset(), truth.to_dataset())
    assert "Left out 10 times" in str(modes)


@pytest.mark.parametrize("form", [np.asarray, pd.Series, lambda x: xr.DataArray(x, dims="day")])
def test_one_series_gives_its_singular_spectrum(form):
    wave = np.sin(2 * np.pi * np.arange(400) / 20)
    series = 5 + wave + 0.3 * np.random.default_rng(0).standard_normal(400)
    modes = eckart.eof(form(series), None, lags=39)
    assert_allclose(modes.eigenvalues, spectrum(hankel(series[:361], series[360:])))
    # A sine of unit amplitude is two modes, each with a quarter of the window's length.
    assert_allclose(modes.eigenvalues[:2], 10, rtol=0.1)
    assert modes.patterns.dims == ("mode", "lag")
    assert_allclose(modes.reconstruct(), series)
    assert np.std(modes.reconstruct(2).values - wave) < 0.08
    assert_allclose(modes.transform(form(series)), modes.series, atol=1e-9)


def test_lags_follow_a_travelling_wave():
    phases = 2 * np.pi * (np.arange(243)[:, None] / 12 - np.arange(12) / 12)
    wave = xr.DataArray(np.sin(phases), dims=("time", "x"))
    modes = eckart.eof(wave, 2, lags=3)
    assert modes.cumulative[1] == pytest.approx(1)
    # One step earlier, the wave stood one cell further back.
    assert_allclose(modes.patterns.sel(lag=1), modes.patterns.sel(lag=0).roll(x=-1), atol=1e-9)
    assert_allclose(modes.inverse_transform(modes.transform(wave[:50])), wave[3:50], atol=1e-9)
    assert_allclose(
        modes.correlations.sel(lag=2),
        xr.corr(modes.series, wave.assign_coords(time=range(243)).shift(time=2), "time"),
        atol=1e-9,
    )


@pytest.mark.filterwarnings("ignore:Degrees of freedom")
def test_no_lag_reaches_across_a_break():
    winters = [each.sel(time=TIMES.month < 5) for each in (SST, RAIN)]
    modes = eckart.eof(winters, 2, lags=1, scale=True)
    years = table(winters, scale=True).reshape(5, 4, -1)
    rows = np.concatenate([years[:, 1:], years[:, :-1]], axis=2).reshape(15, -1)
    assert_allclose(modes.eigenvalues, spectrum(rows)[:2])
    assert [remark.code for remark in modes.remarks] == ["lags-broken"]
    holed = np.where(np.arange(60) == 30, np.nan, SHARED[:, 0])
    assert len(eckart.eof(holed, 2, lags=4).series) == 26 + 25


@pytest.mark.parametrize(
    ("fields", "options", "message"),
    [
        ([], {}, "at least one field"),
        ([SST, RAIN], {"weights": [None]}, "one for each"),
        ([SST[:20], RAIN[30:]], {}, "no times in common"),
        (SST[:, 1, 1], {}, "give lags"),
        (SST, {"lags": 60}, "61 evenly spaced"),
        (SST, {"scale": "none"}, "True or False"),
        (SST, {"detrend": "no"}, "True or False"),
    ],
)
def test_bad_arguments_are_named(fields, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.eof(fields, **options)


def test_a_map_is_of_one_variable_at_one_lag():
    modes = eckart.eof([SST, RAIN], 2, scale=True, lags=2)
    ax = modes.plot.map(2, variable="rain", lag=1, ax=new_axes())
    assert_allclose(ax.collections[0].get_array().filled(np.nan), modes.regressions[1][1, 1])
    assert f"EOF2 ({modes.explained[1]:.1%}), rain, lag 1" in drawn_texts(ax)


def test_the_command_takes_each_variable_from_the_files_that_hold_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, part in ("a.nc", SST[30:]), ("b.nc", RAIN), ("c.nc", SST[:30]):
        part.to_netcdf(name)
    words = "eof a.nc b.nc c.nc --variable sst --variable rain --scale --lags 2 -k 2 -o out.nc"
    assert CliRunner().invoke(main, words.split()).exit_code == 0
    written, truth = xr.load_dataset("out.nc"), eckart.eof([SST, RAIN], 2, scale=True, lags=2)
    assert_allclose(written["regressions_rain"], truth.regressions[1])
    assert_allclose(written["patterns_sst"], truth.patterns[0])
    assert written["lat_rain"].values.tolist() == [10, 70]
