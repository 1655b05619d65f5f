"""What a plot shows, in terms that any plotting library can draw, and what lies under the mouse."""

from collections.abc import Callable, Sequence
from dataclasses import field
from typing import Any, NamedTuple

import numpy as np

from eckart.arrays import Array
from eckart.present.language import shortened
from eckart.present.text import printable
from eckart.schema import record

# Of more points than this, a sample is drawn, with one for each cell that it would leave empty.
MOST_DRAWN, CELL_PIXELS = 6000, 6
REACH_PIXELS, MOST_NAMED_SELECTED = 12, 12
LETTER_WIDTH, LINE_HEIGHT, LONGEST_NAME = 6.3, 13, 24


class Line(NamedTuple):
    points: Array
    colour: str
    width: float = 1.5
    is_dashed: bool = False


class Window(NamedTuple):
    """The part of a scene in view: its lower left and upper right corners, and its pixels."""

    start: Array
    end: Array
    size: Array

    def pixels(self, points: Any) -> Array:
        return (points - self.start) * (self.size / (self.end - self.start))


class Name(NamedTuple):
    """A point's name, and the pixels from the point to the middle of the text."""

    x: float
    y: float
    text: str
    across: float
    up: float


@record
class Scene:
    """Points that stand for rows, variables or components, with lines and bars beneath.

    Attributes:
        subject: "rows", "variables" or "components".
        points: (n, 2); NaN where there is none.
        limits: (2, 2) the start and the end of the view before any zoom.
        colours, markers: what the (n,) `colour_codes` and `marker_codes` stand for.
        hollow: (n,) the points to draw in outline.
        selected, named: positions among the points, the most important first.
        names: gives the names of some points.
        size: of a point in pixels. With 0, only the selected are drawn.
        bars: the colours of bars from 0 up to each point, if there are any.
        ticks: for each axis, None or the text at each place.
        by_x: whether the mouse picks a point by its x alone.
        is_square: whether a unit has the same length on both axes.
    """

    subject: str
    title: str
    titles: Sequence[str]
    points: Array
    limits: Array
    colours: Sequence[str]
    colour_codes: Array | None = None
    markers: Sequence[str] = ("circle",)
    marker_codes: Array | None = None
    hollow: Array | None = None
    selected: Array = field(default_factory=lambda: np.empty(0, int))
    named: Array = field(default_factory=lambda: np.empty(0, int))
    names: Callable[[Array], Sequence[Any]] = list
    size: float = 7
    lines: Sequence[Line] = ()
    bars: Sequence[str] = ()
    ticks: Sequence[dict[float, str] | None] = (None, None)
    by_x: bool = False
    is_square: bool = False

    def home(self, size: Array) -> Window:
        """The view before any zoom, in a plot of this many pixels."""
        centre, span = self.limits.mean(axis=0), self.limits[1] - self.limits[0]
        if self.is_square:
            span = np.sign(span) * size * (np.abs(span) / size).max()
        return Window(centre - span / 2, centre + span / 2, size)

    def drawn(self, window: Window) -> Array:
        """The points to draw, the selected last. A crowd is thinned, but no lone point is lost."""
        if not self.size:
            return self.selected
        is_selected = np.zeros(len(self.points), bool)
        is_selected[self.selected] = True
        rows = np.flatnonzero(np.isfinite(self.points[:, 0] + self.points[:, 1]))
        if len(rows) > MOST_DRAWN:
            x, y = window.pixels(self.points).T
            rows = np.flatnonzero(
                (x >= 0) & (x <= window.size[0]) & (y >= 0) & (y <= window.size[1])
            )
        if len(rows) > MOST_DRAWN:
            # Shuffled, so that no group of a sorted table lies on top of the others.
            rows = np.random.default_rng(0).permutation(rows)
            across, up = ((along[rows] / CELL_PIXELS).astype(int) for along in (x, y))
            cells = 2 * (across * (up.max() + 1) + up) + is_selected[rows]
            first = np.full(cells.max() + 1, -1)
            first[cells[::-1]] = np.arange(len(rows))[::-1]
            rows = np.concatenate([rows[:MOST_DRAWN], rows[first[first >= MOST_DRAWN]]])
        return rows[np.argsort(is_selected[rows], kind="stable")]

    def placed_names(self, window: Window) -> list[Name]:
        """The names that fit beside their points, without covering each other."""
        selected = self.selected if len(self.selected) <= MOST_NAMED_SELECTED else ()
        chosen = np.array([*dict.fromkeys([*selected, *self.named])], int)
        placed, boxes = [], np.empty((0, 4))
        for point, name in zip(self.points[chosen], self.names(chosen), strict=True):
            text, spot = shortened(printable(name), LONGEST_NAME), window.pixels(point)
            # A Chinese character takes three bytes, and the room of two letters.
            half = np.array([LETTER_WIDTH * (len(text) + len(text.encode())) / 2, LINE_HEIGHT]) / 2
            outwards = 1 if spot[0] >= window.size[0] / 2 else -1
            for side in (outwards, 0), (0, 1), (0, -1), (-outwards, 0):
                offset = side * (half + self.size / 2 + 3)
                low, high = spot + offset - half, spot + offset + half
                covers = ((low < boxes[:, 2:]) & (high > boxes[:, :2])).all(axis=1).any()
                if not covers and (low >= 0).all() and (high <= window.size).all():
                    boxes = np.vstack([boxes, [*low, *high]])
                    placed.append(Name(point[0], point[1], text, offset[0], offset[1]))
                    break
        return placed

    def nearest(self, place: Any, window: Window) -> int | None:
        """The point under the mouse, drawn or not."""
        x, y = (window.pixels(self.points) - window.pixels(np.asarray(place, float))).T
        distances = np.nan_to_num(x * x if self.by_x else x * x + y * y, nan=np.inf)
        if not len(distances) or not (self.by_x or distances.min() <= REACH_PIXELS**2):
            return None
        return int(distances.argmin())

    def inside(self, corners: Any) -> Array:
        """The points within a polygon, drawn or not."""
        from matplotlib.path import Path

        corners, x = np.asarray(corners, float), self.points[:, 0]
        if self.by_x:
            return np.flatnonzero((x >= corners[:, 0].min()) & (x <= corners[:, 0].max()))
        return np.flatnonzero(Path(corners).contains_points(self.points))


def limits_of(points: Array, reversed_axes: Sequence[bool] = (False, False)) -> Array:
    """(2, 2) a little beyond the points. A reversed axis starts at its high end."""
    limits = np.array([[np.fmin.reduce(along), np.fmax.reduce(along)] for along in points.T]).T
    span = limits[1] - limits[0]
    limits = limits + np.outer([-0.07, 0.07], np.where(span > 0, span, 1))
    return np.where(reversed_axes, limits[::-1], limits)


def rule(limits: Array, axis: int, at: float, colour: str, *, is_dashed: bool = False) -> Line:
    """A line across the plot where x (axis 0) or y has this value, long enough for some zoom."""
    ends = limits.mean(axis=0) + np.outer([-5, 5], limits[1] - limits[0])
    ends[:, axis] = at
    return Line(ends, colour, 1, is_dashed)
