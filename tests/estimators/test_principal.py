import inspect
import os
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


@pytest.mark.parametrize("shape", [(3000, 600), (1100, 1024)])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_partial_fit_goes_on_whichever_route_is_the_fastest(shape, convert):
    rng = np.random.default_rng(0)
    data = rng.standard_normal(shape) * (rng.random(shape) < 0.05) / np.arange(1, shape[1] + 1)
    fitted = eckart.PCA(2).fit(convert(data[:-50])).partial_fit(convert(data[-50:]))
    expected = np.linalg.eigvalsh(np.cov(data.T))[:-3:-1]
    assert_allclose(fitted.explained_variance_, expected, rtol=1e-8)


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_whitening_follows_variances_that_are_set_or_changed_in_place(method):
    data = graded(30, 4, 0.1)
    theirs = decomposition.PCA(2, whiten=True).fit(data)
    changed, assigned = (getattr(eckart.PCA(2, whiten=True), method)(data) for _ in range(2))
    theirs.explained_variance_ += 1
    changed.explained_variance_ += 1
    assigned.explained_variance_ = theirs.explained_variance_
    scores = theirs.transform(data)
    for ours in changed, assigned:
        assert_allclose(ours.transform(data), scores)
        assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))


def test_whitening_variances_beyond_the_range_of_floats():
    scores = eckart.PCA(2, whiten=True).fit_transform(graded(30, 4, 0.1) * 1e200)
    assert_allclose(scores.std(axis=0, ddof=1), 1)


@pytest.mark.parametrize(
    ("name", "options"), [("PCA", {}), ("PCA", {"whiten": True}), ("SparsePCA", {})]
)
def test_an_estimator_rebuilt_from_stored_attributes(name, options):
    data = datasets.load_iris().data
    theirs, ours = (
        getattr(decomposition, name)(2, **options).fit(data),
        getattr(eckart, name)(**options),
    )
    for attribute in "components_", "mean_", "explained_variance_", "noise_variance_":
        setattr(ours, attribute, getattr(theirs, attribute, None))
    scores = theirs.transform(data)
    assert_allclose(ours.transform(data), scores, atol=1e-10)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))
    assert list(ours.get_feature_names_out()) == list(theirs.get_feature_names_out())
    if name == "PCA" and not options:
        assert ours.score(data) == pytest.approx(theirs.score(data))
        assert_allclose(ours.get_precision(), theirs.get_precision())
    with pytest.raises(ValueError, match="expecting 4 features"):
        ours.transform(data[:, :3])


def test_without_centring_it_is_a_truncated_svd():
    data = graded(60, 5, 0.1, offset=3)
    ours, theirs = eckart.PCA(2, center=False), decomposition.TruncatedSVD(2, algorithm="arpack")
    assert_allclose(ours.fit_transform(data), theirs.fit_transform(data), atol=1e-10)
    assert_allclose(ours.singular_values_, theirs.singular_values_)
    stream = eckart.PCA(2, center=False).partial_fit(data[:9]).partial_fit(data[9:])
    assert_allclose(stream.components_, theirs.components_, atol=1e-10)
    assert not stream.mean_.any()


@pytest.mark.parametrize("solver", ["full", "covariance_eigh", "arpack"])
@pytest.mark.parametrize("convert", [np.asarray, sparse.csr_array])
def test_an_exact_solver_gives_exact_components(solver, convert):
    rng = np.random.default_rng(0)
    data = rng.random((1000, 300)) * (rng.random((1000, 300)) < 0.3) * rng.random(300)
    expected = decomposition.PCA(2, svd_solver="full").fit(data).components_
    found = eckart.PCA(2, svd_solver=solver).fit(convert(data)).components_
    assert_allclose(found, expected, rtol=0, atol=1e-12)


DISPATCHED = """
import pickle
import array_api_strict as strict, numpy as np, sklearn, eckart

rows = np.random.default_rng(0).standard_normal((40, 5))
array, plain = strict.asarray(rows, device=strict.Device("device1")), eckart.PCA(2, whiten=True)
assert type(plain.fit(array).components_) is np.ndarray
with sklearn.config_context(array_api_dispatch=True):
    for method in "fit", "partial_fit":
        fitted = pickle.loads(pickle.dumps(getattr(eckart.PCA(2, whiten=True), method)(array)))
        for answer in [
            lambda pca, x: pca.components_,
            lambda pca, x: pca.explained_variance_,
            lambda pca, x: pca.get_precision(),
            lambda pca, x: pca.score_samples(x),
            lambda pca, x: pca.inverse_transform(pca.transform(x)),
        ]:
            assert answer(fitted, array).device == array.device
            assert np.allclose(np.from_dlpack(answer(fitted, array)), answer(plain, rows))
"""


def test_attributes_follow_the_data_under_array_api_dispatch():
    variables = os.environ | {"SCIPY_ARRAY_API": "1"}
    subprocess.run([sys.executable, "-c", DISPATCHED], env=variables, check=True)


def test_component_errors_cover_the_true_angles():
    data = graded(300, 6, 1e-3).astype(np.float32)
    truth = decomposition.PCA(3, svd_solver="full").fit(data.astype(float)).components_
    assert not hasattr(eckart.PCA(), "component_error_")
    for fitted in eckart.PCA(3).fit(data), eckart.PCA(3).partial_fit(data):
        assert (np.linalg.norm(fitted.components_ - truth, axis=1) <= fitted.component_error_).all()
        assert fitted.component_error_.max() < 1e-2


@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_large_integers_keep_their_digits(method):
    small = np.random.default_rng(0).integers(0, 50, (40, 3))
    fitted = getattr(eckart.PCA(2), method)(small + 2**60)
    expected = decomposition.PCA(2).fit_transform(small)
    assert_allclose(fitted.transform(small + 2**60), expected, atol=1e-9)


def test_weights_that_sum_to_one():
    data, weights = graded(50, 4, 0.1), np.arange(1, 51) / 1275
    with pytest.raises(ValueError, match="ddof=0"):
        eckart.PCA(2).fit(data, sample_weight=weights)
    fitted = eckart.PCA(2, ddof=0).fit(data, sample_weight=weights)
    expected = np.linalg.eigvalsh(np.cov(data.T, aweights=weights, ddof=0))[::-1]
    assert_allclose(fitted.explained_variance_, expected[:2])
    assert fitted.noise_variance_ == pytest.approx(expected[2:].mean())


@pytest.mark.parametrize("center", [True, False])
def test_the_rows_that_fit_holds_stay_out_of_a_pickle_and_must_not_change(center):
    data = np.random.default_rng(0).standard_normal((6000, 600)) / np.arange(1, 601)
    whole = np.linalg.svd(data - center * data.mean(axis=0), compute_uv=False)[:2] ** 2 / 5999
    pickled = pickle.dumps(eckart.PCA(2, center=center).fit(data[:3000]))
    assert len(pickled) < data.nbytes / 4
    assert_allclose(pickle.loads(pickled).partial_fit(data[3000:]).explained_variance_, whole)

    buffer = data[:3000].copy()
    fitted = eckart.PCA(2, center=center).fit(buffer)
    buffer[:] = data[3000:]
    try:
        found = fitted.partial_fit(buffer).explained_variance_
    except ValueError as error:
        found = str(error)
    assert "overwritten" in found if isinstance(found, str) else np.allclose(found, whole, 1e-5)


@pytest.mark.parametrize("steps", [["log", "snv"], ["savgol:5,2,1"], ["total:10", "sqrt"], ["clr"]])
def test_partial_fit_takes_steps_that_learn_nothing(steps):
    rows = np.random.default_rng(0).lognormal(size=(60, 9))
    rows[7, 2], weights = np.nan, np.arange(60) % 3 + 1.0
    whole = eckart.PCA(3, steps=steps, missing="drop").fit(rows, sample_weight=weights)
    stream = eckart.PCA(3, steps=steps, missing="drop")
    for part in np.array_split(np.arange(60), 7):
        stream.partial_fit(rows[part], sample_weight=weights[part])
    assert_allclose(stream.explained_variance_, whole.explained_variance_, rtol=1e-9)
    assert_allclose(stream.transform(rows), whole.transform(rows), atol=1e-8)
    assert_allclose(stream.model_.transform(rows), whole.transform(rows), atol=1e-8)


@pytest.mark.parametrize("step", ["msc", "total", "top:3", "clip:3"])
def test_partial_fit_refuses_a_step_that_learns(step):
    with pytest.raises(ValueError, match="learns from all the rows, so partial_fit"):
        eckart.PCA(2, steps=["log", step]).partial_fit(np.arange(1.0, 41).reshape(8, 5))
