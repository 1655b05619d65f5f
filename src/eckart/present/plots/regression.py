"""The plot of a total least squares line."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from eckart.arrays import Array
from eckart.names import Names
from eckart.present.plots.style import BLUE, GREY, RED, axes_for, set_titles

MOST_LINKS = 300


@dataclass(frozen=True)
class RegressionPlots:
    """`fit.plot`. `points` and `nearest` are the fit's methods of x and y."""

    names: Names
    mean: Array
    direction: Array
    points: Callable[[Any, Any], Array]
    nearest: Callable[[Any, Any], Array]

    def line(self, x: Any, y: Any = None, *, ax: Axes | None = None) -> Axes:
        """Points in the plane and the fitted line. A few are each linked to their nearest place."""
        if len(self.mean) != 2:
            raise ValueError(f"only a line in the plane can be drawn, not {len(self.mean)} columns")
        ax, points, nearest = axes_for(ax), self.points(x, y), self.nearest(x, y)
        few = len(points) <= MOST_LINKS
        if few:
            links = list(np.stack([points, nearest], axis=1))
            ax.add_collection(LineCollection(links, colors=GREY, linewidths=0.7))
        ax.plot(*points.T, ".", color=BLUE, markersize=7 if few else 2, rasterized=not few)
        along = (nearest - self.mean) @ self.direction
        ends = self.mean + np.outer([np.nanmin(along), np.nanmax(along)], self.direction)
        ax.plot(*ends.T, color=RED)
        set_titles(ax, x=self.names[0], y=self.names[1])
        return ax
