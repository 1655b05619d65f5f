"""The plots of sparse, robust and kernel PCA."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from eckart.arrays import Array
from eckart.present.plots.components import ModelPlots, ScorePlots
from eckart.present.plots.labels import label_points
from eckart.present.plots.points import scatter
from eckart.present.plots.style import (
    BLUE,
    DIVERGING,
    GREY,
    RED,
    add_legend,
    axes_for,
    set_names,
    set_titles,
)

MOST_NAMED = 15
# An axis turns logarithmic past its cutoff once a row lies this many cutoffs out.
FAR = 30
# A map of cells has no more pixels a side than this.
MOST_PIXELS = 300


@dataclass(frozen=True)
class RobustPlots(ModelPlots):
    """`model.plot`: the plots of a plain model, and the outlier map.

    Attributes:
        distances_of: some rows' two distances and whether they are outliers; and their names.
    """

    cutoffs: tuple[float, float]
    distances_of: Callable[[Any], tuple[tuple[Array, Array, Array], Any]]

    def outlier_map(self, data: Any = None, *, ax: Axes | None = None) -> Axes:
        """Each row's two distances beside their cutoffs: of the training rows, or of `data`.

        Rows to the right follow the components but lie far along them. Rows above lie off them.
        """
        ax, cutoffs = axes_for(ax), np.array(self.cutoffs)
        (*distances, flagged), labels = self.distances_of(data)
        points = np.column_stack(distances)
        for chosen, colour in ((~flagged, BLUE), (flagged, RED)):
            if chosen.any():
                scatter(ax, points[chosen, 0], points[chosen, 1], colour=colour)
        ax.axvline(cutoffs[0], color=GREY, linewidth=1, linestyle="--")
        ax.axhline(cutoffs[1], color=GREY, linewidth=1, linestyle="--")
        excess = np.nan_to_num(points / cutoffs)
        for set_scale, cutoff, farthest in zip(
            (ax.set_xscale, ax.set_yscale), cutoffs, excess.max(axis=0, initial=0), strict=True
        ):
            if farthest > FAR:
                set_scale("symlog", linthresh=10 ** np.ceil(np.log10(cutoff)))
        ax.autoscale_view()
        ax.set(xlim=(0, None), ylim=(0, None))
        worst = np.argsort(-excess.max(axis=1))[: min(MOST_NAMED, flagged.sum())]
        if flagged.sum() > MOST_NAMED:
            # Names would only hide the crowd just past the cutoffs.
            worst = worst[excess[worst].max(axis=1) > 2]
        label_points(ax, points[worst], (worst if labels is None else labels[worst]).tolist())
        marks = [Line2D([], [], color=colour, marker="o", linestyle="") for colour in (BLUE, RED)]
        regular = np.count_nonzero(~flagged & ~np.isnan(points[:, 0]))
        add_legend(ax, marks, [f"regular ({regular:,})", f"outliers ({flagged.sum():,})"])
        set_titles(ax, x="Score distance", y="Orthogonal distance")
        return ax


@dataclass(frozen=True)
class PursuitPlots(ModelPlots):
    """`model.plot`: the plots of a plain model, and a map of the corrupt cells."""

    errors: Array
    scale: Array | None

    def cells(self, *, ax: Axes | None = None) -> Axes:
        """The error in each corrupt cell. A pixel that covers several shows the largest."""
        ax = axes_for(ax)
        errors = np.nan_to_num(self.errors if self.scale is None else self.errors / self.scale)
        n, p = errors.shape
        reach = float(np.quantile(np.abs(errors[errors != 0]), 0.9)) if errors.any() else 1.0
        image = ax.imshow(
            _pooled(_pooled(errors).T).T,
            cmap=DIVERGING,
            vmin=-reach,
            vmax=reach,
            extent=(-0.5, p - 0.5, n - 0.5, -0.5),
            aspect="auto",
            interpolation="nearest",
        )
        unit = "" if self.scale is None else " (standard deviations)"
        ax.figure.colorbar(image, ax=ax, extend="both", label=f"Error in the cell{unit}")
        ax.spines[:].set_visible(True)
        set_names(ax, "x", self.components.variables, most=20)
        set_titles(ax, y="Row index")
        return ax


@dataclass(frozen=True)
class CurvedPlots(ScorePlots):
    """`model.plot`. On curved components, groups are seldom normal clouds, so get no ellipses."""

    ellipses = None


def _pooled(errors: Array) -> Array:
    """Runs of rows merged into at most MOST_PIXELS, each keeping its largest error."""
    starts = np.unique(np.arange(MOST_PIXELS) * len(errors) // MOST_PIXELS)
    highest, lowest = np.maximum.reduceat(errors, starts), np.minimum.reduceat(errors, starts)
    return np.where(highest >= -lowest, highest, lowest)
