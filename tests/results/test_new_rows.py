"""Columns that new rows lack, and the shrinkage of their scores."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from reference import reference_file
from scipy import sparse

import eckart
from eckart.sources.sparse import Sparse


def spiked(n, p, variances, seed=0):
    rows = np.random.default_rng(seed).standard_normal((n, p))
    rows[:, : len(variances)] *= np.sqrt(variances)
    return rows


RANDOM = np.random.default_rng(0)
ROWS = RANDOM.standard_normal((200, 2)) @ RANDOM.standard_normal((2, 8)) + spiked(200, 8, []) / 20
TABLE = pd.DataFrame(ROWS + 5, [f"r{i}" for i in range(200)], list("abcdefgh"))
FEWER = TABLE[list("hgfeca")]
WITH_GAPS = TABLE.assign(b=np.nan, d=np.nan)


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}, {"steps": "log1p"}])
def test_absent_columns_count_as_missing_cells(options, tmp_path):
    model = eckart.pca(TABLE + 5, 2, **options)
    fewer, truth = FEWER + 5, model.with_missing("fit").transform(WITH_GAPS + 5)
    with pytest.raises(ValueError, match="lacks the column 'b', 'd'"):
        model.transform(fewer)
    found = model.transform(fewer.assign(note="text"), absent="fit")
    pd.testing.assert_frame_equal(found, truth)
    assert ((found - model.transform(TABLE + 5)).std() < 0.15 * found.std()).all()
    fewer.to_csv(tmp_path / "new.csv")
    in_csr = Sparse.of(sparse.csr_array(fewer.to_numpy()), tuple(fewer.columns))
    for data in tmp_path / "new.csv", pl.from_pandas(fewer), in_csr:
        assert_allclose(np.asarray(model.transform(data, absent="fit")), truth, atol=1e-9)
    batches = model.transform(iter([fewer[:50], fewer[50:]]), absent="fit")
    assert_allclose(pd.concat(batches), truth, atol=1e-9)
    assert_allclose(model.transform(data=fewer.iloc[3], absent="fit"), truth.iloc[3])


@pytest.mark.parametrize("fit", [eckart.robust_pca, eckart.sparse_pca])
def test_so_they_do_for_other_methods(fit):
    result = fit(TABLE, 2)
    truth = result.with_missing("fit").transform(WITH_GAPS)
    assert_allclose(result.transform(FEWER, absent="fit"), truth)


def test_sparse_components_have_no_shrinkage_to_undo():
    with pytest.raises(ValueError, match="needs unrotated principal components"):
        eckart.sparse_pca(TABLE, 2).transform(TABLE, unshrink=True)


def test_a_robust_model_brings_new_rows_to_the_spread_of_the_fitted():
    random = np.random.default_rng(0)
    rows = random.standard_normal((1200, 4000))
    rows[:, 0] = np.resize([-6, 6], len(rows))
    model = eckart.robust_pca(rows[:200], 1)
    fitted, new = model.transform(rows[:200]).std(), rows[200:]
    assert model.transform(new).std() < 0.75 * fitted
    assert model.transform(new, unshrink=True).std() == pytest.approx(fitted, rel=0.1)


def test_other_faults_are_still_refused():
    model, gappy = eckart.pca(TABLE, 2), FEWER.assign(a=FEWER.a.where(FEWER.index != "r1"))
    for data, options, match in [
        (gappy, {"absent": "fit"}, "missing"),
        (TABLE.add_prefix("x"), {"absent": "fit"}, "lacks the column"),
        (ROWS[:, :5], {"absent": "fit"}, "5 features"),
        (TABLE, {"absent": "drop"}, "absent"),
        (TABLE, {"unshrink": "no"}, "unshrink"),
    ]:
        with pytest.raises((ValueError, TypeError), match=match):
            model.transform(data, **options)
    dropped = model.with_missing("drop").transform(gappy, absent="fit")
    assert_array_equal(dropped.PC1.isna(), TABLE.index == "r1")


@pytest.mark.parametrize("k", [3, 6, None])
def test_shrinkage_is_that_of_the_true_variances(k):
    n, p, variances = 200, 3000, np.array([100, 40, 15])
    model, new = eckart.pca(spiked(n, p, variances), k), spiked(1500, p, variances, seed=1)
    assert_allclose(model.shrinkage[:3], (variances - 1) / (variances + p / n - 1), atol=0.05)
    plain, unshrunk = model.transform(new), model.transform(new, unshrink=True)
    assert_allclose(unshrunk * model.shrinkage, plain, atol=1e-12)
    assert plain.std(axis=0)[2] < 0.6 * model.deviations[2]
    # The later components are within the noise.
    assert_allclose(unshrunk.std(axis=0)[:6], model.deviations[:6], rtol=0.15)
    assert_allclose(model.transform(new[0], unshrink=True), unshrunk[0], atol=1e-12)
    assert "shrink towards zero" in str(model)


@pytest.mark.parametrize("k", [1, 8])
def test_tall_data_and_strong_components_get_no_remark(k):
    model = eckart.pca(TABLE, k)
    assert_allclose(model.shrinkage[:2], 1, atol=0.02)
    assert "shrink" not in str(model)
    assert "shrink" not in str(eckart.pca(spiked(50, 200, [1e4]), 1))
    assert_array_equal(eckart.pca(eckart.from_matrix(np.cov(ROWS.T)), k).shrinkage, 1)
    assert_array_equal(eckart.pca(np.ones((3, 9)), 1).shrinkage, 1)


def test_half_of_1000_genomes_on_the_other_half():
    path, even = reference_file("genotypes", "thousand.bed"), np.arange(1092) % 2 == 0
    model = eckart.pca(eckart.genotypes(path, samples=even), 4)
    others = eckart.genotypes(path, samples=~even)
    assert model.transform(others).values.std(axis=0)[3] < 0.65 * model.deviations[3]
    unshrunk = model.transform(others, unshrink=True).values
    assert_allclose(unshrunk.std(axis=0), model.deviations, rtol=0.1)
