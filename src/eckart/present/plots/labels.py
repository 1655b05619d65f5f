"""Names beside points, placed so that no two overlap."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure
from matplotlib.text import Annotation

from eckart.arrays import Array
from eckart.present.plots.style import GREY, literal, shown

# A label tries each direction at each distance from its point. Lengths are in points.
ANGLES = np.tile(np.arange(16) * np.pi / 8, 6)
GAPS = np.repeat([3.5, 9.0, 17.0, 27.0, 40.0, 56.0], 16)
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])
PADDING = 0.6
# Covering a point is as bad as standing this much farther away.
COVERING_COST = 12.0


def label_points(
    ax: Axes, points: Array, names: Sequence[Any], *, colour: Any = None, outward: bool = False
) -> None:
    """Name (n, 2) points, as typed. Where room runs out, the later names are hidden.

    Args:
        colour: of the text; matplotlib's own by default.
        outward: for the tips of arrows: choose first, and prefer the side away from the origin.
    """
    layout = _layout_of(ax)
    for point, name in zip(np.asarray(points, float), names, strict=True):
        if np.isfinite(point).all():
            text = shown(name)
            label = ax.annotate(
                text,
                tuple(point),
                xytext=(0, 0),
                textcoords="offset points",
                ha="center",
                va="center",
                fontsize="small",
                color=colour,
                in_layout=False,
                zorder=5,
                **literal(text),
            )
            layout.labels.append((label, outward))


def name_on_hover(ax: Axes, points: Array, names: Sequence[Any]) -> None:
    """Give (n, 2) points the names that a page shows under the pointer."""
    _layout_of(ax).hovered.append((np.asarray(points, float), names))


def hover_names(figure: Figure) -> Iterator[tuple[float, float, Any]]:
    """Each such name, at its place on the canvas of a figure that is being drawn."""
    for layout in figure.findobj(_Layout):
        for points, names in layout.hovered:
            places = layout.axes.transData.transform(points)  # type: ignore[union-attr]
            finite = np.flatnonzero(np.isfinite(places).all(axis=1))
            yield from ((*places[i], names[i]) for i in finite.tolist())


def keep_clear(ax: Axes, points: Array) -> None:
    """Ask the labels of these axes to stay off some (n, 2) points where they can."""
    _layout_of(ax).obstacles.append(np.asarray(points, float))


def place(anchors: Array, sizes: Array, sides: Array, obstacles: Array, frame: Array) -> Array:
    """(n, 2) the centre of each box, chosen greedily in order; NaN where none has room.

    Args:
        anchors: (n, 2) the points to be named.
        sizes: (n, 2) the widths and heights of their boxes.
        sides: (n, 2) the unit direction in which each would best lie.
        obstacles: (m, 2) points that are better left uncovered.
        frame: (2, 2) the lower and upper corners that the boxes must stay within.
    """
    centres, halves = np.full(anchors.shape, np.nan), sizes / 2 + PADDING
    # On the square, not the circle, a box's nearest edge or corner faces its point.
    square = DIRECTIONS / np.abs(DIRECTIONS).max(axis=1, keepdims=True)
    for i, (anchor, half) in enumerate(zip(anchors, halves, strict=True)):
        tries = anchor + DIRECTIONS * GAPS[:, None] + square * half
        near = obstacles[(np.abs(obstacles - anchor) < 2 * half + GAPS[-1]).all(axis=1)]
        cost = GAPS + 2 * (1 - DIRECTIONS @ sides[i])
        cost += COVERING_COST * _overlaps(tries, near, half + 1.5).sum(axis=1)
        cost[_overlaps(tries, centres[:i], half + halves[:i]).any(axis=1)] = np.inf
        cost[((tries - half < frame[0]) | (tries + half > frame[1])).any(axis=1)] = np.inf
        if np.isfinite(cost.min()):
            centres[i] = tries[cost.argmin()]
    return centres


def _overlaps(centres: Array, others: Array, reach: Array) -> Array:
    across = np.abs(centres[:, :1] - others[:, 0]) < reach[..., 0]
    return across & (np.abs(centres[:, 1:] - others[:, 1]) < reach[..., 1])


class _Layout(Artist):
    """Places the labels as they are drawn, so that resizing and zooming keep them apart."""

    zorder = 0.5

    def __init__(self) -> None:
        super().__init__()
        self.labels: list[tuple[Annotation, bool]] = []
        self.obstacles: list[Array] = []
        self.hovered: list[tuple[Array, Sequence[Any]]] = []
        self.set_in_layout(False)

    def draw(self, renderer: RendererBase) -> None:
        ax: Any = self.axes
        present = [entry for entry in self.labels if entry[0].axes is ax]
        self.labels = sorted(present, key=lambda entry: not entry[1])
        if not self.labels:
            return
        unit = float(renderer.points_to_pixels(1.0))  # type: ignore[arg-type]
        labels, outward = zip(*self.labels, strict=True)
        points = np.array([label.xy for label in labels])
        anchors = ax.transData.transform(points) / unit
        obstacles = ax.transData.transform(np.vstack([points, *self.obstacles])) / unit
        sizes = np.array([_size(label, renderer) for label in labels]) / unit
        sides = anchors - ax.transData.transform((0, 0)) / unit
        sides /= np.maximum(np.linalg.norm(sides, axis=1, keepdims=True), 1e-9)
        sides[~np.array(outward)] = (0, 1)
        centres = place(anchors, sizes, sides, obstacles, ax.bbox.get_points() / unit)
        for label, offset in zip(labels, centres - anchors, strict=True):
            label.set(visible=np.isfinite(offset).all(), position=np.nan_to_num(offset))
        # A line joins each label that had to move away to its point.
        ends = np.clip(anchors, centres - sizes / 2, centres + sizes / 2)
        moved = np.linalg.norm(ends - anchors, axis=1) > 2 * GAPS[0]
        segments = list(np.stack([anchors, ends], axis=1)[moved] * unit)
        lines = LineCollection(segments, colors=GREY, linewidths=0.5, figure=self.figure)
        lines.set_clip_box(ax.bbox)
        lines.draw(renderer)


def _size(label: Annotation, renderer: RendererBase) -> Array:
    label.set_visible(True)
    return np.array(label.get_window_extent(renderer).size)


def _layout_of(ax: Axes) -> _Layout:
    for artist in ax.artists:
        if isinstance(artist, _Layout):
            return artist
    layout = _Layout()
    ax.add_artist(layout)
    return layout
