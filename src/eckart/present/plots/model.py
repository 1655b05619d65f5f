"""The plots of a fitted model.

Other results draw their own arrays with the same plain functions: `variance.draw_scree`,
`rows.draw_scores` and `variables.draw_loadings`.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from matplotlib.axes import Axes

from eckart.arrays import Array
from eckart.files.table import Table
from eckart.names import Names, column_names, positions_of
from eckart.present.plots.geometry import draw_biplot_arrows, draw_data_ellipse
from eckart.present.plots.rows import axis_titles, draw_scores, positions
from eckart.present.plots.variables import draw_circle, draw_contributions, draw_loadings
from eckart.present.plots.variance import draw_scree
from eckart.results.model import Model
from eckart.sources.opening import in_memory
from eckart.variants.tabular import row_names


@dataclass(frozen=True)
class ScorePlots:
    """`model.plot`. Each method draws on `ax`, or on a new figure, and returns the axes.

    Components are counted from 1, as they are named. `lang` is "en" or "zh".
    """

    model: Any

    # What the scree plot's bars stand for, and the groups' ellipses unless others are asked for.
    noun: ClassVar[str] = "Component"
    ellipses: ClassVar[str | None] = "rows"

    def scree(self, *, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Each component's share of the variance, and the cumulative share."""
        return draw_scree(self.model.explained, noun=self.noun, ax=ax, lang=lang)

    def scores(self, data: Any, **options: Any) -> Axes:
        """The rows of `data` on two components.

        The options are `components`, `groups`, `labels`, `ellipses`, `confidence`, `ax` and
        `lang`, as `draw_scores` describes them. `groups` may name a column of `data`.
        """
        model, scores = self.model, in_memory(self.model.transform(data))
        defaults = {"labels": row_names(scores), "ellipses": self.ellipses}
        options = defaults | with_named_groups(options, data)
        return draw_scores(scores.values, explained=model.explained, names=model.names, **options)


@dataclass(frozen=True)
class ModelPlots(ScorePlots):
    """The plots of a model whose components weigh the columns."""

    model: Model

    def biplot(self, data: Any, **options: Any) -> Axes:
        """The scores, with an arrow for each variable. The options are those of `scores`."""
        chosen = positions(options.get("components"), len(self.model.components))
        ax = self.scores(data, **{"ellipses": None, **options})
        draw_biplot_arrows(ax, self.model.loadings[:, chosen], self._columns)
        return ax

    def circle(
        self, *, components: Sequence[int] | None = None, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The correlation circle: each variable's correlations with two components."""
        model = self.model
        if not model.centred:
            raise ValueError("correlations need a centred model: use plot.loadings() instead")
        chosen = positions(components, len(model.components))
        correlations = self._correlations[:, chosen]
        titles = axis_titles(chosen, model.explained)
        return draw_circle(correlations, self._columns, titles, ax=ax, lang=lang)

    def loadings(
        self, *, kind: str | None = None, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The loadings as a "heatmap" or as "lines", which spectra get by default."""
        return draw_loadings(self.model.loadings, self.model.columns, kind=kind, ax=ax, lang=lang)

    def contributions(
        self, component: int = 1, *, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The variables that contribute most to one component."""
        j = positions([component], len(self.model.components))[0]
        shares = 100 * self.model.components[j] ** 2
        return draw_contributions(shares, self._columns, self.model.names[j], ax=ax, lang=lang)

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
        model, names = self.model, self._columns
        pair = list(range(len(names)))[:2] if columns is None else positions_of((*columns,), names)
        if len(pair) != 2:
            raise ValueError(f"an ellipse needs two columns, not {len(pair)}")
        points = in_memory(data, model.columns).values[:, pair].astype(float)
        if model.scaled:
            points = (points - model.mean[pair]) / model.scale[pair]
        # The axes of two columns out of many are theirs alone, and not the model's components.
        axes = ("PC1", "PC2") if len(names) == 2 and model.centred else None
        return draw_data_ellipse(points, [names[j] for j in pair], axes, confidence, ax)

    @property
    def _correlations(self) -> Array:
        model = self.model
        return model.loadings / np.where(model.std > 0, model.std / model.scale, np.inf)[:, None]

    @property
    def _columns(self) -> Names:
        return column_names(self.model.columns, len(self.model.mean))


def with_named_groups(options: dict[str, Any], data: Any) -> dict[str, Any]:
    """The options of `draw_scores`, with a column of `data` in place of its name as `groups`."""
    name = options.get("groups")
    if not isinstance(name, str):
        return options
    if isinstance(data, str) or hasattr(data, "__fspath__"):
        from eckart.files.reading import read_table

        data = read_table(data)
    if isinstance(data, Table):
        data = {**dict(zip(data.columns, data.values.T, strict=True)), **data.others}
    try:
        return {"group_name": name, **options, "groups": np.asarray(data[name])}
    except (LookupError, TypeError, ValueError):
        raise ValueError(
            f"the data has no column {name!r}: name one of its columns, or pass each row's group"
        ) from None
