"""Rows in the plane of two components, or along one."""

from typing import Any

import numpy as np
from matplotlib import patches
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.dates import AutoDateFormatter, AutoDateLocator
from matplotlib.lines import Line2D

from eckart.arrays import Array
from eckart.labels import RowLabels
from eckart.numerics.signs import oriented
from eckart.present.plots.bars import listing_axes
from eckart.present.plots.labels import label_points, name_on_hover
from eckart.present.plots.points import MOST_VECTOR_POINTS, scatter
from eckart.present.plots.style import (
    BLUE,
    GREY,
    PALE,
    RED,
    add_legend,
    axes_for,
    colour_of,
    draw_origin,
    set_titles,
)
from eckart.present.plots.variables import draw_arrows
from eckart.present.views.outliers import OutliersView
from eckart.present.views.scores import Ellipse, ScoresView, farthest, fit_ellipse

# An axis turns logarithmic once a row lies this many limits out.
FAR = 30
FEW_HOVERED = 300


def draw_scores(view: ScoresView, ax: Axes | None = None) -> Axes:
    x, y = view.points.T
    names = [] if view.labels is None else view.labels[view.named].texts
    ax = listing_axes(ax, names) if view.layout == "list" else axes_for(ax)
    if view.layout == "list":
        ax.hlines(y, 0, x, color=PALE, linewidth=0.8, zorder=0)
    else:
        label_points(ax, view.points[view.named], names)
        ax.margins(0.08 if view.layout == "plane" else 0.02, 0.08)
    if view.layout == "time":
        order = np.argsort(x)
        ax.plot(x[order], y[order], color=GREY, linewidth=0.7, rasterized=len(x) > 5000, zorder=1)
        ax.xaxis.set_major_locator(locator := AutoDateLocator(minticks=3))
        ax.xaxis.set_major_formatter(AutoDateFormatter(locator))
    _draw_points(ax, view, key_axes=ax)
    set_titles(ax, **dict(zip("xy", view.titles, strict=False)))
    if view.arrows is not None:
        draw_arrows(ax, view.arrows, "#a63d00")
        # Only on equal scales do the arrows' angles and the rows' projections mean anything.
        ax.set_aspect("equal", adjustable="datalim")
    return ax


def draw_pairs(views: dict[tuple[int, int], ScoresView], ax: Axes | None = None) -> Axes:
    """A triangle of small plots within the axes, in which a row or a column shares a component."""
    ax, side = axes_for(ax, (6.4, 6.4)), max(j for _, j in views)
    ax.set_axis_off()
    for (i, j), view in views.items():
        panel = ax.inset_axes((i / side, 1 - j / side, 0.94 / side, 0.94 / side))
        _draw_points(panel, view, key_axes=ax if (i, j) == (0, 1) else False)
        panel.set(xticks=[], yticks=[])
        panel.margins(0.1)
        set_titles(panel, x=view.titles[0] if j == side else None, y=None if i else view.titles[1])
    return ax


def draw_outliers(view: OutliersView, ax: Axes | None = None) -> Axes:
    ax, (x, y) = axes_for(ax), view.points.T
    for axis, values, limit in zip("xy", (x, y), view.limits, strict=True):
        if limit is not None:
            line = ax.axvline if axis == "x" else ax.axhline
            line(limit, color=GREY, linewidth=1, linestyle="--")
            if np.nanmax(values) > FAR * limit:
                getattr(ax, f"set_{axis}scale")("symlog", linthresh=10 ** np.floor(np.log10(limit)))
                getattr(ax, f"{axis}axis").set_major_formatter("{x:,.8g}")
    for chosen, colour in ((~view.flagged, BLUE), (view.flagged, RED)):
        # An image cannot follow a logarithmic axis, so a crowd is drawn as its edge and a sample.
        rows = np.flatnonzero(chosen)
        rows = np.union1d(rows[farthest(view.points[rows], 2000)], rows[:: len(rows) // 8000 + 1])
        scatter(ax, x[rows], y[rows], colour=colour)
    _ring(ax, view.points[view.ringed])
    _hover(ax, view.points, view.labels)
    label_points(ax, view.points[view.named], view.labels[view.named].texts)
    ax.margins(0.1)
    ax.autoscale_view()
    ax.set(xlim=(0, None), ylim=(0, None))
    add_legend(
        ax, [Line2D([], [], color=c, marker="o", linestyle="") for c in (BLUE, RED)], view.legend
    )
    set_titles(ax, x=view.titles[0], y=view.titles[1])
    return ax


def _draw_points(ax: Axes, view: ScoresView, key_axes: Any) -> None:
    (x, y), (title, shape_title) = view.points.T, view.legend
    scatter(
        ax,
        x,
        y,
        view.colours,
        title=title,
        shapes=view.shapes,
        shape_title=shape_title,
        key_axes=key_axes,
    )
    draw_origin(ax, {"plane": "xy", "list": "x"}.get(view.layout, "y"))
    for code, ellipse in view.ellipses.items():
        _draw_ellipse(ax, ellipse, colour_of(code))
    _ring(ax, view.points[np.asarray(view.ringed, int)])
    _hover(ax, view.points, view.labels)
    ax.autoscale_view()


def _ring(ax: Axes, points: Array) -> None:
    if len(points):
        x, y = points.T
        ax.scatter(x, y, s=80, facecolors="none", edgecolors=GREY, rasterized=len(points) > 1000)


def _hover(ax: Axes, points: Array, labels: RowLabels | None) -> None:
    """Of a crowd, only the outer points can be told apart by a pointer."""
    if labels is not None:
        centred = points - np.nanmedian(points[:: len(points) // 1000 + 1], axis=0)
        rows = farthest(centred, len(points) if len(points) <= MOST_VECTOR_POINTS else FEW_HOVERED)
        name_on_hover(ax, points[rows], labels[rows].texts)


def draw_data_ellipse(
    points: Array, columns: list[Any], *, are_components: bool, confidence: float, ax: Axes | None
) -> Axes:
    """(n, 2) points with their ellipse, whose half-axes are in proportion to √λ."""
    points = points[np.isfinite(points).all(axis=1)]
    if (ellipse := fit_ellipse(points, confidence)) is None:
        raise ValueError(f"an ellipse needs three complete rows, and the data has {len(points)}")
    ax = axes_for(ax)
    scatter(ax, points[:, 0], points[:, 1])
    _draw_ellipse(ax, ellipse, GREY)
    centre, halves = ellipse.centre, oriented(ellipse.half_axes.copy(), "max")
    for half in halves:
        ax.plot(*np.transpose([centre - half, centre + half]), color=RED, linewidth=1.4)
    variances = np.maximum(np.linalg.eigvalsh(np.cov(points.T))[::-1], 0)
    prefixes = ("PC1: ", "PC2: ") if are_components else ("", "")
    names = [f"{prefix}λ = {value:.3g}" for prefix, value in zip(prefixes, variances, strict=True)]
    label_points(ax, centre + halves, names, colour=RED)
    # Only on equal scales do the axes look perpendicular.
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.1)
    set_titles(ax, x=columns[0], y=columns[1])
    return ax


def _draw_ellipse(ax: Axes, ellipse: Ellipse, colour: str) -> None:
    width, height = 2 * np.hypot(*ellipse.half_axes.T)
    angle = np.degrees(np.arctan2(*ellipse.half_axes[0, ::-1]))
    look: dict[str, Any] = {"edgecolor": colour, "facecolor": to_rgba(colour, 0.07), "zorder": 1.5}
    ax.add_patch(patches.Ellipse(tuple(ellipse.centre), width, height, angle=angle, **look))
