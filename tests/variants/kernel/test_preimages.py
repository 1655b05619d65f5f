"""Pre-images are learned anew from a loaded model, so they must not depend on rounding."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from eckart.variants.kernel.preimages import Preimages


@pytest.mark.parametrize("seed", range(4))
def test_noiseless_rows_give_a_ridge_regression_to_nine_digits(seed):
    random = np.random.default_rng(seed)
    scores, new = random.standard_normal((2, 12, 2))
    unit = np.linalg.norm(scores.std(axis=0))

    def features(points):
        gaussians = np.exp(-cdist(points, scores, "sqeuclidean") / unit**2)
        return np.column_stack([np.ones(len(points)), points, gaussians])

    rows = features(scores) @ random.standard_normal((15, 5))
    targets = np.vstack([rows, np.zeros((12, 5))])

    def ridge(penalty):
        """One problem of least squares, with a further row for each penalised weight."""
        system = np.vstack([features(scores), np.sqrt(penalty) * np.eye(15)[3:]])
        return features(new) @ np.linalg.lstsq(system, targets)[0]

    found = Preimages(scores, rows)(new)
    # Cross-validation chooses among these penalties. Without noise it takes a small one.
    answers = [ridge(penalty) for penalty in 12 * np.logspace(-11, -5, 13)]
    assert min(np.abs(found - answer).max() for answer in answers) < 1e-9
