import decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose
from truth import assert_fits, graded

import eckart
from eckart.sources import batches, frames

DATA = graded(60, 3, offset=2)
COLUMNS = dict(zip("abc", DATA.T, strict=True))
KINDS = [pd.DataFrame, pl.DataFrame, pa.table]


def names_of(frame):
    return list(getattr(frame, "column_names", None) or frame.columns)


@pytest.mark.parametrize("kind", KINDS)
def test_frames_keep_their_kind_and_match_by_name(kind):
    model = eckart.pca(kind(COLUMNS))
    assert model.columns == ("a", "b", "c")
    assert_fits(model, DATA)
    shuffled = kind({"note": ["x"] * 60, **{name: COLUMNS[name] for name in "cab"}})
    scores = model.transform(shuffled)
    assert type(scores) is type(shuffled)
    assert names_of(scores) == ["PC1", "PC2", "PC3"]
    assert_allclose(np.asarray(scores), model.transform(DATA))
    back = model.inverse_transform(scores)
    assert names_of(back) == ["a", "b", "c"]
    assert_allclose(np.asarray(back), DATA)


@pytest.mark.parametrize("kind", KINDS)
def test_refusals_name_the_column(kind):
    with pytest.raises(ValueError, match="column 'note' holds text"):
        eckart.pca(kind({**COLUMNS, "note": ["x"] * 60}))
    with pytest.raises(ValueError, match=r"column 'n' has a missing value.*row index 59"):
        eckart.pca(kind({**COLUMNS, "n": [*range(59), None]}))
    with pytest.raises(ValueError, match="lacks the column 'b'"):
        eckart.pca(kind(COLUMNS)).transform(kind({"a": [1.0], "c": [2.0], "d": [3.0]}))


def test_the_index_is_kept():
    frame = pd.DataFrame(COLUMNS, index=pd.date_range("2021", periods=60, name="day"))
    pd.testing.assert_index_equal(eckart.pca(frame).transform(frame).index, frame.index)


def test_every_kind_of_number_is_read():
    whole = np.arange(60) % 7
    frame = pd.DataFrame(
        {
            "nullable": pd.array(whole, "Int8"),
            "flag": DATA[:, 0] > 2,
            "objects": pd.Series([decimal.Decimal(int(value)) ** 2 for value in whole]),
            "arrow": pd.array(DATA[:, 1], "double[pyarrow]"),
        }
    )
    assert_fits(eckart.pca(frame), np.column_stack([whole, DATA[:, 0] > 2, whole**2, DATA[:, 1]]))


def test_dates_and_repeated_names_are_refused():
    with pytest.raises(ValueError, match="column 'day' holds Datetime"):
        eckart.pca(pd.DataFrame({**COLUMNS, "day": pd.date_range("2021", periods=60)}))
    with pytest.raises(ValueError, match="two columns are named 'a'"):
        eckart.pca(pd.DataFrame(DATA, columns=list("aba")))


@pytest.mark.parametrize("kind", KINDS)
def test_a_large_frame_is_read_in_slices(kind, monkeypatch):
    monkeypatch.setattr(frames, "BLOCK_VALUES", 30)
    monkeypatch.setattr(batches, "BLOCK_VALUES", 30)
    whole = np.arange(60) % 7
    frame, data = kind({**COLUMNS, "whole": whole}), np.column_stack([DATA, whole])
    assert isinstance(frames.open_frame(frame, None), batches.Batches)
    model = eckart.pca(frame)
    assert_fits(model, data)
    assert type(model.transform(frame)) is type(frame)
    assert_allclose(np.asarray(model.transform(frame)), model.transform(data), atol=1e-13)


@pytest.mark.parametrize("dtype", ["int64", "float32", "float64", "bool"])
def test_pandas_columns_that_arrow_holds(dtype):
    rows = np.random.default_rng(0).integers(0, 3, (30, 3)).astype(dtype)
    frame = pd.DataFrame(rows).astype(f"{dtype}[pyarrow]")
    model, truth = eckart.pca(frame), eckart.pca(rows)
    assert model.components.dtype == truth.components.dtype
    np.testing.assert_allclose(model.transform(frame), truth.transform(rows), atol=1e-6)
    frame.iloc[0, 1] = None
    assert eckart.pca(frame, missing="drop").n_rows == 29


def test_arrow_integers_too_large_for_a_float_are_rounded_like_numpys():
    columns = {"a": [2**53 + 1, 2**60, 7, None, 3], "b": [1, 4, 2, 5, 9]}
    model = eckart.pca(pa.table(columns), missing="drop")
    expected = eckart.pca(np.array([[2**53 + 1, 1], [2**60, 4], [7, 2], [3, 9]]))
    assert model.eigenvalues == pytest.approx(expected.eigenvalues)
