import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import eckart

RNG = np.random.default_rng(0)
NAMES = [f"s{i}" for i in range(45)]
SHEET = pd.DataFrame(
    {"batch": list("xyz") * 15, "age": RNG.normal(50, 9, 45), "tube": NAMES[::-1]}, NAMES
)
TABLE = pd.DataFrame(RNG.normal(size=(45, 6)), NAMES).add(1.5 * (SHEET.batch == "x"), axis=0)


def test_the_tests_are_anova_and_pearsons():
    sheet = SHEET.assign(age=SHEET.age.where(np.arange(45) > 3))
    analysis = eckart.analyze(TABLE, 3, meta=sheet.sample(frac=1, random_state=0))
    found = analysis.associations
    assert (found.names, found.strength.shape) == (("batch", "age", "tube"), (3, 3))
    for j, scores in enumerate(analysis.scores.T):
        anova = stats.f_oneway(*(scores[i::3] for i in range(3)))
        pearson = stats.pearsonr(sheet.age[4:], scores[4:])
        assert_allclose(found.p_value[:2, j], [anova.pvalue, pearson.pvalue], rtol=1e-8)
        eta2 = 2 * anova.statistic / (2 * anova.statistic + 42)
        assert_allclose(found.strength[:2, j], [eta2, pearson.statistic**2], rtol=1e-8)
    assert np.isnan(found.p_value[2]).all()
    adjusted = stats.false_discovery_control(found.p_value[:2].ravel())
    assert found.significant()[:2].ravel().tolist() == (adjusted <= 0.05).tolist()
    assert found.significant()[0, 0]


def test_weights_count_as_repeated_rows():
    frame, counts = TABLE.join(SHEET[["batch", "age"]]), RNG.integers(0, 4, 45)
    weighted = eckart.analyze(frame, 2, supplementary=["age", "batch"], weights=counts)
    repeated = eckart.analyze(
        frame.loc[frame.index.repeat(counts)], 2, supplementary=["age", "batch"]
    )
    assert_allclose(weighted.associations.p_value, repeated.associations.p_value, rtol=1e-7)


def test_a_component_that_was_not_kept_can_be_had():
    few, many = (eckart.analyze(TABLE, k, meta=SHEET, supplementary="age") for k in (1, 4))
    more = few.with_components(4)
    assert_allclose(more.scores, many.scores)
    assert_allclose(more.supplementary.coordinates, many.supplementary.coordinates)
    assert few.with_components(99).k == 6


@pytest.mark.parametrize("rank", [2, 5])
def test_q2_rises_to_the_true_rank_and_no_further(rank):
    rows = RNG.normal(size=(300, rank)) @ RNG.normal(size=(rank, 20)) + RNG.normal(size=(300, 20))
    q2 = eckart.analyze(rows, 1, scale=False).cross_validation.q2
    assert (np.diff(q2[:rank]) > 0.03).all()
    assert q2[rank:].max() < q2[rank - 1] + 0.005
    # The noise, of variance 1 in each cell, cannot be predicted.
    assert 0.5 < q2[rank - 1] / (1 - 20 / rows.var(axis=0).sum()) < 1
    assert eckart.analyze(eckart.moments(rows)).cross_validation is None
