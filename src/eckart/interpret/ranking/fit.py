"""One score and one rank for each row, from many indicators."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_choice, check_k
from eckart.decompose import K, Options
from eckart.interpret.analysis.bootstrap import Sample
from eckart.interpret.fitting import constant_remarks, fit_all, keep
from eckart.interpret.ranking.indicators import Directions
from eckart.interpret.ranking.recipes import (
    RECIPES,
    Recipe,
    clipped,
    lacks_direction,
    model_weights,
    ranks_of,
)
from eckart.interpret.ranking.result import Ranking, composite_scores, score_unit
from eckart.messages import Remark
from eckart.names import column_names
from eckart.numerics.signs import SignRule
from eckart.remarks import log_skipped, named, remark
from eckart.results.decomposition import spread_out
from eckart.results.model import Model
from eckart.sources.tables import open_rows


def rank(
    table: Any,
    k: K = 0.85,
    *,
    cost: Any = (),
    ideal: Mapping[Any, float] | None = None,
    recipe: Recipe | None = None,
    like: Literal["spss"] | None = None,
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
    options = Options(check_k(k), scale=scale, missing=missing, ddof=ddof, sign=sign)
    table = open_rows(table, weights=weights, missing=missing, interpret=True)
    directions = Directions.of(table, cost, {} if ideal is None else ideal)
    table = table.with_values(directions.apply(table.block).values, table.columns)
    spectrum = fit_all(table.fitted, options)[0]
    model = keep(spectrum, options.k, table.fitted)
    signed = model_weights(model, recipe, bool(like))
    score = composite_scores(table.block, spectrum, clipped(recipe, signed))
    ranked = ~np.isnan(score)

    remarks = [*table.remarks, *constant_remarks(spectrum)]
    if missing == "fit" and not ranked.all():
        remarks.append(remark("rows-dropped", table.names, int(np.count_nonzero(~ranked))))
    log_skipped(remarks)
    ranked_rows = table.block if ranked.all() else table.block.take(ranked)
    return Ranking(
        score=score,
        rank=spread_out(ranks_of(score[ranked] / score_unit(spectrum)), ranked),
        weights=clipped(recipe, signed),
        recipe=recipe,
        like=like,
        k=model.k,
        spectrum=spectrum,
        cost=directions.cost,
        ideal=directions.ideal,
        row_labels=table.origin.row_labels,
        missing=missing,
        remarks=(*remarks, *_weight_remarks(model, recipe, signed)),
        evidence=(ranked_rows, Sample.of(table.fitted)),
    )


def _weight_remarks(model: Model, recipe: str, signed: Array) -> list[Remark]:
    negative = named(column_names(model.columns, len(signed)), signed < -1e-12 * abs(signed).max())
    code = "weights-zeroed" if recipe == "repaired" else "weights-negative"
    remarks = [remark(code, negative)] if negative else []
    used = model.truncate(1) if recipe == "first" else model
    zero_sum = lacks_direction(used.components) & (used.deviations > 0)
    if recipe != "rotated" and (names := named(used.names, zero_sum)):
        remarks.append(remark("level-left-out" if recipe == "repaired" else "no-direction", names))
    return remarks
