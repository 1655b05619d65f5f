"""Compiled loops trust a sparse matrix's indices, so without the checks these tests crash."""

import anndata
import dask.array
import h5py
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

import eckart
from eckart.numerics.sparse_products import surveyed
from eckart.sources import anndata as annotated

MATRIX = sparse.random_array((3000, 100), density=0.1, format="csr", rng=0)
FAULTS = [("indices", -1, 3000), ("indices", 0, -(2**30)), ("indptr", 5, 2**30)]


@pytest.mark.parametrize("form", ["csr", "csc", "bsr", "coo"])
@pytest.mark.parametrize(("part", "place", "value"), FAULTS)
def test_indices_outside_the_matrix(form, part, place, value):
    matrix = MATRIX.asformat(form, copy=True)
    part = {"indices": "col", "indptr": "row"}[part] if form == "coo" else part
    getattr(matrix, part)[place] = value
    for work in eckart.pca, eckart.pca(MATRIX, 2).transform, eckart.KernelPCA(2).fit:
        with pytest.raises(ValueError, match="sparse matrix is damaged"):
            work(matrix)


def test_a_damaged_chunk():
    chunk = sparse.csc_matrix(MATRIX)
    chunk.indices[-1] = 2**30
    array = dask.array.from_delayed(dask.delayed(lambda: chunk)(), chunk.shape, meta=chunk)
    for data in array, dask.array.concatenate([array, array], axis=1):
        with pytest.raises(ValueError, match="sparse matrix is damaged"):
            eckart.pca(data, 2)


@pytest.mark.parametrize("held", [10**9, 1000])
@pytest.mark.parametrize("form", ["csr", "csc"])
@pytest.mark.parametrize(("part", "place", "value"), [*FAULTS, ("indices", None, None)])
def test_a_damaged_h5ad_file(tmp_path, monkeypatch, held, form, part, place, value):
    monkeypatch.setattr(annotated, "HELD_VALUES", held)
    anndata.AnnData(MATRIX.asformat(form)).write_h5ad(tmp_path / "x.h5ad")
    with h5py.File(tmp_path / "x.h5ad", "r+") as file:
        if place is None:
            del file["X"][part]
        else:
            file["X"][part][place] = value
    for genes in None, ["1", "99"]:
        with pytest.raises(ValueError, match="is damaged"):
            eckart.pca(eckart.cells(tmp_path / "x.h5ad", genes=genes), 2)


def test_columns_renumbered_in_place():
    matrix = MATRIX.copy()
    assert matrix.has_canonical_format
    matrix.indices[:] = np.random.default_rng(0).integers(0, 100, 100)[matrix.indices]
    before = matrix.indices.copy()
    truth = np.linalg.eigvalsh(np.cov(matrix.toarray().T))[::-1]
    assert_allclose(eckart.pca(matrix, 20).eigenvalues, truth[:20], rtol=1e-8)
    assert np.array_equal(matrix.indices, before)


def test_the_other_byte_order():
    matrix = MATRIX.copy()
    matrix.indices = matrix.indices.astype(matrix.indices.dtype.newbyteorder())
    assert_allclose(eckart.pca(matrix, 2).eigenvalues, eckart.pca(MATRIX, 2).eigenvalues)


def test_a_damaged_mass_matrix_is_refused():
    mass = sparse.eye_array(5, format="csc")
    mass.indices[-1] = 2**30
    with pytest.raises(ValueError, match="damaged"):
        eckart.pod(np.eye(5), 2, mass=mass)


@pytest.mark.parametrize("index", ["i4", "i8"])
def test_any_pair_out_of_order_or_repeated_is_noticed(index):
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((400_000, 9), density=0.12, format="csr", rng=rng)
    matrix.indices, matrix.indptr = matrix.indices.astype(index), matrix.indptr.astype(index)
    assert surveyed(matrix) == (0, 8, True)
    long_rows = np.flatnonzero(np.diff(matrix.indptr) > 1)
    for row in long_rows[0], long_rows[-1], *rng.choice(long_rows, 4):
        entry = matrix.indptr[row + 1] - 1
        kept, matrix.indices[entry] = matrix.indices[entry], matrix.indices[entry - 1]
        assert surveyed(matrix) == (0, 8, False)
        matrix.indices[entry] = kept
