import numpy as np
import pytest
from numpy.testing import assert_allclose

from eckart.variants.kernel.eigenpairs import leading_pairs
from eckart.variants.kernel.matrix import Triangle


@pytest.mark.parametrize(("dtype", "tol"), [(np.float64, 1e-10), (np.float32, 2e-3)])
@pytest.mark.parametrize("size", [2, 240, 241, 1693])
def test_tiles_act_as_the_whole_centred_matrix(size, dtype, tol):
    rng = np.random.default_rng(0)
    points, vectors = rng.standard_normal((size, 3)) + 1, rng.standard_normal((5, size))
    matrix, centred = points @ points.T, points - points.mean(axis=0)
    exact = centred @ centred.T
    held = Triangle(lambda columns: lambda rows: matrix[rows, columns], size, True, np.dtype(dtype))
    assert_allclose(held.centred_matrix(), exact, atol=tol)
    assert_allclose(held.centred_product(vectors.astype(dtype)), vectors @ exact, atol=tol)
    assert held.trace == pytest.approx(exact.trace(), abs=tol)


@pytest.mark.parametrize(("size", "count"), [(40, 40), (400, 3)])
def test_the_eigenvalues_of_a_centred_matrix_keep_their_signs(size, count):
    points = np.random.default_rng(0).standard_normal((size, 3))
    values = -(np.abs(points[:, None] - points).sum(axis=2) ** 2) / 2
    centring = np.eye(size) - 1 / size
    truth = np.linalg.eigvalsh(centring @ values @ centring)[::-1]
    assert truth[-1] < -1
    matrix = Triangle(lambda columns: lambda rows: values[rows, columns], size, False, values.dtype)
    np.testing.assert_allclose(
        leading_pairs(matrix.centred, count).values, truth[:count], atol=1e-8
    )
