import numpy as np
import pytest

from eckart.numerics.algebra import orthogonal_complement, straighten


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 4e-6), ("f8", 1e-10)])
@pytest.mark.parametrize("count", [1, 9, 150])
@pytest.mark.parametrize("skew", [0, 1e-9, 1e-7, 1e-5, 1e-3, 0.3])
@pytest.mark.parametrize("in_one_pair", [False, True])
def test_straightening_is_gram_schmidt(dtype, tolerance, count, skew, in_one_pair):
    rng = np.random.default_rng(count)
    truth = np.linalg.qr(rng.standard_normal((700, count)))[0].T
    mixing = np.eye(1, count * count, count * (count - 1)) if in_one_pair else rng.random(count**2)
    mixing = np.tril(mixing.reshape(count, count)) / (1 if in_one_pair else count)
    vectors = (truth + skew * mixing @ truth).astype(dtype)
    straighten(vectors, tolerance)
    assert abs(vectors @ truth.T - np.eye(count)).max() <= tolerance


@pytest.mark.parametrize(("dtype", "tolerance"), [("f4", 1e-6), ("f8", 1e-14)])
@pytest.mark.parametrize("first_column", [0, 1, 1e6])
@pytest.mark.parametrize(("given", "count"), [(0, 2), (5, 1), (5, 3), (290, 10)])
def test_a_complement_completes_an_orthonormal_set(dtype, tolerance, first_column, given, count):
    columns = np.random.default_rng(0).standard_normal((300, given))
    columns[0] *= first_column
    vectors = np.linalg.qr(columns)[0].T.astype(dtype)
    both = np.vstack([vectors, orthogonal_complement(vectors, count)])
    assert both.dtype == dtype
    assert abs(both.astype(float) @ both.T - np.eye(given + count)).max() < tolerance
