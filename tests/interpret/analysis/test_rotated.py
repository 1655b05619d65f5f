import numpy as np
import pandas as pd
import pytest
from drawing import new_axes
from numpy.testing import assert_allclose
from running import WINE, run

import eckart

FRAME = pd.read_csv(WINE)


@pytest.mark.parametrize("categorical", [(), "cultivar"])
@pytest.mark.parametrize("rotation", ["varimax", "promax"])
def test_a_rotated_analysis_scores_and_is_saved_as_rotated(rotation, categorical, tmp_path):
    analysis = eckart.analyze(FRAME, 3, rotation=rotation, categorical=categorical)
    analysis.save(tmp_path / "model")
    for fit in analysis, eckart.load(tmp_path / "model"):
        scores = fit.transform(FRAME)
        assert tuple(scores.columns) == fit.names == ("RC1", "RC2", "RC3")
        assert_allclose(np.cov(scores.T), analysis.rotated.phi, atol=1e-10)
        assert_allclose(scores, analysis.rotated.scores, atol=1e-10)
        assert_allclose(
            fit.inverse_transform(scores), analysis.model.inverse_transform(analysis.scores)
        )
    assert_allclose(fit.explained, analysis.rotated.explained)
    assert fit.plot.scores(FRAME, ax=new_axes()).get_xlabel().startswith("RC1")


def test_the_command_applies_it(tmp_path):
    analysis = eckart.analyze(WINE, 2, rotation="varimax")
    analysis.save(tmp_path / "model")
    run("transform", tmp_path / "model", WINE, "-o", tmp_path / "scores.npy")
    assert_allclose(np.load(tmp_path / "scores.npy"), analysis.rotated.scores, atol=1e-10)
