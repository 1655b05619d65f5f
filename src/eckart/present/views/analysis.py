"""What the plots of an analysis show."""

from dataclasses import dataclass, replace
from typing import Any

from eckart.checks import check_choice
from eckart.interpret.analysis.statistics import Statistics
from eckart.interpret.fitting import ratio
from eckart.messages import argument
from eckart.present.views.bars import BarsView, contributions_view
from eckart.present.views.components import Components, positions, with_named_groups
from eckart.present.views.scores import ScoresView, row_labels
from eckart.present.views.scree import ScreeView, scree_view


@dataclass(frozen=True)
class AnalysisViews:
    """The views that `analysis.plot` and the report draw. The arguments are those of the plots."""

    analysis: Statistics

    def components(self, rotated: bool = False) -> Components:
        """The kept components, rotated or not."""
        analysis, variables = self.analysis, self.analysis.variables
        beside, turned = analysis.supplementary, analysis.rotated
        plain = Components(
            names=analysis.names,
            explained=analysis.explained,
            columns=analysis.model.columns,
            loadings=variables.coordinates,
            correlations=variables.cosines,
            supplementary=None if beside is None else (beside.names, beside.coordinates),
        )
        if not rotated:
            return plain
        if turned is None:
            raise ValueError(f"nothing was rotated: pass {argument('rotation', 'varimax')}")
        if beside is not None:
            correlations = beside.coordinates[:, : len(turned.matrix)] @ turned.score_matrix
            plain = replace(plain, supplementary=(beside.names, correlations))
        return replace(
            plain,
            names=turned.names,
            explained=turned.explained,
            loadings=turned.loadings,
            correlations=ratio(turned.structure, variables.distance[:, None]),
        )

    def scree(self, *, intervals: bool = False, lang: str = "en") -> ScreeView:
        spectrum, found = self.analysis.spectrum, self.analysis.intervals if intervals else None
        if intervals and found is None:
            raise ValueError(str(self.analysis.undefined["intervals"]))
        bounds = None if found is None else found.eigenvalues / spectrum.total_deviation**2
        return scree_view(spectrum.explained, kept=self.analysis.k, intervals=bounds, lang=lang)

    def scores(self, *, rotated: bool = False, **options: Any) -> ScoresView:
        analysis, components = self.analysis, self.components(rotated)
        scores = analysis.rotated.scores if rotated and analysis.rotated else analysis.scores
        if scores is None:
            raise ValueError("a matrix has no rows to draw: analyse the table, or draw the circle")
        others = {str(name): cells for name, cells in analysis.origin.others.items()}
        defaults = {"labels": analysis.labels, "groups": next(map(str, analysis.groups), None)}
        view = components.scores_view(scores, **with_named_groups(defaults | options, others))
        return replace(view, ringed=analysis.supplementary_rows if view.layout == "plane" else ())

    def biplot(self, *, rotated: bool = False, **options: Any) -> ScoresView:
        view = self.scores(rotated=rotated, **{"ellipses": None} | options)
        return self.components(rotated).with_arrows(view, options.get("components"))

    def contributions(
        self, component: int = 1, *, of: str = "variables", lang: str = "en"
    ) -> BarsView:
        check_choice("of", of, ("variables", "rows"))
        if of == "variables":
            return self.components().contributions_view(component, lang)
        analysis, (j,) = self.analysis, positions([component], self.analysis.k)
        if analysis.rows is None:
            raise ValueError("a matrix has no rows to draw: analyse the table itself")
        shares = analysis.rows.contribution[:, j]
        labels = row_labels(analysis.labels, len(shares))
        return contributions_view(shares, labels, analysis.names[j], lang)
