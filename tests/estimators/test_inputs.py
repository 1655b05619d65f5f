"""Frames and weights, read as scikit-learn reads them."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose
from sklearn import config_context, decomposition
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from truth import graded

import eckart

ROWS = np.c_[graded(40, 3, 0.1), np.arange(40) % 3 * 10 + 5]
COUNTS = np.arange(40) % 4 + 1
WEIGHTED = np.linalg.eigvalsh(np.cov(ROWS.T, fweights=COUNTS))[::-1]
EVERY_ESTIMATOR = pytest.mark.parametrize(
    "estimator",
    [
        eckart.PCA(2),
        eckart.SparsePCA(2),
        eckart.KernelPCA(2),
        eckart.RobustPCA(2),
        eckart.LowRankPlusSparse(),
        eckart.ElasticMap(4),
    ],
    ids=repr,
)


@EVERY_ESTIMATOR
def test_numbers_held_as_text_or_categories(estimator):
    expected = clone(estimator).fit_transform(ROWS)
    plain = pd.DataFrame(ROWS, columns=list("abcd"))
    frames = [plain.astype({"d": kind}) for kind in ("category", "str", "string")]
    frames.append(pd.DataFrame(ROWS).astype({3: "category"}))
    frames.append(pl.from_pandas(frames[1]).cast({"d": pl.Categorical}))
    for frame in frames:
        assert_allclose(clone(estimator).fit_transform(frame), expected, atol=1e-6)
        assert_allclose(clone(estimator).fit(frame).transform(frame), expected, atol=1e-6)


def test_words_are_still_refused_by_their_column():
    frame = pd.DataFrame(ROWS, columns=list("abcd")).astype({"c": str}).assign(d="red")
    with pytest.raises(ValueError, match="column 'd' holds text"):
        eckart.PCA().fit(frame)


@EVERY_ESTIMATOR
def test_headings_that_are_no_strings_are_matched_by_position(estimator):
    expected = clone(estimator).fit(ROWS).transform(ROWS)
    for fitted, given in [
        ([0, 1, 2, 3], [4, 3, 2, 1]),
        ([0, 1, 0, 1], list("abcd")),
        (list("abcd"), [0, 1, 0, 1]),
    ]:
        old, new = pd.DataFrame(ROWS, columns=fitted), pd.DataFrame(ROWS, columns=given)
        assert_allclose(clone(estimator).fit(old).transform(new), expected, atol=1e-6)


def test_the_same_numbers_in_another_order_are_matched_as_labels():
    frame = pd.DataFrame(ROWS)
    fitted = eckart.PCA(2).fit(frame)
    assert_allclose(fitted.transform(frame[[3, 1, 0, 2]]), fitted.transform(ROWS))


def test_partial_fit_matches_strings_by_name_and_numbers_by_position():
    named = pd.DataFrame(ROWS, columns=list("abcd"))
    expected = decomposition.PCA(2).fit(ROWS).components_
    for first, second in [
        (named[:20], named[20:][list("dcba")]),
        (pd.DataFrame(ROWS[:20]), pd.DataFrame(ROWS[20:], columns=[4, 3, 2, 1])),
    ]:
        found = eckart.PCA(2).partial_fit(first).partial_fit(second).components_
        assert_allclose(found, expected, atol=1e-10)


def test_weights_are_matched_by_label_only_where_both_sides_have_the_same():
    labels = np.random.default_rng(0).permutation(40)
    frame, weights = pd.DataFrame(ROWS, labels), pd.Series(COUNTS, labels)
    for rows, given in [
        (frame, weights[::-1]),
        (frame, pd.concat([pd.Series([9], [99]), weights])),
        (frame.reset_index(drop=True), weights),
        (frame, weights.reset_index(drop=True)),
        (frame, weights.set_axis(labels + 100)),
    ]:
        for method in "fit", "partial_fit":
            fitted = getattr(eckart.PCA(), method)(rows, sample_weight=given)
            assert_allclose(fitted.explained_variance_, WEIGHTED)
    with pytest.raises(ValueError, match="lacks the rows"):
        eckart.PCA().fit(frame, sample_weight=weights.set_axis(labels + 1))


def test_weights_in_a_column():
    frame = pd.DataFrame(ROWS, columns=list("abcd")).assign(w=COUNTS)[list("awbcd")]
    whole, stream = eckart.PCA(), eckart.PCA()
    assert_allclose(whole.fit_transform(frame, sample_weight="w"), whole.transform(ROWS))
    for part in frame[:15], frame[15:]:
        stream.partial_fit(part, sample_weight="w")
    assert_allclose([whole.explained_variance_, stream.explained_variance_], [WEIGHTED] * 2)


def test_routed_weights_reach_the_pca_only_on_request():
    with config_context(enable_metadata_routing=True):
        ridge = Ridge().set_fit_request(sample_weight=True)
        plain, asking = (
            make_pipeline(pca, ridge).fit(ROWS, ROWS[:, 0], sample_weight=COUNTS)[0]
            for pca in (eckart.PCA(), eckart.PCA().set_fit_request(sample_weight=True))
        )
    assert_allclose(plain.explained_variance_, decomposition.PCA().fit(ROWS).explained_variance_)
    assert_allclose(asking.explained_variance_, WEIGHTED)


@EVERY_ESTIMATOR
def test_new_cells_are_read_from_the_fitted_layer(estimator):
    cells = pytest.importorskip("anndata").AnnData(ROWS**2, layers={"root": ROWS})
    fitted = clone(estimator).fit(eckart.cells(cells, layer="root"))
    assert_allclose(fitted.transform(cells), fitted.transform(ROWS))
