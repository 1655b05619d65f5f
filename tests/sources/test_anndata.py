import anndata
import h5py
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import eckart
from eckart.sources import anndata as annotated
from eckart.sources.cell_files import cells
from eckart.sources.sparse import Sparse

COUNTS = np.random.default_rng(0).poisson(np.linspace(0.1, 1, 10), (120, 10)).astype(float)
GENES = [f"g{j}" for j in range(10)]
VARIABLE = np.arange(10) % 3 > 0
KINDS = [np.array, sparse.csr_matrix, sparse.csc_matrix]


def experiment(kind=sparse.csr_matrix):
    obs = pd.DataFrame(index=[f"cell{i}" for i in range(120)])
    var = pd.DataFrame({"variable": VARIABLE, "length": 1}, GENES)
    return anndata.AnnData(kind(COUNTS), obs, var, layers={"log": kind(np.log1p(COUNTS))})


def assert_fits(data, rows):
    model = eckart.pca(data, 3)
    np.testing.assert_allclose(model.eigenvalues, np.linalg.eigvalsh(np.cov(rows.T))[:-4:-1])
    scores = model.transform(data)
    np.testing.assert_allclose(scores, (rows - rows.mean(axis=0)) @ model.components.T, atol=1e-12)
    return model, scores


@pytest.mark.parametrize("kind", KINDS)
def test_names_views_and_obsm(kind):
    data = experiment(kind)
    model, data.obsm["X_pca"] = assert_fits(data, COUNTS)
    assert model.columns == tuple(GENES)
    pd.testing.assert_frame_equal(model.transform(data[5:9, ::-1]), data.obsm["X_pca"][5:9])
    assert_fits(data[::2, VARIABLE], COUNTS[::2, VARIABLE])


@pytest.mark.parametrize("genes", ["variable", VARIABLE, np.array(GENES)[VARIABLE]])
def test_a_layer_and_a_choice_of_genes(genes):
    chosen = cells(experiment(), layer="log", genes=genes)
    model, _ = assert_fits(chosen, np.log1p(COUNTS)[:, VARIABLE])
    assert model.columns == ("g1", "g2", "g4", "g5", "g7", "g8")


@pytest.mark.parametrize("held", [2**24, 150])
@pytest.mark.parametrize("kind", KINDS)
def test_on_disk_and_backed(kind, held, tmp_path, monkeypatch):
    monkeypatch.setattr(annotated, "HELD_VALUES", held)
    monkeypatch.setattr(annotated, "BLOCK_VALUES", 200)
    monkeypatch.setattr(annotated, "available_bytes", lambda: 0)
    monkeypatch.setattr(Sparse, "to_numpy", lambda self: self.matrix[:8].toarray())
    path = tmp_path / "cells.h5ad"
    experiment(kind).write_h5ad(path)
    assert assert_fits(path, COUNTS)[1].index[-1] == "cell119"
    assert_fits(cells(path, layer="log", genes="variable"), np.log1p(COUNTS)[:, VARIABLE])
    backed = anndata.read_h5ad(path, backed="r")
    assert_fits(backed, COUNTS)
    assert_fits(backed[10:], COUNTS[10:])


@pytest.mark.parametrize("kind", KINDS)
def test_a_file_as_a_table(kind, tmp_path):
    experiment(kind).write_h5ad(path := tmp_path / "cells.h5ad")
    table = eckart.read_table(path, layer="log", columns="g3,g1")
    assert (table.columns, table.labels[-1]) == (("g3", "g1"), "cell119")
    np.testing.assert_array_equal(table.values, np.log1p(COUNTS)[:, [3, 1]])


@pytest.mark.filterwarnings("ignore:Variable names are not unique")
def test_repeated_gene_names_are_refused_only_where_they_are_ambiguous():
    data = experiment()
    data.var_names = [*GENES[:9], "g0"]
    model, _ = assert_fits(data, COUNTS)
    with pytest.raises(ValueError, match="two genes are named 'g0'"):
        model.transform(data[:, ::-1])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"layer": "raw"}, "no layer 'raw': its layers are log"),
        ({"genes": "length"}, r"choose from \['variable'\]"),
        ({"genes": ["g1", "g99"]}, "lacks the column 'g99'"),
        ({"genes": [True, False]}, "needs 10 entries"),
        ({"genes": np.zeros(10, bool)}, "no gene"),
    ],
)
def test_bad_choices(options, message, tmp_path):
    experiment().write_h5ad(tmp_path / "cells.h5ad")
    for data in experiment(), tmp_path / "cells.h5ad":
        with pytest.raises(ValueError, match=message):
            cells(data, **options)


def test_chosen_genes_in_another_order_are_matched_by_name():
    model = eckart.pca(experiment(), 2)
    reordered = model.transform(cells(experiment(), genes=GENES[::-1]))
    np.testing.assert_allclose(reordered, model.transform(experiment()), atol=1e-6)


def test_other_and_damaged_files(tmp_path):
    with h5py.File(tmp_path / "other.h5", "w") as file:
        file["x"] = COUNTS
    with pytest.raises(ValueError, match=r"not an \.h5ad file"):
        eckart.pca(tmp_path / "other.h5")
    (tmp_path / "cut.h5ad").write_bytes((tmp_path / "other.h5").read_bytes()[:3000])
    with pytest.raises(ValueError, match="damaged"):
        eckart.pca(tmp_path / "cut.h5ad")


@pytest.mark.parametrize("kind", KINDS)
def test_the_matrix_of_a_view_or_a_backed_file(kind, tmp_path):
    assert_fits(experiment(kind)[:, VARIABLE].X, COUNTS[:, VARIABLE])
    experiment(kind).write_h5ad(tmp_path / "cells.h5ad")
    assert_fits(anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r").X, COUNTS)


@pytest.mark.filterwarnings("ignore")
def test_obs_and_the_layer_come_with_the_numbers(tmp_path):
    data, path = experiment(), tmp_path / "cells.h5ad"
    data.obs["kind"], data.obs["depth"] = pd.Categorical(["B", None] * 60), np.arange(120)
    data.write_h5ad(path)
    data.write_zarr(tmp_path / "cells.zarr")
    for given in data, path, anndata.experimental.read_lazy(tmp_path / "cells.zarr"):
        source = cells(given, layer="log", genes="variable")
        assert (source.layer, source.n_columns) == ("log", 6)
        assert (list(source.others["kind"][:2]), source.others["depth"][-1]) == (["B", ""], 119)
    assert list(eckart.read_table(path).others) == ["kind", "depth"]
