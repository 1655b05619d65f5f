"""The plot of a total least squares line."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from eckart.applications.regression.orthogonal import OrthogonalFit
from eckart.names import column_names
from eckart.present.plots.style import BLUE, GREY, RED, axes_for, set_titles

MOST_LINKS = 300


@dataclass(frozen=True)
class RegressionPlots:
    """`fit.plot`."""

    fit: OrthogonalFit

    def line(self, x: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
        """Points in the plane and the fitted line. A few are each linked to their nearest place."""
        fit = self.fit
        if len(fit.mean) != 2:
            raise ValueError(f"only a line in the plane can be drawn, not {len(fit.mean)} columns")
        ax, points, nearest = axes_for(ax), fit.points(x, y), fit.nearest(x, y)
        few = len(points) <= MOST_LINKS
        if few:
            links = list(np.stack([points, nearest], axis=1))
            ax.add_collection(LineCollection(links, colors=GREY, linewidths=0.7))
        ax.plot(*points.T, ".", color=BLUE, markersize=7 if few else 2, rasterized=not few)
        along = (nearest - fit.mean) @ fit.components[0]
        ends = fit.mean + np.outer([np.nanmin(along), np.nanmax(along)], fit.components[0])
        ax.plot(*ends.T, color=RED)
        names = column_names(fit.model.columns, 2)
        set_titles(ax, x=names[0], y=names[1])
        return ax
