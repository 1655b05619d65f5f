import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from truth import assert_fits, graded

import eckart


def test_moments_match_numpy():
    data, weights = graded(80, 5, offset=3), np.arange(80) % 4
    summary = eckart.moments(data, weights=weights, ddof=0)
    covariance = np.cov(data.T, fweights=weights, ddof=0)
    assert_allclose(summary.mean, np.average(data, axis=0, weights=weights))
    assert_allclose(summary.covariance, covariance)
    assert_allclose(summary.std, np.sqrt(covariance.diagonal()))
    assert_allclose(summary.correlation, np.corrcoef(np.repeat(data, weights, axis=0).T))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(("lowest", "offset"), [(0.1, 1e12), (1e-6, 0.0)])
def test_any_split_merges_to_the_whole(seed, lowest, offset):
    rng = np.random.default_rng(seed)
    data = graded(1500, 7, lowest, offset, seed)
    data = data[data[:, 0].argsort()]
    cuts = np.unique(rng.integers(1, len(data), 6 ** (seed % 4) + 1))
    parts = [pickle.loads(pickle.dumps(eckart.moments(part))) for part in np.split(data, cuts)]
    merged = sum(parts[i] for i in rng.permutation(len(parts)))
    assert merged.n_rows == 1500
    assert_fits(eckart.pca(merged), data)
    assert_fits(eckart.pca(merged, 3, scale=True), data)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
@pytest.mark.parametrize("rows", [1, 20])
def test_extreme_magnitudes_merge(unit, rows):
    data = np.vstack([np.zeros((20, 3)), graded(40, 3, offset=1)])
    merged = sum(eckart.moments(data[i : i + rows] * unit) for i in range(0, 60, rows))
    assert_allclose(merged.std / unit, data.std(axis=0, ddof=1))
    assert_allclose(merged.correlation, np.corrcoef(data.T))


def test_named_columns_merge_by_name():
    frame = pd.DataFrame(graded(40, 3), columns=list("abc"))
    merged = eckart.moments(frame[:25]) + eckart.moments(frame[25:][list("cab")])
    assert merged.columns == ("a", "b", "c")
    assert_allclose(merged.covariance, frame.cov())
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        merged + eckart.moments(frame.rename(columns={"c": "d"}))
    with pytest.raises(ValueError, match="3 columns with rows of 2"):
        merged + eckart.moments(np.eye(2))


def test_the_divisor_changes_a_matrix_only_if_its_count_is_known():
    matrix = np.diag([4.0, 1.0])
    assert_allclose(eckart.pca(eckart.from_matrix(matrix), ddof=0).eigenvalues, [4, 1])
    assert_allclose(eckart.pca(eckart.from_matrix(matrix, 4), ddof=0).eigenvalues, [3, 0.75])


def test_a_matrix_with_means_and_deviations_stands_for_its_data():
    frame = pd.DataFrame(graded(40, 4, offset=2), columns=list("abcd"))
    summary = eckart.from_matrix(frame.corr(), 40, mean=frame.mean(), std=frame.std())
    assert_allclose(eckart.pca(summary).transform(frame), eckart.pca(frame).transform(frame))


@pytest.mark.parametrize("digits", [2, 3, 6])
def test_a_singular_matrix_rounded_for_print_is_accepted(digits):
    rounded = np.corrcoef(graded(6, 15).T).round(digits)
    truth = np.linalg.eigvalsh(rounded)[::-1]
    assert truth[-1] < 0
    assert_allclose(eckart.pca(eckart.from_matrix(rounded)).eigenvalues, truth.clip(0), atol=1e-13)


def test_a_covariance_matrix_rounded_to_significant_digits_is_accepted():
    covariance = np.cov((graded(4, 7) * np.geomspace(1e-4, 1e4, 7)).T)
    rounded = np.vectorize(lambda value: float(f"{value:.4g}"))(covariance)
    assert_allclose(eckart.from_matrix(rounded).covariance, rounded)


@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        (np.ones((2, 3)), "2 rows and 3 columns"),
        ([[1, 0.5], [0.2, 1]], "mirror image"),
        ([[1, 0], [0, -1]], "negative variance"),
        ([[1, 1.2], [1.2, 1]], "beyond 1"),
        ([[0, 1], [1, 0]], "beyond 1"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
        ([[1, 0.9, -0.9], [0.9, 1, 0.9], [-0.9, 0.9, 1]], "negative eigenvalue"),
        ([[1, 1, 0], [1, 1, 1], [0, 1, 1]], "negative eigenvalue"),
    ],
)
def test_other_matrices_are_refused(matrix, message):
    with pytest.raises(ValueError, match=message):
        eckart.from_matrix(matrix)
