"""The plots of a ranking."""

from collections.abc import Callable

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.arrays import Array
from eckart.checks import check_count
from eckart.labels import RowLabels
from eckart.names import Names
from eckart.present.language import Wording
from eckart.present.plots.bars import draw_bars, listing_axes
from eckart.present.plots.style import BLUE, RED, SKY, add_legend, draw_origin, set_titles
from eckart.present.plots.variance import draw_scree
from eckart.present.views.bars import largest
from eckart.present.views.scree import scree_view
from eckart.schema import record

MOST_WEIGHTS = 40


@record
class RankingPlots:
    """`ranking.plot`. Each method draws on `ax`, or on a new figure, and returns the axes."""

    rank: Array
    rank_interval: Callable[[], Array]
    row_labels: RowLabels | None
    indicator_weights: Array
    columns: Names
    explained: Array
    k: int

    def ranks(self, top: int = 30, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The `top` best rows, each with its rank and the bootstrap interval of that rank."""
        check_count("top", top, 1)
        rows, say = np.argsort(self.rank, kind="stable")[:top], Wording(lang)
        rows = rows[~np.isnan(self.rank[rows])]
        labels = rows + 1 if self.row_labels is None else self.row_labels[rows].texts
        ax, places = listing_axes(ax, labels), np.arange(len(rows))
        best, worst = self.rank_interval()[rows].T
        spans = ax.hlines(places, best, worst, color=SKY, linewidth=3, capstyle="round")
        (dots,) = ax.plot(self.rank[rows], places, "o", color=BLUE, markersize=5)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlim(left=0.2)
        add_legend(ax, [dots, spans], [say("Rank"), say("95% bootstrap interval")])
        set_titles(ax, x=say("Rank (1 is best)"))
        return ax

    def weights(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each indicator's weight in the score, the heaviest first. Negative weights are red."""
        weights, names = self.indicator_weights, self.columns
        rows = largest(np.abs(weights), MOST_WEIGHTS)
        colours = [BLUE if weight >= 0 else RED for weight in weights[rows]]
        ax = draw_bars(weights[rows], [names[i] for i in rows], colours, ax)
        draw_origin(ax, "x")
        set_titles(ax, x=Wording(lang)("Weight"))
        return ax

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Every component's share of the variance, with those that the score uses in colour."""
        return draw_scree(scree_view(self.explained, kept=self.k, lang=lang), ax)
