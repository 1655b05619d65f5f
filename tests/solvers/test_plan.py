import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from truth import assert_fits, graded, planted

import eckart
from eckart.decompose import Options, fit, prepare
from eckart.numerics.lanczos import lanczos
from eckart.solvers.choose_k import rules


@pytest.mark.parametrize(
    ("shape", "k", "route"),
    [
        ((2000, 20), 3, "Gram matrix"),
        ((60, 900), 3, "dual Gram"),
        ((1800, 1500), 4, "block Lanczos"),
    ],
)
def test_the_route_suits_the_shape(shape, k, route):
    data = planted(*shape, np.geomspace(1, 0.01, 19))
    model = eckart.pca(data, k)
    assert model.solver.startswith(route)
    assert_allclose(model.deviations, np.geomspace(1, 0.01, 19)[:k], rtol=5e-9)


def test_a_missed_tolerance_moves_to_a_sturdier_route_and_says_so():
    data = graded(500, 8, 1e-6)
    assert "QR and SVD: Gram matrix" in eckart.pca(data).solver
    assert eckart.pca(data, tol=0.5).solver.startswith("Gram matrix")


def test_a_share_of_wide_sparse_data_grows_the_search():
    deviations = np.r_[np.linspace(3, 2, 70), np.full(2930, 0.01)]
    half = sparse.diags_array(deviations, shape=(3000, 60_000))
    model = eckart.pca(sparse.vstack([half, -half]), 0.9)
    shares = deviations**2 / np.sum(deviations**2)
    assert_allclose(model.explained, shares[: np.searchsorted(np.cumsum(shares), 0.9) + 1])


@pytest.mark.parametrize("shape", [(900, 30), (40, 300)])
def test_tiny_noise_is_not_lost_beside_the_kept_variance(shape):
    data = planted(*shape, np.r_[3, 2, 1, np.full(20, 1e-7)])
    for model in eckart.pca(data, 3), eckart.pca(eckart.moments(data), 3):
        assert_fits(model, data)
        assert model.unexplained == pytest.approx(20e-14 / 14, rel=1e-6, abs=0)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("copies", [16, 40, 400])
def test_lanczos_finds_every_copy_of_an_eigenvalue(dtype, copies):
    values = np.r_[np.full(copies, 2.0), np.geomspace(1, 1e-3, 1500 - copies)].astype(dtype)
    ritz = lanczos(lambda rows: rows * values, 1500, 50, 1e-4, np.dtype(dtype))
    assert ritz.converged
    assert_allclose(ritz.values[:50], values[:50], rtol=1e-4)


def test_lanczos_says_when_its_budget_runs_out():
    values = np.linspace(1, 0.5, 3000)
    ritz = lanczos(lambda rows: rows * values, 3000, 5, 1e-10, budget=64)
    assert not ritz.converged
    assert (values[:5] - ritz.values[:5] <= ritz.errors[:5]).all()


@pytest.mark.parametrize("seed", range(8))
def test_mle_agrees_with_scikit_learn(seed):
    from sklearn.decomposition import PCA

    rng = np.random.default_rng(seed)
    data = planted(150, 14, rng.uniform(0.5, 3, 6), seed) + rng.standard_normal((150, 14))
    assert len(eckart.pca(data, "mle").error) == PCA("mle").fit(data).n_components_


def test_gavish_donoho_has_the_published_threshold_for_a_square_matrix():
    def kept(largest):
        return rules.gavish_donoho(np.r_[largest, np.ones(99)] ** 2, 100, 100)

    assert (kept(2.857), kept(2.860)) == (0, 1)


def test_lanczos_gives_way_to_a_cheaper_rival_only_when_it_is_slow():
    flat, steep = np.linspace(1, 0.5, 3000), 1 / np.arange(1.0, 3001) ** 2
    slow = lanczos(lambda rows: rows * flat, 3000, 5, 1e-10, rival=100)
    assert not slow.converged
    assert slow.products <= 200
    assert lanczos(lambda rows: rows * steep, 3000, 5, 1e-10, rival=100).converged


@pytest.mark.parametrize("shape", [(1800, 1000), (60, 900)])
def test_a_summary_is_kept_on_request(shape):
    data = planted(*shape, np.geomspace(1, 0.01, 19))
    assert fit(prepare(data), Options(k=2))[1] is None
    model, summary = fit(prepare(data), Options(k=2, keep_summary=True))
    assert_allclose(model.deviations, np.geomspace(1, 0.01, 19)[:2], rtol=5e-9)
    assert_allclose(summary.std, data.std(axis=0, ddof=1), rtol=1e-5)


def test_the_svd_runs_with_blas_on_one_thread(monkeypatch):
    from threadpoolctl import threadpool_info

    threads, data = [], graded(400, 100, 1e-7)
    for name, original in ("qr", np.linalg.qr), ("svd", np.linalg.svd):

        def watched(matrix, *rest, run=original, **named):
            if min(matrix.shape) >= 100:
                threads.extend(
                    lib["num_threads"] for lib in threadpool_info() if "numpy" in lib["filepath"]
                )
            return run(matrix, *rest, **named)

        monkeypatch.setattr(np.linalg, name, watched)
    assert "QR and SVD" in eckart.pca(data).solver
    assert set(threads) == {1}
