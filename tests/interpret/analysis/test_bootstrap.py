import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eckart
from eckart.interpret.analysis import bootstrap

DEVIATIONS = np.array([4.0, 2.0, 1.0, 0.5])


def normal_rows(n, seed=0):
    return np.random.default_rng(seed).standard_normal((n, 4)) * DEVIATIONS


@pytest.mark.parametrize("n", [4000, 200_000])
def test_widths_follow_normal_theory_with_all_the_rows_or_a_sample(n):
    analysis = eckart.analyze(normal_rows(n), 2, scale=False)
    found = analysis.bootstrap(400)
    values = DEVIATIONS**2
    assert_allclose(np.diff(found.eigenvalues)[:, 0], 3.92 * values * (2 / n) ** 0.5, rtol=0.15)
    # Anderson's variance of an eigenvector's entry, times the root of its eigenvalue.
    error = DEVIATIONS[0] * (values[0] * values[1] / n) ** 0.5 / (values[0] - values[1])
    assert np.diff(found.loadings[1, 0])[0] == pytest.approx(3.92 * error, rel=0.15)
    assert_allclose(found.loadings.mean(axis=2), analysis.loadings, atol=error)


def test_intervals_cover_the_truth():
    found = [
        eckart.analyze(normal_rows(100, seed), scale=False).bootstrap(100) for seed in range(60)
    ]
    low, high = np.transpose([intervals.eigenvalues for intervals in found], (2, 0, 1))
    assert 0.88 < np.mean((low < DEVIATIONS**2) & (high > DEVIATIONS**2)) < 0.99


def test_replicates_are_matched_where_components_change_places():
    rng = np.random.default_rng(0)
    # Two columns that are never non-zero together stay uncorrelated in every replicate.
    data = np.kron(np.eye(2), np.repeat([[1.0], [-1.0]], 300, axis=0)) * [1.01, 1]
    found = eckart.analyze(rng.permutation(data), 2, scale=False).intervals
    assert (found.loadings[[0, 1], [0, 1], 0] > 0.6).all()
    assert abs(found.loadings[[0, 1], [1, 0]]).max() < 0.2


def test_wide_and_tall_routes_agree():
    data = np.random.default_rng(0).standard_normal((20, 2)) @ np.ones((2, 18)).cumsum(axis=1)
    data += 5 * np.random.default_rng(1).standard_normal(data.shape)
    tall = eckart.analyze(data, 1).bootstrap(200)
    wide = eckart.analyze(np.hstack([data, np.zeros((20, 5))]), 1).bootstrap(200)
    assert_allclose(wide.loadings[:18], tall.loadings, atol=1e-9)
    assert_allclose(wide.eigenvalues[:5], tall.eigenvalues[:5])


def test_weights_count_as_rows():
    data = normal_rows(300)
    plain, heavy = (eckart.analyze(data, weights=np.full(300, w)).intervals for w in (1, 9))
    assert_allclose(np.diff(plain.eigenvalues), 3 * np.diff(heavy.eigenvalues), rtol=0.4)


def test_is_seeded():
    analysis = eckart.analyze(normal_rows(50))
    assert_array_equal(analysis.intervals.loadings, analysis.bootstrap(1000).loadings)
    assert (analysis.bootstrap(seed=1).eigenvalues != analysis.intervals.eigenvalues).any()
    narrow = analysis.bootstrap(confidence=0.5)
    assert (np.diff(narrow.eigenvalues) < np.diff(analysis.intervals.eigenvalues)).all()


def test_is_not_started_unasked_where_it_would_take_minutes(monkeypatch):
    monkeypatch.setattr(bootstrap, "MOST_WORK", 1e3)
    analysis = eckart.analyze(normal_rows(50))
    assert analysis.intervals is None
    assert analysis.undefined["intervals"].code == "too-large"
    assert analysis.bootstrap(10).replicates == 10
