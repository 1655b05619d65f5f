import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file
from scipy.linalg import block_diag
from scipy.optimize import minimize
from surveys import latent_items, survey

import eckart
from eckart.interpret.factors import extraction
from eckart.solvers.missing import em


@pytest.fixture(scope="module")
def bfi():
    return pd.read_csv(reference_file("bfi"))[expected("bfi")["columns"]].dropna()


@pytest.mark.parametrize("method", ["paf", "minres"])
def test_rs_loadings_on_bfi(bfi, method):
    wanted, model = expected("bfi")[method], eckart.factor_analysis(bfi, method=method, sign="sum")
    assert (model.k, model.rule) == (wanted["k"], "parallel")
    signs = np.sign((model.loadings * wanted["loadings"]).sum(axis=0))
    assert_allclose(model.loadings * signs, wanted["loadings"], atol=1e-5)
    assert_allclose(model.communalities, wanted["communalities"], atol=1e-5)


def test_rs_indices_of_fit_on_bfi(bfi):
    wanted, test = expected("bfi")["ml"], eckart.factor_analysis(bfi, 5).test
    found = test.chi2, test.df, test.rmsea, test.tli
    assert found == pytest.approx([wanted[name] for name in ("chisq", "df", "rmsea", "tli")], 1e-6)


def test_the_scales_of_bfi_are_found(bfi):
    model = eckart.factor_analysis(bfi, correlation="polychoric", rotation="oblimin")
    scales = {scale.columns[0][0]: scale for scale in model.scales.values()}
    assert sorted(scales) == list("ACENO")
    assert list(scales["A"].reversed) == [True, False, False, False, False]
    wanted = expected("bfi")["reliability"]
    assert (scales["A"].alpha, scales["A"].omega) == pytest.approx(
        (wanted["alpha"], wanted["omega"]), 1e-5
    )


@pytest.mark.parametrize("name", ["IDS_2", "WJIV_3_5", "DOSPERT"])
def test_like_spss_gives_its_numbers_in_its_order_and_signs(name):
    wanted = expected("spss27")[name]
    matrix = pd.read_csv(reference_file("spss27", f"{name}.csv"), index_col=0).to_numpy()
    matrix = eckart.from_matrix(matrix, wanted["n_obs"])
    for rotation, tolerance in (None, 1e-7), ("varimax", 0.0015), ("promax", 0.0015):
        options = {"method": "paf", "like": "spss", "rotation": rotation}
        model = eckart.factor_analysis(matrix, wanted["k"], **options)
        assert_allclose(model.loadings, wanted[rotation or "paf"], atol=tolerance)
    assert_allclose(model.phi, wanted["promax_phi"], atol=0.0015)


@pytest.mark.parametrize("seed", range(8))
def test_minres_leaves_residuals_as_small_as_a_general_optimiser_does(seed):
    data, k = latent_items(40, seed), 1 + seed % 4
    correlation = data.corr().to_numpy()

    def squares(parameters):
        loadings = parameters[10:].reshape(10, k)
        residuals = loadings @ loadings.T + np.diag(parameters[:10]) - correlation
        return (residuals**2).sum(), np.r_[
            2 * residuals.diagonal(), 4 * (residuals @ loadings).ravel()
        ]

    start = np.r_[np.full(10, 0.5), eckart.pca(data, k, scale=True).loadings.ravel()]
    bounds = [(0.005, None)] * 10 + [(None, None)] * (10 * k)
    theirs = minimize(squares, start, jac=True, bounds=bounds, tol=1e-14)
    model = eckart.factor_analysis(data, k, method="minres")
    assert model.converged
    assert squares(np.r_[model.uniquenesses, model.loadings.flat])[0] <= theirs.fun + 1e-9
    assert model.objective >= eckart.factor_analysis(data, k).objective - 1e-9


@pytest.mark.parametrize("method", ["ml", "paf", "minres"])
def test_an_exact_model_fits_perfectly(method):
    loadings = np.linspace(0.9, 0.4, 6)
    matrix = eckart.from_matrix(np.outer(loadings, loadings) + np.diag(1 - loadings**2), 500)
    model = eckart.factor_analysis(matrix, method=method)
    assert_allclose(model.loadings, loadings[:, None], atol=1e-7)
    assert_allclose(model.correlation, matrix.correlation, atol=1e-12)
    assert (model.test.chi2, model.test.rmsea) == pytest.approx((0, 0), abs=1e-8)
    assert model.test.tli > 1


def test_polychoric_loadings_are_not_shrunk_by_coarse_answers():
    latent = latent_items(5000)
    wanted = eckart.factor_analysis(latent, 2, rotation="varimax").loadings
    errors = [
        abs(
            eckart.factor_analysis(latent > 0.5, 2, correlation=name, rotation="varimax").loadings
            - wanted
        ).max()
        for name in ("polychoric", "pearson")
    ]
    assert errors[0] < 0.04 < 0.1 < errors[1]


@pytest.mark.parametrize("seed", range(4))
def test_parallel_analysis_allows_for_the_noise_of_polychoric_correlations(seed):
    rng = np.random.default_rng(seed)
    latent = 0.6 * rng.standard_normal((400, 1)) + 0.8 * rng.standard_normal((400, 20))
    assert eckart.factor_analysis(latent > 0.8, correlation="polychoric").k == 1


def test_scales_and_stray_items():
    items = survey(2000)
    model = eckart.factor_analysis(items, rotation="varimax")
    assert (model.loads_nowhere, model.loads_twice) == (("z",), ("x",))
    first, second = model.scales.values()
    assert (first.columns, second.columns) == (
        ("a1", "a2", "a3", "a4", "x"),
        ("b1", "b2", "b3", "b4"),
    )
    wanted = eckart.reliability(items[list(first.columns)], reverse="a4")
    assert (first.alpha, first.omega) == pytest.approx((wanted.alpha, wanted.omega))
    assert f"{wanted.alpha:.3f}" in str(model)
    assert "No factor with a loading of 0.3 or more: 'z'" in str(model)


@pytest.mark.parametrize("correlation", ["pearson", "spearman", "polychoric"])
def test_pairwise_scores_incomplete_rows_and_is_saved(correlation, tmp_path):
    items = survey().assign(same=2)
    gappy = items.mask(np.random.default_rng(0).random(items.shape) < 0.05)
    options = {"correlation": correlation, "rotation": "promax", "method": "minres"}
    model = eckart.factor_analysis(gappy, 2, missing="pairwise", **options)
    assert [remark.code for remark in model.remarks] == ["pairwise", "constant"]
    full = eckart.factor_analysis(items, 2, **options).transform(items)
    assert (model.transform(gappy).corrwith(full) > 0.97).all()
    model.save(tmp_path / "model")
    loaded = eckart.load(tmp_path / "model")
    assert str(loaded) == str(model)
    assert_allclose(loaded.correlation, model.correlation)


def test_a_rule_keeps_no_more_factors_than_can_be_determined_except_in_spss():
    pairs = survey()[["a1", "a2", "b1", "b2"]]
    assert eckart.factor_analysis(pairs).k == 1
    model = eckart.factor_analysis(pairs, method="paf", like="spss")
    assert (model.k, model.rule, model.test.undefined.code) == (2, "kaiser", "no-freedom")


def test_weights_are_matched_by_label_and_columns_chosen():
    items = survey().rename(index="r{}".format)
    counts = pd.Series(np.random.default_rng(0).integers(0, 3, 400), items.index)
    names = list(items)[:8]
    found = eckart.factor_analysis(items, 2, weights=counts[::-1], columns=names)
    assert_allclose(
        found.loadings, eckart.factor_analysis(items[names], 2, weights=counts.array).loadings
    )


@pytest.mark.filterwarnings("ignore:.*did not converge")
@pytest.mark.parametrize("method", [eckart.factor_analysis, eckart.rank])
def test_a_fill_that_did_not_converge_is_said(method, monkeypatch):
    monkeypatch.setattr(em, "MOST_STEPS", 1)
    gappy = latent_items().mask(np.random.default_rng(0).random((400, 10)) < 0.3)
    found = method(gappy, 2, missing="fit")
    assert not found.converged
    assert "cells-not-converged" in [remark.code for remark in found.remarks]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "pca"}, "method cannot be"),
        ({"correlation": "kendall"}, "correlation cannot be"),
        ({"missing": "listwise"}, "missing cannot be .*'pairwise'"),
        ({"like": "sas"}, "like cannot be"),
        ({"normalize": "no"}, "give True or False"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ValueError, match=message):
        eckart.factor_analysis(survey(), **options)


def test_a_matrix_without_its_rows_needs_k():
    with pytest.raises(ValueError, match="pass n_rows to from_matrix, or give k"):
        eckart.factor_analysis(eckart.from_matrix(survey().corr()))


@pytest.mark.parametrize("seed", range(12))
def test_least_squares_ends_where_newtons_method_alone_does(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    rows = rng.normal(size=(300, 3)) @ rng.normal(size=(3, 14)) + rng.normal(size=(300, 14))
    found = eckart.factor_analysis(rows, 1 + seed % 4, method="minres")
    monkeypatch.setattr(extraction, "GAUSS_STEPS", 0)
    wanted = eckart.factor_analysis(rows, found.k, method="minres")
    assert_allclose(found.loadings, wanted.loadings, atol=1e-6)
    implied = found.loadings @ found.loadings.T + np.diag(found.uniquenesses)
    ratio = np.linalg.solve(implied, np.corrcoef(rows.T))
    assert found.objective == pytest.approx(ratio.trace() - np.linalg.slogdet(ratio)[1] - 14)


def test_least_squares_does_not_settle_on_the_lesser_of_two_unrelated_groups():
    # Eight weakly linked items have the first component, but three closer ones the first factor.
    matrix = block_diag(np.full((8, 8), 0.15), np.full((3, 3), 0.5))
    np.fill_diagonal(matrix, 1)
    model = eckart.factor_analysis(eckart.from_matrix(matrix, 500), 1, method="minres")
    assert_allclose(model.loadings[:, 0], [0] * 8 + [0.5**0.5] * 3, atol=1e-6)
