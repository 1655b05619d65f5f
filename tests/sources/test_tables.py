import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eckart
from eckart.sources.tables import open_rows

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.standard_normal((12, 3)).round(3), columns=list("abc"))
FRAME = FRAME.assign(kind=list("xy") * 6, w=RNG.integers(1, 4, 12))


@pytest.fixture(params=["frame", "file"])
def held(request, tmp_path):
    def hold(frame):
        frame.to_csv(tmp_path / "table.csv", index=False)
        return frame if request.param == "frame" else tmp_path / "table.csv"

    return hold


@pytest.mark.parametrize("columns", [["c", "a"], [2, 0]])
def test_columns_choose_the_variables_and_leave_the_weights(held, columns):
    rows = open_rows(held(FRAME), columns=columns, weights="w", interpret=True)
    assert rows.columns == ("c", "a")
    assert_array_equal(rows.values, FRAME[["c", "a"]])
    assert_array_equal(rows.weights, FRAME["w"])


def test_a_column_of_text_is_no_variable(held):
    with pytest.raises(ValueError, match="kind"):
        open_rows(held(FRAME), columns=["a", "kind"], interpret=True)


PANEL = pd.DataFrame({"id": np.arange(12) * 7, "town": np.repeat(list("pqrs"), 3)})
PANEL = PANEL.assign(wave=[2001, 2002, 2003] * 4).join(FRAME[["a", "b", "c"]])


def test_ids_and_years_are_no_variables_unless_they_are_named(held):
    assert open_rows(held(PANEL), interpret=True).columns == ("a", "b", "c")
    assert open_rows(held(PANEL), interpret=True, columns=["id", "a"]).columns == ("id", "a")


def test_a_panels_rows_are_named_by_town_and_year(held):
    labels = open_rows(held(PANEL.drop(columns="id")), interpret=True).origin.row_labels
    assert labels.texts[:2] == ["p 2001", "p 2002"]


@pytest.mark.parametrize("library", ["polars", "pyarrow", "duckdb"])
def test_every_library_s_frame_follows_the_rules(library):
    module = pytest.importorskip(library)
    make = {"polars": "from_pandas", "pyarrow": "table", "duckdb": "from_df"}[library]
    assert open_rows(getattr(module, make)(PANEL), interpret=True).columns == ("a", "b", "c")


def test_a_method_that_reduces_takes_every_column_of_a_frame():
    assert open_rows(PANEL.drop(columns="town")).columns == ("id", "wave", "a", "b", "c")


def test_a_frame_of_correlations_is_a_matrix_and_one_of_distances_is_refused():
    correlation = FRAME[["a", "b", "c", "w"]].corr()
    truth = np.linalg.eigvalsh(correlation)[::-1]
    assert_allclose(eckart.analyze(correlation, None).eigenvalues, truth)
    with pytest.raises(ValueError, match="distances"):
        eckart.analyze(1 - correlation)
