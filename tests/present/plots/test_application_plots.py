"""The plots of monitoring, fields, vibration and total least squares, and the monitoring report."""

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from drawing import AWKWARD, drawn_texts, new_axes
from numpy.testing import assert_allclose

import eckart


def checked(n=60):
    rng = np.random.default_rng(0)
    values = rng.standard_normal((200 + n, 1)) + 0.1 * rng.standard_normal((200 + n, 5))
    values[230, 0] += 50
    rows = pd.DataFrame(values, pd.date_range("2020-01-01", periods=200 + n, freq="h"), AWKWARD)
    return eckart.monitor(rows[:200], 1).check(rows[200:])


def test_a_long_chart_is_thinned_but_keeps_its_peak():
    seen = checked(50_000)
    line, _, limit = seen.plot.q(ax=new_axes()).lines
    assert len(line.get_ydata()) <= 2000
    assert line.get_ydata().max() == seen.q[30]
    assert limit.get_ydata()[0] == seen.chart.q_limit


@pytest.mark.parametrize("kind", ["reconstruction", "q", "t2"])
def test_contributions_show_names_as_typed(kind):
    ax = checked().plot.contributions(30, kind=kind, ax=new_axes())
    assert set(AWKWARD) <= set(drawn_texts(ax))


def test_the_report_names_the_suspect_as_text(tmp_path):
    checked().save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert "2020-01-10T14:00" in page


def test_a_report_without_alarms_or_q_says_so(tmp_path):
    rows = np.random.default_rng(0).standard_normal((50, 2))
    eckart.monitor(rows, None).check(np.zeros(2)).save_report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "Every row lies within the limits" in page
    assert page.count("<svg") == 1


def test_maps_put_longitude_across_whatever_the_order():
    times = xr.date_range("2001-01-01", periods=20, freq="MS", calendar="noleap")
    axes = {"time": times, "level": [850, 500], "lon": [170.0, -180, -170], "lat": [10.0, 0]}
    field = xr.DataArray(
        np.random.default_rng(0).random((20, 2, 3, 2)), axes, attrs={"units": "$K"}
    )
    modes = eckart.eof(field, 3)
    ax = modes.plot.map(2, level=500, ax=new_axes())
    assert_allclose(ax.collections[0].get_array(), modes.regressions[1, 1].T)
    assert ax.get_xlim() == (165, 195)
    assert "$K" in drawn_texts(ax)
    assert modes.plot.series(ax=new_axes()).lines[0].get_xdata()[12] == 2002
    assert "Separated" in drawn_texts(modes.plot.scree(ax=new_axes()))


def test_vibration_plots_show_peaks_and_shapes():
    rng = np.random.default_rng(0)
    signals = np.outer(np.sin(np.arange(4096) * np.pi / 4), np.arange(5)) + rng.random((4096, 5))
    frame = pd.DataFrame(signals, columns=AWKWARD)
    spectral, modes = eckart.spectral_pca(frame, 100, 2), eckart.pod(frame, mass=np.ones(5))
    assert "12.5" in drawn_texts(spectral.plot.spectrum(ax=new_axes()))
    assert set(AWKWARD) <= set(drawn_texts(spectral.plot.shapes(ax=new_axes())))
    assert_allclose(modes.plot.shapes(ax=new_axes()).lines[0].get_ydata(), modes.components[0])
    assert_allclose(modes.plot.scree(ax=new_axes()).lines[0].get_ydata(), modes.explained)


def test_the_drawn_line_is_the_fitted_one():
    x, y = [0, 1, 2, 3], [1, 2.5, 5.5, 7]
    fit = eckart.total_least_squares(x, y)
    ends = fit.plot.line(x, y, ax=new_axes()).lines[1].get_xydata()
    assert_allclose(fit.predict(ends[:, 0]), ends[:, 1])
