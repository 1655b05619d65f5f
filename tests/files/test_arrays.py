import gzip
import os
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse

import eckart
from eckart.files.formats import format_of
from eckart.files.readers.arrays import npy_file
from eckart.files.stored import Stored

VALUES = np.random.default_rng(0).poisson(1, (23, 5)).astype(float)


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save_all():
    np.save("x.npy", VALUES)
    sparse.save_npz("x.npz", sparse.csr_array(VALUES), compressed=False)
    io.mmwrite("x.mtx", sparse.coo_array(VALUES))
    Path("x.mtx.gz").write_bytes(gzip.compress(Path("x.mtx").read_bytes()))


@pytest.mark.parametrize("transpose", [False, True])
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", ["<f8", ">f4", "f2", "i2", "?"])
def test_blocks_of_any_layout(transpose, order, dtype):
    np.save("x.npy", values := VALUES.astype(dtype, order=order))
    file = npy_file("x.npy", None)
    blocks = [block.copy() for block in (file.transposed() if transpose else file).blocks(4)]
    assert all(block.dtype.isnative and len(block) <= 4 for block in blocks)
    assert_array_equal(np.concatenate(blocks), values.T if transpose else values)


def test_the_content_decides_the_format():
    save_all()
    os.rename("x.npy", "array.csv")
    os.rename("x.mtx", "matrix.txt")
    Path("table.npy").write_bytes(b"a,b\n1,2\n")
    names = ["array.csv", "matrix.txt", "x.npz", "x.mtx.gz", "table.npy"]
    npy, mtx = "a NumPy array", "a Matrix Market file"
    found = [format_of(Stored(name)).name for name in names]
    assert found == [npy, mtx, "an .npz archive", mtx, "a text file"]


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.mtx", "x.mtx.gz"])
@pytest.mark.parametrize("share", [0.02, 0.1, 0.5, 0.9])
def test_a_file_that_is_cut_short(name, share):
    save_all()
    os.truncate(name, max(int(os.path.getsize(name) * share), 16))
    with pytest.raises(ValueError, match=f"^{name} is (cut short|damaged)"):
        eckart.pca(name)


class Trap:
    def __reduce__(self):
        return os.mkdir, ("sprung",)


@pytest.mark.parametrize("name", ["x.npy", "x.npz"])
def test_nothing_is_unpickled(name):
    np.save("x.npy", np.array([[Trap()]]))
    np.savez("x.npz", np.array([[Trap()]]))
    with pytest.raises(ValueError, match=f"^{name}"):
        eckart.pca(name)
    assert not os.path.exists("sprung")


@pytest.mark.parametrize(
    ("array", "expected"),
    [
        (np.zeros((2, 2, 2)), r"shape \(2, 2, 2\)"),
        (np.zeros(3), r"shape \(3,\)"),
        (np.zeros((0, 3)), "is empty"),
        (np.eye(2) * 1j, "complex128, not real numbers"),
        (np.array([["a"]]), "text"),
        (np.zeros(2, "f8,f8"), "records"),
    ],
)
def test_an_array_that_is_no_table(array, expected):
    np.save("x.npy", array)
    with pytest.raises(ValueError, match=f"^x.npy .*{expected}"):
        eckart.pca("x.npy")


def test_an_archive_that_is_no_matrix():
    np.savez("two.npz", a=VALUES, b=VALUES)
    eckart.pca(VALUES).save("model.npz")
    with pytest.raises(ValueError, match=r"holds 2 arrays \('a', 'b'\).*sheet"):
        eckart.pca("two.npz")
    with pytest.raises(ValueError, match="is a saved model"):
        eckart.pca("model.npz")


@pytest.mark.parametrize(
    ("indices", "indptr"), [([0, 99], [0, 1, 2]), ([0, -1], [0, 1, 2]), ([0, 1], [0, 9, 2])]
)
def test_indices_outside_the_matrix(indices, indptr):
    np.savez("x.npz", format="csr", shape=(2, 2), data=[1.0, 2.0], indices=indices, indptr=indptr)
    with pytest.raises(ValueError, match="is damaged"):
        eckart.pca("x.npz")


@pytest.mark.parametrize("sizes", [f"{10**14} 2 1", f"2 2 {10**14}"])
def test_absurd_sizes_are_refused_before_reading(sizes):
    Path("x.mtx").write_bytes(
        f"%%MatrixMarket matrix coordinate real general\n{sizes}\n1 1 1\n".encode()
    )
    with pytest.raises(ValueError, match=r"reading x\.mtx needs about"):
        eckart.pca("x.mtx")
