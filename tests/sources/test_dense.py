import numpy as np
import pytest
from numpy.testing import assert_allclose

from eckart.sources.dense import Dense
from eckart.sources.source import Centring


@pytest.mark.parametrize("unit", [2.0**-70, 1.0, 2.0**70])
def test_combined_rows_are_centred_in_any_unit(unit):
    rng = np.random.default_rng(0)
    rows, coefficients = rng.random((20, 50)), rng.standard_normal((3, 20))
    centring = Centring(rows[0] * unit, (rows.mean(axis=0) - rows[0]) * unit)
    combined = Dense(rows * unit).combine_rows(coefficients / unit, centring)
    assert_allclose(combined, coefficients @ (rows - rows.mean(axis=0)), atol=1e-13)
