"""Published numbers, R's answers, and the identities that define PCA."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file
from scipy import stats

import eckart

TEN_POINTS = np.column_stack(
    [
        [2.5, 0.5, 2.2, 1.9, 3.1, 2.3, 2, 1, 1.5, 1.1],
        [2.4, 0.7, 2.9, 2.2, 3.0, 2.7, 1.6, 1.1, 1.6, 0.9],
    ]
)
PUPILS = [
    [1, 0.4844, 0.3224, 0.7034],
    [0.4844, 1, 0.8872, 0.5976],
    [0.3224, 0.8872, 1, 0.3125],
    [0.7034, 0.5976, 0.3125, 1],
]


def test_ten_points():
    covariance = [[0.616555556, 0.615444444], [0.615444444, 0.716555556]]
    assert_allclose(eckart.moments(TEN_POINTS).covariance, covariance, atol=1e-9)
    model = eckart.pca(TEN_POINTS)
    assert_allclose(model.eigenvalues, [1.28402771, 0.0490833989], rtol=1e-8)
    assert_allclose(model.components[0], [0.677873399, 0.735178656], atol=1e-9)
    assert_allclose(model.transform(TEN_POINTS)[:2, 0], [0.827970186, -1.77758033], atol=1e-8)


def test_a_given_covariance_matrix():
    model = eckart.pca(eckart.from_matrix([[1, -2, 0], [-2, 5, 0], [0, 0, 2]]))
    assert_allclose(model.eigenvalues, [3 + 8**0.5, 2, 3 - 8**0.5], rtol=1e-13)
    assert_allclose(model.components, [[-0.383, 0.924, 0], [0, 0, 1], [0.924, 0.383, 0]], atol=5e-4)
    assert model.cumulative[1] == pytest.approx(0.9786, abs=5e-5)
    assert model.n_rows is None


def test_pupils():
    summary = eckart.from_matrix(PUPILS, n_rows=58)
    assert_allclose(eckart.pca(summary).eigenvalues, [2.6682, 0.9647, 0.3125, 0.0546], atol=1e-4)
    model = eckart.pca(summary, 0.85)
    second = [-0.5333, 0.3405, 0.6040, -0.4846]
    assert_allclose(model.components, [[0.4621, 0.5642, 0.4806, 0.4870], second], atol=1e-4)
    assert_allclose(model.cumulative, [0.667, 0.908], atol=5e-4)


@pytest.mark.parametrize(("key", "scale"), [("covariance_pca", False), ("correlation_pca", True)])
def test_usarrests_as_r_has_it(key, scale):
    frame = pd.read_csv(reference_file("usarrests"), index_col=0)
    answer, model = expected("usarrests")[key], eckart.pca(frame, scale=scale)
    signs = np.sign(np.sum(model.components.T * answer["rotation"], axis=0))
    assert_allclose(model.eigenvalues, answer["eigenvalues"], rtol=1e-9)
    assert_allclose(model.mean, answer["center"], rtol=1e-9)
    assert_allclose(model.components.T * signs, answer["rotation"], atol=1e-9)
    assert_allclose(model.transform(frame) * signs, answer["scores"], rtol=1e-8, atol=1e-8)
    if scale:
        assert_allclose(model.scale, answer["scale"], rtol=1e-9)


@pytest.fixture(params=range(6))
def cloud(request):
    rng = np.random.default_rng(request.param)
    n, p = rng.integers(20, 80), rng.integers(3, 9)
    return rng.standard_normal((n, p)) @ rng.standard_normal((p, p)) + 10 * rng.random(p), rng


def test_the_first_component_has_the_most_variance(cloud):
    data, rng = cloud
    model, summary = eckart.pca(data), eckart.moments(data)
    directions = rng.standard_normal((200, data.shape[1]))
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    variances = summary.variance_along(directions)
    assert_allclose(variances, (data @ directions.T).var(axis=0, ddof=1))
    assert variances.max() < model.eigenvalues[0]
    assert summary.variance_along(3 * model.components[0]) == pytest.approx(model.eigenvalues[0])


def test_scores_are_uncorrelated_with_the_eigenvalues_as_variances(cloud):
    model = eckart.pca(cloud[0])
    assert_allclose(np.cov(model.transform(cloud[0]).T), np.diag(model.eigenvalues), atol=1e-11)


@pytest.mark.parametrize("ddof", [0, 1])
def test_no_subspace_reconstructs_better(cloud, ddof):
    data, rng = cloud
    whole = eckart.pca(data, ddof=ddof)
    model = whole.truncate(2)
    residuals = data - model.inverse_transform(model.transform(data))
    least = (len(data) - ddof) * whole.eigenvalues[2:].sum()
    assert np.sum(residuals**2) == pytest.approx(least)
    assert_allclose(model.reconstruction_error(data), np.sum(residuals**2, axis=1))
    centred = data - data.mean(axis=0)
    for _ in range(20):
        other = np.linalg.qr(model.components.T + 0.05 * rng.standard_normal((data.shape[1], 2)))[0]
        assert np.sum((centred - centred @ other @ other.T) ** 2) > least


def test_loadings_are_the_half_axes_of_the_ellipse(cloud):
    model, precision = eckart.pca(cloud[0]), np.linalg.inv(np.cov(cloud[0].T))
    assert_allclose(
        model.loadings.T @ precision @ model.loadings, np.eye(len(precision)), atol=1e-7
    )


def test_the_components_maximise_the_likelihood(cloud):
    data, rng = cloud
    model = eckart.pca(data, 2, ddof=0)
    noise = model.noise_deviation**2

    def likelihood(factors):
        covariance = factors @ factors.T + noise * np.eye(len(factors))
        return stats.multivariate_normal(model.mean, covariance).logpdf(data).sum()

    best = model.components.T * np.sqrt(model.eigenvalues - noise)
    others = (best + 0.01 * rng.standard_normal(best.shape) for _ in range(20))
    assert max(map(likelihood, others)) < likelihood(best)
