"""One score and one rank for each row, from many indicators."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np

from eckart.arrays import Array
from eckart.checks import Missing, check_choice, check_k, check_switches
from eckart.decompose import K, Options
from eckart.files.options import ReadOptions
from eckart.interpret.analysis.bootstrap import Sample
from eckart.interpret.fitting import fit_all, spectrum_remarks
from eckart.interpret.ranking.indicators import Directions
from eckart.interpret.ranking.intervals import unit_sample
from eckart.interpret.ranking.panel import Levels, repeat_remarks, with_periods
from eckart.interpret.ranking.recipes import (
    RECIPES,
    Recipe,
    clipped,
    lacks_direction,
    model_weights,
    ranks_of,
    ranks_within,
)
from eckart.interpret.ranking.result import Ranking
from eckart.interpret.ranking.sheets import read_panel, stacked
from eckart.interpret.ranking.statistics import (
    Evidence,
    composite_scores,
    score_unit,
    weighing,
)
from eckart.messages import Remark, log
from eckart.names import column_names, one_or_many
from eckart.numerics.signs import SignRule
from eckart.remarks import log_skipped, named, remark
from eckart.results.decomposition import spread_out
from eckart.results.model import Model
from eckart.solvers.choose_k.rules import leading_components
from eckart.sources.dense import Dense
from eckart.sources.tables import Rows, open_rows

# The headings that a table gives to the outcome of an earlier ranking.
OUTCOME = re.compile(
    r"(?i:((total|overall|composite|final|world)[ _]?)?rank(ing)?|(total|overall|composite|final)"
    r"[ _]?score)|(综合|总)?(排名|名次)|总分|(综合|总)得分"
)
OUTCOMES = (
    "Counted as indicators, though they look like the outcome of an earlier ranking: {names}. "
    "{@columns} chooses the indicators."
)
PERIOD = re.compile(r"(?i:year|period|quarter|month)|年份?|年度|时期|季度|月份")
POOLED = (
    "The rows of every period are ranked against each other. To rank each period by itself, name "
    "{names} in {@within}."
)
# What to say of negative weights, and of components without a direction, once costs are named.
DIRECTED = {
    "directed-weights-zeroed": (
        "Negative weight set to zero, though the column is a cost or has an ideal value: {names}. "
        "Rows that do well elsewhere do badly there. If it grows with size, use a rate instead."
    ),
    "directed-weights-negative": (
        "Negative weight, though the column is a cost or has an ideal value: {names}. "
        "Doing better there lowers a score. If it grows with size, use a rate instead."
    ),
    "zero-sum-left-out": (
        "The entries of {names} sum to zero, so neither end is better, and it has no say in the "
        "weights."
    ),
}


def rank(
    table: Any,
    k: K = 0.85,
    *,
    within: Any = None,
    cost: Any = (),
    ideal: Mapping[Any, float] | None = None,
    recipe: Recipe | None = None,
    like: Literal["spss"] | None = None,
    scale: bool = True,
    columns: Any = None,
    meta: Any = None,
    weights: Any = None,
    missing: Missing = "refuse",
    sign: SignRule = "sum",
    ddof: float = 1,
) -> Ranking:
    """Rank the rows of a table by a weighted sum of its indicators, with weights from PCA.

    Args:
        table: a frame, an array, a `Table` or a file's path. Text, ids and years are left out.
            With `within`, it may also be a workbook, a pattern of files or a dict, which has a
            table for each period, or one for each indicator with the years across.
        k: how many components to use: a count, a share, a rule's name, or None for all.
        within: the column of each row's period, such as its year, or those values. All the rows
            share one set of weights, and the ranks restart in each period.
        cost: the columns, by name or position, where less is better.
        ideal: the best value of each column that has one; the distance from it is then a cost.
        recipe: "textbook" adds the components' scores in proportion to their eigenvalues.
            "repaired", the default, leaves out a component that sums to zero, and sets negative
            weights to zero. "rotated" adds varimax scores of unit variance, and "first" takes the
            first component alone.
        like: "spss" gives every component's scores unit variance, and makes "rotated" the default
            recipe. SPSS's own defaults are `k="kaiser"` and `missing="drop"`.
        scale: standardise the indicators. Without it they must share a unit.
        columns: the indicators, in place of all the columns that hold numbers.
        meta: a frame or a file with the rows' labels, and columns for `within` and `weights`.
        weights: a count for each row, or the name of the column that holds them. Rows with
            zero are ranked, but do not shape the indicators' weights.
        missing: "refuse"; "drop", which leaves incomplete rows unranked; or "fit".
        sign: the signs of the components in `model`. The recipes always use "sum".
        ddof: as for `pca`.

    Examples:
        >>> costs = ["violent_crime", "murder", "poverty"]
        >>> columns = [*costs, "high_school"]
        >>> ranking = eckart.rank("examples/states.csv", cost=costs, columns=columns)
        >>> ranking.row_names(ranking.order[:3])
        ['New Hampshire', 'Wyoming', 'Minnesota']
        >>> eckart.rank("examples/firms.csv", within="year").panel.rank.shape  # firms by years
        (11, 20)
    """
    check_choice("like", like, (None, "spss"))
    recipe = recipe or ("rotated" if like else "repaired")
    check_choice("recipe", recipe, RECIPES)
    options = Options(check_k(k), scale=scale, missing=missing, ddof=ddof, sign=sign)
    check_switches(scale=scale)
    chosen = columns is not None
    if isinstance(within, str) and isinstance(table, str | os.PathLike):
        # The reader takes names and ranges, and `open_rows` positions.
        by_name = columns is not None and all(isinstance(c, str) for c in one_or_many(columns))
        table = read_panel(table, ReadOptions(columns=columns if by_name else None), within)
        columns = None if by_name else columns
    elif isinstance(within, str) and isinstance(table, Mapping):
        table, columns = stacked(table, within, columns), None
    keep = [within] if isinstance(within, str) else []
    table = open_rows(
        table,
        columns=columns,
        meta=meta,
        weights=weights,
        missing=missing,
        interpret=True,
        keep=keep,
    )
    periods = units = None
    if within is not None:
        table, within, periods, units = with_periods(table, within)
    directions = Directions.of(table, cost, {} if ideal is None else ideal)
    table = table.with_values(directions.apply(table.block).values, table.columns)
    spectrum = fit_all(table.fitted, options)[0]
    model = leading_components(spectrum, options.k, table.fitted)
    signed = model_weights(model, recipe, bool(like))
    score = composite_scores(table.block, weighing(spectrum, clipped(recipe, signed)))
    ranked = ~np.isnan(score)

    remarks = [*table.remarks, *spectrum_remarks(spectrum)]
    if periods is not None and units is None and (labels := table.origin.row_labels):
        remarks += repeat_remarks(labels, within, periods)
    log_skipped(remarks)
    remarks += _doubts(table, chosen=chosen, is_panel=periods is not None)
    ranked_rows = Dense(table.values if ranked.all() else table.values[ranked])
    measured = score[ranked] / score_unit(spectrum)
    places = (
        ranks_of(measured) if periods is None else ranks_within(measured, periods.codes[ranked])
    )
    origin = replace(table.origin, others={})
    return Ranking(
        score=score,
        rank=spread_out(places, ranked),
        weights=clipped(recipe, signed),
        recipe=recipe,
        like=like,
        k=model.k,
        spectrum=spectrum,
        cost=directions.cost,
        ideal=directions.ideal,
        row_labels=table.origin.row_labels,
        missing=missing,
        remarks=(*remarks, *_weight_remarks(model, recipe, signed, directions)),
        within=within,
        evidence=Evidence(ranked_rows, *_sample(table, units), origin),
    )


def _doubts(table: Rows, *, chosen: bool, is_panel: bool) -> list[Remark]:
    """On what the user has most likely forgotten to say."""
    found, labels = [], table.origin.row_labels
    outcomes = tuple(name for name in table.columns or () if OUTCOME.fullmatch(str(name)))
    if outcomes and not chosen:
        found.append(Remark("outcomes-counted", OUTCOMES, names=outcomes))
    headings = labels.headings if labels and not is_panel else ()
    if len(headings) > 1 and (periods := tuple(filter(PERIOD.fullmatch, headings))):
        found.append(Remark("periods-pooled", POOLED, names=periods))
    for each in found:
        log(each)
    return found


def _sample(table: Rows, units: Levels | None) -> tuple[Sample, Array | None]:
    if units is None:
        return Sample.of(table.fitted), None
    return unit_sample(table.fitted, units.codes[table.selection.active])


def _weight_remarks(
    model: Model, recipe: str, signed: Array, directions: Directions
) -> list[Remark]:
    columns, negative = (
        column_names(model.columns, len(signed)),
        signed < -1e-12 * abs(signed).max(),
    )
    directed = directions.cost | ~np.isnan(directions.ideal)
    code = "weights-zeroed" if recipe == "repaired" else "weights-negative"
    found = {
        code: named(columns, negative & ~directed),
        f"directed-{code}": named(columns, negative & directed),
    }
    if recipe != "rotated":
        used = model.truncate(1) if recipe == "first" else model
        left_out = "zero-sum-left-out" if directed.any() else "level-left-out"
        code = left_out if recipe == "repaired" else "no-direction"
        found[code] = named(used.names, lacks_direction(used.components) & (used.deviations > 0))
    return [
        Remark(code, DIRECTED[code], names=names) if code in DIRECTED else remark(code, names)
        for code, names in found.items()
        if names
    ]
