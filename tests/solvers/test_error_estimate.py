"""On every route and many prescribed spectra, the estimate never understates the error."""

import numpy as np
import pytest
from scipy import sparse
from truth import exact, planted

import eckart
from eckart.arrays import FLOAT32, FLOAT64
from eckart.solvers.problem import Problem, Request
from eckart.solvers.refine import refined
from eckart.solvers.routes import dual_route, gram_route, krylov_route
from eckart.sources.opening import open_source

K = 20
SPECTRA = {
    "flat": lambda r: np.linspace(1, 0.9, r),
    "power law": lambda r: np.arange(1.0, r + 1) ** -0.5,
    "steep": lambda r: np.geomspace(1, 1e-30, r),
    "very steep": lambda r: np.geomspace(1, 1e-90, r),
    "giant": lambda r: np.r_[3e3, np.linspace(1, 0.5, r - 1)],
    "cliff": lambda r: np.r_[np.ones(10), np.linspace(1e-3, 1e-4, r - 10)],
    "ties across the cut": lambda r: np.r_[5, np.full(45, 2.0), np.linspace(1, 0.1, r - 46)],
    "many copies": lambda r: np.r_[np.full(18, 3.0), np.geomspace(2, 0.01, r - 18)],
    "near ties, more than a block": lambda r: np.r_[
        np.linspace(1, 1 - 1e-5, 90), np.full(r - 90, 0.1)
    ],
    "plateau": lambda r: np.r_[9, np.linspace(2, 1.999, 40), np.linspace(1, 0.5, r - 41)],
}
# Values that repeat, so that roundings do not average out.
STRUCTURES = {
    "rare flags": lambda rng, n, p: 0.3 * (rng.random((n, p)) < np.geomspace(0.002, 0.3, p)),
    "tiled": lambda rng, n, p: np.resize(rng.standard_normal((64, p)), (n, p)),
    "duplicate columns": lambda rng, n, p: np.tile(rng.random((n, p // 10)) < 0.3, 10) / 3,
    "outlying rows": lambda rng, n, p: rng.standard_normal((n, p)) * rng.pareto(1.2, (n, 1)),
    "mixed units": lambda rng, n, p: rng.standard_normal((n, p)) * np.geomspace(1, 1e-20, p),
}
TALL = {
    **{method: gram_route(method, "") for method in ("int16", "float32", "float64", "qr")},
    "float32 Lanczos": krylov_route(dtype=FLOAT32),
    "float64 Lanczos": krylov_route(dtype=FLOAT64),
}
WIDE = {method: dual_route(method) for method in ("int16", "float32", "float64")}


def assert_bounded(data, routes, scale=False):
    truth = exact(data, scale).eigenvalues[:K] * (data.shape[0] - 1)
    source = open_source(data)
    for name, route in routes.items():
        tol = 1e-4 if source.dtype == np.float32 else 1e-8
        problem = Problem(source, Request(K, True, scale, 1, tol, source.dtype))
        found = route.run(problem)
        for spectrum in (found, refined(problem, found)) if name != "qr" else (found,):
            live = spectrum.values[:K] + spectrum.errors[:K] > 0
            errors = np.abs(spectrum.values[:K] - truth)
            assert np.max(errors[live] / spectrum.errors[:K][live]) <= 1, spectrum.route
            null = (64 * np.finfo(source.dtype).eps) ** 2 * truth[0]
            assert (truth[~live] <= 2 * null).all(), (name, spectrum.route)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_prescribed_spectra(spectrum, dtype):
    data = planted(1100, 300, SPECTRA[spectrum](300))
    assert_bounded((data + 0.1).astype(dtype), TALL)
    assert_bounded(np.ascontiguousarray(data.T, dtype), WIDE)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("structure", STRUCTURES)
def test_repeated_values(structure, scale):
    data = STRUCTURES[structure](np.random.default_rng(0), 2500, 300).astype("f4")
    assert_bounded(data, TALL, scale)
    assert_bounded(data.T, WIDE, scale)


@pytest.mark.parametrize("density", [0.02, 0.6])
def test_sparse_products(density):
    data = sparse.csr_array(np.random.default_rng(0).random((2500, 300)) < density, dtype="f4") / 3
    assert_bounded(data, TALL)
    lanczos = {f"dual {t}": krylov_route(dtype=t, dual=True) for t in (FLOAT32, FLOAT64)}
    for scale in False, True:
        assert_bounded(data.T.tocsr(), WIDE | lanczos, scale)


@pytest.mark.parametrize("seed", range(60))
def test_the_models_own_estimate_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    n, p = np.exp(rng.uniform(1.5, [8.5, 6.3])).astype(int)
    rank = min(n - 1, p)
    deviations = np.sort(10 ** (-rng.uniform(0, 9) * rng.random(rank) ** rng.uniform(0.2, 3)))[::-1]
    tol = [None, 0, 1e-3, 1e-11][seed % 4]
    model = eckart.pca(planted(n, p, deviations, seed), int(rng.integers(1, rank + 1)), tol=tol)
    wanted = deviations[: len(model.error)] ** 2
    assert (np.abs(model.eigenvalues / wanted - 1) <= model.error).all()
    reachable = 1e-13 * np.sqrt(wanted[0] / wanted) * rank**0.5
    assert (model.error <= np.maximum(1e-8 if tol is None else tol, reachable)).all()


def test_an_unreachable_tolerance_shows_in_the_estimate():
    model = eckart.pca(planted(200, 3, [1, 1e-3, 1e-12]))
    assert model.error[1] < 1e-8 < model.error[2]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("in_batches", [False, True])
def test_large_means_that_stay_in_the_scatter_count_as_rounding(seed, in_batches):
    # Uncentred data keeps its mean, and two batches keep the distance between theirs.
    rng = np.random.default_rng(seed)
    data = planted(46, 19, np.geomspace(1, 1e-6, 19), seed)
    far = 100 * rng.standard_normal(19) * (rng.random(19) < 0.5)
    data[: 23 if in_batches else None] += far
    model = eckart.pca(np.split(data, 2) if in_batches else data, 11, center=in_batches)
    truth = exact(data, center=in_batches).eigenvalues[:11]
    slack = 8 * np.finfo(float).eps * np.sqrt(truth * truth[0])
    assert (np.abs(model.eigenvalues - truth) <= model.error * truth + slack).all()
    assert model.error.max() <= 1e-8
