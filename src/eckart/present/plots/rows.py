"""Rows in the plane of two components, or along one."""

from typing import Any

import numpy as np
from matplotlib import patches
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba

from eckart.arrays import Array
from eckart.numerics.signs import oriented
from eckart.present.plots.bars import listing_axes
from eckart.present.plots.labels import label_points
from eckart.present.plots.points import scatter
from eckart.present.plots.style import GREY, PALE, RED, axes_for, colour_of, draw_origin, set_titles
from eckart.present.plots.variables import draw_arrows
from eckart.present.views.scores import Ellipse, ScoresView, fit_ellipse


def draw_scores(view: ScoresView, ax: Axes | None = None) -> Axes:
    x, y = view.points.T
    names = [] if view.labels is None else list(view.labels[view.named])
    ax = listing_axes(ax, names) if view.layout == "list" else axes_for(ax)
    if view.layout == "list":
        ax.hlines(y, 0, x, color=PALE, linewidth=0.8, zorder=0)
    scatter(ax, x, y, view.colours, title=view.legend)
    draw_origin(ax, {"plane": "xy", "list": "x", "series": "y"}[view.layout])
    set_titles(ax, **dict(zip("xy", view.titles, strict=False)))
    if view.layout != "list":
        label_points(ax, view.points[view.named], names)
        ax.margins(0.08)
    for code, ellipse in view.ellipses.items():
        _draw_ellipse(ax, ellipse, colour_of(code))
    if len(ringed := view.ringed):
        look: dict[str, Any] = {"s": 80, "facecolors": "none", "edgecolors": GREY}
        ax.scatter(x[ringed], y[ringed], rasterized=len(ringed) > 1000, **look)
    if view.arrows is not None:
        draw_arrows(ax, view.arrows, "#a63d00")
        # Only on equal scales do the arrows' angles and the rows' projections mean anything.
        ax.set_aspect("equal", adjustable="datalim")
    return ax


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
