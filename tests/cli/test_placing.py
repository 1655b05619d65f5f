"""`eckart transform` with the saved result of a map."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import refusal, run
from scipy.spatial.distance import cdist

import eckart

NAMES = pd.Index([f"site {i}" for i in range(30)], name="site")
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(6, (30, 4)), NAMES, list("abcd"))
ANSWERS = (COUNTS > 5).map({True: "yes", False: "None"}.get)
DISTANCES = pd.DataFrame(cdist(COUNTS, COUNTS, "cityblock"), NAMES, NAMES)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("function", "table"),
    [
        (eckart.correspondence, COUNTS),
        (eckart.multiple_correspondence, ANSWERS),
        (eckart.principal_coordinates, DISTANCES),
    ],
)
def test_rows_of_a_file_land_where_the_fit_put_them(function, table):
    result = function(table, 2)
    result.save("map.npz")
    table.iloc[:12, ::-1].assign(note="late").to_csv("new.csv")
    run("transform", "map.npz", "new.csv", "--keep", "note", "-o", "placed.csv")
    placed = pd.read_csv("placed.csv")
    assert list(placed) == ["site", "note", *result.names]
    assert list(placed["site"]) == list(NAMES[:12])
    assert_allclose(placed.iloc[:, 2:], result.scores[:12], atol=1e-10)
    assert "scores back" in refusal("transform", "map.npz", "new.csv", "--inverse", "-o", "x.csv")


def test_a_missing_count_is_refused_unless_its_row_is_dropped():
    eckart.correspondence(COUNTS, 2).save("map.npz")
    COUNTS.assign(a=COUNTS["a"].where(NAMES != "site 3")).to_csv("new.csv")
    command = "transform", "map.npz", "new.csv", "-o", "placed.csv"
    assert "'site 3', column 'a' is missing" in refusal(*command)
    assert "--missing" in refusal(*command, "--missing", "fit")
    run(*command, "--missing", "drop")
    assert list(np.flatnonzero(pd.read_csv("placed.csv")["Dim1"].isna())) == [3]


@pytest.mark.parametrize(
    ("method", "table"), [("ca", COUNTS), ("mca", ANSWERS), ("pcoa", DISTANCES)]
)
def test_a_report_saves_its_map(method, table):
    table.to_csv("table.csv")
    run("report", "table.csv", "--method", method, "-k", "2", "-o", "r.xlsx", "--model", "map.npz")
    assert eckart.load("map.npz").scores.shape == (30, 2)


@pytest.mark.parametrize(
    ("method", "values"), [("ca", COUNTS), ("mca", COUNTS // 5), ("pcoa", DISTANCES)]
)
def test_a_bare_matrix(method, values):
    np.save("table.npy", values.to_numpy())
    run("report", "table.npy", "--method", method, "-k", "2", "-o", "r.xlsx", "--model", "map.npz")
    run("transform", "map.npz", "table.npy", "-o", "placed.npy")
    assert_allclose(np.load("placed.npy"), eckart.load("map.npz").scores, atol=1e-10)


def test_ids_beside_answers_stay_as_they_were_typed():
    eckart.multiple_correspondence(ANSWERS, 2).save("map.npz")
    ids = [f"{i:03}" for i in range(30)]
    ANSWERS.assign(user_id=ids).to_csv("new.csv")
    run("transform", "map.npz", "new.csv", "-o", "placed.csv")
    assert list(pd.read_csv("placed.csv", dtype=str)["user_id"]) == ids
