"""The plots of principal geodesic analysis."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.present.plots.components import ScorePlots
from eckart.present.plots.style import BLUE, GREY, RED, add_legend, axes_for, set_titles
from eckart.present.views.components import axis_titles, positions

# A mode is drawn this many standard deviations to either side of the mean.
DEVIATIONS = 2


@dataclass(frozen=True)
class GeodesicPlots(ScorePlots):
    """`model.plot`: the shares, the scores, and the mean's neighbours along a component."""

    deviations: Array
    inverse_transform: Callable[[Array], Array]
    are_outlines: bool

    def mode(self, component: int = 1, *, ax: Axes | None = None) -> Axes:
        """The mean, and the points two deviations from it along a component counted from 1.

        Shapes are drawn as outlines, and other points as the profile of their coordinates.
        """
        ax, k = axes_for(ax), len(self.deviations)
        chosen = positions([component], k)
        step = np.eye(k)[chosen[0]] * self.deviations
        points = self.inverse_transform(np.outer([-DEVIATIONS, 0, DEVIATIONS], step))
        lines = [
            ax.plot(*self._outline(point), color=colour, marker="o", markersize=3)[0]
            for point, colour in zip(points, (BLUE, GREY, RED), strict=True)
        ]
        title = axis_titles(chosen, self.components.explained)[0]
        add_legend(ax, lines, [f"−{DEVIATIONS} SD", "mean", f"+{DEVIATIONS} SD"], title)
        if self.are_outlines:
            ax.set_aspect("equal", adjustable="datalim")
        else:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            set_titles(ax, x="Coordinate", y="Value")
        return ax

    def _outline(self, point: Array) -> Array:
        if self.are_outlines:
            return np.vstack([point, point[0]]).T
        return np.array([np.arange(1, point.size + 1), point.ravel()])
