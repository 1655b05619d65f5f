import numpy as np
import pytest

from eckart.numerics import signs


@pytest.mark.parametrize("compiled", [False, True])
@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize(("dtype", "order"), [("f4", "C"), ("f8", "C"), ("f8", "F")])
def test_the_largest_entry_is_positive_and_a_tie_goes_to_the_first(
    monkeypatch, compiled, overwrite, dtype, order
):
    monkeypatch.setattr(signs, "wants_kernels", lambda *_: compiled)
    expected = np.random.default_rng(0).uniform(-1, 1, (40, 1003)).astype(dtype)
    expected[:, -1] = 2
    expected[:4] = abs(expected[:4])
    expected[4:12, 5], expected[4:12, -1] = 2, -2 - 4e-7
    flips = np.resize(np.array([1, -1], dtype), (40, 1))
    given = np.asarray(expected * flips, order=order)
    assert np.array_equal(signs.oriented(given, overwrite=overwrite), expected)
    assert overwrite or np.array_equal(given, expected * flips)
