"""The plots of an analysis and of a factor model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from eckart.arrays import Array
from eckart.checks import check_choice
from eckart.interpret.fitting import ratio
from eckart.names import column_names
from eckart.present.plots.geometry import draw_biplot_arrows
from eckart.present.plots.model import ModelPlots, ScorePlots, with_named_groups
from eckart.present.plots.rows import axis_titles, draw_scores, positions
from eckart.present.plots.style import GREY, RED
from eckart.present.plots.variables import (
    draw_arrows,
    draw_circle,
    draw_contributions,
    draw_loadings,
)
from eckart.present.plots.variance import draw_scree

if TYPE_CHECKING:
    from eckart.interpret.analysis.result import Analysis
    from eckart.interpret.factors.result import FactorModel


class View(NamedTuple):
    """The kept components, rotated or not. `correlations` (p, k) are with the variables."""

    names: Sequence[str]
    explained: Array
    loadings: Array
    correlations: Array

    @classmethod
    def of(cls, analysis: "Analysis", rotated: bool = False) -> "View":
        variables, turned = analysis.variables, analysis.rotated
        if not rotated:
            names = analysis.model.names
            return cls(names, analysis.explained, variables.coordinates, variables.cosines)
        if turned is None:
            raise ValueError('nothing was rotated: pass rotation="varimax" to analyze')
        correlations = ratio(turned.structure, variables.distance[:, None])
        return cls(turned.names, turned.explained, turned.loadings, correlations)


@dataclass(frozen=True)
class AnalysisPlots:
    """`analysis.plot`. Each method draws on `ax`, or on a new figure, and returns the axes.

    Components are counted from 1, as they are named. `lang` is "en" or "zh". With `rotated`,
    the rotated components are drawn.
    """

    analysis: "Analysis"

    def scree(self, *, intervals: bool = False, ax: Axes | None = None, lang: str = "en") -> Axes:
        """Every component's share of the variance; with `intervals`, those of the bootstrap too."""
        spectrum, found = self.analysis.spectrum, self.analysis.intervals if intervals else None
        if intervals and found is None:
            raise ValueError(str(self.analysis.undefined["intervals"]))
        bounds = None if found is None else found.eigenvalues / spectrum.total_deviation**2
        kept = self.analysis.k
        return draw_scree(spectrum.explained, kept=kept, intervals=bounds, ax=ax, lang=lang)

    def scores(self, *, rotated: bool = False, **options: Any) -> Axes:
        """The rows on two components. Supplementary rows are ringed.

        The options are `components`, `groups`, `labels`, `ellipses`, `confidence`, `ax` and
        `lang`, as `draw_scores` describes them. `groups` may name a column that was not analysed,
        and is by default the first supplementary or categorical column of groups.
        """
        analysis, view = self.analysis, View.of(self.analysis, rotated)
        scores = analysis.rotated.scores if rotated and analysis.rotated else analysis.scores
        if scores is None:
            raise ValueError("a matrix has no rows to draw: analyse the table, or draw the circle")
        others = {str(name): cells for name, cells in analysis.origin.others.items()}
        defaults = {"labels": analysis.labels, "groups": next(map(str, analysis.groups), None)}
        options = with_named_groups(defaults | options, others)
        ax = draw_scores(scores, explained=view.explained, names=view.names, **options)
        chosen = positions(options.get("components"), len(view.names))
        if analysis.supplementary_rows.size and len(chosen) == 2:
            x, y = scores[analysis.supplementary_rows][:, chosen].T
            ax.scatter(x, y, s=80, facecolors="none", edgecolors=GREY, rasterized=len(x) > 1000)
        return ax

    def biplot(self, *, rotated: bool = False, **options: Any) -> Axes:
        """The scores, with an arrow for each variable. The options are those of `scores`."""
        view = View.of(self.analysis, rotated)
        chosen = positions(options.get("components"), len(view.names))
        ax = self.scores(rotated=rotated, **{"ellipses": None, **options})
        draw_biplot_arrows(ax, view.loadings[:, chosen], self.analysis.columns)
        return ax

    def circle(
        self,
        *,
        components: Sequence[int] | None = None,
        rotated: bool = False,
        ax: Axes | None = None,
        lang: str = "en",
    ) -> Axes:
        """Each variable's correlations with two components. Supplementary variables are red."""
        view, beside = View.of(self.analysis, rotated), self.analysis.supplementary
        chosen = positions(components, len(view.names))
        titles = axis_titles(chosen, view.explained, view.names)
        correlations = view.correlations[:, chosen]
        ax = draw_circle(correlations, self.analysis.columns, titles, ax=ax, lang=lang)
        if beside is not None and len(chosen) == 2:
            correlations = beside.coordinates
            if rotated and (turned := self.analysis.rotated):
                correlations = correlations[:, : len(turned.matrix)] @ turned.score_matrix
            draw_arrows(ax, correlations[:, chosen], beside.names, RED)
        return ax

    def loadings(
        self,
        *,
        kind: str | None = None,
        rotated: bool = False,
        ax: Axes | None = None,
        lang: str = "en",
    ) -> Axes:
        """The loadings as a "heatmap" or as "lines", which spectra get by default."""
        view, columns = View.of(self.analysis, rotated), self.analysis.model.columns
        return draw_loadings(view.loadings, columns, names=view.names, kind=kind, ax=ax, lang=lang)

    def contributions(
        self, component: int = 1, *, of: str = "variables", ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The "variables" or the "rows" that contribute most to one component."""
        check_choice("of", of, ("variables", "rows"))
        analysis, j = self.analysis, positions([component], self.analysis.k)[0]
        points, names = analysis.variables, analysis.columns
        if of == "rows":
            if analysis.rows is None:
                raise ValueError("a matrix has no rows to draw: analyse the table itself")
            points, names = analysis.rows, row_labels(analysis.labels, len(analysis.rows.distance))
        shares = points.contribution[:, j]
        return draw_contributions(shares, names, analysis.model.names[j], ax=ax, lang=lang)

    def ellipse(self, data: Any, columns: Any = None, **options: Any) -> Axes:
        """Two columns of `data`, with their ellipse and its axes, as for a model."""
        return ModelPlots(self.analysis.model).ellipse(data, columns, **options)


@dataclass(frozen=True)
class FactorPlots(ScorePlots):
    """`factors.plot`: the shares, the scores, the correlation circle and the loadings."""

    model: "FactorModel"

    noun = "Factor"

    def circle(
        self, *, components: Sequence[int] | None = None, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """Each variable's correlations with two factors, which are counted from 1."""
        factors, chosen = self.model, positions(components, len(self.model.names))
        titles = axis_titles(chosen, factors.explained, factors.names)
        columns = column_names(factors.columns, len(factors.mean))
        return draw_circle(factors.structure[:, chosen], columns, titles, ax=ax, lang=lang)

    def loadings(
        self, *, kind: str | None = None, ax: Axes | None = None, lang: str = "en"
    ) -> Axes:
        """The loadings as a "heatmap" or as "lines"."""
        factors = self.model
        return draw_loadings(
            factors.loadings, factors.columns, names=factors.names, kind=kind, ax=ax, lang=lang
        )


def row_labels(labels: Array | None, count: int) -> Any:
    """The rows' labels, or their numbers from 1."""
    return np.arange(1, count + 1) if labels is None else labels
