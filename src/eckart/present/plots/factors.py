"""The plots of a factor model, and of a scale's reliability."""

from dataclasses import dataclass

from matplotlib.axes import Axes

from eckart.arrays import Array
from eckart.names import Names
from eckart.present.language import Wording
from eckart.present.plots.components import LoadingPlots
from eckart.present.plots.variables import draw_circle, draw_heatmap
from eckart.present.views.bars import BarsView
from eckart.present.views.sorted_loadings import sorted_loadings_view


@dataclass(frozen=True)
class FactorPlots(LoadingPlots):
    """`factors.plot`: the shares, the scores, the correlation circle and the loadings."""

    def sorted_loadings(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """The loadings, with the variables grouped by the factor that they load most on."""
        shown = self.components
        view = sorted_loadings_view(shown.loadings, shown.variables, shown.names, lang)
        return draw_heatmap(view, ax)


@dataclass(frozen=True)
class ReliabilityPlots:
    """`reliability.plot`."""

    names: Names
    item_rest: Array

    def items(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each item's correlation with the sum of the others."""
        title = Wording(lang)("Correlation with the other items")
        return draw_circle(BarsView(values=self.item_rest, names=self.names, title=title), ax)
