import json

import docx
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file
from running import refusal, run
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import eckart


def mixtures(n=40, p=12, seed=0):
    """Three analytes, of which the response is the least of them."""
    random = np.random.default_rng(seed)
    amounts = random.standard_normal((n, 3)) * [5, 3, 1]
    x = amounts @ random.standard_normal((3, p)) + 0.05 * random.standard_normal((n, p)) + 50
    return x, amounts[:, 2] + 0.1 * random.standard_normal(n) + 7


def table():
    x, y = mixtures()
    return pd.DataFrame(x, [f"s{i}" for i in range(40)], list("abcdefghijkl")).assign(fat=y)


def test_gasoline_gives_rs_answers():
    wanted = expected("gasoline")
    fit = eckart.pcr(reference_file("gasoline"), "octane", wanted["k"], folds=60)
    assert_allclose(fit.coef, wanted["coef"], rtol=1e-7, atol=1e-9)
    assert_allclose(fit.intercept, wanted["intercept"], rtol=1e-9)
    assert_allclose(fit.rmsecv[:10], wanted["rmsecv_leave_one_out"], rtol=1e-7)


@pytest.mark.parametrize("shape", [(200, 6), (30, 12), (20, 70)])
@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("folds", [2, 7, 1000])
def test_the_errors_are_those_of_a_pipeline_refitted_in_each_fold(shape, scale, folds):
    x, y = mixtures(*shape)
    fit = eckart.pcr(x, y, 4, scale=scale, folds=folds)
    pipeline = make_pipeline(
        StandardScaler(with_std=scale), PCA(4, svd_solver="full"), LinearRegression()
    )
    held_out = cross_val_predict(pipeline, x, y, cv=PredefinedSplit(np.arange(len(y)) % folds))
    assert_allclose(fit.held_out, held_out, rtol=1e-7)
    assert_allclose(fit.rmsecv[3], np.sqrt(np.mean((held_out - y) ** 2)), rtol=1e-6)
    assert_allclose(fit.predict(x + 1), pipeline.fit(x, y).predict(x + 1), rtol=1e-7)
    assert_allclose(x @ fit.coef + fit.intercept, fit.fitted, rtol=1e-9)


@pytest.mark.parametrize("steps", [["snv"], ["msc", "top:6"]])
def test_each_fold_learns_its_own_steps(steps):
    x, y = mixtures()
    fit, held = eckart.pcr(x, y, 3, steps=steps, folds=4), np.arange(40) % 4 == 1
    assert_allclose(
        fit.held_out[held], eckart.pcr(x[~held], y[~held], 3, steps=steps).predict(x[held])
    )


def test_all_the_components_give_least_squares_even_where_columns_repeat():
    x, y = mixtures(p=4)
    fit = eckart.pcr(x[:, [0, 1, 2, 3, 3]], y, None)
    assert_allclose(fit.fitted, LinearRegression().fit(x, y).predict(x))


def test_cross_validation_finds_the_analytes():
    counts = [eckart.pcr(*mixtures(100, 30, seed)).k for seed in range(20)]
    assert min(counts) == 3
    assert counts.count(3) >= 14


def test_repeated_measurements_are_held_out_together():
    random = np.random.default_rng(0)
    x, y = random.standard_normal((20, 100)).repeat(3, 0), random.standard_normal(20).repeat(3)
    x += 0.01 * random.standard_normal(x.shape)
    assert eckart.pcr(x, y).q2.max() > 0.9
    assert eckart.pcr(x, y, folds=np.arange(20).repeat(3)).q2.max() < 0.3


def test_the_response_is_matched_by_label_and_may_have_gaps():
    frame = table()
    response = frame.pop("fat").mask(frame.index == "s3")
    fit = eckart.pcr(frame, response[::-1], 3)
    assert (fit.n_rows, fit.remarks[0].code) == (39, "no-response")
    assert_allclose(
        fit.coef, eckart.pcr(frame.drop("s3").to_numpy(), response.dropna().to_numpy(), 3).coef
    )


def test_gaps_in_the_variables_are_filled():
    x, y = mixtures(60)
    holed = np.where(np.random.default_rng(1).random(x.shape) < 0.03, np.nan, x)
    fit = eckart.pcr(holed, y, 3, missing="fit", folds=3)
    assert fit.rmsecv[2] < 0.15
    assert_allclose(fit.predict(holed), y, atol=0.4)


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        (np.ones(40), {}, "a response that varies"),
        (np.arange(39.0), {}, "39 values for 40 rows"),
        (np.ones((40, 2)), {}, "one value for each row"),
        (["high"] * 40, {}, "must hold numbers"),
        ([np.inf, *range(39)], {}, "infinity at row index 0"),
        ("protein", {}, "'protein', which is not there"),
        ("fat", {"folds": 1}, "folds cannot be 1"),
        ("fat", {"folds": np.zeros(40)}, "too few rows"),
        ("fat", {"k": 13}, "at most 12"),
    ],
)
def test_bad_arguments(y, options, message):
    with pytest.raises(ValueError, match=message):
        eckart.pcr(table(), y, **options)


@pytest.mark.parametrize(("lang", "heading"), [("en", "Predicting fat"), ("zh", "预测")])
def test_from_a_file_to_a_page_and_to_new_predictions(tmp_path, monkeypatch, lang, heading):
    monkeypatch.chdir(tmp_path)
    frame = table()
    frame.loc["s7", "fat"] += 3
    frame.to_csv("known.csv", sep=";", decimal=",")
    frame.drop(columns="fat").iloc[:5, ::-1].to_csv("new.csv")
    outputs = "--report", "page.html", "--model", "m", "-o", "rows.csv", "--lang", lang
    printed = run(
        "regress", "known.csv", "--response", "fat", "--columns", "a:k", "--json", *outputs
    )
    fit = eckart.pcr(frame.drop(columns="l"), "fat")
    assert_allclose(json.loads(printed.stdout)["coef"], fit.coef)
    assert_allclose(pd.read_csv("rows.csv", index_col=0).loc[frame.index, "held_out"], fit.held_out)
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert heading in page
    assert ("worth measuring again: s7" in page) == (lang == "en")
    run("transform", "m", "new.csv", "-o", "predicted.csv")
    assert_allclose(pd.read_csv("predicted.csv")["fat"], fit.fitted[:5])
    assert "'protein'" in refusal("regress", "known.csv", "--response", "protein")


def test_the_response_may_be_in_a_sample_sheet(tmp_path):
    frame = table()
    frame.pop("fat")[::-1].to_csv(tmp_path / "lab.csv")
    frame.to_csv(tmp_path / "x.csv")
    printed = run(
        "regress", tmp_path / "x.csv", "--response", "fat", "--meta", tmp_path / "lab.csv", "--json"
    )
    assert_allclose(json.loads(printed.stdout)["coef"], eckart.pcr(table(), "fat").coef)


@pytest.mark.parametrize("shape", [(200, 6), (30, 12), (20, 70)])
def test_weights_count_as_repeated_rows(shape):
    x, y = mixtures(*shape)
    counts, groups = np.arange(len(y)) % 3, np.arange(len(y)) // 3 % 5
    fit = eckart.pcr(x, y, 3, weights=counts, folds=groups)
    copies = eckart.pcr(x.repeat(counts, 0), y.repeat(counts), 3, folds=groups.repeat(counts))
    assert_allclose(fit.predict(x), copies.predict(x), rtol=1e-8)
    assert_allclose(fit.q2[:5], copies.q2[:5], rtol=1e-7)
    assert_allclose([fit.rmse, fit.intercept], [copies.rmse, copies.intercept], rtol=1e-7)


def test_wide_rows_of_low_rank_are_validated_like_any_others():
    random = np.random.default_rng(0)
    x = random.standard_normal((30, 6)) * np.logspace(0, -7, 6) @ random.standard_normal((6, 80))
    y = random.standard_normal(30)
    pipeline = make_pipeline(PCA(6, whiten=True, svd_solver="full"), LinearRegression())
    held_out = cross_val_predict(pipeline, x, y, cv=PredefinedSplit(np.arange(30) % 10))
    assert_allclose(eckart.pcr(x, y, 6).held_out, held_out, atol=1e-6)


@pytest.mark.parametrize("shape", [(200, 6), (30, 12), (20, 70)])
def test_held_out_distances_are_those_of_a_refitted_pca(shape):
    x, y = mixtures(*shape)
    fit, held = eckart.pcr(x, y, 3), np.arange(len(y)) % 10 == 4
    pca = PCA(3, svd_solver="full").fit(x[~held])
    scores = pca.transform(x[held])
    t2 = np.sum(scores**2 / pca.explained_variance_, axis=1)
    q = np.sum((x[held] - pca.inverse_transform(scores)) ** 2, axis=1)
    wanted = np.maximum(t2 / fit.t2_limit, q / fit.q_limit)
    assert_allclose(fit.held_out_distance[held], wanted, rtol=1e-6)


def test_rows_like_the_fitted_ones_are_seldom_flagged():
    rates = []
    for seed in range(20):
        x, y = mixtures(2060, 100, seed)
        rates.append(np.mean(eckart.pcr(x[:60], y[:60]).distance(x[60:]) > 1))
    assert 0.0005 < np.mean(rates) < 0.005


def test_a_prediction_for_a_strange_row_is_flagged(caplog):
    x, y = mixtures(70, 100)
    fit, new = eckart.pcr(x[:60], y[:60]), x[60:]
    new[3, 40:45] += 1  # a band that no fitted row has
    new[7] = fit.model.mean + 10 * fit.model.loadings[:, 0]
    fit.predict(new[:3])
    assert not caplog.text
    assert np.flatnonzero(fit.distance(new[:10]) > 1).tolist() == [3, 7]
    fit.predict(new[:10])
    assert "2 of 10 predictions" in caplog.text


def test_the_octane_samples_with_alcohol_are_unlike_the_others():
    frame = pd.read_csv(reference_file("octane")).select_dtypes("number")
    alcohol = np.array(expected("octane")["published"]["outliers_1based"]) - 1
    fit = eckart.pcr(frame.drop(alcohol), "octane")
    assert np.flatnonzero(fit.distance(frame) > 1).tolist() == sorted(alcohol)


def test_only_a_workbook_lists_the_coefficients_of_a_spectrum(tmp_path):
    fit = eckart.pcr(*mixtures(40, 150), 3)
    for name in "r.docx", "r.xlsx":
        fit.save_report(tmp_path / name)
    assert max(len(each.rows) for each in docx.Document(tmp_path / "r.docx").tables) == 41
    sheet = pd.read_excel(tmp_path / "r.xlsx", "Coefficients", index_col=0)
    assert_allclose(sheet["Coefficient"], [fit.intercept, *fit.coef])
