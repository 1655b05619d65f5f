"""`analysis.plot`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from eckart.present.plots.rows import draw_outliers, draw_pairs, draw_scores
from eckart.present.plots.variables import (
    draw_circle,
    draw_contributions,
    draw_heatmap,
    draw_loadings,
    draw_parts,
)
from eckart.present.plots.variance import draw_scree
from eckart.present.views.analysis import AnalysisViews


@dataclass(frozen=True)
class AnalysisPlots:
    """Each method draws on `ax`, or on a new figure, and returns the axes.

    Components are counted from 1, as they are named. `lang` is "en" or "zh". With `rotated`,
    the rotated components are drawn.

    Attributes:
        ellipse: draws two columns of data with their ellipse and its axes, as for a model.
    """

    views: AnalysisViews
    ellipse: Callable[..., Axes]

    def scree(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """Every component's share of the variance, with Q² and parallel analysis.

        `rules=False` leaves those two out, and `intervals=True` adds bootstrap intervals.
        """
        return draw_scree(self.views.scree(**options), ax)

    def scores(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The rows on two components, kept or not. Supplementary rows are ringed.

        The options are `rotated`, `components`, and those that `scores_view` describes. `groups`,
        `shapes` and `labels` may each name a column, or be a Series that is matched by label.
        `groups` is by default the first supplementary or categorical column of groups.
        """
        return draw_scores(self.views.scores(**options), ax)

    def biplot(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The scores, with an arrow for each variable. The options are those of `scores`."""
        return draw_scores(self.views.biplot(**options), ax)

    def pairs(self, count: int = 4, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The scores on each pair of the first components. The options are those of `scores`."""
        return draw_pairs(self.views.pairs(count, **options), ax)

    def circle(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """Each variable's correlations with two `components`. Supplementary variables are red."""
        return draw_circle(self.views.circle(**options), ax)

    def loadings(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The loadings. The options are `rotated`, `kind`, `components`, `unit` and `lang`."""
        return draw_loadings(self.views.loadings(**options), ax)

    def contributions(self, component: int = 1, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The largest contributions to one component, `of` the "variables" or the "rows"."""
        return draw_contributions(self.views.contributions(component, **options), ax)

    def outliers(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each row's T² against its Q, with their limits, and the outliers named."""
        return draw_outliers(self.views.outliers(lang=lang), ax)

    def outlier(self, row: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The variables' parts in the T² and Q of a row, given by its label or position."""
        return draw_parts(self.views.outlier(row, **options), ax)

    def associations(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """How strongly each column beside the table goes with each component, with p-values."""
        return draw_heatmap(self.views.associations(lang=lang), ax)
