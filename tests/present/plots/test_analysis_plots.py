import numpy as np
import pandas as pd
import pytest
from drawing import AWKWARD, drawn_texts, new_axes
from matplotlib.dates import date2num

import eckart

RNG = np.random.default_rng(0)
VALUES = RNG.normal(size=(60, 2)) @ RNG.normal(size=(2, 6)) + 0.5 * RNG.normal(size=(60, 6))
FRAME = pd.DataFrame(VALUES, [f"r{i}" for i in range(60)], [*AWKWARD, "extra"])
TABLE = FRAME.assign(kind=list("xyz") * 20)
ANALYSIS = eckart.analyze(
    TABLE, 2, supplementary=["extra", "kind"], supplementary_rows=["r5"], rotation="promax"
)


def tips(arrows):
    return sorted(zip(arrows.U, arrows.V, strict=True))


@pytest.mark.parametrize("rotated", [False, True])
def test_the_circle_has_the_correlations_of_active_and_supplementary_variables(rotated):
    scores = ANALYSIS.rotated.scores if rotated else ANALYSIS.scores
    truth = np.corrcoef(np.delete(np.column_stack([VALUES, scores]), 5, axis=0).T)[:6, 6:]
    active, beside = ANALYSIS.plot.circle(rotated=rotated, ax=new_axes()).collections
    np.testing.assert_allclose(tips(active), sorted(truth[:5].tolist()))
    np.testing.assert_allclose(tips(beside), truth[5:])


def test_scores_take_their_groups_and_labels_from_the_table():
    ax = ANALYSIS.plot.scores(ax=new_axes())
    assert {"kind", "x", "y", "z"} <= set(drawn_texts(ax))
    assert {text.get_text() for text in ax.texts} == set(FRAME.index)
    np.testing.assert_array_equal(ax.collections[1].get_offsets(), ANALYSIS.scores[1::3])
    np.testing.assert_array_equal(ax.collections[-1].get_offsets(), ANALYSIS.scores[[5]])
    assert ANALYSIS.plot.scores(groups=None, ax=new_axes()).get_legend() is None


def test_a_biplots_arrows_are_the_loadings_times_one_factor():
    arrows = ANALYSIS.plot.biplot(ax=new_axes()).collections[-1]
    factors = np.divide(tips(arrows), sorted(ANALYSIS.loadings.tolist()))
    np.testing.assert_allclose(factors, abs(factors[0, 0]))


def test_one_component_lists_the_rows_in_order():
    ax = ANALYSIS.plot.scores(components=[2], groups=None, ax=new_axes())
    names = [label.get_text() for label in ax.get_yticklabels()]
    drawn = {names[int(y)]: x for x, y in ax.collections[-1].get_offsets()}
    assert drawn == dict(zip(FRAME.index, ANALYSIS.scores[:, 1], strict=True))
    assert names == sorted(drawn, key=drawn.get, reverse=True)


def test_the_rows_that_contribute_most_come_first():
    ax = ANALYSIS.plot.contributions(of="rows", ax=new_axes())
    assert ax.get_yticklabels()[0].get_text() == f"r{ANALYSIS.rows.contribution[:, 0].argmax()}"


def test_the_screes_intervals_surround_its_bars():
    ax = ANALYSIS.plot.scree(intervals=True, ax=new_axes())
    for bar, ((_, low), (_, high)) in zip(
        ax.patches, ax.collections[0].get_segments(), strict=True
    ):
        assert 0 <= low <= bar.get_height() <= high <= 1


def test_what_an_analysis_lacks_is_named():
    plots = eckart.analyze(eckart.from_matrix(FRAME.corr())).plot
    with pytest.raises(ValueError, match="a matrix has no rows"):
        plots.scores(ax=new_axes())
    with pytest.raises(ValueError, match="nothing was rotated"):
        plots.loadings(rotated=True, ax=new_axes())


def test_factors_are_drawn_under_their_own_names():
    plots = eckart.factor_analysis(FRAME, 2).plot
    assert {"F1", "F2", *AWKWARD} <= set(drawn_texts(plots.loadings(ax=new_axes())))
    assert plots.circle(ax=new_axes()).get_ylabel().startswith("F2 (")
    assert "kind" in drawn_texts(plots.scores(TABLE, groups="kind", ax=new_axes()))
    assert len(plots.scree(ax=new_axes()).patches) == 2


def test_ranks_are_listed_from_the_best_with_their_intervals():
    ranking = eckart.rank(FRAME)
    ax, best = ranking.plot.ranks(10, ax=new_axes()), np.argsort(-ranking.score)[:10]
    assert [label.get_text() for label in ax.get_yticklabels()] == list(FRAME.index[best])
    assert ax.lines[0].get_xdata().tolist() == list(range(1, 11))
    spans = np.array(ax.collections[0].get_segments())[..., 0]
    np.testing.assert_array_equal(spans, ranking.rank_interval[best])


def test_weights_are_listed_from_the_heaviest():
    ranking = eckart.rank(FRAME)
    widths = [bar.get_width() for bar in ranking.plot.weights(ax=new_axes()).patches]
    assert widths == pytest.approx(sorted(ranking.weights, reverse=True))


def test_two_components_are_drawn_though_one_is_kept():
    one, three = eckart.analyze(FRAME, 1), eckart.analyze(FRAME, 3)
    for components, chosen in (None, [0, 1]), ((3, 1), [2, 0]):
        ax = one.plot.scores(components=components, ax=new_axes())
        np.testing.assert_allclose(ax.collections[0].get_offsets(), three.scores[:, chosen])
    assert one.plot.circle(ax=new_axes()).get_ylabel().startswith("PC2")


def test_colours_and_shapes_follow_two_columns():
    analysis = eckart.analyze(TABLE.assign(side=["left"] * 30 + ["right"] * 30), 2)
    ax = analysis.plot.scores(groups="kind", shapes="side", ax=new_axes())
    assert {"kind / side", "x", "left", "right"} <= set(drawn_texts(ax))
    x_left, x_right, y_left = ax.collections[:3]
    np.testing.assert_array_equal(x_right.get_offsets(), analysis.scores[30::3])
    assert (x_left.get_facecolor() == x_right.get_facecolor()).all()
    corners = [len(points.get_paths()[0]) for points in (x_left, x_right, y_left)]
    assert corners[0] == corners[2] != corners[1]


def test_the_pairs_are_every_plane():
    analysis = eckart.analyze(FRAME, 3)
    panels = analysis.plot.pairs(3, ax=new_axes()).child_axes
    for panel, pair in zip(panels, [[0, 1], [0, 2], [1, 2]], strict=True):
        np.testing.assert_allclose(panel.collections[0].get_offsets(), analysis.scores[:, pair])


def test_the_scree_has_q2_and_the_line_of_parallel_analysis():
    _, q2, chance = ANALYSIS.plot.scree(ax=new_axes()).lines
    np.testing.assert_allclose(q2.get_ydata(), np.maximum(ANALYSIS.cross_validation.q2, 0))
    above = ANALYSIS.spectrum.explained > chance.get_ydata()
    assert above.argmin() == ANALYSIS.suggested_k["parallel"]
    assert len(ANALYSIS.plot.scree(rules=False, ax=new_axes()).lines) == 1


def test_the_outlier_map_has_its_limits_and_names_the_outlier():
    frame = FRAME.copy()
    frame.loc["r9", "extra"] += 30
    analysis = eckart.analyze(frame, 2)
    ax, found = analysis.plot.outliers(ax=new_axes()), analysis.rows.diagnostics
    assert (ax.lines[0].get_xdata()[0], ax.lines[1].get_ydata()[0]) == (
        found.t2_limit,
        found.q_limit,
    )
    assert (ax.texts[0].get_text(), ax.texts[0].xy) == ("r9", (found.t2[9], found.q[9]))
    assert analysis.plot.outlier("r9", ax=new_axes()).get_yticklabels()[0].get_text() == "extra"


def test_one_component_of_dated_rows_runs_over_time():
    days = pd.date_range("2020-01-01", periods=60, freq="2D")
    analysis = eckart.analyze(FRAME.set_axis(days)[::-1], 2)
    x, y = analysis.plot.scores(components=[1], ax=new_axes()).lines[0].get_data()
    np.testing.assert_allclose(x, date2num(days))
    np.testing.assert_allclose(y, analysis.scores[::-1, 0])
