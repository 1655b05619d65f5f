import numpy as np
import pandas as pd
import pytest
from drawing import new_axes
from numpy.testing import assert_allclose
from running import WINE, run

import eckart


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    numbers = rng.standard_normal((80, 1)) + rng.standard_normal((80, 3))
    table = pd.DataFrame(numbers, columns=list("abc"))
    return table.assign(
        flag=np.where(table["a"] + rng.standard_normal(80) > 0.5, "yes", "no"),
        level=pd.cut(table["b"] + rng.standard_normal(80), 3, labels=["low", "mid", "top"]),
    )


@pytest.mark.parametrize("ddof", [0, 1])
def test_two_categories_act_as_a_standardised_number(frame, ddof):
    frame = frame.drop(columns="level")
    mixed = eckart.analyze(frame, None, categorical="flag", ddof=ddof)
    plain = eckart.analyze(frame.assign(flag=frame["flag"] == "yes"), None, ddof=ddof)
    assert_allclose(mixed.eigenvalues, plain.eigenvalues)
    assert_allclose(abs(mixed.scores), abs(plain.scores))
    assert_allclose(mixed.links.coordinates, plain.variables.cos2)
    assert_allclose(mixed.intervals.eigenvalues, plain.intervals.eigenvalues, rtol=0.06)
    assert mixed.suggested_k["kaiser"] == plain.suggested_k["kaiser"]


def test_categories_alone_have_the_canonical_correlation(frame):
    analysis = eckart.analyze(frame[["flag", "level"]], None, categorical=["flag", "level"])
    shares = pd.crosstab(frame["flag"], frame["level"], normalize=True).to_numpy()
    margins = np.outer(shares.sum(axis=1), shares.sum(axis=0))
    canonical = np.linalg.svd((shares - margins) / np.sqrt(margins))[1][0]
    assert_allclose(analysis.eigenvalues, [1 + canonical, 1, 1 - canonical])


def test_new_rows_are_scored_by_name(frame):
    analysis = eckart.analyze(frame, 3, categorical=["flag", "level"])
    scores = analysis.transform(frame.iloc[5:8, ::-1])
    assert list(scores.index) == [5, 6, 7]
    assert_allclose(scores, analysis.scores[5:8])
    assert_allclose(analysis.links.coordinates[-1], analysis.groups["level"].eta2)
    with pytest.raises(ValueError, match="'flag' has the category 'maybe'"):
        analysis.transform(frame.assign(flag="maybe"))
    with pytest.raises(ValueError, match="'level'"):
        analysis.transform(frame.drop(columns="level"))


def test_missing_categories(frame):
    holed = frame.assign(flag=frame["flag"].where(frame.index % 10 != 3))
    holed.loc[7, "a"] = np.nan
    names = ["flag", "level"]
    with pytest.raises(ValueError, match="'flag' has a missing value at row index 3"):
        eckart.analyze(holed, categorical=names)
    dropped = eckart.analyze(holed, 2, categorical=names, missing="drop")
    wanted = eckart.analyze(holed.dropna(), 2, categorical=names)
    assert_allclose(dropped.scores[dropped.selection.active], wanted.scores)
    fitted = eckart.analyze(holed, 2, categorical=names, missing="fit")
    assert fitted.groups["flag"].categories == ("no", "yes", "(missing)")
    assert "category of their own in 'flag'" in str(fitted)
    assert np.isfinite(fitted.scores).all()
    assert fitted.spectrum.eigenvalues.sum() == pytest.approx(7, rel=0.01)


def test_units_single_categories_and_few_rows(frame):
    wanted = eckart.analyze(frame, 3, categorical="level")
    odd = frame.assign(a=frame["a"] * 1e200, same="x")
    found = eckart.analyze(odd, 3, categorical=["same", "level"])
    assert_allclose(found.scores, wanted.scores)
    assert not found.groups["same"].v_test.any()
    few = eckart.analyze(frame[:4], None, categorical=["flag", "level"])
    assert_allclose(few.rows.cos2.sum(axis=1), 1)


def test_a_column_of_names_is_refused():
    table = pd.DataFrame({"x": np.arange(1500.0), "name": [f"n{i}" for i in range(1500)]})
    with pytest.raises(ValueError, match="'name' has 1,500 categories"):
        eckart.analyze(table, categorical="name")


def test_the_saved_model_scores_the_original_columns(frame, tmp_path):
    mixed = eckart.analyze(frame, 3, categorical=["flag", "level"])
    mixed.save(tmp_path / "mixed.npz")
    loaded = eckart.load(tmp_path / "mixed.npz")
    assert_allclose(loaded.transform(frame.iloc[:, ::-1]), mixed.scores)
    assert "3 numeric and 2 categorical columns" in repr(loaded)


def test_the_saved_model_plots_the_original_columns(frame, tmp_path):
    mixed = eckart.analyze(frame, 2, categorical=["flag", "level"])
    mixed.save(tmp_path / "mixed.npz")
    ax = eckart.load(tmp_path / "mixed.npz").plot.scores(frame, ax=new_axes())
    assert_allclose(ax.collections[0].get_offsets(), mixed.scores)


@pytest.mark.parametrize("cells", [[True, False], [1, 2], ["yes", "no"]])
def test_a_frame_and_its_file_have_the_same_categories(frame, cells, tmp_path):
    frame = frame.assign(flag=cells * 40)
    frame.to_csv(path := tmp_path / "survey.csv", index=False)
    for fitted, scored in (frame, path), (path, frame):
        analysis = eckart.analyze(fitted, 2, categorical=["flag", "level"])
        assert_allclose(np.asarray(analysis.transform(scored)), analysis.scores)
    assert_allclose(analysis.transform(frame.iloc[3]), analysis.scores[3])


def test_a_file_of_categories_alone(frame, tmp_path):
    names = ["flag", "level"]
    frame[names].to_csv(path := tmp_path / "survey.csv", index=False)
    analysis = eckart.analyze(path, 2, categorical=names)
    assert_allclose(analysis.scores, eckart.analyze(frame[names], 2, categorical=names).scores)
    assert_allclose(np.asarray(analysis.transform(path)), analysis.scores)


@pytest.mark.parametrize("rotation", [None, "varimax"])
def test_the_command_scores_a_file_with_a_saved_model(rotation, tmp_path):
    analysis = eckart.analyze(WINE, 2, categorical="cultivar", rotation=rotation)
    analysis.save(tmp_path / "model.npz")
    run("transform", tmp_path / "model.npz", WINE, "-o", tmp_path / "out.csv", "--keep", "cultivar")
    scores = pd.read_csv(tmp_path / "out.csv")
    assert_allclose(scores[list(analysis.names)], (analysis.rotated or analysis).scores, atol=1e-9)
    assert scores["cultivar"].tolist() == pd.read_csv(WINE)["cultivar"].tolist()
