"""Pareto's scaling, and divisors that are given."""

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from stepped import counts, eigenvalues

import eckart

ROWS = counts(90, 12) * np.geomspace(1, 1e3, 12) + np.eye(90, 12)
FRAME = pd.DataFrame(ROWS, columns=list("abcdefghijkl"))
GIVEN = np.linspace(1, 50, 12)


@pytest.mark.parametrize(
    "make",
    [
        np.array,
        sparse.csr_array,
        eckart.moments,
        lambda rows: iter(np.array_split(rows, 3)),
        lambda rows: da.from_array(rows, (40, -1)),
    ],
)
@pytest.mark.parametrize("scale", ["pareto", GIVEN])
@pytest.mark.parametrize("n_rows", [90, 8])
def test_columns_are_divided_on_every_source(make, scale, n_rows):
    rows = ROWS[:n_rows]
    std = rows.std(axis=0, ddof=1)
    divisors = np.where(std > 0, std**0.5, 1) if isinstance(scale, str) else scale
    model = eckart.pca(make(rows), 3, scale=scale)
    assert_allclose(model.scale, divisors)
    assert_allclose(model.eigenvalues, eigenvalues(rows / divisors, 3), rtol=1e-8)
    assert_allclose(model.transform(rows).var(axis=0, ddof=1), model.eigenvalues)
    assert "correlation" not in str(model)


@pytest.mark.parametrize("kind", [pd.Series, dict])
def test_named_divisors_are_matched_by_name(kind):
    scale = kind(dict(zip(FRAME.columns[::-1], GIVEN[::-1], strict=True)))
    assert_allclose(eckart.pca(FRAME, 2, scale=scale).scale, GIVEN)


@pytest.mark.parametrize("data", [ROWS, FRAME])
def test_divisors_follow_the_columns_that_a_step_keeps(data):
    model = eckart.pca(data, 2, steps=["top:4"], scale=GIVEN)
    assert_allclose(model.scale, GIVEN[np.sort(np.argsort(-ROWS.var(axis=0))[:4])])


@pytest.mark.parametrize(
    ("scale", "words"),
    [
        ("none", "cannot be 'none'"),
        (2.0, "cannot be 2.0"),
        ([1, 2], "2 divisors for 12 columns"),
        ({"a": 1}, "no divisor for 'b'"),
        (np.arange(12), "column 'a' the divisor 0"),
        (["x"] * 12, "a number for each column"),
    ],
)
def test_other_scales_are_refused(scale, words):
    with pytest.raises(ValueError, match=words):
        eckart.pca(FRAME, 2, scale=scale)
