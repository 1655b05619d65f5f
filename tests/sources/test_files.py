"""A path gives the answer of the numbers in it, whatever their format and number."""

import io
import pickle
import sys
import tracemalloc

import numpy as np
import pytest
import scipy.io
from cell_files import annotated
from genotype_files import simulated, vcf_text, write_bed
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import eckart
from eckart.files import reading
from eckart.files.options import ReadOptions
from eckart.files.readers import parquet_batches
from eckart.files.text import streams
from eckart.sources import file_progress, files
from eckart.sources.batches import Batches
from eckart.sources.dense import Dense
from eckart.sources.errors import MissingCellError
from eckart.sources.source import Centring

VALUES = np.random.default_rng(0).poisson([1, 2, 4, 8, 16], (3000, 5)) / 4
LABELS = np.array([f"row {i}" for i in range(len(VALUES))], object)
TABLES = ["x.csv", "x.parquet"]
MATRICES = ["x.npy", "fortran.npy", "x.npz", "dense.npz", "x.mtx", "dense.mtx"]


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def in_small_batches(monkeypatch):
    monkeypatch.setattr(files, "BLOCK_VALUES", 2000)
    monkeypatch.setattr(reading, "SMALLEST_BATCH_BYTES", 1)
    monkeypatch.setattr(streams, "BLOCK_BYTES", 8000)
    monkeypatch.setattr(parquet_batches, "BATCH_BYTES", 8000)


def saved(name, values=VALUES):
    matrix = values if name.startswith("dense") else sparse.coo_array(values)
    if name in TABLES:
        columns = tuple(f"c{j}" for j in range(values.shape[1]))
        eckart.write_table(name, eckart.Table(values, columns, LABELS[: len(values)], "name"))
    elif name.endswith(".npy"):
        np.save(name, np.asfortranarray(values) if name == "fortran.npy" else values)
    elif name.endswith(".mtx"):
        scipy.io.mmwrite(name, matrix)
    else:
        (np.savez if name == "dense.npz" else sparse.save_npz)(name, matrix)
    return name


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("name", TABLES + MATRICES)
def test_fit_and_transform(request, tmp_path, name, streamed):
    if streamed:
        request.getfixturevalue("in_small_batches")
    path, exact = tmp_path / saved(name), np.linalg.eigvalsh(np.cov(VALUES.T))[::-1]
    can_stream = not name.endswith((".npz", ".mtx"))
    assert isinstance(files.open_file(path), Batches) == (streamed and can_stream)
    model, estimator = eckart.pca(path, 3), eckart.PCA(3)
    assert_allclose(model.eigenvalues, exact[:3], rtol=1e-10)
    assert_array_equal(eckart.read_table(path).values, VALUES)
    scores, expected = model.transform(path), (VALUES - VALUES.mean(axis=0)) @ model.components.T
    assert_allclose(scores, expected, atol=1e-10)
    assert_allclose(estimator.fit_transform(path), expected, atol=1e-8)
    if name in TABLES:
        assert (scores.columns, scores.label_name) == (("PC1", "PC2", "PC3"), "name")
        assert_array_equal(scores.labels, LABELS)


@pytest.mark.usefixtures("in_small_batches")
@pytest.mark.parametrize("name", [*TABLES, "x.npy"])
def test_an_abandoned_pass_does_not_spoil_the_next(name):
    source = files.open_file(saved(name))
    next(source.blocks())
    assert_array_equal(np.concatenate([block.values.copy() for block in source.blocks()]), VALUES)


@pytest.mark.usefixtures("in_small_batches")
@pytest.mark.parametrize("name", [*TABLES, "x.npy"])
def test_a_wide_file_is_read_whole(name):
    source = files.open_file(saved(name, VALUES.reshape(100, 150)))
    assert isinstance(source, Dense)
    assert_array_equal(source.values, VALUES.reshape(100, 150))


def test_a_matrix_file_is_taken_as_one():
    matrix = np.cov(VALUES.T)
    eckart.write_table("matrix.csv", (matrix + matrix.T) / 2)
    assert_allclose(eckart.pca("matrix.csv").eigenvalues, np.linalg.eigvalsh(matrix)[::-1])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize(("name", "column"), [("x.csv", "c3"), ("x.npy", "V4")])
def test_a_missing_cell_is_named(request, name, column, streamed):
    if streamed:
        request.getfixturevalue("in_small_batches")
    values = VALUES.copy()
    values[2500, 3] = np.nan
    expected = f"^{name}: column '{column}' has a missing value in data row 2501"
    for work in (eckart.pca, eckart.pca(VALUES).transform):
        with pytest.raises(MissingCellError, match=expected) as caught:
            work(saved(name, values))
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)
    assert eckart.pca(name, missing="drop").n_rows == 2999
    filled = eckart.pca(name, missing="fit")
    assert_allclose(filled.eigenvalues, eckart.pca(VALUES).eigenvalues, rtol=1e-2)


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.mtx"])
def test_options_on_a_bare_matrix(name):
    options = ReadOptions(columns="V2:V5", exclude="V3", transpose=True)
    source = files.open_file(saved(name, VALUES.T), None, options)
    assert source.columns == ("V2", "V4", "V5")
    assert_array_equal(source.to_numpy(), VALUES[:, [1, 3, 4]])
    table = eckart.read_table(name, columns="V2:V5", exclude="V3", transpose=True)
    assert (table.columns, table.name) == (source.columns, name)
    assert_array_equal(table.values, VALUES[:, [1, 3, 4]])
    with pytest.raises(ValueError, match=r"label=...\) does not apply"):
        files.open_file(name, None, ReadOptions(label="V1"))


@pytest.mark.usefixtures("in_small_batches")
def test_memory_does_not_grow_with_an_npy_file():
    np.save("x.npy", values := np.tile(VALUES, (100, 1)))
    eckart.pca(saved("fortran.npy"))
    tracemalloc.start()
    eckart.pca("x.npy")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < values.nbytes / 5


@pytest.mark.usefixtures("in_small_batches")
@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_shows_on_a_terminal_only(monkeypatch, is_terminal):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(file_progress, "QUIET_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    eckart.pca(saved("x.csv"))
    shown = screen.getvalue()
    assert ("Reading x.csv" in shown and "100%" in shown) if is_terminal else shown == ""


@pytest.mark.parametrize("name", ["x.h5ad", "x.vcf", "x.bed"])
def test_cells_and_genotypes_show_progress(monkeypatch, tmp_path, name):
    screen, path = io.StringIO(), tmp_path / name
    screen.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(file_progress, "QUIET_SECONDS", -1)
    monkeypatch.setattr("eckart.sources.anndata.HELD_VALUES", 10)
    monkeypatch.setenv("TERM", "xterm")
    if name == "x.h5ad":
        eckart.pca(annotated(path), 2)
    elif name == "x.vcf":
        path.write_bytes(vcf_text(simulated(20, 30)))
        eckart.pca(path, 2)
    else:
        block = eckart.genotypes(write_bed(path, simulated(20, 30)))
        block.product(np.ones((1, 30)), Centring(np.zeros(30), np.zeros(30)))
    assert f"Reading {name}" in screen.getvalue()
