"""Clouds of points, however many, coloured by group or by a number."""

from typing import Any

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


def scatter(
    ax: Axes,
    x: Array,
    y: Array,
    groups: Any = None,
    *,
    colour: str = BLUE,
    title: Any = None,
    lang: str = "en",
) -> None:
    """Draw points, with a legend if they have groups.

    Args:
        groups: a value for each point, or their `colouring`.
        colour: of points without groups.
        title: of the legend or the colour scale.
    """
    x, y = np.asarray(x, float), np.asarray(y, float)
    if len(x) <= MOST_VECTOR_POINTS:
        keep_clear(ax, np.column_stack([x, y]))
    found = colouring(groups, len(x), lang)
    if found is None:
        _draw(ax, x, y, np.zeros(len(x), np.intp), [colour], ["o"])
    elif isinstance(found, Grouping):
        _draw_groups(ax, x, y, found, title)
    else:
        _draw_scale(ax, x, y, found, shown(title or ""))


def _draw_groups(ax: Axes, x: Array, y: Array, groups: Grouping, title: Any) -> None:
    codes = range(len(groups.names))
    colours = [colour_of(code) if code < groups.distinct else PALE for code in codes]
    shaped = groups.distinct if len(x) <= MOST_MARKERS else 0
    markers = [MARKERS[code % len(MARKERS)] if code < shaped else "o" for code in codes]
    _draw(ax, x, y, groups.codes, colours, markers)
    handles = [
        Line2D([], [], color=colour, marker=marker, markersize=5, linestyle="")
        for colour, marker in zip(colours, markers, strict=True)
    ]
    add_legend(ax, handles, groups.names, title)


def _draw(
    ax: Axes, x: Array, y: Array, codes: Array, colours: list[str], markers: list[str]
) -> None:
    if len(x) > MOST_MARKERS:
        _draw_density(ax, x, y, codes, to_rgba_array(colours))
        return
    for code, (colour, marker) in enumerate(zip(colours, markers, strict=True)):
        rows, order = codes == code, 1.9 if colour == PALE else 2
        ax.scatter(x[rows], y[rows], color=colour, marker=marker, zorder=order, **_look(len(x)))


def _draw_scale(ax: Axes, x: Array, y: Array, values: Array, title: str) -> None:
    finite = values[np.isfinite(values)]
    viridis = matplotlib.colormaps["viridis"].with_extremes(bad=PALE)
    scale = ScalarMappable(Normalize(finite.min(), finite.max()), viridis)
    if len(x) > MOST_MARKERS:
        levels = np.linspace(finite.min(), finite.max(), LEVELS)
        codes = np.nan_to_num(np.rint(np.interp(values, levels, np.arange(LEVELS))), nan=LEVELS)
        colours = scale.to_rgba(np.append(levels, np.nan))
        _draw_density(ax, x, y, codes.astype(np.intp), colours)
    else:
        ax.scatter(x, y, color=scale.to_rgba(values), zorder=2, **_look(len(x)))
    bar = ax.figure.colorbar(scale, ax=ax, fraction=0.04, pad=0.02, aspect=30)
    bar.set_label(title, **literal(title))
    bar.outline.set_visible(False)


def _look(count: int) -> dict[str, Any]:
    return {
        "s": float(np.clip(300 / max(count, 1) ** 0.5, 3, 24)),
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
