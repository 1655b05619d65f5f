import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import expected, reference_file

import eckart


@pytest.fixture(scope="module")
def pitprops():
    return eckart.from_matrix(pd.read_csv(reference_file("pitprops"), index_col=0), n_rows=180)


def planted(n=80, p=300, seed=0):
    """Three components on ten columns each, under more noise than plain PCA can see through."""
    rng = np.random.default_rng(seed)
    truth = np.zeros((3, p))
    truth[:, :30] = np.kron(np.eye(3), rng.choice([-1, 1], 10)) / 10**0.5
    return rng.standard_normal((n, 3)) * [6, 4.5, 3.5] @ truth + rng.standard_normal((n, p)), truth


def correlated(n=60, p=8, seed=0):
    rng = np.random.default_rng(seed)
    return rng.standard_normal((n, p)) @ rng.standard_normal((p, p))


def test_pitprops_passes_the_published_variance(pitprops):
    model = eckart.sparse_pca(pitprops, 6, nonzeros=[7, 4, 4, 1, 1, 1])
    assert model.nonzeros.tolist() == [7, 4, 4, 1, 1, 1]
    assert model.cumulative[-1] >= 0.758
    factor = np.linalg.cholesky(model.components @ pitprops.covariance @ model.components.T)
    assert_allclose(model.explained, factor.diagonal() ** 2 / 13)


def test_the_first_component_of_pitprops_is_the_best_of_every_size(pitprops):
    for best in expected("pitprops")["best_first_component"]:
        model = eckart.sparse_pca(pitprops, 1, nonzeros=best["cardinality"])
        assert model.eigenvalues[0] == pytest.approx(best["variance"])


@pytest.mark.parametrize("seed", range(5))
def test_counts_match_an_exhaustive_search(seed):
    data = correlated(seed=seed)
    subsets = itertools.combinations(range(8), 3)
    best = max(np.linalg.eigvalsh(np.cov(data[:, subset].T))[-1] for subset in subsets)
    assert eckart.sparse_pca(data, 1, nonzeros=3).eigenvalues[0] == pytest.approx(best)


@pytest.mark.parametrize("sparsity", [{}, {"nonzeros": 10}, {"alpha": 4}])
def test_planted_components_that_plain_pca_blurs(sparsity):
    data, truth = planted()
    model = eckart.sparse_pca(data, 3, **sparsity)
    assert model.components[truth != 0].all()
    # The default's threshold lets through about one noise column in a thousand.
    assert np.count_nonzero(model.components[truth == 0]) <= (0 if sparsity else 2)
    assert np.abs(model.components @ truth.T).diagonal().min() > 0.97
    assert np.abs(eckart.pca(data, 3).components @ truth.T).diagonal().min() < 0.9


@pytest.mark.parametrize("sparsity", [{"nonzeros": 8}, {"alpha": 0}])
def test_without_sparsity_it_is_plain_pca(sparsity):
    data = correlated()
    model, plain = eckart.sparse_pca(data, 4, **sparsity), eckart.pca(data, 4)
    assert_allclose(model.components, plain.components, atol=1e-8)
    assert_allclose(model.eigenvalues, plain.eigenvalues)
    assert_allclose(model.explained, plain.explained)


@pytest.mark.parametrize("sparsity", [{}, {"nonzeros": 3}, {"alpha": 2}])
def test_a_summary_gives_the_same_as_the_rows(sparsity):
    data = correlated()
    direct = eckart.sparse_pca(data, 3, **sparsity)
    for summary in (eckart.moments(data), eckart.from_matrix(np.cov(data.T), 60)):
        model = eckart.sparse_pca(summary, 3, **sparsity)
        assert_allclose(model.components, direct.components, atol=1e-4)


def test_the_way_back_is_the_projection_on_the_components():
    data = correlated() + 5
    model = eckart.sparse_pca(data, 3, nonzeros=5)
    centred, axes = data - data.mean(axis=0), model.components
    assert_allclose(model.transform(data), centred @ axes.T, atol=1e-12)
    residual = centred - centred @ np.linalg.pinv(axes) @ axes
    assert_allclose(data - model.inverse_transform(model.transform(data)), residual, atol=1e-10)
    assert_allclose(model.reconstruction_error(data), np.square(residual).sum(axis=1))
    assert_array_equal(model.truncate(2).components, axes[:2])


def test_copies_of_a_column_are_not_counted_twice():
    column = np.random.default_rng(0).standard_normal((30, 1))
    model = eckart.sparse_pca(np.hstack([column, column, 0 * column]), 3, nonzeros=1)
    assert_allclose(model.explained, [0.5, 0, 0], atol=1e-12)
    assert_allclose(np.linalg.norm(model.components, axis=1), 1)


def test_a_penalty_that_leaves_nothing_says_so(caplog):
    model = eckart.sparse_pca(correlated(), 2, alpha=1e6)
    assert not model.components.any()
    assert not model.explained.any()
    assert "leaves 2 of the components empty" in caplog.text


def test_k_may_be_a_share_a_rule_or_implied_by_the_counts():
    data = correlated()
    for k in (0.85, "kaiser", None):
        assert len(eckart.sparse_pca(data, k).names) == len(eckart.pca(data, k).names)
    assert eckart.sparse_pca(data, nonzeros=[3, 2]).nonzeros.tolist() == [3, 2]


def test_an_unfinished_descent_says_so(monkeypatch):
    monkeypatch.setattr("eckart.variants.sparse.fit.MOST_SWEEPS", 2)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        model = eckart.sparse_pca(correlated(), 3, alpha=1)
    assert "did not converge" in str(model)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"nonzeros": 0}, "from 1 to the 8 columns"),
        ({"nonzeros": 9}, "from 1 to the 8 columns"),
        ({"nonzeros": 2.5}, "whole number"),
        ({"nonzeros": [2, 2]}, "2 counts for 3 components"),
        ({"alpha": -1}, "alpha cannot be"),
        ({"alpha": 1, "nonzeros": 2}, "only one"),
        ({"k": 9}, "at most 8"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(ValueError, match=message):
        eckart.sparse_pca(correlated(), **{"k": 3} | arguments)


@pytest.mark.parametrize("scale", [False, True])
def test_the_correlations_are_those_of_the_columns_with_the_scores(scale):
    rng = np.random.default_rng(4)
    data = rng.standard_normal((90, 6)) @ rng.standard_normal((6, 6))
    model = eckart.sparse_pca(data, 3, nonzeros=2, scale=scale)
    truth = np.corrcoef(data.T, model.transform(data).T)[:6, 6:]
    assert_allclose(model.correlations, truth)
    assert_allclose(model.truncate(2).correlations, truth[:, :2])
