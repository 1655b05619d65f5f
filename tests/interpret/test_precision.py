import numpy as np
import pytest
from numpy.testing import assert_allclose
from saved_results import MIXED, ROWS

import eckart

NARROW = ROWS.astype(np.float32)
HOLED = np.where(np.eye(*ROWS.shape, dtype=bool), np.nan, NARROW)


@pytest.mark.parametrize("method", [eckart.analyze, eckart.factor_analysis])
@pytest.mark.parametrize("fitted", [NARROW, ROWS, ROWS.astype(int)], ids=["f4", "f8", "int"])
@pytest.mark.parametrize("new", [NARROW, HOLED, ROWS], ids=["f4", "holed f4", "f8"])
def test_scores_have_the_precision_of_those_of_pca(method, fitted, new):
    result, model = (fit(fitted, 1, missing="fit") for fit in (method, eckart.pca))
    scores = result.transform(new)
    assert scores.dtype == model.transform(new).dtype
    assert result.inverse_transform(scores).dtype == scores.dtype


def test_the_statistics_of_float32_keep_their_digits():
    narrow, wide = (
        eckart.analyze(rows * 1e25, 2, scale=False, rotation="varimax")
        for rows in (NARROW, NARROW.astype(float))
    )
    assert narrow.scores.dtype == narrow.rotated.scores.dtype == np.float32
    assert narrow.rows.contribution.dtype == np.float64
    assert_allclose(narrow.rows.contribution, wide.rows.contribution, atol=1e-5)
    assert_allclose(narrow.scores, narrow.model.transform(NARROW * 1e25), atol=1e20)


def test_mixed_scores_follow_the_numbers():
    table = MIXED.astype(dict.fromkeys("abcde", np.float32))
    analysis = eckart.analyze(table, 2, categorical="kind")
    assert analysis.scores.dtype == analysis.transform(table).to_numpy().dtype == np.float32


def test_a_ranking_stays_in_float64_so_that_rounding_makes_no_ties():
    ranking = eckart.rank(NARROW)
    assert ranking.score.dtype == np.float64
    assert_allclose(ranking.transform(NARROW), np.c_[ranking.score, ranking.rank])
