"""The numbers of a ranking, and what follows from them."""

import os
from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Annotated, Any, ClassVar, Literal, NamedTuple, Self

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_choice, check_missing
from eckart.files.atomic import PathLike
from eckart.files.table import Table
from eckart.interpret.analysis.bootstrap import Sample, around
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.fitting import ratio
from eckart.interpret.ranking.indicators import Directions, finite_or_nan
from eckart.interpret.ranking.intervals import rank_ends, replicate_weights
from eckart.interpret.ranking.panel import (
    Levels,
    Panel,
    column_of,
    labels_without,
    panel_of,
    period_cells,
)
from eckart.interpret.ranking.recipes import (
    RECIPES,
    Recipe,
    clipped,
    lacks_direction,
    model_weights,
    spearman,
    tie_width,
)
from eckart.interpret.rotation import RotatedComponents, rotate_model
from eckart.labels import RowLabels
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.numerics.signs import signs
from eckart.results.decomposition import FromModel, OnModel, or_one_row, spread_out
from eckart.results.model import Model
from eckart.results.projection import Inputs, Projection
from eckart.results.result import Result
from eckart.schema import booleans, record
from eckart.sources.block import Block, scattered
from eckart.sources.containers import is_frame
from eckart.sources.tables import Origin, open_rows

# The recipes are compared on at most this many rows, which settles three decimals.
COMPARED_ROWS = 100_000


class Evidence(NamedTuple):
    """What a ranking holds of its table, and never saves.

    Attributes:
        rows: those that were ranked, with their costs negated.
        sample: the fitted rows that the bootstrap redraws.
        units: for a panel, the number of the unit of each row of the sample.
    """

    rows: Block
    sample: Sample
    units: Array | None
    origin: Origin


class Terms(NamedTuple):
    """The m components that a recipe adds up, each with the sign that it gives them.

    Attributes:
        loadings: (p, m).
        coefficients: (p, m) what the standardised indicators are multiplied by to give scores.
        shares: (m,) the weights of those scores in the composite.
    """

    names: tuple[str, ...]
    loadings: Array
    coefficients: Array
    shares: Array


@record
class RankingStatistics(OnModel):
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
        within: the heading of the periods among those labels, if ranks restart in each.
        evidence: a file holds `saved_interval` and `saved_agreement` in its place.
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
    within: str | None = None
    evidence: Evidence | None = None
    saved_interval: Annotated[Array | None, "n 2", finite_or_nan] = None
    saved_agreement: Annotated[Array | None, "4"] = None

    inputs = FromModel[Inputs]("spectrum")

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
        """The kept components. Their `transform` takes the indicators as they were given."""
        model = self.spectrum.truncate(self.k)
        if not self.cost.any() and np.isnan(self.ideal).all():
            return model
        inputs: dict[str, Any] = {"input_columns": model.columns, "n_inputs": len(self.cost)}
        return replace(model, steps=(self._directions,), **inputs)

    @cached_property
    def rotated(self) -> RotatedComponents:
        """The kept components after varimax, as the recipe "rotated" uses them."""
        scores = self.combined(self.model.components.T)
        return rotate_model(self.model, "varimax", normalize=True, sign="sum", scores=scores)

    @cached_property
    def terms(self) -> Terms:
        """`coefficients @ shares` is `weights`, before any negative one is set to zero."""
        if self.recipe == "rotated":
            found = self.rotated
            shares = found.variance / found.variance.sum()
            return Terms(found.names, found.loadings, found.score_coefficients, shares)
        model = self.model.truncate(1) if self.recipe == "first" else self.model
        vectors, shares = model.components.T * signs(model.components, "sum"), model.explained
        shares = shares / shares.sum()
        if self.recipe == "repaired":
            shares = np.where(lacks_direction(model.components), 0, shares)
        coefficients = ratio(vectors, model.deviations) if self.like else vectors
        return Terms(model.names, vectors * model.deviations, coefficients, shares)

    def combined(self, coefficients: Array) -> Array | None:
        """(n, m) the standardised indicators times (p, m) coefficients; None once loaded."""
        if self.evidence is None:
            return None
        projection = replace(self.spectrum.projection, components=coefficients.T)
        return spread_out(projection.scores(self.evidence.rows), ~np.isnan(self.score))

    @cached_property
    def periods(self) -> Levels | None:
        """With `within`, the periods' `names` in order, and each row's place among them."""
        if self.within is None or self.row_labels is None:
            return None
        return Levels.of_periods(column_of(self.row_labels, self.within))

    @cached_property
    def panel(self) -> Panel | None:
        """With `within`, the ranks and scores as units by periods, if the labels name units."""
        if self.within is None or self.row_labels is None:
            return None
        return panel_of(self.row_labels, self.within, self.rank, self.score)

    @cached_property
    def order(self) -> Array:
        """The rows' positions from the best to the worst, period by period; dropped rows last."""
        keys = [self.rank] if self.periods is None else [self.rank, self.periods.codes]
        return frozen(np.lexsort(keys))

    def period_order(self, period: Any = None) -> Array:
        """The part of `order` that is in one period, by default the last. Without `within`, all."""
        if self.periods is None:
            if period is not None:
                raise ValueError("this ranking has no periods: rank the rows with within first")
            return self.order
        names = self.periods.names
        check_choice("period", name := names[-1] if period is None else str(period), names)
        return self.order[self.periods.codes[self.order] == names.index(name)]

    def row_names(self, rows: Array) -> list[str]:
        """What to call these rows of one period: their labels without it, or their numbers."""
        labels = self.row_labels
        if labels is not None and self.within is not None:
            labels = labels_without(labels, self.within)
        return [str(i + 1) for i in rows] if labels is None else labels[rows].texts

    @cached_property
    def rank_interval(self) -> Array:
        """(n, 2) the best and the worst rank in 95% of bootstrap replicates. It holds the rank."""
        if self.evidence is None:
            return np.asarray(self.saved_interval)
        (rows, sample, units, _), spectrum = self.evidence, self.spectrum
        replicates = replicate_weights(
            sample, spectrum, self.k, self.recipe, unit_variance=bool(self.like), units=units
        )
        if not len(replicates):
            return frozen(np.full((len(self.rank), 2), np.nan))
        ranked, standardised = ~np.isnan(self.score), spectrum.projection.standardised(rows)
        ends = np.empty((rows.n_rows, 2), np.int64)
        for rivals in _rival_rows(self.periods, ranked):
            ends[rivals] = rank_ends(standardised[rivals], self.weights, replicates, spectrum)
        return frozen(around(self.rank, spread_out(ends, ranked)))

    @cached_property
    def agreement(self) -> Mapping[str, float]:
        """Spearman's correlation between these scores and each recipe's, by the recipe's name."""
        found = self.saved_agreement
        if self.evidence is not None:
            rows = self.evidence.rows
            if rows.n_rows > COMPARED_ROWS:
                rows = rows.take(scattered(rows.n_rows, COMPARED_ROWS))
            weights = [clipped(r, model_weights(self.model, r, bool(self.like))) for r in RECIPES]
            scores = weights @ self.spectrum.projection.standardised(rows).T
            found = spearman(scores / score_unit(self.spectrum))[RECIPES.index(self.recipe)]
        return dict(zip(RECIPES, np.asarray(found).tolist(), strict=True))

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The columns `score` and `rank` for new rows, in the kind of container that they came in.

        Each gets the rank that it would have on joining the ranked rows, with the weights fixed.
        With `within` it joins those of its period, and has no rank if there are none.
        """
        if self.periods is None:

            def place(block: Block) -> Any:
                score = self._scores_of(block)
                return block.like(np.column_stack([score, self._places(score, self._rivals[None])]))

            return self.inputs.open(data).map_rows(place, self.names)
        block = self.inputs.in_memory(data, self.missing)
        score, rank = self._scores_of(block), np.full(block.n_rows, np.nan)
        for period, rows in self._rows_by_period(data):
            if period in self._rivals:
                rank[rows] = self._places(score[rows], self._rivals[period])
        return block.wrap_output(np.column_stack([score, rank]), self.names)

    def with_missing(self, missing: Missing) -> Self:
        """The same ranking, which treats the missing cells of new rows in this way."""
        check_missing(missing)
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
        if self.within not in (None, *(self.row_labels.headings if self.row_labels else ())):
            raise ValueError("periods that are not among the labels")

    @cached_property
    def _directions(self) -> Directions:
        return Directions(cost=self.cost, ideal=self.ideal)

    @cached_property
    def _projection(self) -> Projection:
        return weighing(self.spectrum.with_missing(self.missing), self.weights)

    def _scores_of(self, block: Block) -> Array:
        return composite_scores(self._directions.apply(block), self._projection)

    @cached_property
    def _rivals(self) -> dict[str | None, Array]:
        """The scores of each period's ranked rows, ascending. Without periods the key is None."""
        scores: dict[str | None, Array] = {None: self.score}
        if self.periods is not None:
            periods = zip(self.periods.names, self.periods.rows(), strict=True)
            scores = {name: self.score[rows] for name, rows in periods}
        return {name: np.sort(own[~np.isnan(own)]) for name, own in scores.items()}

    def _places(self, score: Array, rivals: Array) -> Array:
        """The rank of each score among rivals that ascend."""
        unit = score_unit(self.spectrum)
        behind = np.searchsorted(rivals, score + unit * tie_width(score / unit), "right")
        return np.where(np.isnan(score), np.nan, len(rivals) - behind + 1)

    def _rows_by_period(self, data: Any) -> list[tuple[str, Array]]:
        """Nothing for new rows that do not say which period they belong to."""
        if not (is_frame(data) or isinstance(data, Table | Block | str | os.PathLike)):
            return []
        cells = period_cells(open_rows(data, missing="fit", interpret=True), self.within)
        if cells is None:
            return []
        periods = Levels.of(cells)
        return list(zip(periods.names, periods.rows(), strict=True))


def _rival_rows(periods: Levels | None, ranked: Array) -> list[Any]:
    """The sets of rows that compete for ranks, as positions among the `ranked` rows."""
    if periods is None:
        return [slice(None)]
    return [rows for rows in periods._replace(codes=periods.codes[ranked]).rows() if len(rows)]


def weighing(spectrum: Model, weights: Array) -> Projection:
    """The map from rows to their standardised indicators times the weights."""
    return replace(spectrum.projection, components=weights[None])


def composite_scores(rows: Block, projection: Projection) -> Array:
    """(n,) for rows that have been through their `Directions`."""
    scores = projection.scores(rows)[:, 0]
    if projection.missing == "fit":
        # A row without a single cell would get the average score, which it has not earned.
        scores[np.isnan(rows.values).all(axis=1)] = np.nan
    return scores


def score_unit(spectrum: Model) -> float:
    """The size of scores, against which ties are judged."""
    return 1.0 if spectrum.scaled else float(spectrum.deviations[0])
