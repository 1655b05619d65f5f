import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from drawing import new_axes

import eckart
from eckart.labels import RowLabels
from eckart.present.views.columns import times_of

NAMES = [f"s{i}" for i in range(12)]
TABLE = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 4)), NAMES)
DAYS = pd.date_range("2021-03-05", periods=40)


@pytest.mark.parametrize("kind", ["model", "analysis", "factors"])
@pytest.mark.parametrize("option", ["groups", "shapes", "labels"])
def test_a_series_follows_the_rows_labels(kind, option):
    fit = {"model": eckart.pca, "analysis": eckart.analyze, "factors": eckart.factor_analysis}[kind]
    plots, data = fit(TABLE, 1).plot, [] if kind == "analysis" else [TABLE]

    def drawn(values):
        ax = plots.scores(*data, ax=new_axes(), components=[1], series=True, **{option: values})
        points = [points.get_offsets().tolist() for points in ax.collections]
        return points, [(text.get_text(), text.xy) for text in ax.texts]

    series = pd.Series(list("xyz") * 4, NAMES)
    assert drawn(series.sort_values()) == drawn(series.to_numpy())
    with pytest.raises(ValueError, match="lacks the rows 's0'"):
        drawn(series[1:])


@pytest.mark.parametrize("form", [None, "%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y %H:%M"])
def test_dates_are_read_in_the_form_that_puts_them_in_order(form):
    labels = RowLabels.of(DAYS if form is None else np.array(DAYS.strftime(form), object))
    np.testing.assert_array_equal(times_of(labels), DAYS.to_numpy())


@pytest.mark.parametrize(
    "cells", [NAMES, range(1, 13), [1990, 2005, 1995], ["2020", "2020", "2021"]]
)
def test_names_and_codes_are_no_dates(cells):
    assert times_of(RowLabels.of(np.array(cells))) is None


def test_views_need_no_drawing_library():
    code = "import sys, eckart.present.views.analysis; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
