import numpy as np
import pytest
from scipy import sparse

from eckart.numerics import sparse_products
from eckart.numerics.kernels import runtime
from eckart.numerics.sparse_products import column_sums, project, scatter_product, sparse_gram


@pytest.fixture(autouse=True, params=["kernel", "SciPy"])
def route(request, monkeypatch):
    monkeypatch.setattr(runtime, "COMPILED_VALUES", 0 if request.param == "kernel" else np.inf)
    monkeypatch.setattr(sparse_products, "_RUN_ENTRIES", 50_000)


def example(n, p, density, dtype):
    """Rows of very uneven length, with empty ones first and last. float64 has 64-bit indices."""
    rng = np.random.default_rng([n, p])
    kept = rng.random((n, p)) < density * rng.exponential(size=(n, 1))
    kept[:2] = kept[-2:] = False
    dense = (kept * rng.normal(1, 1, (n, p))).astype(dtype)
    matrix = sparse.csr_array(dense)
    if dtype == "f8":
        matrix.indices, matrix.indptr = matrix.indices.astype("i8"), matrix.indptr.astype("i8")
    return matrix, dense.astype(float), rng


def assert_close(found, expected, precision):
    np.testing.assert_allclose(found, expected, rtol=0, atol=precision * abs(expected).max())


SHAPES = pytest.mark.parametrize(
    "shape", [(3, 4, 0.5), (40, 1, 0.5), (31, 500, 0.01), (9001, 61, 0.5), (600, 700, 0.5)]
)
TYPES = pytest.mark.parametrize(("dtype", "weighted"), [("f4", False), ("f8", True)])


@SHAPES
@TYPES
def test_column_sums_and_gram_are_in_float64(shape, dtype, weighted):
    matrix, dense, rng = example(*shape, dtype)
    weights = rng.random(len(dense)) if weighted else np.ones(len(dense))
    given = weights if weighted else None
    sums, squares = column_sums(matrix, given)
    gram = sparse_gram(matrix, given)
    assert sums.dtype == squares.dtype == gram.dtype == np.float64
    assert_close(sums, weights @ dense, 1e-13)
    assert_close(squares, weights @ dense**2, 1e-13)
    assert_close(gram, dense.T * weights @ dense, 1e-13)


@SHAPES
@TYPES
@pytest.mark.parametrize("count", [1, 16, 35])
def test_products_with_vectors(shape, dtype, weighted, count):
    matrix, dense, rng = example(*shape, dtype)
    weights = rng.random(len(dense)) if weighted else np.ones(len(dense))
    vectors, offsets = rng.normal(size=(count, shape[1])).astype(dtype).T, rng.normal(size=count)
    scores = dense @ vectors - offsets
    precision = 3e-6 if dtype == "f4" else 1e-13
    projected = project(matrix, vectors, offsets)
    assert projected.dtype == dtype
    assert_close(projected, scores, precision)
    product = scatter_product(matrix, vectors, offsets, weights if weighted else None)
    assert product.dtype == np.float64
    assert_close(product, dense.T * weights @ scores, precision)


def test_float64_vectors_give_float64_accuracy_on_float32_data():
    matrix, dense, rng = example(900, 61, 0.5, "f4")
    vectors = rng.normal(size=(61, 5))
    assert_close(scatter_product(matrix, vectors, np.zeros(5)), dense.T @ dense @ vectors, 1e-13)


def test_float32_sums_stay_accurate_down_a_long_column():
    column = np.random.default_rng(0).uniform(1, 2, (2_000_000, 1)).astype(np.float32)
    product = scatter_product(sparse.csr_array(column), np.ones((1, 1), np.float32), np.zeros(1))
    assert_close(product, np.square(column, dtype=float).sum(), 1e-6)
