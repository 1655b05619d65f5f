"""The plots of a ranking."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.checks import check_count
from eckart.present.language import Wording
from eckart.present.plots.analysis import row_labels
from eckart.present.plots.bars import draw_bars, largest, listing_axes
from eckart.present.plots.style import BLUE, RED, SKY, add_legend, draw_origin, set_titles
from eckart.present.plots.variance import draw_scree

if TYPE_CHECKING:
    from eckart.interpret.ranking.fit import Ranking

MOST_WEIGHTS = 40


@dataclass(frozen=True)
class RankingPlots:
    """`ranking.plot`. Each method draws on `ax`, or on a new figure, and returns the axes."""

    ranking: "Ranking"

    def ranks(self, top: int = 30, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The `top` best rows, each with its rank and the bootstrap interval of that rank."""
        check_count("top", top, 1)
        ranking, say = self.ranking, Wording(lang)
        rows = ranking.order[:top]
        rows = rows[~np.isnan(ranking.score[rows])]
        labels = row_labels(ranking.labels, len(ranking.rank))
        ax, places = listing_axes(ax, labels[rows]), np.arange(len(rows))
        best, worst = ranking.rank_interval[rows].T
        spans = ax.hlines(places, best, worst, color=SKY, linewidth=3, capstyle="round")
        (dots,) = ax.plot(ranking.rank[rows], places, "o", color=BLUE, markersize=5)
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlim(left=0.2)
        add_legend(ax, [dots, spans], [say("Rank"), say("95% bootstrap interval")])
        set_titles(ax, x=say("Rank (1 is best)"))
        return ax

    def weights(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each indicator's weight in the score, the heaviest first. Negative weights are red."""
        weights, names = self.ranking.weights, self.ranking.columns
        rows = largest(np.abs(weights), MOST_WEIGHTS)
        colours = [BLUE if weight >= 0 else RED for weight in weights[rows]]
        ax = draw_bars(weights[rows], [names[i] for i in rows], colours, ax)
        draw_origin(ax, "x")
        set_titles(ax, x=Wording(lang)("Weight"))
        return ax

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Every component's share of the variance, with those that the score uses in colour."""
        return draw_scree(self.ranking.spectrum.explained, kept=self.ranking.k, ax=ax, lang=lang)
