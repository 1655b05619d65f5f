import numpy as np
import pytest
from reference import expected

from eckart.interpret import rotation
from eckart.interpret.rotation import ROTATIONS, rotate


def simple_structure(k, per_axis=4, seed=0):
    sizes = np.random.default_rng(seed).uniform(0.8, 0.9, (k * per_axis, 1))
    return np.repeat(np.diag(np.linspace(1, 0.4, k)), per_axis, axis=0) * sizes


def turn(k, seed):
    return np.linalg.qr(np.random.default_rng(seed).standard_normal((k, k)))[0]


def varimax_criterion(loadings):
    return np.var(loadings**2 / (loadings**2).sum(axis=1, keepdims=True), axis=0).sum()


@pytest.mark.parametrize("method", ROTATIONS)
@pytest.mark.parametrize("k", [2, 3, 6])
def test_finds_a_hidden_simple_structure(method, k):
    truth = simple_structure(k)
    np.testing.assert_allclose(rotate(truth @ turn(k, 1), method).loadings, truth, atol=1e-9)


def test_oblimin_finds_the_correlation_of_the_axes():
    truth, phi = simple_structure(3), np.array([[1, 0.5, 0.3], [0.5, 1, -0.2], [0.3, -0.2, 1]])
    found = rotate(truth @ np.linalg.cholesky(phi) @ turn(3, 2), "oblimin")
    np.testing.assert_allclose(found.pattern, truth, atol=1e-9)
    np.testing.assert_allclose(found.phi, phi, atol=1e-9)


@pytest.mark.parametrize("method", ROTATIONS)
@pytest.mark.parametrize("seed", range(4))
def test_keeps_the_common_part_whatever_the_start_and_the_unit(method, seed):
    loadings = np.random.default_rng(seed).standard_normal((14, 3))
    found = rotate(loadings, method)
    np.testing.assert_allclose(found.pattern @ found.structure.T, loadings @ loadings.T, atol=1e-9)
    np.testing.assert_allclose(found.phi.diagonal(), 1)
    assert found.variance.sum() == pytest.approx((loadings**2).sum())
    assert (np.diff(found.variance) <= 0).all()
    again = rotate(1e-90 * loadings[::-1] @ turn(3, seed), method)
    np.testing.assert_allclose(1e90 * again.loadings[::-1], found.loadings, atol=1e-8)


@pytest.mark.parametrize("seed", range(5))
def test_varimax_of_two_axes_beats_every_angle(seed):
    loadings = np.random.default_rng(seed).standard_normal((7, 2))
    angles = np.linspace(0, np.pi / 2, 500)
    turns = np.array([[np.cos(angles), -np.sin(angles)], [np.sin(angles), np.cos(angles)]]).T
    best = max(map(varimax_criterion, loadings @ turns))
    assert best - 1e-12 <= varimax_criterion(rotate(loadings).loadings) < best + 1e-4


def test_leaves_the_stationary_point_of_two_variables():
    found = rotate(np.array([[0.8, 0.6], [0.8, -0.6]]))
    np.testing.assert_allclose(np.sort(found.loadings), [[0.2 / 2**0.5, 1.4 / 2**0.5]] * 2)


def test_variables_without_loadings_change_nothing():
    loadings = np.random.default_rng(0).standard_normal((9, 3))
    found = rotate(np.vstack([loadings, np.zeros((4, 3))])).loadings
    np.testing.assert_allclose(found[:9], rotate(loadings).loadings, atol=1e-10)
    assert not found[9:].any()


def test_sign_rules():
    column = np.array([[0.9], [-0.6], [-0.6]])
    np.testing.assert_array_equal(rotate(column).loadings, column)
    np.testing.assert_array_equal(rotate(column, sign="sum").loadings, -column)


def test_says_when_it_has_not_converged(monkeypatch):
    monkeypatch.setattr(rotation, "MOST_STEPS", 2)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not rotate(np.random.default_rng(0).standard_normal((20, 5))).converged


@pytest.mark.parametrize("name", ["IDS_2", "WJIV_3_5", "DOSPERT"])
def test_promax_like_spss_gives_its_numbers_in_its_order(name):
    wanted = expected("spss27")[name]
    found = rotate(np.array(wanted["paf"]), "promax", sign="sum", like="spss")
    np.testing.assert_allclose(found.loadings, wanted["promax"], atol=0.0015)
    np.testing.assert_allclose(found.phi, wanted["promax_phi"], atol=0.0015)
