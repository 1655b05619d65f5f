"""What sparse, robust and kernel PCA and pursuit all promise."""

import pickle
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import eckart

METHODS = {
    "sparse": partial(eckart.sparse_pca, k=3),
    "sparse by counts": partial(eckart.sparse_pca, k=3, nonzeros=4),
    "robust": partial(eckart.robust_pca, k=3),
    "pursuit": eckart.low_rank_plus_sparse,
    "kernel": partial(eckart.kernel_pca, k=3, gamma="scale"),
    "landmarks": partial(eckart.kernel_pca, k=3, gamma="scale", landmarks=40),
}


@pytest.fixture(params=METHODS)
def method(request):
    return METHODS[request.param]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.standard_normal((14, 3)))[0].T
    signal = rng.standard_normal((120, 3)) * [9, 6, 4] @ axes
    return signal + 0.3 * rng.standard_normal((120, 14)) + 1


@pytest.fixture
def frame(rows):
    return pd.DataFrame(rows, [f"row {i}" for i in range(120)], list("abcdefghijklmn"))


def test_labels_are_kept_and_columns_matched_by_name(method, frame):
    model = method(frame)
    scores = model.transform(frame.iloc[:7, ::-1].assign(note="text"))
    assert list(scores.columns) == list(model.names) == ["PC1", "PC2", "PC3"]
    assert list(scores.index) == list(frame.index[:7])
    assert_allclose(scores, model.transform(frame.to_numpy())[:7], atol=1e-9)
    back = model.inverse_transform(scores.iloc[:, ::-1])
    assert list(back.columns) == list(model.columns) == list(frame.columns)
    assert np.square(back - frame[:7]).sum().sum() < 0.35 * np.square(frame[:7]).sum().sum()
    assert isinstance(model.transform(pl.from_pandas(frame)), pl.DataFrame)
    with pytest.raises(ValueError, match="lacks the column 'c'"):
        model.transform(frame.drop(columns="c"))


def test_one_row_and_no_rows(method, rows):
    model = method(rows)
    assert_allclose(model.transform(rows[3]), model.transform(rows)[3], atol=1e-9)
    assert model.inverse_transform(model.transform(rows[3])).shape == (14,)
    assert model.transform(rows[:0]).shape == (0, 3)
    with pytest.raises(ValueError, match="13 features"):
        model.transform(rows[:, 1:])


@pytest.mark.parametrize(
    ("unit", "offset"), [(1e-8, 0), (1e8, 0), (1, 1e8), (1e-120, 0), (1e120, 0)]
)
def test_units_and_offsets_change_nothing(method, rows, unit, offset):
    model, moved = method(rows), method(rows * unit + offset)
    assert_allclose(moved.explained, model.explained, rtol=1e-5)
    scores = [model.transform(rows), moved.transform(rows * unit + offset)]
    assert_allclose(*(side / np.abs(side).max() for side in scores), atol=1e-5)


def test_scaling_forgets_each_columns_unit(method, rows):
    units = np.logspace(-8, 8, 14)
    model, moved = method(rows, scale=True), method(rows * units, scale=True)
    scores = model.transform(rows)
    assert_allclose(moved.transform(rows * units), scores, atol=1e-6)
    assert_allclose(
        moved.inverse_transform(scores) / units, model.inverse_transform(scores), atol=1e-4
    )


def test_the_input_is_unchanged_and_fits_repeat(method, rows):
    data = np.asfortranarray(rows)
    first, second = method(data), method(data)
    assert_array_equal(first.transform(data), second.transform(data))
    assert_array_equal(data, rows)
    assert data.flags.writeable


def test_saving_and_printing(method, frame, tmp_path):
    model = method(frame, scale=True)
    model.save(tmp_path / "model.npz")
    scores = model.transform(frame)
    rows = model.inverse_transform(scores)
    for copy in (eckart.load(tmp_path / "model.npz"), pickle.loads(pickle.dumps(model))):
        assert type(copy) is type(model)
        assert str(copy) == str(model)
        assert_allclose(copy.transform(frame), scores, atol=1e-12)
        assert_allclose(copy.inverse_transform(scores), rows, atol=1e-9)
    assert "120 rows" in str(model)
    assert "columns standardised" in model._repr_html_()


def test_missing_cells(method, rows):
    holed = rows.copy()
    holed[np.arange(0, 120, 6), np.arange(20) % 14] = np.nan
    with pytest.raises(ValueError, match="column 0 has a missing value"):
        method(holed, missing="refuse")
    dropped, complete = method(holed, missing="drop"), ~np.isnan(holed).any(axis=1)
    assert dropped.n_rows == 100
    assert_allclose(dropped.eigenvalues, method(holed[complete]).eigenvalues)
    assert_array_equal(np.isfinite(dropped.transform(holed)).all(axis=1), complete)
    fitted = method(holed, missing="fit")
    assert fitted.n_rows == 120
    assert_allclose(fitted.eigenvalues, method(rows).eigenvalues, rtol=0.05)
    scores = fitted.transform(rows)
    assert_allclose(fitted.transform(holed), scores, atol=0.1 * np.abs(scores).max())


def test_float32_and_integers(method, rows):
    whole = np.rint(rows * 100)
    exact, single = method(whole), method(whole.astype(np.float32))
    assert single.transform(whole.astype(np.float32)).dtype == np.float32
    assert_allclose(single.explained, exact.explained, rtol=1e-3)
    assert_allclose(method(whole.astype(np.int16)).explained, exact.explained, rtol=1e-6)


@pytest.mark.parametrize("scale", [False, True])
def test_constant_data_explains_nothing(method, scale):
    data = np.full((50, 6), 0.1)
    model = method(data, scale=scale)
    assert not model.explained.any()
    assert_allclose(model.inverse_transform(model.transform(data)), data, atol=1e-12)
    assert "50 rows" in str(model)


def test_bad_data_is_refused(method, rows):
    spoilt = rows.copy()
    spoilt[5, 2] = np.inf
    with pytest.raises(ValueError, match="column 2 has an infinity at row index 5"):
        method(spoilt)
    with pytest.raises(ValueError, match="1 sample"):
        method(rows[:1])
    with pytest.raises(ValueError, match="0 rows"):
        method(rows[:0])
    with pytest.raises(ValueError, match="missing cannot be"):
        method(rows, missing="skip")
