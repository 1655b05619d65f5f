import numpy as np
import pytest
from drawing import new_axes

from eckart.present.plots.points import scatter

RNG = np.random.default_rng(0)


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_groups_are_sorted_and_the_missing_come_last():
    ax, groups = new_axes(), np.array(["b", None, "a", float("nan"), "b", ""], object)
    scatter(ax, np.arange(6), np.arange(6), groups)
    assert legend_of(ax) == ["a", "b", "(missing)"]
    drawn = [points.get_offsets()[:, 0].tolist() for points in ax.collections]
    assert drawn == [[2], [0, 4], [1, 3, 5]]


def test_numbered_groups_sort_as_numbers():
    ax = new_axes()
    scatter(ax, np.arange(4), np.arange(4), [10.0, 2.0, np.nan, 2.0])
    assert legend_of(ax) == ["2", "10", "(missing)"]


def test_the_smallest_of_many_groups_are_merged():
    ax, groups = new_axes(), np.repeat([f"g{i:02}" for i in range(40)], np.arange(1, 41))
    scatter(ax, *RNG.normal(size=(2, len(groups))), groups)
    assert legend_of(ax) == [*(f"g{i}" for i in range(25, 40)), "25 others"]
    assert (
        len({(key.get_color(), key.get_marker()) for key in ax.get_legend().legend_handles}) == 16
    )


def test_a_measurement_becomes_a_colour_scale():
    ax = new_axes()
    scatter(ax, *RNG.normal(size=(2, 50)), np.linspace(80, 90, 50), title="octane")
    assert ax.get_legend() is None
    bar = ax.figure.axes[1]
    assert (bar.get_ylabel(), bar.get_ylim()) == ("octane", (80, 90))


def test_a_large_cloud_is_an_image_in_which_a_lone_outlier_shows():
    ax, (x, y) = new_axes(), RNG.normal(size=(2, 200_000))
    x[0], y[0], x[1] = 50, -40, np.nan
    scatter(ax, x, y, RNG.integers(3, size=len(x)))
    (image,) = ax.images
    assert not ax.collections
    assert image.get_array()[0, -1, 3] > 60
    assert image.get_array()[-1, -1, 3] == 0
    assert ax.get_xlim()[1] > 50 > -40 > ax.get_ylim()[0]


def test_groups_of_the_wrong_length_are_refused():
    with pytest.raises(ValueError, match="one for each of 3 rows"):
        scatter(new_axes(), np.zeros(3), np.zeros(3), ["a", "b"])
