"""The plots of principal geodesic analysis."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.numerics.arrays import Array
from eckart.present.plots.model import scores_and_labels, with_named_groups
from eckart.present.plots.rows import axis_titles, draw_scores, positions
from eckart.present.plots.style import BLUE, GREY, RED, add_legend, axes_for, set_titles
from eckart.present.plots.variance import draw_scree
from eckart.variants.geodesic import GeodesicModel

# A mode is drawn this many standard deviations to either side of the mean.
DEVIATIONS = 2


@dataclass(frozen=True)
class GeodesicPlots:
    """`model.plot`. Each method draws on `ax`, or on a new figure, and returns the axes."""

    model: GeodesicModel

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each component's share of the variance, and the cumulative share."""
        return draw_scree(self.model.explained, ax=ax, lang=lang)

    def scores(self, points: Any, **options: Any) -> Axes:
        """The points on two components. The options are those of a plain model's."""
        scores, labels = scores_and_labels(self.model, points)
        options = {"labels": labels, **with_named_groups(options, points)}
        return draw_scores(scores, explained=self.model.explained, **options)

    def mode(self, component: int = 1, *, ax: Axes | None = None) -> Axes:
        """The mean, and the points two deviations from it along a component counted from 1.

        Shapes are drawn as outlines, and other points as the profile of their coordinates.
        """
        model, ax = self.model, axes_for(ax)
        chosen = positions([component], len(model.names))
        scores = np.zeros((3, len(model.names)))
        scores[:, chosen[0]] = np.array([-1, 0, 1]) * DEVIATIONS * model.tangent.deviations[chosen]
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
