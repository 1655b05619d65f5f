"""The other methods and the estimators answer with steps as they do for rows that have had them."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from stepped import by_formula, spectra

import eckart

RAW = pd.DataFrame(spectra(60, 12), columns=list("abcdefghijkl"))
RAW["batch"] = np.resize(["x", "y", "z"], 60)
STEPS = ["log", "regress:batch", "top:8"]
LOGS = np.log(RAW.iloc[:, :12])
DONE = by_formula(["top:8"], (LOGS - LOGS.groupby(RAW["batch"]).transform("mean")).to_numpy())
FUNCTIONS = {
    "sparse": partial(eckart.sparse_pca, k=2),
    "robust": partial(eckart.robust_pca, k=2),
    "pursuit": eckart.low_rank_plus_sparse,
    "kernel": eckart.kernel_pca,
    "elastic": partial(eckart.elastic_map, shape=6),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_variants_take_steps_and_divisors(name, tmp_path):
    method, divisors = FUNCTIONS[name], np.linspace(1, 3, 8)
    method(RAW, steps=STEPS, scale=divisors).save(tmp_path / "model.npz")
    model, plain = eckart.load(tmp_path / "model.npz"), method(DONE / divisors)
    assert_allclose(model.transform(RAW), plain.transform(DONE / divisors), atol=1e-5)
    assert "Steps: log, then regress:batch, then top:8." in str(model)
    assert "Pareto-scaled" in str(method(DONE, scale="pareto"))


def test_a_robust_fit_checks_raw_rows():
    model = eckart.robust_pca(RAW, 2, steps=STEPS)
    assert_allclose(model.check(RAW).orthogonal_distance, model.orthogonal_distance)


@pytest.mark.parametrize(
    "make",
    [
        partial(eckart.PCA, 2, scale="pareto"),
        partial(eckart.SparsePCA, 2, alpha=0.01),
        partial(eckart.RobustPCA, 2),
        partial(eckart.KernelPCA, 2, kernel="rbf", gamma=1),
        partial(eckart.KernelPCA, 2),
        partial(eckart.ElasticMap, 6),
        eckart.LowRankPlusSparse,
    ],
)
def test_estimators_take_steps(make):
    estimator, expected = make(steps=STEPS), make().fit_transform(DONE)
    assert_allclose(estimator.fit_transform(RAW), expected, atol=1e-5)
    assert_allclose(estimator.transform(RAW[:7]), expected[:7], atol=1e-5)


def test_the_estimator_scores_raw_rows_and_refuses_partial_fit():
    estimator = eckart.PCA(2, steps=STEPS).fit(RAW)
    assert_allclose(estimator.score(RAW), eckart.PCA(2).fit(DONE).score(DONE))
    with pytest.raises(ValueError, match="fit kept no summary"):
        estimator.partial_fit(RAW)


def test_charts_calibrations_and_classes_take_covariates():
    chart = eckart.monitor(RAW, 2, steps=STEPS)
    assert_allclose(chart.check(RAW).q, eckart.monitor(DONE, 2).check(DONE).q)
    response, classes = RAW["a"].to_numpy(), np.arange(60) // 30
    calibration = eckart.pcr(RAW, response, 2, steps=STEPS)
    assert_allclose(calibration.predict(RAW), eckart.pcr(DONE, response, 2).predict(DONE))
    seen = eckart.simca(RAW, classes, 2, steps=STEPS).check(RAW)
    assert_allclose(seen.distance, eckart.simca(DONE, classes, 2).check(DONE).distance)
