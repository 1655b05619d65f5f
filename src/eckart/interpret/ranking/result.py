"""The result of `rank`."""

from typing import TYPE_CHECKING

import numpy as np

from eckart.files.atomic import PathLike
from eckart.interpret.analysis.adequacy import adequacy, adequacy_notes
from eckart.interpret.ranking.spss import spss_grids
from eckart.interpret.ranking.statistics import RankingStatistics
from eckart.messages import counted
from eckart.remarks import remark
from eckart.results.decomposition import scaling_words
from eckart.results.result import Grid, Summary
from eckart.schema import record

if TYPE_CHECKING:
    from eckart.present.plots.ranking import RankingPlots

SHOWN_ROWS = 20


@record
class Ranking(RankingStatistics):
    """The scores and ranks of n rows, from p indicators. `rank` returns it.

    Arrays over the rows follow the input's order.

    Attributes:
        score: (n,) the standardised indicators times `weights`; NaN for a dropped row.
        rank: (n,) 1 is best, and ties share the best of their places.
        rank_interval: (n, 2) the best and the worst rank in 95% of bootstrap replicates.
        order: the rows' positions, from the best to the worst.
        weights: (p,) for the indicators, after costs are negated and all are standardised.
        panel: with `within`, the `rank` and `score` as tables of `units` by `periods`.
        agreement: Spearman's correlation with the scores of each recipe.
        model: the principal components that were kept.

    Examples:
        >>> costs = ["violent_crime", "murder", "poverty"]
        >>> columns = [*costs, "high_school"]
        >>> ranking = eckart.rank("examples/states.csv", cost=costs, columns=columns)
        >>> ranking.weights.round(2).tolist()
        [0.22, 0.3, 0.49, 0.49]
        >>> int(ranking.transform([150, 1.0, 7.0, 93.0])[1])  # the rank that a new state would get
        1
    """

    @property
    def plot(self) -> "RankingPlots":
        from eckart.present.plots.ranking import RankingPlots

        return RankingPlots(self)

    def save_report(self, path: PathLike, *, lang: str = "en", intervals: bool = True) -> None:
        """Write a page (.html), a workbook (.xlsx) or a Word file (.docx), in "en" or "zh".

        `intervals` gives each rank its bootstrap interval.
        """
        from eckart.present.report.ranking import save_ranking_report

        save_ranking_report(self, path, lang=lang, intervals=intervals)

    def summary(self, intervals: bool = False, most_rows: int = SHOWN_ROWS) -> Summary:
        """With `intervals`, the ranks have theirs beside them, which takes a bootstrap."""
        within = f", within each {self.within}," if self.within else ""
        title = (
            f"Ranking of {np.count_nonzero(~np.isnan(self.score)):,} rows{within} by "
            f"{counted(len(self.columns), 'indicator')} ({scaling_words(self.model.scaled)}), "
            f"recipe {self.recipe}: {counted(self.k, 'component')} kept, "
            f"{self.cumulative[-1]:.1%} explained"
        )
        grids, notes = [self._ranks_grid(intervals, most_rows), self._weights_grid()], []
        if (panel := self.panel) is not None:
            # The latest periods matter most, and a printed table loses its last columns.
            units, periods, ranks = (
                panel.units[:most_rows],
                panel.periods[::-1],
                panel.rank[:, ::-1],
            )
            grids.insert(
                1, Grid(f"Ranks by {self.within}", units, periods, ranks, ".0f", panel.heading)
            )
        if self.like:
            rotated = self.rotated if self.recipe == "rotated" else None
            grids = spss_grids(self.spectrum, self.model, rotated) + grids
            notes = adequacy_notes(*adequacy(self.spectrum, None))
        if intervals and np.isnan(self.rank_interval).all():
            notes.append(remark("too-large", part="intervals"))
        elif intervals:
            notes.append("Best and worst: a rank's 95% interval, by the bootstrap of the weights.")
        others = (f"{name} {r:.3f}" for name, r in self.agreement.items() if name != self.recipe)
        notes.append(f"Rank correlation with the other recipes: {', '.join(others)}.")
        return Summary(title, grids, [*notes, *self.remarks])

    def _ranks_grid(self, intervals: bool, most_rows: int) -> Grid:
        order, labels, title = self.order, self.row_labels, ""
        if self.periods is not None and self.panel is not None:
            order, title = self.period_order(), f" in {self.periods.names[-1]}"
        shown = order[:most_rows]
        columns = {"rank": self.rank[shown], "score": self.score[shown]}
        if intervals:
            columns["best"], columns["worst"] = self.rank_interval[shown].T
        title = ("Ranks" if len(shown) == len(order) else f"The best {len(shown):,}") + title
        names = [f"row {i + 1}" for i in shown] if labels is None else labels[shown].texts
        cells, formats = np.column_stack([*columns.values()]), [".0f", ".4f", ".0f", ".0f"]
        return Grid(title, names, list(columns), cells, formats, corner=self.label_name)

    def _weights_grid(self) -> Grid:
        better = [
            "less" if is_cost else "more" if np.isnan(ideal) else f"near {ideal:g}"
            for is_cost, ideal in zip(self.cost, self.ideal, strict=True)
        ]
        shares, formats = self.weights / np.abs(self.weights).sum(), [".4f", ".1%", ""]
        cells = list(zip(self.weights, shares, better, strict=True))
        return Grid("Weights", self.columns, ["weight", "share", "better"], cells, formats)
