"""The plots of principal geodesic analysis."""

from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.present.plots.model import ScorePlots
from eckart.present.plots.rows import axis_titles, positions
from eckart.present.plots.style import BLUE, GREY, RED, add_legend, axes_for, set_titles
from eckart.variants.manifolds.geodesic import GeodesicModel

# A mode is drawn this many standard deviations to either side of the mean.
DEVIATIONS = 2


@dataclass(frozen=True)
class GeodesicPlots(ScorePlots):
    """`model.plot`: the shares, the scores, and the mean's neighbours along a component."""

    model: GeodesicModel

    def mode(self, component: int = 1, *, ax: Axes | None = None) -> Axes:
        """The mean, and the points two deviations from it along a component counted from 1.

        Shapes are drawn as outlines, and other points as the profile of their coordinates.
        """
        model, ax = self.model, axes_for(ax)
        chosen = positions([component], len(model.names))
        scores = np.zeros((3, len(model.names)))
        scores[:, chosen[0]] = np.array([-1, 0, 1]) * DEVIATIONS * model.model.deviations[chosen]
        lines = [
            ax.plot(*self._outline(point), color=colour, marker="o", markersize=3)[0]
            for point, colour in zip(
                model.inverse_transform(scores), (BLUE, GREY, RED), strict=True
            )
        ]
        title = axis_titles(chosen, model.explained)[0]
        add_legend(ax, lines, [f"−{DEVIATIONS} SD", "mean", f"+{DEVIATIONS} SD"], title)
        if model.manifold == "shapes":
            ax.set_aspect("equal", adjustable="datalim")
        else:
            ax.xaxis.set_major_locator(MaxNLocator(integer=True))
            set_titles(ax, x="Coordinate", y="Value")
        return ax

    def _outline(self, point: Array) -> Array:
        if self.model.manifold == "shapes":
            return np.vstack([point, point[0]]).T
        return np.array([np.arange(1, point.size + 1), point.ravel()])
