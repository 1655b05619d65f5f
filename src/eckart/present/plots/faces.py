"""The mean face, the eigenfaces, and pictures rebuilt from them."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from eckart.arrays import Array
from eckart.checks import check_count
from eckart.present.plots.style import axes_for

MOST_PICTURES = 8
COLUMNS = 6
INCHES = 1.4


@dataclass(frozen=True)
class FacePlots:
    """`faces.plot`.

    Attributes:
        pictures: (k, height, width) the eigenfaces.
        rebuilt: gives each of some images, followed by what some counts of eigenfaces make of it.
    """

    mean_face: Array
    pictures: Array
    explained: Array
    rebuilt: Callable[[Any, Sequence[int]], Iterator[list[Array]]]

    def mean(self, *, ax: Axes | None = None) -> Axes:
        """The mean face."""
        ax = axes_for(ax, (3, 3.6))
        _draw(ax, self.mean_face, "mean face", self.mean_face)
        return ax

    def eigenfaces(self, count: int = 12) -> Figure:
        """The first eigenfaces, with their shares of the variance. Middle grey is zero."""
        pictures = self.pictures[: check_count("count", count, 1)]
        figure, axes = self._panels(-(-len(pictures) // COLUMNS), min(len(pictures), COLUMNS))
        for i, picture in enumerate(pictures):
            title = f"PC{i + 1} ({self.explained[i]:.1%})"
            _draw(axes.flat[i], picture, title, np.array([picture, -picture]))
        return figure

    def reconstructions(self, images: Any, counts: Sequence[int] | None = None) -> Figure:
        """Up to 8 pictures, each beside what more and more eigenfaces make of it.

        Args:
            images: one picture or several, as for `identify`.
            counts: how many eigenfaces to use in each column; by default from 1 to all.
        """
        k = len(self.pictures)
        if counts is None:
            counts = np.unique(np.geomspace(1, k, COLUMNS - 1).round().astype(int)).tolist()
        if not all(0 <= count <= k for count in counts):
            raise ValueError(f"counts cannot be {counts!r}: give numbers from 0 to {k}")
        rows = list(islice(self.rebuilt(images, counts), MOST_PICTURES))
        figure, axes = self._panels(len(rows), 1 + len(counts))
        titles = ["picture", *(f"k = {count}" for count in counts)]
        for i, pictures in enumerate(rows):
            for ax, picture, title in zip(axes[i], pictures, titles, strict=True):
                _draw(ax, picture, "" if i else title, pictures[0])
        return figure

    def _panels(self, rows: int, columns: int) -> tuple[Figure, Any]:
        from matplotlib import pyplot

        tall = np.clip(self.mean_face.shape[0] / self.mean_face.shape[1], 0.5, 2)
        size = (INCHES * columns, (INCHES * tall + 0.2) * rows)
        figure, axes = pyplot.subplots(
            rows, columns, figsize=size, squeeze=False, layout="constrained"
        )
        for ax in axes.flat:
            ax.set_axis_off()
        return figure, axes


def draw_pictures(ax: Axes, pictures: Sequence[Array]) -> None:
    """Pictures side by side on one pair of axes, each from its own black to its own white."""
    width = pictures[0].shape[1] * 1.04
    for i, picture in enumerate(pictures):
        extent = (i * width, i * width + picture.shape[1], len(picture), 0)
        ax.imshow(picture, cmap="gray", extent=extent, interpolation="none")
    ax.set_xlim(0, len(pictures) * width)
    ax.set_axis_off()


def _draw(ax: Axes, picture: Array, title: str, levels: Array) -> None:
    """A picture whose black and white are the least and the greatest of `levels`."""
    ax.imshow(picture, cmap="gray", vmin=levels.min(), vmax=levels.max())
    ax.set_title(title, fontsize="medium")
    ax.set_axis_off()
