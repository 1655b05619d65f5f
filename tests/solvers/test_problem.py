"""When an eigenvalue is zero, and which requests are refused."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from truth import exact, planted

import eckart

FORMS = {
    "array": lambda x: x,
    "batches": lambda x: np.split(x, 4),
    "one pass": lambda x: iter(np.split(x, 4)),
    "sparse": sparse.csr_array,
    "summary": eckart.moments,
}


def in_units(n, units, dtype, seed=0):
    """Correlated columns."""
    rng, p = np.random.default_rng(seed), len(units)
    rows = rng.standard_normal((n, p)) @ (np.eye(p) + 0.3 * rng.random((p, p))) + 2
    return (rows * units).astype(dtype)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("dtype", "step"), [("f4", 1e-4), ("f8", 1e-9)])
def test_columns_in_small_units_keep_their_eigenvalues(form, dtype, step):
    data = in_units(200, step ** np.arange(4.0) * 1e4, dtype)
    # Where each column is far smaller than the last, the singular values are the pivots of QR.
    pivots = np.linalg.qr(exact(data).centred, mode="r").diagonal()
    model = eckart.pca(FORMS[form](data[:, [2, 0, 3, 1]]), whiten=True)
    assert_allclose(model.eigenvalues, pivots**2 / 199, rtol=1e-4 if dtype == "f4" else 1e-8)
    assert_allclose(model.transform(data[:, [2, 0, 3, 1]]).std(axis=0, ddof=1), 1, rtol=1e-3)


def test_so_do_those_of_wide_data():
    data = in_units(12, np.r_[np.full(4, 1e4), np.full(36, 1e-3)], "f4")
    assert_allclose(eckart.pca(data).eigenvalues[:11], exact(data).eigenvalues[:11], rtol=1e-4)


@pytest.mark.parametrize("offset", [0, 30])
def test_a_rounded_total_is_zero_and_comes_after_a_smaller_column(offset):
    a, b, small = in_units(500, [1e4, 3e4, 1e-5], "f4").T
    a, b = a + np.float32(1e4 * offset), b + np.float32(1e4 * offset)
    data = np.c_[a, small, a + b, b]
    model, without = eckart.pca(data), exact(np.c_[a, b, small]).eigenvalues
    assert model.eigenvalues[2] == pytest.approx(without[2], rel=0.02)
    assert (model.eigenvalues[3], model.error[3]) == (0, 0)
    assert abs(model.components[2, 1]) > 0.99
    assert eckart.pca(data, 3).eigenvalues[2] == pytest.approx(without[2], rel=0.02)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("shape", [(400, 120), (60, 300)])
def test_low_rank_has_exact_zeros(shape, dtype):
    model = eckart.pca(planted(*shape, [5, 2, 1]).astype(dtype))
    assert not model.eigenvalues[3:].any()
    assert not model.error[3:].any()
    assert "Jacobi" not in model.solver


@pytest.mark.parametrize("digits", [4, 7, 17])
def test_weights_that_sum_to_one_are_refused_however_they_round(digits):
    rng = np.random.default_rng(digits)
    data = rng.standard_normal((300, 3))
    for weights in rng.dirichlet(np.ones(300), 6).round(digits):
        with pytest.raises(ValueError, match="ddof=0"):
            eckart.pca(data, weights=weights)
        with pytest.raises(ValueError, match="ddof=0"):
            eckart.moments(data, weights=weights).covariance  # noqa: B018
    truth = np.linalg.eigvalsh(np.cov(data.T, aweights=weights, ddof=0))[::-1]
    assert_allclose(eckart.pca(data, weights=weights, ddof=0).eigenvalues, truth)


@pytest.mark.parametrize("word", ["none", "False", "", None, 2])
@pytest.mark.parametrize("switch", ["center", "whiten"])
def test_a_word_is_no_switch(switch, word):
    with pytest.raises(ValueError, match=f"{switch} cannot be"):
        eckart.pca(np.eye(3), **{switch: word})
    assert eckart.pca(np.eye(3), **{switch: np.True_}).k == 3
