"""One score and one rank for each row, from many indicators."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from eckart.arrays import FLOAT64, Array
from eckart.checks import Missing, check_choice, check_k, check_missing
from eckart.decompose import K, Options
from eckart.files.atomic import PathLike
from eckart.interpret.analysis.bootstrap import Sample, around
from eckart.interpret.analysis.contributions import frozen
from eckart.interpret.fitting import (
    constant_remarks,
    fit_all,
    keep,
)
from eckart.interpret.ranking.indicators import Directions, standardised_rows
from eckart.interpret.ranking.intervals import rank_ends, replicate_weights
from eckart.interpret.ranking.recipes import (
    RECIPES,
    lacks_direction,
    mended,
    ranks_of,
    signed_weights,
    spearman,
    tie_width,
)
from eckart.interpret.ranking.summary import ranking_summary
from eckart.interpret.rotated import RotatedComponents, rotate_model
from eckart.messages import Remark
from eckart.names import Names, column_names
from eckart.numerics.signs import SignRule
from eckart.remarks import log_skipped, named, remark
from eckart.results.decomposition import OnModel, or_one_row, spread_out
from eckart.results.model import Model
from eckart.results.projection import open_matching
from eckart.results.result import Result, Summary, check_floats, check_shapes
from eckart.sources.block import Block, scattered
from eckart.sources.tables import Rows, open_rows_or_matrix

if TYPE_CHECKING:
    from eckart.present.plots.ranking import RankingPlots

# The recipes are compared on at most this many rows, which settles three decimals.
COMPARED_ROWS = 100_000


@dataclass(frozen=True, eq=False, repr=False)
class Ranking(OnModel):
    """n rows ranked by p indicators. Arrays over rows follow the input's order.

    Attributes:
        score: (n,) the standardised indicators times `weights`; NaN for a dropped row.
        rank: (n,) 1 is best, and ties share the best of their places. Integers, unless a dropped
            row has made NaN necessary.
        weights: (p,) for the indicators, after costs are negated and all are standardised.
        recipe: "repaired", "textbook", "rotated" or "first".
        like: "spss" where its conventions were followed, or None.
        k: how many components were kept.
        spectrum: all the components of the negated indicators.
        cost: (p,) whether less is better.
        ideal: (p,) the best value, or NaN where there is none.
        labels: (n,) the rows' labels, or None.
        label_name: the heading above them.
        remarks: what was left out, filled in or repaired.
    """

    kind: ClassVar[str] = "ranking"
    names: ClassVar[tuple[str, ...]] = ("score", "rank")

    score: Array
    rank: Array
    weights: Array
    recipe: str
    like: str | None
    k: int
    spectrum: Model
    cost: Array
    ideal: Array
    labels: Array | None
    label_name: str
    missing: str
    remarks: tuple[Remark, ...]
    # A file holds `rank_interval` and `agreement` in `settled`, in place of the rows behind them.
    evidence: tuple[Array, Sample] | None = None
    settled: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def columns(self) -> Names:  # type: ignore[override]
        return column_names(self.spectrum.columns, len(self.weights))

    @cached_property
    def model(self) -> Model:
        """The kept components."""
        return self.spectrum.truncate(self.k)

    @cached_property
    def rotated(self) -> RotatedComponents:
        """The kept components after varimax, as the recipe "rotated" uses them."""
        scores = None
        if self.evidence is not None:
            scores = spread_out(self.evidence[0] @ self.model.components.T, ~np.isnan(self.score))
        return rotate_model(self.model, "varimax", True, "sum", scores)

    @cached_property
    def order(self) -> Array:
        """The rows' positions from the best to the worst; dropped rows come last."""
        return frozen(np.argsort(self.rank, kind="stable"))

    @cached_property
    def rank_interval(self) -> Array:
        """(n, 2) the best and the worst rank in 95% of bootstrap replicates. It holds the rank."""
        if self.evidence is None:
            return self.settled["rank_interval"]
        rows, sample = self.evidence
        replicates = replicate_weights(sample, self.spectrum, self.k, self.recipe, bool(self.like))
        if not len(replicates):
            return frozen(np.full((len(self.rank), 2), np.nan))
        ends = rank_ends(rows, self.weights, replicates, self.spectrum)
        return frozen(around(self.rank, spread_out(ends, ~np.isnan(self.score))))

    @cached_property
    def agreement(self) -> Mapping[str, float]:
        """Spearman's correlation between these scores and each recipe's, by the recipe's name."""
        if self.evidence is None:
            return self.settled["agreement"]
        rows = self.evidence[0]
        if len(rows) > COMPARED_ROWS:
            rows = rows[scattered(len(rows), COMPARED_ROWS)]
        weights = np.array([mended(r, _weights(self.model, r, self.like)) for r in RECIPES])
        scores = weights @ rows.T / _spread(self.spectrum)
        return dict(
            zip(RECIPES, spearman(scores)[RECIPES.index(self.recipe)].tolist(), strict=True)
        )

    @property
    def plot(self) -> "RankingPlots":
        from eckart.present.plots.ranking import RankingPlots

        return RankingPlots(self)

    @or_one_row
    def transform(self, data: Any) -> Any:
        """The columns `score` and `rank` for new rows, in the kind of container that they came in.

        Each gets the rank that it would have on joining the ranked rows, with the weights fixed.
        """
        spread = _spread(self.spectrum)
        rivals = np.sort(self.score[~np.isnan(self.score)]) / spread

        def place(block: Block) -> Any:
            block.check_cells(allow_missing=self.missing != "refuse")
            values = Directions(self.cost, self.ideal).apply(np.asarray(block.to_numpy(), FLOAT64))
            score = standardised_rows(values, self.spectrum, self.missing == "fit") @ self.weights
            behind = np.searchsorted(rivals, score / spread + tie_width(score / spread), "right")
            rank = np.where(np.isnan(score), np.nan, len(rivals) - behind + 1)
            return block.like(np.column_stack([score, rank]))

        source = open_matching(data, self.spectrum.columns, len(self.weights), "the ranking")
        return source.map_rows(place, self.names)

    def save(self, path: PathLike) -> None:
        """Write a file that `eckart.load` reads: scores, ranks and weights, but no indicators."""
        settled = {"rank_interval": self.rank_interval, "agreement": self.agreement}
        Result.save(replace(self, evidence=None, settled=settled), path)

    def summary(self) -> Summary:
        return ranking_summary(self)

    def check_loaded(self) -> None:
        n_rows, n_columns = len(self.score), len(self.spectrum.mean)
        check_choice("recipe", self.recipe, RECIPES)
        check_choice("like", self.like, (None, "spss"))
        check_missing(self.missing)
        check_floats((self.weights, (n_columns,)), (self.model.deviations, (self.k,)))
        check_shapes(
            *((array, (n_rows,)) for array in (self.score, self.rank)),
            *((array, (n_columns,)) for array in (self.cost, self.ideal)),
            (self.rank_interval, (n_rows, 2)),
        )
        numbers = self.score, self.rank, self.ideal, self.rank_interval
        if self.cost.dtype != bool or any(array.dtype.kind not in "fi" for array in numbers):
            raise ValueError("an array of the wrong type")
        if any(np.isinf(array).any() for array in numbers) or not self.weights.any():
            raise ValueError("numbers that no ranking has")
        if self.labels is not None and self.labels.shape[:1] != (n_rows,):
            raise ValueError("labels of other rows")


def rank(
    table: Any,
    k: K = 0.85,
    *,
    cost: Any = (),
    ideal: Mapping[Any, float] | None = None,
    recipe: str | None = None,
    like: str | None = None,
    scale: bool = True,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "sum",
    ddof: float = 1,
) -> Ranking:
    """Rank the rows of a table by a weighted sum of its indicators, with weights from PCA.

    Args:
        table: a frame, an array, a `Table` or a file's path. Columns of text are left out.
        k: how many components to use: a count, a share, a rule's name, or None for all.
        cost: the columns, by name or position, where less is better.
        ideal: the best value of each column that has one; the distance from it is then a cost.
        recipe: "textbook" adds the components' scores in proportion to their eigenvalues.
            "repaired", the default, leaves out a component that sums to zero, and sets negative
            weights to zero. "rotated" adds varimax scores of unit variance, and "first" takes the
            first component alone.
        like: "spss" gives every component's scores unit variance, and makes "rotated" the default
            recipe. SPSS's own defaults are `k="kaiser"` and `missing="drop"`.
        scale: standardise the indicators. Without it they must share a unit.
        weights: a count for each row, or the name of the column that holds them. Rows with
            zero are ranked, but do not shape the indicators' weights.
        missing: "refuse"; "drop", which leaves incomplete rows unranked; or "fit".
        sign: the signs of the components in `model`. The recipes always use "sum".
        ddof: as for `pca`.
    """
    check_choice("like", like, (None, "spss"))
    recipe = recipe or ("rotated" if like else "repaired")
    check_choice("recipe", recipe, RECIPES)
    options = Options(check_k(k), scale, missing=missing, ddof=ddof, sign=sign)
    table = open_rows_or_matrix(table, missing=missing, interpret=True)[0]
    if not isinstance(table, Rows):
        raise ValueError("a matrix has no rows to rank: pass the table of indicators")
    table = table.weighed(weights)
    directions = Directions.of(table, cost, {} if ideal is None else ideal)
    table = table.with_values(directions.apply(table.values), table.columns)
    selection = table.selection
    fitted = table.fitted
    spectrum = fit_all(fitted, options)[0]
    model, sample = keep(spectrum, options.k, fitted), Sample.of(fitted)

    ranked = np.ones(selection.n_rows, bool)
    # A row without a single cell would get the average score, which it has not earned.
    blank = np.isnan(table.values[selection.incomplete]).all(axis=1)
    ranked[selection.incomplete] = ~blank & (missing == "fit")
    rows = table.values if ranked.all() else table.values[ranked]
    rows = standardised_rows(rows, spectrum, fill=missing == "fit" and selection.n_missing > 0)
    signed = _weights(model, recipe, like)
    effective = mended(recipe, signed)
    score = rows @ effective
    remarks = [*table.remarks, *constant_remarks(spectrum)]
    if missing == "fit" and blank.any():
        remarks.append(remark("rows-dropped", table.names, int(blank.sum())))
    remarks += _weight_remarks(model, recipe, signed)
    log_skipped(remarks)
    return Ranking(
        spread_out(score, ranked),
        spread_out(ranks_of(score / _spread(spectrum)), ranked),
        effective,
        recipe,
        like,
        len(model.components),
        spectrum,
        *directions,
        table.origin.labels,
        table.origin.label_name,
        missing,
        tuple(remarks),
        (rows, sample),
    )


def _weights(model: Model, recipe: str, like: str | None) -> Array:
    """With their signs, which "repaired" has yet to mend."""
    weights = signed_weights(recipe, model.eigenvalues[None], model.components[None], bool(like))
    return np.where(model.std > 0, weights[0], 0.0)


def _weight_remarks(model: Model, recipe: str, raw: Array) -> list[Remark]:
    negative = named(column_names(model.columns, len(raw)), raw < -1e-12 * np.abs(raw).max())
    code = "weights-zeroed" if recipe == "repaired" else "weights-negative"
    remarks = [remark(code, negative)] if negative else []
    used = model.truncate(1) if recipe == "first" else model
    level = lacks_direction(used.components) & (used.deviations > 0)
    if recipe != "rotated" and (names := named(used.names, level)):
        remarks.append(remark("level-left-out" if recipe == "repaired" else "no-direction", names))
    return remarks


def _spread(spectrum: Model) -> float:
    """The size of scores, against which ties are judged."""
    return 1.0 if spectrum.scaled else float(spectrum.deviations[0])
