import numpy as np
import pytest
from numpy.testing import assert_allclose

from eckart.numerics import dense_products


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 1), (31, 17), (33, 16), (530, 129), (1111, 301)])
@pytest.mark.parametrize("order", "CF")
def test_ragged_sizes_on_either_route(monkeypatch, compiled, dtype, shape, order):
    monkeypatch.setattr(dense_products, "worth_compiling", lambda values: compiled)
    rng = np.random.default_rng(0)
    rows = np.asarray(rng.standard_normal(shape) + 5, dtype, order=order)
    shift, weights = np.full(shape[1], 5.0), rng.random(shape[0]) if order == "F" else None
    shifted = rows - shift
    weighted = shifted if weights is None else shifted * weights[:, None]
    sums, squares = dense_products.column_sums(rows, shift, weights)
    assert_allclose(sums, weighted.sum(axis=0), atol=1e-11)
    assert_allclose(squares, (weighted * shifted).sum(axis=0), rtol=1e-13)
    for count in 1, 16, 21:
        vectors = rng.standard_normal((count, shape[1])).astype(dtype)
        sums, image = dense_products.scatter_product(rows, shift.astype(dtype), vectors, weights)
        truth, blur = vectors @ shifted.T @ weighted, 100 * np.finfo(dtype).eps
        assert_allclose(image, truth, atol=blur * np.abs(truth).max())
        assert_allclose(sums, weighted.sum(axis=0), atol=blur * shape[0])
