"""`component_error` covers each component's angle to the true one, and is not idly large."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse
from truth import exact, planted

import eckart
from eckart.solvers import plan
from eckart.solvers.missing import em
from eckart.solvers.routes import dual_route, gram_route, krylov_route

SPECTRA = {
    "flat": lambda r: np.linspace(1, 0.9, r),
    "power law": lambda r: np.arange(1.0, r + 1) ** -0.5,
    "steep": lambda r: np.maximum(0.6 ** np.arange(r), 1e-9),
    "giant": lambda r: np.r_[1e3, np.linspace(1, 0.5, r - 1)],
    "close pairs": lambda r: np.repeat(0.9 ** np.arange(r), 2)[:r] * (1 - 1e-5 * np.arange(r)),
    "near tie at the cut": lambda r: np.r_[
        np.linspace(3, 2, 12), 1.9999, np.linspace(1, 0.1, r - 13)
    ],
}
TALL = {
    **{method: gram_route(method) for method in ("int16", "float32", "float64", "qr")},
    **{f"Lanczos {t}": krylov_route(dtype=np.dtype(t)) for t in ("f4", "f8")},
}
WIDE = {
    **{f"dual {method}": dual_route(method) for method in ("int16", "float32", "float64")},
    **{f"dual Lanczos {t}": krylov_route(dtype=np.dtype(t), dual=True) for t in ("f4", "f8")},
}


def sines(components, true):
    components = components.astype(float)
    true = true[: len(components)]
    return np.linalg.norm(components - np.vecdot(components, true)[:, None] * true, axis=1)


def reference_slack(truth, k):
    """What the reference SVD may itself be off by."""
    singular = np.sqrt(truth.eigenvalues)
    gaps = -np.diff(np.r_[np.inf, singular, 0])
    return 1e-15 * singular[0] / np.minimum(gaps[:-1], gaps[1:])[:k]


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("spectrum", SPECTRA)
def test_it_covers_the_angle_on_every_route(spectrum, dtype, monkeypatch):
    tall = (planted(900, 280, SPECTRA[spectrum](280)) + 0.1).astype(dtype)
    for data, routes in (tall, TALL), (np.ascontiguousarray(tall.T), WIDE):
        truth = exact(data)
        for name, route in routes.items():
            monkeypatch.setattr(plan, "plan", lambda _, route=route: iter([route]))
            model = eckart.pca(data, 12)
            actual = sines(model.components, truth.components) - reference_slack(truth, 12)
            assert (actual <= model.component_error).all(), (name, model.solver)
            if spectrum == "power law":
                assert model.component_error.max() < (1e-2 if dtype == "f4" else 1e-4), name


@pytest.mark.parametrize("seed", range(40))
def test_it_covers_the_angle_on_random_problems(seed):
    rng = np.random.default_rng(seed)
    n, p = np.exp(rng.uniform(1.5, [7.5, 5.8])).astype(int)
    rank = min(n - 1, p)
    data = planted(n, p, np.sort(10 ** -rng.uniform(0, rng.uniform(0.1, 6), rank))[::-1], seed)
    data = (data * 10 ** rng.uniform(0, seed % 3, p)).astype("f4" if seed % 2 else "f8")
    k, scale = int(rng.integers(1, rank + 1)), seed % 5 == 0
    model, truth = (
        eckart.pca(data, k, scale=scale, tol=[None, 1e-3][seed % 7 == 0]),
        exact(data, scale),
    )
    actual = sines(model.components, truth.components) - reference_slack(truth, k)
    assert (actual <= model.component_error).all()


@pytest.mark.parametrize(
    ("shape", "k", "smallest"),
    [((1500, 700), 5, 0.3), ((2000, 60), 8, 1e-20), ((300, 12), None, 1e-4), ((80, 900), 30, 1e-9)],
)
def test_a_tolerance_of_zero_gives_the_components_of_an_svd(shape, k, smallest):
    data = planted(*shape, np.geomspace(1, smallest, min(shape[0] - 1, shape[1])))
    model, truth = eckart.pca(data, k, tol=0), exact(data)
    assert (sines(model.components, truth.components) <= 30 * reference_slack(truth, model.k)).all()


def test_a_tolerance_of_zero_is_met_on_sparse_data_by_iteration():
    data = sparse.random_array((3000, 900), density=0.002, rng=0, format="csr")
    truth = exact(data)
    model = eckart.pca(data, 4, tol=0)
    assert "QR" not in model.solver
    assert (sines(model.components, truth.components) <= 100 * reference_slack(truth, 4)).all()


def test_ties_and_null_spaces_have_no_direction():
    model = eckart.pca(planted(60, 6, [3, 2, 2, 1]))
    assert (model.component_error[[1, 2, 4, 5]] == 1).all()
    assert model.component_error[[0, 3]].max() < 1e-10
    assert eckart.pca(planted(60, 6, [3, 2, 2, 1]), 2).component_error[1] == 1
    assert eckart.pca(planted(60, 3, [3, 2])).component_error.max() < 1e-10


def test_it_survives_truncation_and_saving_and_is_printed(tmp_path):
    model = eckart.pca(planted(1800, 1500, np.geomspace(1, 0.01, 19)), 4)
    assert "Lanczos" in model.solver
    model.truncate(2).save(tmp_path / "model")
    np.testing.assert_array_equal(
        eckart.load(tmp_path / "model").component_error, model.component_error[:2]
    )
    assert f"angle to the true one: at most {model.component_error.max():.0e}" in str(model)


@pytest.mark.parametrize("spectrum", ["power law", "close pairs", "near tie at the cut"])
def test_without_a_record_of_the_route_it_still_covers_the_angle(spectrum, monkeypatch):
    data = planted(900, 280, SPECTRA[spectrum](280))
    monkeypatch.setattr(plan, "plan", lambda _: iter([TALL["Lanczos f8"]]))
    model = replace(eckart.pca(data, 12, tol=1e-4), next_deviation=None, iteration_angles=None)
    actual = sines(model.components, exact(data).components)
    assert (actual <= model.component_error).all()
    assert (actual[:3] <= model.truncate(3).component_error).all()
    assert model.component_error[0] < 0.1 or spectrum == "close pairs"


@pytest.mark.parametrize("shape", [(600, 30), (40, 200)])
@pytest.mark.parametrize("seed", range(3))
def test_with_missing_cells_it_covers_what_more_steps_would_change(shape, seed, monkeypatch):
    monkeypatch.setattr(em, "QUICK_STEP", 0)
    rng = np.random.default_rng(seed)
    rows = planted(*shape, [9, 7, 6, 3], seed) + 0.5 * rng.standard_normal(shape)
    rows[rng.random(shape) < 0.3] = np.nan
    early, fine = (eckart.pca(rows, 3, missing="fit", tol=tol) for tol in (None, 1e-9))
    assert (sines(early.components, fine.components) <= early.component_error).all()
