import inspect

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import datasets, decomposition
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.preprocessing import scale
from sklearn.utils.estimator_checks import check_estimator

import eckart

IRIS = datasets.load_iris().data
WINE = scale(datasets.load_wine().data)


@pytest.mark.parametrize(
    "estimator",
    [
        eckart.SparsePCA(2),
        eckart.KernelPCA(kernel="precomputed"),
        eckart.RobustPCA(),
        eckart.LowRankPlusSparse(),
        eckart.KernelPCA(),
        eckart.KernelPCA(2, kernel="rbf", landmarks=8, fit_inverse_transform=True),
    ],
    ids=repr,
)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator, on_skip=None)


@pytest.mark.parametrize("name", ["SparsePCA", "KernelPCA"])
def test_the_same_arguments_and_attributes(name):
    ours, theirs = getattr(eckart, name), getattr(decomposition, name)
    assert theirs().get_params().items() <= ours().get_params().items()
    assert next(iter(inspect.signature(ours).parameters)) == "n_components"
    frame = datasets.load_iris(as_frame=True).data.astype(np.float32)
    ours, theirs = ours(2).fit(frame), theirs(2).fit(frame)
    for attribute, value in vars(theirs).items():
        if attribute.endswith("_") and attribute not in ("error_", "n_iter_"):
            assert np.shape(getattr(ours, attribute)) == np.shape(value), attribute
            assert np.asarray(getattr(ours, attribute)).dtype == np.asarray(value).dtype, attribute
    assert type(ours.transform(frame)) is np.ndarray
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())
    assert ours.set_output(transform="pandas").fit_transform(frame).index.equals(frame.index)


@pytest.mark.parametrize("alpha", [0.5, 2, 8])
@pytest.mark.parametrize(
    "data",
    [
        IRIS,
        WINE,
        datasets.load_digits().data[:60] / 8,
        np.random.default_rng(0).normal(size=(15, 40)),
    ],
    ids=["iris", "wine", "digits", "wide"],
)
def test_sparse_reaches_scikit_learns_objective(data, alpha):
    theirs = decomposition.SparsePCA(4, alpha=alpha, method="cd", random_state=0).fit(data)
    assert eckart.SparsePCA(4, alpha=alpha).fit(data).error_[-1] <= theirs.error_[-1] * (1 + 1e-9)


def test_sparse_gives_scikit_learns_components_and_scores():
    ours, theirs = (kind(3).fit(WINE + 2) for kind in (eckart.SparsePCA, decomposition.SparsePCA))
    assert ours.error_[-1] == pytest.approx(theirs.error_[-1], rel=1e-6)
    assert ours.n_iter_ == len(ours.error_)
    assert_allclose(ours.components_, theirs.components_, atol=3e-3)
    assert_array_equal(ours.components_ == 0, theirs.components_ == 0)
    ours.components_ = theirs.components_
    scores = theirs.transform(WINE)
    assert_allclose(ours.transform(WINE), scores, atol=1e-10)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores))


@pytest.mark.parametrize("max_iter", [0, 1000])
def test_sparse_from_a_given_start(max_iter):
    rng = np.random.default_rng(0)
    start = {"U_init": rng.standard_normal((150, 1)), "V_init": rng.standard_normal((1, 4))}
    ours = eckart.SparsePCA(1, max_iter=max_iter, **start).fit(IRIS)
    theirs = decomposition.SparsePCA(1, max_iter=max_iter, **start).fit(IRIS)
    assert_allclose(ours.components_, theirs.components_, atol=1e-4)


def test_sparse_by_counts_beyond_the_rank_and_unfinished():
    by_counts = eckart.SparsePCA(2, nonzeros=[3, 2]).fit(WINE)
    assert np.count_nonzero(by_counts.components_, axis=1).tolist() == [3, 2]
    assert eckart.SparsePCA(6).fit(IRIS).components_.shape == (6, 4)
    assert eckart.SparsePCA().fit(WINE[:5]).components_.shape == (13, 13)
    with pytest.warns(ConvergenceWarning):
        eckart.SparsePCA(3, max_iter=2).fit(WINE)


@pytest.mark.parametrize(
    "arguments",
    [
        {"kernel": "linear"},
        {"kernel": "linear", "n_components": None},
        {"kernel": "linear", "n_components": 20, "remove_zero_eig": True},
        {"kernel": "rbf", "gamma": 0.05, "alpha": 0.1},
        {"kernel": "poly", "degree": 2, "coef0": 0.5},
        {"kernel": "cosine"},
        {"kernel": lambda x, y, w: np.exp(-w * abs(x - y).sum()), "kernel_params": {"w": 0.1}},
    ],
)
def test_kernel_gives_scikit_learns_results(arguments):
    arguments = {"n_components": 3, "fit_inverse_transform": True} | arguments
    ours, theirs = eckart.KernelPCA(**arguments), decomposition.KernelPCA(**arguments)
    data, new = WINE[::4], WINE[1::20]
    assert_allclose(ours.fit_transform(data), theirs.fit_transform(data), atol=1e-9)
    for name in ("eigenvalues_", "eigenvectors_", "dual_coef_", "X_transformed_fit_", "X_fit_"):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    scores = theirs.transform(new)
    assert_allclose(ours.transform(new), scores, atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-9)


@pytest.mark.parametrize("kernel", ["linear", "rbf", "cosine"])
@pytest.mark.parametrize("p", [20, 100_000])
def test_kernel_on_sparse_rows(kernel, p):
    data = sparse.random_array((60, p), density=10 / p, format="csr", rng=0)
    data = sparse.hstack([WINE[:60, :4], data], format="csr")
    ours, theirs = (kind(3, kernel=kernel) for kind in (eckart.KernelPCA, decomposition.KernelPCA))
    assert_allclose(ours.fit_transform(data[:50]), theirs.fit_transform(data[:50]), atol=1e-7)
    assert_allclose(ours.transform(data[50:]), theirs.transform(data[50:]), atol=1e-7)


def test_kernel_at_an_offset_of_1e8():
    model = eckart.KernelPCA(6, kernel="rbf", fit_inverse_transform=True, alpha=0.01)
    scores = model.fit_transform(IRIS + 1e8)
    assert_allclose(scores, decomposition.KernelPCA(6, kernel="rbf").fit_transform(IRIS), atol=1e-6)
    assert np.std(model.inverse_transform(scores) - 1e8 - IRIS) < 0.2


def test_kernel_precomputed_and_without_an_inverse():
    matrix = WINE @ WINE.T
    ours = eckart.KernelPCA(2, kernel="precomputed").fit(matrix)
    theirs = decomposition.KernelPCA(2, kernel="precomputed").fit(matrix)
    assert_allclose(ours.transform(matrix[:9]), theirs.transform(matrix[:9]), atol=1e-7)
    with pytest.raises(NotFittedError, match="fit_inverse_transform"):
        ours.inverse_transform(np.zeros((1, 2)))


def test_the_robust_estimators_give_their_functions_results():
    robust, model = eckart.RobustPCA(2, scale=True), eckart.robust_pca(WINE, 2, scale=True)
    assert_allclose(robust.fit_transform(WINE), model.transform(WINE))
    assert_array_equal(robust.outliers_, model.outliers)
    clean = np.outer(WINE[:, 0], WINE[:40, 1])
    spoilt = clean + 50 * (np.random.default_rng(0).random(clean.shape) < 0.05)
    pursuit = eckart.LowRankPlusSparse().fit(spoilt)
    assert_allclose(pursuit.low_rank_, clean, atol=1e-5)
    assert_allclose(pursuit.inverse_transform(pursuit.transform(spoilt)), clean, atol=1e-5)


@pytest.mark.parametrize("random_state", [None, 3, np.random.RandomState(0)])
def test_any_random_state_is_taken(random_state):
    assert eckart.RobustPCA(2, random_state=random_state).fit_transform(IRIS).shape == (150, 2)
    kernel = eckart.KernelPCA(2, kernel="rbf", landmarks=20, random_state=random_state)
    assert kernel.fit_transform(IRIS).shape == (150, 2)


@pytest.mark.parametrize(
    "estimator",
    [
        eckart.SparsePCA(2),
        eckart.KernelPCA(2),
        eckart.RobustPCA(2),
        eckart.LowRankPlusSparse(),
        eckart.ElasticMap(5),
    ],
    ids=repr,
)
def test_a_frame_keeps_its_index_through_fit_transform(estimator):
    frame = pd.DataFrame(IRIS, np.arange(150) * 2, list("abcd"))
    scores = estimator.set_output(transform="pandas").fit_transform(frame)
    assert_array_equal(scores.index, frame.index)
    assert_allclose(scores, estimator.transform(frame), atol=1e-8)
