"""What the page decides, without a browser."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import eckart
from eckart.present.explore import selection
from eckart.present.explore.opening import choices_of
from eckart.present.explore.panels import screen_of


@pytest.fixture
def wine(wine_path):
    return pd.read_csv(wine_path).drop(columns="cultivar")


def test_leaving_out_refits_and_undo_goes_back(opened, wine):
    user = opened()

    def check(frame):
        expected = np.linalg.eigvalsh(frame.corr())[::-1]
        np.testing.assert_allclose(user.shown.fitted.result.spectrum.eigenvalues, expected)

    user.leave("122")
    user.leave("proline")
    check(wine.drop(index=121, columns="proline"))
    user.use("undo")
    check(wine.drop(index=121))
    user.use("undo")
    check(wine)
    user.use("redo")
    user.use("select", "left-out")
    user.use("bring-back", "selected")
    check(wine)
    assert not user.history.future


def test_axes_keep_their_direction_though_the_signs_change(opened):
    user, n_reversed = opened(), 0
    for variable in ("flavanoids", "color_intensity", "total_phenols", "alcohol", "od280_od315"):
        before = screen_of(user).scenes["scores"]
        user.leave(variable)
        after = screen_of(user).scenes["scores"]
        n_reversed += sum(user.shown.is_reversed)
        old, new = (s.home(np.ones(2)).pixels(s.points) for s in (before, after))
        assert min(np.corrcoef(old[:, j], new[:, j])[0, 1] for j in (0, 1)) > 0.5
    assert n_reversed


def test_a_rows_parts_are_its_cells_times_the_weights(opened, wine):
    user = opened()
    user.use("search", "15")
    standard = ((wine - wine.mean()) / wine.std()).to_numpy()
    axes = np.linalg.eigh(wine.corr())[1][:, -2:]
    position = standard[14] @ axes
    expected = 100 * standard[14] * (axes @ position) / (position @ position)
    np.testing.assert_allclose(selection.profiles(user.shown)[0].values, expected)


def test_a_selection_is_compared_with_the_other_fitted_rows(opened, wine):
    user = opened()
    user.leave("178")
    user.use("select", "colour:0")
    (profile,) = selection.profiles(user.shown)
    expected = (wine[:59].mean() - wine[59:177].mean()) / wine[:177].std()
    np.testing.assert_allclose(profile.values, expected)
    assert profile.bars[0].name == "proline"
    assert "A in 100% of these rows, and in 0%" in selection.group_sentence(user.shown)


def test_an_error_loses_no_choice_and_the_next_choice_can_mend_it(opened, wine, tmp_path):
    wine.assign(change=np.linspace(-1, 1, 178) ** 3).to_csv(tmp_path / "t.csv", index=False)
    user = opened(tmp_path / "t.csv")
    user.choose(k=3, colour="hue", step="log")
    assert "change" in user.problem.message
    assert user.is_stale
    assert "last fit that worked" in screen_of(user).panels["problem"]
    user.use("variable", 13)
    assert (user.problem, user.shown.look.colour, user.shown.fitted.result.k) == (None, "hue", 3)
    expected = np.linalg.eigvalsh(np.log(wine).corr())[::-1][:3]
    np.testing.assert_allclose(user.shown.fitted.result.eigenvalues, expected)


def test_questions_are_asked_in_turn(opened, wine, tmp_path):
    coded = wine.astype(object)
    coded.iloc[::9, 0], coded.iloc[5, 1] = -999, "Bad Input"
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        wine.to_excel(book, sheet_name="old", index=False)
        coded.to_excel(book, sheet_name="new", index=False)
    user, asked = opened(tmp_path / "t.xlsx"), []
    for answer in (1, 0, 0):
        asked.append((user.problem.question.option, *user.problem.question.choices))
        user.use("answer", answer)
    assert asked == [("sheet", "old", "new"), ("na", "Bad Input"), ("na", "-999", "none")]
    assert user.shown.fitted.analysis.selection.n_missing == 21


@pytest.mark.parametrize("method", ["pca", "robust", "sparse", "kernel"])
@pytest.mark.parametrize("shape", [(3, 2), (12, 1), (8, 40), (60, 2)])
def test_awkward_tables_are_drawn(opened, tmp_path, method, shape):
    values = np.random.default_rng(0).standard_normal(shape)
    pd.DataFrame(values).add_prefix("x").to_csv(tmp_path / "t.csv", index=False)
    user = opened(tmp_path / "t.csv")
    user.choose(method=method, colour="x0", shape="x0")
    user.use("select", "row:1")
    assert user.problem is None
    for scene in screen_of(user).scenes.values():
        window = scene.home(np.array([400.0, 300.0]))
        assert np.isfinite(window.pixels(scene.points)).all()
        selection.tip(user.shown, scene.subject, scene.nearest(scene.points[0], window))


def test_a_crowd_is_thinned_but_lone_points_are_drawn_and_all_can_be_selected(opened, tmp_path):
    values = np.random.default_rng(0).standard_normal((30_000, 3))
    values[17] = 9
    np.save(tmp_path / "t.npy", values)
    scene = screen_of(opened(tmp_path / "t.npy")).scenes["scores"]
    window = scene.home(np.array([500.0, 400.0]))
    drawn = scene.drawn(window)
    assert 17 in drawn
    assert len(drawn) < 10_000
    inside = np.flatnonzero((np.abs(scene.points) < 0.2).all(axis=1))
    corners = 0.2 * np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])
    np.testing.assert_array_equal(scene.inside(corners), inside)
    np.testing.assert_array_equal(
        scene.drawn(window._replace(start=corners[0], end=corners[2])), inside
    )


@pytest.mark.parametrize(
    "arguments",
    [
        {"k": 3, "rotation": "promax", "like": "spss", "supplementary_rows": [3, 9], "ddof": 0},
        {"steps": ["log", "top:5"], "scale": "pareto", "supplementary": ["hue", "cultivar"]},
        {"weights": "ash", "categorical": ["cultivar"], "sign": "sum"},
        {"weights": np.arange(178) % 3, "columns": ["ash", "hue", "proline"], "scale": False},
        {"correlation": "spearman"},
    ],
)
def test_an_analysis_opens_as_it_is(opened, wine_path, arguments):
    analysis, user = eckart.analyze(pd.read_csv(wine_path), **arguments), opened()
    user.begin(*choices_of(analysis))
    result = user.shown.fitted.result
    np.testing.assert_allclose(result.scores, analysis.scores, atol=1e-9)
    assert (result.names, result.columns) == (analysis.names, analysis.columns)
    user.use("search", "70")
    assert "Row 70" in screen_of(user).panels["selection"]


def test_what_is_shown_is_decided_without_bokeh():
    code = "import sys, eckart.present.explore.worker; sys.exit('bokeh' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
