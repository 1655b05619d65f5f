"""`eckart fit --method`, and `eckart transform` on each kind of saved result."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import WINE, fitted, misuse, refusal, run

import eckart

FRAME = pd.read_csv(WINE).drop(columns="cultivar")
METHODS = ["pca", "sparse", "robust", "kernel", "elastic"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(
    ("options", "function", "arguments"),
    [
        ("sparse --nonzeros 4,3", "sparse_pca", {"nonzeros": (4, 3)}),
        ("sparse -k 3 --nonzeros 4", "sparse_pca", {"k": 3, "nonzeros": 4}),
        ("sparse -k 2 --alpha 2", "sparse_pca", {"k": 2, "alpha": 2}),
        ("robust -k 3", "robust_pca", {"k": 3}),
        ("kernel --kernel poly --gamma 0.2", "kernel_pca", {"kernel": "poly", "gamma": 0.2}),
        ("kernel -k 3 --landmarks 30", "kernel_pca", {"k": 3, "landmarks": 30}),
        ("elastic --shape 5x4", "elastic_map", {"shape": (5, 4)}),
        ("elastic -k 1", "elastic_map", {"shape": (20,)}),
    ],
)
def test_a_method_gives_its_functions_scores(options, function, arguments):
    expected = getattr(eckart, function)(FRAME, scale=True, **arguments)
    outputs = ("--scores", "s.csv", "--model", "m", "--summary", "v.csv")
    found = fitted(WINE, "--scale", "--method", *options.split(), *outputs)
    assert_allclose(found["explained"], expected.explained, rtol=1e-6)
    assert_allclose(pd.read_csv("v.csv")["explained"], found["explained"])
    scores = pd.read_csv("s.csv")
    assert_allclose(scores, expected.transform(FRAME), atol=1e-5)
    run("transform", "m", WINE, "-o", "again.npy")
    assert_allclose(np.load("again.npy"), scores)
    run("transform", "m", "s.csv", "--inverse", "-o", "rows.csv")
    assert_allclose(pd.read_csv("rows.csv"), expected.inverse_transform(scores), rtol=1e-4)


@pytest.mark.parametrize("missing", ["fit", "drop"])
@pytest.mark.parametrize("method", METHODS)
def test_each_method_by_default_and_with_a_missing_cell(method, missing):
    gapped = FRAME.iloc[:60, :4].copy()
    gapped.iloc[7, 2] = np.nan
    gapped.to_csv("data.csv", index=False)
    result = run("fit", "data.csv", "--method", method, "--missing", missing, "--scores", "s.npy")
    assert f"{60 - (missing == 'drop')} rows" in result.stdout
    assert ("dropped 1 of 60" in result.stderr) == (missing == "drop")
    assert np.isnan(np.load("s.npy")).any(axis=1).sum() == (missing == "drop")


def test_planted_outliers_are_written_by_name():
    rows = np.random.default_rng(0).normal(size=(100, 3)) * [5, 2, 0.1]
    rows[[3, 40], 2] = 30
    eckart.write_table("data.csv", pd.DataFrame(rows, [f"r{i}" for i in range(100)], list("abc")))
    found = fitted("data.csv", "--method", "robust", "-k", 2, "--outliers", "o.csv")
    written = pd.read_csv("o.csv", index_col=0)
    assert set(written["orthogonal_distance"].nlargest(2).index) == {"r3", "r40"}
    assert written["outliers"].tolist() == found["outliers"]
    assert found["outliers"][3]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--nonzeros 3", "--nonzeros does not apply to --method pca, only to sparse"),
        ("--method kernel --no-center", "--no-center does not apply"),
        ("--method kernel --loadings l.csv", "--loadings does not apply"),
        ("--method sparse --nonzeros 3 --alpha 1", "not both"),
        ("--method elastic -k 0.9", "counts the axes"),
        ("--method elastic -k 1 --shape 5x5", "counts the axes"),
        ("--method elastic --shape 5xx", "whole numbers"),
    ],
)
def test_an_option_that_does_not_apply(options, expected):
    assert expected in misuse("fit", WINE, *options.split())


def test_only_linear_methods_take_a_matrix():
    FRAME.corr().round(12).to_csv("matrix.csv")
    found = fitted("matrix.csv", "--method", "sparse", "--nonzeros", "4,2")
    assert np.count_nonzero(found["components"], axis=1).tolist() == [4, 2]
    assert "no rows for --method robust" in refusal("fit", "matrix.csv", "--method", "robust")


@pytest.mark.parametrize("function", ["factor_analysis", "rank", "pod"])
def test_results_that_were_saved_from_python(function):
    result = getattr(eckart, function)(FRAME, 2)
    result.save("m")
    run("transform", "m", WINE, "-o", "s.csv")
    expected = result.transform(FRAME)
    pd.testing.assert_frame_equal(pd.read_csv("s.csv"), expected, check_dtype=False)
    if function == "rank":
        assert "back to rows" in refusal("transform", "m", "s.csv", "--inverse", "-o", "r.csv")


@pytest.mark.parametrize(
    ("method", "function"),
    [("sparse", eckart.sparse_pca), ("kernel", eckart.kernel_pca), ("elastic", eckart.elastic_map)],
)
def test_weights_for_the_variants(method, function):
    weighted = FRAME.iloc[:, :4].assign(w=np.arange(len(FRAME)) % 3)
    weighted.to_csv("data.csv", index=False)
    found = fitted("data.csv", "--method", method, "--weights", "w", "--scores", "s.npy")
    expected = function(weighted, weights="w")
    assert_allclose(found["explained"], expected.explained, rtol=1e-6)
    assert_allclose(np.load("s.npy"), expected.transform(weighted), atol=1e-5)
