"""What the plots of an analysis show."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from eckart.checks import check_choice, check_count
from eckart.interpret.analysis.outliers import RowPoints
from eckart.interpret.analysis.statistics import Statistics
from eckart.interpret.analysis.supplementary import find_rows
from eckart.interpret.fitting import ratio
from eckart.labels import RowLabels
from eckart.messages import argument
from eckart.present.language import Wording
from eckart.present.views.bars import BarsView, contributions_view, largest
from eckart.present.views.columns import with_named_groups
from eckart.present.views.components import Components, positions
from eckart.present.views.outliers import OutliersView
from eckart.present.views.scores import ScoresView, numbered
from eckart.present.views.scree import ScreeView, scree_view
from eckart.present.views.variables import (
    MOST_MAP_COLUMNS,
    MOST_MAP_ROWS,
    CircleView,
    HeatmapView,
    LinesView,
    lines_view,
)

# Columns beside the table are compared with this many components, however few are kept.
COMPARED = 15
MOST_NAMED_OUTLIERS = 15
FEW_PARTS = 12


@dataclass(frozen=True)
class AnalysisViews:
    """The views that `analysis.plot` and the report draw. The arguments are those of the plots."""

    analysis: Statistics
    _larger: dict[int, Statistics] = field(default_factory=dict)

    def reaching(self, count: int) -> Statistics:
        """The analysis with at least this many components, or all that have any variance."""
        count = min(count, int(np.count_nonzero(self.analysis.spectrum.deviations)))
        if count <= self.analysis.k:
            return self.analysis
        if count not in self._larger:
            self._larger[count] = self.analysis.with_components(count)
        return self._larger[count]

    @property
    def compared(self) -> Statistics:
        return self.reaching(COMPARED)

    @cached_property
    def labels(self) -> RowLabels:
        """The rows' labels, or their numbers from 1."""
        selection = self.analysis.selection
        return numbered(self.analysis.origin.row_labels, selection.n_rows if selection else 0)

    def components(self, rotated: bool = False, drawn: Any = None) -> Components:
        """The kept components, rotated or not. Unrotated, they take in those to be `drawn`."""
        analysis = self._drawing(drawn, rotated)
        variables, beside, turned = analysis.variables, analysis.supplementary, analysis.rotated
        plain = Components(
            names=analysis.model.names,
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

    def scree(self, *, intervals: bool = False, rules: bool = True, lang: str = "en") -> ScreeView:
        analysis, spectrum = self.analysis, self.analysis.spectrum
        found = analysis.intervals if intervals else None
        if intervals and found is None:
            raise ValueError(str(analysis.undefined["intervals"]))
        bounds = None if found is None else found.eigenvalues / spectrum.total_deviation**2
        view = scree_view(spectrum.explained, kept=analysis.k, intervals=bounds, lang=lang)
        if not rules:
            return view
        validated = analysis.cross_validation
        return replace(
            view, chance=analysis.suggested_k.chance_shares, q2=validated and validated.q2
        )

    def scores(self, *, rotated: bool = False, **options: Any) -> ScoresView:
        drawn = options.get("components")
        analysis, components = self._drawing(drawn, rotated), self.components(rotated, drawn)
        scores = analysis.rotated.scores if rotated and analysis.rotated else analysis.scores
        if scores is None:
            raise ValueError("a matrix has no rows to draw: analyse the table, or draw the circle")
        defaults = {
            "labels": analysis.origin.row_labels or ...,
            "groups": next(map(str, analysis.groups), None),
        }
        options = with_named_groups(defaults | options, analysis.table_rows())
        view = components.scores_view(scores, always_number=True, **options)
        return view if view.layout == "list" else replace(view, ringed=analysis.supplementary_rows)

    def biplot(self, *, rotated: bool = False, **options: Any) -> ScoresView:
        view, drawn = (
            self.scores(rotated=rotated, **{"ellipses": None} | options),
            options.get("components"),
        )
        return self.components(rotated, drawn).with_arrows(view, drawn)

    def pairs(self, count: int = 4, **options: Any) -> dict[tuple[int, int], ScoresView]:
        """The scores on each pair of the first components, by the pair's positions."""
        check_count("count", count, 2)
        options.setdefault("ellipses", None)
        views = AnalysisViews(self.reaching(count)) if not options.get("rotated") else self
        count = min(count, len(views.components(options.get("rotated", False)).names))
        if count < 2:
            raise ValueError("only one component has any variance, so there is no pair to draw")
        return {
            (i, j): views.scores(**options, components=(i + 1, j + 1))
            for i, j in combinations(range(count), 2)
        }

    def circle(
        self, *, components: Any = None, rotated: bool = False, lang: str = "en"
    ) -> CircleView | BarsView:
        return self.components(rotated, components).circle_view(components, lang)

    def loadings(self, *, rotated: bool = False, **options: Any) -> HeatmapView | LinesView:
        drawn = options.get("components")
        return self.components(rotated, 1 if drawn is None else drawn).loadings_view(**options)

    def contributions(
        self, component: int = 1, *, of: str = "variables", lang: str = "en"
    ) -> BarsView:
        check_choice("of", of, ("variables", "rows"))
        if of == "variables":
            return self.components(drawn=component).contributions_view(component, lang)
        analysis = self._drawing(component)
        (j,) = positions([component], analysis.k)
        shares = _rows_of(analysis).contribution[:, j]
        return contributions_view(shares, self.labels, analysis.model.names[j], lang)

    def outliers(self, *, lang: str = "en") -> OutliersView:
        rows, say = _rows_of(self.analysis), Wording(lang)
        found, flagged = rows.diagnostics, rows.outlier
        if found.undefined:
            raise ValueError(found.undefined)
        t2, q = say("T² (along the components)"), say("Q (off the components)")
        has_q = found.k < np.count_nonzero(self.analysis.model.std[: found.n_numeric])
        points = (found.t2, found.q) if has_q else (np.arange(1.0, len(flagged) + 1), found.t2)
        counts = np.count_nonzero(found.excess <= 1), np.count_nonzero(flagged)
        return OutliersView(
            points=np.column_stack(points),
            limits=(found.t2_limit, found.q_limit) if has_q else (None, found.t2_limit),
            titles=(t2, q) if has_q else (say("Row"), t2),
            flagged=flagged,
            labels=self.labels,
            named=largest(found.excess, min(int(counts[1]), MOST_NAMED_OUTLIERS)),
            legend=[
                say("Regular ({count:,})", count=counts[0]),
                say("Outliers ({count:,})", count=counts[1]),
            ],
            ringed=self.analysis.supplementary_rows,
        )

    def outlier(
        self, row: Any, *, kind: str | None = None, unit: str | None = None, lang: str = "en"
    ) -> BarsView | LinesView:
        """Each variable's part in one row's T² and Q. The row is a label, or a position from 0."""
        analysis, say = self.analysis, Wording(lang)
        rows = find_rows([row], len(self.labels), analysis.origin.row_labels, "row")[:1]
        (parts,) = _rows_of(analysis).diagnostics.contributions(rows)
        columns = analysis.model.columns and analysis.model.columns[: len(parts)]
        kind = kind or ("lines" if self.components().is_curve() else "bars")
        check_choice("kind", kind, ("bars", "lines"))
        name = self.labels[rows].texts[0]
        if kind == "lines":
            view = lines_view(parts[:, None], columns, [name], unit=unit, lang=lang)
            return replace(view, titles=(view.titles[0], say("Part (%)")))
        shown = largest(np.abs(parts), FEW_PARTS)
        title = say("Part in the distance of {row} (%)", row=name)
        return BarsView(
            values=parts[shown], names=[analysis.columns[j] for j in shown], title=title
        )

    def associations(self, *, lang: str = "en") -> HeatmapView:
        """The columns that can be tested, on the kept components and any later that matter."""
        found = self.compared.associations
        if found is None or not np.isfinite(found.p_value).any():
            raise ValueError(
                f"there is no column to compare: pass {argument('supplementary')} or "
                f"{argument('meta')}"
            )
        tested = np.flatnonzero(np.isfinite(found.p_value).any(axis=1))
        rows = np.sort(tested[largest(found.strength[tested].max(axis=1), MOST_MAP_ROWS)])
        count, marked = min(self.telling, MOST_MAP_COLUMNS), found.significant()
        notes = [
            [
                p_value_text(found.p_value[i, j], "") + ("*" if marked[i, j] else "")
                for j in range(count)
            ]
            for i in rows
        ]
        return HeatmapView(
            cells=found.strength[rows, :count],
            rows=[found.names[i] for i in rows],
            columns=self.compared.model.names[:count],
            title=Wording(lang)("η² or r², and p"),
            notes=notes,
            limit=1,
        )

    @cached_property
    def telling(self) -> int:
        """How many components to show beside other columns: to the last that one follows most."""
        found, count = self.compared.associations, max(self.analysis.k, 4)
        if found is not None and found.names:
            strongest = np.where(found.significant(), found.strength, 0).argmax(axis=1)
            count = max(count, int(strongest.max()) + 1)
        return min(count, self.compared.k)

    def _drawing(self, drawn: Any, rotated: bool = False) -> Statistics:
        """The analysis that has these components. Two are drawn even if only one is kept."""
        numbers = np.atleast_1d(2 if drawn is None else drawn)
        if rotated or numbers.dtype.kind not in "iu":
            return self.analysis
        return self.reaching(int(numbers.max()))


def p_value_text(p_value: float, name: str = "p") -> str:
    """Such as "p = 0.012", or without a name "0.012"."""
    if p_value < 0.001:
        return f"{name} < 0.001" if name else "<0.001"
    return f"{name} = {p_value:.3f}" if name else f"{p_value:.3f}"


def _rows_of(analysis: Statistics) -> RowPoints:
    if analysis.rows is None:
        raise ValueError("a matrix has no rows to draw: analyse the table itself")
    return analysis.rows
