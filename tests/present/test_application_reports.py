"""Fields and faces, from their files to a page."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from drawing import new_axes
from numpy.testing import assert_allclose
from PIL import Image
from running import run

import eckart

RANDOM = np.random.default_rng(0)
TIMES = xr.date_range("2000-01-01", periods=24, freq="MS")
AXES = {"time": TIMES, "level": [850, 500, 250], "lat": [-30, 0, 30], "lon": [0, 90, 180, 270]}
AIR = xr.DataArray(RANDOM.standard_normal((24, 3, 3, 4)), AXES, name="air")
AIR += xr.DataArray(RANDOM.standard_normal((24, 1)) * [1, 9, 2], dims=("time", "level"))


def test_a_field_with_levels_is_drawn_where_its_mode_is_strongest(tmp_path):
    AIR.to_netcdf(tmp_path / "air.nc")
    run("eof", tmp_path / "air.nc", "-k", "2", "--report", tmp_path / "air.html")
    page, modes = (tmp_path / "air.html").read_text(encoding="utf-8"), eckart.eof(AIR, 2)
    assert f"EOF1 ({modes.explained[0]:.1%}), level 500" in page
    drawn = modes.plot.map(ax=new_axes()).collections[0].get_array()
    assert_allclose(drawn, modes.regressions.sel(mode=1, level=500))


def test_a_workbook_has_the_series(tmp_path):
    modes = eckart.eof(AIR, 2, lags=1)
    modes.save_report(tmp_path / "air.xlsx")
    sheet = pd.read_excel(tmp_path / "air.xlsx", "Series", index_col=0)
    assert pd.to_datetime(sheet.index).tolist() == TIMES[1:].tolist()
    assert_allclose(sheet, modes.series)


def test_stations_are_drawn_at_their_places():
    lon, lat = RANDOM.uniform(0, 60, (2, 30))
    places = {"time": TIMES, "lat": ("station", lat), "lon": ("station", lon)}
    modes = eckart.eof(xr.DataArray(RANDOM.standard_normal((24, 30)), places, ("time", "station")))
    (points,) = modes.plot.map(2, ax=new_axes()).collections
    assert_allclose(points.get_offsets(), np.column_stack([lon, lat]))
    assert_allclose(points.get_array(), modes.regressions[1])


def test_files_are_joined_by_dates_that_stand_beside_a_counter(tmp_path):
    """An ocean model writes each month to a file, in which its own axis of time says 0."""
    for i in range(6):
        month = AIR[[i]].rename(time="counter").assign_coords(counter=[0.0])
        month.assign_coords(centred=("counter", TIMES[[i]])).to_netcdf(tmp_path / f"{9 - i}.nc")
    run("eof", *sorted(tmp_path.glob("*.nc")), "-k", "2", "--model", tmp_path / "modes")
    assert_allclose(eckart.load(tmp_path / "modes").series, eckart.eof(AIR[:6], 2).series)


@pytest.mark.parametrize("new", [[], ["ann/0.png", "bob/1.png"]])
def test_the_page_of_faces_names_each_picture(tmp_path, monkeypatch, new):
    monkeypatch.chdir(tmp_path)
    for person in "ann", "bob":
        (tmp_path / person).mkdir()
        look = RANDOM.uniform(50, 200, (14, 12))
        for i in range(3):
            picture = (look + RANDOM.normal(0, 5, look.shape)).astype(np.uint8)
            Image.fromarray(picture).save(f"{person}/{i}.png")
    run("faces", ".", *new, "--report", "faces.html")
    page = (tmp_path / "faces.html").read_text(encoding="utf-8")
    assert page.count("<figure") == 1 + len(new)
    assert all(f"{name}: {name[:3]}<" in page for name in new)
