import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.utils.estimator_checks import check_estimator

import eckart


@pytest.mark.parametrize("options", [{"shape": (5, 4)}, {"shape": 6, "scale": True}])
def test_passes_scikit_learns_checks(options):
    check_estimator(eckart.ElasticMap(**options), on_skip=None)


def test_agrees_with_the_function_and_names_its_outputs():
    frame = pd.DataFrame(np.random.default_rng(0).random((80, 3)), columns=list("abc"))
    estimator, model = eckart.ElasticMap((5, 4)), eckart.elastic_map(frame, (5, 4))
    scores = estimator.set_output(transform="pandas").fit_transform(frame)
    assert list(scores.columns) == ["elasticmap0", "elasticmap1"]
    assert_allclose(scores, model.transform(frame))
    assert_allclose(estimator.inverse_transform(scores), model.inverse_transform(scores.to_numpy()))
