import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import eckart


@pytest.fixture
def ax():
    axes = Figure().subplots()
    yield axes
    axes.figure.savefig(io.BytesIO(), format="svg")


@pytest.fixture
def frame():
    rng = np.random.default_rng(0)
    values = rng.standard_normal((60, 2)) @ rng.standard_normal((2, 20))
    values += 0.01 * rng.standard_normal(values.shape)
    values[7, 3] += 40
    return pd.DataFrame(values, [f"$lot_{i}^$" for i in range(60)]).add_prefix("x")


@pytest.mark.parametrize("new", [False, True])
def test_the_outlier_map_names_the_worst_row_and_shows_the_cutoffs(ax, frame, new):
    model = eckart.robust_pca(frame, 2)
    model.plot.outlier_map(frame[:10] if new else None, ax=ax)
    assert ax.texts[0].get_text() == "$lot_7^$"
    assert ax.texts[0].xy == pytest.approx((model.score_distance[7], model.orthogonal_distance[7]))
    assert any(line.get_ydata()[0] == model.orthogonal_cutoff for line in ax.lines)


@pytest.mark.parametrize("copies", [1, 20])
def test_the_map_of_cells_keeps_a_lone_error(ax, frame, copies):
    data = np.vstack([frame, *[frame[8:]] * (copies - 1)])
    image = eckart.low_rank_plus_sparse(data).plot.cells(ax=ax).images[0].get_array()
    assert len(image) <= 300
    assert image[:, 3].max() == pytest.approx(40, abs=0.1)


@pytest.mark.parametrize("method", [eckart.kernel_pca, eckart.sparse_pca, eckart.robust_pca])
def test_scores_and_scree(ax, frame, method):
    model = method(frame, 2)
    assert f"{model.explained[0]:.1%}" in model.plot.scores(frame, ax=ax).get_xlabel()
    bars = model.plot.scree(ax=Figure().subplots()).patches
    assert [bar.get_height() for bar in bars] == pytest.approx(model.explained)


def test_the_net_matches_a_series_of_groups_by_label(ax, frame):
    groups = pd.Series(["first"] * 10 + ["rest"] * 50, frame.index)
    eckart.elastic_map(frame, 5).plot.net(frame, ["x0", "x1"], groups=groups[::-1], ax=ax)
    first = min((c.get_offsets() for c in ax.collections[:2]), key=len)
    assert np.allclose(first, frame.iloc[:10, :2])
