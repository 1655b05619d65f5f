import numpy as np
import pytest

from eckart.results.projection import Projection
from eckart.solvers.missing import filling, posterior
from eckart.solvers.missing.filling import PcaFiller, fill
from eckart.solvers.missing.posterior import Factors, MaskedRows, Posterior


def filled_rows(rows, mean, scale, components, deviations, noise):
    filler = PcaFiller(components, deviations, noise)
    return Projection(components, mean, scale=scale).completed(rows, filler)


def conditional(row, mean, covariance):
    """The textbook formulas for a normal vector, given its observed cells."""
    gone, seen = np.isnan(row), ~np.isnan(row)
    slopes = covariance[np.ix_(gone, seen)] @ np.linalg.pinv(covariance[np.ix_(seen, seen)], 1e-12)
    filled, rest = row.copy(), np.zeros_like(covariance)
    filled[gone] = mean[gone] + slopes @ (row - mean)[seen]
    rest[np.ix_(gone, gone)] = covariance[np.ix_(gone, gone)] - slopes @ covariance[seen][:, gone]
    return filled, rest


def model_and_rows(n, p, k, noise, share=0.3):
    rng = np.random.default_rng(0)
    components = np.linalg.qr(rng.standard_normal((p, k)))[0].T
    deviations = np.linspace(5, 1, k)
    mean, scale = rng.uniform(-9, 9, p), rng.uniform(1, 3, p)
    loadings = components.T * np.sqrt(deviations**2 - noise**2)
    rows = rng.standard_normal((n, k)) @ loadings.T + noise * rng.standard_normal((n, p))
    rows = rows * scale + mean
    rows[rng.random((n, p)) < share] = np.nan
    rows[0] = np.nan
    covariance = (loadings @ loadings.T + noise**2 * np.eye(p)) * scale * scale[:, None]
    return rows, (mean, scale, components, deviations, noise), covariance


@pytest.mark.parametrize(
    ("n", "p", "k", "noise"),
    [(60, 9, 3, 0.5), (60, 9, 3, 0.0), (60, 6, 6, 0.0), (4, 120, 3, 0.5), (9, 50, 40, 0.1)],
)
def test_filled_cells_are_conditional_means(n, p, k, noise):
    rows, model, covariance = model_and_rows(n, p, k, noise)
    given = rows.copy()
    filled = filled_rows(rows, *model)
    expected = [conditional(row, model[0], covariance)[0] for row in rows]
    np.testing.assert_allclose(filled, expected, atol=1e-4 if noise == 0 else 1e-9)
    np.testing.assert_array_equal(rows, given)
    np.testing.assert_array_equal(filled[~np.isnan(rows)], rows[~np.isnan(rows)])
    np.testing.assert_allclose(filled[0], model[0])


def random_problem(n, p, k):
    rng = np.random.default_rng(1)
    factors = Factors(rng.random(p), rng.standard_normal((p, k)), rng.uniform(0.1, 1, p))
    # From complete rows to empty ones.
    shares = np.linspace(0, 1, n)[:, None]
    rows = np.where(rng.random((n, p)) < shares, np.nan, rng.standard_normal((n, p)))
    return factors, rows, rng.uniform(0.5, 3, n)


@pytest.mark.parametrize("shape", [(41, 15, 3), (3, 16, 5), (70, 37, 11), (9, 2, 1), (30, 24, 18)])
@pytest.mark.parametrize("route", ["cells", "numpy", "kernel"])
@pytest.mark.parametrize("run_values", [2**18, 16])
def test_every_route_gives_the_conditional_covariance(shape, route, run_values, monkeypatch):
    monkeypatch.setattr(filling, "_suits_cells", lambda *_: route == "cells")
    monkeypatch.setattr(posterior, "suits_kernel", lambda *_: route == "kernel")
    for module in filling, posterior:
        monkeypatch.setattr(module, "SHARED_CACHE_VALUES", run_values)
    factors, rows, weights = random_problem(*shape)
    covariance = factors.loadings @ factors.loadings.T + np.diag(factors.noise)
    means, rests = zip(*(conditional(row, factors.mean, covariance) for row in rows), strict=True)
    masked = MaskedRows.from_nan(rows, weights)
    # The second fill must not mistake the first for observations.
    for _ in range(2):
        uncertainty = fill(masked, factors, covariance=True)
        np.testing.assert_allclose(masked.values, means, atol=1e-10)
        np.testing.assert_allclose(uncertainty, np.tensordot(weights, rests, 1), atol=1e-9)


@pytest.mark.parametrize("kernel", [False, True])
def test_the_covariance_of_the_factors(kernel, monkeypatch):
    monkeypatch.setattr(posterior, "suits_kernel", lambda *_: kernel)
    factors, rows, weights = random_problem(21, 19, 4)
    whitened = factors.loadings / np.sqrt(factors.noise)[:, None]
    each = [np.linalg.inv(np.eye(4) + whitened[seen].T @ whitened[seen]) for seen in rows == rows]
    total = Posterior(factors).fill(MaskedRows.from_nan(rows, weights), "factors")
    np.testing.assert_allclose(total, np.tensordot(weights, each, 1))


def test_a_column_in_tiny_units_still_predicts_a_large_one():
    units = np.array([1e9, 1e-9])
    loadings = np.linalg.cholesky([[1, 0.8], [0.8, 1]]) * units[:, None]
    components = np.array([[1, 0.8e-18], [-0.8e-18, 1]])
    deviations = np.array([loadings[0, 0], loadings[1, 1]])
    rows = np.array([[np.nan, 1e-9], [1e9, np.nan]])
    filled = filled_rows(rows, np.zeros(2), np.ones(2), components, deviations, 0.0)
    np.testing.assert_allclose(filled / units, [[0.8, 1], [1, 0.8]], rtol=1e-8)


def test_a_model_without_variance_fills_in_its_mean():
    rows = np.array([[np.nan, 5]], np.float32)
    filled = filled_rows(rows, np.array([3.0, 4.0]), np.ones(2), np.eye(2), np.zeros(2), 0.0)
    assert filled.dtype == np.float32
    assert filled.tolist() == [[3, 5]]
