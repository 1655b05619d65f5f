"""`pp.pca` and the steps for counts, against scanpy itself."""

import tracemalloc
from importlib.metadata import version

import anndata
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from packaging.version import Version
from scipy import sparse
from stepped import counts

import eckart
from eckart.sources import anndata as cell_sources

sc = pytest.importorskip("scanpy")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::FutureWarning")

RECIPE = ["total", "log1p", "hvg:120"]


def raw(n=400, p=600, seed=0, dtype=np.float32):
    rows = counts(n, p, seed)
    rows[:, 5] = 0
    obs = {
        "depth": rows.sum(axis=1),
        "kind": pd.Categorical(np.array(list("abc"))[np.arange(n) % 3]),
    }
    obs = pd.DataFrame(obs, [f"c{i}" for i in range(n)])
    var = pd.DataFrame(index=[f"g{j}" for j in range(p)])
    return anndata.AnnData(sparse.csr_matrix(rows.astype(dtype)), obs, var)


def by_scanpy(cells, steps, **options):
    cells = cells.copy()
    for step in steps:
        match step.split(":"):
            case ["total"]:
                sc.pp.normalize_total(cells)
            case ["log1p"]:
                sc.pp.log1p(cells)
            case ["hvg", count]:
                sc.pp.highly_variable_genes(cells, n_top_genes=int(count))
            case ["regress", name]:
                sc.pp.regress_out(cells, [name])
            case ["clip", limit]:
                sc.pp.scale(cells, max_value=float(limit))
    sc.pp.pca(cells, 5, **options)
    return cells


def assert_alike(ours, theirs, key=None):
    found, wanted = ours.uns[key or "pca"], theirs.uns[key or "pca"]
    for name in "variance", "variance_ratio":
        assert_allclose(found[name], wanted[name], rtol=2e-4)
    assert found["params"].keys() >= wanted["params"].keys()
    for name, value in wanted["params"].items():
        assert_array_equal(found["params"][name], value)
    assert_allclose(ours.varm[key or "PCs"][:, :2], theirs.varm[key or "PCs"][:, :2], atol=1e-3)
    scores = ours.obsm[key or "X_pca"]
    assert type(scores) is np.ndarray
    assert scores.dtype == np.float32
    assert_allclose(scores[:, :2], theirs.obsm[key or "X_pca"][:, :2], atol=1e-2)


@pytest.mark.parametrize(
    "more", [[], ["clip:4"], ["regress:depth"], ["regress:depth", "clip:4"]], ids=" ".join
)
def test_raw_counts_give_the_answer_of_scanpys_pipeline(more):
    cells = raw()
    before, theirs = cells.X.copy(), by_scanpy(cells, RECIPE + more)
    assert eckart.pp.pca(cells, 5, steps=RECIPE + more) is None
    assert (before != cells.X).nnz == 0
    assert_array_equal(cells.var["highly_variable"], theirs.var["highly_variable"])
    for name in "means", "dispersions", "dispersions_norm":
        assert_allclose(cells.var[name], theirs.var[name], atol=1e-4)
    assert_alike(cells, theirs)


@pytest.mark.parametrize(("seed", "count"), [(1, 1), (2, 50), (3, 5000)])
@pytest.mark.parametrize("is_dense", [False, True])
def test_hvg_chooses_scanpys_genes_from_logarithms_too(seed, count, is_dense):
    cells = raw(60, 150, seed, np.float64)
    cells.X = cells.X.toarray() if is_dense else cells.X
    sc.pp.normalize_total(cells)
    sc.pp.log1p(cells)
    sc.pp.highly_variable_genes(cells, n_top_genes=count)
    chosen = eckart.pca(cells, 1, steps=[f"hvg:{count}"]).columns
    assert list(chosen) == cells.var_names[cells.var["highly_variable"]].tolist()


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mask_var": None},
        {"mask_var": np.arange(600) % 2 == 0},
        {"zero_center": False, "svd_solver": "arpack"},
        {"layer": "roots", "key_added": "roots"},
    ],
)
def test_it_takes_the_place_of_scanpys(options):
    cells = by_scanpy(raw(), RECIPE)
    cells.layers["roots"] = cells.X.sqrt()
    del cells.obsm["X_pca"]
    ours = eckart.pp.pca(cells, 5, copy=True, **options)
    assert "X_pca" not in cells.obsm
    assert_alike(ours, by_scanpy(cells, [], **options), options.get("key_added"))


def test_totals_count_the_genes_that_a_mask_leaves_out_and_hvg_chooses_anew():
    cells, theirs = raw(), by_scanpy(raw(), RECIPE)
    cells.var["highly_variable"] = theirs.var["highly_variable"]
    eckart.pp.pca(cells, 5, steps=["total", "log1p"])
    assert_alike(cells, theirs)
    cells.var["highly_variable"] = ~cells.var["highly_variable"]
    eckart.pp.pca(cells, 5, steps=RECIPE)
    assert_alike(cells, theirs)


def test_scanpys_neighbours_and_plots_work_on_it(tmp_path):
    import matplotlib.pyplot as plt

    cells = raw(150)
    eckart.pp.pca(cells, steps=RECIPE)
    assert cells.obsm["X_pca"].shape == (150, 50)
    cells.write_h5ad(tmp_path / "cells.h5ad")
    sc.pp.neighbors(cells, n_pcs=5, method="gauss")
    rows, columns = cells.obsp["distances"].nonzero()
    assert np.mean(rows % 3 == columns % 3) > 0.95
    assert len(sc.pl.pca(cells, color="kind", annotate_var_explained=True, show=False).collections)
    sc.pl.pca_loadings(cells, show=False)
    sc.pl.pca_variance_ratio(cells, show=False)
    sc.pl.highly_variable_genes(cells, show=False)
    plt.close("all")


def test_ingest_maps_new_cells_onto_the_components(monkeypatch):
    # Its index of neighbours takes minutes to compile, and plays no part in this mapping.
    monkeypatch.setattr(sc.tl.Ingest, "_init_pynndescent", lambda self, distances: None)
    cells = by_scanpy(raw(150), RECIPE)
    theirs, new = cells.obsm["X_pca"], cells.copy()
    del cells.obsm["X_pca"], cells.varm["PCs"], cells.uns["pca"], new.obsm["X_pca"]
    eckart.pp.pca(cells, 5)
    sc.pp.neighbors(cells, method="gauss")
    sc.tl.ingest(new, cells, embedding_method="pca")
    assert_allclose(new.obsm["X_pca"], cells.obsm["X_pca"], atol=1e-3)
    assert_allclose(new.obsm["X_pca"][:, :2], theirs[:, :2], atol=1e-2)


def test_a_file_is_streamed_to_the_same_answer(tmp_path, monkeypatch):
    monkeypatch.setattr(cell_sources, "HELD_VALUES", 1000)
    monkeypatch.setattr(cell_sources, "BLOCK_VALUES", 20_000)
    steps = [*RECIPE, "regress:depth", "clip:4"]
    raw().write_h5ad(tmp_path / "cells.h5ad")
    cells = anndata.read_h5ad(tmp_path / "cells.h5ad", backed="r")
    eckart.pp.pca(cells, 5, steps=steps)
    theirs = by_scanpy(raw(), steps)
    assert_alike(cells, theirs)
    model = eckart.pca(tmp_path / "cells.h5ad", 5, steps=steps)
    assert_allclose(model.eigenvalues, theirs.uns["pca"]["variance"], rtol=2e-4)


def test_clipping_and_regression_make_nothing_dense():
    random, (n, p) = np.random.default_rng(0), (20_000, 3_000)
    matrix = sparse.random_array((n, p), density=0.005, format="csr", dtype=np.float32, rng=random)
    matrix = sparse.hstack([matrix, np.repeat(random.random((n, 1), np.float32), 8, 1)], "csr")
    cells = anndata.AnnData(matrix, {"depth": random.random(n)})
    tracemalloc.start()
    eckart.pp.pca(cells, 1, steps=["log1p", "regress:depth", "clip:10"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < n * p * 4 / 4


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"mask_var": "absent"}, "no column of True and False named 'absent'"),
        ({"mask_var": [True]}, "each of the 600 genes"),
        ({"layer": "absent"}, "no layer 'absent'"),
        ({"steps": ["hvg:10"]}, "too large for the logarithm .* total and log1p"),
    ],
)
def test_mistakes_are_named(options, words):
    cells = raw()
    with pytest.raises(ValueError, match=words):
        eckart.pp.pca(cells, 5, **options)
    assert not cells.obsm


@pytest.mark.skipif(
    Version(version("pynndescent")) >= Version("0.7"), reason="scanpy 1.11's ingest fails with it"
)
@pytest.mark.filterwarnings("ignore")
def test_ingest_labels_real_cells_by_their_neighbours():
    cells = sc.datasets.pbmc68k_reduced()
    cells = anndata.AnnData(cells.X, cells.obs[["bulk_labels"]], cells.var[[]])
    known, new = cells[:500].copy(), cells[500:].copy()
    truth = new.obs.pop("bulk_labels")
    eckart.pp.pca(known, 30)
    sc.pp.neighbors(known)
    sc.tl.ingest(new, known, obs="bulk_labels", embedding_method="pca")
    # A third of the cells are of the commonest type.
    assert np.mean(new.obs["bulk_labels"].astype(str) == truth.astype(str)) > 0.7
