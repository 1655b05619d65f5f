import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from truth import assert_fits, exact

import eckart


def counts(n, p, density=0.05, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.random((n, p)) < density * rng.exponential(size=p)) * rng.integers(1, 9, (n, p))


@pytest.mark.parametrize("shape", [(400, 30), (40, 300), (900, 800)])
@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False}])
def test_a_full_column_far_from_zero_costs_no_accuracy(shape, options):
    data = counts(*shape).astype(float)
    data[:, 2] = (1e12 if options.get("center", True) else 1e3) + np.arange(shape[0]) % 11
    data[:, 5], data[:, 7] = 0, 0.1
    model = eckart.pca(sparse.csr_array(data), 4, **options)
    assert_fits(model, data)
    assert_allclose(model.transform(sparse.csc_array(data)), model.transform(data), atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False}])
def test_weighted_wide_data_is_solved_among_its_rows(options):
    data, weights = counts(1300, 4200).astype(float), np.arange(1300) % 2 + 1
    data[:650, :300] *= 3
    data[:, 9] += 40
    model = eckart.pca(sparse.csr_array(data), 2, weights=weights, **options)
    assert model.solver.startswith("dual block Lanczos")
    dense = eckart.pca(data, 2, weights=weights, **options)
    assert_allclose(model.eigenvalues, dense.eigenvalues, rtol=2e-8)
    assert_allclose(model.components, dense.components, atol=1e-4)


def test_shifting_a_float32_column_rounds_nothing():
    data = (counts(300, 6) / 7).astype("f4")
    data[:, 1] = np.random.default_rng(0).uniform(0.3, 1.7, 300)
    model = eckart.pca(sparse.csr_array(data), 3)
    assert_allclose(model.eigenvalues, exact(data).eigenvalues[:3], rtol=1e-12)


def test_repeated_entries_add_up_without_wrapping_or_touching_the_input():
    columns = np.random.default_rng(0).integers(6, size=400)
    matrix = sparse.csr_matrix((np.full(400, 200, "u1"), columns, np.arange(0, 401, 8)), (50, 6))
    dense = np.array([200.0 * np.bincount(row, minlength=6) for row in columns.reshape(50, 8)])
    assert_fits(eckart.pca(matrix), dense)
    assert_array_equal(matrix.indices, columns)


@pytest.mark.parametrize("unit", [1e-180, 1e180])
@pytest.mark.parametrize("shape", [(200, 20), (20, 200)])
def test_extreme_magnitudes(unit, shape):
    data = counts(*shape, 0.2)
    model = eckart.pca(sparse.csr_array(data * unit), 3)
    assert_allclose((model.deviations / unit) ** 2, exact(data).eigenvalues[:3])


def test_it_is_never_made_dense():
    rng = np.random.default_rng(0)
    matrix = sparse.random_array((20_000, 20_000), density=1e-3, format="csr", rng=rng)
    matrix = matrix @ sparse.diags_array(1 / np.arange(1.0, 20_001))
    eckart.pca(matrix[:3000], 5, scale=False)  # compiles
    tracemalloc.start()
    try:
        eckart.pca(matrix, 5).transform(matrix)
        assert tracemalloc.get_traced_memory()[1] < 20_000**2 * 8 / 30
    finally:
        tracemalloc.stop()


def one_hot(n, p, kind):
    rng = np.random.default_rng(0)
    codes = np.arange(n) % p if kind == "balanced" else np.minimum(rng.zipf(1.3, n), p) - 1
    codes[:p] = np.arange(p)
    matrix = sparse.csr_array((np.ones(n), (np.arange(n), codes)), (n, p))
    if kind == "priced":
        return sparse.hstack([matrix, rng.lognormal(10, 1, (n, 1))], "csr")
    return matrix


@pytest.mark.parametrize("batches", [False, True])
@pytest.mark.parametrize("k", [3, None])
@pytest.mark.parametrize("kind", ["balanced", "skewed", "priced"])
def test_a_fit_never_makes_the_whole_matrix_dense(kind, k, batches, monkeypatch):
    n, p = 24_000, 120
    matrix, cells, toarray = one_hot(n, p, kind), [], sparse.csr_array.toarray
    truth = exact(matrix).eigenvalues
    monkeypatch.setattr(
        sparse.csr_array, "toarray", lambda self: cells.append(np.prod(self.shape)) or toarray(self)
    )
    model = eckart.pca([matrix[: n // 2], matrix[n // 2 :]] if batches else matrix, k)
    assert sum(cells) < n * p / 10
    wanted = truth[: min(model.k, len(truth) - 1)]
    np.testing.assert_allclose(model.eigenvalues[: len(wanted)], wanted, rtol=1e-8)
    assert model.error.max() <= 1e-8
    if k is None:
        assert model.eigenvalues[-1] == 0
    else:
        assert model.unexplained == pytest.approx(truth[k:].sum() / truth.sum(), rel=1e-6, abs=0)


@pytest.mark.parametrize("level", [0, 15, 1e3, 1e6])
def test_scores_of_many_rows_keep_their_digits_beside_a_full_column(level):
    rng = np.random.default_rng(0)
    rows = rng.random((2000, 12)) * (rng.random((2000, 12)) < 0.3)
    rows[:, 4] = level + rng.standard_normal(2000)
    rows = rows.astype(np.float32)
    model = eckart.pca(rows, 3)
    truth = (rows - model.mean) @ model.components.T
    assert abs(model.transform(sparse.csr_array(rows)) - truth).max() < 1e-5
