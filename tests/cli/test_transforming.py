import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from running import WINE, misuse, refusal, run
from scipy import sparse

import eckart
from eckart.cli import scoring
from eckart.sources import files

FRAME = pd.read_csv(WINE)
VALUES = FRAME.drop(columns="cultivar")
STANDARD = ((VALUES - VALUES.mean()) / VALUES.std()).to_numpy()


@pytest.fixture(autouse=True)
def components(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = eckart.pca(VALUES, 3, scale=True)
    model.save("model")
    return model.components


@pytest.fixture
def in_small_batches(monkeypatch):
    monkeypatch.setattr(files, "BLOCK_VALUES", 600)
    monkeypatch.setattr(scoring, "BLOCK_VALUES", 60)


def transformed(*arguments, stdin=None):
    printed = run("transform", *arguments, "-o", "-", stdin=stdin).stdout
    return pd.read_csv(io.StringIO(printed), dtype={"sample_id": str, "batch": str})


@pytest.mark.usefixtures("in_small_batches")
@pytest.mark.parametrize("name", ["new.csv", "new.parquet", "new.xlsx"])
def test_columns_match_by_name_and_rows_keep_what_names_them(components, name):
    beside = pd.DataFrame({"wine": [f"酒{i}" for i in range(178)]})
    beside["sample_id"] = [f"{10**17 + i}" for i in range(178)]
    beside["batch"] = "007"
    eckart.write_table(name, pd.concat([beside, FRAME.iloc[:, ::-1].assign(extra=0.5)], axis=1))
    scores = transformed("model", name, "--keep", "batch", "--keep", "wine")
    assert list(scores) == ["wine", "sample_id", "batch", "PC1", "PC2", "PC3"]
    assert scores[list(beside)].equals(beside)
    assert_allclose(scores.iloc[:, 3:], STANDARD @ components.T, atol=1e-12)


def test_one_row_from_standard_input(components):
    scores = transformed("model", "-", stdin=VALUES[:1].to_csv(index=False))
    assert_allclose(scores, STANDARD[:1] @ components.T)


@pytest.mark.usefixtures("in_small_batches")
@pytest.mark.parametrize("name", ["new.npy", "new.npz"])
def test_a_bare_matrix_matches_by_position(components, name):
    np.save("new.npy", VALUES)
    sparse.save_npz("new.npz", sparse.csr_array(VALUES))
    assert_allclose(transformed("model", name), STANDARD @ components.T, atol=1e-11)
    assert "12 columns" in refusal("transform", "model", name, "-o", "s.csv", "--exclude", "V2")


def test_a_model_remembers_its_choice_from_a_bare_matrix():
    np.save("x.npy", VALUES)
    run("fit", "x.npy", "--columns", "V5,V2", "--model", "m", "--scores", "s.npy")
    assert_allclose(np.load("s.npy").var(axis=0, ddof=1).sum(), VALUES.iloc[:, [4, 1]].var().sum())
    assert_allclose(transformed("m", "x.npy"), np.load("s.npy"))


@pytest.mark.parametrize("name", ["scores.csv", "scores.npy"])
def test_the_inverse_of_all_the_scores_is_the_data(name):
    run("fit", WINE, "--scale", "--whiten", "--model", "whole", "--scores", name)
    rows = transformed("whole", name, "--inverse")
    assert list(rows) == list(VALUES)
    assert_allclose(rows, VALUES)


def test_a_renamed_column_needs_the_users_word(components):
    VALUES.rename(columns={"hue": "tint"}).to_csv("new.csv", index=False)
    line = refusal("transform", "model", "new.csv", "-o", "s.csv")
    assert "new.csv has no column 'hue'" in line
    scores = transformed("model", "new.csv", "--columns", "alcohol:proline")
    assert_allclose(scores, STANDARD @ components.T, atol=1e-12)
    line = refusal("transform", "model", "new.csv", "-o", "s.csv", "--columns", "proline:alcohol")
    assert "'hue'" in line


@pytest.mark.usefixtures("in_small_batches")
def test_missing_cells(tmp_path):
    values = VALUES.to_numpy(copy=True)
    values[170, 2] = np.nan
    np.save("new.npy", values)
    assert transformed("model", "new.npy").notna().all(axis=None)
    dropped = transformed("model", "new.npy", "--missing", "drop")
    assert np.flatnonzero(dropped["PC1"].isna()).tolist() == [170]
    line = refusal("transform", "model", "new.npy", "-o", "s.csv", "--missing", "refuse")
    assert "new.npy: column 'V3' has a missing value in data row 171" in line
    assert sorted(path.name for path in tmp_path.iterdir()) == ["model", "new.npy"]


def test_a_file_that_is_no_model():
    assert "must be a file" in misuse("transform", "-", WINE, "-o", "s.csv")
    assert "wine.csv is damaged or is not an eckart model" in refusal(
        "transform", WINE, WINE, "-o", "s.csv"
    )
    assert "model is the model, so give it before" in refusal("transform", WINE, "model", "-o", "-")


def test_a_result_that_maps_no_tables():
    eckart.total_least_squares(VALUES["hue"], VALUES["ash"]).save("line")
    assert "error: line: it holds" in refusal("transform", "line", WINE, "-o", "s.csv")


def test_cells_in_an_h5ad_file():
    anndata = pytest.importorskip("anndata")
    cells = anndata.AnnData(VALUES.astype(float).rename(index="cell {}".format))
    cells.layers["standard"] = sparse.csr_array(STANDARD)
    cells.var["first"] = np.arange(13) < 4
    cells.write_h5ad("x.h5ad")
    cells[:, ::-1].copy().write_h5ad("turned.h5ad")
    options = ("--layer", "standard", "--columns", "first", "--scores", "s.csv", "--model", "m")
    run("fit", "x.h5ad", *options)
    scores = pd.read_csv("s.csv", index_col=0)
    assert list(scores.index) == list(cells.obs_names)
    assert_allclose(scores.var(), np.linalg.eigvalsh(VALUES.iloc[:, :4].corr())[::-1])
    assert_allclose(transformed("m", "turned.h5ad", "--layer", "standard").iloc[:, 1:], scores)
    assert "x.h5ad has no layer 'raw'" in refusal("fit", "x.h5ad", "--layer", "raw")


def test_a_questionnaire_is_scored_from_its_text_answers():
    scale = ["never", "sometimes", "often", "always"]
    grades = VALUES.iloc[:, :6].apply(pd.qcut, q=4, labels=False)
    words = grades.map(scale.__getitem__).assign(group=FRAME["cultivar"])
    words.to_csv("words.csv", index=False)
    eckart.factor_analysis(words, 2, answers=scale).save("factors")
    run("transform", "factors", "words.csv", "-o", "scores.csv", "--keep", "group")
    scores = pd.read_csv("scores.csv")
    assert_allclose(
        scores[["F1", "F2"]], eckart.factor_analysis(grades, 2).transform(grades), atol=1e-6
    )
    assert scores["group"].equals(words["group"])
