import gzip

import h5py
import numpy as np
import pytest
import zarr
from cell_files import BARCODES, COUNTS, IDS, NAMES, SYMBOLS, annotated, tenx_folder, tenx_hdf5
from reference import reference_file
from scipy import sparse
from scipy.io import mmread

import eckart
from eckart.files.cells import tenx
from eckart.sources import anndata
from eckart.sources.batches import Batches
from eckart.sources.sparse import Sparse

FORMS = {
    "folder": (tenx_folder, 10),
    "old folder": (lambda path: tenx_folder(path, old=True, packed=False), 12),
    "prefix, any order": (lambda path: tenx_folder(path, prefix="GSM1_", shuffled=True), 10),
    "its matrix": (lambda path: tenx_folder(path, prefix="a.") / "a.matrix.mtx.gz", 10),
    "hdf5": (tenx_hdf5, 10),
    "old hdf5": (lambda path: tenx_hdf5(path, genomes=["hg19"]), 12),
    "zarr": (lambda path: annotated(path.with_suffix(".zarr")), 12),
    "csc zarr": (lambda path: annotated(path.with_suffix(".zarr"), kind=sparse.csc_matrix), 12),
}


@pytest.fixture(params=["held", "streamed"])
def reading(request, monkeypatch):
    if request.param == "streamed":
        monkeypatch.setattr(anndata, "HELD_VALUES", 100)
        monkeypatch.setattr(anndata, "BLOCK_VALUES", 160)
        monkeypatch.setattr(tenx, "TEXT_BYTES", 700)
    return request.param


def assert_fits(data, rows):
    model = eckart.pca(data, 3)
    np.testing.assert_allclose(model.eigenvalues, np.linalg.eigvalsh(np.cov(rows.T))[:-4:-1])
    scores = model.transform(data)
    np.testing.assert_allclose(scores, (rows - rows.mean(axis=0)) @ model.components.T, atol=1e-10)
    return model, scores


@pytest.mark.parametrize("form", FORMS)
def test_each_form(form, reading, tmp_path):
    write, n_genes = FORMS[form]
    path = write(tmp_path / "run")
    source = eckart.cells(path)
    assert isinstance(source, Batches) == (reading == "streamed")
    assert set(source.reduce(lambda block: [type(block)])) == {Sparse}
    model, scores = assert_fits(path, COUNTS[:, :n_genes])
    assert (model.columns, list(scores.index)) == (NAMES[:n_genes], BARCODES)
    np.testing.assert_array_equal(eckart.read_table(path).values, COUNTS[:, :n_genes])


def test_a_real_run_in_both_forms():
    folder = reference_file("tenx", "filtered_feature_bc_matrix")
    counts = mmread(folder / "matrix.mtx.gz", spmatrix=False).T.toarray()
    (first, a), (second, b) = (assert_fits(p, counts) for p in (folder, folder.with_suffix(".h5")))
    assert (first.columns, list(a.index)) == (second.columns, list(b.index))
    assert (first.columns[0], a.index[0]) == ("CH507-9B2.2", "AAACCCAAGGAGAGTA-1")
    np.testing.assert_array_equal(a, b)


def test_feature_types_and_ids(tmp_path, caplog):
    path = tenx_hdf5(tmp_path / "run.h5")
    by_id = eckart.pca(eckart.cells(path, ids=True), 2)
    assert by_id.columns == tuple(IDS[:10])
    assert "left out 2 features of the type 'Antibody Capture'" in caplog.text
    np.testing.assert_allclose(by_id.transform(path), eckart.pca(path, 2).transform(path))
    proteins = eckart.pca(eckart.cells(path, genes="Antibody Capture"))
    assert (proteins.columns, proteins.transform(path).shape) == (("CD3", "B-1"), (60, 2))


def test_one_of_several_genomes(tmp_path):
    path = tenx_hdf5(tmp_path / "run.h5", genomes=["hg19", "mm10"])
    with pytest.raises(ValueError, match="genomes 'hg19', 'mm10'"):
        eckart.pca(path)
    model = eckart.pca(eckart.cells(path, genes="mm10"), 2)
    assert (model.columns[0], model.transform(path).shape) == ("mm10_A", (60, 2))


def test_a_transposed_matrix_is_a_bare_one(tmp_path):
    table = eckart.read_table(tenx_folder(tmp_path) / "matrix.mtx.gz", transpose=True)
    assert (table.columns[0], table.values.tolist()) == ("V1", COUNTS.tolist())


def test_several_files_are_matched_by_gene(reading, tmp_path, caplog):
    others = [f"c{i}" for i in range(60)]
    first = annotated(tmp_path / "a.h5ad", age=np.arange(60))
    second = annotated(tmp_path / "b.zarr", 2 * COUNTS[:, :1:-1], NAMES[:1:-1], others, np.array)
    rows = np.vstack([COUNTS, 2 * COUNTS])[:, 2:]
    for data in [first, second], eckart.cells((first, second)), tmp_path / "*":
        model, scores = assert_fits(data, rows)
        assert (model.columns, list(scores.index)) == (NAMES[2:], BARCODES + others)
    assert "a.h5ad: left out 2 genes that not all the files have: 'A', 'B'" in caplog.text
    obs = eckart.read_table([first, second]).others
    assert list(obs["file"][59:61]) == ["a.h5ad", "b.zarr"]
    np.testing.assert_array_equal(obs["age"][59:61], [59, np.nan])
    with pytest.raises(ValueError, match="lacks the column 'A'"):
        eckart.pca(first, 2).transform([first, second])
    with pytest.raises(ValueError, match="given twice"):
        eckart.pca([first, first])
    with pytest.raises(ValueError, match="no gene in common"):
        eckart.pca([first, annotated(tmp_path / "c.h5ad", genes=IDS)])


def test_runs_are_matched_by_id_and_their_barcodes_told_apart(tmp_path):
    order = [2, 1, 0, *range(3, 12)]
    for name in "s2", "s10":
        (tmp_path / name / "outs").mkdir(parents=True)
    tenx_hdf5(tmp_path / "s2/outs/m.h5")
    ids, symbols = np.array(IDS)[order], np.array(SYMBOLS)[order]
    tenx_hdf5(tmp_path / "s10/outs/m.h5", COUNTS[:, order], ids=ids, symbols=symbols)
    scores = assert_fits(tmp_path / "*/outs/m.h5", np.vstack([COUNTS, COUNTS])[:, :10])[1]
    assert list(scores.index[::60]) == ["AC000-1-s2", "AC000-1-s10"]


def test_a_folder_of_several_prefixes(tmp_path):
    tenx_folder(tenx_folder(tmp_path, prefix="GSM1_"), 3 * COUNTS, prefix="GSM2_")
    assert_fits(tmp_path, np.vstack([COUNTS, 3 * COUNTS])[:, :10])
    assert list(eckart.cells(tmp_path).others["file"][::60]) == ["GSM1", "GSM2"]
    assert_fits(tmp_path / "GSM2_*", 3 * COUNTS[:, :10])


def test_a_bare_zarr_array(tmp_path):
    zarr.save_array(tmp_path / "x.zarr", COUNTS)
    assert assert_fits(tmp_path / "x.zarr", COUNTS)[0].columns is None


@pytest.mark.parametrize(
    ("name", "change", "message"),
    [
        ("barcodes.tsv", lambda text: b"barcode\n" + text, "more lines where the matrix needs 60"),
        ("features.tsv", lambda text: text.partition(b"\n")[2], "11 lines"),
        ("matrix.mtx", lambda text: text.rsplit(b"\n", 3)[0], r"\d+ of \d+ entries"),
        ("matrix.mtx", lambda text: text + b"13 1 1\n", "damaged"),
        ("matrix.mtx", lambda text: text.replace(b"12 60", b"12 2000000000", 1), "60 lines"),
        ("barcodes.tsv", lambda text: gzip.compress(b"A" * 10**7), "not lines of text"),
    ],
)
def test_a_damaged_folder(name, change, message, tmp_path, monkeypatch):
    monkeypatch.setattr(tenx, "TEXT_BYTES", 2**20)
    path = tenx_folder(tmp_path, packed=False) / name
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(ValueError, match=message):
        eckart.pca(tmp_path)


@pytest.mark.parametrize(
    ("key", "stored", "message"),
    [
        ("indices", {"data": np.full(999, 2**32)}, "outside the matrix"),
        ("indptr", {"data": np.arange(61)[::-1]}, "never decrease"),
        ("indptr", {"data": np.arange(61) * 10**9}, "does not match"),
        ("shape", {"data": [12, 10**12]}, "does not match"),
        ("data", {"shape": (10**12,), "dtype": "i4", "chunks": (99,)}, "claims more"),
        ("barcodes", {"shape": (60,), "dtype": "S9", "external": "notes.txt"}, "external"),
    ],
)
def test_a_damaged_hdf5_file(key, stored, message, tmp_path):
    with h5py.File(path := tenx_hdf5(tmp_path / "run.h5"), "r+") as file:
        del file["matrix"][key]
        file["matrix"].create_dataset(key, **stored)
    with pytest.raises(ValueError, match=f"run.h5 is damaged.*{message}"):
        eckart.pca(path)


def test_a_zarr_store_that_lost_a_chunk(tmp_path):
    path = annotated(tmp_path / "a.zarr")
    next(chunk for chunk in (path / "X/data").rglob("0") if chunk.is_file()).unlink()
    with pytest.raises(ValueError, match="chunks are missing"):
        eckart.pca(path)


def test_text_whose_type_is_damaged_is_refused_before_hdf5_can_crash_on_it(tmp_path):
    whole = annotated(tmp_path / "a.h5ad", arm=["x", "y"] * 30).read_bytes()
    # The type of a text attribute: version 1 and class 9, then 1 for text, where 0 is for lists.
    text_type = b"encoding-type\0\0\0\x19\x01"
    assert text_type in whole
    (tmp_path / "b.h5ad").write_bytes(whole.replace(text_type, text_type[:-1] + b"\x59"))
    with pytest.raises(ValueError, match=r"b\.h5ad is damaged.*neither numbers nor text"):
        eckart.read_table(tmp_path / "b.h5ad")


def test_a_file_from_an_early_anndata_is_told_how_to_be_converted(tmp_path):
    with h5py.File(tmp_path / "old.h5ad", "w") as file:
        file["X"] = np.eye(2)
        file["obs"] = file["var"] = np.array([(b"a",), (b"b",)], [("index", "S1")])
    with pytest.raises(ValueError, match=r"before 0\.7: open it with anndata\.read_h5ad"):
        eckart.pca(tmp_path / "old.h5ad")
