"""The plots of a ranking."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from eckart.checks import check_count, check_switches
from eckart.interpret.ranking.statistics import RankingStatistics
from eckart.present.language import Wording
from eckart.present.plots.bars import draw_bars, listing_axes
from eckart.present.plots.style import (
    BLUE,
    PALE,
    RED,
    SKY,
    add_legend,
    axes_for,
    draw_origin,
    literal,
    set_names,
    set_titles,
    shown,
)
from eckart.present.plots.variance import draw_scree
from eckart.present.views.bars import largest
from eckart.present.views.scree import scree_view

MOST_WEIGHTS = 40
# So many of the units that rose most, and of those that fell most, are drawn in colour.
MOVERS = 3


@dataclass(frozen=True)
class RankingPlots:
    """`ranking.plot`. Each method draws on `ax`, or on a new figure, and returns the axes."""

    ranking: RankingStatistics

    def ranks(
        self,
        top: int = 30,
        *,
        period: Any = None,
        intervals: bool = True,
        ax: Axes | None = None,
        lang: str = "en",
    ) -> Axes:
        """The `top` best rows, each with its rank and the bootstrap interval of that rank.

        A panel shows one `period`, by default the last.
        """
        check_count("top", top, 1)
        check_switches(intervals=intervals)
        ranking, say = self.ranking, Wording(lang)
        rows = ranking.period_order(period)[:top]
        rows = rows[~np.isnan(ranking.score[rows])]
        ax, places = listing_axes(ax, ranking.row_names(rows)), np.arange(len(rows))
        (dots,) = ax.plot(ranking.rank[rows], places, "o", color=BLUE, markersize=5, zorder=3)
        if intervals:
            best, worst = ranking.rank_interval[rows].T
            spans = ax.hlines(places, best, worst, color=SKY, linewidth=3, capstyle="round")
            add_legend(ax, [dots, spans], [say("Rank"), say("95% bootstrap interval")])
        ax.xaxis.set_major_locator(MaxNLocator(integer=True))
        ax.set_xlim(left=0.2)
        set_titles(ax, x=say("Rank (1 is best)"))
        return ax

    def moves(self, top: int = 40, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """A panel's ranks from period to period, for the `top` best units of the last period."""
        check_count("top", top, 1)
        if (panel := self.ranking.panel) is None:
            raise ValueError(
                "this needs a panel: rank with within, and with labels that name each unit once "
                "in each period"
            )
        ranks, say, last = panel.rank[:top], Wording(lang), len(panel.periods) - 1
        ax, gains = axes_for(ax, (7.2, 1.4 + 0.2 * len(ranks))), panel.gains[:top]
        colours = np.full(len(ranks), PALE)
        for colour, change in (BLUE, gains), (RED, -gains):
            colours[[i for i in largest(change, MOVERS) if change[i] > 0]] = colour
        lines = {}
        for i, (line, colour) in enumerate(zip(ranks, colours.tolist(), strict=True)):
            stands_out = colour != PALE
            (lines[colour],) = ax.plot(
                line,
                "o-",
                color=colour,
                markersize=3.5,
                linewidth=1.8 if stands_out else 1.1,
                zorder=3 if stands_out else 2,
            )
            # Units that tie, or that have no rank in the last period, take the next free line.
            name, ink = shown(panel.units[i]), colour if stands_out else "#3e4c59"
            place: dict[str, Any] = {
                "xycoords": ("axes fraction", "data"),
                "annotation_clip": False,
            }
            ax.annotate(
                name, (1.01, i + 1), va="center", size="small", color=ink, **place, **literal(name)
            )
        keys = {
            colour: name
            for colour, name in ((BLUE, say("Rose most")), (RED, say("Fell most")))
            if colour in lines
        }
        if keys:
            add_legend(ax, [lines[colour] for colour in keys], list(keys.values()))
        set_names(ax, "x", panel.periods, most=15)
        ax.set(xlim=(-0.03 * last - 0.05, 1.01 * last + 0.05), ylim=(len(ranks) + 0.6, 0.4))
        ax.yaxis.set_major_locator(MaxNLocator(integer=True, steps=[1, 2, 5, 10]))
        set_titles(ax, x=self.ranking.within, y=say("Rank (1 is best)"))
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
        view = scree_view(self.ranking.spectrum.explained, kept=self.ranking.k, lang=lang)
        return draw_scree(view, ax)
