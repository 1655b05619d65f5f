import re

import numpy as np
import pytest
from running import run

from eckart.files import reading
from eckart.sources import files

# Lindsay Smith's ten points.
X = [2.5, 0.5, 2.2, 1.9, 3.1, 2.3, 2, 1, 1.5, 1.1]
Y = [2.4, 0.7, 2.9, 2.2, 3.0, 2.7, 1.6, 1.1, 1.6, 0.9]
PUPILS = [
    [1, 0.4844, 0.3224, 0.7034],
    [0.4844, 1, 0.8872, 0.5976],
    [0.3224, 0.8872, 1, 0.3125],
    [0.7034, 0.5976, 0.3125, 1],
]


@pytest.fixture
def explain(tmp_path):
    def explained(header, rows, *options, status=0):
        path = tmp_path / "data.csv"
        lines = [header, *(",".join(map(str, row)) for row in rows)]
        path.write_text("\n".join(lines), encoding="utf-8")
        result = run("explain", path, *options, status=status)
        return " ".join((result.stderr if status else result.stdout).split())

    return explained


def test_the_ten_points(explain):
    text = explain("x,y", zip(X, Y, strict=True))
    in_order = [
        "mean 1.8100 1.9100",
        "1 0.6900 0.4900 2 -1.3100 -1.2100",
        "x 0.6166 0.6154 y 0.6154 0.7166",
        "lambda^2 - 1.33311 lambda + 0.0630244 = 0",
        "PC1 1.28403 96.32% 96.32% PC2 0.0490834 3.68% 100.00%",
        "PC1 = 0.6779 x + 0.7352 y",
        "1 0.8280 0.1751 2 -1.7776",
        "1 2.3713 2.5187",
        "add up to 0.4418",
    ]
    assert re.search(".*".join(map(re.escape, in_order)), text)


def test_a_given_covariance_matrix(explain):
    text = explain("a,b,c", [[1, -2, 0], [-2, 5, 0], [0, 0, 2]])
    assert "eigenvalue 5.8284 2.0000 0.1716" in text
    assert "PC1 = -0.3827 a + 0.9239 b + 0.0000 c" in text
    assert "Keep k = 2, which explain 97.86%" in text
    assert "lost from the diagonal is 0.1716" in text


def test_the_pupils_correlations(explain):
    text = explain("height,weight,chest,sitting", PUPILS, "--rows", "58")
    assert "the correlation matrix of p = 4" in text
    assert "eigenvalue 2.6682 0.9647 0.3125 0.0546" in text
    assert "PC1 = 0.4621 height + 0.5642 weight + 0.4806 chest + 0.4870 sitting" in text
    assert "Keep k = 2, which explain 90.82%" in text


def test_scaling_gives_the_correlations_and_rebuilds_in_the_datas_units(explain):
    text, r = explain("x,y", zip(X, Y, strict=True), "--scale", "-k", "2"), np.corrcoef(X, Y)[0, 1]
    assert f"x 1.0000 {r:.4f}" in text
    assert f"eigenvalue {1 + r:.4f} {1 - r:.4f}" in text
    assert "Rebuilt x y 1 2.5000 2.4000" in text


@pytest.mark.parametrize("shape", [(3000, 40), (12, 300)])
def test_a_large_table_is_shown_in_part_and_computed_in_full(explain, shape):
    data = np.random.default_rng(0).normal(size=shape).round(3)
    text = explain(",".join(f"c{j}" for j in range(shape[1])), data, "-k", "2")
    squares = np.linalg.svd(data - data.mean(axis=0), compute_uv=False) ** 2
    assert f"add up to {squares[2:].sum():.4f}" in text
    assert f"({shape[1] - 6} smaller terms)" in text
    assert len(text) < 10_000


@pytest.mark.parametrize("options", [[], ["--scale"], ["-k", "cv"], ["--missing", "drop"]])
def test_a_long_file_is_explained_alike_in_batches(explain, monkeypatch, options):
    data = np.random.default_rng(0).normal(size=(301, 3)).cumsum(axis=1).round(3).tolist()
    data[2][1] = "" if "drop" in options else 0
    labelled = [[f"r{i}", *row] for i, row in enumerate(data)]
    whole = explain("name,a,b,c", labelled, *options)
    monkeypatch.setattr(files, "BLOCK_VALUES", 100)
    monkeypatch.setattr("eckart.files.layout.rows.GROUP_CELLS", 200)
    monkeypatch.setattr(reading, "SMALLEST_BATCH_BYTES", 1)
    assert explain("name,a,b,c", labelled, *options) == whole


def test_missing_cells_are_filled_dropped_or_refused(explain):
    rows = [*zip(X, Y, strict=True), (2, "")]
    assert "Missing cells (1) were first filled" in explain("x,y", rows)
    assert "eigenvalue 1.2840 0.0491" in explain("x,y", rows, "--missing", "drop")
    assert "'y'" in explain("x,y", rows, "--missing", "refuse", status=1)


def test_a_constant_column_has_no_weight(explain):
    text = explain("x,same", [(x, 7) for x in X], "--scale")
    assert "PC1 = 1.0000 x + 0.0000 same" in text
    assert "nan" not in text


def test_variances_that_no_float_holds_are_refused(explain):
    rows = np.transpose([X, Y]) * 1e200
    assert "--scale" in explain("x,y", rows, status=1)
    assert "PC1 = 0.7071 x + 0.7071 y" in explain("x,y", rows, "--scale")
