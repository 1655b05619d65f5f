"""`analysis.plot`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from matplotlib.axes import Axes

from eckart.present.plots.rows import draw_scores
from eckart.present.plots.variables import draw_circle, draw_contributions, draw_loadings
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

    def scree(self, *, intervals: bool = False, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Every component's share of the variance; with `intervals`, those of the bootstrap too."""
        return draw_scree(self.views.scree(intervals=intervals, lang=lang), ax)

    def scores(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The rows on two components. Supplementary rows are ringed.

        The options are `rotated`, `components`, `groups`, `labels`, `ellipses`, `confidence` and
        `lang`, as `scores_view` describes them. `groups` may name a column that was not analysed,
        and is by default the first supplementary or categorical column of groups.
        """
        return draw_scores(self.views.scores(**options), ax)

    def biplot(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The scores, with an arrow for each variable. The options are those of `scores`."""
        return draw_scores(self.views.biplot(**options), ax)

    def circle(self, *, rotated: bool = False, ax: Axes | None = None, **options: Any) -> Axes:
        """Each variable's correlations with two `components`. Supplementary variables are red."""
        return draw_circle(self.views.components(rotated).circle_view(**options), ax)

    def loadings(self, *, rotated: bool = False, ax: Axes | None = None, **options: Any) -> Axes:
        """The loadings, of the `kind` "heatmap" or "lines", which spectra get by default."""
        return draw_loadings(self.views.components(rotated).loadings_view(**options), ax)

    def contributions(self, component: int = 1, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The largest contributions to one component, `of` the "variables" or the "rows"."""
        return draw_contributions(self.views.contributions(component, **options), ax)
