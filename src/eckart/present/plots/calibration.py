"""The plots of a principal component regression."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.names import Names
from eckart.present.language import Wording
from eckart.present.plots.bars import draw_bars
from eckart.present.plots.labels import label_points
from eckart.present.plots.points import scatter
from eckart.present.plots.style import (
    BLUE,
    GREY,
    RED,
    add_legend,
    axes_for,
    draw_origin,
    set_titles,
)
from eckart.present.plots.variables import draw_loadings
from eckart.present.views.bars import largest
from eckart.present.views.spectra import scale_of
from eckart.present.views.variables import lines_view
from eckart.schema import record

MOST_NAMED = 5
MOST_BARS = 30


@record
class CalibrationPlots:
    """`fit.plot`. `spread` and `std` are the deviations of the response and of the columns."""

    response: str
    k: int
    rmsecv: Array
    spread: float
    measured: Array
    fitted: Array
    held_out: Array
    labels: Sequence[str]
    columns: Names
    coef: Array
    std: Array

    @property
    def is_spectrum(self) -> bool:
        return len(self.coef) > MOST_BARS and scale_of(self.columns) is not None

    @property
    def errors(self) -> Array:
        """Those of the held-out rows, or of the fitted ones where k was too many to validate."""
        return np.where(np.isnan(self.held_out), self.fitted, self.held_out) - self.measured

    def error(self, *, lang: str = "en", ax: Axes | None = None) -> Axes:
        """The cross-validated error by the number of components, with the kept number marked."""
        ax, say = axes_for(ax), Wording(lang)
        ax.plot(np.arange(1, len(self.rmsecv) + 1), self.rmsecv, ".-", color=BLUE)
        kept = ax.axvline(self.k, color=RED, linewidth=1, linestyle="--")
        ax.set_ylim(bottom=0)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        add_legend(ax, [kept], [say("{k} kept", k=self.k)])
        set_titles(ax, x=say("Number of components"), y="RMSECV")
        return ax

    def predicted(self, *, lang: str = "en", ax: Axes | None = None) -> Axes:
        """Each row's held-out prediction against its measured value. The worst are named."""
        ax, say = axes_for(ax, (5.2, 5.2)), Wording(lang)
        points = np.column_stack([self.measured, self.measured + self.errors])
        ends = points.min(), points.max()
        ax.plot(ends, ends, color=GREY, linewidth=1, zorder=0)
        scatter(ax, points[:, 0], points[:, 1])
        worst = largest(np.abs(self.errors), MOST_NAMED)
        label_points(ax, points[worst], [self.labels[row] for row in worst])
        set_titles(
            ax,
            x=say("Measured {response}", response=self.response),
            y=say("Predicted {response}", response=self.response),
        )
        return ax

    def coefficients(self, *, lang: str = "en", ax: Axes | None = None) -> Axes:
        """A spectrum's coefficients as a line; otherwise the largest effects of one deviation."""
        say = Wording(lang)
        if self.is_spectrum:
            view = lines_view(self.coef[:, None], self.columns, [""], unit=None, lang=lang)
            ax = draw_loadings(view, ax)
            set_titles(ax, y=say("Coefficient"))
            return ax
        effects = self.coef * self.std
        shown = largest(np.abs(effects), MOST_BARS)
        ax = draw_bars(effects[shown], [self.columns[j] for j in shown], BLUE, ax)
        draw_origin(ax, "x")
        set_titles(ax, x=say("Effect of one standard deviation"))
        return ax
