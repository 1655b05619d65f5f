import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from drawing import AWKWARD, drawn_texts, new_axes, overlapping_labels
from scipy import sparse

import eckart

RNG = np.random.default_rng(0)
DATA = RNG.normal(size=(40, 5)) @ RNG.normal(size=(5, 5))
MODEL = eckart.pca(DATA)


def draw(model, plot, data, **options):
    needs_data = plot in ("scores", "biplot", "ellipse")
    return getattr(model.plot, plot)(*[data] * needs_data, **options)


@pytest.mark.parametrize(
    "plot", ["scores", "biplot", "circle", "loadings", "contributions", "ellipse"]
)
def test_users_labels_appear_as_typed_on_the_given_axes(plot):
    frame = pd.DataFrame(DATA[:5], columns=AWKWARD, index=AWKWARD)
    before, ax = dict(matplotlib.rcParams), new_axes()
    assert draw(eckart.pca(frame), plot, frame, ax=ax) is ax
    assert set(AWKWARD[:2] if plot == "ellipse" else AWKWARD) <= set(drawn_texts(ax))
    assert dict(matplotlib.rcParams) == before


def test_groups_appear_as_typed_in_the_legend():
    frame = pd.DataFrame(DATA).assign(**{"$g^$": AWKWARD * 8})
    ax = eckart.pca(frame.iloc[:, :5]).plot.scores(frame, groups="$g^$", ax=new_axes())
    assert {"$g^$", *AWKWARD} <= set(drawn_texts(ax))


def test_without_axes_a_pyplot_figure_is_made():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    ax = MODEL.plot.scree()
    assert pyplot.gcf() is ax.figure
    pyplot.close(ax.figure)


def test_scree_shows_the_shares_and_their_running_sum():
    ax, variances = MODEL.plot.scree(ax=new_axes()), np.linalg.eigvalsh(np.cov(DATA.T))[::-1]
    shares = variances / variances.sum()
    assert [bar.get_height() for bar in ax.patches] == pytest.approx(shares)
    assert ax.lines[0].get_ydata() == pytest.approx(np.cumsum(shares))


@pytest.mark.parametrize("kind", [np.asarray, pd.DataFrame, pl.DataFrame, sparse.csr_array])
def test_scores_are_drawn_from_any_container(kind):
    ax = MODEL.plot.scores(kind(DATA), components=(3, 1), ax=new_axes())
    np.testing.assert_allclose(ax.collections[0].get_offsets(), MODEL.transform(DATA)[:, [2, 0]])
    assert ax.get_xlabel() == f"PC3 ({MODEL.explained[2]:.1%})"
    assert not ax.texts


def test_a_row_that_stands_apart_is_named_by_its_number():
    data = np.vstack([DATA[:6], MODEL.inverse_transform([40, 0, 0, 0, 0]), DATA[6:]])
    assert [text.get_text() for text in MODEL.plot.scores(data, ax=new_axes()).texts] == ["7"]


def test_an_ellipse_holds_its_share_of_a_normal_group():
    data = RNG.normal(size=(8000, 2)) @ [[3, 1], [0, 1]]
    data[::2] = data[::2] @ [[0.2, -1], [1, 0.5]] + 4
    model, groups = eckart.pca(data), np.arange(8000) % 2
    ax = model.plot.scores(data, groups=groups, confidence=0.9, ax=new_axes())
    for group, ellipse in enumerate(ax.patches):
        on_circle = ellipse.get_patch_transform().inverted().transform(model.transform(data))
        assert np.mean(np.hypot(*on_circle[groups == group].T) < 1) == pytest.approx(0.9, abs=0.015)
    assert len(ax.patches) == 2


def test_the_ellipse_of_a_mean_is_hotellings():
    from scipy.stats import f

    ax = MODEL.plot.scores(DATA, groups=["all"] * 40, ellipses="mean", ax=new_axes())
    radius = np.sqrt(2 * 39 / (40 * 38) * f.ppf(0.95, 2, 38))
    assert ax.patches[0].width == pytest.approx(2 * radius * MODEL.deviations[0])


def test_the_circle_shows_correlations_even_without_scaling():
    ax = MODEL.plot.circle(ax=new_axes())
    arrows, truth = ax.collections[0], np.corrcoef(DATA.T, MODEL.transform(DATA).T)[:5, 5:7]
    assert sorted(zip(arrows.U, arrows.V, strict=True)) == [
        pytest.approx(tuple(tip)) for tip in sorted(truth.tolist())
    ]


def test_the_axes_of_the_datas_ellipse_are_the_components():
    model = eckart.pca(DATA[:, :2])
    ax = model.plot.ellipse(DATA[:, :2], ax=new_axes())
    for line, component, deviation in zip(
        ax.lines, model.components, model.deviations, strict=True
    ):
        start, end = line.get_xydata()
        np.testing.assert_allclose(end - start, 2 * 5.991465**0.5 * deviation * component, 1e-6)


def test_contributions_add_up_to_a_hundred():
    widths = [bar.get_width() for bar in MODEL.plot.contributions(2, ax=new_axes()).patches]
    assert widths == pytest.approx(sorted(100 * MODEL.components[1] ** 2, reverse=True))


def test_spectra_get_lines_along_their_wavelengths():
    frame = pd.DataFrame(RNG.normal(size=(9, 60)), columns=[f"{w} nm" for w in range(900, 1020, 2)])
    model = eckart.pca(frame, 2)
    line = model.plot.loadings(ax=new_axes()).lines[1]
    np.testing.assert_allclose(line.get_xydata().T, [range(900, 1020, 2), model.loadings[:, 1]])


@pytest.mark.parametrize("plot", ["biplot", "circle", "loadings", "contributions"])
def test_of_hundreds_of_variables_the_strongest_is_named(plot):
    data = RNG.normal(size=(70, 300))
    data[:, 123] *= 30
    frame = pd.DataFrame(data, columns=[f"gene{j * 7 % 300}" for j in range(300)])
    ax = draw(eckart.pca(frame, 2), plot, frame, ax=new_axes((6, 10)))
    assert frame.columns[123] in drawn_texts(ax)
    assert len(ax.texts) <= 80
    assert overlapping_labels(ax) == []


@pytest.mark.parametrize("plot", ["scree", "scores", "circle", "loadings", "contributions"])
@pytest.mark.parametrize("data", [DATA, np.ones((4, 3))], ids=["ordinary", "constant"])
def test_one_component_is_drawn(plot, data):
    ax = draw(eckart.pca(data, 1), plot, data, ax=new_axes())
    assert any("PC1" in text or "Component" in text for text in drawn_texts(ax))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"components": (0, 1)}, "from 1 to 5"),
        ({"components": (1, 2, 3)}, "one or two"),
        ({"groups": "kind"}, "no column 'kind'"),
        ({"labels": ["a"]}, "each of 40 rows"),
        ({"ellipses": "hull"}, "ellipses"),
        ({"groups": [1] * 40, "confidence": 95}, "between 0 and 1"),
        ({"groups": [1] * 40, "lang": "fr"}, "lang"),
    ],
)
def test_bad_options_say_what_to_do(options, message):
    with pytest.raises(ValueError, match=message):
        MODEL.plot.scores(DATA, ax=new_axes(), **options)
