import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from eckart.numerics import genotype_products
from eckart.numerics.genotype_products import CallMatrix
from eckart.numerics.packed_calls import code_counts, codes_of, pack, unpack

# Around a byte, a vector of bytes, a sweep of variants, a run of them, and a tile of samples.
SHAPES = [(1, 1), (3, 5), (127, 33), (130, 31), (1027, 70), (50, 4200), (6150, 300)]


def drawn(n, p):
    """Packed calls whose spare bits are not zero, each variant's values, and the matrix."""
    random = np.random.default_rng(n + p)
    packed = random.integers(0, 256, (p, (n + 3) // 4), np.uint8)
    codes = np.stack([packed // 4**place % 4 for place in range(4)], axis=2).reshape(p, -1)[:, :n]
    values = random.standard_normal((p, 4))
    return packed, codes, values, np.take_along_axis(values, codes, axis=1).T


@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_packing_counting_and_unpacking(n, p):
    packed, codes, values, z = drawn(n, p)
    assert_array_equal(unpack(packed, values, n).T, z)
    assert_array_equal(codes_of(pack(codes), np.arange(n)), codes)
    assert_array_equal(code_counts(packed, n), (codes[:, :, None] == np.arange(4)).sum(axis=1))


@pytest.mark.parametrize("by_kernel", [True, False])
@pytest.mark.parametrize(("dtype", "count"), [("f4", 16), ("f4", 3), ("f8", 37)])
@pytest.mark.parametrize(("n", "p"), SHAPES)
def test_products_agree_with_the_unpacked_matrix(monkeypatch, n, p, dtype, count, by_kernel):
    if by_kernel and not genotype_products.wants_kernels("genotypes", 10**6):
        pytest.skip("the kernels are off")
    monkeypatch.setattr(genotype_products, "wants_kernels", lambda *_: by_kernel)
    packed, _, values, z = drawn(n, p)
    matrix, random = CallMatrix(packed.__getitem__, values, n), np.random.default_rng(0)
    vectors, weights = (random.standard_normal((size, count)).astype(dtype) for size in (n, p))
    for found, truth in [
        (matrix.times(weights), z @ weights),
        (matrix.transposed_times(vectors), z.T @ vectors),
        (matrix.row_gram_times(vectors), z @ (z.T @ vectors)),
    ]:
        assert_allclose(found, truth, rtol=0, atol=40 * np.finfo(dtype).eps * np.abs(truth).max())


def test_a_value_that_is_nan_spoils_only_the_samples_that_have_it():
    packed, codes, values, _ = drawn(2000, 100)
    values[7, 1] = np.nan
    found = CallMatrix(packed.__getitem__, values, 2000).times(np.ones((100, 2)))
    assert_array_equal(np.isnan(found[:, 0]), codes[7] == 1)
