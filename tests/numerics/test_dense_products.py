import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from eckart.numerics import dense_products


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(1, 1), (31, 17), (33, 16), (530, 129), (1111, 301)])
@pytest.mark.parametrize("order", "CF")
def test_ragged_sizes_on_either_route(monkeypatch, compiled, dtype, shape, order):
    monkeypatch.setattr(dense_products, "wants_kernels", lambda *_: compiled)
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


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("shift_is_column", [False, True])
@pytest.mark.parametrize("shape", [(1, 1), (31, 17), (530, 129), (131, 1111)])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "F")])
def test_a_shift_for_each_column_or_for_each_row(
    monkeypatch, compiled, shift_is_column, shape, dtype, order
):
    monkeypatch.setattr(dense_products, "wants_kernels", lambda *_: compiled)
    rng = np.random.default_rng(1)
    shift = rng.integers(-999, 999, (shape[0], 1) if shift_is_column else shape[1]).astype(dtype)
    rows = np.asarray(rng.standard_normal(shape) + shift, dtype, order=order)
    shifted, blur = rows.astype(float) - shift, 100 * np.finfo(dtype).eps
    for count in 1, 16, 21, 70:
        vectors, offsets = rng.standard_normal((count, shape[1])).astype(dtype), rng.random(count)
        scores, truth = dense_products.project(rows, shift, vectors.T, offsets), shifted @ vectors.T
        assert scores.dtype == dtype
        assert_allclose(scores, truth - offsets, atol=blur * (1 + np.abs(truth).max()))
        image = dense_products.scatter_product(rows, shift, vectors, None)[1]
        assert_allclose(image, truth.T @ shifted, atol=blur * np.abs(truth.T @ shifted).max())


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize(("stored", "dtype"), [("f8", "f8"), ("f8", "f4"), ("u1", "f4")])
@pytest.mark.parametrize("shape", [(1, 1), (5, 17), (65, 1001), (401, 389)])
def test_combinations_of_long_rows(monkeypatch, compiled, stored, dtype, shape):
    monkeypatch.setattr(dense_products, "wants_kernels", lambda *_: compiled)
    rng = np.random.default_rng(2)
    rows = rng.uniform(100, 200, shape).astype(stored)
    shift = rng.integers(140, 160, shape[1]).astype(float)
    for count in 1, 8, 9, 30:
        mixing = rng.standard_normal((count, shape[0])).astype(dtype)
        found = dense_products.project(rows.T, shift[:, None], mixing.T, np.zeros(count), "F").T
        truth = mixing @ (rows - shift)
        assert found.dtype == dtype
        assert_allclose(found, truth, atol=30 * np.finfo(dtype).eps * np.abs(truth).max())


def test_a_long_sum_of_equal_terms_does_not_drift_in_float32():
    rows, matrix = np.full((8, 200_000), 0.1, np.float32), np.ones((200_000, 1), np.float32)
    scores = dense_products.project(rows, np.zeros(200_000, np.float32), matrix, np.zeros(1))
    assert_allclose(scores, 20_000, rtol=2e-5)


def test_numpy_never_copies_the_rows_whole(monkeypatch):
    monkeypatch.setattr(dense_products, "wants_kernels", lambda *_: False)
    rows, shift = np.broadcast_to(np.arange(100.0), (100_000, 100)), np.ones(100)
    tracemalloc.start()
    sums, _ = dense_products.column_sums(rows, shift, None)
    _, image = dense_products.scatter_product(rows, shift, np.eye(2, 100), None)
    scores = dense_products.project(rows, shift, np.eye(100, 2), np.zeros(2))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < rows.nbytes / 4
    assert_allclose([sums, -image[0]], [100_000 * (rows[0] - 1)] * 2)
    assert (scores == [-1, 0]).all()
