import pickle
from operator import attrgetter

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import eckart

RNG = np.random.default_rng(0)
LOGS = RNG.normal(size=(80, 2)) @ RNG.normal(size=(2, 9)) + 0.2 * RNG.normal(size=(80, 9))
FRAME = pd.DataFrame(np.exp(LOGS), columns=list("abcdefghi"))


@pytest.mark.parametrize("scale", [True, False, "pareto", np.arange(1.0, 10)])
def test_an_analysis_with_a_step_is_that_of_the_stepped_table(scale, tmp_path):
    options = {"scale": scale, "supplementary_rows": [2], "rotation": "varimax"}
    stepped, plain = (
        eckart.analyze(FRAME, 2, steps="log", **options),
        eckart.analyze(LOGS, 2, **options),
    )
    for part in "scores", "rows.t2", "rows.q", "intervals.loadings", "correlation":
        assert_allclose(attrgetter(part)(stepped), attrgetter(part)(plain), rtol=1e-6, atol=1e-9)
    assert_allclose(stepped.with_components(3).scores[:, :2], plain.scores)
    assert pickle.loads(pickle.dumps(stepped)).suggested_k["cv"] == plain.suggested_k["cv"]
    stepped.save(tmp_path / "model")
    assert_allclose(eckart.load(tmp_path / "model").transform(FRAME), plain.rotated.scores)


def test_pareto_divides_by_the_root_of_the_deviation_in_the_bootstrap_too():
    rows = RNG.normal(size=(4000, 2)) * [100, 1]
    analysis = eckart.analyze(rows, 2, scale="pareto")
    assert_allclose(analysis.eigenvalues, rows.std(axis=0, ddof=1), rtol=1e-2)
    # The eigenvalue is then a standard deviation, whose relative error is 1 / √(2n).
    low, high = analysis.intervals.eigenvalues[0] / analysis.eigenvalues[0]
    assert (high - low) / 2 == pytest.approx(1.96 / 8000**0.5, rel=0.15)


def test_steps_are_learnt_from_the_fitted_rows_alone():
    frame = FRAME.assign(a=np.r_[1e6, np.full(79, 1.0)])
    analysis = eckart.analyze(frame, 2, steps="top:4", supplementary_rows=[0])
    assert set(analysis.columns) == set(frame[1:].var().nlargest(4).index)


def test_a_step_that_chooses_columns_does_not_flatter_q2():
    noise = RNG.normal(size=(30, 600))
    assert eckart.analyze(noise, 2, steps="top:20", scale=False).cross_validation.q2.max() < 0.03


def test_a_column_of_the_sheet_is_regressed_out():
    sheet = pd.DataFrame({"batch": list("xy") * 40})
    frame = pd.DataFrame(LOGS).add(9 * (sheet.batch == "x"), axis=0)
    analysis = eckart.analyze(frame, 2, meta=sheet, steps="regress:batch")
    assert analysis.associations.strength.max() < 1e-12
    assert analysis.suggested_k["cv"] == 2


def test_a_bad_cell_is_placed_in_the_whole_table():
    frame = FRAME.copy()
    frame.loc[9, "c"] = 0
    with pytest.raises(ValueError, match=r"'c'.*row index 9"):
        eckart.analyze(frame, steps="log", supplementary_rows=[0, 1])
