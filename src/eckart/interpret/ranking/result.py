"""The result of `rank`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, Self

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing
from eckart.files.atomic import PathLike
from eckart.interpret.analysis.adequacy import adequacy, adequacy_notes
from eckart.interpret.analysis.bootstrap import Sample, around
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.ranking.indicators import Directions, finite_or_nan
from eckart.interpret.ranking.intervals import rank_ends, replicate_weights
from eckart.interpret.ranking.recipes import (
    RECIPES,
    Recipe,
    clipped,
    model_weights,
    spearman,
    tie_width,
)
from eckart.interpret.ranking.spss import spss_grids
from eckart.interpret.rotation import RotatedComponents, rotate_model
from eckart.labels import RowLabels
from eckart.messages import Remark, counted
from eckart.names import Names, column_names
from eckart.remarks import remark
from eckart.results.decomposition import FromModel, OnModel, or_one_row, scaling_words, spread_out
from eckart.results.model import Model
from eckart.results.projection import Inputs
from eckart.results.result import Grid, Result, Summary
from eckart.schema import booleans, record
from eckart.sources.block import Block, scattered
from eckart.sources.tables import Origin

if TYPE_CHECKING:
    from eckart.present.plots.ranking import RankingPlots

# The recipes are compared on at most this many rows, which settles three decimals.
COMPARED_ROWS = 100_000
SHOWN_ROWS = 20


@record
class Ranking(OnModel):
    """n rows ranked by p indicators. Arrays over rows follow the input's order.

    Attributes:
        score: (n,) the standardised indicators times `weights`; NaN for a dropped row.
        rank: (n,) 1 is best, and ties share the best of their places. Integers, unless a dropped
            row has made NaN necessary.
        weights: (p,) for the indicators, after costs are negated and all are standardised.
        like: "spss" where its conventions were followed, or None.
        k: how many components were kept.
        spectrum: all the components of the negated indicators.
        cost: (p,) whether less is better.
        ideal: (p,) the best value, or NaN where there is none.
        row_labels: the columns that name the rows, or None.
        remarks: what was left out, filled in or repaired.
        evidence: the ranked rows with their costs negated, and the sample that is redrawn. A file
            holds `saved_interval` and `saved_agreement` in their place.
    """

    kind: ClassVar[str] = "ranking"
    names: ClassVar[tuple[str, ...]] = ("score", "rank")

    score: Annotated[Array, "n", finite_or_nan]
    rank: Annotated[Array, "n", finite_or_nan]
    weights: Annotated[Array, "p"]
    recipe: Recipe
    like: Literal["spss"] | None
    k: int
    spectrum: Annotated[Model, "p"]
    cost: Annotated[Array, "p", booleans]
    ideal: Annotated[Array, "p", finite_or_nan]
    row_labels: Annotated[RowLabels | None, "n"]
    missing: Missing
    remarks: tuple[Remark, ...]
    evidence: tuple[Block, Sample] | None = None
    saved_interval: Annotated[Array | None, "n 2", finite_or_nan] = None
    saved_agreement: Annotated[Array | None, "4"] = None

    inputs = FromModel[Inputs]()

    @cached_property
    def columns(self) -> Names:  # type: ignore[override]
        return column_names(self.spectrum.columns, len(self.weights))

    @cached_property
    def labels(self) -> Array | None:
        """(n,) each row's label, or a tuple of them where several columns name a row."""
        return Origin(row_labels=self.row_labels).labels

    @property
    def label_name(self) -> str:
        return "" if self.row_labels is None else self.row_labels.heading

    @cached_property
    def model(self) -> Model:
        """The kept components."""
        return self.spectrum.truncate(self.k)

    @cached_property
    def rotated(self) -> RotatedComponents:
        """The kept components after varimax, as the recipe "rotated" uses them."""
        scores = None
        if self.evidence is not None:
            rows = self.spectrum.projection.standardised(self.evidence[0])
            scores = spread_out(rows @ self.model.components.T, ~np.isnan(self.score))
        return rotate_model(self.model, "varimax", normalize=True, sign="sum", scores=scores)

    @cached_property
    def order(self) -> Array:
        """The rows' positions from the best to the worst; dropped rows come last."""
        return frozen(np.argsort(self.rank, kind="stable"))

    @cached_property
    def rank_interval(self) -> Array:
        """(n, 2) the best and the worst rank in 95% of bootstrap replicates. It holds the rank."""
        if self.evidence is None:
            return np.asarray(self.saved_interval)
        (rows, sample), spectrum = self.evidence, self.spectrum
        replicates = replicate_weights(sample, spectrum, self.k, self.recipe, bool(self.like))
        if not len(replicates):
            return frozen(np.full((len(self.rank), 2), np.nan))
        ends = rank_ends(spectrum.projection.standardised(rows), self.weights, replicates, spectrum)
        return frozen(around(self.rank, spread_out(ends, ~np.isnan(self.score))))

    @cached_property
    def agreement(self) -> Mapping[str, float]:
        """Spearman's correlation between these scores and each recipe's, by the recipe's name."""
        found = self.saved_agreement
        if self.evidence is not None:
            rows = self.evidence[0]
            if rows.n_rows > COMPARED_ROWS:
                rows = rows.take(scattered(rows.n_rows, COMPARED_ROWS))
            weights = [clipped(r, model_weights(self.model, r, bool(self.like))) for r in RECIPES]
            scores = weights @ self.spectrum.projection.standardised(rows).T
            found = spearman(scores / score_unit(self.spectrum))[RECIPES.index(self.recipe)]
        return dict(zip(RECIPES, np.asarray(found).tolist(), strict=True))

    @property
    def plot(self) -> "RankingPlots":
        from eckart.present.plots.ranking import RankingPlots

        return RankingPlots(
            rank=self.rank,
            rank_interval=lambda: self.rank_interval,
            row_labels=self.row_labels,
            indicator_weights=self.weights,
            columns=self.columns,
            explained=self.spectrum.explained,
            k=self.k,
        )

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The columns `score` and `rank` for new rows, in the kind of container that they came in.

        Each gets the rank that it would have on joining the ranked rows, with the weights fixed.
        """
        spectrum, unit = self.spectrum.with_missing(self.missing), score_unit(self.spectrum)
        directions = Directions(cost=self.cost, ideal=self.ideal)
        ranked = np.sort(self.score[~np.isnan(self.score)]) / unit

        def place(block: Block) -> Any:
            score = composite_scores(directions.apply(block), spectrum, self.weights)
            behind = np.searchsorted(ranked, score / unit + tie_width(score / unit), "right")
            rank = np.where(np.isnan(score), np.nan, len(ranked) - behind + 1)
            return block.like(np.column_stack([score, rank]))

        return self.inputs.open(data).map_rows(place, self.names)

    def with_missing(self, missing: Missing) -> Self:
        """The same ranking, which treats the missing cells of new rows in this way."""
        return replace(self, missing=missing)

    def save(self, path: PathLike) -> None:
        """Write a file that `eckart.load` reads: scores, ranks and weights, but no indicators."""
        interval, agreement = self.rank_interval, np.array([*self.agreement.values()])
        saved = replace(self, evidence=None, saved_interval=interval, saved_agreement=agreement)
        Result.save(saved, path)

    def check_loaded(self) -> None:
        absent = self.saved_interval is None or self.saved_agreement is None
        if absent or self.model.k != self.k or not self.weights.any():
            raise ValueError("a ranking without its intervals, components or weights")

    def summary(self, intervals: bool = False, most_rows: int = SHOWN_ROWS) -> Summary:
        """With `intervals`, the ranks have theirs beside them, which takes a bootstrap."""
        title = (
            f"Ranking of {np.count_nonzero(~np.isnan(self.score)):,} rows by "
            f"{counted(len(self.columns), 'indicator')} ({scaling_words(self.model.scaled)}), "
            f"recipe {self.recipe}: {counted(self.k, 'component')} kept, "
            f"{self.cumulative[-1]:.1%} explained"
        )
        grids, notes = [self._ranks_grid(intervals, most_rows), self._weights_grid()], []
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
        shown, labels = self.order[:most_rows], self.row_labels
        columns = {"rank": self.rank[shown], "score": self.score[shown]}
        if intervals:
            columns["best"], columns["worst"] = self.rank_interval[shown].T
        title = "Ranks" if len(shown) == len(self.rank) else f"The best {len(shown):,}"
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


def composite_scores(rows: Block, spectrum: Model, weights: Array) -> Array:
    """(n,) for rows that have been through their `Directions`."""
    scores = replace(spectrum.projection, components=weights[None]).scores(rows)[:, 0]
    if spectrum.missing == "fit":
        # A row without a single cell would get the average score, which it has not earned.
        scores[np.isnan(rows.values).all(axis=1)] = np.nan
    return scores


def score_unit(spectrum: Model) -> float:
    """The size of scores, against which ties are judged."""
    return 1.0 if spectrum.scaled else float(spectrum.deviations[0])
