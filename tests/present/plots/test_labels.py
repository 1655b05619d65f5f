import numpy as np
import pytest
from drawing import new_axes, overlapping_labels

from eckart.present.plots.labels import label_points
from eckart.present.plots.points import scatter


def labelled(points, size=(6.4, 4.8)):
    ax = new_axes(size)
    scatter(ax, *points.T)
    label_points(ax, points, [f"row {i}" for i in range(len(points))])
    return ax


@pytest.mark.parametrize("seed", range(3))
def test_a_cloud_is_named_in_full_without_overlap(seed):
    ax = labelled(np.random.default_rng(seed).normal(size=(45, 2)))
    assert overlapping_labels(ax) == []
    assert all(text.get_visible() for text in ax.texts)
    assert all(ax.bbox.contains(*text.get_window_extent().p1) for text in ax.texts)


def test_where_room_runs_out_the_later_names_are_hidden():
    ax = labelled(np.zeros((80, 2)))
    assert overlapping_labels(ax) == []
    shown = [text.get_visible() for text in ax.texts]
    assert all(shown[:8])
    assert not shown[-1]


def test_labels_stay_apart_after_resizing_and_zooming():
    ax = labelled(np.random.default_rng(0).normal(size=(40, 2)), size=(10, 8))
    assert overlapping_labels(ax) == []
    ax.figure.set_size_inches(3, 2.5)
    ax.set_xlim(-6, 6)
    assert overlapping_labels(ax) == []


def test_labels_from_two_calls_avoid_each_other():
    points = np.random.default_rng(0).normal(size=(10, 2))
    ax = labelled(points)
    label_points(ax, points, list("abcdefghij"))
    assert overlapping_labels(ax) == []
    assert sum(text.get_visible() for text in ax.texts) == 20


def test_a_missing_point_gets_no_label():
    ax = labelled(np.array([[0, 0], [np.nan, 1], [1, 1]]))
    assert [text.get_text() for text in ax.texts] == ["row 0", "row 2"]
