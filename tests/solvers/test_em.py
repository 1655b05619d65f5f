import dask.array as da
import numpy as np
import pandas as pd
import pytest
from reference import expected, reference_file, shared_path
from scipy import sparse

import eckart
from eckart.decompose import Options, fit, prepare
from eckart.solvers.missing import em, incomplete, posterior
from eckart.solvers.missing.em_step import leading_factors


def punctured(n, p, rank=3, noise=0.3, share=0.25, seed=0):
    """Complete rows, and the same with holes."""
    rng = np.random.default_rng(seed)
    rows = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    rows += noise * rng.standard_normal((n, p)) + 5
    return rows, np.where(rng.random((n, p)) < share, np.nan, rows)


def fitted(data, k=None, **options):
    return eckart.pca(data, k, missing="fit", **options)


@pytest.mark.parametrize("options", [{}, {"scale": True}, {"center": False}])
@pytest.mark.parametrize(("n", "p"), [(800, 12), (40, 100), (40, 200)])
def test_eigenvalues_estimate_those_of_the_complete_data(n, p, options):
    rows, holed = punctured(n, p)
    model, whole = fitted(holed, 3, **options), eckart.pca(rows, 3, **options)
    np.testing.assert_allclose(model.eigenvalues, whole.eigenvalues, rtol=0.04)
    np.testing.assert_allclose(model.explained, whole.explained, rtol=0.04)
    assert np.linalg.svd(model.components @ whole.components.T)[1].min() > 0.99


@pytest.mark.parametrize(("n", "p"), [(3000, 10), (40, 200)])
def test_the_noise_is_not_biased_down(n, p):
    rows, holed = punctured(n, p, noise=1, share=0.3)
    model, whole = fitted(holed), eckart.pca(rows)
    assert len(model.eigenvalues) == min(n, p)
    assert model.explained.sum() == pytest.approx(1)
    assert model.eigenvalues[3:].sum() == pytest.approx(whole.eigenvalues[3:].sum(), rel=0.07)


@pytest.mark.parametrize(("n", "p"), [(60, 200), (30, 400), (100, 100)])
def test_fitted_noise_is_not_counted_twice(n, p):
    # Filling from unshrunk components leaves these 5 to 25% too large.
    pairs = [punctured(n, p, noise=3, share=0.4, seed=seed) for seed in range(4)]
    ratios = [
        fitted(holed, 3, tol=1e-3).eigenvalues / eckart.pca(rows, 3).eigenvalues
        for rows, holed in pairs
    ]
    assert np.mean(ratios) == pytest.approx(1, abs=0.035)


@pytest.mark.parametrize(
    ("n", "p", "rank", "k", "noise"),
    [(23, 12, 4, 7, 3), (54, 7, 1, 6, 0.01), (138, 23, 2, 5, 0.3), (19, 12, 3, 6, 0)],
)
def test_too_large_a_k_still_converges(n, p, rank, k, noise):
    for seed in range(4):
        model = fitted(punctured(n, p, rank, noise, 0.4, seed)[1], k)
        assert "not converged" not in model.solver
        assert len(model.eigenvalues) == k


def test_a_rank_that_could_pass_through_every_cell_is_not_used():
    # Rank 7 has more unknowns than there are cells, and would leave no variance beyond it.
    model = fitted(punctured(23, 12, 4, noise=3, share=0.4)[1], 7)
    assert "rank 7" not in model.solver
    assert model.explained.sum() < 0.9


def test_constant_columns_do_not_lower_the_rank():
    holed = punctured(100, 8)[1]
    constant = np.where(np.isnan(np.tile(holed, 9)), np.nan, 1)
    assert "rank 3" in fitted(np.c_[holed, constant], 3).solver


def test_the_model_does_not_jump_where_eigenvalues_tie():
    rng = np.random.default_rng(0)
    vectors = np.linalg.qr(rng.standard_normal((30, 2)) * np.geomspace(1, 4, 30)[:, None])[0].T
    one, other = (
        leading_factors(np.zeros(30), np.ones(30), np.full(2, 3.0), axes, 40)
        for axes in (vectors, [[0.6, 0.8], [-0.8, 0.6]] @ vectors)
    )
    np.testing.assert_allclose(one.noise, other.noise)
    np.testing.assert_allclose(one.loadings @ one.loadings.T, other.loadings @ other.loadings.T)


@pytest.mark.parametrize("shape", [(700, 30), (60, 400)])
def test_the_kernel_changes_nothing(shape, monkeypatch):
    holed, weights = punctured(*shape)[1], 1 + np.arange(shape[0]) % 3
    compiled = fitted(holed, 3, weights=weights, tol=1e-9)
    monkeypatch.setattr(posterior, "suits_kernel", lambda *_: False)
    plain = fitted(holed, 3, weights=weights, tol=1e-9)
    np.testing.assert_allclose(compiled.eigenvalues, plain.eigenvalues, rtol=1e-9)


def test_two_columns_give_the_known_maximum_of_the_likelihood():
    # With one column complete, it is the regression of the other on it (Anderson, 1957).
    rows = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.8], [0.8, 1]], 20_000)
    seen = rows[:, 0] < 0.5
    slope = np.polyfit(*rows[seen].T, 1)[0]
    variance, residual = rows[:, 0].var(), (rows[seen] @ [-slope, 1]).var()
    covariance = variance * np.outer([1, slope], [1, slope]) + np.diag([0, residual])
    rows[~seen, 1] = np.nan
    model = fitted(rows, ddof=0)
    np.testing.assert_allclose(model.eigenvalues, np.linalg.eigvalsh(covariance)[::-1], rtol=1e-3)


@pytest.mark.parametrize(("n", "p"), [(200, 15), (30, 150)])
def test_exact_low_rank_is_recovered(n, p):
    rows, holed = punctured(n, p, noise=0, share=0.15)
    model = fitted(holed)
    np.testing.assert_allclose(model.eigenvalues[:3], eckart.pca(rows, 3).eigenvalues, rtol=1e-6)
    assert not model.eigenvalues[3:].any()
    np.testing.assert_allclose(model.fill(holed), rows, atol=1e-4)


@pytest.mark.parametrize(("n", "p"), [(200, 8), (20, 40)])
def test_the_units_of_the_columns_do_not_matter(n, p):
    holed = punctured(n, p)[1]
    units = np.geomspace(1e-170, 1e170, p)
    plain, moved = fitted(holed, 3, scale=True), fitted((holed + 1e4) * units, 3, scale=True)
    np.testing.assert_allclose(moved.eigenvalues, plain.eigenvalues, rtol=1e-7)
    units = np.geomspace(1e-6, 1e6, p)
    np.testing.assert_allclose(fitted(holed * units, 3).std, plain.std * units, rtol=1e-7)


@pytest.mark.parametrize(("n", "p"), [(90, 8), (16, 200)])
def test_weights_are_counts(n, p):
    holed, weights = punctured(n, p, rank=2, share=0.1)[1], np.arange(n) % 3 + (n < p)
    model, repeated = fitted(holed, 2, weights=weights), fitted(holed.repeat(weights, axis=0), 2)
    np.testing.assert_allclose(model.eigenvalues, repeated.eigenvalues, rtol=1e-7)


def test_ddof_only_changes_the_divisor():
    holed = punctured(50, 6)[1]
    ratios = fitted(holed, 2, ddof=0).eigenvalues / fitted(holed, 2).eigenvalues
    np.testing.assert_allclose(ratios, 49 / 50)


@pytest.mark.parametrize("held_bytes", [2**26, 0])
@pytest.mark.parametrize(
    "form",
    [
        lambda x: np.split(x, [1, 30]),
        lambda x: lambda: (sparse.csr_array(part) for part in np.split(x, 2)),
        lambda x: da.from_array(x, (50, -1)),
        lambda x: np.ma.masked_invalid(x[::-1]),
        lambda x: pd.DataFrame(x).astype("Float64"),
        lambda x: np.vstack([x, np.full((3, x.shape[1]), np.nan)]),
    ],
    ids=["list", "sparse function", "dask", "masked", "nulls", "empty rows"],
)
@pytest.mark.parametrize("shape", [(100, 7), (20, 30)])
def test_every_form_gives_one_answer(form, shape, held_bytes, monkeypatch):
    holed = punctured(*shape, share=0.08)[1]
    reference = fitted(holed, 3)
    monkeypatch.setattr(incomplete, "HELD_BYTES", held_bytes)
    model = fitted(form(holed), 3)
    np.testing.assert_allclose(model.eigenvalues, reference.eigenvalues, rtol=2e-8)
    assert model.n_rows == shape[0]


def test_few_blanks_cost_one_more_pass():
    rows, passes = punctured(3000, 8)[0], []
    rows[[5, 2500], [1, 2]] = np.nan

    def batches():
        passes.append(1)
        return iter(np.split(rows, 6))

    fitted(batches)
    assert len(passes) == 2


def test_many_columns_beside_more_rows(monkeypatch):
    rows, holed = punctured(400, 150)
    exact = fitted(holed, 3)
    monkeypatch.setattr(em, "SLOW_STEP", 0)
    np.testing.assert_allclose(fitted(holed, 3).eigenvalues, exact.eigenvalues, rtol=1e-3)
    np.testing.assert_allclose(exact.eigenvalues, eckart.pca(rows, 3).eigenvalues, rtol=0.01)


def test_what_k_asks_for_is_returned():
    holed = punctured(300, 12)[1]
    assert [len(fitted(holed, k).eigenvalues) for k in (None, 12, "cv", "kaiser")] == [12, 12, 3, 3]
    cumulative = fitted(holed, 0.7).cumulative
    assert cumulative[-2] < 0.7 <= cumulative[-1]


def test_the_expected_summary_comes_with_the_model():
    rows, holed = punctured(300, 10, share=0.1)
    model, moments = fit(prepare(pd.DataFrame(holed)), Options(k=3, missing="fit"))
    assert moments.columns == model.columns
    np.testing.assert_allclose(moments.std, model.std)
    np.testing.assert_allclose(moments.correlation, np.corrcoef(rows.T), atol=0.04)


@pytest.mark.parametrize(
    ("shape", "tol"), [((200, 9), 1e-3), ((25, 140), 1e-3), ((3000, 60), None)]
)
def test_the_error_covers_what_more_steps_would_change(shape, tol):
    holed = punctured(*shape, rank=5, noise=1)[1]
    rough, fine = fitted(holed, 4, tol=tol), fitted(holed, 4, tol=1e-9)
    actual = np.abs(rough.eigenvalues / fine.eigenvalues - 1)
    assert actual.max() > 1e-9
    assert (actual <= rough.error).all()
    assert rough.error.max() < 2e-3
    assert fine.error.max() <= 1e-9


@pytest.mark.parametrize("seed", [0, 20, 37, 43, 57])
def test_the_error_of_an_early_stop_holds_where_components_tie(seed, monkeypatch):
    monkeypatch.setattr(em, "QUICK_STEP", 0)
    rng, k = np.random.default_rng(seed), 1 + seed % 3
    axes = np.linalg.qr(rng.standard_normal((40, k + 2)))[0].T
    rows = 3 * rng.standard_normal((800, k + 2)) @ axes + rng.standard_normal((800, 40))
    rows[rng.random(rows.shape) < 0.4] = np.nan
    early, fine = fitted(rows, k), fitted(rows, k, tol=1e-7)
    assert early.error.min() > 1e-5
    assert (np.abs(early.eigenvalues / fine.eigenvalues - 1) <= early.error).all()


def test_an_unfinished_iteration_says_so(monkeypatch):
    monkeypatch.setattr(em, "MOST_STEPS", 4)
    with pytest.warns(RuntimeWarning, match="did not converge") as caught:
        model = fitted(punctured(100, 8)[1], 3)
    assert caught[0].filename == __file__
    assert "not converged" in model.solver
    assert model.converged is False
    assert [remark.code for remark in model.truncate(1).remarks] == ["cells-not-converged"]
    assert model.error.min() > 1e-6


@pytest.mark.parametrize("blanks", [1, 60])
def test_a_total_column_gives_a_zero_and_spares_the_small_eigenvalues(blanks):
    rows = punctured(80, 6, noise=1)[0] * np.geomspace(1e4, 1e-4, 6)
    rows = np.c_[rows, rows[:, 0] + rows[:, 1]]
    holed = rows.copy()
    holed[range(blanks), 2 + np.arange(blanks) % 4] = np.nan
    model = fitted(holed)
    assert model.eigenvalues[-1] == 0
    assert model.error.max() < 1e-7
    np.testing.assert_allclose(model.eigenvalues[:6], eckart.pca(rows).eigenvalues[:6], rtol=0.3)


def test_constant_and_lone_columns():
    holed = punctured(60, 6)[1]
    constant = np.where(np.arange(60) % 4, 7.0, np.nan)
    model = fitted(np.c_[constant, holed], 2, scale=True)
    assert (model.mean[0], model.std[0]) == (7, 0)
    np.testing.assert_allclose(model.eigenvalues, fitted(holed, 2, scale=True).eigenvalues)
    assert not fitted(np.c_[constant, constant[::-1]]).eigenvalues.any()
    assert fitted(holed[:, :1]).eigenvalues == pytest.approx(np.nanvar(holed[:, 0], ddof=1))


def test_refusals():
    holed = punctured(30, 4)[1]
    with pytest.raises(ValueError, match="every cell of column 'b' is missing"):
        fitted(pd.DataFrame({"a": [1.0, 2, 4], "b": np.nan}))
    with pytest.raises(ValueError, match="read only once"):
        fitted(iter(np.split(holed, 3)))
    with pytest.raises(ValueError, match="at most 4 components"):
        fitted(holed, 5)
    with pytest.raises(ValueError, match="0 rows"):
        fitted(np.full((3, 2), np.nan))
    for row in [1, np.inf, 1, 1], [np.nan, np.inf, 1, 1]:
        with pytest.raises(ValueError, match="column 1 has an infinity at row index 30"):
            fitted(np.vstack([holed, row]))


def test_the_orange_juices_are_filled_much_as_missmda_fills_them():
    table = pd.read_csv(reference_file("orange"))
    theirs = np.array(expected("orange")["regularized"]["completed"])
    gaps = (fitted(table, 2, scale=True).fill(table) - theirs) / table.std()
    assert np.sqrt(np.mean(gaps.to_numpy()[table.isna()] ** 2)) < 0.25


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", ["world_2023.csv", "water_treatment.data", "car_sales.sav"])
def test_real_tables_converge(name, scale):
    table = eckart.read_table(shared_path("data", "tables", name))
    model = fitted(table, scale=scale)
    assert model.error[:5].max() < 1e-5
    assert np.median(model.std / np.nanstd(table.values, axis=0, ddof=1)) == pytest.approx(1, 0.01)


def grouped(n, groups, size, seed=0):
    """Groups of columns that each follow a factor of their own, of similar strengths."""
    rng = np.random.default_rng(seed)
    factors = rng.standard_normal((n, groups)) * np.linspace(1.5, 1, groups)
    return factors.repeat(size, axis=1) + 0.1 * rng.standard_normal((n, groups * size))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize(
    "rows",
    [
        grouped(1500, 8, 2),
        grouped(900, 30, 2),
        grouped(90, 9, 20),
        grouped(900, 12, 4)[:, :-2] * np.r_[np.ones(44), 9, 9],
        punctured(800, 24, rank=10)[0],
    ],
    ids=["pairs", "many pairs", "wide", "a large pair behind larger groups", "mixed"],
)
def test_asking_for_fewer_components_does_not_change_the_leading_ones(rows, scale):
    holed = np.where(np.random.default_rng(1).random(rows.shape) < 0.15, np.nan, rows)
    whole, every = eckart.pca(rows, scale=scale), fitted(holed, scale=scale)
    for k in 1, 3:
        found = fitted(holed, k, scale=scale).eigenvalues
        np.testing.assert_allclose(found, every.eigenvalues[:k], rtol=0.01)
        np.testing.assert_allclose(found, whole.eigenvalues[:k], rtol=0.025)


def test_a_rank_is_not_raised_for_noise_or_for_weak_structure():
    holed = punctured(2000, 40, noise=1, share=0.1)[1]
    assert "rank 3," in fitted(holed, 3).solver
    assert "rank 3," in fitted(holed + punctured(2000, 40, 9, 0, seed=1)[0] / 9, 3).solver


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("n", "p", "late"), [(150, 30, 4), (300, 12, 5), (60, 70, 12)])
@pytest.mark.parametrize("totals", [0, 2])
def test_trending_series_that_start_late_converge(n, p, late, totals, seed):
    rng = np.random.default_rng(seed)
    rows = np.cumsum(rng.normal(0.3, 1, (n, p)), axis=0)
    rows[:, :totals] = rows[:, 2 : 2 + totals] + rows[:, 4 : 4 + totals]
    holed = rows.round(3)
    for j, start in enumerate(rng.integers(n // 6, 2 * n // 3, late)):
        holed[:start, -1 - j] = np.nan
    model = fitted(holed, scale=True)
    assert model.converged
    assert model.error[:3].max() < 1e-3
    assert model.eigenvalues[0] == pytest.approx(eckart.pca(rows, scale=True).eigenvalues[0], 0.1)


def test_a_series_that_starts_late_is_extended_by_its_regression():
    # The maximum of the likelihood, as above, but with 99% of the information missing.
    rng, time = np.random.default_rng(0), np.linspace(0, 1, 20_000)
    rows = np.c_[time, 2 * time] + 0.02 * rng.standard_normal((20_000, 2))
    seen = time > 0.8
    slope = np.polyfit(*rows[seen].T, 1)[0]
    std = np.sqrt(slope**2 * rows[:, 0].var() + (rows[seen] @ [-slope, 1]).var())
    rows[~seen, 1] = np.nan
    for data in rows, np.split(rows, 4):
        assert fitted(data, ddof=0).std[1] == pytest.approx(std, rel=2e-3)


def test_transform_factorises_the_model_once(monkeypatch):
    rows, holed = punctured(3000, 100, noise=1, share=0.01)
    model, sizes, eigh = fitted(rows), [], np.linalg.eigh
    monkeypatch.setattr(np.linalg, "eigh", lambda matrix: sizes.append(len(matrix)) or eigh(matrix))
    scores = model.transform(holed)
    model.reconstruction_error(holed)
    np.testing.assert_allclose(model.transform(holed[:9]), scores[:9], atol=1e-9)
    np.testing.assert_allclose(model.transform(model.fill(holed)), scores, atol=1e-9)
    assert sizes == [100]


@pytest.mark.parametrize("seed", [245, 473])
def test_the_error_of_an_early_stop_holds_on_a_plateau(seed, monkeypatch):
    # Most cells are missing, and two of the three components are noise.
    monkeypatch.setattr(em, "QUICK_STEP", 0)
    rng = np.random.default_rng(seed)
    n, p, rank, k = (int(rng.integers(*ends)) for ends in [(300, 900), (12, 40), (0, 3), (1, 6)])
    rows = rng.standard_normal((n, rank)) @ rng.standard_normal((rank, p))
    rows += rng.choice([0.3, 1, 3]) * rng.standard_normal((n, p))
    rows[rng.random((n, p)) < 0.6] = np.nan
    early, fine = fitted(rows, k), fitted(rows, k, tol=1e-6)
    assert (rank, k) == (1, 3)
    assert (np.abs(early.eigenvalues / fine.eigenvalues - 1) <= early.error).all()
