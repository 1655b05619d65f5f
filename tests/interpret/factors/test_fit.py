import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize

import eckart
from eckart.interpret.factors import extraction
from eckart.interpret.factors.criteria import LeastSquares, Likelihood

PATTERN = np.kron(np.eye(2), [[0.9], [0.8], [0.7], [0.6]]) * [1, 0.9]


def population(pattern, phi=None):
    common = pattern @ (np.eye(pattern.shape[1]) if phi is None else phi) @ pattern.T
    return common + np.diag(1 - common.diagonal())


def sample(n=300, seed=0):
    root = np.linalg.cholesky(population(PATTERN))
    return np.random.default_rng(seed).standard_normal((n, 8)) @ root.T


def test_recovers_an_exact_model():
    phi = np.array([[1, 0.4], [0.4, 1]])
    matrix = eckart.from_matrix(population(PATTERN, phi), 100)
    model = eckart.factor_analysis(matrix, 2, rotation="oblimin")
    assert_allclose(model.loadings, PATTERN, atol=1e-7)
    assert_allclose(model.phi, phi, atol=1e-7)
    assert_allclose(model.uniquenesses, 1 - (PATTERN**2).sum(axis=1), atol=1e-7)
    assert model.test.p_value == pytest.approx(1)
    assert eckart.factor_analysis(matrix, 1).test.p_value < 1e-6


@pytest.mark.parametrize("seed", range(6))
def test_fits_as_well_as_a_general_optimiser(seed):
    data, k = sample(40, seed), 1 + seed % 4
    correlation = np.corrcoef(data.T)

    def misfit(parameters):
        loadings = parameters[8:].reshape(8, k)
        implied = loadings @ loadings.T + np.diag(parameters[:8])
        inverse = np.linalg.inv(implied)
        slope = inverse - inverse @ correlation @ inverse
        value = np.trace(inverse @ correlation) - np.linalg.slogdet(inverse @ correlation)[1] - 8
        return value, np.r_[slope.diagonal(), 2 * (slope @ loadings).ravel()]

    start = np.r_[np.full(8, 0.5), eckart.pca(data, k, scale=True).loadings.ravel()]
    bounds = [(0.005, 1)] * 8 + [(None, None)] * (8 * k)
    theirs = minimize(misfit, start, jac=True, bounds=bounds, tol=1e-13)
    model = eckart.factor_analysis(data, k)
    assert model.converged
    assert model.objective <= theirs.fun + 1e-9
    assert model.objective == pytest.approx(
        misfit(np.r_[model.uniquenesses, model.loadings.flat])[0]
    )


@pytest.mark.parametrize("criterion", [Likelihood, LeastSquares])
def test_hessian_is_the_gradients_derivative(criterion):
    correlation, logs = np.corrcoef(sample().T), np.log(np.linspace(0.3, 0.7, 8))

    def gradient(shift):
        return criterion.at(logs + shift, correlation, 2).gradient()

    numeric = [(gradient(step) - gradient(-step)) / 2e-6 for step in 1e-6 * np.eye(8)]
    assert_allclose(criterion.at(logs, correlation, 2).hessian(), numeric, atol=1e-7)


def test_a_heywood_case_is_said():
    # One factor would need a loading of √(0.8 · 0.8 / 0.5) > 1 on the first column.
    matrix = eckart.from_matrix([[1, 0.8, 0.8], [0.8, 1, 0.5], [0.8, 0.5, 1]], 100)
    model = eckart.factor_analysis(matrix, 1)
    assert model.heywood == ("V1",)
    assert model.uniquenesses[0] == pytest.approx(0.005)
    assert "Heywood case" in str(model)
    assert model.test.undefined.code == "no-freedom"


@pytest.mark.parametrize("rotation", [None, "varimax", "promax"])
def test_scores(rotation):
    frame = pd.DataFrame(sample() * np.arange(1, 9) + 5, columns=list("abcdefgh"))
    model = eckart.factor_analysis(frame, 2, rotation=rotation)
    scores = model.transform(frame.iloc[:, ::-1])
    assert list(scores.columns) == ["F1", "F2"]
    # A regression's prediction has the covariances with the columns that the factor has.
    assert_allclose(np.cov((frame / frame.std()).T, scores.T)[:8, 8:], model.structure, atol=1e-9)
    unbiased = eckart.factor_analysis(frame, 2, rotation=rotation, scores="bartlett")
    assert_allclose(unbiased.transform(unbiased.inverse_transform(scores)), scores)


def test_weights_units_and_constant_columns():
    data, counts = sample(), np.random.default_rng(0).integers(0, 3, 300)
    repeated = eckart.factor_analysis(np.repeat(data, counts, axis=0), 2)
    weighted = eckart.factor_analysis(
        np.c_[data * np.logspace(-9, 9, 8), np.ones(300)], 2, weights=counts
    )
    assert_allclose(weighted.uniquenesses, [*repeated.uniquenesses, np.nan])
    assert weighted.test.chi2 == pytest.approx(repeated.test.chi2)
    assert "without effect: 'V9'" in str(weighted)


def test_missing_cells():
    data = sample(1000)
    holed = np.where(np.random.default_rng(1).random(data.shape) < 0.05, np.nan, data)
    model, full = eckart.factor_analysis(holed, 2, missing="fit"), eckart.factor_analysis(data, 2)
    assert_allclose(model.uniquenesses, full.uniquenesses, atol=0.03)
    assert np.corrcoef(model.transform(holed)[:, 0], full.transform(data)[:, 0])[0, 1] > 0.98


def test_saves_and_loads(tmp_path):
    data = np.c_[sample(), np.zeros(300)]
    model = eckart.factor_analysis(data, "parallel", rotation="oblimin")
    model.save(tmp_path / "factors.npz")
    loaded = eckart.load(tmp_path / "factors.npz")
    assert str(loaded) == str(model)
    assert_allclose(loaded.transform(data[0]), model.transform(data)[0])


@pytest.mark.parametrize(
    ("data", "k", "message"),
    [
        (sample(), 5, "too many factors for 8 columns that vary: ask for 4 or fewer"),
        (sample()[:, :2], 1, "needs at least 3"),
        (sample(), 0.85, "give a count of factors"),
        (sample(8), 1, "more rows than columns"),
        (sample()[:, [0, 1, 2, 3, 1]], 1, "'V2', 'V5' depend linearly"),
    ],
)
def test_refusals(data, k, message):
    with pytest.raises(ValueError, match=message):
        eckart.factor_analysis(data, k)


def test_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr(extraction, "MOST_STEPS", 1)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert "did not converge" in str(eckart.factor_analysis(sample(), 2))


def test_named_scores_go_back_by_name():
    frame = pd.DataFrame(sample())
    model = eckart.factor_analysis(frame, 2)
    scores = model.transform(frame)
    expected = scores.to_numpy() @ model.loadings.T * model.scale + model.mean
    assert_allclose(model.inverse_transform(scores[["F2", "F1"]]), expected)
