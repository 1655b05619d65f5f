import inspect
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reference import shared_path
from scipy import sparse, stats
from sklearn import datasets, decomposition
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator
from truth import assert_fits, graded

import eckart

ATTRIBUTES = [
    "components_",
    "explained_variance_",
    "explained_variance_ratio_",
    "singular_values_",
    "mean_",
    "noise_variance_",
    "n_components_",
    "n_samples_",
    "n_features_in_",
]


@pytest.mark.parametrize("options", [{}, {"whiten": True, "scale": True}, {"missing": "drop"}])
def test_scikit_learns_checks(options):
    check_estimator(eckart.PCA(2 if options else 1, **options), on_skip=None)


def test_scikit_learns_checks_with_all_components():
    arbitrary = "null axes are arbitrary; these checks run with a count of components"
    kinds = (f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse"))
    check_estimator(
        eckart.PCA(), expected_failed_checks=dict.fromkeys(kinds, arbitrary), on_skip=None
    )


@pytest.mark.parametrize("seed", range(2))
def test_the_hard_cases(seed):
    command = [
        sys.executable,
        "-B",
        shared_path("hard_cases", "run.py"),
        "eckart.PCA",
        f"--seed={seed}",
    ]
    assert (
        "102 of 102" in subprocess.run(command, capture_output=True, text=True, check=False).stdout
    )


def test_every_argument_of_scikit_learns_has_its_default():
    ours = inspect.signature(eckart.PCA).parameters
    for name, theirs in inspect.signature(decomposition.PCA).parameters.items():
        assert (ours[name].default, ours[name].kind) == (theirs.default, theirs.kind)


@pytest.mark.parametrize("shape", [(120, 9), (15, 40)])
@pytest.mark.parametrize("k", [0, 3, 0.8])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_it_agrees_with_scikit_learn(shape, k, dtype):
    data = graded(*shape, 0.3, offset=1).astype(dtype)
    ours, theirs = eckart.PCA(k).fit(data), decomposition.PCA(k, svd_solver="full").fit(data)
    close = {"rtol": 1e-3, "atol": 1e-3} if dtype == "f4" else {"rtol": 1e-9, "atol": 1e-11}
    pairs = [(getattr(ours, name), getattr(theirs, name)) for name in ATTRIBUTES]
    pairs += [
        (getattr(ours, m)(data), getattr(theirs, m)(data)) for m in ("transform", "score_samples")
    ]
    pairs += [
        (ours.get_covariance(), theirs.get_covariance()),
        (ours.get_precision(), theirs.get_precision()),
    ]
    for mine, other in pairs:
        assert_allclose(mine, other, **close)
        assert np.asarray(mine).dtype == np.asarray(other).dtype or np.ndim(mine) == 0 or not k


@pytest.mark.parametrize("options", [{"whiten": True}, {"scale": True}])
def test_the_score_is_the_gaussian_log_density(options):
    data = graded(90, 6, offset=2) * np.arange(1, 7)
    fitted = eckart.PCA(2, **options).fit(data)
    density = stats.multivariate_normal(data.mean(axis=0), fitted.get_covariance())
    assert_allclose(fitted.score_samples(data), density.logpdf(data))
    assert_allclose(
        fitted.get_covariance().diagonal() @ (1 / fitted.model_.scale**2),
        (data / fitted.model_.scale).var(axis=0, ddof=1).sum(),
    )
    assert_allclose(fitted.get_precision() @ fitted.get_covariance(), np.eye(6), atol=1e-12)


def test_pipelines_grid_search_and_frames():
    frame, target = datasets.load_iris(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(eckart.PCA(), LogisticRegression(max_iter=500))
    search = GridSearchCV(pipeline, {"pca__n_components": [1, 3]}).fit(frame, target)
    assert search.best_params_ == {"pca__n_components": 3}
    assert isinstance(eckart.PCA(2).fit_transform(frame), np.ndarray)
    ours, theirs = (
        kind(2).set_output(transform="pandas") for kind in (eckart.PCA, decomposition.PCA)
    )
    pd.testing.assert_frame_equal(ours.fit_transform(frame[50:]), theirs.fit_transform(frame[50:]))
    assert list(pickle.loads(pickle.dumps(ours)).feature_names_in_) == list(frame.columns)
    assert isinstance(ours.inverse_transform(ours.transform(frame)), np.ndarray)


def test_transform_follows_components_flipped_in_place():
    data = graded(30, 4)
    fitted = eckart.PCA(2).fit(data)
    before = fitted.transform(data)
    fitted.components_[1] *= -1
    assert_allclose(fitted.transform(data), before * [1, -1])


@pytest.mark.parametrize("rows", [1, 13, 250])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_partial_fit_equals_fit(rows, convert):
    data, fitted = graded(500, 6, 1e-5, offset=1), eckart.PCA(5)
    for start in range(0, 500, rows):
        fitted = fitted.partial_fit(convert(data[start : start + rows]))
        if start < 3:
            fitted = pickle.loads(pickle.dumps(fitted))
            assert fitted.n_components_ == min(5, start + rows)
    assert_fits(fitted.model_, data)


def test_partial_fit_never_forgets_a_fit_in_silence():
    with pytest.raises(ValueError, match="kept no summary"):
        eckart.PCA(3).fit(graded(10, 50)).partial_fit(graded(10, 50))


def test_partial_fit_goes_on_from_fit_and_survives_a_bad_batch():
    data = graded(300, 5)
    fitted = eckart.PCA(3).fit(data[:10])
    with pytest.raises(ValueError, match="missing"):
        fitted.partial_fit(data * np.nan)
    assert_fits(fitted.partial_fit(data[10:]).model_, data)
    assert_fits(fitted.fit(data[:10]).model_, data[:10])


def test_before_fitting_there_are_no_attributes():
    assert not hasattr(eckart.PCA(), "components_")
    with pytest.raises(NotFittedError):
        eckart.PCA().transform(np.eye(2))
