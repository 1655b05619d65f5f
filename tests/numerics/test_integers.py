"""Integers too large for float64 give the answers of the same integers less a constant."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import eckart

RNG = np.random.default_rng(0)
SMALL = RNG.integers(0, 1000, (240, 3)) + RNG.integers(0, 500, (240, 1))
STARTS = np.array([1_700_000_000_000_000_001, 0, -(2**62) - 77])
LARGE = SMALL + STARTS
PRICE = RNG.normal(0, 200, 240)


def mixed(integers):
    return pd.DataFrame(integers, columns=list("abc")).assign(price=PRICE)


FORMS = {
    "array": lambda x: x,
    "unsigned": lambda x: x.astype("u8"),
    "frame": pd.DataFrame,
    "mixed frame": mixed,
    "nullable": lambda x: mixed(x).convert_dtypes(),
    "polars": lambda x: pl.from_pandas(mixed(x)),
    "arrow": lambda x: pa.Table.from_pandas(mixed(x)),
}


@pytest.mark.parametrize("options", [{}, {"scale": True, "weights": np.arange(240) % 3}])
@pytest.mark.parametrize("form", FORMS)
def test_fit_and_transform(form, options, tmp_path):
    large, small = FORMS[form](LARGE), FORMS[form](SMALL)
    eckart.pca(large, 2, **options).save(tmp_path / "model")
    model, truth = eckart.load(tmp_path / "model"), eckart.pca(small, 2, **options)
    assert_allclose(model.eigenvalues, truth.eigenvalues, rtol=1e-10)
    assert_allclose(model.mean[:2], truth.mean[:2] + STARTS[:2], rtol=1e-15)
    assert_allclose(np.array(model.transform(large)), np.array(truth.transform(small)), atol=1e-9)
    assert_allclose(model.reconstruction_error(large), truth.reconstruction_error(small), atol=1e-6)


def test_batches_summaries_and_wide_rows():
    truth = eckart.pca(mixed(SMALL))
    parts = [mixed(LARGE)[:10], mixed(LARGE)[10:]]
    for data in parts, iter(parts), sum(map(eckart.moments, parts)):
        model = eckart.pca(data)
        assert_allclose(model.eigenvalues, truth.eigenvalues, rtol=1e-10)
        assert_allclose(model.transform(mixed(LARGE)), truth.transform(mixed(SMALL)), atol=1e-9)
    assert_allclose(eckart.pca(SMALL.T + 2**60, 2).eigenvalues, eckart.pca(SMALL.T, 2).eigenvalues)


@pytest.mark.parametrize("missing", ["drop", "fit"])
def test_with_gaps_and_a_column_of_weights(missing):
    large, small = (mixed(x).convert_dtypes().assign(w=1 + SMALL[:, 1] % 2) for x in (LARGE, SMALL))
    for frame in large, small:
        frame.loc[:9, "a"], frame.loc[50:59, "price"] = pd.NA, pd.NA
    model, truth = (eckart.pca(x, 2, weights="w", missing=missing) for x in (large, small))
    assert_allclose(model.eigenvalues, truth.eigenvalues, rtol=1e-7)
    assert_allclose(model.transform(large), truth.transform(small), atol=1e-4)


@pytest.mark.parametrize("options", [{}, {"scale": True, "whiten": True}])
def test_the_estimator_scores_rows_with_gaps(options):
    large, small = (mixed(x).convert_dtypes() for x in (LARGE, SMALL))
    for frame in large, small:
        frame.loc[:9, "a"], frame.loc[50:59, "price"] = pd.NA, pd.NA
    estimator, truth = (eckart.PCA(2, missing="fit", **options) for _ in range(2))
    expected = truth.fit_transform(small)
    assert_allclose(estimator.fit_transform(large), expected, atol=1e-6, equal_nan=False)
    assert_allclose(estimator.transform(large), expected, atol=1e-6, equal_nan=False)
    assert_allclose(estimator.score_samples(large), truth.score_samples(small), equal_nan=False)
