import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import expected, reference_file

import eckart


def regular_rows(n, p=8, seed=0):
    rng = np.random.default_rng(seed)
    return rng.normal(size=(n, 2)) @ rng.normal(size=(2, p)) + 0.3 * rng.normal(size=(n, p))


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("name", ["octane", "hbk"])
def test_the_published_outliers_are_found(name, scale):
    frame, truth = pd.read_csv(reference_file(name)), expected(name)
    analysis = eckart.analyze(
        frame.drop(columns="octane", errors="ignore"), truth["k"], scale=scale
    )
    published = truth["published"]["outliers_1based"]
    farthest = np.argsort(-analysis.rows.diagnostics.excess)[: len(published)] + 1
    assert sorted(farthest) == published
    assert len(published) <= analysis.rows.outlier.sum() <= len(published) + 2


def test_a_cluster_does_not_hide_itself():
    rows = regular_rows(200)
    rows[:40] += 6 * np.random.default_rng(1).normal(size=8)
    analysis = eckart.analyze(rows, 2)
    classical = np.square(analysis.scores / analysis.model.deviations).sum(axis=1)
    assert (classical[:40] > 9.2).mean() < 0.2
    assert analysis.rows.outlier[:40].all()
    assert analysis.rows.outlier[40:].mean() < 0.06


@pytest.mark.parametrize("n", [2000, 30_000])
def test_each_limit_is_passed_by_one_regular_row_in_a_hundred(n):
    rows = eckart.analyze(regular_rows(n), 2).rows
    assert np.mean(rows.t2 > rows.diagnostics.t2_limit) == pytest.approx(0.01, abs=0.006)
    assert np.mean(rows.q > rows.diagnostics.q_limit) == pytest.approx(0.012, abs=0.009)
    assert rows.t2.mean() == pytest.approx(2, rel=0.06)


def test_the_variable_that_was_changed_has_the_largest_part():
    rows = regular_rows(300, 12)
    rows[7, 4] -= 5
    rows[9, 10] += 5
    parts = eckart.analyze(rows, 2).rows.diagnostics.contributions([7, 9])
    assert (parts[0].argmin(), parts[1].argmax()) == (4, 10)
    assert_allclose(np.abs(parts).sum(axis=1), 100)


def test_rows_that_were_not_fitted_are_judged_unless_they_were_dropped():
    rows = regular_rows(80)
    rows[0] += 20 * np.eye(8)[0]
    rows[1, 1] = np.nan
    found = eckart.analyze(rows, 2, supplementary_rows=[0], missing="drop").rows
    assert found.outlier[:2].tolist() == [True, False]
    assert np.isnan(found.t2[1])
    assert np.isfinite(eckart.analyze(rows, 2, missing="fit").rows.q).all()


def test_with_every_component_kept_only_t2_counts():
    rows = regular_rows(500, 3)
    rows[3] = 15, -15, 15
    found = eckart.analyze(rows, None).rows
    assert found.outlier[3]
    assert not (found.q > found.diagnostics.q_limit).any()


def test_a_rare_category_is_no_outlier_and_too_few_rows_are_not_judged():
    frame = pd.DataFrame(regular_rows(60)).assign(kind=["rare", *["usual"] * 59])
    frame.iloc[0, :8] = frame.iloc[:, :8].mean()
    assert not eckart.analyze(frame, 3, categorical="kind").rows.outlier[0]
    few = eckart.analyze(regular_rows(6), 2)
    assert np.isnan(few.rows.t2).all()
    assert not few.rows.outlier.any()
    assert "fewer than ten rows" in few.undefined["outliers"]


def test_a_later_change_to_the_table_never_gives_another_answer():
    short, long = regular_rows(100), regular_rows(12_000)
    wanted = eckart.analyze(short, 2).rows.t2
    first, second = eckart.analyze(short, 2), eckart.analyze(long, 2)
    short[5] = long[5] = 50
    assert_allclose(pickle.loads(pickle.dumps(first)).rows.t2, wanted)
    with pytest.raises(ValueError, match="changed after it was analysed"):
        _ = second.rows.t2


def test_where_most_rows_are_the_same_the_others_are_not_all_outliers():
    rows = regular_rows(100)
    rows[:75] = 0
    found = eckart.analyze(rows, 2).rows
    assert np.isfinite(found.diagnostics.excess).all()
    assert found.outlier.sum() < 15
