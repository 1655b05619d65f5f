"""--step, --scale-by and --meta."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import fitted, misuse, refusal, run
from stepped import by_formula, eigenvalues, spectra

import eckart

ROWS = spectra(30, 4)
FRAME = pd.DataFrame(ROWS, pd.Index([f"s{i}" for i in range(30)], name="sample"), list("abcd"))
SHEET = pd.DataFrame({"batch": np.resize(["x", "y"], 30), "age": np.sin(range(30))}, FRAME.index)


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("rows.csv")
    FRAME.join(SHEET).to_csv("both.csv")
    SHEET[::-1].to_csv("sheet.csv")
    (tmp_path / "across.csv").write_text("d,c,b,a\n4.5,3,2,7\n")
    (tmp_path / "down.csv").write_text("name,divisor\nd,4.5\nc,3\nb,2\na,7\n")


def test_steps_run_in_order_and_are_undone():
    found = fitted("rows.csv", "--step", "sqrt", "--step", "log", "--model", "m.npz", "-o", "s.csv")
    assert found["steps"] == ["sqrt", "log"]
    assert_allclose(found["eigenvalues"], eigenvalues(by_formula(["sqrt", "log"], ROWS), 4))
    run("transform", "m.npz", "s.csv", "--inverse", "-o", "back.csv")
    assert_allclose(pd.read_csv("back.csv", index_col=0), ROWS)


def test_a_step_that_cannot_be_undone_is_named():
    run("fit", "rows.csv", "--step", "top:2", "--model", "m.npz", "-o", "s.csv")
    run("transform", "m.npz", "rows.csv", "-o", "t.csv")
    assert pd.read_csv("s.csv").equals(pd.read_csv("t.csv"))
    assert "top cannot be undone" in refusal("transform", "m.npz", "s.csv", "--inverse", "-o", "-")


@pytest.mark.parametrize("text", ["7,2,3,4.5", "d=4.5,c=3,b=2,a=7", "across.csv", "down.csv"])
def test_divisors_are_given_in_order_by_name_or_in_a_file(text):
    assert fitted("rows.csv", "--scale-by", text)["scale"] == [7, 2, 3, 4.5]


def test_pareto_and_the_plain_flag():
    std = ROWS.std(axis=0, ddof=1)
    assert_allclose(fitted("rows.csv", "--scale-by", "pareto")["scale"], std**0.5)
    assert_allclose(fitted("--scale", "rows.csv")["scale"], std)


@pytest.mark.parametrize("method", ["pca", "robust"])
@pytest.mark.parametrize(
    ("data", "choice"),
    [
        (["both.csv"], []),
        (["both.csv"], ["--columns", "a:d"]),
        (["rows.csv", "--meta", "sheet.csv"], []),
    ],
)
def test_covariates_come_from_the_file_or_from_a_sheet(data, choice, method):
    function = eckart.pca if method == "pca" else eckart.robust_pca
    expected = function(FRAME.join(SHEET), 2, steps=["regress:batch,age"]).transform(
        FRAME.join(SHEET)
    )
    options = "--step", "regress:batch,age", "-k", 2, "--method", method, "--model", "m.npz"
    run("fit", *data, *choice, *options, "-o", "s.csv", "--keep", "batch")
    run("transform", "m.npz", *data, "-o", "t.csv", "--keep", "batch")
    for name in "s.csv", "t.csv":
        scores = pd.read_csv(name, index_col=0)
        assert scores.pop("batch").equals(SHEET["batch"])
        assert_allclose(scores, expected, atol=1e-9)


def test_a_bad_cell_is_named_as_the_file_has_it():
    FRAME.mask(ROWS[4, 2] == FRAME, 0).to_csv("zero.csv")
    line = refusal("fit", "zero.csv", "--step", "log")
    assert "zero.csv: column 'c' has 0, whose logarithm" in line
    assert "in data row 5 ('s4'): use log1p" in line


def test_mistakes_are_found_before_any_work():
    assert "perhaps snv" in misuse("fit", "absent.csv", "--step", "svn")
    assert "is not pareto" in misuse("fit", "rows.csv", "--scale-by", "unit")


def test_explain_works_on_what_the_steps_leave():
    text = run("explain", "rows.csv", "--step", "log").stdout
    assert text.startswith("Steps: log.")
    assert f"{np.log(ROWS[0, 0]):.6g}" in text
