import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris

import eckart


def planted(n=150, p=80, rank=4, corrupt=0.1, size=20, seed=0):
    rng = np.random.default_rng(seed)
    low_rank = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    errors = size * rng.uniform(0.2, 1, (n, p)) * rng.choice([-1, 1], (n, p))
    return low_rank, errors * (rng.random((n, p)) < corrupt)


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


@pytest.mark.parametrize("size", [0.01, 20, 1e12])
@pytest.mark.parametrize("shape", [(150, 80), (60, 400), (600, 60)])
def test_corrupt_cells_of_any_size_are_repaired_exactly(shape, size):
    low_rank, sparse = planted(*shape, size=size)
    model = eckart.low_rank_plus_sparse(low_rank + sparse)
    assert error(model.low_rank, low_rank) < 1e-6
    assert_array_equal(model.sparse != 0, sparse != 0)
    assert_allclose(model.sparse, sparse, atol=1e-4)
    assert model.rank == np.linalg.matrix_rank(model.low_rank) == 4
    assert not model.noise.any()


def test_plain_pca_misses_what_it_finds():
    low_rank, sparse = planted()
    plain = eckart.pca(low_rank + sparse, 4)
    assert error(plain.inverse_transform(plain.transform(low_rank + sparse)), low_rank) > 0.5


@pytest.mark.parametrize("case", [(100, 100, 15, 0.15), (100, 100, 5, 0.3), (50, 20, 2, 0.05)])
def test_refitting_recovers_what_the_convex_problem_cannot(case):
    low_rank, sparse = planted(*case)
    assert error(eckart.low_rank_plus_sparse(low_rank + sparse, noise=0).low_rank, low_rank) > 1e-3
    assert error(eckart.low_rank_plus_sparse(low_rank + sparse).low_rank, low_rank) < 1e-6


@pytest.mark.parametrize(("unit", "offset"), [(1e-8, 0), (1e8, 0), (1, 1e8), (1e200, 0)])
def test_an_exact_split_in_any_unit(unit, offset):
    low_rank, sparse = planted()
    model = eckart.low_rank_plus_sparse((low_rank + sparse) * unit + offset)
    assert error((model.low_rank - offset) / unit, low_rank) < 1e-6
    assert_array_equal(model.sparse != 0, sparse != 0)


def test_float32_rounding_is_not_corruption():
    low_rank, sparse = planted()
    model = eckart.low_rank_plus_sparse((low_rank + sparse + 50).astype(np.float32))
    assert model.low_rank.dtype == np.float32
    assert error(model.low_rank - 50, low_rank) < 1e-4
    assert_array_equal(model.sparse != 0, sparse != 0)


@pytest.mark.parametrize("noise", [1e-4, 0.05, 0.5])
@pytest.mark.parametrize("given", [False, True])
def test_noise_is_told_from_corruption(noise, given):
    low_rank, sparse = planted()
    noisy = low_rank + noise * np.random.default_rng(1).standard_normal(low_rank.shape)
    model = eckart.low_rank_plus_sparse(noisy + sparse, noise=noise if given else None)
    oracle = eckart.pca(noisy, 4)
    best = error(oracle.inverse_transform(oracle.transform(noisy)), low_rank)
    assert model.rank == 4
    assert np.median(model.noise) == pytest.approx(noise, rel=0.05)
    assert error(model.low_rank, low_rank) < 1.15 * best
    assert np.mean((model.sparse != 0) != (sparse != 0)) < 0.001


@pytest.mark.parametrize("units", [1, np.logspace(2, -1, 40)])
def test_columns_with_unequal_noise(units):
    low_rank, sparse = planted(500, 40, 3, corrupt=0.05, size=50)
    levels = np.logspace(-2, 0, 40)
    noise = levels * np.random.default_rng(1).standard_normal(low_rank.shape)
    model = eckart.low_rank_plus_sparse((low_rank + sparse + noise) * units)
    assert model.rank == 3
    assert np.mean((model.sparse != 0) != (sparse != 0)) < 0.005
    assert error(model.low_rank / units, low_rank) < 0.5 * error(low_rank + noise, low_rank)


def test_missing_cells_are_filled():
    low_rank, sparse = planted(corrupt=0.05)
    absent = np.random.default_rng(1).random(low_rank.shape) < 0.3
    data = np.where(absent, np.nan, low_rank + sparse)
    model = eckart.low_rank_plus_sparse(data)
    assert error(model.low_rank, low_rank) < 1e-6
    assert_array_equal(model.sparse != 0, (sparse != 0) & ~absent)
    assert_allclose(model.fill(data)[absent], low_rank[absent], atol=1e-5)
    data[:, 3] = np.nan
    with pytest.raises(ValueError, match="column 3 has no observed value"):
        eckart.low_rank_plus_sparse(data)


@pytest.mark.parametrize("size", [20, 1e12])
def test_new_rows_are_repaired(size):
    low_rank, sparse = planted(250, size=size)
    data = pd.DataFrame(low_rank + sparse + 3).add_prefix("x")
    data.iloc[150::2, 5:20], sparse[150::2, 5:20] = np.nan, 0
    parts = eckart.low_rank_plus_sparse(data[:150]).split(data.iloc[150:, ::-1])
    assert list(parts.low_rank.index) == list(range(150, 250))
    assert error(parts.low_rank - 3, low_rank[150:]) < 1e-6
    assert_array_equal(parts.sparse != 0, sparse[150:] != 0)


def test_without_corruption_it_is_plain_pca():
    low_rank = planted()[0] + 5
    full_rank = np.random.default_rng(0).standard_normal((40, 6))
    for data, k, penalty in ((low_rank, 4, None), (full_rank, 6, 10)):
        model, plain = eckart.low_rank_plus_sparse(data, penalty=penalty), eckart.pca(data, k)
        assert not model.sparse.any()
        for name in ("components", "eigenvalues", "explained", "mean", "std"):
            assert_allclose(getattr(model, name), getattr(plain, name), atol=1e-5)


def test_the_convex_parts_add_up_to_any_matrix():
    data = np.random.default_rng(0).standard_normal((40, 30))
    model = eckart.low_rank_plus_sparse(data, noise=0)
    assert_allclose(model.low_rank + model.sparse, data, atol=1e-5)


def test_a_still_background_with_something_moving_across():
    frames = np.tile(np.random.default_rng(0).integers(50, 200, 300), (40, 1)).astype(np.uint8)
    background = frames.copy()
    for i in range(40):
        frames[i, 7 * i : 7 * i + 20] = 255
    assert_allclose(eckart.low_rank_plus_sparse(frames).low_rank, background, atol=1e-3)


def test_an_unfinished_split_says_so(monkeypatch):
    monkeypatch.setattr("eckart.variants.pursuit.splitting.MOST_STEPS", 3)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        model = eckart.low_rank_plus_sparse(sum(planted()), noise=0)
    assert "did not converge" in str(model)


@pytest.mark.parametrize("arguments", [{"penalty": 0}, {"penalty": -1}, {"noise": np.nan}])
def test_bad_arguments(arguments):
    with pytest.raises(ValueError, match="cannot be"):
        eckart.low_rank_plus_sparse(np.eye(5), **arguments)


@pytest.mark.parametrize("scale", [False, True])
def test_a_few_strongly_correlated_columns_are_not_all_noise(scale):
    data = load_iris().data
    model = eckart.low_rank_plus_sparse(data, scale=scale)
    assert np.square(data - model.low_rank).sum() < 0.1 * 150 * data.var(axis=0).sum()
    assert not model.remarks


@pytest.mark.parametrize("shape", [(40, 3), (60, 4), (200, 2)])
def test_one_factor_among_few_columns(shape):
    rng = np.random.default_rng(0)
    low_rank = rng.uniform(-2, 2, (shape[0], 1)) * np.linspace(1, 1.5, shape[1])
    model = eckart.low_rank_plus_sparse(low_rank + 0.3 * rng.standard_normal(shape))
    assert model.rank == 1
    assert error(model.low_rank, low_rank) < 0.25


@pytest.mark.parametrize("shape", [(100, 3), (50, 6), (20, 60)])
def test_pure_noise_has_rank_0_and_a_remark(shape):
    model = eckart.low_rank_plus_sparse(np.random.default_rng(0).standard_normal(shape))
    assert model.rank == 0
    assert [remark.code for remark in model.remarks] == ["mostly-noise"]


@pytest.mark.parametrize("seed", range(3))
def test_short_rows_are_repaired_as_well_in_the_fit_as_when_they_are_new(seed):
    rng = np.random.default_rng(seed)
    clean = rng.normal(size=(600, 2)) @ rng.normal(size=(2, 12))
    noise, is_corrupt = 0.05 * rng.normal(size=clean.shape), rng.random(clean.shape) < 0.06
    errors = is_corrupt * rng.choice([-1, 1], clean.shape) * rng.uniform(3, 20, clean.shape)
    model = eckart.low_rank_plus_sparse(clean + noise + errors)
    again, mendable = model.split(clean + noise + errors).low_rank, is_corrupt.mean(axis=1) <= 0.25
    assert_allclose(model.low_rank[mendable], clean[mendable], atol=0.5)
    assert_allclose(again[mendable], model.low_rank[mendable], atol=0.1)
