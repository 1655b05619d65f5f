import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import eckart
from eckart.labels import RowLabels, aligned

RNG = np.random.default_rng(0)
FRAME = pd.DataFrame(RNG.standard_normal((30, 3)), [f"r{i}" for i in range(30)], list("abc"))
WEIGHTS = pd.Series(RNG.integers(0, 5, 30), FRAME.index)
TRUTH = np.linalg.eigvalsh(np.cov(FRAME.T, fweights=WEIGHTS))[::-1]


@pytest.fixture(params=["frame", "batches", "dask", "file"])
def held(request, tmp_path):
    def as_file(frame):
        frame.to_csv(tmp_path / "rows.csv")
        return tmp_path / "rows.csv"

    return {
        "frame": lambda frame: frame,
        "batches": lambda frame: [frame[:7], frame[7:]],
        "dask": lambda frame: dd.from_pandas(frame, npartitions=3),
        "file": as_file,
    }[request.param]


def test_a_series_of_weights_is_matched_by_label(held):
    assert_allclose(eckart.pca(held(FRAME), weights=WEIGHTS[::-1]).eigenvalues, TRUTH)


def test_weights_may_name_a_column(held):
    model = eckart.pca(held(FRAME.assign(w=WEIGHTS)), weights="w")
    assert model.columns == ("a", "b", "c")
    assert_allclose(model.eigenvalues, TRUTH)


def test_a_series_that_lacks_rows_names_them():
    with pytest.raises(ValueError, match="weights lacks the rows 'r0', 'r1'"):
        eckart.pca(FRAME, weights=WEIGHTS[2:])


def test_a_series_without_labels_goes_by_position():
    assert_allclose(eckart.pca(FRAME, weights=WEIGHTS.reset_index(drop=True)).eigenvalues, TRUTH)


def test_a_shuffled_frame_is_matched_by_its_row_numbers():
    frame, weights = FRAME.reset_index(drop=True), WEIGHTS.reset_index(drop=True)
    assert_allclose(eckart.pca(frame[::-1], weights=weights).eigenvalues, TRUTH)
    assert_allclose(eckart.pca(frame, weights=weights[::-1]).eigenvalues, TRUTH)


def test_labels_of_several_columns():
    index = pd.MultiIndex.from_product([["north", "south"], [2020, 2021]], names=["region", "year"])
    labels = RowLabels.of(index)
    assert (labels.heading, labels[1:3].texts) == ("region year", ["north 2021", "south 2020"])
    assert aligned(pd.Series(range(4), index)[::-1], labels, "y").tolist() == [0, 1, 2, 3]
