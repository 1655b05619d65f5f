"""Clouds of points, however many, coloured by group or by a number."""

from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize, to_rgba_array
from matplotlib.lines import Line2D

from eckart.arrays import Array
from eckart.present.plots.labels import keep_clear
from eckart.present.plots.style import (
    BLUE,
    GREY,
    MARKERS,
    PALE,
    add_legend,
    colour_of,
    literal,
    shown,
)
from eckart.present.views.groups import Grouping, colouring

# More points than this are pixels in a vector file, and more than the next a density image.
MOST_VECTOR_POINTS = 1_500
MOST_MARKERS = 20_000
CELLS = 240
LEVELS = 32
SHAPES = "os^DvPX*"


def scatter(
    ax: Axes,
    x: Array,
    y: Array,
    groups: Any = None,
    *,
    colour: str = BLUE,
    title: Any = None,
    shapes: Grouping | None = None,
    shape_title: Any = None,
    key_axes: Axes | Literal[False] | None = None,
    lang: str = "en",
) -> None:
    """Draw points, with a legend if they have groups.

    Args:
        groups: a value for each point, or their `colouring`.
        colour: of points without groups.
        title, shape_title: of the groups or the colour scale, and of the shapes.
        shapes: what gives the markers, in place of the groups.
        key_axes: where the legend or the colour scale goes, if not on `ax`; False for nowhere.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    if len(x) <= MOST_VECTOR_POINTS:
        keep_clear(ax, np.column_stack([x, y]))
    found, key_axes = colouring(groups, len(x), lang), ax if key_axes is None else key_axes
    shapes = shapes if len(x) <= MOST_MARKERS else None
    keys: list[tuple[str, str, str]] = []
    if found is None:
        _draw(ax, x, y, np.zeros(len(x), np.intp), [colour], ["o"], shapes)
    elif isinstance(found, Grouping):
        codes = range(len(found.names))
        colours = [colour_of(code) if code < found.distinct else PALE for code in codes]
        shaped = found.distinct if len(x) <= MOST_MARKERS and shapes is None else 0
        markers = [MARKERS[code % len(MARKERS)] if code < shaped else "o" for code in codes]
        _draw(ax, x, y, found.codes, colours, markers, shapes)
        keys = list(zip(found.names, colours, markers, strict=True))
    else:
        scale = _draw_scale(ax, x, y, found, shapes)
        if key_axes:
            bar = key_axes.figure.colorbar(scale, ax=key_axes, fraction=0.04, pad=0.02, aspect=30)
            bar.set_label(shown(title or ""), **literal(shown(title or "")))
            bar.outline.set_visible(False)
    titles = [title] if keys else []
    if shapes is not None:
        keys += [(name, GREY, marker) for name, marker in zip(shapes.names, SHAPES, strict=False)]
        titles.append(shape_title)
    if keys and key_axes:
        handles = [
            Line2D([], [], color=c, marker=m, markersize=5, linestyle="") for _, c, m in keys
        ]
        heading = " / ".join(str(title) for title in titles if title is not None)
        add_legend(key_axes, handles, [name for name, _, _ in keys], heading)


def _draw(
    ax: Axes,
    x: Array,
    y: Array,
    codes: Array,
    colours: list[str],
    markers: list[str],
    shapes: Grouping | None,
) -> None:
    if len(x) > MOST_MARKERS:
        _draw_density(ax, x, y, codes, to_rgba_array(colours))
        return
    for code, (colour, own) in enumerate(zip(colours, markers, strict=True)):
        for marker, shaped in _by_marker(shapes, own, len(x)):
            rows, order = shaped & (codes == code), 1.9 if colour == PALE else 2
            ax.scatter(x[rows], y[rows], color=colour, marker=marker, zorder=order, **_look(len(x)))


def _by_marker(shapes: Grouping | None, usual: str, count: int) -> list[tuple[str, Array]]:
    """Each marker, with a mask of the points that have it."""
    if shapes is None:
        return [(usual, np.ones(count, bool))]
    return [(SHAPES[code], shapes.codes == code) for code in range(len(shapes.names))]


def _draw_scale(
    ax: Axes, x: Array, y: Array, values: Array, shapes: Grouping | None
) -> ScalarMappable:
    finite = values[np.isfinite(values)]
    viridis = matplotlib.colormaps["viridis"].with_extremes(bad=PALE)
    scale = ScalarMappable(Normalize(finite.min(), finite.max()), viridis)
    if len(x) > MOST_MARKERS:
        levels = np.linspace(finite.min(), finite.max(), LEVELS)
        codes = np.nan_to_num(np.rint(np.interp(values, levels, np.arange(LEVELS))), nan=LEVELS)
        colours = scale.to_rgba(np.append(levels, np.nan))
        _draw_density(ax, x, y, codes.astype(np.intp), colours)
    else:
        for marker, rows in _by_marker(shapes, "o", len(x)):
            colours = scale.to_rgba(values[rows])
            ax.scatter(x[rows], y[rows], color=colours, marker=marker, zorder=2, **_look(len(x)))
    return scale


def _look(count: int) -> dict[str, Any]:
    return {
        "s": float(np.clip(300 / max(count, 1) ** 0.5, 3, 36 if count <= 30 else 24)),
        "alpha": 0.85 if count <= MOST_VECTOR_POINTS else 0.5,
        "linewidths": 0,
        "rasterized": count > MOST_VECTOR_POINTS,
    }


def _draw_density(ax: Axes, x: Array, y: Array, codes: Array, colours: Array) -> None:
    """An image whose cells have their points' mean colour, the more opaque the more they hold."""
    finite = np.isfinite(x) & np.isfinite(y)
    if not finite.any():
        return
    if not finite.all():
        x, y, codes = x[finite], y[finite], codes[finite]
    (column, left, right), (row, bottom, top) = _binned(x), _binned(y)
    tallies = np.bincount((codes * CELLS + row) * CELLS + column, minlength=len(colours) * CELLS**2)
    tallies = tallies.reshape(len(colours), -1)
    counts, sums = tallies.sum(axis=0), colours[:, :3].T @ tallies
    # A lone point must still show, since it may be the outlier that the reader is looking for.
    opacity = 0.3 + 0.7 * np.log(np.maximum(counts, 1)) / np.log(max(counts.max(), 2))
    pixels = np.column_stack([*(sums / np.maximum(counts, 1)), np.where(counts > 0, opacity, 0)])
    image = ax.imshow(
        np.round(255 * pixels).astype(np.uint8).reshape(CELLS, CELLS, 4),
        extent=(left, right, bottom, top),
        origin="lower",
        aspect=ax.get_aspect(),
        interpolation="none",
        zorder=1,
    )
    image.sticky_edges.x[:] = image.sticky_edges.y[:] = []
    ax.autoscale_view()


def _binned(values: Array) -> tuple[Array, float, float]:
    low, high = float(values.min()), float(values.max())
    if low == high:
        low, high = low - 1, high + 1
    return (
        np.minimum(((values - low) * (CELLS / (high - low))).astype(np.intp), CELLS - 1),
        low,
        high,
    )
