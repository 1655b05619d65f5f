import anndata
import numpy as np
import pandas as pd
import pytest
from cell_files import BARCODES, COUNTS, IDS, annotated, tenx_folder, tenx_hdf5
from click.testing import CliRunner

import eckart
from eckart.cli.cells import read_cells
from eckart.cli.main import main
from eckart.decompose import parse_steps
from eckart.files.options import ReadOptions
from eckart.files.stored import Stored
from eckart.sources import anndata as reading

STEPS = ["total", "log1p", "hvg:6"]
OPTIONS = [word for step in STEPS for word in ("--step", step)]


def run(*words):
    result = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
    return result.exit_code, result.output


@pytest.mark.parametrize("held", [2**24, 100])
def test_fit_and_transform_write_what_scanpy_looks_for(held, tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "HELD_VALUES", held)
    monkeypatch.setattr(reading, "BLOCK_VALUES", 160)
    monkeypatch.chdir(tmp_path)
    path = tenx_hdf5(tmp_path / "run.h5")
    assert run("fit", path, "-k", 3, *OPTIONS, "-o", "a.h5ad", "--model", "m.npz")[0] == 0
    assert run("transform", "m.npz", tenx_folder(tmp_path / "run"), "-o", "b.h5ad")[0] == 0
    model = eckart.pca(path, 3, steps=STEPS)
    for data in map(anndata.read_h5ad, ["a.h5ad", "b.h5ad"]):
        assert (list(data.obs_names), list(data.var["gene_ids"])) == (BARCODES, IDS[:10])
        np.testing.assert_array_equal(data.X.toarray(), COUNTS[:, :10])
        np.testing.assert_allclose(data.obsm["X_pca"], model.transform(path))
        np.testing.assert_allclose(data.uns["pca"]["variance_ratio"], model.explained)
        chosen = data[:, data.var["highly_variable"]]
        assert tuple(chosen.var_names) == model.columns
        np.testing.assert_allclose(chosen.varm["PCs"], model.components.T)


def test_each_cell_keeps_its_file_and_its_obs(tmp_path):
    annotated(tmp_path / "a.h5ad", kind=np.array, age=np.arange(60))
    annotated(tmp_path / "b.h5ad", tissue=pd.Categorical(["lung", None] * 30))
    for output in "out.csv", "out.h5ad":
        assert run("fit", tmp_path / "?.h5ad", "-k", 2, "-o", tmp_path / output)[0] == 0
    data = anndata.read_h5ad(tmp_path / "out.h5ad")
    assert list(data.obs["file"]) == list(pd.read_csv(tmp_path / "out.csv")["file"])
    assert data.obs.iloc[60].dropna().to_dict() == {"file": "b.h5ad", "tissue": "lung"}
    assert (data.obs["age"].iloc[59], data.obs["tissue"].count()) == (59, 30)
    np.testing.assert_array_equal(data.X, np.vstack([COUNTS, COUNTS]))


def test_a_bare_matrix_as_h5ad(tmp_path):
    np.save(tmp_path / "x.npy", COUNTS)
    assert run("fit", tmp_path / "x.npy", "-k", 2, "-o", tmp_path / "out.h5ad")[0] == 0
    assert anndata.read_h5ad(tmp_path / "out.h5ad").obsm["X_pca"].shape == (60, 2)


def test_a_report_on_few_genes_is_made_and_one_on_many_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("eckart.files.cells.limits.MOST_DENSE_COUNTS", 500)
    path, page = annotated(tmp_path / "a.h5ad", arm=["x", "y"] * 30), tmp_path / "r.xlsx"
    status, message = run("report", path, "-o", page)
    assert (status, "--step hvg:2000" in message) == (1, True)
    with pytest.raises(ValueError, match="60 x 12 values"):
        eckart.analyze(path)
    assert run("report", path, "-o", page, "--columns", "C,D,E", "--groups", "arm")[0] == 0
    assert eckart.read_table(path).values.shape == (60, 12)


@pytest.mark.parametrize("held", [10**6, 10])
def test_of_many_cells_only_the_chosen_genes_are_made_dense(held, tmp_path, monkeypatch):
    monkeypatch.setattr("eckart.files.cells.limits.MOST_DENSE_COUNTS", 500)
    monkeypatch.setattr(reading, "HELD_VALUES", held)
    monkeypatch.setattr(reading, "BLOCK_VALUES", 200)
    path = Stored(annotated(tmp_path / "a.h5ad", arm=["x", "y"] * 30))
    steps = parse_steps(["total:20", "log1p", "top:4", "clip:3"])
    table, rest = read_cells(path, ReadOptions(), steps, None, None)
    logs = np.log1p(20 * COUNTS / COUNTS.sum(axis=1, keepdims=True))
    np.testing.assert_allclose(table.values, logs[:, np.sort(np.argsort(-logs.var(axis=0))[:4])])
    assert (rest, list(table.labels), table.meta) == (steps[3:], BARCODES, ("arm",))
    assert "kept 4 of the 12 genes" in table.remarks[0]
