"""`result.plot`, for results that hold no rows."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from matplotlib.axes import Axes

from eckart.arrays import Array
from eckart.labels import naming
from eckart.names import positions_of
from eckart.present.plots.rows import draw_data_ellipse, draw_scores
from eckart.present.plots.variables import draw_circle, draw_contributions, draw_loadings
from eckart.present.plots.variance import draw_scree
from eckart.present.views.columns import with_named_groups
from eckart.present.views.components import Components
from eckart.present.views.scores import ScoresView
from eckart.present.views.scree import scree_view
from eckart.sources.opening import in_memory


@dataclass(frozen=True)
class ScorePlots:
    """Each method draws on `ax`, or on a new figure, and returns the axes.

    Components are counted from 1, as they are named. `lang` is "en" or "zh".
    """

    components: Components
    transform: Callable[[Any], Any]

    # The groups' ellipses, unless others are asked for.
    ellipses: ClassVar[str | None] = "rows"

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each component's share of the variance, and the cumulative share."""
        view = scree_view(self.components.explained, noun=self.components.noun, lang=lang)
        return draw_scree(view, ax)

    def scores(self, data: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The rows of `data` on two components.

        The options are `components`, and those that `scores_view` describes. `groups`, `shapes`
        and `labels` may each name a column of `data`, or be a Series that is matched by label.
        """
        return draw_scores(self._scores_view(data, {"ellipses": self.ellipses} | options), ax)

    def _scores_view(self, data: Any, options: dict[str, Any]) -> ScoresView:
        scores = in_memory(self.transform(data))
        options = {"labels": naming(scores.labels) or ...} | with_named_groups(options, data)
        return self.components.scores_view(scores.values, **options)


@dataclass(frozen=True)
class LoadingPlots(ScorePlots):
    """The plots of components or factors that have loadings."""

    def circle(
        self, *, components: Sequence[int] | None = None, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The correlation circle: each variable's correlations with two components."""
        return draw_circle(self.components.circle_view(components, lang), ax)

    def loadings(self, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The loadings. The options are `kind`, `components`, `unit` and `lang`."""
        return draw_loadings(self.components.loadings_view(**options), ax)


@dataclass(frozen=True)
class ModelPlots(LoadingPlots):
    """The plots of principal components.

    Attributes:
        variables_of: (n, p) rows of data after any steps, and standardised if the model is.
    """

    variables_of: Callable[[Any], Array]

    def biplot(self, data: Any, *, ax: Axes | None = None, **options: Any) -> Axes:
        """The scores, with an arrow for each variable. The options are those of `scores`."""
        view = self._scores_view(data, {"ellipses": None} | options)
        return draw_scores(self.components.with_arrows(view, options.get("components")), ax)

    def contributions(
        self, component: int = 1, *, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The variables that contribute most to one component."""
        return draw_contributions(self.components.contributions_view(component, lang), ax)

    def ellipse(
        self,
        data: Any,
        columns: Sequence[Hashable] | None = None,
        *,
        confidence: float = 0.95,
        ax: Axes | None = None,
    ) -> Axes:
        """Two columns of `data`, with their ellipse and its axes.

        Args:
            columns: their names; the first two by default. They are standardised if the model is.
            confidence: the share of a normal cloud that the ellipse holds.
        """
        names = self.components.variables
        pair = list(range(len(names)))[:2] if columns is None else positions_of((*columns,), names)
        if len(pair) != 2:
            raise ValueError(f"an ellipse needs two columns, not {len(pair)}")
        return draw_data_ellipse(
            self.variables_of(data)[:, pair].astype(float),
            [names[j] for j in pair],
            # The axes of two columns out of many are theirs alone, and not the model's components.
            are_components=len(names) == 2 and self.components.correlations is not None,
            confidence=confidence,
            ax=ax,
        )
