import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from truth import graded, planted

import eckart
from eckart.migrations.core import model_from_1
from eckart.sources.dense import Dense

DATA = graded(50, 5, offset=3)


@pytest.mark.parametrize("scale", [False, True])
@pytest.mark.parametrize("whiten", [False, True])
def test_the_affine_map_and_the_inverse(scale, whiten):
    model = eckart.pca(DATA, scale=scale, whiten=whiten)
    matrix, bias = model.affine()
    assert_allclose(DATA @ matrix + bias, model.transform(DATA), atol=1e-12)
    assert_allclose(model.inverse_transform(model.transform(DATA)), DATA)


def test_truncating_is_fitting_fewer():
    cut, fitted = eckart.pca(DATA).truncate(2), eckart.pca(DATA, 2)
    for name in "eigenvalues", "components", "explained", "unexplained", "loadings":
        assert_allclose(getattr(cut, name), getattr(fitted, name))
    for k in 3, 0.999, "kaiser":
        with pytest.raises(ValueError, match="has 2 components"):
            cut.truncate(k)


def test_one_flat_row_gives_one_flat_row():
    model = eckart.pca(DATA, 2)
    assert_allclose(model.transform(DATA[7].tolist()), model.transform(DATA)[7])
    assert model.inverse_transform([1.0, 2.0]).shape == (5,)


def test_one_row_of_a_frame_keeps_its_labels():
    frame = pd.DataFrame(DATA, columns=list("abcde")).assign(note="text")
    model = eckart.pca(frame.drop(columns="note"), 2)
    pd.testing.assert_series_equal(
        model.transform(frame.iloc[7][::-1]), model.transform(frame).iloc[7]
    )


def test_scores_without_names_are_inverted_by_position(tmp_path):
    model = eckart.pca(DATA)
    np.save(tmp_path / "scores.npy", model.transform(DATA))
    assert_allclose(model.inverse_transform(tmp_path / "scores.npy"), DATA)
    assert_allclose(model.inverse_transform(Dense(model.transform(DATA))), DATA)


def test_new_data_is_checked():
    model = eckart.pca(DATA, 2)
    assert model.transform(DATA[:0]).shape == (0, 2)
    with pytest.raises(ValueError, match=r"4 features.*expecting 5"):
        model.transform(DATA[:, :4])
    many = np.tile(DATA, (200, 1))
    many[9000, 3] = np.nan
    with pytest.raises(ValueError, match=r"column 3 has a missing value.*row index 9000"):
        model.transform(many)


def test_a_model_is_frozen_also_after_pickling():
    fitted = eckart.pca(DATA)
    for model in fitted, pickle.loads(pickle.dumps(fitted)):
        with pytest.raises(dataclasses.FrozenInstanceError):
            model.whiten = True
        with pytest.raises(ValueError, match="read-only"):
            model.components[0] = 0


def test_the_summary_says_which_matrix_and_where_eigenvalues_tie():
    assert "covariance matrix" in str(eckart.pca(DATA))
    assert "correlation matrix" in str(eckart.pca(DATA, scale=True))
    assert "tie" not in str(eckart.pca(DATA))
    text = str(eckart.pca(planted(30, 3, [2, 1, 1])))
    assert "among these: 'PC2', 'PC3'." in text
    assert ["PC1", "4", "66.67%", "66.67%"] in [line.split() for line in text.splitlines()]


def test_labels_stay_text_and_line_up():
    names = ["\x1b[2Jx", "<script>", "身高", "$x^$", "plain"]
    model = eckart.pca(pd.DataFrame(DATA, columns=names), 1)
    assert "\x1b" not in str(model)
    assert "<script>" not in model._repr_html_()
    assert "&lt;script&gt;" in model._repr_html_()
    lengths = {line.split()[0]: len(line) for line in str(model).splitlines() if line}
    assert lengths["身高"] + 2 == lengths["plain"]


def test_rows_in_place_of_scores_are_refused_as_such():
    rows = np.random.default_rng(0).random((9, 4))
    with pytest.raises(ValueError, match="have 4 columns, but the model has 2 components"):
        eckart.pca(rows, 2).inverse_transform(rows)


@pytest.mark.parametrize("noise", [1.0, 1e-7])
def test_distances_of_many_long_rows_keep_their_digits(noise):
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((60, 10)) @ rng.standard_normal((10, 4000))
    rows += noise * rng.standard_normal(rows.shape)
    model = eckart.pca(rows, 10)
    residuals = rows - model.inverse_transform(model.transform(rows))
    assert_allclose(model.reconstruction_error(rows), (residuals**2).sum(axis=1), rtol=1e-6)


def test_the_remarks_tell_what_was_left_out():
    table = pd.DataFrame(DATA, columns=list("abcde")).assign(flat=1.0)
    assert eckart.pca(DATA).remarks == ()
    table.iloc[[3, 7], 0], table.iloc[9] = np.nan, np.nan
    for form in table, [table[:20], table[20:]], lambda: iter([table]):
        for missing, code, count in ("drop", "incomplete-rows", 3), ("fit", "empty-rows", 1):
            model = pickle.loads(pickle.dumps(eckart.pca(form, 2, missing=missing)))
            constant, dropped = model.remarks
            assert (constant.code, constant.names) == ("constant", ("flat",))
            assert (dropped.code, dropped.values["count"]) == (code, count)
            assert model.converged is True


def test_a_format_1_model_tells_whether_it_converged():
    for words, converged in ("500 steps, not converged", False), ("12 steps", True):
        assert model_from_1({"solver": f"EM (rank 3, {words})"})["converged"] is converged


def test_columns_whose_names_print_alike_match_only_themselves():
    frame = pd.DataFrame(DATA, columns=[1, "1", "a", 2.5, "2.5"])
    model = eckart.pca(frame)
    assert_allclose(model.transform(frame.iloc[:, ::-1]), model.transform(DATA))
    with pytest.raises(ValueError, match="prints alike"):
        model.transform(frame.iloc[:, 1:])
    merged = eckart.moments(frame) + eckart.moments(frame.iloc[:, ::-1])
    assert_allclose(merged.mean, DATA.mean(axis=0))
    numbered = eckart.pca(frame[[1, "a"]])
    assert_allclose(numbered.transform(frame), numbered.transform(DATA[:, [0, 2]]))
    assert_allclose(numbered.transform(frame[["a", "1"]]), numbered.transform(DATA[:, [1, 2]]))
