import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import SHARED, shared_path
from running import WINE, fitted, misuse, refusal, run

import eckart

FRAME = pd.read_csv(WINE).drop(columns="cultivar")
ANSWERS = sorted(path.name for path in SHARED.glob("data/tables/*.expected.json")) or ["absent"]
GAPPED = "name,a,b\nash,1,2\nelm,2,\noak,4,3\nyew,3,7\nfir,9,8\n"


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="data.csv"):
    with open(name, "w", encoding="utf-8") as file:
        file.write(text)
    return name


def eigenvalues(matrix):
    return np.linalg.eigvalsh(matrix)[::-1]


@pytest.mark.parametrize("name", ANSWERS)
def test_tables_as_people_save_them(name):
    answer = json.loads(shared_path("data", "tables", name).read_text(encoding="utf-8"))
    sheet = (
        ["--sheet", answer["sheet"]] if "sheets is wanted" in str(answer.get("ambiguous")) else []
    )
    path = shared_path("data", "tables", answer["data_file"])
    found, exact = (
        fitted(path, "--scale", "--missing", "drop", *sheet),
        answer["correlation_eigenvalues"],
    )
    assert_allclose(found["eigenvalues"][: len(exact)], exact, rtol=1e-8, atol=1e-12)
    assert found["n_rows"] == (None if "correlation" in name else answer["n_complete_rows"])


def test_json():
    found = fitted(WINE, "-k", 3)
    assert " ".join(found) == (
        "n_rows columns eigenvalues explained cumulative components mean scale error solver steps"
    )
    exact, components = eigenvalues(FRAME.cov()), np.array(found["components"])
    assert (found["n_rows"], found["columns"]) == (178, list(FRAME))
    assert_allclose(found["eigenvalues"], exact[:3])
    assert_allclose(found["cumulative"], exact.cumsum()[:3] / exact.sum())
    assert_allclose(components @ FRAME.cov(), components * exact[:3, None], atol=1e-8)
    assert_allclose(found["mean"], FRAME.mean())
    assert found["scale"] == [1] * 13


def test_the_table_goes_to_standard_output_and_remarks_to_standard_error():
    result = run("fit", WINE, "--scale", "-k", "60%")
    assert "correlation matrix" in result.stdout
    assert "PC3     1.44607  11.12%      66.53%" in result.stdout
    assert "PC4" not in result.stdout
    assert "cultivar" in result.stderr
    assert "cultivar" not in result.stdout


def test_every_output():
    outputs = [
        "--scores",
        "s.parquet",
        "--loadings",
        "l.xlsx",
        "--summary",
        "v.tsv",
        "--model",
        "m",
    ]
    run("fit", WINE, "--scale", "-k", 2, "--keep", "cultivar", *outputs)
    scores, exact = pd.read_parquet("s.parquet"), eigenvalues(FRAME.corr())[:2]
    assert list(scores) == ["cultivar", "PC1", "PC2"]
    assert_allclose(scores[["PC1", "PC2"]].cov(), np.diag(exact), atol=1e-12)
    loadings = pd.read_excel("l.xlsx", index_col="variable")
    assert_allclose(loadings["PC2"][list(FRAME)], FRAME.corrwith(scores["PC2"]))
    assert_allclose(pd.read_csv("v.tsv", sep="\t", index_col=0)["explained"], exact / 13)
    assert_allclose(eckart.load("m").transform(FRAME), scores[["PC1", "PC2"]], atol=1e-12)


def test_the_options_of_plain_pca():
    found = fitted(WINE, "--no-center", "--sign", "sum", "--tol", "0", "-k", 4)
    assert_allclose(found["eigenvalues"], eigenvalues(FRAME.T @ FRAME / 177)[:4])
    assert (np.sum(found["components"], axis=1) > 0).all()
    run("fit", WINE, "--whiten", "--scores", "s.npy")
    assert_allclose(np.cov(np.load("s.npy").T), np.eye(13), atol=1e-8)


def test_standard_input_to_standard_output():
    printed = run("fit", "-", "-k", 1, "--scores", "-", stdin=WINE.read_bytes()).stdout
    assert_allclose(pd.read_csv(io.StringIO(printed)).var(), eigenvalues(FRAME.cov())[0])


def test_standard_input_is_named_in_an_error():
    assert (
        "error: standard input: -k is 3" in run("fit", "-", "-k", 3, stdin=GAPPED, status=1).stderr
    )


def test_missing_cells_are_fitted_by_default():
    result = run("fit", saved(GAPPED), "--scores", "s.csv")
    assert "5 rows" in result.stdout
    assert "dropped" not in result.stderr
    assert pd.read_csv("s.csv").notna().all(axis=None)


def test_dropped_rows_are_counted_and_keep_their_places():
    result = run("fit", saved(GAPPED), "--missing", "drop", "--scores", "s.csv")
    assert "dropped 1 of 5 rows" in result.stderr
    assert pd.read_csv("s.csv", index_col="name")["PC1"].isna().to_dict() == {
        name: name == "elm" for name in ("ash", "elm", "oak", "yew", "fir")
    }


def test_a_refused_cell_is_named_with_the_cure():
    assert refusal("fit", saved(GAPPED), "--missing", "refuse") == (
        "eckart: error: data.csv: column 'b' has a missing value in data row 2 ('elm'): pass "
        "--missing drop to leave out incomplete rows, or --missing fit to use every observed cell"
    )


@pytest.mark.parametrize("choice", [(), ("--columns", "a,b")])
def test_weights_count_rows(choice):
    path = saved("a,n,b\n1,2,5\n2,0,1\n4,3,3\n3,1,9\n")
    found = fitted(path, "--weights", "n", "--scores", "s.npy", *choice)
    repeated = np.repeat([[1, 5], [4, 3], [3, 9]], [2, 3, 1], axis=0)
    assert found["columns"] == ["a", "b"]
    assert_allclose(found["eigenvalues"], eigenvalues(np.cov(repeated.T)))
    assert np.load("s.npy").shape == (4, 2)
    assert "'m'" in refusal("fit", path, "--weights", "m", *choice)
    assert "a bare matrix" in refusal("fit", "s.npy", "--weights", "V1")


def test_a_single_variable_is_pointed_out():
    assert "only one variable, 'hue'" in run("fit", WINE, "--columns", "hue").stderr


def test_a_matrix():
    path = saved("a,b,c\n4,2,1\n2,3,0\n1,0,2\n")
    found = fitted(path, "--rows", 58)
    assert found["n_rows"] == 58
    assert_allclose(found["eigenvalues"], eigenvalues([[4, 2, 1], [2, 3, 0], [1, 0, 2]]))
    assert fitted(path, "--no-matrix")["n_rows"] == 3
    assert "give --rows" in refusal("fit", path, "-k", "parallel")
    assert "no rows for --scores" in refusal("fit", path, "--scores", "s.csv")
    assert "--rows is for" in refusal("fit", WINE, "--rows", 58)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("a,b\n1,2\n", (), "two rows or more"),
        (GAPPED, ("-k", "9" * 30), "at most 2 components"),
        (GAPPED, ("--columns", "c"), "no column 'c'"),
        (GAPPED, ("--layer", "counts"), "--layer does not apply"),
    ],
)
def test_bad_data(text, options, expected):
    line = refusal("fit", saved(text), *options)
    assert line.startswith("eckart: error: data.csv")
    assert expected in line


def test_options_that_contradict_each_other():
    assert "standard output" in misuse("fit", WINE, "--json", "--scores", "-")
    assert "--scores" in misuse("fit", WINE, "--keep", "cultivar")


@pytest.mark.parametrize("extension", ["npy", "mtx"])
def test_a_bare_matrix_on_standard_input(tmp_path, extension):
    from scipy.io import mmwrite

    values, path = np.random.default_rng(0).normal(size=(30, 3)), tmp_path / f"data.{extension}"
    (np.save if extension == "npy" else mmwrite)(path, values)
    exact = np.linalg.eigvalsh(np.cov(values.T))[::-1]
    np.testing.assert_allclose(fitted("-", stdin=path.read_bytes())["eigenvalues"], exact)
    assert "n = 30 rows" in run("explain", "-", stdin=path.read_bytes()).stdout
    cut = run("fit", "-", stdin=path.read_bytes()[:-90], status=1)
    assert cut.stderr.startswith("eckart: error: standard input is ")


def test_a_single_variable_is_remarked_on_once():
    stderr = run("fit", "-", stdin="place,item,value\na,x,1.5\na,y,2\nb,x,7\n").stderr
    assert stderr.count("'value'") == 1


def test_na_names_a_code_for_missing_cells():
    coded = FRAME.mask(np.eye(*FRAME.shape, dtype=bool), -200)
    coded.to_csv("coded.csv", index=False)
    assert "--na -200" in refusal("fit", "coded.csv")
    found = fitted("coded.csv", "--na", "-200", "--missing", "drop")
    assert_allclose(found["eigenvalues"], eigenvalues(FRAME[13:].cov()))
    assert_allclose(fitted("coded.csv", "--na", "none")["eigenvalues"], eigenvalues(coded.cov()))


@pytest.mark.parametrize("keep", [["kind,note"], ["kind", "note"], ["size, in words"]])
def test_keep_takes_a_list_or_a_name_with_a_comma(keep):
    FRAME.assign(kind="a", note="b", **{"size, in words": "c"}).to_csv("t.csv", index=False)
    run("fit", "t.csv", "-k", 1, "-o", "s.csv", *(f"--keep={names}" for names in keep))
    kept = keep if keep == ["size, in words"] else ["kind", "note"]
    assert list(pd.read_csv("s.csv")) == [*kept, "PC1"]


def test_scores_keep_every_column_that_names_a_row():
    keys = pd.DataFrame({"region": np.repeat(list("pqrs"), 3), "year": [2001, 2002, 2003] * 4})
    keys.join(FRAME).to_csv("panel.csv", index=False)
    run("fit", "panel.csv", "-k", 1, "-o", "s.csv")
    assert pd.read_csv("s.csv").iloc[:, :-1].equals(keys)


def test_only_empty_rows_are_dropped_when_gaps_are_fitted():
    said = run("fit", saved(GAPPED + "box,,\nbay,5,5\n")).stderr
    assert "dropped 1 of 7 rows, which are empty" in said


def test_cells_keep_their_annotations_and_their_layer():
    import anndata

    obs = pd.DataFrame({"kind": list("xy") * 89}, [f"c{i}" for i in range(178)])
    cells = anndata.AnnData(FRAME.to_numpy(), obs, layers={"log": np.log(FRAME.to_numpy())})
    cells.write_h5ad("cells.h5ad")
    run("fit", "cells.h5ad", "--layer", "log", "--model", "m", "-o", "a.csv", "--keep", "kind")
    run("transform", "m", "cells.h5ad", "-o", "b.csv", "--keep", "kind")
    first, second = (pd.read_csv(name, index_col=0) for name in ("a.csv", "b.csv"))
    assert first["kind"].tolist() == obs["kind"].tolist()
    pd.testing.assert_frame_equal(first, second)
    assert_allclose(eckart.load("m").transform(cells), first.drop(columns="kind"), atol=1e-12)
