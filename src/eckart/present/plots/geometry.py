"""Directions drawn over a cloud of rows: a biplot's arrows, and the axes of the data's ellipse."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from eckart.arrays import Array
from eckart.numerics.signs import oriented
from eckart.present.plots.labels import label_points
from eckart.present.plots.points import scatter
from eckart.present.plots.rows import draw_ellipse, normal_radius
from eckart.present.plots.style import GREY, RED, axes_for, set_titles
from eckart.present.plots.variables import draw_arrows


def draw_biplot_arrows(ax: Axes, loadings: Array, columns: Sequence[Any]) -> None:
    """Add (p, 2) loadings to a plot of scores, all stretched by one factor to fill it."""
    if loadings.shape[1] != 2:
        raise ValueError("a biplot needs two components: fit with k=2 or more, or draw the scores")
    reach = np.abs(ax.dataLim.get_points()).max(axis=0)
    longest = np.abs(loadings).max(axis=0)
    stretch = 0.85 * min(reach[longest > 0] / longest[longest > 0], default=1.0)
    draw_arrows(ax, stretch * loadings, columns, "#a63d00")
    # Only on equal scales do the arrows' angles and the rows' projections on them mean anything.
    ax.set_aspect("equal", adjustable="datalim")


def draw_data_ellipse(
    points: Array,
    columns: Sequence[Any],
    axis_names: Sequence[str] | None,
    confidence: float,
    ax: Axes | None,
) -> Axes:
    """(n, 2) points with their ellipse, whose half-axes are in proportion to √λ."""
    points, radius = points[np.isfinite(points).all(axis=1)], normal_radius(confidence)
    if len(points) < 3:
        raise ValueError(f"an ellipse needs three complete rows, and the data has {len(points)}")
    ax = axes_for(ax)
    scatter(ax, points[:, 0], points[:, 1])
    draw_ellipse(ax, points, GREY, confidence)
    variances, vectors = np.linalg.eigh(np.cov(points.T))
    variances, vectors = np.maximum(variances[::-1], 0), oriented(vectors.T[::-1].copy(), "max")
    centre, halves = points.mean(axis=0), radius * np.sqrt(variances)[:, None] * vectors
    for half in halves:
        ax.plot(*np.transpose([centre - half, centre + half]), color=RED, linewidth=1.4)
    names = [f"λ = {variance:.3g}" for variance in variances]
    if axis_names:
        names = [f"{axis}: {name}" for axis, name in zip(axis_names, names, strict=True)]
    label_points(ax, centre + halves, names, colour=RED)
    # Only on equal scales do the axes look perpendicular.
    ax.set_aspect("equal", adjustable="datalim")
    ax.margins(0.1)
    set_titles(ax, x=columns[0], y=columns[1])
    return ax
